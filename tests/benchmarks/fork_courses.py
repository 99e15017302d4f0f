"""Other groups' time courses that are known to fork, or known not to.

`obs["fate"]` is the study's own label, where it has clear ones. The stages at which a fork is
expected are model-labelled. book/datasets.md credits the studies.
"""

from functools import cache

import numpy as np
import outside_data as outside
import pandas as pd
import rdata
from outside_data import cells_by_genes, course, files, read_r

import critlab as cl

EMBRYO_SIZES = ["32_64", "64_90", "90_120", "120_150", ">150"]  # in cells
WORM_MINUTES = ["210-270", "270-330", "330-390", "390-450", "450-510", "510-580", "580-650"]


def saiz2016():
    """Two proteins in the inner cell mass of 139 mouse embryos."""
    cells = pd.read_csv(files("saiz2016")[0]).query("TE_ICM == 'ICM' and Stage in @EMBRYO_SIZES")
    levels = cells[["CH4.ebLogCor", "CH5.ebLogCor"]].clip(lower=0)
    fate = cells["Identity.km"].where(cells["Identity.km"].isin(["EPI", "PRE"]))
    labels = {"fate": fate, "embryo": cells["Embryo_ID"]}
    return course(levels, ["Gata6", "Nanog"], cells["Stage"], "log", EMBRYO_SIZES, **labels)


def schrode2014(genotype="wt", sizes=EMBRYO_SIZES):
    """Three proteins in the same cells."""
    cells = pd.read_csv(files("schrode2014")[0])
    cells["size"] = pd.cut(cells["Cellcount"], [0, 63, 89, 119, 149, np.inf], labels=EMBRYO_SIZES)
    inner = (cells["TE_ICM"] == "ICM") & (cells["Genotype1"] == genotype)
    cells, genes = cells[inner & cells["size"].isin(sizes)], ["Cdx2", "Gata6", "Nanog"]
    levels = cells[[f"{gene.upper()}.ebLogCor" for gene in genes]]
    fate = cells["Identity.man"].where(cells["Identity.man"].isin(["EPI", "PRE"]))
    return course(levels, genes, cells["size"], "log", sizes, fate=fate, embryo=cells["Embryo_ID"])


def schrode2014_ko():
    """Without Gata6, every cell becomes epiblast."""
    return schrode2014("ko", EMBRYO_SIZES[:4])


def _worm(lineage):
    counts = cells_by_genes(read_r("packer2019", "matrix"))
    cells = pd.DataFrame(read_r("packer2019", "coldata").listData, counts.index)
    genes = read_r("packer2019", "rowdata").listData["gene_short_name"]
    kept = cells["cell.type"].isin(lineage) & cells["embryo.time.bin"].isin(WORM_MINUTES)
    kept &= (counts > 0).sum(axis=1) >= 200
    cells = cells[kept]
    fate = cells["cell.type"].where(cells["cell.type"].isin(["ASG", "AWA"]))
    labels = {"fate": fate, "batch": cells["batch"]}
    return course(counts[kept], genes, cells["embryo.time.bin"], "linear", WORM_MINUTES, **labels)


def packer2019_asg_awa():
    """A worm neuroblast, which always gives one ASG and one AWA neuron."""
    return _worm(["Neuroblast_ASG_AWA", "ASG_AWA", "ASG", "AWA"])


def packer2019_adl():
    """One line of descent in the same embryos."""
    return _worm(["ADL_parent", "ADL"])


def gong2017():
    """Mouse cells that express Etv2, on their way to blood and endothelium."""
    table = cells_by_genes(read_r("gong2017"))
    return course(table, table.columns, table.index, "linear")


def treutlein2014_all():
    """Mouse lung, with both kinds of alveolar cell. Of the adult, only AT2 cells were sampled."""
    found = cl.read(files("treutlein2014_all")[0])
    found = found[~found.obs["putative_cell_type"].isin(["Clara", "ciliated"])]
    kind = found.obs["putative_cell_type"].astype(object)
    stage = [age if age == "Adult" else f"E{age}" for age in found.obs["age"]]
    order, fate = ["E14.5", "E16.5", "E18.5", "Adult"], kind.where(kind.isin(["AT1", "AT2"]))
    return course(found.to_df(), found.var_names, stage, "log", order, fate=fate)


def guo2013():
    """Sorted mouse marrow. The last stage is our mixture of two gates."""
    table = pd.read_csv(outside.path("guo2013/data_guoji.tsv"), sep="\t", index_col=0).T
    gate = pd.Series(outside.path("guo2013/cell_label.tsv").read_text(encoding="utf-8").split())
    stage = gate.replace(["GMP", "MEP"], "GMP+MEP")
    order = ["HSC", "MPP", "CMP", "GMP+MEP"]
    kept, genes = stage.isin(order).to_numpy(), table.columns.str.capitalize()
    fate = gate.where(stage == "GMP+MEP")
    return course(table[kept], genes, stage[kept], "log", order, fate=fate[kept])


def shalek2014_lps():
    """Dendritic cells in one forced response."""
    table = cells_by_genes(read_r("shalek2014_lps").assays.data.listData["counts"])
    hours, order = table.index.str.split("_").str[1], ["1h", "2h", "4h", "6h"]
    kept = hours.isin(order)
    return course(table[kept], table.columns.str.capitalize(), hours[kept], "linear", order)


def a549_dex():
    """A graded response: the stages are doses of dexamethasone."""
    matrix, cells, genes = map(rdata.read_rds, files("a549_dex"))  # although they end in .rda
    counts, genes = cells_by_genes(matrix), genes["gene_short_name"]
    return course(counts, genes, cells["dose"], "linear", plate=cells["culture_plate"])


def stumpf2017():
    """Two lines of mouse stem cells, at different speeds on one path; qPCR."""
    chips = {}
    for file in files("stumpf2017"):
        cycles = pd.read_csv(file, sep="\t", index_col=0).iloc[:96, :96].T.astype(float)
        housekeeping = cycles.iloc[:, [0, 25]]  # Actb and Gapdh
        is_sound = housekeeping.max(axis=1) <= 15
        level = housekeeping[is_sound].mean(axis=1).median() - cycles[is_sound]
        hours = int(file.name.split()[1].removesuffix("H"))
        chips[hours] = level.where(cycles <= 28)
    genes = chips[0].columns.str.strip()  # later chips spell some of them otherwise
    table = pd.concat({hours: chip.set_axis(genes, axis=1) for hours, chip in chips.items()})
    hours, wells = (table.index.get_level_values(level) for level in (0, 1))
    line = np.where(wells.str.startswith("R1"), "R1", "E14")
    return course((table - table.min(axis=None)).fillna(0), genes, hours, "log", line=line)


# The stages at which two groups may first be seen.
FORKS = {
    "guo2010": ["32-cell"],
    "bargaje2017": ["60h", "72h"],
    "schrode2014": ["64_90", "90_120"],
    "treutlein2016": ["d20", "d22"],
    "guo2013": ["CMP", "GMP+MEP"],
    "yang2017": ["E13.5", "E14.5", "E15.5", "E17.5"],
    "treutlein2014_all": ["E18.5"],
    "saiz2016": ["64_90", "90_120"],
    "packer2019_asg_awa": ["390-450", "450-510"],
    "gong2017": ["E8.25"],
}
NO_FORK = [
    "myoblasts",
    "camp2017",
    "treutlein2014",
    "chu2016_tf",
    "stumpf2017",
    "schrode2014_ko",
    "kouno2013",
    "hayashi2018",
    "packer2019_adl",
    "shalek2014_lps",
    "a549_dex",
]


@cache
def load(name):
    loader = globals().get(name) or getattr(outside, name, None) or getattr(cl.datasets, name)
    return loader()
