"""Where the population moved faster than it was sampled."""

from collections.abc import Sequence

import numpy as np

JUMP_SEPARATION = 4  # SDs between two stages, at which their cells no longer overlap
JUMP_RATIO = 2  # our choice: times the usual step between stages


def jumps(stages: Sequence[np.ndarray], genes: np.ndarray) -> np.ndarray:
    """Mark each stage that the population reached in a leap, with no cells on the way.

    The step must leave a gap, stand out from the other steps (a steady drift has no jump), and
    last (nor has an excursion of one stage). `genes` marks the genes that count.
    """
    means = np.array([x.mean(axis=0) * genes for x in stages])
    noise = np.array([x.var(axis=0, ddof=1) @ genes / len(x) for x in stages])
    squared = np.sum((means[:, None] - means) ** 2, axis=2) - noise[:, None] - noise
    distance = np.sqrt(np.maximum(squared, 0))
    steps = np.diag(distance, 1)
    jumped = np.zeros(len(stages), dtype=bool)
    for t in range(1, len(stages)):
        usual = np.median(np.delete(steps, t - 1)) if len(steps) > 1 else 0
        lasting = distance[max(t - 2, 0) : t, t : t + 2].min()
        if lasting > max(JUMP_RATIO * usual, steps[t - 1] / 2):
            jumped[t] = _separation(stages[t - 1], stages[t], genes) > JUMP_SEPARATION
    return jumped


def _separation(before: np.ndarray, now: np.ndarray, genes: np.ndarray) -> float:
    """Distance in SDs between the odd cells, along the step that the even cells make."""
    step = (now[::2].mean(axis=0) - before[::2].mean(axis=0)) * genes
    old, new = before[1::2] @ step, now[1::2] @ step
    return float((new.mean() - old.mean()) / max((old.std() + new.std()) / 2, 1e-12))
