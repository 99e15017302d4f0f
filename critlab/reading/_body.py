"""The rows of a table, parted into expression values and the text that describes them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from critlab.errors import InputError, examples
from critlab.reading import _names, _numbers
from critlab.reading._grid import Grid, padded
from critlab.reading._sources import as_text
from critlab.reading._storage import compact, stacked

EXACT_DIGITS = 15  # pandas' fast way to read a number is exact up to so many
NO_MARK = "\a"  # as the decimal mark, it makes pandas leave 1.234 and 1,234 as text
BYTES_PER_VALUE, BYTES_PER_ROW = 20, 300


class Body:
    """pandas reads the numbers. A row in which it finds anything else is read again as text."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.source, self.options = grid, grid.source, grid.source.options
        self.name, self.decimal = self.source.path.name, self.options.decimal
        self.asked = {*(self.options.annotations or ()), self.options.gene_column or ""} - {""}
        self.is_text = self._is_named(grid.header) | _mostly_words(grid.rows)
        self.is_text[0] |= _holds_names(grid.header[0], grid.rows[:, 0])
        self.columns = grid.columns[~self.is_text]
        has_unnamed = (grid.rows[:, ~self.is_text & (grid.header == "")] != "").any(axis=1)
        if has_unnamed.any():
            raise self._unnamed(grid.rows[has_unnamed.argmax(), 0])
        self.blocks, text, is_odd = self._read()
        is_named = np.zeros(len(text), bool)
        if self.is_text[0]:
            is_named = self._is_named(text[:, 0]) & _names.is_unique(text[:, 0])
        self.text_rows: list[np.ndarray] = []
        self.is_data = self._read_again(is_odd | is_named, is_named)
        self.text_columns = text[self.is_data].T
        if unknown := self.asked - {*grid.header, *(row[0] for row in self.text_rows)}:
            raise InputError(
                f"{self.name} has no column named {examples(sorted(unknown))}. "
                f"Its header begins {examples(grid.header, 8)}."
            )
        if self.is_text.all() or not self.is_data.any():
            raise InputError(
                f"{self.name} holds no expression values. If it describes the cells, give it as "
                "obs= (--obs) beside the expression file."
            )

    def _is_named(self, labels: np.ndarray) -> np.ndarray:
        return _names.annotations_among(labels) | [name in self.asked for name in labels]

    def _settle_decimal_mark(self, spellings: np.ndarray) -> None:
        if not self.decimal and any(map(_numbers.has_mark, spellings)):
            wanted = set(self.columns)
            rows: Iterator[list] = islice(self.source.rows(), self.grid.skip, None)
            rows = (row for row in rows if row and not _names.is_annotation(str(row[0])))
            entries = (entry for row in rows for i, entry in enumerate(row) if i in wanted)
            # Among whole numbers, 1.590 may be over a thousand.
            has_whole = any(str(entry).lstrip("0").isdigit() for entry in spellings)
            may_group = self.source.separator == ";" or (has_whole and self.source.separator != ",")
            self.decimal = _numbers.decimal_mark(entries, may_group)

    def _read(self) -> tuple[list, np.ndarray, np.ndarray]:
        """The values in blocks, the text columns, and which rows hold more than numbers."""
        grid, spellings = self.grid, pd.unique(self.grid.rows[:, ~self.is_text].ravel())
        if self.source.separator:
            self._settle_decimal_mark(spellings)
        numbers = {"decimal": self.decimal or NO_MARK}
        if max(map(len, spellings), default=0) > EXACT_DIGITS:  # the exact way heeds only points
            exact = {"float_precision": "round_trip"}
            numbers = exact if self.decimal == "." else {"decimal": NO_MARK}
        named, width = grid.columns[self.is_text].tolist(), grid.width + 1
        unnamed = np.setdiff1d(range(width), grid.columns)
        blocks, texts, odd = [], [], []
        for chunk in self.source.chunks(grid.skip, width, named, **numbers):
            values = self._values(chunk[self.columns])
            odd.append(np.isnan(values).any(axis=1) | (chunk[unnamed] != "").any(axis=1))
            texts.append(chunk[named].map(as_text).to_numpy(object))
            blocks.append(compact(values))
            self.options.held += BYTES_PER_VALUE * np.count_nonzero(values)
            self.options.held += BYTES_PER_ROW * len(chunk) + sum(map(len, texts[-1].flat))
        return blocks, np.vstack(texts), np.concatenate(odd)

    def _values(self, chunk: pd.DataFrame) -> np.ndarray:
        """NaN for whatever is no number."""
        is_spelt = np.array([dtype.kind not in "iuf" for dtype in chunk.dtypes], bool)
        if not is_spelt.any():
            return chunk.to_numpy()
        values = np.empty(chunk.shape)
        values[:, ~is_spelt] = chunk.loc[:, ~is_spelt]
        entries = chunk.loc[:, is_spelt].to_numpy(object).ravel()
        codes, spellings = pd.factorize(entries, use_na_sentinel=False)
        self._settle_decimal_mark(spellings)
        numbers = np.array([_numbers.number(entry, self.decimal or ".") for entry in spellings])
        values[:, is_spelt] = numbers[codes].reshape(len(chunk), -1)
        return values

    def _read_again(self, is_odd: np.ndarray, is_named: np.ndarray) -> np.ndarray:
        """Fill `text_rows`, refuse faulty rows, and return which rows hold expression."""
        is_data, remarks, grid = np.ones(len(is_odd), bool), list[str](), self.grid
        end = grid.skip + np.flatnonzero(is_odd).max(initial=-1) + 1
        for i, entries in enumerate(islice(self.source.rows(), grid.skip, end)):
            if not is_odd[i]:
                continue
            row = padded([list(map(as_text, entries))], grid.width)[0]
            label, is_short = row[grid.columns[0]], len(entries) <= max(self.columns, default=0)
            if np.count_nonzero(row) > np.count_nonzero(text := row[grid.columns]):
                raise self._unnamed(label)
            is_stub = is_short and not is_named[i] and re.fullmatch(r"\w[\w.|-]*", label)
            if not any(text[1:]) and not is_stub:
                is_data[i] = False
                remarks.append(label)
            elif is_named[i] or self._is_labels(label, text[~self.is_text]):
                is_data[i] = False
                self.text_rows.append(text)
            elif is_short:
                raise InputError(
                    f"{self.name} is cut short: the line of {label!r} has {len(entries)} of the "
                    f"{len(text)} entries. Download it again, or complete or delete that line."
                )
            else:
                self._check_numbers(label, entries)
        if remarks := list(filter(None, remarks)):
            self.options.warn(f"{self.name}: left out rows with no values: {examples(remarks)}.")
        return is_data

    def _unnamed(self, label: str) -> InputError:
        return InputError(
            f"{self.name} has a column of values with no name, in row {label!r}. Name it or "
            "delete it, and check that no row has more entries than the header."
        )

    def _is_labels(self, label: str, values: np.ndarray) -> bool:
        """A gene's only value is no label, even if it is a word."""
        return _mostly_words(values[:, None])[0] and (len(values) > 1 or not _names.is_gene(label))

    def _check_numbers(self, label: str, entries: list[Any]) -> None:
        for column, heading in zip(self.columns, self.grid.header[~self.is_text], strict=True):
            value = _numbers.number(entries[column], self.decimal or ".")
            text = as_text(entries[column])
            if np.isnan(value) and _numbers.is_number(text):
                raise _numbers.doubt(f"the table mixes decimal marks, as in {text!r}")
            if np.isnan(value) and text not in _numbers.MISSING:
                raise InputError(
                    f"{self.name}: {text!r} in row {label!r}, column {heading!r} is not a number. "
                    "Correct it or, if the column is not expression, name it in annotations= "
                    "(--annotation)."
                )

    def matrix(self, chosen: np.ndarray, turn: bool) -> np.ndarray | sparse.csr_matrix:
        """These columns of values, as rows if `turn`."""
        ends = np.cumsum([block.shape[0] for block in self.blocks])
        pairs = zip(self.blocks, np.split(self.is_data, ends[:-1]), strict=True)
        blocks = [b if kept.all() and chosen.all() else b[kept][:, chosen] for b, kept in pairs]
        return stacked(blocks, turn)


def _mostly_words(text: np.ndarray) -> np.ndarray:
    """Which columns hold more words than numbers."""
    codes, spellings = pd.factorize(text.ravel())
    votes = [-1 if _numbers.is_number(s) else s not in _numbers.MISSING for s in spellings]
    return np.array(votes)[codes].reshape(text.shape).sum(axis=0) > 0


def _holds_names(heading: str, column: np.ndarray) -> bool:
    """Whether the first column names the rows, though its entries may be numbers."""
    are_ids = all(entry.isdigit() for entry in column) and len(set(column)) == len(column)
    return not heading or (are_ids and not _names.is_gene(heading))
