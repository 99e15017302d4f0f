"""Cell-specific causal network entropy (CCNE) of one group of cells.

Equation numbers are those of the chapter "CCNE step by step".

values    cells by genes, on a log scale
directed  the background network: pairs of column numbers, from gene x to gene y
M         the number of cells in the group
k         the number of cells in a neighbourhood
n         the overlap: how many of a cell's neighbours in x are also near it in y
w         the weight of the edge from x to y, in one cell
Q, P      the number of a gene's edges with w > 0, and each one's share of their total weight
E, L      a gene's entropy and its local score, in one cell
H         a cell's score
"""

import numpy as np

from critlab._kernels import ccne as kernel
from critlab.methods.stages import Scores, sum_of_top

TOP_FRACTION = 0.05  # of the genes make a cell's score, as in the paper


def neighbourhood_size(n_cells: int) -> int:
    """k = M/10 as in the paper, rounded half up."""
    return (n_cells + 5) // 10


def neighbourhoods(values: np.ndarray, cell: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Cells by genes, twice: the k cells nearest to `cell`, and the cells inside their radius."""
    distance = np.abs(values - values[cell])
    # The first place goes to the cell itself or, among ties, to an earlier row.
    ranked = np.argsort(distance, axis=0, kind="stable")[1 : k + 1]
    nearest = np.zeros(values.shape, dtype=bool)
    np.put_along_axis(nearest, ranked, True, axis=0)
    radius = np.take_along_axis(distance, ranked[-1:], axis=0)
    return nearest, distance < radius


def weight_of_overlap(n_cells: int, k: int) -> np.ndarray:
    """Eq. 1: w = (n/M) ln(nM/k²) for each n from 0 to k; 0 where n is no more than chance."""
    overlap = np.arange(k + 1)
    return overlap / n_cells * np.log(np.maximum(overlap * n_cells / k**2, 1))


def cell_weights(
    values: np.ndarray, directed: np.ndarray, cell: int, k: int | None = None
) -> np.ndarray:
    """One cell's weight on each edge, from the edge's first gene to its second."""
    k = k or neighbourhood_size(len(values))
    nearest, inside = neighbourhoods(values, cell, k)
    overlaps = (nearest[:, directed[:, 0]] & inside[:, directed[:, 1]]).sum(axis=0)
    return weight_of_overlap(len(values), k)[overlaps]


def edge_weights(values: np.ndarray, directed: np.ndarray, k: int | None = None) -> np.ndarray:
    """Cells by edges: every cell's own network."""
    return np.array([cell_weights(values, directed, cell, k) for cell in range(len(values))])


def both_ways(edges: np.ndarray) -> np.ndarray:
    """Each undirected edge as two directed ones, sorted by source."""
    directed = np.concatenate([edges, edges[:, ::-1]])
    return directed[np.lexsort(directed.T[::-1])]


def entropy(weights: np.ndarray) -> float:
    """Eq. 2: E = -Σ P log₂ P / Q, from the weights of the edges that leave one gene."""
    if np.count_nonzero(weights) < 2:
        return 0.0
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum() / len(shares)


def sd_shift(values: np.ndarray, cell: int) -> np.ndarray:
    """How much each gene's standard deviation changes when the cell is taken out."""
    others = np.delete(values, cell, axis=0)
    return np.abs(values.std(axis=0, ddof=1) - others.std(axis=0, ddof=1))


def local_scores(values: np.ndarray, directed: np.ndarray, k: int | None = None) -> np.ndarray:
    """Eq. 3, as cells by genes: L = E √M |SD - SD without the cell|."""
    local = np.zeros(values.shape)
    for cell, weights in enumerate(edge_weights(values, directed, k)):
        entropies = [entropy(weights[directed[:, 0] == gene]) for gene in range(values.shape[1])]
        local[cell] = np.array(entropies) * np.sqrt(len(values)) * sd_shift(values, cell)
    return local


def score(
    values: np.ndarray,
    directed: np.ndarray,
    k: int | None = None,
    top_fraction: float = TOP_FRACTION,
) -> Scores:
    """Eq. 4: H is the sum of a cell's largest L, and the group's score is the mean of H."""
    weights = weight_of_overlap(len(values), k or neighbourhood_size(len(values)))
    local = kernel.local_scores(values, directed, weights)  # `local_scores` above, compiled
    cells = sum_of_top(local, top_fraction)
    return Scores(cells.mean(), cells, local)
