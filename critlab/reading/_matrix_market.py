"""A Matrix Market file, and the lists of genes and cells that lie beside it."""

import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from anndata import AnnData
from scipy import sparse

from critlab.errors import InputError, examples
from critlab.reading import _measures, _names, _table
from critlab.reading._grid import text_table
from critlab.reading._open import Unpacked, explained, first_bytes, foreign, is_litter, suffix
from critlab.reading._options import Options
from critlab.reading._sources import TextFile

BYTES_PER_VALUE = 32
# What Cell Ranger, STARsolo, kallisto|bustools, Parse and alevin call the lists, best first.
GENES = ("features", "genes", "gene_?(names|ids)", "(?<=quants_mat_)cols")
CELLS = ("barcodes", "cell_metadata", "cells", "cell_?(names|ids)", "(?<=quants_mat_)rows")
_CELLS_IN_ROWS = re.compile("cells_x_|quants_mat|count_matrix|DGE")  # settles a square matrix
_NO_SAMPLE = re.compile(r"GSE\d+|cells_x_genes|\ball_|(\.(tsv|csv|txt|gz))+$")


def find_matrix(folder: Path) -> Path:
    """The one matrix in a folder. STARsolo's with multimapping reads must be asked for by name."""
    entries = [entry for entry in sorted(folder.iterdir()) if not is_litter(entry)]
    found = [entry for entry in entries if suffix(entry) == ".mtx"]
    found = [entry for entry in found if "UniqueAndMult" not in entry.name] or found
    if not found and (folder / "quants_mat.gz").exists():
        raise foreign(folder / "quants_mat.gz", "alevin's own", "Run alevin with --dumpMtx")
    if len(found) != 1:
        raise InputError(
            f"{folder} is not the folder of one 10x matrix: it holds "
            f"{examples(entry.name for entry in found or entries)}. "
            "Give the folder or file that you mean, or several of them, one per stage or cell."
        )
    return found[0]


def read_matrix_market(path: Path, options: Options) -> AnnData:
    """Read the three files. scanpy needs Cell Ranger's exact names, which GEO rarely keeps."""
    gene_list, cell_list = _beside(path, GENES, "features"), _beside(path, CELLS, "barcodes")
    var, obs = _genes(gene_list, options), _cells(cell_list, options)
    options.check_size(path, BYTES_PER_VALUE * _with_scipy(scipy.io.mminfo, path, options)[2])
    counts = _with_scipy(scipy.io.mmread, path, options)
    fits = {"rows": (len(var), len(obs)), "columns": (len(obs), len(var))}
    if not (sides := [side for side, shape in fits.items() if shape == counts.shape]):
        raise InputError(
            f"{path.name} has {counts.shape[0]} rows and {counts.shape[1]} columns, but the "
            f"files beside it list {len(var)} genes and {len(obs)} barcodes "
            f"({gene_list.name}, {cell_list.name}). They must be complete, and of one run."
        )
    usual = "columns" if _CELLS_IN_ROWS.search(path.name) else "rows"
    side = sides[0] if len(sides) == 1 else options.genes_in or usual
    counts = sparse.csr_matrix(counts.T if side == "rows" else counts, dtype=float)
    adata = AnnData(counts, obs=obs, var=var)
    if "quants_mat" in path.name and var.index.str.endswith("-U").sum() * 3 == len(var):
        options.notes.append("Spliced, unspliced and ambiguous counts were added.")
        return _measures.add_up(adata, var.index.str.replace("-[UA]$", "", regex=True))
    return adata


def _with_scipy(read: Callable, path: Path, options: Options) -> Any:
    """STARsolo calls fractions "float" or "integer", where the format says "real"."""
    with io.BufferedReader(Unpacked(path, options)) as file:
        banner = io.BytesIO(re.sub(rb"float|double|integer", b"real", file.readline()))
        return read(SimpleNamespace(read=lambda size: banner.read(size) or file.read(size)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


def _beside(matrix: Path, kinds: tuple[str, ...], usual: str) -> Path:
    """The list whose name, but for its kind, shares most with the matrix's and adds nothing."""
    found = []
    for file in matrix.parent.iterdir():
        if is_litter(file) or suffix(file) not in (".tsv", ".csv", ".txt"):
            continue
        name = _NO_SAMPLE.sub("", file.name)
        for rank, kind in enumerate(kinds):
            sample, is_kind = re.subn(kind, " ", name, flags=re.IGNORECASE)
            in_order = iter(_words(re.sub("(?<=[^_.])matrix", " ", matrix.name)))
            if is_kind and all(word in in_order for word in _words(sample)):
                found.append((len(_words(sample)), -rank, file.name))
    if not found:
        raise InputError(
            f"{matrix.name} needs {usual}.tsv(.gz) in the same folder. Its name may have the "
            "matrix's prefix, but no other."
        )
    return matrix.with_name(max(found)[-1])


def _read_list(path: Path, options: Options) -> tuple[list[str] | None, np.ndarray]:
    """The header, if there is one, and the columns, as text: NA and 007 are names."""
    with explained(path, options.encoding):
        first_bytes(path)
        source = TextFile(path, options, "\t," if suffix(path) == ".csv" else "\t")
        numbers, rows = text_table(source)
        if len(next(islice(source.rows(), numbers[-1], None))) < rows.shape[1]:
            raise EOFError("its last line is cut short")
    if rows[0, 0] and not any(map(_names.is_heading, rows[0])):
        return None, rows.T
    return list(rows[0] if rows[0, -1] else np.roll(rows[0], 1)), rows[1:].T  # R's is one short


def _genes(path: Path, options: Options) -> pd.DataFrame:
    header, columns = _read_list(path, options)
    if header:
        header = ["feature_types" if name == "feature_type" else name for name in header]
        notes = _table.notes(header, columns)
        names = _table.gene_names(path, notes, options)
        return _table.frame(notes, names, ",")
    symbols = path.with_name(path.name.replace(".genes.txt", ".genes.names.txt"))
    if symbols != path and symbols.exists():  # kallisto|bustools lists them apart from the ids
        columns = np.vstack([columns[:1], _read_list(symbols, options)[1]])
    var = pd.DataFrame(columns.T).rename(columns={0: "gene_ids", 2: "feature_types"})
    names = columns[min(1, len(columns) - 1)]
    names = np.where(names == "", columns[0], names)
    return var.filter(["gene_ids", "feature_types"]).set_axis(names)


def _cells(path: Path, options: Options) -> pd.DataFrame:
    header, columns = _read_list(path, options)
    if not header:
        return pd.DataFrame(index=columns[0])
    notes = _table.notes(header, columns)
    names = _table.cell_names(notes, set(), columns.shape[1])
    return _table.frame(notes, names, ",")
