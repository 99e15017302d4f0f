"""A table's header. Nothing is converted here, so 007, NA and 1.10 stay as they were written."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from critlab.errors import InputError, examples
from critlab.reading._names import is_annotation, is_heading
from critlab.reading._numbers import MISSING, is_number
from critlab.reading._sources import BYTES_PER_ENTRY, HEAD_ROWS, Source, as_text


def padded(rows: list[list[str]], width: int = 0) -> np.ndarray:
    """An array, in which the short rows end in blanks."""
    width = max(width, *map(len, rows), 1)
    return np.array([row + [""] * (width - len(row)) for row in rows], object).reshape(-1, width)


def text_rows(source: Source, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and the text of each row that is not empty."""
    text = str.strip if source.separator else as_text
    rows = (list(map(text, row)) for row in islice(source.rows(), skip, None))
    return ((number, row) for number, row in enumerate(rows, skip) if any(row))


def text_table(source: Source, most: int | None = None) -> tuple[list[int], np.ndarray]:
    """The same as an array, as far as it fits in memory."""
    numbers, rows, width, n_characters = list[int](), [], 0, 0
    for number, row in islice(text_rows(source), most):
        numbers.append(number)
        rows.append(row)
        width, n_characters = max(width, len(row)), n_characters + len("".join(row))
        n_bytes = BYTES_PER_ENTRY * len(rows) * (width + 2) + n_characters
        source.options.check_size(source.path, n_bytes)
    return numbers, padded(rows)


class Grid:
    """The header and the first rows of a table, without its title and its empty columns."""

    def __init__(self, source: Source, most: int | None = HEAD_ROWS) -> None:
        self.source, name = source, source.path.name
        numbers, rows = text_table(source, most)
        if min(rows.shape) < 2:
            raise InputError(f"{name} holds no table: it needs a header, and rows below it.")
        if source.separator == " ":
            _clear_hashes(rows)
        if start := _header_row(rows[:HEAD_ROWS]):
            title = examples(" ".join(filter(None, row))[:60] for row in rows[:start])
            source.options.notes.append(f"Skipped {title} above the header.")
        self.width, self.skip = rows.shape[1], numbers[start] + 1
        self.columns = np.flatnonzero((rows[start:] != "").any(axis=0))
        self.header, self.rows = rows[start, self.columns], rows[start + 1 :, self.columns]
        if most and (blank := self.columns[list(map(MISSING.issuperset, self.rows.T))]).size:
            # A column of remarks may begin anywhere, so its first rows are sought.
            later = (padded([row], self.width)[0] for _, row in text_rows(source, numbers[-1] + 1))
            filling = (row[self.columns] for row in later if not MISSING.issuperset(row[blank]))
            self.rows = np.vstack([self.rows, *islice(filling, most)])
        # R leaves out the heading above the row names, so its header is one short.
        names_have_heading = is_heading(self.header[0]) and self.rows[0, 1][:1].isdigit()
        is_short = self.header[0] and not self.header[-1]
        if is_short and (self.rows[0, 0].isdigit() or not names_have_heading):
            self.header = np.roll(self.header, 1)

    def add_header(self, header: list[str]) -> None:
        """Name the columns of a file whose first row holds values."""
        self.rows, self.header = np.vstack([self.header, self.rows]), np.array(header, object)
        self.skip -= 1

    def drop_header(self) -> np.ndarray:
        """Take the next row as the header, and return the old one."""
        old, self.header, self.rows = self.header, self.rows[0], self.rows[1:]
        self.skip += 1
        return old


def _clear_hashes(rows: np.ndarray) -> None:
    """Rows that start with "# " are remarks, but numpy.savetxt writes its header so too."""
    if not (n_marked := np.argmin(rows[:, 0] == "#")):
        return
    below = rows[n_marked : n_marked + 2]
    places_of_numbers = {tuple(is_number(e) or e in MISSING for e in row) for row in below}
    n_remarks = n_marked if len(places_of_numbers) > 1 else n_marked - 1  # is a header below?
    rows[n_marked - 1] = np.append(rows[n_marked - 1, 1:], "")
    rows[:n_remarks, 1:] = ""


def _header_row(rows: np.ndarray) -> int:
    """The first row that is about as wide as the table."""
    filled = rows != ""
    counts, lower_half = filled.sum(axis=1), slice(len(rows) // 2, None)
    width, corner = counts[lower_half].max(), filled[lower_half].any(axis=0).argmax()
    first = int(np.argmax(counts >= min(width - 1, 0.8 * width)))
    # A title can be as wide as that, so a row that starts like a header is preferred.
    for row in range(first + 1, min(first + 10, len(rows))):
        left, right = rows[row, corner], rows[row, corner + width - 1]
        headed = is_heading(left) or (width == 2 and (not left or is_annotation(right)))
        if headed and width not in counts[:row] and counts[row] >= width - (not left):
            return row
    return first
