"""The first question: do the cells part?

At a fork, two groups appear and last, and the earlier cells lay between them.
Those cells are measured along the axis between the groups, as in SCUBA (Marco et al. 2014).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from critlab.methods.soft_mode.axes import Axes, Axis, between, own_variance, place, unit
from critlab.methods.soft_mode.cells import N_COMPONENTS, Cells, components
from critlab.methods.soft_mode.groups import Groups, best_cut
from critlab.methods.soft_mode.limits import LENIENT, Limits

EMPTY_VALLEY = 0.02  # of the lower peak: no cells are on their way from one group to the other
ONE_BELL = 0.03  # if two bell curves gain less log likelihood for each cell, there is one group
N_CUTS = 4  # how many principal components to try cutting
DOUBLETS = 0.02  # a group with a smaller share of the cells may be doublets


@dataclass(frozen=True)
class Fork:
    axis: Axis  # from one fate to the other
    parted: int  # the first stage with two groups
    given_sides: np.ndarray | None = None  # if the user has named the fates


def cuts_in_two(cells: Cells, t: int) -> list[Axis]:
    """The axes along which a stage may have two groups, the clearest first."""
    x, found = cells.residuals[cells.at[t]], {}
    starts = list(components(x[cells.typical[cells.at[t]]], N_COMPONENTS).T[:N_CUTS])
    # With three groups, the cut that parts one from the others may lie between two components.
    starts += [starts[0] + sign * second for second in starts[1:2] for sign in (1, -1)]
    for start in starts:
        fits, position = _refit(cells, t, x @ start)
        # One gene that is either on or off makes two groups too, so genes must move together.
        is_shared = own_variance(x, unit(fits.mean(axis=0))) < position.var() / 2
        if is_shared and (groups := Groups.of(position)).may_be_two:
            found[groups.gain] = Axis.pointing_onwards(cells, fits, t)
    return [found[gain] for gain in sorted(found, reverse=True)]


def find_fork(cells: Cells, cuts: Axes, limits: Limits) -> Fork | None:
    """The first axis along which one population became two."""
    last = len(cells.at) - 1
    for axis in (axis for t in range(1, len(cells.at)) for axis in cuts(t)):
        t = parted = axis.found_at
        groups = axis.groups(t)
        if not groups.are_two(limits) or groups.share < limits.share:
            continue
        lasts = _shows_both(axis, min(t + 1, last)) and _shows_both(axis, last)
        if not lasts or _shows_both(axis, 0):
            continue
        # Step back to the first stage that has both groups.
        while (earlier := axis.groups(parted - 1)).are_two(limits) and _are_alike(earlier, groups):
            parted -= 1
        is_new = has_spread(axis, t, parted, limits) and not _is_one_cloud(axis)
        if is_new and _both_moved(axis, parted, groups, limits):
            return Fork(axis, parted)
    return None


def has_spread(axis: Axis, t: int, parted: int, limits: Limits) -> bool:
    """Whether stage `t` is wider than those before the fork. If not, its groups were there too."""
    before = axis.position[: axis.cells.at[parted].start]
    # Two cell types can look alike at any one stage, so ask more if there is only one.
    needed = limits.spread if parted > 1 else limits.spread**2
    return bool(axis.places(t).std() > needed * before.std())


def _is_one_cloud(axis: Axis) -> bool:
    """Whether one group was cut into stages by distance from its middle, as by a pseudotime."""
    stages = [axis.places(t) for t in range(len(axis.means))]
    radii = [np.median(abs(places - np.median(stages[0]))) for places in stages]
    everyone = np.concatenate(stages)
    return radii == sorted(radii) and Groups.of(everyone).gain < ONE_BELL * len(everyone)


def _both_moved(axis: Axis, parted: int, groups: Groups, limits: Limits) -> bool:
    before = [np.median(axis.places(t)) for t in range(parted)]
    # Cells that once lay at one group may just be on their way from it to the other.
    lay_between = [lies_between(before[t], groups.centres, LENIENT) for t in (0, -1)]
    is_one_path = not all(lay_between) and groups.valley > EMPTY_VALLEY
    return lies_between(np.median(before), groups.centres, limits) and not is_one_path


def lies_between(start: Any, centres: np.ndarray, limits: Limits) -> bool:
    """Whether both groups have left this place. Beside a newcomer, the old cells stay put."""
    return bool(min(start - centres[0], centres[1] - start) > limits.moved * np.ptp(centres))


def _refit(cells: Cells, t: int, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut a stage in two. Returns the axis between the halves, and the new positions."""
    rows = cells.at[t]
    fits = between(cells, rows, position > best_cut(position[cells.typical[rows]]))
    return fits, place(cells, rows, fits)


def _are_alike(groups: Groups, known: Groups) -> bool:
    return groups.may_be_two and groups.share > DOUBLETS and groups.gap > known.gap / 2


def _at_stage(axis: Axis, t: int) -> np.ndarray:
    """A stage's cells along its own version of the axis, since the genes of a fate change."""
    own = _refit(axis.cells, t, axis.places(t))[1]
    is_same_axis = np.corrcoef(own, axis.places(t))[0, 1] ** 2 > 0.5
    return own if is_same_axis else axis.places(t)


def _shows_both(axis: Axis, t: int) -> bool:
    views = axis.groups(t), Groups.of(_at_stage(axis, t))
    return any(_are_alike(groups, axis.groups(axis.found_at)) for groups in views)


def sides_of(fork: Fork) -> np.ndarray:
    """For each cell: 1 in the upper fate, -1 in the lower, 0 in neither."""
    if fork.given_sides is not None:
        return fork.given_sides
    axis, side = fork.axis, np.zeros(len(fork.axis.position), int)
    for t in range(fork.parted, len(axis.means)):
        position, cut = axis.places(t), axis.groups(axis.found_at).centres.mean()
        if _shows_both(axis, t):
            position = _at_stage(axis, t)
            cut = best_cut(position)
        side[axis.cells.at[t]] = np.where(position > cut, 1, -1)
    return side
