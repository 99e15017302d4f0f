"""CytoTRACE and CCAT, from their definitions. Higher means less differentiated.

`m` is cells by genes, log-normalised, and `squared` is the same with every entry squared.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds

from critlab._numeric import Operator, ratio


def correlations(m: Operator, squared: Operator, y: np.ndarray, use: np.ndarray) -> np.ndarray:
    """Pearson's r of each row of `m` with `y`, over the columns that `use` marks."""
    centred, ones = np.where(use, y - y[use].mean(), 0), use.astype(float)
    spread = np.maximum(squared @ ones - (m @ ones) ** 2 / use.sum(), 0)
    return ratio(m @ centred, np.sqrt(spread * (centred @ centred)), np.nan)


def _components(m: Operator, used: np.ndarray, n_components: int) -> np.ndarray:
    """The used cells' principal components. Centring happens inside the products."""
    mean = m.T @ (used / used.sum())

    def dot(v: np.ndarray) -> np.ndarray:
        return m @ v - np.multiply.outer(used, mean @ v)

    def tdot(u: np.ndarray) -> np.ndarray:
        return m.T @ u - np.multiply.outer(mean, used @ u)

    centred = LinearOperator(m.shape, dot, tdot, matmat=dot, rmatmat=tdot, dtype=float)
    start = np.random.default_rng(0).normal(size=min(m.shape))
    left, strengths, _ = svds(centred, min(n_components, len(start) - 1), v0=start, tol=1e-4)
    return (left * strengths)[used > 0]


def cytotrace(
    m: Operator,
    squared: Operator,
    detected: np.ndarray,
    n_genes: int,
    n_neighbours: int,
    n_components: int,
) -> np.ndarray:
    """The mean of the genes that best follow the gene count, smoothed over neighbouring cells."""
    from sklearn.neighbors import kneighbors_graph

    used = detected > 0
    ranked = np.nan_to_num(correlations(m.T, squared.T, detected, used).round(10), nan=-np.inf)
    # Genes tied at the cut are all kept, so that their order has no say.
    top = np.isfinite(ranked) & (ranked >= np.sort(ranked)[-min(n_genes, len(ranked))])
    signature = (m @ (top / top.sum()))[used]

    points = _components(m, used * 1.0, n_components)
    near = sparse.csr_array(kneighbors_graph(points, n_neighbours, include_self=True))
    linked = (near + near.T) > 0
    score = np.full(len(used), np.nan)
    score[used] = linked @ signature / linked.sum(axis=1)
    return score


def ccat(m: Operator, squared: Operator, degree: np.ndarray) -> np.ndarray:
    """Each cell's correlation of expression with degree, over the genes that have a degree."""
    return correlations(m, squared, degree, degree > 0)
