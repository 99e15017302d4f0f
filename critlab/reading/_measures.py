"""Tables whose columns are not cells but measures of a cell, as quantifiers write them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab.errors import InputError, examples
from critlab.reading import _names, _numbers
from critlab.reading._options import Options

UNNAMED = "values"  # the measure of a file without a header
STRANDS = ["stranded_first", "stranded_second"]
ONE_STRAND = 0.8  # our judgement: a stranded library has this share of its reads on one strand
FILES_IN_A_FOLDER = ("quant.genes.sf", "quant.sf", "abundance.tsv")  # salmon's and kallisto's

# Best first: only counts let the stage detectors bring all stages to one depth.
_MEASURES = {
    "counts": r"(expected|est|raw|read|umi)?[ ._]?counts?|(num)?reads|umis?|unstranded",
    "TPM": "tpm",
    "CPM": "[cr]pm",
    "FPKM": "[fr]pkm",
    UNNAMED: "values?|expression",
}
_BY_PRODUCT = re.compile(
    r"(posterior|pme|stranded)_[a-z_]+|isopct\w*|cov(erage)?|scaled_estimate"
    r"|(tpm|fpkm)_(ci_\w+|conf_\w+|coefficient_\w+|(uq_)?unstranded)"
    r"|(normali[sz]ed|tot|uniq|eff)_counts?",
    re.IGNORECASE,
)
_TOOL_ENDING = re.compile(
    r"([._-]?(ReadsPerGene\.out|abundance|quant(\.genes)?)|[._](genes|isoforms|rsem|htseq|counts?))+$"
)
_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d{6}|[NX][MR]_\d+|FBtr\d+")


def missing_header(path: Path, row: np.ndarray, below: np.ndarray) -> list[str] | None:
    """Headings for the files of STAR and HTSeq, whose first row is already one of values."""
    if len(row) == 2 and _names.is_gene(row[0]) and _names.is_gene(below[0]):
        return ["gene", UNNAMED]
    if not row[0] or any(map(_names.is_heading, row)) or not _numbers.is_number(row[-1]):
        return None
    if len(row) == 4 and (row[0].startswith("N_") or "ReadsPerGene" in path.name):
        return ["gene", "unstranded", *STRANDS]
    is_entrez = row[0].isdigit() and int(row[0]) > 0 and row[-1].isdigit()
    if any(map(_numbers.is_number, row[int(is_entrez) : -1])):
        return None
    return ["gene", *["gene_name"] * (len(row) - 2), UNNAMED]


def _split(heading: str) -> tuple[str, str] | None:
    """The cell and the measure in a heading such as c1_TPM or TPM.c1. The cell may be blank."""
    if _BY_PRODUCT.fullmatch(heading):
        return "", ""
    for form in _FORMS:
        if match := form.fullmatch(heading):
            measure = next(name for name in _MEASURES if match[name])
            return match["cell"], measure
    return None


_ANY = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _MEASURES.items())
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?P<cell>)(?:{_ANY})",
        rf"(?P<cell>.+?)[ ._:(-]+(?:{_ANY})\)?",
        rf"(?:{_ANY})[ ._:-]+(?P<cell>.+)",
    )
]


def are_measures(headings: np.ndarray) -> bool:
    """Whether every heading names a measure, so that the genes must be in rows."""
    return all(map(_split, headings))


def choose(path: Path, headings: np.ndarray, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Which columns to read, one for each cell, and the cells' names."""
    parts = [_split(heading) for heading in headings]
    found = pd.DataFrame([part for part in parts if part], columns=["cell", "measure"])
    everything = np.ones(len(headings), bool), headings
    if len(found) < len(headings):
        is_measure = np.array([bool(part) for part in parts])
        if options.annotations is None and found["cell"].isin(["", *headings]).any():
            raise _names.doubt(path, min(headings[~is_measure], headings[is_measure], key=len))
        return everything
    best = next((name for name in _MEASURES if name in set(found["measure"])), "")
    chosen = (found["measure"] == best).to_numpy()
    cells = found["cell"][chosen]
    if (lacking := ~found["cell"].isin(["", *cells]).to_numpy()).any():
        raise InputError(
            f"{path.name} has columns on different scales: {examples(headings[chosen], 2)} and "
            f"{examples(headings[lacking], 2)}. Give every cell in the same measure."
        )
    if not chosen.all():
        options.notes.append(f"Of several measures of a cell, the {best} were read.")
    if (cells == "").all():
        if chosen.sum() > 1:
            raise InputError(
                f"{path.name} does not name its cells: {examples(headings[chosen])} say only what "
                "was measured. Give each cell's own file, or put its name above its column."
            )
        options.measures[path] = best
        return chosen, np.array([cell_name(path)], object)
    return everything if chosen.all() else (chosen, cells.to_numpy())


def without_tool_ending(name: str) -> str:
    """d0_c1 for d0_c1.genes or d0_c1_ReadsPerGene.out."""
    return _TOOL_ENDING.sub("", name)


def cell_name(path: Path) -> str:
    """The name of a cell's file or, if the tool chose all of that, of its folder."""
    stem = Path(re.sub(r"(\.gz)+$", "", path.name)).stem
    return without_tool_ending(stem) or path.absolute().parent.name


def by_gene(adata: AnnData) -> AnnData:
    """Add up one cell's transcripts, if the file says which gene each belongs to."""
    in_name = adata.var_names.str.extract(r"^ENS[A-Z]*T[^|]+\|(ENS[A-Z]*G[^|]+)", expand=False)
    if in_name.notna().any():  # GENCODE names a transcript ENST...|ENSG...|...
        return add_up(adata, in_name.where(in_name.notna(), adata.var_names))
    if "transcript_id" in adata.var:
        return add_up(adata, adata.var_names)
    return adata


def add_up(adata: AnnData, genes: pd.Index) -> AnnData:
    """One column for each gene, with the sum of the columns that belong to it."""
    codes, names = pd.factorize(genes)
    members = sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    return AnnData(adata.X @ members, obs=adata.obs, var=pd.DataFrame(index=names.rename(None)))


def finish(adata: AnnData, options: Options) -> None:
    """Decide, for all cells at once, what one cell's file could not."""
    if all(strand in adata.layers for strand in STRANDS):
        strands = {strand: adata.layers.pop(strand) for strand in STRANDS}
        total, column = sum(counts.sum() for counts in strands.values()), "unstranded"
        for strand, counts in strands.items():
            if counts.sum() > ONE_STRAND * total:
                adata.X, column = counts, strand
        options.notes.append(f"By the reads on each strand, STAR's column {column} was read.")
    if np.mean([bool(_TRANSCRIPT.match(name)) for name in adata.var_names]) > 0.5:
        options.warn(
            f"The files list transcripts, not genes ({examples(adata.var_names, 2)}). Add them up "
            "by gene first, with salmon's --geneMap or with tximport."
        )
