"""The soft mode: the direction in gene space along which a population loses its restoring force.

For each stage, some of the cells find the direction that has grown most since the earlier stages.
The other cells, of every stage, are then measured along it (`profiles.py`).
What that profile means is decided in `events.py`.

v   a direction: a unit vector over genes
w   a width: the robust SD of cells along v
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from critlab.methods.cleaning import N_COMPONENTS, TRIM, Stage, components, regress_out

FIT_SHARE = 0.4  # of the cells find v; measuring w needs more, since it carries the test
GAUSSIAN_WIDTH, GAUSSIAN_ERROR = 0.657, 0.86  # what the sums in `width` come to for N(0, 1)


def split_cells(stage: Stage, n_splits: int, rng: np.random.Generator) -> np.ndarray:
    """A row for each split: True for the cells that measure. Every cell does, in each pair."""
    measuring = np.empty((n_splits, len(stage.sample)), dtype=bool)
    for sample in np.unique(stage.sample):
        n = np.count_nonzero(own := stage.sample == sample)
        ranks = [rng.permutation(n) for _ in range((n_splits + 1) // 2)]
        both_ways = np.array([side for rank in ranks for side in (rank, n - 1 - rank)])
        measuring[:, own] = both_ways[:n_splits] >= FIT_SHARE * n
    return measuring


def growing_direction(before: np.ndarray, now: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """v: the mixture of the leading components of `now` with most variance relative to `before`.

    Both are centred cells by genes. Two things are added to the variance `before`.
    One is what genes gained one by one, since a soft mode is genes moving together.
    The other is the weakest component's variance, or noise fitted to `now` alone would win.
    """
    axes = components(now, N_COMPONENTS, rng)
    if not axes.size:
        return np.zeros(now.shape[1], dtype=now.dtype)
    new, old = (scores.T @ scores / len(scores) for scores in (now @ axes, before @ axes))
    gained = np.subtract(*(np.einsum("ij,ij->j", x, x) / len(x) for x in (now, before)))
    expected = old + (axes.T * np.maximum(gained, 0)) @ axes + new[-1, -1] * np.eye(len(new))
    mixture = linalg.eigh(new, expected)[1][:, -1]
    return axes @ (mixture / np.linalg.norm(mixture)).astype(now.dtype)


def find_directions(
    stages: Sequence[Stage], measuring: Sequence[np.ndarray], t: int, rng: np.random.Generator
) -> np.ndarray:
    """A row for each split: the v of stage `t` against all earlier ones, all pointing one way."""
    directions = []
    for split in range(len(measuring[t])):
        fitting = [~own[split] & s.typical for s, own in zip(stages, measuring, strict=True)]
        before = np.vstack([stages[s].residuals[fitting[s]] for s in range(t)])
        # Regressed again, so that these cells owe nothing to those that will measure.
        now, cells = stages[t], fitting[t]
        centred = regress_out(now.residuals[cells], now.design[cells], now.typical[cells])
        directions.append(growing_direction(before, centred, rng))
    found = np.array(directions)
    agreement = np.linalg.eigh(found @ found.T)[1][:, -1:]
    return np.where(agreement < 0, -found, found)


def width(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """w along the last axis, and its relative error times the root of the number of cells.

    w is the mean distance to the median without the furthest tenth, scaled to be a Gaussian's SD.
    """
    n = positions.shape[-1]
    distance = np.sort(np.abs(positions - np.median(positions, axis=-1, keepdims=True)))
    weight = np.clip((1 - TRIM) * n - np.arange(n), 0, 1)
    mean = np.maximum(distance @ weight / weight.sum(), 1e-12)
    winsorised = np.minimum(distance, distance[..., weight > 0][..., -1:])
    return mean / GAUSSIAN_WIDTH, winsorised.std(axis=-1, ddof=1) / (1 - TRIM) / mean


def own_noise(stage: Stage, measuring: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each split, the variance along v that comes from each gene on its own."""
    cells = (measuring & stage.typical).astype(directions.dtype)
    position = cells * (directions @ stage.residuals.T)
    total = np.sum(position**2, axis=1, keepdims=True)
    own, shared = cells @ stage.squares, position @ stage.residuals
    # What the position, computed from the other genes alone, explains of each gene.
    others = total - 2 * directions * shared + directions**2 * own
    explained = (shared - directions * own) ** 2 / np.maximum(others, 1e-4 * total + 1e-12)
    return np.sum(directions**2 * (own - explained), axis=1) / cells.sum(axis=1)


def carriers(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The splits' mean v, the share of them in which each gene carries it, and how many do."""
    loading = directions.mean(axis=0, dtype=float)
    loading /= np.linalg.norm(loading) or 1
    n_genes = round(1 / (np.sum(loading**4) or 1))  # the participation ratio
    cut = np.sort(np.abs(directions), axis=1)[:, [-n_genes]]
    carries = (np.abs(directions) >= cut) & (directions * loading > 0)
    return loading, carries.mean(axis=0), n_genes
