"""Do the cells along an axis form one population, or two with a valley between them?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from critlab.methods.soft_mode.limits import Limits


@dataclass(frozen=True)
class Groups:
    """Two bell curves, fitted to the cells' positions."""

    centres: np.ndarray  # the lower, and the upper
    valley: float  # the lowest density between them, over that at the lower peak
    share: float  # of the cells, in the smaller group
    gain: float  # in log likelihood, over one bell curve

    @classmethod
    def of(cls, position: np.ndarray) -> "Groups":
        """By expectation-maximisation, from the best cut in two."""
        x = np.clip(position, *np.quantile(position, [0.01, 0.99])).astype(float)
        if not np.ptp(x):
            return cls(x[:2], valley=1, share=0, gain=0)
        is_upper = x > best_cut(x)
        member = np.array([~is_upper, is_upper], dtype=float)
        for _ in range(20):
            sizes = member.sum(axis=1, keepdims=True) + 1e-9
            centres = member @ x[:, None] / sizes
            # A little of the whole variance is added, or a few equal cells would make a sharp peak.
            squares = np.sum(member * (x - centres) ** 2, axis=1, keepdims=True) + x.var() / 10
            curves = sizes / len(x), centres, squares / (sizes + 2)
            density = _densities(x, *curves)
            member = density / density.sum(axis=0)
        between = np.linspace(centres.min(), centres.max())
        heights = _densities(between, *curves).sum(axis=0)
        gain = np.log(density.sum(axis=0) / _densities(x, 1, x.mean(), x.var())).sum()
        valley = heights.min() / heights[[0, -1]].min()
        return cls(between[[0, -1]], valley, sizes.min() / len(x), gain)

    @property
    def gap(self) -> float:
        return float(np.ptp(self.centres))

    def are_two(self, limits: Limits) -> bool:
        return self.valley < limits.valley and self.gain > limits.gain

    @property
    def may_be_two(self) -> bool:
        """Too faint to announce two groups, but enough to see known ones again."""
        return self.valley < 0.6 and self.gain > 5


def best_cut(x: np.ndarray) -> float:
    """The cut in two that explains most variance, as in k-means."""
    x, below = np.sort(x), np.arange(1, len(x))
    explained = np.cumsum(x - x.mean())[:-1] ** 2 / (below * below[::-1])
    return float(x[explained.argmax()])


def _densities(x: np.ndarray, share: Any, mean: Any, variance: Any) -> np.ndarray:
    """Of bell curves, but for the constant that they all share."""
    return share / np.sqrt(variance) * np.exp(-((x - mean) ** 2) / (2 * variance)) + 1e-300
