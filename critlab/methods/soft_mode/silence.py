"""If nothing is found: could a widening have been seen? Could it lie between two stages?"""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from critlab._numeric import spearman
from critlab.methods.soft_mode.axes import growing, unit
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
    """The smallest of `EFFECTS` that, planted at stage `t`, is called critical; or infinity."""
    rows = np.arange(course.at[max(t - 2, 0)].start, course.at[t].stop)
    cells, rng = course.only(rows[:: -(-len(rows) // MOST_CELLS)]), np.random.default_rng(0)
    last, n_genes = len(cells.at) - 1, cells.values.shape[1]
    limits = USUAL._replace(alpha=USUAL.alpha * last / (len(course.at) - 1))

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

    def is_reliably_found(effect: float) -> bool:
        misses = accumulate(not is_found(effect) for _ in range(n_trials))
        return all(n_trials - so_far >= FOUND * n_trials for so_far in misses)

    return next(filter(is_reliably_found, EFFECTS), np.inf)


def jumps(cells: Cells) -> np.ndarray:
    """Mark each stage that was reached in a step twice the usual, with no cells on the way."""
    moves = np.diff(cells.means, axis=0)
    errors = cells.variances.sum(axis=1) / np.bincount(cells.stage)
    steps = np.sqrt(np.maximum(np.sum(moves**2, axis=1) - errors[:-1] - errors[1:], 0))
    jumped = np.zeros(len(cells.at), dtype=bool)
    for t, (move, step) in enumerate(zip(moves, steps, strict=True), start=1):
        sd = np.std(cells.residuals[cells.at[t - 1].start : cells.at[t].stop] @ unit(move))
        usual = np.median(np.delete(steps, t - 1)) if len(steps) > 1 else 0
        jumped[t] = step > max(2 * usual, 4 * sd)
    return jumped
