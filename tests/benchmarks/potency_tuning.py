"""Choosing the constants of SCTC's direction rule without the study that it is then judged on."""

from contextlib import contextmanager
from functools import cache
from itertools import product
from unittest import mock

import hierarchies
import numpy as np
import pandas as pd
from hierarchies import GUARDS, HIERARCHIES

from critlab import _tables, gate
from critlab._numeric import spearman
from critlab.methods import axes, direction
from critlab.tl._sctc import _ends

AGREEMENTS = {
    "weaker": lambda early, late: np.median([early, late, 0 * early], axis=0),
    "geometric": direction.agreement,
    "mean": lambda early, late: (early + late) / 2,
}
GRID = {
    "genes_per_end": (150, 300, 600),
    "PRIOR_GENES": (5, 20),
    "agreement": tuple(AGREEMENTS),
    "POWER": (2, 3, 4),
    "DISCOUNT": (0, 1, 2),
    "ENOUGH": (0.05, 0.1, 0.15, 0.2, 0.3),
}
BUNDLED = _tables.potency_references()


@cache
def _references(genes_per_end):
    table = BUNDLED.copy()
    for name, label in HIERARCHIES.items():
        genes = hierarchies.end_genes(hierarchies.load(name), genes_per_end)
        table.loc[label, list(genes)] = list(genes.values())
    with mock.patch.object(_tables, "potency_references", lambda: table):
        return table, _tables.reference_signs.__wrapped__()


@contextmanager
def using(genes_per_end, agreement, **constants):
    """critlab with these references and constants in place of its own."""
    table, signs = _references(genes_per_end)
    with (
        mock.patch.multiple(
            _tables, potency_references=lambda: table, reference_signs=lambda: signs
        ),
        mock.patch.multiple(direction, agreement=AGREEMENTS[agreement], **constants),
    ):
        yield


def _without(ends, label):
    heard = (ends.references.index != label)[:, None]
    return direction.Ends(
        ends.references, ends.early * heard, ends.late * heard, ends.covariance, ends.n_genes
    )


def _trials(name, adata):
    """The references' answer for one dataset, in every setting and without each other study."""
    values = gate.expression(adata)
    filled = values.detected > 0
    found = axes.find_axes(values.operator, filled, values.round_trip, 0, axes.N_AXES, None)
    symbols, say = pd.Index(gate.symbols(values.var, to="human")), found.say(None)
    potential = -adata.obs["stage"].cat.codes.to_numpy(float)
    for genes, prior, agreement, power in product(*list(GRID.values())[:4]):
        with using(genes, agreement, PRIOR_GENES=prior, POWER=power, DISCOUNT=0):
            ends = _ends(adata, found, symbols)
            for absent, label in (HIERARCHIES | {"none": ""}).items():
                chosen = direction.by_references(_without(ends, label), say)
                rho = spearman(found.cells @ chosen.mixture, potential)
                strength = direction.strength(chosen.mixture, say)
                for discount, enough in product(GRID["DISCOUNT"], GRID["ENOUGH"]):
                    answers = chosen.support * strength**discount >= enough
                    setting = genes, prior, agreement, power, discount, enough
                    yield *setting, absent, name, answers, rho * answers


def best_settings():
    """For each study, and for "none": the setting that is best on all the other hierarchies.

    The absent study is neither scored nor a reference. A setting must give the guards no answer.
    """
    datasets = {name: hierarchies.load(name) for name in HIERARCHIES}
    datasets |= {name: make() for name, make in GUARDS.items()}
    rows = [row for name, adata in datasets.items() for row in _trials(name, adata)]
    trials = pd.DataFrame(rows, columns=[*GRID, "absent", "dataset", "answers", "rho"])
    is_guard, keys = trials["dataset"].isin(list(GUARDS)), ["absent", *GRID]
    is_quiet = ~trials[is_guard].groupby(keys)["answers"].any()
    means = trials[~is_guard].query("dataset != absent").groupby(keys)["rho"].mean()
    best = means[is_quiet].reset_index().sort_values("rho", kind="stable")
    return best.groupby("absent").last().rename(columns={"rho": "mean_on_the_others"})
