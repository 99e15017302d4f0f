"""Where a table comes from. A source gives its rows as text, and its numbers in chunks."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.errors import ParserError
from python_calamine import CalamineError, CalamineWorkbook

from critlab.errors import InputError, examples
from critlab.reading._open import Unpacked, first_bytes, foreign
from critlab.reading._options import Options

HEAD_ROWS = 100  # the layout is judged from these, and a chunk has at least as many
CHUNK_ENTRIES = 1_000_000
END = "\uffff"  # no character; as a last line, it is swallowed by a quote that is left open
BYTES_PER_CHARACTER = 25  # while text is being split into entries
BYTES_PER_ENTRY = 100  # of an entry that is kept as text, besides its characters; a row takes two


class TextFile:
    def __init__(self, path: Path, options: Options, separators: str = "\t;,| ") -> None:
        self.path, self.options = path, options
        with self._open() as (text, _):
            lines = list(islice((line for line in text if line.strip()[:1] not in "#"), HEAD_ROWS))
        self.separator = max(separators, key=lambda mark: _agreement(lines, mark))

    @contextmanager
    def _open(self) -> Iterator[tuple[io.TextIOWrapper, Unpacked]]:
        with Unpacked(self.path, self.options, BYTES_PER_CHARACTER) as stream:
            yield io.TextIOWrapper(io.BufferedReader(stream), self.options.encoding), stream

    def _split(self, text: io.TextIOWrapper) -> Iterator[list[str]]:
        lines = (line.replace("\t", " ") for line in text) if self.separator == " " else text
        # A file that stops after a separator lacks its last entry, which is not a blank one.
        whole = (line.removesuffix(self.separator) for line in lines)
        return csv.reader(chain(whole, [END]), delimiter=self.separator, skipinitialspace=True)

    def rows(self) -> Iterator[list[Any]]:
        with self._open() as (text, stream):
            for row in takewhile([END].__ne__, self._split(text)):
                if END in "".join(row[-1:]):
                    raise ParserError(f"in row {row[0][:30]!r}")
                if "\0" in "".join(row):
                    raise UnicodeError
                stream.release()
                yield row

    def chunks(self, skip: int, width: int, as_text: Collection[int], **numbers: Any) -> Iterator:
        with self._open() as (text, stream):
            list(islice(self._split(text), skip))
            # pandas spends time on each column of each chunk, so a large file gets larger ones.
            n_entries = max(CHUNK_ENTRIES, stream.size // 60)
            for chunk in pd.read_csv(
                text,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(width),
                index_col=False,
                converters=dict.fromkeys(as_text, str),
                chunksize=max(HEAD_ROWS, n_entries // width),
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                **numbers,
            ):
                stream.release()
                yield chunk


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines a separator cuts into the same number of fields, give or take a header."""
    unquoted = ("".join(line.split('"')[::2]) for line in lines)
    counts = Counter(line.count(separator) for line in unquoted if separator in line)
    return max((n + (marks - 1 in counts) for marks, n in counts.items()), default=0)


class Sheet:
    """A worksheet, whose numbers stay numbers."""

    separator = ""

    def __init__(self, path: Path, options: Options, rows: list[list[Any]]) -> None:
        self.path, self.options = path, options
        self._rows = [[e if type(e) in (float, int) else as_text(e) for e in row] for row in rows]

    def rows(self) -> Iterator[list[Any]]:
        return iter(self._rows)

    def chunks(self, skip: int, width: int, as_text: Collection[int], **numbers: Any) -> Iterator:
        yield pd.DataFrame(self._rows[skip:]).reindex(columns=range(width), fill_value="")


def as_text(entry: object) -> str:
    """A worksheet holds whole numbers as floats, dates with a time of day, and errors apart."""
    if isinstance(entry, float) and entry.is_integer():
        entry = int(entry)
    return str(getattr(entry, "value", entry)).strip().removesuffix(" 00:00:00")


Source = TextFile | Sheet


def open_table(path: Path, options: Options, sheet: str | None, skip: str | None = None) -> Source:
    """A text file or, of a workbook, the `sheet` or else the only other table than `skip`."""
    if not first_bytes(path).startswith(b"PK\x03\x04"):
        return TextFile(path, options)
    with Unpacked(path, options) as stream:
        workbook = io.BytesIO(stream.readall())
    members = zipfile.ZipFile(workbook).infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise foreign(path, "an archive", "Unpack it")
    options.check_size(path, 4 * sum(member.file_size for member in members))
    workbook.seek(0)
    book, tables = CalamineWorkbook.from_filelike(workbook), {}
    for name in [sheet] if sheet in book.sheet_names else book.sheet_names:
        try:
            found = book.get_sheet_by_name(name, load_merged_cells=False)
        except CalamineError as error:
            raise ValueError(f"{error}: is there a stray entry far from the table?") from error
        options.check_size(path, BYTES_PER_ENTRY * found.height * found.width)
        if min(found.height, found.width) > 1 and (name != skip or len(book.sheet_names) == 1):
            tables[name] = found
    if len(tables) != 1 or sheet not in (None, *tables):
        raise InputError(
            f"{path.name} has the sheets {examples(book.sheet_names, 20)}. Choose the expression "
            "table with sheet= (--sheet), and keep the table of cells on the only other sheet or "
            "in a file of its own."
        )
    return Sheet(path, options, tables.popitem()[1].to_python(preserve_errors=True))
