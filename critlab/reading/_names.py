"""What a row's or column's name says about it."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np

from critlab._choices import SPECIES
from critlab._tables import gene_ids

GENE_HEADING = re.compile(
    r"#? ?(gene|feature|symbol|ensembl|entrez|hgnc|mgi)s?([ ._-]?(gene|short|id|name|symbol)s?)*",
    re.IGNORECASE,
)
CELL_HEADING = re.compile(r"#? ?(cell|barcode)s?([ ._-]?(id|name|barcode)s?)*", re.IGNORECASE)
_OTHER_HEADING = re.compile(
    r"#? ?(id|names?|index|row[ ._]?names?|sample[ ._]?(id|name)?|unnamed: 0|x)", re.IGNORECASE
)
# Names under which numbers describe a cell or a gene instead of measuring expression.
_ANNOTATION = re.compile(
    r"((pseudo|collection|sampling)?[ ._]?time([ ._]?point)?|stage|day|hour|hr|h|week|hpf|age)s?"
    r"([ ._]?\(?(h|d|hours|days)\)?)?"
    r"|batch|cluster|replicate|rep|plate|patient|donor|group|condition|label|cell[ ._]?type"
    r"|((gene|transcript|exon|effective|eff)[ ._]?)?length([ ._]?\(?bp\)?)?"
    r"|chr|chrom|chromosome|start|end|strand|width|(grand |row |col)?(total|sum|mean|average)"
    r"|n(count|feature)_\w+|n_?(genes?|counts|umis?|cells)(_\w+)?|(log1p_)?total_\w+|pct_\w+"
    r"|percent[._]\w+|(s|g2m)[._]score|seurat_clusters|\w+_snn_res\.[\d.]+|orig\.ident"
    r"|leiden|louvain|(umap|tsne)_?\d|size[ ._]?factors?"
    r"|__\w+|n_(unmapped|multimapping|nofeature|ambiguous)",  # the tallies of HTSeq and STAR
    re.IGNORECASE,
)
_ENSEMBL = re.compile(r"ENS[A-Z]*G\d{6}")
_WELL = re.compile(r"[A-Za-z]\d+")


def is_heading(name: str) -> bool:
    """Whether this is what people write above a column of names."""
    return any(words.fullmatch(name) for words in (GENE_HEADING, CELL_HEADING, _OTHER_HEADING))


def is_annotation(name: str) -> bool:
    """Whether this is a usual name for something that is neither a gene nor a cell."""
    return bool(is_heading(name) or _ANNOTATION.fullmatch(name)) and not is_symbol(name)


def is_symbol(name: str) -> bool:
    """Whether this is a gene symbol in one of the bundled vertebrates."""
    return name.upper() in _symbols()


def is_gene(name: str) -> bool:
    """Whether this is a known symbol or an Ensembl gene id."""
    return is_symbol(name) or bool(_ENSEMBL.match(name))


def gene_share(names: Collection[str]) -> float:
    """The share of names that can only be genes: C3 and F2 are also wells of a plate."""
    return float(np.mean([is_gene(name) and not _WELL.fullmatch(name) for name in names]))


@cache
def _symbols() -> frozenset[str]:
    # Flies and worms have genes called "na", "run" and "b", which would pass for labels.
    tables = (gene_ids(species) for species in SPECIES if species not in ("fly", "worm"))
    return frozenset(str(symbol).upper() for table in tables for symbol in table["symbol"])
