"""`methods.sctc.second_eigenvector` without forming W, from products with M alone."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator

from critlab._numeric import ratio

MOST_STEPS = 200  # real data take about ten
ATLAS = 5000  # cells, from which the third eigenvalue is found only roughly


def second_eigenvector(
    m: LinearOperator, use: np.ndarray, round_trip: Callable, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvector for the cells in `use` (NaN for others), and the second and third eigenvalue.

    W has the eigenvalues of AᵀA, where A is M divided by the roots of its row and column sums.
    The first eigenvector of AᵀA is the root of ubiquity, so the search has that one removed.
    `round_trip(w, v)` gives Mᵀ diag(w) M v.
    """
    diversity, ubiquity = use * (m @ np.ones(m.shape[1])), m.T @ use.astype(float)
    per_cell, per_gene = ratio(1, diversity), ratio(1, np.sqrt(ubiquity))[:, None]
    first = np.sqrt(ubiquity / ubiquity.sum())[:, None]

    def multiply(v: np.ndarray) -> np.ndarray:
        return per_gene * round_trip(per_cell, per_gene * v) - first @ (first.T @ v)

    start = np.random.default_rng(seed).normal(size=(m.shape[1], 2))
    values, genes = leading_pair(multiply, start, 1e-5 if m.shape[0] < ATLAS else 1e-2)
    cells = ratio(m @ (per_gene[:, 0] * genes), diversity, np.nan)
    return cells * np.sqrt(diversity.sum() / max(values[0], 1e-12)), np.clip(values, 0, 1)


def leading_pair(
    multiply: Callable[[np.ndarray], np.ndarray], start: np.ndarray, second_to: float
) -> tuple[np.ndarray, np.ndarray]:
    """The two largest eigenvalues, which lie in [0, 1], and the first one's eigenvector.

    This is Lanczos's method on two vectors at once (the columns of `start`), so that one pass over
    the data serves both, and a tie between the two shows. Unlike scipy's `eigsh` it can stop while
    the second still has a residual of `second_to` times the first eigenvalue: that one often lies
    in the noise, where polishing it would take most of the passes.
    """
    basis, images = np.empty((2, 2 * MOST_STEPS, len(start)))
    projected, size, new = np.zeros((2 * MOST_STEPS, 2 * MOST_STEPS)), 0, start.T
    for _ in range(MOST_STEPS):
        known = size
        for vector in new:
            for _ in range(2):  # twice, against rounding
                vector = vector - (basis[:size] @ vector) @ basis[:size]
            if (length := np.linalg.norm(vector)) > 1e-13:
                basis[size], size = vector / length, size + 1
        if size == known:
            break
        images[known:size] = multiply(basis[[known, size - 1]].T).T[: size - known]
        projected[known:size, :size] = images[known:size] @ basis[:size].T
        values, mixtures = np.linalg.eigh(projected[:size, :size])
        values, mixtures = values[:-3:-1], mixtures.T[:-3:-1]
        vectors = mixtures @ basis[:size]
        new = mixtures @ images[:size] - values[:, None] * vectors
        residuals = np.linalg.norm(new, axis=1)
        if (residuals < values[0] * np.array([1e-9, second_to])[:size] + 1e-13).all():
            break
    return np.append(values, 0)[:2], vectors[0]
