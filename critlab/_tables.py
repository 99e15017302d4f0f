"""The networks, orthologues and gene sets that ship with the package."""

import gzip
from functools import cache
from pathlib import Path

import pandas as pd

from critlab._choices import SPECIES
from critlab.errors import choose

RESOURCES = Path(__file__).parent / "resources"
COLLECTIONS = ("go_bp", "reactome", "wikipathways", "hallmark", "mirna")
NETWORKS = ("human", "mouse")  # other species reach the human one through their orthologues


@cache
def _read_table(name: str) -> pd.DataFrame:
    return pd.read_csv(RESOURCES / f"{name}.tsv.gz", sep="\t", keep_default_na=False)


def table(name: str) -> pd.DataFrame:
    """A bundled table, which the caller is free to change."""
    return _read_table(name).copy()


def network(species: str = "human") -> pd.DataFrame:
    """The STRING v12 network of links with a combined score of at least 800.

    Parameters
    ----------
    species
        ``"human"`` or ``"mouse"``.

    Returns
    -------
    Gene symbols in the columns ``source`` and ``target``, each undirected edge once.

    Examples
    --------
    >>> cl.datasets.network("mouse").shape
    (122042, 2)
    """
    choose("species", species, NETWORKS)
    return table(f"network_{species}")


def network_for(species: str | None) -> str:
    """The species whose bundled network serves this one."""
    return species if species in NETWORKS else "human"


def degrees(species: str) -> pd.Series:
    """Each gene's number of neighbours in a bundled network."""
    return pd.Series(network(species).to_numpy().ravel()).value_counts()


def orthologues(species: str) -> pd.DataFrame:
    """Human orthologues on which at least three databases agree.

    Parameters
    ----------
    species
        ``"mouse"``, ``"macaque"`` or ``"zebrafish"``.

    Returns
    -------
    One row per pair, so a gene may have several: ``symbol``, ``ensembl`` (empty where unknown),
    ``human_symbol``, ``human_ensembl`` and ``support``, the number of databases that agree.

    Examples
    --------
    >>> pairs = cl.datasets.orthologues("mouse")
    >>> pairs.loc[pairs["symbol"] == "Trp53", "human_symbol"].tolist()
    ['TP53']
    """
    choose("species", species, SPECIES[1:])
    return table(f"orthologues_{species}")


def gene_ids(species: str = "human") -> pd.DataFrame:
    """Ensembl gene ids and their symbols.

    Parameters
    ----------
    species
        ``"human"``, ``"mouse"``, ``"macaque"`` or ``"zebrafish"``. Apart from human, only genes
        with a possible human orthologue are listed.

    Returns
    -------
    The columns ``ensembl`` (each id once, with no version suffix) and ``symbol``.

    Examples
    --------
    >>> cl.datasets.gene_ids("human").set_index("ensembl").loc["ENSG00000141510", "symbol"]
    'TP53'
    """
    choose("species", species, SPECIES)
    return table(f"gene_ids_{species}")


@cache
def _read_gene_sets(collection: str, species: str) -> dict[str, list[str]]:
    if species == "human":
        with gzip.open(RESOURCES / f"gene_sets_{collection}.gmt.gz", "rt", encoding="utf-8") as gmt:
            rows = (line.split() for line in gmt)
            return {name: genes for name, _, *genes in rows}
    pairs = orthologues(species)
    # Weaker partners are mostly paralogues, which would fill a set with whole gene families.
    best = pairs[pairs["support"] == pairs.groupby("human_symbol")["support"].transform("max")]
    partners = best.groupby("human_symbol")["symbol"].agg(list).to_dict()
    translated = {
        name: sorted({partner for gene in genes for partner in partners.get(gene, ())})
        for name, genes in _read_gene_sets(collection, "human").items()
    }
    return {name: genes for name, genes in translated.items() if genes}


def gene_sets(collection: str, species: str = "human") -> dict[str, list[str]]:
    """A collection of gene sets from MSigDB 7.5.1.

    Parameters
    ----------
    collection
        ``"go_bp"``, ``"reactome"``, ``"wikipathways"``, ``"hallmark"`` or ``"mirna"`` (targets
        predicted by miRDB).
    species
        ``"human"``, ``"mouse"``, ``"macaque"`` or ``"zebrafish"``. The sets are human; for another
        species each gene is replaced by its best-supported orthologues, and empty sets are dropped.

    Returns
    -------
    The gene symbols of each set, by the set's name.

    Examples
    --------
    >>> "Myog" in cl.datasets.gene_sets("hallmark", "mouse")["HALLMARK_MYOGENESIS"]
    True
    """
    choose("collection", collection, COLLECTIONS)
    choose("species", species, SPECIES)
    return {name: list(genes) for name, genes in _read_gene_sets(collection, species).items()}


def cell_cycle_genes(species: str = "human") -> list[str]:
    """Genes that follow the cell cycle: the Hallmark E2F targets and G2/M checkpoint sets.

    Parameters
    ----------
    species
        ``"human"``, ``"mouse"``, ``"macaque"`` or ``"zebrafish"``.

    Returns
    -------
    Gene symbols in alphabetical order.

    Examples
    --------
    >>> "MKI67" in cl.datasets.cell_cycle_genes()
    True
    """
    sets = gene_sets("hallmark", species)
    return sorted({*sets["HALLMARK_E2F_TARGETS"], *sets["HALLMARK_G2M_CHECKPOINT"]})
