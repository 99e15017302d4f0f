"""One axis in several arms of an experiment: are they as wide, and has the event moved?

The axis is found in all arms together, blind to their labels, so that it favours none.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from critlab.methods.rises import Replicates
from critlab.methods.soft_mode.axes import Axis
from critlab.methods.soft_mode.course import examine
from critlab.methods.soft_mode.forks import find_fork
from critlab.methods.soft_mode.limits import USUAL
from critlab.methods.stages import ALPHA, Estimate


@dataclass(frozen=True)
class Design:
    """Each sample's stage, arm and batch. Arm 0 is the control, and -1 is common to all."""

    stage: np.ndarray
    arm: np.ndarray
    batch: np.ndarray

    def samples(self, arm: int) -> np.ndarray:
        """Mark an arm's samples, and those that it grew from before it had any of its own."""
        earlier = self.stage < self.stage[self.arm == arm].min()
        is_alone = np.array([len(set(self.arm[self.stage == t])) == 1 for t in self.stage])
        return (self.arm == arm) | earlier & (is_alone | (self.arm == 0))

    def compared(self, arm: int) -> list[int]:
        """The stages at which both this arm and the control were sampled."""
        return np.intersect1d(self.stage[self.arm == arm], self.stage[self.arm == 0]).tolist()

    @cached_property
    def group(self) -> np.ndarray:
        """A number for each pair of stage and arm."""
        return np.unique(np.column_stack([self.stage, self.arm]), axis=0, return_inverse=True)[1]

    @cached_property
    def replicates(self) -> Replicates:
        return Replicates.of(self.group, self.batch)

    def independent(self, values: np.ndarray) -> float:
        """The degrees of freedom of the scatter of the samples' `values`, after Satterthwaite.

        A culture that is sampled at every stage may be odd at all of them, and then counts once.
        """
        replicates, pairs = self.replicates, np.column_stack([self.arm, self.batch])
        cultures = replicates.to_residual @ (pairs[:, None] == np.unique(pairs, axis=0)).all(axis=2)
        scatter = replicates.to_residual @ values
        fit, _, n_lasting, _ = np.linalg.lstsq(cultures.round(9), scatter, rcond=1e-6)
        lasting = cultures @ fit
        sums = np.array([lasting @ lasting, (scatter - lasting) @ (scatter - lasting)])
        return sums.sum() ** 2 / np.sum(
            sums**2 / np.maximum([n_lasting, replicates.df - n_lasting], 1)
        )

    def log_ratios(self, axis: Axis, pairs: list[tuple[int, int]]) -> Iterator[Estimate]:
        """ln(an arm's width / the control's), for each pair of an arm and a stage."""
        widths, replicates, logs = axis.widths, self.replicates, axis.widths.logs[0]
        independent_share = self.independent(logs) / replicates.df if replicates.df else 1
        for arm, t in pairs:
            contrast = np.zeros(len(replicates.to_stage))
            contrast[self.group[(self.stage == t) & (self.arm == arm)]] = 1
            contrast[self.group[(self.stage == t) & (self.arm == 0)]] = -1
            variance, df = replicates.error(contrast, logs, widths.variances, widths.n_cells[t])
            score = float(contrast @ replicates.to_stage @ logs)
            yield Estimate(score, variance, df * independent_share)


def adjusted(pvalues: np.ndarray, is_expected: np.ndarray) -> np.ndarray:
    """Bonferroni's correction, with half of the error rate kept for the stage of the event."""
    shares = np.full(len(pvalues), 1 / len(pvalues))
    if is_expected.any():
        shares = (shares + is_expected / is_expected.sum()) / 2
    return np.minimum(pvalues / shares, 1)


def event_of_arm(axis: Axis, design: Design, arm: int, min_effect: float) -> tuple[str, int] | None:
    """The kind and stage of the fork or tipping point that one arm shows along the axis."""
    samples = design.samples(arm)
    stages = np.unique(design.stage[samples]).tolist()
    if len(stages) < 2:
        return None
    cells = axis.cells.only(samples[axis.cells.sample])
    own_axis = Axis(cells, axis.fits, int(np.searchsorted(stages[:-1], axis.found_at)))

    def cuts(t: int) -> list[Axis]:
        return [replace(own_axis, found_at=t)] if own_axis.groups(t).are_two(USUAL) else []

    event = examine(cells, find_fork(cells, cuts, USUAL), lambda _: [own_axis], min_effect).decision
    return (event.kind, stages[event.test.stage]) if event else None


def outcome(
    control: int | None, treated: int | None, ratios: dict[int, tuple[float, float]]
) -> str:
    """What became of the event, from its stage in each arm, and each stage's ratio and `padj`.

    That one arm shows an event and the other does not is no evidence: the widths must differ too.
    """
    narrower = {t for t, (ratio, padj) in ratios.items() if padj < ALPHA and ratio < 1}
    wider = {t for t, (ratio, padj) in ratios.items() if padj < ALPHA and ratio > 1}
    if control == treated:
        return "no event" if control is None else "stayed"
    if treated is None:
        return "went" if max(narrower, default=-1) >= (control or 0) else "undecided"
    if control is None:
        return "appeared" if max(wider, default=-1) >= treated else "undecided"
    between = set(range(min(control, treated), max(control, treated) + 1))
    return "moved" if between & (narrower | wider) else "undecided"
