"""Stages that were cut from expression: which cells get one, and what that does to widths."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import stats

from critlab.methods.rises import MIN_EFFECT
from critlab.methods.soft_mode.cells import components
from critlab.methods.stages import ALPHA

PATH_SHARE = 0.1  # our choice: this share of the variance between stage means makes a path axis
CURVED = 0.1  # squared distance lost for each unit gained; a round shell loses all of it
FIRST_CELLS = 0.1  # our choice: this share of a lineage leans to no fate yet
SORTED = 0.75  # of pairs of cells in order: halfway from stages that are alike to a perfect sort


def are_sorted(stages: Sequence[np.ndarray], rng: np.random.Generator) -> bool:
    """Whether each stage lies further from the start than the one before, with little overlap.

    Pseudotime bins and many clusters do. `stages` have the first one's mean taken off.
    """
    axes = components(np.vstack(stages), 3, rng)
    distances = [np.linalg.norm(cells @ axes, axis=1) for cells in stages]
    further = [
        stats.mannwhitneyu(now, before).statistic / len(now) / len(before)
        for before, now in pairwise(distances)
    ]
    return bool(np.mean(further) > SORTED)


def is_shell(cells: np.ndarray, axis: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether a stage curves around the start. `cells` has the first stage's mean taken off.

    Stages that were sorted by distance are shells, and an outer one is wider whatever cells do.
    The mark of one is that cells far out on an axis, on either side, are less far out in others.
    """
    side = cells @ axis
    rest = cells - np.outer(side, axis).astype(cells.dtype)
    elsewhere = np.linalg.norm(rest @ components(rest, 2, rng), axis=1)
    side = side - np.median(side)
    halves = [(np.abs(side[own]), elsewhere[own]) for own in (side < 0, side > 0)]
    return all(
        len(set(x)) > 2
        and np.polyfit(x**2, y**2, 1)[0] < -CURVED
        and stats.spearmanr(x, y, alternative="less").pvalue < ALPHA
        for x, y in halves
    )


def sides(lean: np.ndarray, start: float) -> np.ndarray:
    """1 or -1 for the cells that have come halfway from the `start` to a fate, and else 0."""
    return 1 * (lean > (start + lean.max()) / 2) - (lean < (start + lean.min()) / 2)


def on_lineage(times: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mark the cells on the way to either of two fates, for as long as both branches go on.

    Tools differ in the scale of their `weights`, so each cell's are judged by the first cells'.
    """
    start = np.median(weights[times <= np.nanquantile(times, FIRST_CELLS)], axis=0)
    side = sides(weights @ [1, -1], start @ [1, -1])
    ends = [np.nanmax(times[side == own]) for own in (1, -1) if np.any(side == own)]
    return (weights.max(axis=1) >= start.max() / 2) & (times <= min(ends, default=np.inf))


def path_axes(means: np.ndarray) -> np.ndarray:
    """Genes by the few directions in which the stages' `means` differ."""
    _, lengths, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    return directions[lengths**2 >= PATH_SHARE * np.sum(lengths**2)].T


def width_ratio(places: list[np.ndarray], times: list[np.ndarray], measured: bool) -> float:
    """The SD of a stage over that of the one before, along the direction where they differ most."""
    old, new = (x.var(axis=0) for x in places)
    if measured:  # then only the drift within a stage is the cut's doing
        centred = [(t - t.mean()) / (t.std() or 1) for t in times]
        drift = [(t @ x / len(t)) ** 2 for t, x in zip(centred, places, strict=True)]
        new = old - drift[0] + drift[1]
    logs = np.log((new + 1e-12) / (old + 1e-12)) / 2
    return float(np.exp(logs[np.abs(logs).argmax()]))


def differs(ratios: np.ndarray, sizes: np.ndarray, measured: bool) -> np.ndarray:
    """Whether each `width_ratio` is uneven and, for a pseudotime, beyond chance."""
    # The logarithm of an SD from n cells has a variance of 1/(2n).
    chance = 0 if measured else 1.96 * np.sqrt(1 / (2 * sizes) + 1 / (2 * np.roll(sizes, 1)))
    return np.abs(np.log(ratios)) > np.maximum(np.log(MIN_EFFECT), chance)


def sorted_by_width(means: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Whether a pseudotime, being a distance from the start, could mistake width for progress.

    It could where a cell 2 SDs to the side is further from the start than the next stage is.
    It always does in the last stage, which collects the cells that lie far out in any direction.
    """
    far = np.linalg.norm(means - means[0], axis=1)[1:]
    steps = np.linalg.norm(np.diff(means, axis=0), axis=1)
    mistaken = np.hypot(far, 2 * widths[1:]) - far > steps
    return np.array([False, *mistaken[:-1], True])
