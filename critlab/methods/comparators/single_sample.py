"""SLE and landscape DNB, which ask how much one added cell disturbs a reference population."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from critlab._kernels import comparators as kernel
from critlab.methods.comparators import correlation
from critlab.methods.stages import Scores


@dataclass(frozen=True)
class Reference:
    """Sums over the reference cells. One more cell, or one fewer, changes each by one term."""

    n_cells: int
    mean: np.ndarray
    squares: np.ndarray  # per gene: Σ (x - mean)²
    source: np.ndarray
    target: np.ndarray
    products: np.ndarray  # per edge: Σ (x - mean)(y - mean)

    @classmethod
    def on_network(cls, values: np.ndarray, edges: np.ndarray) -> "Reference":
        mean, (source, target) = values.mean(axis=0), np.ascontiguousarray(edges.T)
        centred = values - mean
        products = sum((row[source] * row[target] for row in centred), np.zeros(len(edges)))
        return cls(len(values), mean, (centred**2).sum(axis=0), source, target, products)

    @classmethod
    def on_correlated_pairs(cls, values: np.ndarray, pvalue: float) -> "Reference":
        r, squares = correlation.correlations(values), values.var(axis=0) * len(values)
        threshold = correlation.null_correlation(len(values)).isf(pvalue / 2)
        source, target = np.divmod(np.flatnonzero(np.triu(np.abs(r) > threshold)), len(r))
        products = r[source, target] * np.sqrt(squares[source] * squares[target])
        return cls(len(values), values.mean(axis=0), squares, source, target, products)

    def steps(self, values: np.ndarray, is_member: bool) -> tuple[np.ndarray, int]:
        """(a, sign): adding a cell, or removing a member, changes each sum by sign · aᵢ aⱼ."""
        sign = -1 if is_member else 1
        return (values - self.mean) * np.sqrt(self.n_cells / (self.n_cells + sign)), sign


def sle(values: np.ndarray, reference: Reference, is_member: bool = False) -> Scores:
    """Local score = |ΔH| · |ΔSD| / ln M, for a gene with M neighbours; cells average them."""
    source, target, n_genes = reference.source, reference.target, values.shape[1]

    def per_gene(per_edge: np.ndarray) -> np.ndarray:
        return np.bincount(source, per_edge, n_genes) + np.bincount(target, per_edge, n_genes)

    def entropy_and_sd(squares: np.ndarray, products: np.ndarray, n_cells: int) -> np.ndarray:
        scale = correlation.inverse_root(squares)
        r = np.abs(products) * scale[source] * scale[target]
        total = per_gene(r)
        entropy = (xlogy(total, total) - per_gene(xlogy(r, r))) / np.maximum(total, 1e-300)
        return np.array([entropy, squares * scale / np.sqrt(n_cells - 1)])

    before = entropy_and_sd(reference.squares, reference.products, reference.n_cells)
    steps, sign = reference.steps(values, is_member)
    local = np.empty(values.shape)
    for cell, step in enumerate(steps):
        products = reference.products + sign * step[source] * step[target]
        after = entropy_and_sd(
            reference.squares + sign * step**2, products, reference.n_cells + sign
        )
        local[cell] = np.abs(after - before).prod(axis=0)
    degree = per_gene(np.ones(len(source)))
    local *= (degree > 1) / np.log(np.maximum(degree, 2))
    return Scores(local.mean(), local.mean(axis=1), local)


def ldnb(values: np.ndarray, reference: Reference, top: int, is_member: bool = False) -> Scores:
    """Local score = deviation · Δ_in / Δ_out; a cell's score is the mean of its `top` largest."""
    steps, sign = reference.steps(values, is_member)
    scale = correlation.inverse_root(reference.squares)
    scales = correlation.inverse_root(reference.squares + sign * steps**2)
    r = reference.products * scale[reference.source] * scale[reference.target]
    # |x - mean| / SD over the reference without the cell, in terms of the step.
    n_without = reference.n_cells - is_member
    deviations = np.abs(steps) * (scales if is_member else scale) * np.sqrt(n_without + 1)
    # Unsigned indices spare numba its check for negative ones.
    ends = reference.source.astype(np.uint32), reference.target.astype(np.uint32)
    edges = *ends, reference.products, r
    local = kernel.ldnb(np.ascontiguousarray(steps), scales, deviations, *edges, sign, n_without)
    cells = np.sort(local, axis=1)[:, -top:].mean(axis=1)
    return Scores(cells.mean(), cells, local)
