"""Small data with real gene names, and one way to run each method and collect what it wrote."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

import critlab as cl

METHODS = ["ccne", "soft_mode", "sctc"]


@cache
def _fpkm():
    adata = cl.datasets.myoblasts()
    table = adata.to_df().loc[:, ~adata.var_names.duplicated()].astype(float)
    known = cl.datasets.gene_ids("human").drop_duplicates("symbol")["symbol"]
    genes = table.columns[::12].intersection(known).union(["SEPTIN7", "MARCHF6", "ACTB", "MYOG"])
    cells = adata.obs.groupby("stage", observed=True).head(36).index
    return table.loc[cells, genes], adata.obs.loc[cells, ["stage"]]


def fpkm():
    """36 myoblasts at each of four stages."""
    table, obs = _fpkm()
    return AnnData(table.to_numpy().copy(), obs=obs.copy(), var=pd.DataFrame(index=table.columns))


def counts():
    """The same cells, as counts drawn at unequal depths."""
    adata, rng = fpkm(), np.random.default_rng(0)
    depths = rng.uniform(4000, 8000, (adata.n_obs, 1))
    adata.X = rng.poisson(adata.X / adata.X.sum(axis=1, keepdims=True) * depths).astype(float)
    return adata


def run(method, adata, **options):
    if method == "sctc":  # so few genes need not settle the direction by themselves
        return cl.tl.sctc(adata, early_stage="0h", copy=True, **options)
    return getattr(cl.tl, method)(adata, "stage", copy=True, **options)


def cell_scores(method, adata):
    return adata.obs[{"sctc": "sctc_cci", "soft_mode": "soft_mode_position"}.get(method, method)]


def gene_scores(method, adata):
    return adata.var[["sctc_gci"]] if method == "sctc" else adata.varm[method]


def assert_same(method, found, expected, *, genes=True, tolerance=1e-6):
    """Cells and genes are compared by name, stages in their order."""
    close = {"rtol": tolerance, "atol": tolerance}
    cells = cell_scores(method, expected)
    assert cells.nunique() > 30  # two columns of NaN would also agree
    np.testing.assert_allclose(cell_scores(method, found)[cells.index], cells, **close)
    if genes:
        scores = gene_scores(method, expected)
        np.testing.assert_allclose(gene_scores(method, found).loc[scores.index], scores, **close)
    if method == "sctc":
        votes = [
            adata.uns["sctc"]["evidence"].filter(["effect", "early", "late", "vote"])
            for adata in (found, expected)
        ]
        np.testing.assert_allclose(*votes, **close)
    else:
        tables = [adata.uns[method]["stages"] for adata in (found, expected)]
        pd.testing.assert_frame_equal(*tables, check_categorical=False, check_dtype=False, **close)
