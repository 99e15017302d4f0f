"""What all stage detectors share: equal groups, the test for a rise, and the result table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import stdtr, stdtrit

from critlab._numeric import top_count

ALPHA = 0.05  # by convention
LARGEST_GROUP = 64  # one machine word of cells
# Our choice, to trade time against the luck of the draw: a small sample is regrouped until
# six full groups' worth of cells were scored, but at most eight times.
CELLS_TO_DRAW, MOST_ROUNDS = 6 * LARGEST_GROUP, 8


@dataclass(frozen=True)
class Scores:
    """What a detector says about one group of cells."""

    group: float
    cells: np.ndarray | None = None
    local: np.ndarray | None = None  # cells by genes
    genes: np.ndarray | None = None  # left out, it is the mean of `local`


@dataclass(frozen=True)
class Estimate:
    """A score, the variance of its error, and the degrees of freedom of that variance."""

    score: float
    variance: float
    df: float

    @property
    def interval(self) -> np.ndarray:
        """The score, and the two ends of its 95% interval."""
        margin = stdtrit(self.df, 0.975) * np.sqrt(self.variance)
        return np.array([self.score, self.score - margin, self.score + margin])

    def pvalue(self, margin: float = 0.0) -> float:
        """One-sided, against a score of at most `margin`."""
        return float(stdtr(self.df, (margin - self.score) / np.sqrt(self.variance)))


UNTESTED = Estimate(np.nan, np.nan, np.nan)


def sum_of_top(local: np.ndarray, fraction: float) -> np.ndarray:
    """Each row's sum over its largest entries: that fraction of them, and at least one."""
    count = top_count(fraction, local.shape[1])
    return np.sort(np.ascontiguousarray(local), axis=1)[:, -count:].sum(axis=1)


def equal_groups(cells: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Rounds by groups by cells. Each round covers every cell; its last group is topped up."""
    rounds = min(MOST_ROUNDS, -(-CELLS_TO_DRAW // len(cells)))
    shape = (-(-len(cells) // size), size)
    return np.array([np.resize(rng.permutation(cells), shape) for _ in range(rounds)])


def mean_of_cells(scores: np.ndarray) -> Estimate:
    return Estimate(scores.mean(), scores.var(ddof=1) / len(scores), len(scores) - 1)


def mean_of_groups(scores: np.ndarray, size: int, n_cells: int) -> Estimate:
    """For scores (rounds by groups) that belong to a group as a whole.

    A mean over groups of m out of n cells has at most m/n of one group's variance (Hoeffding's
    bound for U-statistics), and groups that share no cell show what that variance is.
    """
    apart = scores[:, : n_cells // size]
    variance = apart.var(axis=1, ddof=1).mean() * size / n_cells
    return Estimate(scores.mean(), variance, len(apart) * (apart.shape[1] - 1))


def pool_samples(by_stage: Sequence[Sequence[Estimate]]) -> list[Estimate | None]:
    """One estimate for each stage, from those of its samples.

    Where replicate samples disagree by more than their cells explain, that sets the error.
    """
    replicated = [np.array([e.score for e in stage]) for stage in by_stage if len(stage) > 1]
    df_between = sum(len(scores) - 1 for scores in replicated)
    between = sum(len(scores) * scores.var() for scores in replicated) / max(df_between, 1)

    def pool(stage: Sequence[Estimate]) -> Estimate:
        score, n = float(np.mean([e.score for e in stage])), len(stage)
        within = sum(e.variance for e in stage) / n**2
        if between / n > within:
            return Estimate(score, between / n, df_between)
        return Estimate(score, within, sum(e.df for e in stage))

    return [pool(stage) if stage else None for stage in by_stage]


def rise_pvalue(before: Estimate, now: Estimate) -> float:
    """Welch's one-sided test."""
    variance = before.variance + now.variance
    if not variance > 0:
        return 1.0
    df = variance**2 / (before.variance**2 / before.df + now.variance**2 / now.df)
    return float(stats.t.sf((now.score - before.score) / np.sqrt(variance), df))


def published_pvalue(earlier: np.ndarray, now: float) -> float:
    """The paper's Eq. 7, and the chapter's Eq. 5: are earlier values centred on this score?"""
    if len(earlier) < 2 or np.ptp(earlier) == 0:
        return np.nan
    return float(stats.ttest_1samp(earlier, now).pvalue)


def depth_could_explain(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether detected genes per cell changed, in either direction.

    More depth can raise a score or lower it, and the trend within a stage does not say which.
    """
    earlier, later = mean_of_cells(before), mean_of_cells(now)
    return min(rise_pvalue(earlier, later), rise_pvalue(later, earlier)) < ALPHA


def holm(pvalues: np.ndarray) -> np.ndarray:
    """Holm's correction, which bounds the chance of any false alarm in the course. NaN stays."""
    # statsmodels has it too, but collects garbage on every call, which takes 0.2 s.
    tested = np.flatnonzero(~np.isnan(pvalues))
    ranked = tested[np.argsort(pvalues[tested])]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[ranked] = np.maximum.accumulate(pvalues[ranked] * np.arange(len(ranked), 0, -1))
    return np.minimum(adjusted, 1)


def table(
    labels: Sequence[str],
    n_cells: Sequence[int],
    estimates: Sequence[Estimate | None],
    pvalues: np.ndarray,
    *,
    correct: bool = True,
    instead: dict[int, str] | None = None,
) -> pd.DataFrame:
    """The `stages` table. `instead` gives the verdict that replaces "critical" at a stage."""
    score, low, high = np.array([(found or UNTESTED).interval for found in estimates]).T
    padj = holm(pvalues) if correct else pvalues

    def verdict(stage: int) -> str:
        if estimates[stage] is None:
            return "too few cells"
        if np.isnan(padj[stage]):
            return "not tested"
        return (instead or {}).get(stage, "critical") if padj[stage] < ALPHA else "no rise"

    verdicts = [verdict(stage) for stage in range(len(labels))]
    return pd.DataFrame(
        {
            "n_cells": n_cells,
            "score": score,
            "ci_low": low,
            "ci_high": high,
            "pvalue": pvalues,
            "padj": padj,
            "critical": [word == "critical" for word in verdicts],
            "verdict": verdicts,
        },
        index=pd.Index(labels, name="stage"),
    )
