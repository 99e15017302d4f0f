"""The eigenvectors of `methods.sctc.walk` without forming W, from products with M alone."""

from collections.abc import Callable

import numpy as np

from critlab._numeric import ratio

MOST_STEPS = 200  # real data take ten to fifty
ATLAS = 5000  # cells, from which a mixture of axes is found only roughly


def gene_eigenvectors(
    diversity: np.ndarray, ubiquity: np.ndarray, round_trip: Callable, count: int, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`count` eigenvalues of W from the second on, and their unit vectors on the genes' side.

    W has the eigenvalues of AᵀA, where A is M divided by the roots of its row and column sums.
    The first eigenvector of AᵀA is the root of ubiquity, so the search has that one removed.
    `round_trip(w, v)` gives Mᵀ diag(w) M v, and `start` is two random columns.
    """
    per_cell, per_gene = ratio(1, diversity), ratio(1, np.sqrt(ubiquity))[:, None]
    first = np.sqrt(ubiquity / ubiquity.sum())[:, None]

    def multiply(v: np.ndarray) -> np.ndarray:
        return per_gene * round_trip(per_cell, per_gene * v) - first @ (first.T @ v)

    limits = np.full(count, 1e-4 if len(diversity) < ATLAS else 3e-3)
    # The first is exact, unless it is to be mixed with rough ones.
    limits[0] = 1e-6 if count > 2 and len(diversity) >= ATLAS else 1e-9
    values, vectors = leading(multiply, start, limits)
    return np.clip(values, 0, 1), vectors


def leading(
    multiply: Callable[[np.ndarray], np.ndarray], start: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, which lie in [0, 1], and their eigenvectors as columns.

    This is Lanczos's method on two vectors at once (the columns of `start`), so that one pass over
    the data serves both, and a tie shows. Unlike in scipy's `eigsh`, each vector has its own limit
    for its residual, as a share of the first eigenvalue. Those that hardly stand above the last
    get ten times as much: they lie in the noise, where polishing would take most of the passes.
    Beyond the matrix's rank, all is 0.
    """
    basis, projected = np.empty((2 * MOST_STEPS, len(start))), np.zeros((2 * MOST_STEPS,) * 2)
    size, new, count = 0, start.T, len(limits)
    for _ in range(MOST_STEPS):
        known = size
        for vector in new:
            vector = vector - (basis[:size] @ vector) @ basis[:size]  # again, against rounding
            if (length := np.linalg.norm(vector)) > 1e-13:
                basis[size], size = vector / length, size + 1
        if size == known:
            break
        images = multiply(basis[[known, size - 1]].T).T[: size - known]
        projected[known:size, :size] = images @ basis[:size].T
        new = images - projected[known:size, :size] @ basis[:size]
        values, mixtures = np.linalg.eigh(projected[:size, :size])
        values, mixtures = values[::-1][:count], mixtures.T[::-1][:count]
        residuals = np.linalg.norm(mixtures[:, known:] @ new, axis=1)
        heights = np.maximum(ratio(values - values[-1], values[0] - values[-1], 1), 0.1)
        if size >= count and (residuals * heights < values[0] * limits + 1e-13).all():
            break
    missing = count - len(values)
    return np.pad(values, (0, missing)), np.pad(mixtures @ basis[:size], ((0, missing), (0, 0))).T
