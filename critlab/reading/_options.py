"""What the caller said about a file, and what the reader has to say back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from critlab.errors import InputError, warn


def half_of_the_memory() -> float:
    """In GB: of the computer's memory, or of what `ulimit -v` leaves to this process."""
    memory, process = psutil.virtual_memory().total, psutil.Process()
    if psutil.LINUX and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        memory = min(memory, cap - process.memory_info().vms)
    return memory / 2e9


@dataclass
class Options:
    """The keywords of `read`, and the notes gathered on the way."""

    genes_in: str | None = None
    gene_column: str | None = None
    annotations: Sequence[str] | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    max_gb: float = field(default_factory=half_of_the_memory)
    on_disk: bool = False
    cells: set[str] = field(default_factory=set)  # all that may be a name in the table of cells
    notes: list[str] = field(default_factory=list)
    held: float = 0  # bytes taken by what has been read so far
    measures: dict[Path, str] = field(default_factory=dict)  # of the files that are one cell

    def warn(self, note: str) -> None:
        """Record something that was left out or is missing, and say so at once."""
        self.notes.append(note)
        warn(note)

    def check_size(self, path: Path, n_bytes: float, share_read: float = 1) -> None:
        """Refuse a file as soon as this many more bytes would pass the limit."""
        if (needed := (self.held + n_bytes) / 1e9) > self.max_gb:
            raise InputError(
                f"Reading {path.name} would take about {needed / share_read:.3g} GB of memory or "
                f"more, over the limit of {self.max_gb:.3g} GB. Use fewer cells, read an .h5ad "
                "with on_disk=True, or raise max_gb= (--max-gb)."
            )
