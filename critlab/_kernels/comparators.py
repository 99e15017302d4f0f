"""The inner loops of SGAE and landscape DNB."""

import numpy as np
from numba import njit

from critlab._kernels.bits import popcount

SIGNIFICANT_Z = 1.6448536  # the normal distribution's 95th percentile


@njit(cache=True, nogil=True)
def _close_cells(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each gene, the cells within its bounds, as a column of an even number of words."""
    close = np.zeros(((len(values) + 127) // 128 * 2, len(low)), np.uint64)
    for cell in range(len(values)):
        row, bit, own = close[cell >> 6], np.uint64(cell & 63), values[cell]
        for gene in range(len(row)):
            row[gene] |= np.uint64((low[gene] <= own[gene]) & (own[gene] <= high[gene])) << bit
    return close


@njit(cache=True, nogil=True)
def sgae(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """`comparators.sgae.plain_local_scores` on bit sets.

    Genes j with the same nⱼ share a threshold and a weight, so the inner loop needs only integers.
    """
    n_cells, local = len(values), np.zeros(values.shape)
    for cell in range(n_cells):
        close = _close_cells(values, low[cell], high[cell])
        sizes = np.zeros(close.shape[1], np.int64)
        for word, gene in np.ndindex(close.shape):
            sizes[gene] += popcount(close[word, gene])
        (genes,) = np.nonzero(values[cell])
        genes = genes[np.argsort(sizes[genes])]
        close, sizes, count = np.ascontiguousarray(close[:, genes]), sizes[genes], len(genes)
        total, first, second = np.zeros(count), close[0], close[1]
        links, tally = np.zeros(count, np.int64), np.zeros(count, np.int64)
        needed, further = np.zeros(count, np.int64), np.zeros(count, np.int64)
        for j in range(count):
            size, a, b = sizes[j], first[j], second[j]
            if j == 0 or size != sizes[j - 1]:
                for i in range(count):
                    needed[i] = int((sizes[i] * size - 0.5) / n_cells) + 1  # nᵢnⱼ/n, rounded up
            for word in range(2, len(close)):
                row, own = close[word], close[word, j]
                for i in range(count):
                    further[i] = further[i] * (word > 2) + popcount(own & row[i])
            for i in range(count):
                shared = popcount(a & first[i]) + popcount(b & second[i]) + further[i]
                # The low half of a tally sums overlaps, and the high half counts them.
                tally[i] += shared + (1 << 32) if shared >= needed[i] else 0
            if j == count - 1 or size != sizes[j + 1]:
                weight = np.log(n_cells / size) / n_cells
                for i in range(count):
                    total[i] += (tally[i] & 0xFFFFFFFF) * weight
                    links[i] += tally[i] >> 32
                    tally[i] = 0
        for i in range(count):
            local[cell, genes[i]] = total[i] / max(links[i], 1)
    return local


@njit(cache=True, nogil=True)
def ldnb(
    steps: np.ndarray,
    scales: np.ndarray,
    deviations: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    products: np.ndarray,
    r: np.ndarray,
    sign: int,
    n_reference: int,
) -> np.ndarray:
    """Cells by genes: local scores, on the edges whose r the cell changes significantly."""
    local = np.zeros(steps.shape)
    one, other, changes = np.empty_like(source), np.empty_like(source), np.empty(len(r))
    for cell in range(len(steps)):
        step, scale, deviation, count = steps[cell], scales[cell], deviations[cell], np.uint64(0)
        for edge in range(len(r)):
            i, j = source[edge], target[edge]
            changed = (products[edge] + sign * step[i] * step[j]) * scale[i] * scale[j]
            without, change = r[edge] if sign > 0 else changed, abs(changed - r[edge])
            # Every edge is written down, and only a significant one is not overwritten.
            one[count], other[count], changes[count] = i, j, change
            # The small term keeps rounding error from passing where r is 1.
            count += np.uint64(change * (n_reference - 1) > SIGNIFICANT_Z * (1 - without**2) + 1e-9)

        degree, total = np.zeros(len(step)), np.zeros(len(step))
        for k in range(count):
            for gene in (one[k], other[k]):
                degree[gene] += 1
                total[gene] += changes[k]
        nearby, outer_degree, outer_total = degree * 0, degree * 0, degree * 0
        for k in range(count):
            for gene, neighbour in ((one[k], other[k]), (other[k], one[k])):
                nearby[gene] += deviation[neighbour]
                outer_degree[gene] += degree[neighbour] - 1
                outer_total[gene] += total[neighbour] - changes[k]
        for g in range(len(step)):
            if degree[g] >= 3 and outer_degree[g] > 0:
                ratio = (total[g] / degree[g]) / (outer_total[g] / outer_degree[g])
                local[cell, g] = (deviation[g] + nearby[g]) / (degree[g] + 1) * ratio
    return local
