"""Whether the SCTC axis means anything, and which of its ends is the early one.

Nothing here sees a stage label. Evidence is positive if it says that the high end is early.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from critlab._kernels.sctc import second_eigenvector
from critlab._numeric import Operator, ratio, spearman
from critlab.methods.sctc import published_sign

ENOUGH_EVIDENCE = 0.25  # chosen on nine datasets with known stages; twice this is called strong
# The rest are our judgement, and were not fitted to data.
FEWEST_CELLS = FEWEST_GENES = 10
OUTLIER_CELLS, OUTLIER_VARIANCE = 0.02, 0.6  # so few cells with so much variance own the axis
OUTLIERS_FROM, OUTLIER_ROUNDS = 30, 5  # cells needed to tell; times that they are set aside
SATURATED = 0.95  # with this share of the genes in a typical cell, their number says nothing
LIMITS = {
    "disconnected": 0.99,  # the second eigenvalue
    "noise": 1.0,  # the signal of pure noise, over that observed
    "tie": 0.9,  # the third eigenvalue over the second
    "batch": 0.9,  # the share of the axis's variance that lies between batches
    "cell cycle": 1 / 3,  # the share that cell-cycle genes carry
    "depth": 0.8,  # the rank correlation with depth
}


@dataclass(frozen=True)
class Axis:
    """The second eigenvector of W, with the paper's sign."""

    cells: np.ndarray  # NaN if left out; mean 0 and variance 1, when weighted by diversity
    eigenvalues: np.ndarray  # the second and third largest
    diversity: np.ndarray
    ubiquity: np.ndarray

    @property
    def is_flat(self) -> bool:
        """Whether all cells have one profile, so that the eigenvector is rounding error."""
        return bool(self.eigenvalues[0] < 1e-9)


def find_axis(m: Operator, use: np.ndarray, round_trip: Callable, seed: int, trim: bool) -> Axis:
    """The axis of the cells in `use`; with `trim`, without those that make an axis of their own."""
    totals = m @ np.ones(m.shape[1])
    for _ in range(1 + trim * OUTLIER_ROUNDS):
        v, eigenvalues = second_eigenvector(m, use, round_trip, seed)
        v = v * published_sign(v, totals)
        found = Axis(v, eigenvalues, use * totals, m.T @ use.astype(float))
        if found.is_flat or not (extreme := outliers(found)).any():
            break
        use = use & ~extreme
    return found


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks spread evenly over (-1, 1); 0 for NaN."""
    places = rankdata(values.astype(np.float32), nan_policy="omit")
    return np.nan_to_num((2 * places - 1) / np.isfinite(values).sum() - 1)


def outliers(found: Axis) -> np.ndarray:
    """The few cells, if there are such, that hold most of the axis's variance."""
    variance = np.nan_to_num(found.cells**2) * found.diversity / found.diversity.sum()
    n = np.count_nonzero(found.diversity)
    largest = np.sort(variance)[-int(np.ceil(OUTLIER_CELLS * n)) :]
    dominated = n >= OUTLIERS_FROM and largest.sum() > OUTLIER_VARIANCE
    return dominated & (variance >= max(largest[0], largest[-1] / 10))


def gene_trends(found: Axis, sums: np.ndarray) -> tuple[np.ndarray, float]:
    """Each gene's correlation with the order of the cells, and the signal-to-noise ratio.

    `sums` are those of `_kernels.direction.trend_sums`, with x the cells' `ranks`.
    The signal is a change in genes' shares of a cell's transcripts, which depth cannot cause.
    It is measured as the genes' mean squared z score.
    An axis fitted to noise reaches (1 + sqrt(cells / genes))², the Marchenko-Pastur edge.
    """
    x, n = ranks(found.cells), np.isfinite(found.cells).sum()
    a, a_squared, ax, s, sx, sxx, sx_squared = sums.T
    trends = ratio(ax, np.sqrt(np.maximum(a_squared - a**2 / n, 0) * (x @ x)), np.nan)
    # Shallow cells are noisier, so each cell's own squared residual stands for its variance.
    z_squared = ratio(sx**2, sx_squared - 2 * s / n * sxx + (s / n) ** 2 * (x @ x))
    weights = found.ubiquity / found.ubiquity.sum()
    return trends, float(z_squared @ weights / (1 + np.sqrt(n * weights @ weights)) ** 2)


def _beyond_chance(effect: float, error: float) -> float:
    return float(np.sign(effect) * max(abs(effect) - error, 0))


def evidence(
    found: Axis,
    trends: np.ndarray,
    genes: pd.DataFrame,
    detected: np.ndarray,
    detected_at_equal_depth: np.ndarray,
) -> pd.DataFrame:
    """Four marks of young cells. `genes` has the columns proliferation, regulation and hubs.

    Along a strong axis, almost any gene set's summed expression follows the cells' order.
    So each gene's trend is ranked among genes of like expression, in ten classes.
    The number of detected genes has no such control, so its vote is squared to mute a weak one.
    """
    seen = np.isfinite(trends)
    genes, decile = genes[seen], (ranks(found.ubiquity[seen]) * 5 // 1).astype(int)
    trend_ranks = pd.Series(trends[seen]).groupby(decile).transform(ranks).to_numpy()
    # It must hold both as sequenced and at equal depth: the one nearer 0, or 0 if they differ.
    both = [spearman(found.cells, n) for n in (detected, detected_at_equal_depth)]
    saturated = np.median(detected[detected > 0]) > SATURATED * seen.sum()
    rho = 0.0 if saturated else np.median([0, *both])
    sure = _beyond_chance(rho, 1 / np.sqrt(np.isfinite(found.cells).sum()))
    rows = {"diversity": (seen.sum(), rho, sure * abs(sure))}
    for name, column in genes.items():
        members = column.to_numpy() > 0
        if (n := members.sum()) < FEWEST_GENES:
            rows[name] = (n, np.nan, 0.0)
        elif name == "hubs":
            rho = spearman(trend_ranks[members], column.to_numpy()[members])
            rows[name] = (n, rho, _beyond_chance(rho, 1 / np.sqrt(n)))
        else:
            mean = trend_ranks[members].mean()
            rows[name] = (n, mean, _beyond_chance(mean, 1 / np.sqrt(3 * n)))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["n_genes", "effect", "vote"])


def root_evidence(cells: np.ndarray, root: np.ndarray) -> float:
    """The chance that a root cell lies above another cell, less the chance that it lies below."""
    places, used = ranks(cells), np.isfinite(cells)
    if not (root & used).any() or not (~root & used).any():
        return 0.0
    return float(places[root & used].mean() - places[~root & used].mean())


def checks(
    found: Axis,
    signal: float,
    depth: np.ndarray | None,
    batches: np.ndarray | None,
    gene_axis: np.ndarray,
    cycle: np.ndarray,
) -> pd.DataFrame:
    """What else the axis could be. A check fails above its limit; NaN if it cannot be made."""
    second, third = found.eigenvalues
    variance = np.nan_to_num(found.ubiquity * gene_axis**2)
    cycling = variance[cycle].sum() / variance.sum() if cycle.sum() >= FEWEST_GENES else np.nan
    by_batch = np.nan
    if batches is not None:
        cells = pd.Series(found.cells)[batches >= 0].dropna()
        by_batch = cells.groupby(batches[cells.index]).transform("mean").var() / cells.var()
    by_depth = np.nan if depth is None else abs(spearman(found.cells, depth))
    values = [
        second,
        1 / max(signal, 1e-3),
        third / max(second, 1e-12),
        by_batch,
        cycling,
        by_depth,
    ]
    table = pd.DataFrame({"value": values, "limit": LIMITS.values()}, list(LIMITS))
    return table.assign(failed=table["value"] > table["limit"])


def faults(found: Axis, checked: pd.DataFrame, trimmed: bool) -> list[str]:
    """The reasons not to trust the axis, the most basic first."""
    failed = checked["failed"]
    applies = {
        "identical": found.is_flat,
        "disconnected": failed["disconnected"],
        "few": np.count_nonzero(found.diversity) < FEWEST_CELLS,
        "outliers": trimmed and outliers(found).any(),
    } | {name: failed[name] for name in ("noise", "tie", "batch", "cell cycle")}
    return [name for name, is_so in applies.items() if is_so]
