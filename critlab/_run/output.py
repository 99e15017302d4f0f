"""Writing result files without harming earlier ones."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from critlab.errors import InputError


def _as_text(value: object) -> object:
    # A spreadsheet runs a cell that starts like a formula; a leading quote keeps it text.
    if not (isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))):
        return value
    return "'" + value if pd.isna(pd.to_numeric(value, errors="coerce")) else value


def write_csv(table: pd.DataFrame, path: Path, *, index: bool = True) -> None:
    """Write a table whose text a spreadsheet cannot take for a formula."""
    safe = table.rename(index=_as_text, columns=_as_text)
    safe.index.names = [_as_text(name) for name in safe.index.names]
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_as_text)
    safe.to_csv(path, index=index, encoding="utf-8")


@contextmanager
def results_folder(out: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """A scratch folder whose files move to `out` only if the whole block succeeds.

    With `overwrite`, files of the same names are replaced; any others in `out` stay.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{str(out)!r} is a file. Give a folder for the results (--out).")
    if not overwrite and out.exists() and any(out.iterdir()):
        raise InputError(
            f"The folder {str(out)!r} is not empty. Choose another (--out), or add --overwrite."
        )
    is_new = not out.exists()
    scratch = out.resolve() / f".unfinished-{uuid.uuid4().hex[:8]}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for path in sorted(path for path in scratch.rglob("*") if path.is_file()):
            target = out / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new and not any(out.iterdir()):
            out.rmdir()
