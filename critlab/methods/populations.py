"""Do the cells along an axis form one population, or two with a valley between them?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from critlab.methods.cleaning import TRIM
from critlab.methods.stages import ALPHA


@dataclass(frozen=True)
class Groups:
    """The best cut of the cells in two, and their numbers in three equal windows across it."""

    low: float  # the median of the lower group
    high: float
    peak: int  # the cells around whichever of these two has fewer
    valley: int  # the cells around the point halfway

    @classmethod
    def of(cls, position: np.ndarray) -> "Groups":
        x, n = np.sort(position), len(position)
        sizes = np.arange(1, n)
        explained = np.cumsum(x - x.mean())[:-1] ** 2 / sizes / (n - sizes)  # as in k-means
        cut = sizes[np.argmax(explained * (np.minimum(sizes, n - sizes) >= TRIM * n))]
        low, high = float(np.median(x[:cut])), float(np.median(x[cut:]))
        windows = np.abs(x - np.linspace(low, high, 3)[:, None]) <= (high - low) / 4
        lower, valley, upper = windows.sum(axis=1).tolist()
        return cls(low, high, min(lower, upper), valley)

    @property
    def gap(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def has_dip(self) -> bool:
        return self.valley < self.peak

    @property
    def has_valley(self) -> bool:
        """Whether the dip is to half of the lower peak."""
        return self.has_dip and self.valley <= self.peak / 2

    @property
    def are_two(self) -> bool:
        """Whether there is a valley, and cells enough to be sure of it."""
        return self.has_valley and dip_pvalue([self]) < ALPHA


def dip_pvalue(groups: Sequence[Groups]) -> float:
    """Against one population, whose middle window cannot expect the fewest cells of the three."""
    valley, peak = sum(g.valley for g in groups), sum(g.peak for g in groups)
    return float(stats.binom.cdf(valley, valley + peak, 0.5))
