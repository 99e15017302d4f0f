"""What a negative result is worth: plant a module in these very cells, and see if it is found."""

from dataclasses import replace

import numpy as np

from critlab._numeric import spearman
from critlab.methods.soft_mode.axes import growing
from critlab.methods.soft_mode.cells import Cells
from critlab.methods.soft_mode.limits import USUAL
from critlab.methods.soft_mode.verdicts import judge

MODULE_GENES, RESTING_SD = 50, 0.3  # as in `critlab.sim.time_course`
EFFECTS = (1.5, 2, 2.5, 3, 4, 6)  # the factors on the module's SD that are tried
FOUND = 0.9  # of the trials, so that a power of under 80% seldom passes
MOST_CELLS, N_FOLDS = 600, 3  # fewer than in the test itself, which saves time and errs safely


def module_size(n_genes: int) -> int:
    """A panel's module is a third of its genes."""
    return max(min(MODULE_GENES, n_genes // 3), 2)


def detectable(course: Cells, t: int, min_effect: float, n_trials: int, signed: bool) -> float:
    """The smallest of `EFFECTS` that is found at stage `t`; infinite if none is."""
    rows = np.arange(course.at[max(t - 2, 0)].start, course.at[t].stop)
    cells, rng = course.only(rows[:: -(-len(rows) // MOST_CELLS)]), np.random.default_rng(0)
    last, n_genes = len(cells.at) - 1, cells.values.shape[1]
    limits = replace(USUAL, alpha=USUAL.alpha * last / (len(course.at) - 1))

    def is_found(effect: float) -> bool:
        module = rng.choice(n_genes, module_size(n_genes), replace=False)
        activity = rng.normal(0, RESTING_SD * np.where(cells.stage == last, effect, 1))
        change, values = np.outer(activity, np.resize([1, -1], len(module))), cells.values.copy()
        old = values[:, module]  # unless values are `signed`, a gene at 0 is off and stays so
        values[:, module] = old + change * (1 if signed else -np.expm1(-old))
        planted = replace(cells, values=values, fold=np.arange(len(values)) % N_FOLDS)
        axis = growing(planted, last)[-1]
        is_own = abs(spearman(axis.places(last), activity[cells.at[last]])) > 0.5
        return is_own and judge(axis, last, min_effect, limits).verdict == "critical"

    for effect in EFFECTS:
        misses = 0
        for _ in range(n_trials):
            misses += not is_found(effect)
            if n_trials - misses < FOUND * n_trials:
                break
        else:
            return effect
    return np.inf
