"""Both questions, asked of a whole course and then of each of its branches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from critlab.methods.soft_mode.axes import Axis, growing, unit
from critlab.methods.soft_mode.cells import Cells
from critlab.methods.soft_mode.forks import Fork, cuts_in_two, find_fork, sides_of
from critlab.methods.soft_mode.limits import LENIENT, STRICT, USUAL, Limits
from critlab.methods.soft_mode.verdicts import Test, judge
from critlab.methods.stages import UNTESTED

VERDICTS = ["critical", "wider", "no rise", "not tested"]  # the most telling first
FEWEST_IN_SAMPLE, FEWEST_IN_STAGE = 5, 15  # cells of a branch

Forks = dict[Limits, Fork | None]


@dataclass(frozen=True)
class Event:
    test: Test
    borderline: bool
    parted: int = 0  # if it is a fork
    branch: int = -1  # the fate in which it happens

    @property
    def kind(self) -> str:
        return "fork" if self.parted else "widening"

    @property
    def is_decision(self) -> bool:
        return bool(self.parted) or self.test.verdict == "critical"


@dataclass(frozen=True)
class Findings:
    tests: dict[int, Test]  # of each stage after the first and before any fork
    borderline: set[int]
    events: list[Event]  # forks first
    fate: np.ndarray  # of each cell: 2k and 2k + 1 are the upper and lower fates of event k, or -1

    @property
    def leading(self) -> Test:
        """That of the first event or, without one, of the stage with the highest score."""
        tests = [event.test for event in self.events[:1]] or self.tests.values()
        return max(tests, key=lambda test: test.rise.score)


def follow(cells: Cells, min_effect: float) -> Findings:
    """Find the axes, and what happens along them."""
    found = findings(cells, _forks(cells), cache(partial(growing, cells)), min_effect)
    for number, event in enumerate(found.events):  # which grows as further forks are found
        for branch in [2 * number, 2 * number + 1] if event.parted else []:
            _follow_branch(cells, found, branch, min_effect)
    return replace(found, events=found.events + _widenings(found))


def along(axis: Axis, min_effect: float, forks: Forks | None = None) -> Findings:
    """What happens along one given axis."""
    cells = axis.cells
    if forks is None:
        stages = (t for t in range(1, len(cells.at)) if axis.groups(t).are_two(USUAL))
        forks = {USUAL: find_fork((replace(axis, found_at=t) for t in stages), USUAL)}
    found = findings(cells, forks, lambda _: [axis], min_effect)
    return replace(found, events=found.events + _widenings(found))


def findings(
    cells: Cells, forks: Forks, axes: Callable[[int], list[Axis]], min_effect: float
) -> Findings:
    tests, fork = {}, forks[USUAL]
    for limits, own in forks.items():
        tests[limits] = {
            t: min((judge(axis, t, min_effect, limits) for axis in axes(t)), key=rank)
            for t in range(1, own.parted if own else len(cells.at))
        }
        if own and (test := look_back(own, min_effect, limits)).stage:
            tests[limits][test.stage] = test
    verdicts = [{t: test.verdict for t, test in own.items()} for own in tests.values()]
    unsure = {t for t in range(len(cells.at)) if len({own.get(t) for own in verdicts}) > 1}
    if not fork:
        return Findings(tests[USUAL], unsure, [], np.full(len(cells.stage), -1))
    test = look_back(fork, min_effect, USUAL)
    event = Event(test, bool(unsure & {test.stage, fork.parted}), fork.parted)
    return Findings(tests[USUAL], unsure, [event], np.choose(sides_of(fork) + 1, [1, -1, 0]))


def rank(test: Test) -> tuple[int, float]:
    return VERDICTS.index(test.verdict), test.rise.pvalue()


def look_back(fork: Fork, min_effect: float, limits: Limits) -> Test:
    """The last stage that widened along a fork's axis or, if none did, the stage before it."""
    earlier = range(fork.parted - 1, 0, -1)
    tests = [judge(fork.axis, t, min_effect, limits, is_fork=True) for t in earlier]
    tests.append(Test(fork.axis, 0, UNTESTED, np.nan, "not tested"))
    return next((test for test in tests if test.verdict == "critical"), tests[0])


def _forks(cells: Cells) -> Forks:
    cuts, stages = cache(partial(cuts_in_two, cells)), range(1, len(cells.at))
    return {
        limits: find_fork((axis for t in stages for axis in cuts(t)), limits)
        for limits in (USUAL, LENIENT, STRICT)
    }


def _follow_branch(cells: Cells, found: Findings, branch: int, min_effect: float) -> None:
    """Add a fate's own fork to `found`, if it has one."""
    origin = found.events[branch // 2]
    is_parent = (cells.stage == origin.parted - 1) & np.isin(found.fate, [origin.branch, -1])
    chosen = (found.fate == branch) | is_parent
    for group, fewest in [(cells.sample, FEWEST_IN_SAMPLE), (cells.stage, FEWEST_IN_STAGE)]:
        chosen &= np.bincount(group, chosen)[group] >= fewest
    stages = np.unique(cells.stage[chosen]).tolist()
    forks = _forks(cells.only(chosen)) if len(stages) > 1 else {}
    fork, near_miss = forks.get(STRICT), forks.get(USUAL)  # each branch is one more chance to err
    if fork:
        side = sides_of(fork)
        rows = np.flatnonzero(chosen)[side != 0]
        found.fate[rows] = 2 * len(found.events) + (side[side != 0] < 0)
        test, parted = look_back(fork, min_effect, USUAL), stages[fork.parted]
        test = replace(test, stage=stages[test.stage], axis=Axis(cells, fork.axis.fits, parted))
        found.events.append(Event(test, False, parted, branch))
    elif near_miss:
        found.borderline.add(stages[near_miss.parted])


def _widenings(found: Findings) -> list[Event]:
    """Each critical stage, and for each other explanation the stage at which it widens most."""
    before_fork = {event.test.stage for event in found.events[:1]}
    tests = [test for t, test in found.tests.items() if t not in before_fork]
    tests.sort(key=lambda test: -test.rise.score)
    widest = {test.explanation: test for test in reversed(tests) if test.verdict == "wider"}
    listed = [test for test in tests if test.verdict == "critical"]
    listed += [test for test in tests if test is widest.get(test.explanation)]
    return [Event(test, test.stage in found.borderline) for test in listed]


def jumps(cells: Cells) -> np.ndarray:
    """Mark each stage that was reached in a step twice the usual, with no cells on the way."""
    moves = np.diff(cells.means, axis=0)
    errors = cells.variances.sum(axis=1) / np.bincount(cells.stage)
    steps = np.sqrt(np.maximum(np.sum(moves**2, axis=1) - errors[:-1] - errors[1:], 0))
    jumped = np.zeros(len(cells.at), dtype=bool)
    for t, (move, step) in enumerate(zip(moves, steps, strict=True), start=1):
        sd = np.std(cells.residuals[cells.at[t - 1].start : cells.at[t].stop] @ unit(move))
        usual = np.median(np.delete(steps, t - 1)) if len(steps) > 1 else 0
        jumped[t] = step > max(2 * usual, 4 * sd)
    return jumped
