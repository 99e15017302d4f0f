"""Has a spread risen above that of the earlier stages, by more than movement can explain?

The soft mode asks this of a width, and CCNE of a sum of local scores.
"""

from dataclasses import dataclass

import numpy as np

from critlab.methods.stages import Estimate

MIN_EFFECT = 1.25  # our choice: with many cells, far smaller rises are significant too
LEAP = 20  # widths. If speeds differed by a quarter, some cells would be caught in so long a step.
TRIM = 0.1  # up to this share of a stage may be outliers
GAUSSIAN_WIDTH, GAUSSIAN_ERROR = 0.657, 0.86  # what the sums in `width` come to for N(0, 1)


@dataclass(frozen=True)
class Replicates:
    """How a number measured in each sample becomes one for each stage, with an error."""

    to_stage: np.ndarray  # stages by samples
    to_residual: np.ndarray  # samples by samples
    df: int  # 0 without replicates
    paired: bool

    @classmethod
    def of(cls, stage: np.ndarray, batch: np.ndarray) -> "Replicates":
        """From each sample's stage and batch. Batches that recur and link all stages are paired."""
        by_stage, by_batch = (1.0 * (x[:, None] == np.unique(x)) for x in (stage, batch))
        both = np.hstack([by_stage, by_batch])
        rank = np.linalg.matrix_rank(both)
        paired = by_batch.shape[1] > 1 and rank == both.shape[1] - 1 and rank < len(stage)
        design, n_stages = both if paired else by_stage, by_stage.shape[1]
        fit = np.linalg.pinv(design, rcond=1e-8)
        to_stage = fit[:n_stages] + (fit[n_stages:].mean(axis=0) if paired else 0)
        df = len(stage) - (rank if paired else n_stages)
        return cls(to_stage, np.eye(len(stage)) - design @ fit, int(df), bool(paired))

    def error(
        self, contrast: np.ndarray, values: np.ndarray, variances: np.ndarray, n_cells: float
    ) -> tuple[float, float]:
        """The variance of a contrast of stages, and its degrees of freedom.

        `variances` are those of the samples' `values` that come from their cells.
        Where replicates disagree by more than that, their scatter sets the error.
        """
        weights = (contrast @ self.to_stage) ** 2
        between = np.sum((self.to_residual @ values) ** 2) / max(self.df, 1) * weights.sum()
        within = weights @ variances
        if not between > within:
            return within, n_cells - 2
        # Only the excess is estimated from the few samples (Satterthwaite's approximation).
        return between, min(self.df * (between / (between - within)) ** 2, n_cells - 2)


@dataclass(frozen=True)
class Spreads:
    """A spread in every sample, measured in several splits of the cells."""

    logs: np.ndarray  # splits by samples
    variances: np.ndarray  # per sample: of one split's logarithm
    n_cells: np.ndarray  # per stage: those measured in one split
    replicates: Replicates

    @property
    def by_stage(self) -> np.ndarray:
        """Stages by splits."""
        return np.exp(self.replicates.to_stage @ self.logs.T)

    @property
    def samples_differ(self) -> bool:
        """Whether replicates scatter clearly more than their cells explain."""
        scatter = np.sum((self.replicates.to_residual @ self.logs.mean(axis=0)) ** 2)
        return bool(scatter / max(self.replicates.df, 1) > 1.5 * self.variances.mean())

    def earlier(self, t: int) -> np.ndarray:
        """For each split, the pooled spread of the stages before `t`."""
        weights = self.n_cells[:t] / self.n_cells[:t].sum()
        return np.sqrt(weights @ self.by_stage[:t] ** 2)

    def rise(self, t: int, expected: np.ndarray) -> Estimate:
        """ln(spread at `t` / `expected`), where `expected` rests on `earlier(t)`.

        The error is that of one split. An average cannot vary more than its terms do, so this is
        safe although the splits share their cells.
        """
        shares = self.n_cells[:t] * np.mean(self.by_stage[:t] ** 2, axis=1)
        contrast = np.zeros(len(self.n_cells))
        contrast[:t], contrast[t] = -shares / shares.sum(), 1
        values, n_cells = self.logs.mean(axis=0), self.n_cells[: t + 1].sum()
        error = self.replicates.error(contrast, values, self.variances, n_cells)
        return Estimate(float(np.log(self.by_stage[t] / expected).mean()), *error)

    def over_first(self, t: int) -> float:
        """The ratio to the first stage. A return to normal after a quiet stage has none."""
        return float(np.exp(np.log(self.by_stage[t] / self.by_stage[0]).mean()))

    def is_as_wide(self, t: int, other: int, errors: float = 2) -> bool:
        """Whether stage `t` falls short of another by under this many standard errors."""
        stages, values = np.eye(len(self.n_cells)), self.logs.mean(axis=0)
        contrast = stages[other] - stages[t]
        variance, _ = self.replicates.error(contrast, values, self.variances, self.n_cells.sum())
        return bool(contrast @ self.replicates.to_stage @ values <= errors * np.sqrt(variance))


def width(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width along the last axis, and its relative error times the root of the number of cells.

    It is the mean distance to the median without the furthest tenth, scaled to be a Gaussian's SD.
    Shorter rows may be filled up with NaN.
    """
    x, n = np.sort(positions), np.isfinite(positions).sum(axis=-1, keepdims=True)
    median = (np.take_along_axis(x, (n - 1) // 2, -1) + np.take_along_axis(x, n // 2, -1)) / 2
    distance = np.sort(np.abs(x - median))
    weight = np.clip((1 - TRIM) * n - np.arange(x.shape[-1]), 0, 1)
    mean = np.maximum(np.nansum(distance * weight, axis=-1) / weight.sum(axis=-1), 1e-12)
    furthest = np.max(distance, axis=-1, keepdims=True, where=weight > 0, initial=0)
    scatter = np.nanstd(np.minimum(distance, furthest), axis=-1, ddof=1)
    return mean / GAUSSIAN_WIDTH, scatter / (1 - TRIM) / mean


def movement(means: np.ndarray, t: int) -> np.ndarray:
    """The furthest that the mean has come by stage `t`. `means` has a row for each stage.

    Cells out of step lie between where the population was and where it is going.
    Their mean distance from their median is then at most this.
    """
    return np.abs(means[:t] - means[t]).max(axis=0)


def leaps_after(means: np.ndarray, width: np.ndarray, t: int) -> np.ndarray:
    """Whether the next step is longer than the whole way so far, and leaves a vast gap.

    Movement then explains nothing, since cells that were out of step would be caught in the gap.
    """
    ahead = np.abs(means[min(t + 1, len(means) - 1)] - means[t])
    return ahead > np.maximum(movement(means, t), LEAP * width)
