"""How well each potency score follows the known stages, with each study left out in turn.

`python tests/benchmarks/potency.py [PART ...]` rewrites data/benchmarks/potency*.csv, and downloads
any dataset that is not cached. All parts take about 15 minutes; `dropout` needs the `magic` extra.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import hierarchies
import numpy as np
import pandas as pd
import potency_tuning
from hierarchies import GUARDS, HIERARCHIES, NO_SERIES

import critlab as cl
from critlab.errors import CritlabWarning, InputError

FOLDER = Path(__file__).parents[2] / "data" / "benchmarks"
PANELS = ["treutlein2016_tf", "chu2016_tf", "bargaje2017"]  # of about 100 genes; in no mean
DROPOUT = ["camp2015", "camp2017", "testis_mouse", "treutlein2014"]
RIVALS = {
    "published": partial(cl.tl.sctc, method="published"),
    "cytotrace": cl.tl.cytotrace,
    "ccat": cl.tl.ccat,
    "gene_count": cl.tl.gene_count,
}


def settings_without(name):
    """The constants that were chosen with this study absent."""
    table = pd.read_csv(FOLDER / "potency_settings.csv", index_col="absent")
    settings = table.to_dict("index")
    return settings.get(name, settings["none"])


def correlation(adata, score, **options):
    """A score that gives no answer counts as 0."""
    try:
        score(adata, key_added="score", **options)
    except InputError:
        return 0.0
    return cl.tl.stage_correlation(adata, "stage", "score")


def left_out(name, adata):
    """Default SCTC, alone and with the first stage named, as if this study had never been seen."""
    first = adata.obs["stage"].min()
    with potency_tuning.using(**settings_without(name)):
        named = {"named": correlation(adata, cl.tl.sctc, early_stage=first)}
        named["named_strength"] = adata.uns["score"]["strength"]
        row = {"sctc": correlation(adata, cl.tl.sctc)}
    result = adata.uns["score"]
    row |= {key: result[key] for key in ("strength", "support", "decided_by")}
    row["leading_vote"] = result["evidence"]["vote"].idxmax()
    row["leading_axis"] = result["axes"]["weight"].abs().idxmax()
    return {"cells": adata.n_obs, "genes": adata.n_vars} | row | named


def compare(name):
    adata = hierarchies.load(name)
    row = {"dataset": name, "panel": name in PANELS} | left_out(name, adata)
    row |= {key: correlation(adata, score) for key, score in RIVALS.items()}
    # The constants that critlab ships were chosen with this study among the others.
    row["as_shipped"] = correlation(adata, cl.tl.sctc)
    adata.var = pd.DataFrame(index=[f"anonymous{i}" for i in range(adata.n_vars)])
    return row | {"nameless": correlation(adata, cl.tl.sctc)}


def table():
    return pd.DataFrame(map(compare, [*HIERARCHIES, *PANELS]))


def pieces_of(adata):
    """Harder cases: half of the stages, few cells, or few genes."""
    stage, rng = adata.obs["stage"].cat.codes.to_numpy(), np.random.default_rng(2)
    if stage.max() > 1:
        yield "early half", adata[stage <= stage.max() // 2]
        yield "late half", adata[stage >= stage.max() // 2]
    for size in (50, 100, 200):
        if adata.n_obs > 1.5 * size:
            yield f"{size} cells", adata[rng.permutation(adata.n_obs)[:size]]
    if adata.n_vars > 4000:
        yield "2,000 genes", adata[:, rng.permutation(adata.n_vars)[:2000]]


def pieces():
    return pd.DataFrame(
        {"dataset": name, "piece": label} | left_out(name, piece.copy())
        for name in HIERARCHIES
        for label, piece in pieces_of(hierarchies.load(name))
    )


def no_series():
    rows = []
    for name, make in (GUARDS | NO_SERIES).items():
        result = cl.tl.sctc(make(), copy=True).uns["sctc"]
        rows.append((name, name in GUARDS, result["strength"], result["support"]))
    return pd.DataFrame(rows, columns=["dataset", "guard", "strength", "support"])


def dropout():
    scores, runs = ["sctc", "published", "cytotrace"], []
    for name in DROPOUT:
        run = partial(cl.tl.dropout_robustness, cl.datasets.load(name), "stage", scores=scores)
        both = [run(), run(rates=[0, 0.1, 0.2, 0.3], impute=True)]
        runs.append(pd.concat(both).assign(dataset=name))
    return pd.concat(runs)


def settings():
    return potency_tuning.best_settings().reset_index()


PARTS = {part.__name__: part for part in (settings, table, pieces, no_series, dropout)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    warnings.simplefilter("ignore", CritlabWarning)
    for part in parser.parse_args().parts or PARTS:
        path = FOLDER / ("potency.csv" if part == "table" else f"potency_{part}.csv")
        PARTS[part]().round(3).to_csv(path, index=False, lineterminator="\n")
