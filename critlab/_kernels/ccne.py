"""CCNE's local scores on bit sets: a set of cells is a row of bits, an overlap a bit count.

`many` is the number of 64-bit words in a set, or None for one word. numba compiles the two cases
apart, and the loops over words vanish from the second.
"""

import numpy as np
from numba import njit

from critlab._kernels.bits import popcount
from critlab._kernels.threads import in_threads

ONE = np.uint64(1)


@njit(cache=True, nogil=True)
def _neighbourhoods(
    by_gene: np.ndarray, orders: np.ndarray, k: int, first: int, last: int, many: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The two sets of `methods.ccne.neighbourhoods`, for every gene and the cells first..last."""
    n_genes, n_cells = by_gene.shape
    words = 1 if many is None else many
    nearest = np.empty((n_genes, last - first, words), np.uint64)
    # Most balls are empty in sparse data, so only the others are listed, each with its cell.
    balls = np.empty((n_genes * (last - first), words), np.uint64)
    owners, offsets = np.empty(len(balls), np.uint8), np.zeros(n_genes + 1, np.uint64)
    # lowest[i] is the set of the i lowest cells, so any range of ranks is one XOR.
    lowest = np.zeros((n_cells + 1, words), np.uint64)
    values, near, listed = np.empty(n_cells), np.empty(words, np.uint64), 0
    for gene in range(n_genes):
        for rank in range(n_cells):
            cell = orders[gene, rank]
            values[rank] = by_gene[gene, cell]
            for word in range(words):
                bit = np.uint64(cell >> 6 == word) << np.uint64(cell & 63)
                lowest[rank + 1, word] = lowest[rank, word] | bit
        window = tie_end = 0
        while tie_end < n_cells:  # cells that tie share both sets
            tie, value, wanted = tie_end, values[tie_end], False
            while tie_end < n_cells and values[tie_end] == value:
                wanted |= first <= orders[gene, tie_end] < last
                tie_end += 1
            if not wanted:
                continue
            # The k + 1 closest values lie side by side in sorted order.
            while (
                window + k + 1 < n_cells and value - values[window] > values[window + k + 1] - value
            ):
                window += 1
            radius = max(value - values[window], values[window + k] - value)
            # Ranks start..stop are inside the radius; low..high also take those exactly on it.
            low, high = start, stop = window, window + k + 1
            while start < stop and abs(values[start] - value) >= radius:
                start += 1
            while stop > start and abs(values[stop - 1] - value) >= radius:
                stop -= 1
            while low > 0 and value - values[low - 1] <= radius:
                low -= 1
            while high < n_cells and values[high] - value <= radius:
                high += 1
            missing, skipped = k + 1 - (stop - start), False
            for word in range(words):
                ball = lowest[stop, word] ^ lowest[start, word]
                within = rest = lowest[high, word] ^ lowest[low, word]
                rest ^= ball
                while missing and rest:  # cells on the radius fill up in row order
                    rest &= rest - ONE
                    missing -= 1
                near[word] = within ^ rest
                tied = lowest[tie_end, word] ^ lowest[tie, word]
                if tied and not skipped:  # the first place, the earliest tied row, does not count
                    near[word] ^= tied & ~(tied - ONE)
                    skipped = True
            for rank in range(tie, tie_end):
                row = orders[gene, rank] - first
                if 0 <= row < last - first:
                    for word in range(words):
                        nearest[gene, row, word] = near[word]
                    if radius > 0:
                        for word in range(words):
                            balls[listed, word] = lowest[stop, word] ^ lowest[start, word]
                        owners[listed] = row
                        listed += 1
        offsets[gene + 1] = listed
    return nearest, balls, owners, offsets


@njit(cache=True, nogil=True)
def _entropy(
    sets: tuple, directed: np.ndarray, weights: np.ndarray, many: int | None
) -> np.ndarray:
    """Uses -Σ P log₂ P = log₂ S - (Σ w log₂ w) / S, with S = Σ w, to need only running sums."""
    nearest, balls, owners, offsets = sets
    n_genes, n_cells, _ = nearest.shape
    words = 1 if many is None else many
    # One complex addition updates both sums.
    terms = weights + 1j * weights * np.log2(np.maximum(weights, 1e-300))
    least = np.sum(weights == 0)
    entropy = np.zeros((n_genes, n_cells))
    sums, counts = np.zeros(n_cells, np.complex128), np.zeros(n_cells, np.int64)
    for edge in range(len(directed)):
        # Unsigned indices spare numba its check for negative ones.
        source, target = np.uint64(directed[edge, 0]), np.uint64(directed[edge, 1])
        for entry in range(offsets[target], offsets[target + ONE]):
            cell, shared = owners[entry], 0
            for word in range(words):
                shared += popcount(nearest[source, cell, word] & balls[entry, word])
            sums[cell] += terms[np.uint64(shared)]
            counts[cell] += shared >= least
        if edge + 1 == len(directed) or directed[edge + 1, 0] != directed[edge, 0]:
            for row in range(n_cells):
                if counts[row] > 1:
                    total, total_log = sums[row].real, sums[row].imag
                    entropy[source, row] = (np.log2(total) - total_log / total) / counts[row]
                sums[row], counts[row] = 0, 0
    return entropy


@njit(cache=True, nogil=True, error_model="numpy")
def _times_sd_shift(entropy: np.ndarray, by_gene: np.ndarray, first: int, out: np.ndarray) -> None:
    n_genes, n_cells = by_gene.shape
    for gene in range(n_genes):
        mean = total = 0.0
        for cell in range(n_cells):
            mean += by_gene[gene, cell]
        mean /= n_cells
        for cell in range(n_cells):
            total += (by_gene[gene, cell] - mean) ** 2
        sd = np.sqrt(total / (n_cells - 1))
        for row in range(entropy.shape[1]):
            if entropy[gene, row]:
                rest = total - (by_gene[gene, first + row] - mean) ** 2 * n_cells / (n_cells - 1)
                # The root would magnify rounding error where the other cells are all equal.
                without = np.sqrt(rest / (n_cells - 2)) if rest > 1e-12 * total else 0.0
                out[first + row, gene] = entropy[gene, row] * np.sqrt(n_cells) * abs(sd - without)


def local_scores(values: np.ndarray, directed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Cells by genes. `directed` is sorted by source; `weights[n]` belongs to an overlap of n."""
    by_gene = np.ascontiguousarray(values.T, dtype=np.float64)
    orders = np.argsort(by_gene, axis=1)
    directed = np.ascontiguousarray(directed, dtype=np.int64)
    n_cells, k, local = len(values), len(weights) - 1, np.zeros(values.shape)
    many = (n_cells + 63) // 64 if n_cells > 64 else None
    pieces = -(-n_cells // int(np.clip(65536 // n_cells, 1, 160)))  # bounds the sets' memory
    step = -(-n_cells // pieces)

    def some_cells(first: int) -> None:
        sets = _neighbourhoods(by_gene, orders, k, first, min(first + step, n_cells), many)
        _times_sd_shift(_entropy(sets, directed, weights, many), by_gene, first, local)

    list(in_threads(some_cells, range(0, n_cells, step)))
    return local
