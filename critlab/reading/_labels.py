"""Where stages come from: a table of cells, a pattern in names, or one file per stage."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.reading import _names, _numbers
from critlab.reading._grid import Grid
from critlab.reading._measures import without_tool_ending
from critlab.reading._open import explained, suffix
from critlab.reading._options import Options
from critlab.reading._r_objects import is_r_file, r_objects
from critlab.reading._sources import open_table
from critlab.reading._table import column_titles, frame


@dataclass
class CellTable:
    """A table that describes cells, to be matched by name and never by position."""

    name: str
    table: pd.DataFrame
    text: pd.DataFrame  # the same, as it was written

    def entries(self) -> set[str]:
        """Everything in the table that could be a cell's name."""
        return set(self.text.loc[:, self.text.nunique() > len(self.text) / 2].to_numpy().ravel())

    def join(self, adata: AnnData, options: Options) -> None:
        """Add the table's columns to `adata.obs`."""
        cells, text = adata.obs_names, self.text
        if not cells.isin(self.entries()).all() and _as_in_r(cells).is_unique:
            cells, text = _as_in_r(cells), text.apply(_as_in_r)
        key = max(text, key=lambda t: (cells.isin(text[t]).sum(), _names.is_heading(t)))
        if (missing := ~cells.isin(text[key])).all():
            raise InputError(
                f"{self.name} names none of the cells. The data have {examples(adata.obs_names, 3)}"
                f"; the table begins {examples(self.text.iloc[:3, 0])}. Use the same names in both."
            )
        if key in adata.obs_names[missing]:
            raise InputError(
                f"{self.name} starts with the cell {key!r}. Add a header row, such as cell,stage."
            )
        rows = text[key].isin(cells) & ~self.text.duplicated()
        listed = pd.Index(text[key][rows])
        if (is_repeated := cells.duplicated() | cells.isin(listed[listed.duplicated()])).any():
            repeated = adata.obs_names[is_repeated]
            raise InputError(
                f"Cells cannot be matched by name, because {examples(repeated)} occur more than "
                "once. Make the names unique, for example by adding the sample to each."
            )
        if missing.any():
            options.warn(
                f"{self.name} has no row for {missing.sum()} of {len(cells)} cells "
                f"({examples(adata.obs_names[missing], 3)}); they are kept, without labels."
            )
        for title, column in self.table[rows].drop(columns=key).set_axis(listed).items():
            is_label = column.dtype.kind in "iub" and column.nunique() <= _numbers.MOST_LABELS
            if missing.any() and is_label:  # or day 7 would become 7.0
                column = column.astype(str).astype("category")
            if isinstance(column.dtype, pd.CategoricalDtype):
                column = column.cat.remove_unused_categories()
            set_column(adata, str(title), column.reindex(cells).values, options)


def cell_table(source: str | os.PathLike[str] | pd.DataFrame, options: Options) -> CellTable:
    """From a data frame, a text file, a worksheet, or a file of R's that holds one data frame."""
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(allow_duplicates=True)
        table.columns = column_titles(table.columns.astype(str))
        return CellTable("The table of cells", table, table.astype(str))
    with explained(path := Path(source).expanduser(), options.encoding):
        if is_r_file(path):
            tables = [t for t in r_objects(path, options).values() if isinstance(t, pd.DataFrame)]
            if len(tables) != 1:
                raise InputError(f"{path.name} must hold one data frame; it has {len(tables)}.")
            return cell_table(tables[0], options)
        grid = Grid(open_table(path, options, None, skip=options.sheet), most=None)
    text = dict(zip(column_titles(grid.header), grid.rows.T, strict=True))
    return CellTable(path.name, frame(text, None, grid.source.separator), pd.DataFrame(text))


def _as_in_r(labels: pd.Index | pd.Series) -> pd.Index:
    """Names as R's make.names leaves them in the header of a table that it has read."""
    dotted = pd.Index(labels).str.replace(r"[^\w.]", ".", regex=True)
    return dotted.str.replace(r"^(?=[\d_])", "X", regex=True)


def set_column(adata: AnnData, title: str, values: Sequence[object], options: Options) -> None:
    """Write `obs[title]`, keeping a different column of that name under another."""
    if title in adata.obs and list(map(str, adata.obs[title])) != list(map(str, values)):
        kept = column_titles(np.array([*map(str, adata.obs), f"{title}_original"], object))[-1]
        adata.obs[kept] = adata.obs[title]
        options.warn(f"The data already had a column {title!r}; it is kept as {kept!r}.")
    adata.obs[title] = values


def stages_in(labels: Sequence[str], pattern: str, in_full: Sequence[str] = ()) -> list[str]:
    """What the pattern, or its first group, matches in each label or else in each name in full."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"stage_pattern (--stage-pattern) is not a regular expression: {error}."
        ) from error
    found = [(match := compiled.search(name)) and match[min(compiled.groups, 1)] for name in labels]
    if in_full and not all(found):
        return stages_in(in_full, pattern)
    if failed := [name for name, stage in zip(labels, found, strict=True) if not stage]:
        raise InputError(
            f"stage_pattern (--stage-pattern) finds no stage in {len(failed)} of {len(labels)} "
            f"names, such as {examples(failed, 3)}. For names like C1_day3, use '_(.+)$'."
        )
    return [str(stage) for stage in found]


def file_labels(paths: Sequence[Path]) -> list[str]:
    """The words in which the files' names, or failing that their paths, differ."""
    bare = [
        re.sub(rf"{re.escape(suffix(path))}(\.gz)*$", "", str(path.absolute()), flags=re.IGNORECASE)
        if path.is_file() or suffix(path) == ".zarr"
        else str(path.absolute())
        for path in paths
    ]
    if len(shorter := dict.fromkeys(map(without_tool_ending, bare))) == len(bare):
        bare = list(shorter)
    if len({Path(name).name for name in bare}) == len(bare):
        bare = [Path(name).name for name in bare]
    words = [re.split(r"[_/\\ ]", re.sub(r"GSM\d+_", "", name)) for name in bare]
    start = len(os.path.commonprefix(words))
    end = len(os.path.commonprefix([name[start:][::-1] for name in words]))
    labels = ["_".join(name[start : len(name) - end]) for name in words]
    if len(set(labels)) < len(labels) or not all(labels):
        raise InputError(
            f"The names of the files do not tell their stages apart: {examples(paths)}. "
            "Rename them or, in Python, give a mapping from stage to file."
        )
    return labels
