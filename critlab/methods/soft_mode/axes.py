"""An axis is a weighted sum of genes. This finds axes, and measures the cells along them.

With more genes than cells, the cells that chose an axis are wide along it by luck. So the cells
are dealt into folds, and each is placed along the axis that the other folds found.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg

from critlab._numeric import ratio
from critlab.methods.rises import GAUSSIAN_ERROR, Spreads, width
from critlab.methods.soft_mode.cells import N_COMPONENTS, Cells, components
from critlab.methods.soft_mode.groups import Groups


@dataclass(frozen=True)
class Axis:
    cells: Cells
    fits: np.ndarray  # folds by genes: the direction that was found without each fold
    found_at: int  # the stage whose cells chose it
    _groups: dict[int, Groups] = field(default_factory=dict, init=False)

    @classmethod
    def pointing_onwards(cls, cells: Cells, fits: np.ndarray, t: int) -> "Axis":
        """With all fits turned one way: from the stages before `t` to those after."""
        agreement = np.linalg.eigh(fits @ fits.T)[1][:, -1:]
        fits = np.where(agreement < 0, -fits, fits)
        means = cells.means @ fits.mean(axis=0)
        later = means[min(t + 1, len(means) - 1) :]
        return cls(cells, fits if later.mean() >= means[:t].mean() else -fits, t)

    @cached_property
    def loading(self) -> np.ndarray:
        return unit(self.fits.mean(axis=0))

    @cached_property
    def position(self) -> np.ndarray:
        """Of each cell, about the mean of its sample."""
        return place(self.cells, slice(None), self.fits)

    @cached_property
    def means(self) -> np.ndarray:
        """Of each stage."""
        return self.cells.means @ self.loading

    def places(self, t: int) -> np.ndarray:
        """The positions of a stage's cells, with the stage's mean added back."""
        return self.position[self.cells.at[t]] + self.means[t]

    def groups(self, t: int) -> Groups:
        if t not in self._groups:
            self._groups[t] = Groups.of(self.places(t))
        return self._groups[t]

    @cached_property
    def widths(self) -> Spreads:
        cells, sizes = self.cells, np.bincount(self.cells.sample)
        samples = np.full((len(sizes), sizes.max()), np.nan)
        samples[np.arange(sizes.max()) < sizes[:, None]] = self.position
        widths, errors = width(samples)
        # A small sample can look tidy by chance, so errors are pooled, and at least a Gaussian's.
        variances = max(np.average(errors**2, weights=sizes), GAUSSIAN_ERROR**2) / (sizes - 1)
        # Cells that both choose and measure err together, which up to doubles the variance.
        variances[np.unique(cells.sample[cells.at[self.found_at]])] *= 2
        return Spreads(np.log(widths)[None], variances, np.bincount(cells.stage), cells.replicates)


Axes = Callable[[int], list[Axis]]  # those to try at a stage


def unit(v: np.ndarray) -> np.ndarray:
    return v / np.maximum(np.linalg.norm(v, axis=-1, keepdims=True), 1e-12)


def place(cells: Cells, rows: slice, fits: np.ndarray) -> np.ndarray:
    """Each of these cells along the fit that left it out."""
    along_all = cells.residuals[rows] @ fits.T
    return along_all[np.arange(len(along_all)), cells.fold[rows]].astype(float)


def earlier_rows(cells: Cells, t: int) -> np.ndarray:
    """Some cells stand for all stages before `t`, so that many stages take no longer than few."""
    own = cells.at[t]
    count = min(own.start, max(200, 2 * (own.stop - own.start)))
    return np.linspace(0, own.start - 1, count).astype(int)


def correlations(x: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Of each gene in centred cells `x` with the position that the other genes give."""
    position = x @ v
    own, shared = np.einsum("ij,ij->j", x, x), position @ x
    others = position @ position - 2 * v * shared + v**2 * own
    return np.clip(ratio(shared - v * own, np.sqrt(np.maximum(own * others, 0))), -1, 1)


def own_variance(x: np.ndarray, v: np.ndarray) -> float:
    """The part of the variance along `v` that genes do not share with the rest of the axis."""
    return float(v**2 * (1 - correlations(x, v) ** 2) @ np.einsum("ij,ij->j", x, x) / len(x))


def between(cells: Cells, rows: slice, lean: np.ndarray) -> np.ndarray:
    """Folds by genes: the direction in which these cells differ as their `lean` does."""
    fitting = (cells.fold[rows] != np.arange(cells.fold.max() + 1)[:, None]) & cells.typical[rows]
    weights = fitting * (lean - np.mean(lean))
    return unit(weights.astype(cells.residuals.dtype) @ cells.residuals[rows])


def growing(cells: Cells, t: int) -> list[Axis]:
    """The axis that grew most since the earlier stages, and the one that did so beyond movement.

    Each is a mixture of the stage's principal components, with most variance over that expected.
    Expected are the earlier variance, what genes gained one by one, and what luck alone gives:
    the variance of the weakest component.
    """
    own, earlier = cells.at[t], earlier_rows(cells, t)
    now, before = cells.residuals[own], cells.residuals[earlier]
    gained = np.maximum(cells.variances[t] - np.mean(before**2, axis=0), 0)
    moves = cells.means[t] - cells.means[:t]
    fits = np.zeros((2, cells.fold.max() + 1, now.shape[1]), now.dtype)
    for fold in range(fits.shape[1]):
        fitting = cells.typical & (cells.fold != fold)
        basis = components(now[fitting[own]], N_COMPONENTS)
        if not basis.size:  # the cells are all alike
            continue
        new = _covariance((now @ basis)[fitting[own]])
        old = _covariance((before @ basis)[fitting[earlier]])
        old += (basis.T * gained) @ basis + new[-1, -1] * np.eye(len(new))
        for kind, expected in enumerate([old, old + _covariance(moves @ basis)]):
            fits[kind, fold] = basis @ linalg.eigh(new, expected)[1][:, -1]
    grown, beyond = (Axis.pointing_onwards(cells, unit(kind), t) for kind in fits)
    return [beyond] if abs(grown.loading @ beyond.loading) > 0.95 else [grown, beyond]


def _covariance(centred: np.ndarray) -> np.ndarray:
    return (centred.T @ centred).astype(float) / len(centred)


def carriers(axis: Axis, t: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of ten halves of a stage in which each gene carries the axis; and its genes."""
    rows, strength = axis.cells.at[t], np.abs(axis.loading)
    genes = np.argsort(-strength)[: round(1 / (np.sum(strength**4) or 1))]  # participation ratio
    halves = (np.arange(rows.stop - rows.start) + np.arange(10)[:, None]) % 10 < 5
    following = (halves * axis.position[rows]).astype(np.float32) @ axis.cells.residuals[rows]
    following *= np.sign(axis.loading)
    return np.mean(following >= np.sort(following)[:, [-len(genes)]], axis=0), genes
