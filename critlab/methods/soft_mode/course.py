"""Both questions, asked of a whole course and then of each of its branches."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from critlab.methods.soft_mode.axes import Axes, Axis, growing
from critlab.methods.soft_mode.cells import Cells
from critlab.methods.soft_mode.forks import Fork, cuts_in_two, find_fork, sides_of
from critlab.methods.soft_mode.limits import LENIENT, STRICT, USUAL, Limits
from critlab.methods.soft_mode.verdicts import Test, judge
from critlab.methods.stages import UNTESTED

VERDICTS = ["critical", "wider", "no rise"]  # the most telling first
FEWEST_IN_SAMPLE, FEWEST_IN_STAGE = 5, 15  # cells of a branch


@dataclass(frozen=True)
class Event:
    test: Test
    parted: int = 0  # if it is a fork
    branch: int = -1  # the fate in which it happens

    @property
    def kind(self) -> str:
        return "fork" if self.parted else "widening"


@dataclass(frozen=True)
class Findings:
    tests: dict[int, Test]  # of each stage after the first and before any fork
    forks: list[Event]
    fate: np.ndarray  # of each cell: 2k and 2k + 1 are the upper and lower fates of fork k, or -1
    borderline: frozenset[int] = frozenset()

    @property
    def events(self) -> list[Event]:
        """The forks, any other critical stages, and the widest stage with each explanation."""
        of_fork = [fork.test.stage for fork in self.forks[:1]]
        tests = [test for t, test in self.tests.items() if t not in of_fork]
        tests.sort(key=lambda test: -test.rise.score)
        widest = {test.explanation: test for test in reversed(tests) if test.verdict == "wider"}
        listed = [test for test in tests if test.verdict == "critical"]
        listed += [test for test in tests if test is widest.get(test.explanation)]
        return self.forks + list(map(Event, listed))

    @property
    def decision(self) -> Event | None:
        """The first fork, or else the widest critical stage."""
        return next((e for e in self.events if e.parted or e.test.verdict == "critical"), None)

    @property
    def leading(self) -> Test:
        """That of the first event or, without one, of the stage with the highest score."""
        tests = [event.test for event in self.events[:1]] or self.tests.values()
        return max(tests, key=lambda test: test.rise.score)


def follow(cells: Cells, min_effect: float) -> Findings:
    """Find the axes, and what happens along them."""
    cuts, axes = cache(partial(cuts_in_two, cells)), cache(partial(growing, cells))
    found, lenient, strict = (
        examine(cells, find_fork(cells, cuts, limits), axes, min_effect, limits)
        for limits in (USUAL, LENIENT, STRICT)
    )
    for number, _ in enumerate(found.forks):  # which grows as further forks are found
        for branch in (2 * number, 2 * number + 1):
            _follow_branch(cells, found, branch, min_effect)
    verdicts = [{(t, test.verdict) for t, test in own.tests.items()} for own in (lenient, strict)]
    usual = {(t, test.verdict) for t, test in found.tests.items()}
    return replace(found, borderline=frozenset(t for other in verdicts for t, _ in other ^ usual))


def examine(
    cells: Cells, fork: Fork | None, axes: Axes, min_effect: float, limits: Limits = USUAL
) -> Findings:
    """Give each stage before any fork its most telling test."""
    tests = {}
    for t in range(1, fork.parted if fork else len(cells.at)):
        tried = [judge(axis, t, min_effect, limits) for axis in axes(t)]
        tests[t] = min(tried, key=lambda test: (VERDICTS.index(test.verdict), test.rise.pvalue()))
    if not fork:
        return Findings(tests, [], np.full(len(cells.stage), -1))
    if (warning := look_back(fork, min_effect, limits)).stage:
        tests[warning.stage] = warning
    return Findings(tests, [Event(warning, fork.parted)], np.choose(sides_of(fork) + 1, [1, -1, 0]))


def look_back(fork: Fork, min_effect: float, limits: Limits) -> Test:
    """The last stage that widened along a fork's axis or, if none did, the stage before it."""
    earlier = range(fork.parted - 1, 0, -1)
    tests = [judge(fork.axis, t, min_effect, limits, is_fork=True) for t in earlier]
    tests.append(Test(fork.axis, 0, UNTESTED, np.nan, "not tested"))
    return next((test for test in tests if test.verdict == "critical"), tests[0])


def _follow_branch(cells: Cells, found: Findings, branch: int, min_effect: float) -> None:
    """Add a fate's own fork to `found`, if it has one."""
    origin = found.forks[branch // 2]
    is_parent = (cells.stage == origin.parted - 1) & np.isin(found.fate, [origin.branch, -1])
    chosen = (found.fate == branch) | is_parent
    for group, fewest in [(cells.sample, FEWEST_IN_SAMPLE), (cells.stage, FEWEST_IN_STAGE)]:
        chosen &= np.bincount(group, chosen)[group] >= fewest
    own, stages = cells.only(chosen), np.unique(cells.stage[chosen]).tolist()
    # Strict, since each branch is one more chance to err.
    if fork := find_fork(own, partial(cuts_in_two, own), STRICT):
        side = sides_of(fork)
        rows = np.flatnonzero(chosen)[side != 0]
        found.fate[rows] = 2 * len(found.forks) + (side[side != 0] < 0)
        test, parted = look_back(fork, min_effect, USUAL), stages[fork.parted]
        test = replace(test, stage=stages[test.stage], axis=Axis(cells, fork.axis.fits, parted))
        found.forks.append(Event(test, parted, branch))
