"""What a list of genes has in common."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _tables, gate
from critlab._tables import COLLECTIONS
from critlab.errors import InputError, check_count, examples
from critlab.methods.gene_tests import over_representation
from critlab.tl import _replay

Sets = Mapping[str, Collection[str]]


def _read_gmt(path: Path) -> Sets:
    if not path.is_file():
        raise InputError(f"{str(path)!r} is neither a GMT file nor one of {examples(COLLECTIONS)}.")
    try:
        rows = [line.split("\t") for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name!r} is not UTF-8 text. Give an unpacked GMT file.") from error
    rows = [row for row in rows if "".join(row).strip()]
    if not any(len(row) > 2 for row in rows):
        raise InputError(
            f"{path.name!r} is no GMT file: a line is name, note and genes, with tabs."
        )
    if len({row[0] for row in rows}) < len(rows):
        raise InputError(f"Two sets in {path.name!r} have the same name. Rename one.")
    return {row[0]: [gene.strip() for gene in row[2:] if gene.strip()] for row in rows}


def _in_our_symbols(sets: Sets, background: pd.Series, species: str | None) -> Sets:
    """A user's sets may name their genes by other ids, or be of another species."""
    members = sorted({str(gene) for genes in sets.values() for gene in genes})
    found = gate.match_genes(background, members, species) if members else np.array([-1])
    if (found < 0).all():
        raise InputError(
            f"No scored gene is in any set. The sets have {examples(members, 4)}; the data have "
            f"{examples(background, 4)}. Use gene symbols or Ensembl ids."
        )
    ours = background[found >= 0].groupby(np.array(members)[found[found >= 0]]).agg(list).to_dict()
    return {term: [s for g in genes for s in ours.get(str(g), [])] for term, genes in sets.items()}


def enrichment(
    adata: AnnData,
    genes: Iterable[str],
    key: str = "ccne",
    *,
    sets: str | PathLike | Sets | Sequence[str | PathLike | Sets] = COLLECTIONS,
    min_size: int = 5,
    max_size: int = 500,
) -> pd.DataFrame:
    """Test which gene sets hold more of the given genes than a random draw of scored genes would.

    The test is hypergeometric, and the Benjamini-Hochberg correction runs over every set of every
    collection asked for. Scores favour variable genes, whatever the stage: before reading a term
    as a sign of the transition, see whether the other stages show it too.

    Parameters
    ----------
    adata, key
        The data, and the detector's result. The genes that it scored are the background.
    genes
        Names in `var`, symbols, or a table of genes. Those that were not scored are left out.
    sets
        One or a list of: `"go_bp"`, `"reactome"`, `"wikipathways"`, `"hallmark"`, `"mirna"`, the
        path of a GMT file (such as KEGG's), or a dictionary from term to genes.
    min_size, max_size
        Sets with fewer or more scored genes are not tested.

    Returns
    -------
    :
        One row for each set tested, most significant first: `collection`, `term`, `size` among the
        scored genes, `overlap`, the overlap `expected` by chance, their ratio `fold`, `pvalue`,
        `padj` and the overlapping `genes`. It is empty for an empty list.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> muscle = cl.datasets.gene_sets("hallmark")["HALLMARK_MYOGENESIS"]
    >>> cl.tl.enrichment(adata, muscle, sets="hallmark").loc[0, "term"]
    'HALLMARK_MYOGENESIS'
    """
    check_count("min_size", min_size, 1)
    check_count("max_size", max_size, min_size)
    background, species = _replay.symbols(adata, key), _replay.params_of(adata, key).get("species")
    scored = adata.var[adata.var[f"{key}_scored"]]
    found = gate.find_genes(scored, genes, species, need="any", among=f"scored by {key!r}")
    collections: dict[str, Sets] = {}
    for given in [sets] if isinstance(sets, str | PathLike | Mapping) else sets:
        if isinstance(given, str) and given in COLLECTIONS:
            collections[given] = _tables.gene_sets(given, species or "human")
            continue
        own = given if isinstance(given, Mapping) else _read_gmt(Path(given))
        name = "own" if isinstance(given, Mapping) else Path(given).stem
        name += f"_{len(collections) + 1}" * (name in collections or name in COLLECTIONS)
        collections[name] = _in_our_symbols(own, background, species)
    chosen = set(background.iloc[found[found >= 0]])
    return over_representation(
        chosen, set(background), collections if chosen else {}, min_size, max_size
    )
