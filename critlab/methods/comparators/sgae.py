"""Single-cell gene association entropy (SGAE) of one group of cells."""

import numpy as np

from critlab._kernels import comparators as kernel
from critlab.methods.stages import Scores, sum_of_top


def intervals(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells by genes, twice: the ends of the range of values that count as close to the cell's."""
    n_cells, place = len(values), np.arange(len(values))
    by_gene = np.ascontiguousarray(values.T)
    order, ranked = np.argsort(by_gene), np.sort(by_gene)
    zeros = (ranked == 0).sum(axis=1, keepdims=True)
    reach = (n_cells - zeros + 10) // 20  # 5% of the expressing cells, rounded half up

    # The first and last sorted place of each run of ties.
    starts = np.diff(ranked, prepend=-np.inf) > 0
    first = np.maximum.accumulate(starts * place, axis=1)
    ends = np.where(np.roll(starts, -1, axis=1), place, n_cells)
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    widen = reach * (last - first < reach)
    lowest = np.maximum(first - widen, zeros * (zeros > reach) * (ranked > 0))
    highest = np.minimum(last + widen, n_cells - 1)

    low, high = np.empty((2, *values.shape))
    for bound, places in [(low, lowest), (high, highest)]:
        np.put_along_axis(bound.T, order, np.take_along_axis(ranked, places, 1), 1)
    return low, high


def plain_local_scores(values: np.ndarray) -> np.ndarray:
    """Cells by genes: the mean of (nᵢⱼ/n) ln(n/nⱼ) over the genes j with nᵢⱼ ≥ nᵢnⱼ/n."""
    n_cells, local = len(values), np.zeros(values.shape)
    for cell, (low, high) in enumerate(zip(*intervals(values), strict=True)):
        close = ((low <= values) & (values <= high) & (values[cell] > 0)).astype(float)
        shared, sizes = close.T @ close, close.sum(axis=0)
        linked = (n_cells * shared >= np.outer(sizes, sizes)) & (shared > 0)
        terms = shared / n_cells * np.log(n_cells / np.maximum(sizes, 1))
        local[cell] = (terms * linked).sum(axis=1) / np.maximum(linked.sum(axis=1), 1)
    return local


def score(values: np.ndarray, top_fraction: float = 0.05) -> Scores:
    """A cell's score is the sum of its largest local scores."""
    local = kernel.sgae(np.ascontiguousarray(values), *intervals(values))
    cells = sum_of_top(local, top_fraction)
    return Scores(cells.mean(), cells, local)
