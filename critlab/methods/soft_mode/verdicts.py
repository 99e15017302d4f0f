"""The second question: did the cells widen? This file gives each scored stage its verdict.

The score is the stage's width along an axis, over the width that earlier stages lead us to expect.

    no rise    the score is not significantly above 1
    wider      it is, but it is under `min_effect`, or something else explains it
    critical   it is, and nothing else explains it
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from critlab._numeric import ratio
from critlab.methods import cuts
from critlab.methods.rises import leaps_after
from critlab.methods.soft_mode.axes import Axis, correlations, earlier_rows, own_variance
from critlab.methods.soft_mode.cells import N_COMPONENTS, regress_out
from critlab.methods.soft_mode.limits import Limits
from critlab.methods.stages import Estimate

FOLLOWERS = 30  # genes, the most correlated with an axis, show which programme it is


@dataclass(frozen=True)
class Test:
    """One stage along one axis."""

    axis: Axis
    stage: int
    rise: Estimate  # the logarithm of the score
    padj: float
    verdict: str
    explanation: str = ""


def judge(axis: Axis, t: int, min_effect: float, limits: Limits, is_fork: bool = False) -> Test:
    """Test stage `t`. `is_fork`: the cells later part along this axis."""
    expected = expected_width(axis, t)
    rise = axis.widths.rise(t, np.array([expected]))
    log_score, log_least = rise.score, np.log(min_effect * limits.effect)
    samples_differ = axis.widths.samples_differ
    # Among uneven samples we picked the luckiest of several components, so correct for those too.
    n_tests = (len(axis.means) - 1) * (N_COMPONENTS if samples_differ and not is_fork else 1)
    padj = min(rise.pvalue() * n_tests, 1)
    if padj >= limits.alpha:
        doubt = "samples" if samples_differ and log_score >= log_least else ""
        return Test(axis, t, rise, padj, "no rise", doubt)
    if log_score < log_least:
        return Test(axis, t, rise, padj, "wider")

    def explains(factor: float) -> bool:
        """Whether the rise is gone, once we expect the cells to be so many times wider."""
        margin = np.log(factor)
        return log_score - margin < log_least or rise.pvalue(margin) >= limits.alpha

    if explains(depth_factor(axis, t)):
        explanation = "depth"
    elif is_fork:  # the cells later part along this axis, so the widening is the fork's own
        explanation = ""
    elif programme := programme_behind(axis, t):
        explanation = programme
    elif axis.groups(t).are_two(limits):
        explanation = "second population"
    elif explains(width_out_of_step(axis, t, expected) / expected):
        explanation = "movement"
    elif axis.widths.over_first(t) < np.exp(log_least):
        explanation = "as at first"
    elif stays_wide(axis, t, limits):
        explanation = "stays wide"
    else:
        explanation = "stage cuts" if is_cut_by_distance(axis, t) else ""
    return Test(axis, t, rise, padj, "wider" if explanation else "critical", explanation)


def expected_width(axis: Axis, t: int) -> float:
    """The width of the earlier stages, with any noise that genes have since gained one by one."""
    cells = axis.cells
    now, before = (
        own_variance(cells.residuals[rows][cells.typical[rows]], axis.loading)
        for rows in (cells.at[t], earlier_rows(cells, t))
    )
    return float(np.sqrt(axis.widths.earlier(t).item() ** 2 + max(now - before, 0)))


def depth_factor(axis: Axis, t: int) -> float:
    """How much wider sequencing depth could make a stage, where it could not be made equal."""
    depth, rows = np.log(axis.cells.depth), axis.cells.at[t]
    position, curve = axis.position[rows], np.vander(depth[rows] - depth[rows].mean(), 3)
    rest = position - curve @ np.linalg.lstsq(curve, position, rcond=None)[0]
    # A gene also responds more strongly on the log scale if it is detected more often.
    between_stages = np.exp(abs(depth[rows].mean() - depth[: rows.start].mean()))
    return float(ratio(position.std(), rest.std(), np.inf) * between_stages)


def programme_behind(axis: Axis, t: int) -> str:
    """The programme, such as stress, that is enriched among the genes most tied to the axis."""
    cells, rows = axis.cells, axis.cells.at[t]
    x = np.hstack([regress_out(cells.aside[rows], cells.design[rows]), cells.residuals[rows]])
    following = correlations(x, np.pad(axis.loading, (len(cells.programmes), 0)))
    best = np.argsort(-abs(following))[: min(FOLLOWERS, len(following) // 2)]
    programmes = np.append(cells.programmes, [""] * len(axis.loading))
    for name in np.unique(cells.programmes):
        size, count = np.sum(programmes == name), np.sum(programmes[best] == name)
        chance = stats.hypergeom.sf(count - 1, len(programmes), size, len(best))
        # A few such genes among many others do not count, unless one of them leads.
        if chance < 0.001 and (count >= FOLLOWERS / 5 or programmes[best[0]] == name):
            return str(name)
    return ""


def width_out_of_step(axis: Axis, t: int, at_rest: float) -> float:
    """How far fast and slow cells could be strung out: about as far as the mean has come."""
    cells, widths, weights = axis.cells, axis.widths.by_stage[:, 0], axis.loading.astype(float) ** 2
    if leaps_after(axis.means, widths[t], t):  # with no cells on the way, so all keep in step
        return at_rest
    # On a bending path the genes' moves can cancel along the axis, so they also count one by one.
    # A move of d shifts a gene by d times its loading; we fit d² by weighted least squares.
    errors = cells.variances / np.bincount(cells.stage)[:, None]
    squares = (cells.means[:t] - cells.means[t]) ** 2 - errors[:t] - errors[t]
    by_gene = ratio(squares @ weights**2, np.sum(weights**3))
    moved = np.sqrt(np.maximum(by_gene, (axis.means[:t] - axis.means[t]) ** 2))
    # Cells that were still in step a stage ago can have spread by one step at most.
    return float(min(np.hypot(at_rest, moved.max()), max(at_rest, widths[t - 1]) + moved[-1]))


def stays_wide(axis: Axis, t: int, limits: Limits) -> bool:
    """Whether the next stage is one population in the same place, and as wide."""
    if t + 1 == len(axis.means) or axis.groups(t + 1).are_two(limits):
        return False
    moves_on = abs(axis.means[t + 1] - axis.means[t]) > axis.widths.by_stage[t].item()
    return not moves_on and axis.widths.is_as_wide(t + 1, t, stats.norm.isf(limits.alpha / 2))


def is_cut_by_distance(axis: Axis, t: int) -> bool:
    """Whether the stages are shells around the start, as bins of a pseudotime can be."""
    cells, rng = axis.cells, np.random.default_rng(0)
    is_shell = cuts.is_shell(cells.from_start(t), axis.loading, rng)
    return is_shell and cuts.are_sorted(list(map(cells.from_start, range(len(cells.at)))), rng)
