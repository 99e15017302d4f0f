"""CCNE's check for a second population: a count of the cells in three windows along an axis."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from critlab.methods.rises import TRIM
from critlab.methods.stages import ALPHA


@dataclass(frozen=True)
class Groups:
    """The best cut of the cells in two, and their numbers in three equal windows across it."""

    peak: int  # the cells around the median of whichever group has fewer there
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
        return cls(min(lower, upper), valley)

    @property
    def has_valley(self) -> bool:
        """Whether the dip is to half of the lower peak."""
        return self.valley < self.peak and self.valley <= self.peak / 2

    @property
    def are_two(self) -> bool:
        """Whether there is a valley, and cells enough to be sure of it."""
        # In one population, the middle window cannot expect the fewest cells of the three.
        return (
            self.has_valley and stats.binom.cdf(self.valley, self.valley + self.peak, 0.5) < ALPHA
        )
