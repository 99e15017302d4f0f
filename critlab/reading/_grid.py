"""A text file or a worksheet as a rectangle of text whose first row is the header.

Nothing is converted here, so names such as 007, NA and 1.10 arrive as they were written.
"""

import csv
import gzip
import io
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from critlab.errors import InputError, examples
from critlab.reading._names import is_annotation, is_heading
from critlab.reading._options import Options

EXCEL = (".xlsx", ".xlsm")
SEPARATORS = "\t;,| "
SAMPLE_CHARACTERS = 4_000_000
BYTES_PER_VALUE = 40  # at the peak, while both the text and the numbers are held
TOO_LARGE = "Save it in a sparse format (.h5ad or a 10x folder), keep fewer cells"

strip = np.frompyfunc(str.strip, 1, 1)


def suffix(path: Path) -> str:
    """The ending that tells the format, in lower case and without .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_grid(
    path: Path, options: Options, skip_sheet: str | None = None
) -> tuple[np.ndarray, str]:
    """The table without its title and its empty rows and columns, and its separator."""
    if suffix(path) in EXCEL:
        grid, separator = _worksheet(path, options, skip_sheet), ""
    else:
        grid, separator = _text(path, options)
    grid = strip(grid)
    grid = grid[(grid != "").any(axis=1)]
    start = _header_row(grid) if grid.size else 0
    if start:
        title = examples(" ".join(filter(None, row))[:60] for row in grid[:start])
        options.notes.append(f"{path.name}: skipped {title} above the header.")
    grid = grid[start:]
    grid = grid[:, (grid != "").any(axis=0)]
    if min(grid.shape) < 2:
        raise InputError(f"{path.name} holds no table: it needs a header, and rows below it.")
    # R leaves out the heading above the row names, so its header is one short.
    names_have_heading = is_heading(grid[0, 0]) and grid[1, 1][:1].isdigit()
    if grid[0, 0] and not grid[0, -1] and (grid[1, 0].isdigit() or not names_have_heading):
        grid[0] = np.roll(grid[0], 1)
    return grid, separator


def _header_row(grid: np.ndarray) -> int:
    """The first row that is about as wide as the table."""
    filled = grid[:100] != ""
    counts = filled.sum(axis=1)
    width = counts[len(counts) // 2 :].max()
    first = int(np.argmax(counts >= min(width - 1, 0.8 * width)))
    # In a narrow table, a title can be as wide as R's short header.
    corner = int(filled[len(counts) // 2 :].any(axis=0).argmax())
    for row in range(first + 1, min(first + 10, len(counts))):
        left, right = grid[row, corner], grid[row, corner + width - 1]
        headed = is_heading(left) or (width == 2 and (not left or is_annotation(right)))
        if headed and counts[:row].max() < width and counts[row] >= width - (not left):
            return row
    return first


def _text(path: Path, options: Options) -> tuple[np.ndarray, str]:
    zipped = path.suffix.lower() == ".gz"
    with path.open("rb") as raw:
        stream = io.TextIOWrapper(gzip.open(raw) if zipped else raw, encoding=options.encoding)  # type: ignore[arg-type]  # noqa: SIM115
        sample = stream.read(SAMPLE_CHARACTERS)
        samples_in_file = path.stat().st_size / max(raw.tell(), 1)
        n_values = max(map(sample.count, SEPARATORS))
        n_bytes = samples_in_file * (BYTES_PER_VALUE * n_values + 5 * len(sample))
        options.check_size(path, n_bytes, TOO_LARGE)
        if "\0" in sample:
            raise UnicodeError
        lines = [line for line in sample.split("\n", 200)[:200] if line.strip()]
        if not lines:
            return np.empty((0, 0), object), ""
        widths = {separator: _widths(lines, separator) for separator in SEPARATORS}
        separator = max(widths, key=lambda separator: _agreement(widths[separator]))
        stream.seek(0)
        table = pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            names=range(max(widths[separator]) + 1),  # room for a stray separator at a line's end
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    return table.to_numpy(), separator


def _widths(lines: list[str], separator: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error:  # with the wrong separator, a whole line is one oversized field
        return [1]


def _agreement(widths: list[int]) -> int:
    """How many lines a separator cuts into the same number of fields, give or take a header."""
    counts = Counter(width for width in widths if width > 1)
    return max((n + (width - 1 in counts) for width, n in counts.items()), default=0)


def _worksheet(path: Path, options: Options, skip_sheet: str | None) -> np.ndarray:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        options.check_size(path, 4 * unpacked, TOO_LARGE)
        with pd.ExcelFile(stream, engine="openpyxl") as book:
            names = [name for name in book.sheet_names if name != skip_sheet]
            filled = [name for name in names if _is_table(book, name)] or names
            if options.sheet not in names and (options.sheet is not None or len(filled) != 1):
                raise InputError(
                    f"{path.name} has the sheets {examples(filled, 20)}. Choose the expression "
                    "table with sheet= (--sheet), and keep the table of cells on the only other "
                    "sheet or in a file of its own."
                )
            sheet = options.sheet or filled[0]
            cells = pd.read_excel(
                book, sheet, header=None, dtype=object, na_filter=False
            ).to_numpy()
    return np.frompyfunc(lambda cell: str(cell).removesuffix(" 00:00:00"), 1, 1)(cells)


def _is_table(book: pd.ExcelFile, sheet: str) -> bool:
    """Whether two rows have several entries, unlike on an empty sheet or one of remarks."""
    return bool((pd.read_excel(book, sheet, header=None, nrows=100).count(axis=1) > 1).sum() > 1)
