"""Real cells whose order of potential is known, and real cells that have none.

A hierarchy's `obs["stage"]` runs from most to least potent. The cell types are the studies' own;
their order and their merging are model-labelled. book/datasets.md credits the studies.
"""

import anndata
import numpy as np
import outside_data
import pandas as pd
import scanpy as sc
from outside_data import cells_by_genes, course, files, read_r

import critlab as cl


def _hierarchy(table, types, levels, fewest_genes=200, scale="linear"):
    """`levels` lists the cell types of each stage, joined by " + ". Other cells are dropped."""
    level_of = {kind: level for level in levels for kind in level.split(" + ")}
    stage = pd.Series(np.asarray(types, dtype=str)).map(level_of).to_numpy()
    kept = pd.notna(stage) & ((table.to_numpy() > 0).sum(axis=1) >= fewest_genes)
    table = table.loc[kept, (table[kept] > 0).any()]
    return course(table, table.columns, stage[kept], scale, levels)


def _seurat(folder):
    found = read_r(folder)
    return cells_by_genes(found.assays["RNA"].counts), getattr(found, "meta.data")


def joost2016():
    found = read_r("joost2016")
    table = pd.DataFrame(found["data"].to_numpy().T, columns=found["gene_names"])
    table = table.loc[:, ~table.columns.str.startswith(("r_", "ERCC-"))]
    levels = ["Basal", "IFE-DI", "IFE-DII", "IFE-KI", "IFE-KII"]
    return _hierarchy(table, found["annotation"], levels)


def dulken2017():
    table = cells_by_genes(read_r("dulken2017", "oed"))
    return _hierarchy(table, table.index.str.split("_").str[0], ["qNSC", "aNSC", "NPC"], 500)


def tang2017(levels=("Runx123_GFP + cd41_GFPlow", "mpx_EGFP + lck_GFP + rag2_GFP")):
    table = read_r("tang2017").T
    return _hierarchy(table, table.index.str.split(".").str[0], levels, 500)


def packer2019():
    table = cells_by_genes(read_r("packer2019", "matrix"))
    types = read_r("packer2019", "coldata").listData["cell.type"]
    levels = ["Neuroblast_ASG_AWA", "ADL_parent + ASG_AWA", "ADL + ASG + AWA + AWB + AWC + AWC_ON"]
    return _hierarchy(table, types, levels)


def pellin2019():
    parts = [pd.read_csv(file, sep="\t", index_col=0) for file in files("pellin2019")]
    table = pd.concat([part.drop("Library").T for part in parts], keys=["HSC", "MPP"], join="inner")
    return _hierarchy(table, table.index.get_level_values(0), ["HSC", "MPP"])


def larry2020():
    found = anndata.read_h5ad(files("larry2020")[0])
    mature = "Monocyte + Baso + Neutrophil + Mast + Meg + Erythroid + Lymphoid + pDC + Ccr7_DC + Eos"
    return _hierarchy(found.to_df(), found.obs["state_info"], ["undiff", mature], 50)


def pal2017():
    table, cells = _seurat("pal2017")
    return _hierarchy(table, cells["cell_type_label"], ["LP", "Luminal-int", "ML"])


def flygut2022():
    table, cells = _seurat("flygut2022")
    mature = (
        "adult midgut enterocyte + enterocyte of anterior adult midgut epithelium + "
        "enterocyte of posterior adult midgut epithelium + copper cell + midgut large flat cell + "
        "enteroendocrine cell"
    )
    levels = ["intestinal stem cell", "enteroblast", "adult differentiating enterocyte", mature]
    return _hierarchy(table, cells["annotation"], levels, scale="log")


def lungfib2017():
    found = read_r("lungfib2017")
    table, types = cells_by_genes(found.assayData["exprs"]), found.phenoData.data["Type"]
    return _hierarchy(table, types, ["PMP", "IF1 + IF2", "MyoF + MFB"], 500)


def matsushita2023():
    table = cells_by_genes(read_r("matsushita2023", "Raw"))
    return _hierarchy(table, read_r("matsushita2023", "Cluster"), ["Stem", "ORT", "OS + RE"])


def mca_stomach():
    table, cells = _seurat("mca_stomach")
    own = table.index.str.startswith("AdultStomach_2.")
    mature = "Pit cell + Endocrine cell + Tuft cell + Squamous epithelium"
    types = cells["cell_type_annotation_broad"][own]
    return _hierarchy(table[own], types, ["Proliferating epithelial cell", mature])
