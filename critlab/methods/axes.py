"""The leading axes of SCTC's walk, and whether an ordering along them means anything.

An axis is an eigenvector of W other than the constant one. The paper uses the first alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from critlab._kernels.sctc import gene_eigenvectors
from critlab._numeric import Operator, ranks, ratio, spearman
from critlab.methods.sctc import published_sign

# These are our judgement, and were not fitted to data.
N_AXES = 8
FEWEST_CELLS = FEWEST_GENES = 10
OUTLIER_CELLS, OUTLIER_VARIANCE = 0.02, 0.6  # so few cells with so much variance own the axis
OUTLIERS_FROM, OUTLIER_ROUNDS = 30, 5  # cells needed to tell; times that they are set aside
LIMITS = {
    "disconnected": 0.99,  # the first axis's eigenvalue
    "noise": 1.0,  # the signal of pure noise, over that observed
    "tie": 0.9,  # the second axis's eigenvalue over the first's
    "batch": 0.9,  # the share of the variance that lies between batches
    "cell cycle": 1 / 3,  # the share that cell-cycle genes carry
    "depth": 0.8,  # the rank correlation with depth
}


@dataclass(frozen=True)
class Axes:
    """One column for each axis. The first has the paper's sign."""

    cells: np.ndarray  # NaN if left out; mean 0 and variance 1, when weighted by diversity
    genes: np.ndarray  # each gene's mean over its cells, times the root of its ubiquity
    eigenvalues: np.ndarray  # theirs, and the next
    diversity: np.ndarray
    ubiquity: np.ndarray

    @property
    def first(self) -> np.ndarray:
        """The mixture that is the first axis alone."""
        return np.eye(self.cells.shape[1])[0]

    @property
    def is_flat(self) -> bool:
        """Whether all cells have one profile, so that the eigenvectors are rounding error."""
        return bool(self.eigenvalues[0] < 1e-9)

    def say(self, batches: np.ndarray | None, of_cell_types: np.ndarray) -> np.ndarray:
        """From 0 to 1: each axis's eigenvalue above the next one's, as a share of the leader's.

        An axis that only parts the batches may be of any size, and does not lead.
        Two groups may be batches too, unless the axis is known to be one `of_cell_types`.
        """
        by_groups = ~of_cell_types * [between_two_groups(v) for v in self.cells.T]
        parting = np.fmax(by_groups, [between_batches(v, batches) for v in self.cells.T])
        heights = self.eigenvalues[:-1] - self.eigenvalues[-1]
        leader = heights[np.argmin(parting > LIMITS["batch"])]
        return np.minimum(ratio(heights, leader, 1), 1) * (self.eigenvalues[:-1] > 1e-9)


def find_axes(
    m: Operator,
    use: np.ndarray,
    round_trip: Callable,
    seed: int,
    count: int,
    kept: np.ndarray | None,
) -> Axes:
    """`count` axes of the cells in `use`, without outliers, unless they are among the `kept`."""
    totals = m @ np.ones(m.shape[1])
    for _ in range(1 + OUTLIER_ROUNDS):
        diversity, ubiquity = use * totals, m.T @ use.astype(float)
        # Minor axes keep a trace of the start, so it follows the genes' values, not their order.
        places = np.argsort(np.argsort(-(m.T @ diversity if count > 1 else ubiquity)))
        start = np.random.default_rng(seed).normal(size=(len(places), 2))[places]
        values, unit = gene_eigenvectors(diversity, ubiquity, round_trip, count + 1, start)
        roots = np.sqrt(np.maximum(values[:count], 1e-12))
        genes = unit[:, :count] * np.sqrt(diversity.sum())
        cells = m @ ratio(genes / roots, np.sqrt(ubiquity)[:, None])
        cells *= ratio(1, diversity, np.nan)[:, None]
        signs = [published_sign(v, totals) for v in cells.T]
        cells *= signs
        found = Axes(cells, genes * roots * signs, values, diversity, ubiquity)
        extreme = outliers(found) & (True if kept is None else ~kept)
        if found.is_flat or not extreme.any():
            break
        use = use & ~extreme
    return found


def outliers(found: Axes) -> np.ndarray:
    """The few cells, if there are such, that hold most of the first axis's variance."""
    variance = np.nan_to_num(found.cells[:, 0] ** 2) * found.diversity / found.diversity.sum()
    n = np.count_nonzero(found.diversity)
    largest = np.sort(variance)[-int(np.ceil(OUTLIER_CELLS * n)) :]
    dominated = n >= OUTLIERS_FROM and largest.sum() > OUTLIER_VARIANCE
    return dominated & (variance >= max(largest[0], largest[-1] / 10))


def between_two_groups(places: np.ndarray) -> float:
    """The share of the variance that the best single cut explains."""
    x = np.sort(places[np.isfinite(places)] - np.nanmean(places))
    below = np.arange(1, len(x))
    return float(ratio(np.max(np.cumsum(x)[:-1] ** 2 / (below * below[::-1])), x.var()))


def between_batches(places: np.ndarray, batches: np.ndarray | None) -> float:
    """The share of the variance that the batches explain; NaN without them."""
    if batches is None:
        return np.nan
    cells = pd.Series(places)[batches >= 0].dropna()
    return float(ratio(cells.groupby(batches[cells.index]).transform("mean").var(), cells.var()))


def gene_trends(found: Axes, places: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, float]:
    """Each gene's correlation with the order of the cells, and the signal-to-noise ratio.

    `sums` are those of `_kernels.direction.trend_sums`, with x the `ranks` of the cells' `places`.
    The signal is a change in genes' shares of a cell's transcripts, which depth cannot cause.
    It is measured as the genes' mean squared z score.
    An axis fitted to noise reaches (1 + sqrt(cells / genes))², the Marchenko-Pastur edge.
    """
    x, n = ranks(places), np.isfinite(places).sum()
    a, a_squared, ax, s, sx, sxx, sx_squared = sums.T
    trends = ratio(ax, np.sqrt(np.maximum(a_squared - a**2 / n, 0) * (x @ x)), np.nan)
    # Shallow cells are noisier, so each cell's own squared residual stands for its variance.
    z_squared = ratio(sx**2, sx_squared - 2 * s / n * sxx + (s / n) ** 2 * (x @ x))
    weights = found.ubiquity / found.ubiquity.sum()
    return trends, float(z_squared @ weights / (1 + np.sqrt(n * weights @ weights)) ** 2)


def checks(
    found: Axes,
    mixture: np.ndarray,
    signal: float,
    depth: np.ndarray | None,
    batches: np.ndarray | None,
    cycle: np.ndarray,
) -> pd.DataFrame:
    """What else this mixture of the axes could be. A check fails above its limit."""
    first, second = found.eigenvalues[:2]
    places, variance = found.cells @ mixture, (found.genes @ mixture) ** 2
    values = [
        first,
        1 / max(signal, 1e-3),
        0.0 if mixture[1:].any() else second / max(first, 1e-12),  # a mixture settles a tie
        between_batches(places, batches),
        ratio(variance[cycle].sum(), variance.sum()) if cycle.sum() >= FEWEST_GENES else np.nan,
        np.nan if depth is None else abs(spearman(places, depth)),
    ]
    table = pd.DataFrame({"value": np.array(values), "limit": LIMITS.values()}, list(LIMITS))
    return table.assign(failed=table["value"] > table["limit"])


def faults(found: Axes, checked: pd.DataFrame, trimmed: bool) -> list[str]:
    """The reasons not to trust the ordering, the most basic first."""
    failed = checked["failed"]
    applies = {
        "identical": found.is_flat,
        "disconnected": failed["disconnected"],
        "few": np.count_nonzero(found.diversity) < FEWEST_CELLS,
        "outliers": trimmed and outliers(found).any(),
    } | {name: failed[name] for name in ("noise", "tie", "batch", "cell cycle")}
    return [name for name, is_so in applies.items() if is_so]
