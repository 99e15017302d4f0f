"""Choosing the constants of SCTC's direction rule without the study that it is then judged on."""

from contextlib import contextmanager
from functools import cache
from itertools import product
from unittest import mock

import hierarchies
import pandas as pd
from hierarchies import GUARDS, HIERARCHIES

from critlab import _tables, gate
from critlab._numeric import spearman
from critlab.methods import axes, direction
from critlab.tl._sctc import _ends

GRID = {
    "genes_per_end": (150, 300, 600),
    "PRIOR_GENES": (20, 40),  # with 5, a handful of shared genes can give strong support
    "POWER": (2, 3, 4),
    "DISCOUNT": (0, 1, 2),
    "ENOUGH": (0.05, 0.1, 0.15, 0.2, 0.3),
}
EARLY_POWERS = (1, 2, 3)  # with the first stage named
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
def using(genes_per_end, **constants):
    """critlab with these references and constants in place of its own."""
    table, signs = _references(genes_per_end)
    with (
        mock.patch.multiple(
            _tables, potency_references=lambda: table, reference_signs=lambda: signs
        ),
        mock.patch.multiple(direction, **constants),
    ):
        yield


def _without(ends, label):
    heard = (ends.references.index != label)[:, None]
    return direction.Ends(
        ends.references, ends.early * heard, ends.late * heard, ends.covariance, ends.n_genes
    )


def _prepared(adata):
    values = gate.expression(adata)
    filled = values.detected > 0
    found = axes.find_axes(values.operator, filled, values.round_trip, 0, axes.N_AXES, None)
    symbols = pd.Index(gate.symbols(values.var, to="human"))
    say = found.say(None, _ends(adata, found, symbols).of_cell_types)
    return found, symbols, say, -adata.obs["stage"].cat.codes.to_numpy(float)


def best_early_powers():
    """For each study, and for "none": the power for named cells that is best on the others."""
    rho = pd.DataFrame(0.0, list(HIERARCHIES), EARLY_POWERS)
    for name in HIERARCHIES:
        found, symbols, say, potential = _prepared(adata := hierarchies.load(name))
        early, ends = potential == potential.max(), _ends(adata, found, symbols)
        for power in EARLY_POWERS:
            with mock.patch.object(direction, "EARLY_POWER", power):
                mixture = direction.by_early_cells(early, found, ends, say).mixture
            rho.loc[name, power] = spearman(found.cells @ mixture, potential)
    return (rho.sum() - rho.reindex([*HIERARCHIES, "none"], fill_value=0)).idxmax(axis=1)


def _trials(name, adata):
    """The references' answer for one dataset, in every setting and without each other study."""
    found, symbols, say, potential = _prepared(adata)
    for genes, prior, power in product(*list(GRID.values())[:3]):
        with using(genes, PRIOR_GENES=prior, POWER=power, DISCOUNT=0):
            ends = _ends(adata, found, symbols)
            for absent, label in (HIERARCHIES | {"none": ""}).items():
                chosen = direction.by_references(_without(ends, label), say)
                rho = spearman(found.cells @ chosen.mixture, potential)
                strength = direction.mean_say(chosen.mixture, say)
                for discount, enough in product(GRID["DISCOUNT"], GRID["ENOUGH"]):
                    answers = chosen.support * strength**discount >= enough
                    setting = genes, prior, power, discount, enough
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
    return best.groupby("absent").last().drop(columns="rho").assign(EARLY_POWER=best_early_powers())
