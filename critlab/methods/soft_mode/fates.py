"""A fork that the user has named: do the cells bear it out?

Each cell has a lean, from another tool or a label, that is positive for one fate and negative for
the other. Leans choose the axis and say where the fork is. Only expression places a cell on it.
"""

import numpy as np
from scipy import stats

from critlab.methods.cuts import sides
from critlab.methods.rises import TRIM
from critlab.methods.soft_mode.axes import Axis, between
from critlab.methods.soft_mode.cells import Cells
from critlab.methods.soft_mode.forks import Fork, has_spread, lies_between
from critlab.methods.soft_mode.limits import LENIENT, USUAL

SORTED = 0.8  # our choice: the least share of pairs of cells that expression orders as their fates


def named_fork(cells: Cells, lean: np.ndarray) -> tuple[Axis, Fork | None, str]:
    """The axis between the fates, and the fork or else what it lacks."""
    start = float(np.median(lean[cells.at[0]]))
    side = sides(lean, start)
    has_both = [
        min(np.mean(side[rows] == 1), np.mean(side[rows] == -1)) >= TRIM for rows in cells.at
    ]
    t = int(np.argmax(has_both))
    within_stage = np.concatenate([lean[rows] - lean[rows].mean() for rows in cells.at])
    axis = Axis(cells, between(cells, slice(None), within_stage), t)
    if not any(has_both):
        return axis, None, "cells"
    if not (t and has_spread(axis, t, t, LENIENT)):
        return axis, None, "spread"
    down, up = (axis.places(t)[side[cells.at[t]] == own] for own in (-1, 1))
    # Any division of forking cells catches a little of their axis, but does not lie along it.
    if stats.mannwhitneyu(up, down).statistic < SORTED * len(up) * len(down):
        return axis, None, "agreement"
    before = np.median([np.median(axis.places(earlier)) for earlier in range(t)])
    if not lies_between(before, np.array([np.median(down), np.median(up)]), USUAL):
        return axis, None, "movement"
    return axis, Fork(axis, t, np.sign(lean - start).astype(int) * (cells.stage >= t)), ""
