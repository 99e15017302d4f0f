"""Other groups' data with a known answer, which only the benchmarks load.

The files are listed in outside_data.csv and kept in critlab's cache. book/datasets.md credits them.
"""

import warnings
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pooch
import rdata
import scipy.io
from scipy import sparse

import critlab as cl

FILES = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col="path")


def path(name):
    """A file in the cache, downloaded first if it is not there."""
    file = cl.datasets.cache_folder() / name
    if not file.exists():
        pooch.retrieve(FILES.loc[name, "url"], FILES.loc[name, "sha256"], file.name, file.parent)
    return file


def files(folder):
    return [path(name) for name in FILES.index if name.startswith(f"{folder}/")]


def is_cached():
    return all((cl.datasets.cache_folder() / name).exists() for name in FILES.index)


def _course(values, genes, stage, scale, order=None, **obs):
    stage = pd.Categorical(np.asarray(stage), order, ordered=True).rename_categories(str)
    columns = {"stage": stage} | {name: np.asarray(column) for name, column in obs.items()}
    return anndata.AnnData(
        np.asarray(values, dtype=np.float32),
        obs=pd.DataFrame(columns).rename(index=str),
        var=pd.DataFrame(index=[str(gene) for gene in genes]),
        uns={"critlab": {"scale": scale}},
    )


def _read_r(folder):
    with warnings.catch_warnings(action="ignore"):
        return next(iter(rdata.read_rda(files(folder)[0]).values()))


def harissa(network, run):
    """Bursty counts: "bn8" is a toggle switch, and "trees20" a cascade with no bifurcation."""
    table = np.loadtxt(path(f"harissa_{network}/data_{run}.txt"))[:, 1:]
    genes = [f"G{number}" for number in range(1, len(table) - 1)]
    return _course(table[2:].T, genes, table[0].astype(int), "linear")


def calista_cns():
    """Simulated neural fates, whose first fork opens at t100 to t150."""
    found = scipy.io.loadmat(files("calista_cns")[0])
    genes = [name.item() for name in found["geneNAMES"].ravel()]
    return _course(found["expMatrix"], genes, found["timeline"].ravel(), "log")


def kouno2013():
    """THP-1 cells forced one way by PMA; qPCR."""
    table = pd.read_csv(files("kouno2013")[0])
    stage = table.pop("h")
    return _course(table, table.columns, stage, "log")


def hayashi2018():
    """Mouse stem cells forced to endoderm; 100 transcription factors."""
    parts = ("train", "test")
    values = np.hstack([np.loadtxt(path(f"hayashi2018/exp_{part}.txt")) for part in parts])
    hours = np.vstack([np.loadtxt(path(f"hayashi2018/time_{part}.txt")) for part in parts])
    genes = path("hayashi2018/tf.txt").read_text(encoding="utf-8").split()
    return _course(values.T, genes, hours[:, 0].astype(int), "log")


def semrau2017():
    """Mouse stem cells in retinoic acid; UMI counts of 41 markers."""
    found = anndata.read_h5ad(files("semrau2017")[0])
    return _course(found.to_df(), found.var_names, found.obs["time"].astype(int), "linear")


def zreika2022(order=("0H", "24H", "48HDIFF")):
    """Chicken erythroid progenitors; qPCR, with all of eight batches at every stage."""
    table = pd.read_csv(files("zreika2022")[0], index_col=0)
    table = table[table.index.str.split(".").str[1].isin(order)]
    batch, stage, _ = zip(*table.index.str.split("."), strict=True)
    return _course(np.log2(1 + table), table.columns, stage, "log", list(order), batch=batch)


def larry2020():
    """Mouse blood progenitors in culture, which have become several types by day 6."""
    found = anndata.read_h5ad(files("larry2020")[0])
    return _course(found.to_df(), found.var_names, found.obs["time_info"].astype(int), "linear")


def _cellbench():
    def plates(kind):
        return [pd.read_csv(file, index_col=0) for file in files("cellbench") if kind in file.name]

    counts = pd.concat([plate.T for plate in plates("count")], keys=range(3), join="inner")
    cells = pd.concat(plates("metadata"), keys=range(3))  # all three call their wells p1_A1 ...
    counts = counts.loc[cells.index, ~counts.columns.str.startswith("ERCC")]
    for line, own in cells.query("demuxlet_cls == 'SNG'").groupby("cell_line_demuxlet"):
        yield line, _course(counts.loc[own.index], counts.columns, own["batch"], "linear")


def _papalexi2021():
    found = _read_r("papalexi2021")
    counts, guides = (
        sparse.coo_array((m.x, (m.i, m.j)), shape=m.Dim).T.toarray()
        for m in (found["response_matrix"], found["grna_matrix"])
    )
    targets = found["grna_target_data_frame"].set_index("grna_id")["grna_target"]
    top_guide = found["grna_matrix"].Dimnames[0][guides.argmax(axis=1)]
    control = (targets[top_guide] == "non-targeting").to_numpy(bool)
    replicate = found["extra_covariates"]["bio_rep"][control]
    genes = found["response_matrix"].Dimnames[0]
    yield "THP-1", _course(counts[control], genes, replicate, "linear")


def _kang2018():
    found = _read_r("kang2018")
    m, cells = found.assays.data.listData["counts"], pd.DataFrame(found.colData.listData)
    counts = sparse.csr_array((m.x, m.i, m.p), shape=m.Dim[::-1]).toarray()
    for kind, own in cells.groupby(["cluster_id", "group_id"], observed=True):
        donor = own["sample_id"].astype(str)
        yield " ".join(kind), _course(counts[own.index], m.Dimnames[0], donor, "linear")


def _zreika2022():
    for condition in ("0H", "24H", "48HDIFF", "48HREV"):
        adata = zreika2022([condition])
        yield condition, _course(adata.X, adata.var_names, adata.obs["batch"], "log")


@cache
def steady_populations():
    """Real populations in which nothing happens. Each one's replicates pose as its stages."""
    studies = (_cellbench, _papalexi2021, _kang2018, _zreika2022)
    return {f"{s.__name__[1:]} {name}": adata for s in studies for name, adata in s()}
