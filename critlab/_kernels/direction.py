"""The sums behind `methods.direction`, each in one pass over a sparse block."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def trend_sums(
    logged: np.ndarray,
    linear: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    width: int,
) -> np.ndarray:
    """Per gene, the sums over cells of a, a², ax, s, sx, sx² and (sx)².

    a is the logged value times the cell's weight, and s the gene's share of the cell's linear
    total. A cell of weight 0 is passed over.
    """
    sums = np.zeros((width, 7))
    for cell in range(len(x)):
        if not weights[cell]:
            continue
        first, last = np.uint64(starts[cell]), np.uint64(starts[cell + 1])
        weight, place, per_total = weights[cell], x[cell], 1 / linear[first:last].sum()
        for i in range(first, last):
            a, s, gene = logged[i] * weight, linear[i] * per_total, np.uint64(genes[i])
            terms = (a, a * a, a * place, s, s * place, s * place**2, (s * place) ** 2)
            for term in range(7):
                sums[gene, term] += terms[term]
    return sums


@njit(cache=True, nogil=True, error_model="numpy")
def genes_surviving(
    linear: np.ndarray, starts: np.ndarray, units: np.ndarray, missed: np.ndarray
) -> np.ndarray:
    """Per cell, Σ (1 - missed^count) over its genes, where a count is linear / unit."""
    result = np.zeros(len(units))
    for cell in range(len(units)):
        tally, per_unit = np.zeros(64, np.int64), 1 / units[cell]
        for i in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            count = np.uint64(linear[i] * per_unit + 0.5)
            if count < 64:  # most counts are small, and share their power
                tally[count] += 1
            else:
                result[cell] += 1 - missed[cell] ** float(count)
        for small in range(1, 64):
            result[cell] += tally[small] * (1 - missed[cell] ** small)
    return result
