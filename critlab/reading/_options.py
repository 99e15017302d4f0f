"""What the caller said about a file, and what the reader has to say back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from critlab.errors import InputError, warn


@dataclass
class Options:
    """The keywords of `read`, and the notes gathered on the way."""

    genes_in: str | None = None
    gene_column: str | None = None
    annotations: Sequence[str] | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    max_gb: float | None = None
    notes: list[str] = field(default_factory=list)
    held: float = 0  # bytes taken by the files already read

    def warn(self, note: str) -> None:
        """Record something that was left out or is missing, and say so at once."""
        self.notes.append(note)
        warn(note)

    def check_size(self, path: Path, n_bytes: float, cure: str) -> None:
        """Refuse a file that needs more memory than is allowed, before it is loaded."""
        limit = psutil.virtual_memory().total / 2e9 if self.max_gb is None else self.max_gb
        needed = (self.held + n_bytes) / 1e9
        if needed > limit:
            raise InputError(
                f"Reading {path.name} would take about {needed:.3g} GB of memory, over the limit "
                f"of {limit:.3g} GB. {cure}, or raise max_gb= (--max-gb)."
            )
