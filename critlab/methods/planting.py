"""What a negative result is worth: plant a module in these very cells, and see if it is found."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from critlab._numeric import spearman
from critlab.methods.cleaning import Stage
from critlab.methods.search import Search

# The module of `critlab.sim.time_course`, so that the two can be compared.
MODULE_GENES, RESTING_SD = 50, 0.3
EFFECTS = (1.5, 2, 2.5, 3, 4, 6)  # the factors on its SD that are tried
FOUND = 0.9  # of the trials, so that a power of under 80% seldom passes

Response = Callable[[int, np.ndarray, np.ndarray], np.ndarray]  # stage, values, log fold changes


def module_size(n_genes: int) -> int:
    """A panel's module is a third of its genes."""
    return max(min(MODULE_GENES, n_genes // 3), 2)


def scaled_counts(counts: np.ndarray, fold: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Counts as if their rates had been `fold` times as high. Scaling them would add no noise."""
    kept = rng.binomial(np.rint(counts).astype(np.int64), np.minimum(fold, 1))
    return kept + rng.poisson(counts.mean(axis=0) * np.maximum(fold - 1, 0))


def detectable(
    search: Search,
    values: Sequence[np.ndarray],
    respond: Response,
    genes: np.ndarray,
    t: int,
    n_trials: int,
) -> float:
    """The smallest of `EFFECTS` that is found at stage `t`; infinite if none is.

    `values` are the stages before cleaning, and modules are drawn from `genes`.
    """
    rng = search.rng

    def planted(s: int, module: np.ndarray, activity: np.ndarray) -> Stage:
        stage, old = search.stages[s], values[s][:, module]
        up_or_down = 1 - 2 * (np.arange(len(module)) % 2)
        change = respond(s, old, np.outer(activity, up_or_down)) - old
        residuals, mean = stage.residuals.copy(), stage.mean.copy()
        residuals[:, module] += change - change.mean(axis=0)
        mean[module] += change.mean(axis=0)
        return replace(stage, residuals=residuals, mean=mean)

    def is_found(effect: float) -> bool:
        module = rng.choice(genes, module_size(len(genes)), replace=False)
        activity = [rng.normal(0, RESTING_SD, len(x)) for x in values]
        activity[t] *= effect
        stages = [planted(s, module, own) for s, own in enumerate(activity)]
        trial = replace(search, stages=stages, n_splits=2)
        calls = (test for test in trial.axes(t) if trial.verdict(test) == "critical")
        return any(abs(spearman(c.profile.positions[t], activity[t])) > 0.5 for c in calls)

    for effect in EFFECTS:
        misses = 0
        for _ in range(n_trials):
            misses += not is_found(effect)
            if n_trials - misses < FOUND * n_trials:
                break
        else:
            return effect
    return np.inf
