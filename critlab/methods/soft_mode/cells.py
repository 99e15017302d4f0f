"""The cells of a course, with the offsets between samples and any covariates taken out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from critlab.methods.rises import TRIM, Replicates

N_COMPONENTS = 8  # few stages show more principal components above their noise
OUTLIER_Z = 5  # robust SDs along a leading component, which no Gaussian cell reaches


@dataclass(frozen=True)
class Cells:
    """Each array has a row for each cell. Cells are sorted by stage, and then by sample."""

    values: np.ndarray  # log expression of the genes that are scored
    aside: np.ndarray  # and of those that are set aside
    design: np.ndarray  # what is regressed out within each stage
    stage: np.ndarray  # counted from 0
    sample: np.ndarray
    batch: np.ndarray  # the same in all samples of one animal or culture
    depth: np.ndarray  # 1 throughout, if depths were made equal
    fold: np.ndarray  # see `axes.py`
    programmes: np.ndarray  # for each gene of `aside`, why it is there

    def only(self, chosen: np.ndarray) -> "Cells":
        """Some of the cells, with their stages and samples counted afresh."""
        names = ["values", "aside", "design", "stage", "sample", "batch", "depth", "fold"]
        arrays = {name: getattr(self, name)[chosen] for name in names}
        for name in ("stage", "sample"):
            arrays[name] = np.unique(arrays[name], return_inverse=True)[1]
        return replace(self, **arrays)

    @cached_property
    def at(self) -> list[slice]:
        """The rows of each stage."""
        ends = np.cumsum(np.bincount(self.stage)).tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def replicates(self) -> Replicates:
        first_cells = np.unique(self.sample, return_index=True)[1]
        return Replicates.of(self.stage[first_cells], self.batch[first_cells])

    @cached_property
    def typical(self) -> np.ndarray:
        """False for outliers, which have no say in any axis."""
        residuals = (regress_out(self.values[rows], self.design[rows]) for rows in self.at)
        return np.concatenate(list(map(_is_typical, residuals)))

    @cached_property
    def residuals(self) -> np.ndarray:
        parts = [(self.values[rows], self.design[rows], self.typical[rows]) for rows in self.at]
        return np.vstack([regress_out(*part) for part in parts])

    @cached_property
    def variances(self) -> np.ndarray:
        """Stages by genes."""
        return np.array([np.mean(self.residuals[rows] ** 2, axis=0) for rows in self.at])

    @cached_property
    def means(self) -> np.ndarray:
        """Stages by genes, as if every stage had the same mix of batches and covariates."""
        mixes = np.array([self.design[rows].mean(axis=0) for rows in self.at])
        centred = self.design - mixes[self.stage]
        products = centred.T.astype(self.values.dtype) @ self.values
        effects = np.linalg.pinv(centred.T @ centred, rcond=1e-8, hermitian=True) @ products
        means = np.array([self.values[rows].mean(axis=0) for rows in self.at])
        return means - (mixes - mixes.mean(axis=0)) @ effects

    def from_start(self, t: int) -> np.ndarray:
        """A stage's cells, with the mean of the first stage as their origin."""
        return self.residuals[self.at[t]] + (self.means[t] - self.means[0])


def regress_out(x: np.ndarray, design: np.ndarray, use: np.ndarray | bool = True) -> np.ndarray:
    """Residuals of every row from a fit to the rows in `use`, scaled to keep their variance."""
    design = design[:, design.any(axis=0)]
    fit = np.linalg.pinv(design * np.reshape(use, (-1, 1)), rcond=1e-8)
    x = x - x[0]  # so that a constant gene leaves exact zeros, not rounding errors
    x -= design.astype(x.dtype) @ (fit.astype(x.dtype) @ x)
    leverage = np.einsum("ij,ji->i", design, fit)
    return x / np.sqrt(np.maximum(1 - leverage, 0.1, dtype=x.dtype))[:, None]


def components(x: np.ndarray, k: int, rng: np.random.Generator | int = 0) -> np.ndarray:
    """The leading principal axes of centred `x`, as columns, in time linear in its size."""
    cells = np.random.default_rng(rng).standard_normal((len(x), min(k, *x.shape))).astype(x.dtype)
    for _ in range(2):
        cells = np.linalg.qr(x @ (cells.T @ x).T)[0]
    reduced = cells.T @ x
    variances, rotation = np.linalg.eigh((reduced @ reduced.T).astype(float))
    real = variances > 1e-5 * variances[-1]
    axes = reduced.T @ (rotation[:, real] / np.sqrt(variances[real]))
    return axes[:, ::-1].astype(x.dtype)


def _is_typical(centred: np.ndarray) -> np.ndarray:
    scores = centred @ components(centred, N_COMPONENTS)
    distance = np.abs(scores - np.median(scores, axis=0))
    z = np.max(distance / np.maximum(1.48 * np.median(distance, axis=0), 1e-12), axis=1, initial=0)
    return z <= max(OUTLIER_Z, np.quantile(z, 1 - TRIM, method="higher"))
