"""The two papers' original data. These loaders have been run only on made-up files."""

import tarfile
import tempfile
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab.datasets._cache import DATASETS
from critlab.datasets._loader import build, loader
from critlab.datasets._pinned import LIVER_STAGES
from critlab.errors import warn
from critlab.gate import detect_species, is_mitochondrial
from critlab.reading import read

MAX_MITOCHONDRIAL_SHARE = 0.15  # as in the SCTC paper
GERM_CELLS = ["Spermatogonia", "Spermatocyte", "RoundSpermatid", "Elongating"]  # as deposited
# Barcodes repeat between samples, so each cell's name gains its sample's.
_stack = partial(anndata.concat, join="outer", merge="same", index_unique="_")


def _read_sparse(file: Path) -> AnnData:
    found = read(file, genes_in="rows", annotations=[])
    if not detect_species(found.var):
        raise ValueError("it names no known gene")
    return build(sparse.csr_matrix(found.X), found.obs_names, found.var_names)


@loader
def gse67310(file: Path) -> AnnData:
    """Mouse fibroblast to neuron, in full: log2 FPKM, with ``obs["cell_type"]``."""
    found = read(file, genes_in="columns", annotations=["log_tauGFP_intensity"])
    obs = {"cell_type": found.obs["assignment"], "experiment": found.obs["experiment"]}
    stage = [f"d{float(day):g}" for day in found.obs["time_point"]]
    return build(found.X, found.obs_names, found.var_names, stage=stage, **obs)


@loader
def gse81252(file: Path) -> AnnData:
    """Human iPSC to hepatocyte, in full: log2 values."""
    table = pd.read_csv(file, index_col=0)
    experiment = table.pop("experiment").astype(str)
    # Both the experiment and the end of a cell's name give its stage, as in A10_he1.
    labels = (experiment + "_" + table.index.astype(str)).str.lower()
    stage = labels.str.extract(f"(?:^|_)({'|'.join(LIVER_STAGES)})\\d*(?:_|$)")[0].map(LIVER_STAGES)
    return build(
        table, table.index, table.columns, stage=stage.fillna(experiment), experiment=experiment
    )


@loader
def gse90047(file: Path) -> AnnData:
    """Mouse hepatoblasts, in full: TPM of the cells of the seven embryonic stages."""
    table = pd.read_csv(file, sep="\t", index_col="ID")
    table = table[~table.index.str.startswith("ERCC-")]
    symbols = table.pop("Symbol").fillna(table.index.to_series())
    table = table.loc[:, table.columns.str[:5].isin(DATASETS["gse90047"]["stages"])]
    adata = build(table.T, table.columns, symbols, stage=table.columns.str[:5])
    adata.var["ensembl"] = list(table.index)
    return adata


@loader
def gse113036(file: Path) -> AnnData:
    """Human pericyte to neuron, from the CCNE authors' workbook of cells in time order."""
    entry = DATASETS["gse113036"]
    sheet = pd.read_excel(file, header=None, engine="calamine")
    numbers = sheet.apply(pd.to_numeric, errors="coerce")
    rows, columns = (numbers.notna().mean(axis=axis) > 0.5 for axis in (1, 0))
    values = numbers.loc[rows, columns]
    genes = sheet.loc[rows, ~columns if not columns.all() else columns].iloc[:, 0]
    # The authors skip one column, which may be the gene names or a column of numbers after them.
    spare = values.shape[1] - entry["cells"]
    if spare < int(columns.all()):
        raise ValueError(f"{values.shape[1]} columns of numbers are too few")
    if spare > 1:
        warn(f"{file.name} has {spare - 1} more columns than expected; the last are left out.")
    return build(
        values.iloc[:, min(spare, 1) :].iloc[:, : entry["cells"]].T,
        [f"cell{i}" for i in range(entry["cells"])],
        genes,
        stage=np.repeat(entry["stages"], entry["sizes"]).tolist(),
    )


def _read_10x(matrix: Path) -> AnnData:
    found, sample = read(matrix), matrix.name.removesuffix("_matrix.mtx.gz")
    _, patient, tissue, *_ = sample.split("_")
    adata = build(found.X, found.obs_names, found.var_names)
    adata.obs = adata.obs.assign(stage=tissue, sample=sample, patient=patient, tissue=tissue)
    adata.var["ensembl"] = list(found.var["gene_ids"])
    return adata


@loader
def gse161277(file: Path) -> AnnData:
    """Colorectal cancer (EPCD): UMI counts of every cell in the 13 samples, of whatever type.

    ``obs`` has ``sample``, ``patient`` and ``tissue``. The stage is only the tissue: the paper's
    epithelial cells and six pseudotime clusters have to be derived.
    """
    with tarfile.open(file) as archive, tempfile.TemporaryDirectory() as folder:
        for member in archive:  # no name in the archive is used as a path
            if content := archive.extractfile(member):
                Path(folder, Path(member.name).name).write_bytes(content.read())
        matrices = sorted(Path(folder).glob("GSM*_Patient*_matrix.mtx.gz"))
        return _stack({sample.obs["sample"].iloc[0]: sample for sample in map(_read_10x, matrices)})


@loader
def gse102066(file: Path) -> AnnData:
    """Human neuron differentiation (HND), from the SCTC authors' file.

    As in the paper, cells with over 15% mitochondrial expression go, then the mitochondrial genes,
    then empty cells and genes.
    """
    source = anndata.read_h5ad(file)
    adata = build(source.X, source.obs_names, source.var_names, stage=source.obs["Day"])
    mitochondrial = is_mitochondrial(adata.var_names)
    total = adata.X @ np.ones(adata.n_vars)
    healthy = adata.X @ mitochondrial.astype(float) <= MAX_MITOCHONDRIAL_SHARE * total
    return adata[healthy, ~mitochondrial].copy()


@loader
def gse112294(*files: Path) -> AnnData:
    """Zebrafish embryos (ZEB): UMI counts, without empty cells and genes.

    GEO's seven tables are read by default, and may hold fewer cells than the paper's 63,530.
    ``path`` also takes the Klein laboratory's ``WagnerScience2018.h5ad``.
    """
    if files[0].suffix == ".h5ad":
        source = anndata.read_h5ad(files[0])
        stage = source.obs["TimeID"].astype(str).str.lstrip("0").str.removesuffix("hpf") + "hpf"
        return build(source.X, source.obs_names, source.var_names, stage=stage)
    parts = zip(DATASETS["gse112294"]["stages"], map(_read_sparse, files), strict=True)
    return _stack(dict(parts), label="stage")


def _germ_cells(counts: Path, attributes: Path) -> AnnData:
    adata = _read_sparse(counts)
    types = pd.read_csv(attributes, sep=r"\s+").loc[adata.obs_names, "CellType"]
    stages = DATASETS["gse142585_human"]["stages"]
    adata.obs["stage"] = list(types.map(dict(zip(GERM_CELLS, stages, strict=True))))
    return adata[types.isin(GERM_CELLS).to_numpy()].copy()


@loader
def gse142585_human(counts: Path, attributes: Path) -> AnnData:
    """Human spermatogenesis (HSG): counts of the germ cells, without empty cells and genes."""
    return _germ_cells(counts, attributes)


@loader
def gse142585_macaque(counts: Path, attributes: Path) -> AnnData:
    """Macaque spermatogenesis (MSG): counts of the germ cells, without empty cells and genes."""
    return _germ_cells(counts, attributes)
