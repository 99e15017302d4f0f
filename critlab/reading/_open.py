"""Opening a file: unpacking it within the memory limit, and explaining why that failed."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pandas.errors import ParserError
from tqdm import tqdm

from critlab.errors import InputError
from critlab.reading._options import Options

PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
# What a file is, its endings, how it begins, and the cure.
FOREIGN = [
    ("a spreadsheet", ".xls .xlsb .ods", rb"\xd0\xcf\x11\xe0", "Save it as .xlsx or .csv"),
    ("a data frame", ".parquet .feather .pkl", rb"PAR1\x15|ARROW1", "Save it as .csv"),
    ("an R package's own", ".qs .qs2 .h5seurat", None, "Save it with saveRDS()"),
    ("Loom", ".loom", None, "Install loompy, and run anndata.io.read_loom(path).write_h5ad(...)"),
    ("MuData", ".h5mu", rb"MuData \(", "Save its RNA: mudata.read_h5mu(path)['rna'].write(...)"),
    ("sequencing reads", ".bam .sam .fastq .fq", rb"BAM\x01", "Count the reads by gene first"),
    ("an archive", ".zip .tar .tgz .zst .7z .rar", rb".{257}ustar[\0 ]", "Unpack it"),
    ("a web page", "", rb"\s*<(?i:!doctype html|html|\?xml)", "Download the data file itself"),
    ("a Git LFS pointer", "", rb"version https://git-lfs", "Fetch the data with git lfs pull"),
]


def suffix(path: Path) -> str:
    """The ending that tells the format, in lower case and without .gz."""
    return Path(re.sub(r"(\.gz|\.bz2|\.xz)+$", "", path.name.lower())).suffix


def is_litter(path: Path) -> bool:
    """Whether macOS or Windows left this file among the user's."""
    return path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")


class Unpacked(io.RawIOBase):
    """A file's unpacked bytes. Each counts as `cost` bytes of memory until it is released."""

    def __init__(self, path: Path, options: Options, cost: float = 1) -> None:
        self.path, self.options, self.cost, self.n_bytes = path, options, cost, 0
        self.stack, self.size = ExitStack(), path.stat().st_size
        bar = tqdm(
            total=self.size, desc=path.name, leave=False, delay=2, disable=None, unit_scale=True
        )
        self.bar = self.stack.enter_context(bar)
        self.file = self.stream = self.stack.enter_context(path.open("rb"))
        for _ in range(2):  # browsers add and remove gzip without renaming the file
            for mark, packer in PACKERS.items():
                if self.stream.peek(len(mark)).startswith(mark):
                    self.stream = self.stack.enter_context(packer.open(self.stream))
                    break

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if n_new := self.stream.readinto(buffer):
            self.n_bytes += n_new
            self.bar.update(self.file.tell() - self.bar.n)
            share_read = self.file.tell() / self.size
            self.options.check_size(self.path, self.cost * self.n_bytes, share_read)
        return n_new

    def release(self) -> None:
        self.n_bytes = 0

    def close(self) -> None:
        self.stack.close()


def first_bytes(path: Path) -> bytes:
    """How the file begins, unless it is empty or in a format that we do not read."""
    with Unpacked(path, Options(), cost=0) as stream:
        start = stream.read(512) or b""
    for what, endings, beginning, cure in FOREIGN:
        if suffix(path) in endings.split() or beginning and re.match(beginning, start, re.DOTALL):
            raise foreign(path, what, cure)
    if not start:
        raise InputError(f"{path.name} is empty. Download or copy it again.")
    return start


def foreign(path: Path, what: str, cure: str) -> InputError:
    return InputError(f"{path.name} is in a format that critlab does not read ({what}). {cure}.")


@contextmanager
def explained(path: Path, encoding: str) -> Iterator[None]:
    """Turn the ways in which reading `path` can fail into one line."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the working folder.")
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(
            f"The memory ran out while reading {path.name}. Use fewer cells."
        ) from error
    except ParserError as error:
        raise InputError(
            f"{path.name} is cut short, a row is too long, or a quotation mark is never closed "
            f"({str(error).strip()}). Download it again, or correct that row."
        ) from error
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not text in the encoding {encoding}, or its download broke off. Save "
            "it as UTF-8, or name its encoding with encoding= (--encoding): cp1252, utf-16 ..."
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path.name} could not be read ({detail}). Check that it is complete and that its "
            "ending matches its format."
        ) from error
