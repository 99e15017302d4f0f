"""An expression table as AnnData: which way round it is, and what in it is not expression."""

import re
from collections.abc import Set
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.gate import short_dates
from critlab.reading import _names, _numbers
from critlab.reading._grid import read_grid
from critlab.reading._options import Options

# These are our judgement, and hold for the files in the tests.
SOME_GENES = 0.1  # of a column's names must be known genes for it to name genes ...
CLEARLY_MORE = 3  # ... and this many times as many as in the header, or the reverse
USUAL_ZEROS = 0.2  # with this share of zeros in a typical cell, a row with none is no cell
FEW_ODD_NAMES = 0.25  # plain words at the table's edge are suspect, unless more names are such

Notes = dict[str, np.ndarray]  # the annotations of the rows or of the columns, as text


def read_table(path: Path, options: Options, cells: Set[str]) -> AnnData:
    """Read a text file or worksheet. `cells` holds the entries of the table of cells, if any."""
    grid, separator = read_grid(path, options)
    if _names.is_heading(grid[1, 0]) and len(set(grid[0])) < len(set(grid[1])):
        grid[[0, 1]] = grid[[1, 0]]  # a row of stages above the cells' names
    header, body = grid[0], grid[1:]
    remarks = ~(body[:, 1:] != "").any(axis=1)
    if remarks.any():
        options.warn(f"{path.name}: left out rows with no values: {examples(body[remarks, 0])}.")
        body = body[~remarks]
    values, words = _numbers.parse(body, options.decimal, separator)
    asked = {*(options.annotations or ()), options.gene_column or ""} - {""}
    if unknown := asked - {*header, *body[:, 0]}:
        raise InputError(
            f"{path.name} has no column named {examples(sorted(unknown))}. "
            f"Its header begins {examples(header, 8)}."
        )

    def named_aside(labels: np.ndarray) -> np.ndarray:
        return np.array([name in asked or _names.is_annotation(name) for name in labels], bool)

    aside_columns = named_aside(header) | (words.sum(axis=0) > np.isfinite(values).sum(axis=0))
    aside_columns[0] |= not header[0] or _numbered_names(header[0], body[:, 0])
    aside_rows = (words & ~aside_columns).sum(axis=1) > np.isfinite(values).sum(axis=1)
    if aside_columns[0]:
        aside_rows |= named_aside(body[:, 0]) & (body[:, 0] != "") & _is_unique(body[:, 0])
    rows, columns = np.flatnonzero(~aside_rows), np.flatnonzero(~aside_columns)
    if not len(rows) or not len(columns):
        raise InputError(
            f"{path.name} holds no expression values. If it describes the cells, give it as "
            "obs= (--obs) beside the expression file."
        )
    if (words := words[np.ix_(rows, columns)]).any():
        i, j = np.unravel_index(words.argmax(), words.shape)
        raise InputError(
            f"{path.name}: {body[rows[i], columns[j]]!r} in row {body[rows[i], 0]!r}, column "
            f"{header[columns[j]]!r} is not a number. Correct it or, if the column is not "
            "expression, name it in annotations= (--annotation)."
        )
    values, column_names = values[np.ix_(rows, columns)], header[columns]
    of_rows = _notes(header[aside_columns], body[np.ix_(rows, aside_columns)].T)
    of_columns = _notes(body[aside_rows, 0], body[np.ix_(aside_rows, columns)])
    _check_header(path, header[0], column_names)

    if _genes_in(path, header[0], column_names, of_rows, cells, options) == "rows":
        genes, cell_names = _gene_names(path, of_rows, options), column_names
        values, obs, var = values.T, of_columns, of_rows
    else:
        genes, cell_names = column_names, _cell_names(of_rows, cells, len(rows))
        obs, var = of_rows, of_columns
    if options.annotations is None:
        _check_strays(path, values, cell_names, genes)
    for kind, notes in (("cells", obs), ("genes", var)):
        if notes:
            options.notes.append(f"{path.name}: {examples(notes, 20)} describe the {kind}.")
    return AnnData(
        np.ascontiguousarray(values),
        obs=_frame(obs, cell_names, separator),
        var=_frame(var, short_dates(genes), separator),
    )


def _is_unique(labels: np.ndarray) -> np.ndarray:
    return ~pd.Index(labels).duplicated(keep=False)


def _numbered_names(heading: str, column: np.ndarray) -> bool:
    """Whether a first column of numbers names the rows, instead of holding a gene's values."""
    whole = all(entry.isdigit() for entry in column)
    return whole and len(set(column)) == len(column) and not _names.is_gene(heading)


def _notes(headings: np.ndarray, lines: np.ndarray) -> Notes:
    return dict(zip(column_titles(headings), lines, strict=True))


def column_titles(headings: np.ndarray) -> list[str]:
    """Headings that can be stored in an .h5ad file: filled in, distinct and without slashes."""
    titles: list[str] = []
    for heading in headings:
        title = heading.replace("/", "_") or "index"
        while title in titles or title == "_index":
            title += "_"
        titles.append(title)
    return titles


def _frame(notes: Notes, index: np.ndarray, separator: str) -> pd.DataFrame:
    columns = {title: _numbers.annotation(text, separator) for title, text in notes.items()}
    return pd.DataFrame(columns, index=pd.Index(index, dtype=object))


def _check_header(path: Path, corner: str, header: np.ndarray) -> None:
    if all(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", name) for name in header) and (
        not _is_unique(header).all() and not _names.is_annotation(corner) or _names.is_gene(corner)
    ):
        raise InputError(
            f"{path.name} has no header: its first row holds the numbers {examples(header)}. "
            "Add a row that names the cells or genes."
        )
    if (header == "").any():
        raise InputError(
            f"{path.name} has a column of values with no name, after "
            f"{header[(header == '').argmax() - 1]!r}. Name it or delete it, and check that "
            "no row has more entries than the header."
        )


def _genes_in(
    path: Path, corner: str, header: np.ndarray, of_rows: Notes, cells: Set[str], options: Options
) -> str:
    if options.genes_in or options.gene_column:
        return options.genes_in or "rows"

    def shares(labels: np.ndarray) -> np.ndarray:
        return np.array([_names.gene_share(labels), np.mean([name in cells for name in labels])])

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
    options.notes.append(f"{path.name}: the genes are in {side}.")
    return side


def _gene_names(path: Path, of_rows: Notes, options: Options) -> np.ndarray:
    """Take out the column that names the genes: symbols if there are any, else ids."""
    if not of_rows:
        raise InputError(f"{path.name} has no column of gene names. Add one on the left.")

    def merit(title: str) -> tuple[bool, float, bool]:
        column = of_rows[title]
        symbols = len(set(filter(_names.is_symbol, column))) > SOME_GENES * len(column)
        return symbols, _names.gene_share(column), bool(_names.GENE_HEADING.fullmatch(title))

    chosen = options.gene_column if options.gene_column in of_rows else max(of_rows, key=merit)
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


def _cell_names(of_rows: Notes, cells: Set[str], n_cells: int) -> np.ndarray:
    """Take out the column that names the cells, or number them if there is none."""

    def merit(title: str) -> tuple[bool, bool, int]:
        column = of_rows[title]
        text = not all(entry.isdigit() for entry in column)
        return bool(_names.CELL_HEADING.fullmatch(title)), text, len(cells & set(column))

    usable = [
        title
        for title, column in of_rows.items()
        if _names.CELL_HEADING.fullmatch(title)
        or (
            len(set(column)) > 0.9 * n_cells
            and (_names.is_heading(title) or not _names.is_annotation(title))
        )
    ]
    if usable:
        return of_rows.pop(max(usable, key=merit))
    # Bare numbers could match the row numbers of a table of cells by accident.
    return np.array([f"row {i + 1}" for i in range(n_cells)], object)


def _check_strays(path: Path, values: np.ndarray, cells: np.ndarray, genes: np.ndarray) -> None:
    """Refuse numbers that look like an annotation under a name that we do not know."""
    zeros = (values == 0).sum(axis=1)
    no_dropout = (zeros == 0) & (np.median(zeros) >= max(20, USUAL_ZEROS * len(genes)))
    # A time or a dose stays level over long runs of cells, as no expressed gene does.
    steps = (values[1:] != values[:-1]).sum(axis=0)
    level = (steps > 0) & (steps < len(cells) / 10) & ((values != 0).mean(axis=0) >= 0.5)
    strays = [*cells[no_dropout], *(name for name in genes[level] if not _names.is_gene(name))]
    for labels in (cells, genes):
        odd = np.array([not re.search(r"\d", name) and not _names.is_gene(name) for name in labels])
        if labels is genes:
            odd &= [not name.isupper() for name in labels]
        at_edge = np.logical_and.accumulate(odd) | np.logical_and.accumulate(odd[::-1])[::-1]
        if odd.mean() <= FEW_ODD_NAMES:
            strays += list(labels[at_edge])
    if strays:
        raise InputError(
            f"{path.name}: cannot tell whether {examples(dict.fromkeys(strays))} is expression or "
            "an annotation. List the annotations in annotations= (--annotation NAME), or give "
            "annotations=[] (--annotation '') if there are none."
        )
