"""Two groups that last, and a look back at where they came from.

Once cells have parted, the axis between the groups is easy to find, and owes nothing to earlier
cells. The earlier stages are measured along it, as in SCUBA (Marco et al. 2014).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from critlab.methods.cleaning import OUTLIER_Z, Stage
from critlab.methods.populations import dip_pvalue
from critlab.methods.profiles import Profile
from critlab.methods.rises import NEAR_ERRORS

FORK_ALPHA = 0.01  # stricter than usual, since several axes are tried and each is cut at its best
FEW = 0.02  # of the cells are more than mislabelled ones and doublets usually make up
APART = 0.2  # of their gap: a group that has moved less may be the old population, drifting


@dataclass(frozen=True)
class Parting:
    """Two groups, along the axis between them."""

    profile: Profile
    seen: int  # the stage that showed them
    stages: range  # all that hold both
    is_sure: bool  # whether the first of these would show them by itself

    @property
    def parent(self) -> int:
        """The last stage before them that is about as wide as any; -1 if they were always there."""
        return self._last_wide()

    def _last_wide(self, errors: float = 2) -> int:
        widths, before = self.profile.widths, range(self.stages.start)
        widest = max(before, key=lambda t: widths.by_stage[t, 0], default=-1)
        return max((t for t in before if widths.is_as_wide(t, widest, errors)), default=-1)

    @property
    def went_both_ways(self) -> bool:
        """Whether, since some earlier stage, one group has moved up and the other down.

        Cells out of step all move one way, and beside a newcomer the old population stays put.
        """
        groups, now = self.profile.groups[self.seen], self.profile.places(self.seen)
        lower = np.mean(self.profile.positions[self.seen] < groups.middle)
        middles = [lower / 2, (1 + lower) / 2]  # the quantiles of the two groups' medians
        moves = (
            np.quantile(now, middles) - np.quantile(self.profile.places(t), middles)
            for t in range(self.parent + 1)
        )
        return any(min(-down, up) > APART * groups.gap for down, up in moves)

    @property
    def other_parent(self) -> int | None:
        """The stage that could be the parent instead, where the cells are too few to tell."""
        if self.parent > 0 and _resembles_next(self.profile, self.parent):
            return self.parent - 1
        others = {self._last_wide(errors) for errors in NEAR_ERRORS} - {self.parent}
        return min(others, default=None) if self.is_sure else self.stages.start


def find_parting(stages: Sequence[Stage], found: Profile, start: int) -> Parting | None:
    """The first two groups, from stage `start` on, that the axis `found` shows and that last."""
    for t in range(start, len(stages)):
        if not (found.groups[t].has_valley and found.is_shared(t)):
            continue
        profile = _between_groups(stages, found, t)
        # The new axis was fitted to stage t, which therefore testifies along the old one.
        groups = [*profile.groups[:t], found.groups[t], *profile.groups[t + 1 :]]
        lasts = all(later.has_dip for later in [*groups[t : t + 2], groups[-1]])
        if lasts and dip_pvalue(groups[t:]) < FORK_ALPHA:
            alike = [s for s in range(t) if groups[s].gap > profile.groups[t].gap / 2]
            first = min((s for s in alike if groups[s].are_two), default=t)
            while first and _resembles_next(profile, first - 1) and groups[first - 1].has_valley:
                first -= 1
            first = 0 if _was_there(profile, t) else first
            return Parting(profile, t, range(first, len(groups)), groups[first].are_two)
    return None


def _between_groups(stages: Sequence[Stage], found: Profile, t: int) -> Profile:
    upper = found.positions[t] > found.groups[t].middle

    def difference(cells: np.ndarray) -> np.ndarray:
        up, down = (
            own / np.maximum(own.sum(axis=1, keepdims=True), 1)
            for own in (cells & upper, cells & ~upper)
        )
        return (up - down).astype(stages[t].residuals.dtype) @ stages[t].residuals

    (axis,) = difference(np.ones((1, len(upper)), dtype=bool))
    profile = Profile.along(axis, stages, found.replicates)
    return replace(profile, refits=difference(~found.measuring[t]))


def _was_there(profile: Profile, t: int) -> bool:
    """Whether strays of the first stage already lie where one of the groups of stage `t` is."""
    groups, first = profile.groups[t], profile.places(0)
    is_stray = np.abs(first - np.median(first)) > OUTLIER_Z * profile.widths.by_stage[0, 0]
    centres = np.array([[groups.low], [groups.high]]) + profile.means[t, 0]
    in_group = np.abs(first[is_stray] - centres) < groups.gap / 4
    in_group &= np.abs(np.median(first) - centres) > groups.gap / 2
    return bool(in_group.sum(axis=1).max() >= max(2, FEW * len(first)))


def _resembles_next(profile: Profile, t: int) -> bool:
    """Whether a stage has a dip, between groups at least half as far apart as the next stage's."""
    return profile.groups[t].has_dip and profile.groups[t].gap > profile.groups[t + 1].gap / 2
