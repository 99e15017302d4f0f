"""Arithmetic that several methods share."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator
from scipy.stats import rankdata

from critlab.errors import InputError

Seed = int | np.random.Generator | None
Operator = np.ndarray | LinearOperator  # a matrix that is only ever multiplied by


def seed_of(rng: Seed) -> int:
    """A plain seed that can be recorded, and repeats the run."""
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    raise InputError(f"rng must be a seed of 0 or more, or a numpy Generator; it is {rng!r}.")


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> np.ndarray:
    """top / bottom where the bottom is positive."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def rescale(values: np.ndarray) -> np.ndarray:
    """Stretch to [0, 1]. Values that are all equal become 0.5."""
    if np.isnan(values).all():
        return values
    low, high = np.nanmin(values), np.nanmax(values)
    return (values - low) / (high - low) if high > low else values * 0 + 0.5


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks spread evenly over (-1, 1); 0 for NaN."""
    places = rankdata(values.astype(np.float32), nan_policy="omit")
    return np.nan_to_num((2 * places - 1) / np.isfinite(values).sum() - 1)


def deciles(values: np.ndarray) -> np.ndarray:
    """Each value's tenth, from 0 for the smallest to 9."""
    return (ranks(values) * 5 // 1).astype(int) + 5


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Rank correlation over the pairs without NaN; 0 if either side is constant."""
    both = np.isfinite(a) & np.isfinite(b)
    # In single precision, values that differ only by the order of a sum are tied.
    x, y = (rankdata(v[both].astype(np.float32)) - (both.sum() + 1) / 2 for v in (a, b))
    return float(ratio(x @ y, np.sqrt((x @ x) * (y @ y))))


def top_count(fraction: float, total: int) -> int:
    """How many make up the top `fraction`: rounded down, and at least one."""
    return max(1, int(fraction * total + 1e-9))


def principal_components(values: np.ndarray, count: int = 30) -> np.ndarray:
    """The cells' leading principal components."""
    from sklearn.decomposition import PCA

    count = max(1, min(count, min(values.shape) - 1))
    return PCA(count, svd_solver="arpack", random_state=0).fit_transform(values)
