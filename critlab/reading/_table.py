"""An expression table as AnnData: which way round it is, and what in it is not expression."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.gate import short_dates
from critlab.reading import _measures, _names, _numbers
from critlab.reading._body import Body
from critlab.reading._grid import Grid
from critlab.reading._names import SOME_GENES
from critlab.reading._options import Options
from critlab.reading._sources import Source
from critlab.reading._storage import dense

# These are our judgement, and hold for the files in the tests.
CLEARLY_MORE = 3  # times as many known genes must be on one side of the table as on the other
USUAL_ZEROS = 0.2  # with this share of zeros in a typical cell, a row with none is no cell
FEW_ODD_NAMES = 0.25  # plain words at the table's edge are suspect, unless more names are such
_CELL_FILE_KEEPS = re.compile(rf"transcript_id|{_names.GENE_HEADING.pattern}", re.IGNORECASE)

Notes = dict[str, np.ndarray]  # the annotations of the rows or of the columns, as text


def read_table(source: Source) -> AnnData:
    path, options, grid = source.path, source.options, Grid(source)
    above = []
    if _names.is_heading(grid.rows[0, 0]) and len(set(grid.header)) < len(set(grid.rows[0])):
        above = [grid.drop_header()]  # stages that stand above the cells' names
    elif headings := _measures.missing_header(path, grid.header, grid.rows[0]):
        grid.add_header(headings)
    body = Body(grid)
    header = grid.header[~body.is_text]
    of_rows = notes(grid.header[body.is_text], body.text_columns)
    _check_header(path, grid.header[0], header, of_rows)

    in_rows = genes_in(path, header, of_rows, options) == "rows"
    if in_rows:
        chosen, names = _measures.choose(path, header, options)
        genes = gene_names(path, of_rows, options)
    else:
        chosen, genes = np.ones(len(header), bool), header
        names = cell_names(of_rows, options.cells, body.is_data.sum())
    is_strand = np.isin(header, _measures.STRANDS)
    strands = {name: body.matrix(header == name, turn=True) for name in header[is_strand]}
    values, lines = body.matrix(chosen, turn=in_rows), [*above, *body.text_rows]
    of_columns = notes([row[0] for row in lines], [row[~body.is_text][chosen] for row in lines])
    obs, var = (of_columns, of_rows) if in_rows else (of_rows, of_columns)
    if options.annotations is None:
        _check_strays(path, values, names, genes)
    if is_cell := path in options.measures:
        # Lengths and the like differ between the cells' files, and would take most of the memory.
        var = {title: text for title, text in var.items() if _CELL_FILE_KEEPS.fullmatch(title)}
    for kind, described in (("cells", obs), ("genes", var)):
        if described:
            options.notes.append(f"The {kind} are described by {examples(described, 20)}.")
    obs, var = frame(obs, names, source.separator), frame(var, short_dates(genes), source.separator)
    adata = AnnData(values, obs, var, layers=strands if is_cell else {})
    return _measures.by_gene(adata) if is_cell else adata


def notes(headings: Iterable[str], lines: Iterable[np.ndarray]) -> Notes:
    """Each line of text under its heading."""
    return dict(zip(column_titles(headings), lines, strict=True))


def column_titles(headings: Iterable[str]) -> list[str]:
    """Headings that can be stored in an .h5ad file: filled in, distinct and without slashes."""
    titles = {"_index": None}
    for heading in headings:
        title = heading.replace("/", "_") or "index"
        while title in titles:
            title += "_"
        titles[title] = None
    return list(titles)[1:]


def frame(notes: Notes, index: np.ndarray | None, separator: str) -> pd.DataFrame:
    """The annotations as `obs` or `var`."""
    columns = {title: _numbers.annotation(text, separator) for title, text in notes.items()}
    return pd.DataFrame(columns, index)


def _check_header(path: Path, corner: str, header: np.ndarray, of_rows: Notes) -> None:
    repeats = not _names.is_unique(header).all() and not _names.is_annotation(corner)
    if all(map(_numbers.is_number, header)) and (repeats or _names.is_gene(corner)):
        raise InputError(
            f"{path.name} has no header: its first row holds the numbers {examples(header)}. "
            "Add a row that names the cells or genes."
        )
    cells = [column for title, column in of_rows.items() if _names.CELL_HEADING.fullmatch(title)]
    has_genes = any(map(_names.GENE_HEADING.fullmatch, of_rows))
    if has_genes and _measures.are_measures(header) and any(len(set(c)) > 1 for c in cells):
        raise InputError(
            f"{path.name} has a line for each gene in each cell. Give each cell a column, "
            "with pandas' pivot_table(fill_value=0) or umi_tools' --wide-format-cell-counts."
        )


def genes_in(path: Path, header: np.ndarray, of_rows: Notes, options: Options) -> str:
    if options.genes_in or options.gene_column:
        return options.genes_in or "rows"
    if _measures.are_measures(header):
        return "rows"

    def shares(labels: np.ndarray) -> np.ndarray:
        return np.array([_names.gene_share(labels), np.mean([n in options.cells for n in labels])])

    distinct = [column for column in of_rows.values() if len(set(column)) > len(column) / 2]
    genes_down, cells_down = np.max([np.zeros(2), *map(shares, distinct)], axis=0)
    genes_across, cells_across = shares(header)
    for_rows = genes_down > max(SOME_GENES, CLEARLY_MORE * genes_across)
    for_rows |= cells_across > max(0.5, cells_down)
    for_columns = genes_across > max(SOME_GENES, CLEARLY_MORE * genes_down)
    for_columns |= cells_down > max(0.5, cells_across)
    if not for_rows and not for_columns:
        for_rows = any(map(_names.GENE_HEADING.fullmatch, of_rows))
        for_columns = any(map(_names.CELL_HEADING.fullmatch, of_rows))
    if for_rows == for_columns:
        down = examples(next(iter(of_rows.values()), ()), 3)
        raise InputError(
            f"Cannot tell whether the genes of {path.name} are its rows ({down}) or its columns "
            f"({examples(header, 3)}). Say which with genes_in='rows' or 'columns' (--genes-in)."
        )
    side = "rows" if for_rows else "columns"
    options.notes.append(f"The genes are in {side}.")
    return side


def _may_name(title: str) -> bool:
    """Whether a column could hold names, as Length and day could not."""
    return _names.is_heading(title) or not _names.is_annotation(title)


def gene_names(path: Path, of_rows: Notes, options: Options) -> np.ndarray:
    """Take out the column that names the genes: symbols if there are any, else ids."""
    usable = [title for title in of_rows if _may_name(title) or title == options.gene_column]
    if not usable:
        raise InputError(f"{path.name} has no column of gene names. Add one on the left.")

    def merit(title: str) -> tuple[bool, float, bool]:
        column = _names.sample(of_rows[title])
        symbols = len(set(filter(_names.is_symbol, column))) > SOME_GENES * len(column)
        return symbols, _names.gene_share(column), bool(_names.GENE_HEADING.fullmatch(title))

    chosen = options.gene_column if options.gene_column in of_rows else max(usable, key=merit)
    genes = of_rows.pop(str(chosen))
    for title, ids in of_rows.items():  # a gene without a symbol goes by its id
        if _names.gene_share(ids) > 0.5:
            genes = np.where(np.isin(genes, ["", "NA", "-"]) & (ids != ""), ids, genes)
        elif _names.is_heading(title):
            genes = np.where(genes == "", ids, genes)
    if (genes == "").any():
        raise InputError(
            f"{path.name} has a row of values with no name, after "
            f"{genes[(genes == '').argmax() - 1]!r}. Name it or delete it."
        )
    return genes


def cell_names(of_rows: Notes, cells: set[str], n_cells: int) -> np.ndarray:
    """Take out the column that names the cells, or number them if there is none."""

    def merit(title: str) -> tuple[bool, bool, int]:
        column = of_rows[title]
        text = not all(entry.isdigit() for entry in column)
        return bool(_names.CELL_HEADING.fullmatch(title)), text, len(cells & set(column))

    usable = [
        title
        for title, column in of_rows.items()
        if _names.CELL_HEADING.fullmatch(title)
        or (len(set(column)) > 0.9 * n_cells and _may_name(title))
    ]
    if usable:
        return of_rows.pop(max(usable, key=merit))
    # Bare numbers could match the row numbers of a table of cells by accident.
    return np.array([f"row {i + 1}" for i in range(n_cells)], object)


def _check_strays(path: Path, values: Any, cells: np.ndarray, genes: np.ndarray) -> None:
    """Refuse numbers that look like an annotation under a name that we do not know."""
    zeros, filled, steps = [], np.zeros(len(genes)), np.zeros(len(genes))
    for start in range(0, len(cells), 64):
        block = dense(values[start : start + 65])  # one more, for the step to the next
        zeros += list((block[:64] == 0).sum(axis=1))
        filled += (block[:64] != 0).sum(axis=0)
        steps += (block[1:] != block[:-1]).sum(axis=0)
    no_dropout = np.equal(zeros, 0) & (np.median(zeros) >= max(20, USUAL_ZEROS * len(genes)))
    # A time or a dose stays level over long runs of cells, as no expressed gene does.
    level = (steps > 0) & (steps < len(cells) / 10) & (filled >= len(cells) / 2)
    strays = [*cells[no_dropout], *(name for name in genes[level] if not _names.is_gene(name))]
    for labels in (cells, genes):
        odd = np.array([not re.search(r"\d", name) and not _names.is_gene(name) for name in labels])
        if labels is genes:
            odd &= [not name.isupper() for name in labels]
        at_edge = np.logical_and.accumulate(odd) | np.logical_and.accumulate(odd[::-1])[::-1]
        if odd.mean() <= FEW_ODD_NAMES:
            strays += list(labels[at_edge])
    if strays:
        raise _names.doubt(path, strays)
