"""The maximum spanning tree of the proximities, which are computed as needed and never stored."""

import numpy as np
from numba import njit

from critlab._kernels.bits import popcount


@njit(cache=True, nogil=True, inline="always")
def _shared(a: np.ndarray, b: np.ndarray) -> int:
    total = 0
    for word in range(len(a)):
        total += popcount(a[word] & b[word])  # type: ignore[call-arg]
    return total


@njit(cache=True, nogil=True)
def spanning_tree(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prim's algorithm on genes' bit sets: each gene's parent, or -1, and its proximity to it."""
    n = len(bits)
    counts = np.array([_shared(row, row) for row in bits])
    parent, best, outside = np.full(n, -1), np.zeros(n), np.ones(n, np.bool_)
    newest = 0
    while newest >= 0:
        outside[newest], closest = False, -1
        for gene in range(n):
            if not outside[gene]:
                continue
            larger = max(counts[gene], counts[newest], 1)
            # Two genes share at most the cells of the rarer one.
            if min(counts[gene], counts[newest]) / larger > best[gene]:
                proximity = _shared(bits[gene], bits[newest]) / larger
                if proximity > best[gene]:
                    parent[gene], best[gene] = newest, proximity
            if closest < 0 or best[gene] > best[closest]:
                closest = gene
        newest = closest
    return parent, best
