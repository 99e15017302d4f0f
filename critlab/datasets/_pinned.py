"""Third-party copies of published datasets, pinned by checksum. Most hold only some genes."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.datasets._loader import build, loader
from critlab.gate import symbol_of_date
from critlab.reading import read
from critlab.reading._r_objects import Matrix, r_objects

LIVER_STAGES = {"ipsc": "iPSC", "de": "DE", "he": "HE", "ih": "IH", "mh": "MH"}


def _genes_in_rows(table: pd.DataFrame | Matrix, **obs: Any) -> AnnData:
    return build(table.values.T, table.columns, table.index, **obs)


@loader
def yang2017(file: Path) -> AnnData:
    """Mouse hepatoblasts from E10.5 to E17.5 (GSE90047): TPM of 3,654 well-expressed genes.

    This is the CCNE first author's matrix as it stands, so 31 of them are ERCC spike-ins, which
    the methods leave out.
    """
    table = pd.read_csv(file, index_col=0)
    return _genes_in_rows(table, stage=table.columns.str.split("_").str[-1])


@loader
def camp2017(file: Path) -> AnnData:
    """Human iPSC to hepatocyte (GSE81252): log2 values of 801 genes that change over time."""
    table = pd.read_csv(file, index_col=0)
    experiment = table.columns.str.split("_").str[-1]
    return _genes_in_rows(
        table, stage=experiment.str.rstrip("12").map(LIVER_STAGES), experiment=experiment
    )


@loader
def treutlein2016(matrix: Path, labels: Path) -> AnnData:
    """Mouse fibroblast to neuron (GSE67310): log2 FPKM of 290 genes, without the failed cells."""
    table, cells = pd.read_csv(matrix, sep="\t"), pd.read_csv(labels, sep=" ")
    cells = cells[~cells["cell_type"].isin(["Fibroblast", "d5_failedReprog", "d22_failedReprog"])]
    stage = "d" + cells["time"].astype(str)
    return build(table, table.index, table.columns, stage=stage, cell_type=cells["cell_type"])


def _factor_panel(matrix: Path, genes: Path, **obs: Any) -> AnnData:
    values = np.loadtxt(matrix, encoding="utf-8").T
    cells = [f"cell{i}" for i in range(len(values))]
    return build(values, cells, genes.read_text(encoding="utf-8").split(), **obs)


@loader
def treutlein2016_tf(matrix: Path, genes: Path, labels: Path) -> AnnData:
    """Mouse fibroblast reprogramming (GSE67310): 100 transcription factors, without the neurons."""
    cells = pd.read_csv(labels, sep="\t", names=["type", "pseudotime", "day"])
    return _factor_panel(
        matrix, genes, stage="d" + cells["day"].astype(str), cell_type=cells["type"]
    )


@loader
def chu2016_tf(matrix: Path, genes: Path, labels: Path) -> AnnData:
    """Human stem cells to endoderm (GSE75748): logged values of 100 transcription factors."""
    cells = pd.read_csv(labels, sep="\t", names=["hour", "pseudotime"])
    return _factor_panel(matrix, genes, stage=cells["hour"].astype(str) + "h")


@loader
def bargaje2017(file: Path) -> AnnData:
    """Human iPSC to cardiomyocyte, which tips near 48-60 h: 25 - Ct of a 96-gene qPCR panel."""
    ct = pd.read_csv(file, usecols=range(97)).dropna(how="all")
    stage = ct.pop("h").astype(int).astype(str) + "h"
    return build(25 - ct, [f"cell{i}" for i in ct.index], ct.columns, stage=stage)


@loader
def guo2010(file: Path) -> AnnData:
    """Mouse embryos, whose cells part after the 16-cell stage: 28 - Ct of a 48-gene qPCR panel.

    ``obs["embryo"]`` says which embryo each cell came from.
    """
    table = pd.read_csv(file, sep="\t", index_col=0)
    stage = [f"{2 ** (int(number) - 1)}-cell" for number in table.loc["Stage"]]
    values = (28 - table.drop(index="Stage")).clip(lower=0)  # a Ct of 28 means not detected
    return _genes_in_rows(values, stage=stage, embryo=table.columns.str.split(".").str[0])


@loader
def zreika2022(file: Path) -> AnnData:
    """Chicken erythroid progenitors: log2(1 + molecules) of an 83-gene qPCR panel.

    All eight of ``obs["batch"]`` were sampled at every stage. After 24 h in differentiation medium,
    cells stayed in it or were put back, which is the ``obs["condition"]`` of those at 48 h.
    """
    table = pd.read_csv(file, index_col=0)
    names = table.index.astype(str).str.extract(r"(?P<batch>\w+)\.(?P<hours>\d+)H(?P<arm>\w*)")
    condition = names["arm"].map({"DIFF": "differentiating", "REV": "put back"})
    design = {"stage": names["hours"] + "h", "batch": names["batch"], "condition": condition}
    return build(np.log2(1 + table), table.index, table.columns, **design)


@loader
def larry2020(file: Path) -> AnnData:
    """Mouse blood progenitors in culture: normalised UMI counts of 2,481 genes.

    Cells of one ``obs["clone"]`` have one ancestor. ``obsm["X_umap"]`` comes with the file.
    """
    with warnings.catch_warnings(action="ignore"):  # that the file's format is an old one
        found = read(file)
    obs = {
        "stage": "d" + found.obs["time_info"].astype(str),
        "cell_type": found.obs["state_info"],
        "clone": [f"clone{number}" for number in found.obsm["X_clone"].toarray().argmax(axis=1)],
    }
    adata = build(found.X, found.obs_names, found.var_names, **obs)
    adata.obsm["X_umap"] = found.obsm["X_umap"]
    return adata


@loader
def treutlein2014(file: Path) -> AnnData:
    """Mouse lung, the alveolar type 2 lineage from E14.5 to adult: log FPKM of 3,198 genes."""
    found = read(file)
    stage = [age if age == "Adult" else f"E{age}" for age in found.obs["age"]]
    types = map(str, found.obs["putative_cell_type"])
    return build(found.X, found.obs_names, found.var_names, stage=stage, cell_type=types)


@loader
def camp2015(file: Path) -> AnnData:
    """Human fetal cortex: counts. Stages are cell types, from apical progenitor to neuron."""
    camp = r_objects(file)
    counts, types = camp["counts"], list(camp["cell.info"]["cell.type"])
    stage = [label[:2] for label in types]  # AP1 and AP2 become AP; N1 to N3 stay apart
    return build(counts.values, counts.index, counts.columns, stage=stage, cell_type=types)


@loader
def pancreas2019(file: Path) -> AnnData:
    """Mouse endocrine pancreas: spliced UMI counts. Stages are clusters, from duct to endocrine."""
    pancreas = r_objects(file)
    types = [str(label) for label in pancreas["clusters"]]
    stage = ["Endocrine" if t in ("Alpha", "Beta", "Delta", "Epsilon") else t for t in types]
    return _genes_in_rows(pancreas["spliced"], stage=stage, cell_type=types)


@loader
def colorectal(file: Path) -> AnnData:
    """Normal and tumour colorectal epithelium: log-normalised, 4,210 mostly metabolic genes."""
    found = read(file)
    types = found.obs["cell_type"].astype(str)
    stage = types.map({"Normal Epithelial": "Normal", "Tumor Epithelial": "Tumour"})
    adata = build(found.X, found.obs_names, found.var_names, stage=stage, cell_type=types)
    return adata[stage.notna().to_numpy()].copy()


@loader
def testis_mouse(file: Path) -> AnnData:
    """Mouse spermatogenesis: counts of the 396 genes of chromosome 12, by Ensembl id."""
    sites = r_objects(file)["scPACds"]
    # An intergenic poly(A) site is annotated with a nearby gene, to which it does not belong.
    genic = (sites.anno["ftr"] != "intergenic").to_numpy(dtype=bool)
    counts = pd.DataFrame(sites.counts.values.toarray(), columns=sites.colData.index)
    by_gene = counts[genic].groupby(sites.anno["gene"].to_numpy(dtype=str)[genic]).sum()
    return _genes_in_rows(by_gene, stage=sites.colData["celltype"])


def _symbol_of_days(gene: str) -> str:
    """Excel stored SEPT7 as 7 September, and that as the number of days since 1899."""
    if not gene.isdigit():
        return gene
    day = pd.Timestamp("1899-12-30") + pd.Timedelta(days=int(gene))
    return symbol_of_date(str(day.date())).replace("SEPT15", "SEP15")


@loader
def yan2013(file: Path) -> AnnData:
    """Human embryos from oocyte to blastocyst: RPKM."""
    table = r_objects(file)["yan"].rename(index=_symbol_of_days)
    # The file's own annotation calls the oocytes zygotes, so the stage comes from the cell's name.
    stages = {"Oocyte": "oocyte", "Zygote": "zygote", "Morulae": "morula", "Late": "blastocyst"}
    stages |= {f"X{n}": f"{n}-cell" for n in (2, 4, 8)}
    return _genes_in_rows(table, stage=[stages[cell.split(".")[0]] for cell in table.columns])


def _embryo_stage(label: str) -> str:
    """Spell out zy, early2cell, midblast and their like."""
    label = re.sub("^(early|mid|late)", r"\1 ", str(label))
    return label.replace("zy", "zygote").replace("cell", "-cell").replace("blast", "blastocyst")


@loader
def deng2014(file: Path) -> AnnData:
    """Mouse embryos from zygote to late blastocyst: counts of 72 of the study's cells."""
    counts = r_objects(file)["esc_mat"]
    return _genes_in_rows(counts, stage=[_embryo_stage(c.split("_")[0]) for c in counts.columns])


@loader
def goolam2016(file: Path) -> AnnData:
    """Mouse embryos from two cells to blastocyst: counts by Ensembl id, without the spike-ins."""
    goolam = r_objects(file)
    adata = _genes_in_rows(goolam["data"], stage=map(_embryo_stage, goolam["label"]))
    return adata[:, ~adata.var_names.str.startswith("ERCC")].copy()
