"""What a row's or column's name says about it."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from critlab._choices import SPECIES
from critlab._tables import gene_ids
from critlab.errors import InputError, examples

SOME_GENES = 0.1  # our judgement: with this share of known genes among them, names are genes

GENE_HEADING = re.compile(
    r"#? ?(gene|feature|symbol|ensembl|entrez|hgnc|mgi)s?([ ._-]?(gene|short|id|name|symbol)s?)*",
    re.IGNORECASE,
)
CELL_HEADING = re.compile(
    r"#? ?(cell|barcode)s?([ ._-]?(id|name|barcode)s?)*|bc_wells", re.IGNORECASE
)
_OTHER_HEADING = re.compile(
    r"#? ?(id|names?|index|row[ ._]?names?|sample[ ._]?(id|name)?|unnamed: 0|x)", re.IGNORECASE
)
# Names under which numbers describe a cell or a gene instead of measuring expression.
_ANNOTATION = re.compile(
    r"((pseudo|collection|sampling)?[ ._]?time([ ._]?point)?|stage|day|hour|hr|h|week|hpf|age)s?"
    r"([ ._]?\(?(h|d|hours|days)\)?)?"
    r"|batch|cluster|replicate|rep|plate|patient|donor|group|condition|label|cell[ ._]?type"
    r"|((gene|transcript|exon|effective|eff)[ ._]?)?length([ ._]?\(?bp\)?)?"
    r"|chr|chrom|chromosome|seqnames|reference|start|end|strand|width"
    r"|(grand |row |col)?(total|sum|mean|average)"
    r"|n(count|feature)_[a-z]\w*|n_?(genes?|counts|umis?|cells)(_[a-z]\w*)?"
    r"|(log1[p0]_)?total_(counts|features|genes|reads|umis?)(_[a-z]\w*)?"
    r"|(pct|percent)[._][a-z]{2}\w*|(s|g2m)[._]score|seurat_clusters|\w+_snn_res\.[\d.]+|orig\.ident"
    r"|leiden|louvain|(umap|tsne)_?\d|size[ ._]?factors?"
    # The tallies of STAR and HTSeq, also as older versions and R spell them.
    r"|n_(unmapped|multimapping|nofeature|ambiguous)|__\w+"
    r"|(x__)?(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)",
    re.IGNORECASE,
)
_ENSEMBL = re.compile(r"ENS[A-Z]*G\d{6}")
_WELL = re.compile(r"[A-Za-z]\d+")


def is_heading(name: str) -> bool:
    """Whether this is what people write above a column of names."""
    return any(words.fullmatch(name) for words in (GENE_HEADING, CELL_HEADING, _OTHER_HEADING))


@lru_cache(2**17)  # a file to each cell repeats the genes' names
def is_annotation(name: str) -> bool:
    """Whether this is a usual name for something that is neither a gene nor a cell."""
    return not is_symbol(name) and bool(is_heading(name) or _ANNOTATION.fullmatch(name))


def annotations_among(names: np.ndarray) -> np.ndarray:
    """Which names are annotations. Among fly genes, h, hh and Hrs are genes and not hours."""
    found = np.array([is_annotation(name) for name in names], bool)
    for place in np.flatnonzero(found):
        if names[place] in _fly_symbols():
            only_fly = [name in _fly_symbols() and not is_symbol(name) for name in names[~found]]
            found[place] = sum(only_fly) <= SOME_GENES * len(only_fly)
    return found


def doubt(path: Path, names: Iterable[str]) -> InputError:
    """The question about numbers that could be either."""
    return InputError(
        f"{path.name}: cannot tell whether {examples(dict.fromkeys(names))} is expression or "
        "an annotation. List the annotations in annotations= (--annotation NAME), or give "
        "annotations=[] (--annotation '') if there are none."
    )


def is_unique(names: np.ndarray) -> np.ndarray:
    """Which names occur only once."""
    return ~pd.Index(names).duplicated(keep=False)


def is_symbol(name: str) -> bool:
    """Whether this is a gene symbol in one of the bundled vertebrates."""
    return name.upper() in _symbols()


def is_gene(name: str) -> bool:
    """Whether this is a known symbol or an Ensembl gene id."""
    return is_symbol(name) or bool(_ENSEMBL.match(name))


def sample(names: np.ndarray) -> np.ndarray:
    """Enough of the names to judge them all by."""
    return names[:: 1 + len(names) // 4000]


def gene_share(names: np.ndarray) -> float:
    """The share of names that can only be genes: C3 and F2 are also wells of a plate."""
    names = sample(names)
    return float(np.mean([is_gene(name) and not _WELL.fullmatch(name) for name in names]))


@cache
def _fly_symbols() -> frozenset[str]:
    return frozenset(gene_ids("fly")["symbol"])


@cache
def _symbols() -> frozenset[str]:
    # Flies and worms have genes called "na", "run" and "b", which would pass for labels.
    tables = (gene_ids(species) for species in SPECIES if species not in ("fly", "worm"))
    return frozenset(str(symbol).upper() for table in tables for symbol in table["symbol"])
