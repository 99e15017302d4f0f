"""Whether the way that stages were cut from a time could explain a difference in their widths."""

import numpy as np

PATH_SHARE = 0.1  # our choice: this share of the variance between stage means makes a path axis
UNEVEN = 1.25  # a ratio of widths; the least that the soft mode calls critical


def path_axes(means: np.ndarray) -> np.ndarray:
    """Genes by the few directions in which the stages' `means` differ."""
    _, lengths, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    return directions[lengths**2 >= PATH_SHARE * np.sum(lengths**2)].T


def width_ratio(places: list[np.ndarray], times: list[np.ndarray], measured: bool) -> float:
    """The SD of a stage over that of the one before, along the direction where they differ most."""
    old, new = (x.var(axis=0) for x in places)
    if measured:  # then only the drift within a stage is the cut's doing
        centred = [(t - t.mean()) / (t.std() or 1) for t in times]
        drift = [(t @ x / len(t)) ** 2 for t, x in zip(centred, places, strict=True)]
        new = old - drift[0] + drift[1]
    logs = np.log((new + 1e-12) / (old + 1e-12)) / 2
    return float(np.exp(logs[np.abs(logs).argmax()]))


def differs(ratios: np.ndarray, sizes: np.ndarray, measured: bool) -> np.ndarray:
    """Whether each `width_ratio` is uneven and, for a pseudotime, beyond chance."""
    # The logarithm of an SD from n cells has a variance of 1/(2n).
    chance = 0 if measured else 1.96 * np.sqrt(1 / (2 * sizes) + 1 / (2 * np.roll(sizes, 1)))
    return np.abs(np.log(ratios)) > np.maximum(np.log(UNEVEN), chance)


def sorted_by_width(means: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Whether a pseudotime, being a distance from the start, could mistake width for progress.

    It could where a cell 2 SDs to the side is further from the start than the next stage is.
    It always does in the last stage, which collects the cells that lie far out in any direction.
    """
    far = np.linalg.norm(means - means[0], axis=1)[1:]
    steps = np.linalg.norm(np.diff(means, axis=0), axis=1)
    mistaken = np.hypot(far, 2 * widths[1:]) - far > steps
    return np.array([False, *mistaken[:-1], True])
