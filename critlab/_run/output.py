"""The one way to write results. It never harms an input, a user's file or an edited result."""

import hashlib
import json
import os
import platform
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

from critlab._run.failures import NO_ROOM
from critlab._run.record import checksum, read_record, record_in
from critlab.errors import InputError

# A process id means something only on its own computer, and a folder may be shared.
UNFINISHED = f".unfinished-{hashlib.sha256(platform.node().encode()).hexdigest()[:6]}-"
# What the report's notebook may write.
_FIGURES = ["axis", "trends", "samples", "embedding", "stages", "pseudotime", "direction"]
REPORT_FILES = ["stages.csv", "cells.csv", "genes.csv", "enrichment.csv", "results.h5ad"]
REPORT_FILES += [f"figures/{name}.{ending}" for name in _FIGURES for ending in ("pdf", "svg")]


@contextmanager
def results_folder(
    out: Path,
    kind: str,
    names: Collection[str] = (),
    inputs: Collection[Path] = (),
    overwrite: bool = False,
    add: bool = False,
) -> Iterator[Path]:
    """A scratch folder whose files all move to `out` if the block succeeds, or none does.

    With `overwrite` they take the place of the last run of this `kind`; with `add` they join it.
    Known `names` of the files let a clash be found before the work, not after it.
    """
    out = out.resolve()
    check_folder(out, kind, names, inputs, overwrite, add)
    with scratch_in(out) as scratch:
        (new := scratch / "new").mkdir()
        yield new
        files, record = sorted(filter(Path.is_file, new.rglob("*"))), record_in(new, kind)
        names = [path.relative_to(new).as_posix() for path in files]
        earlier = check_folder(out, kind, names, inputs, overwrite, add)
        checksums = {name: checksum(new / name) for name in names}
        checksums = read_record(out, kind) | checksums if add else checksums
        record.write_text(json.dumps(checksums, indent=1) + "\n", encoding="utf-8")
        leaving = {path: scratch / str(number) for number, path in enumerate(earlier)}
        move_all(leaving | {path: out / path.relative_to(new) for path in [record, *files]})


def check_folder(
    out: Path, kind: str, names: Collection[str], inputs: Iterable[Path], overwrite: bool, add: bool
) -> list[Path]:
    """Refuse to write these files to `out`, or return the earlier results that must go."""
    if not (overwrite or add) and any(out.glob("[!.]*")):
        raise InputError(
            f"The folder {out} is not empty. Choose another (--out), or add --overwrite. "
            "In the report's notebook, these are the parameters out and overwrite."
        )
    recorded = {out / n: old for n, old in read_record(out, kind).items() if n in names or not add}
    at_risk = [path for path in [*recorded, out, *out.parents] if path.exists()]
    # Only the file system knows whether two spellings, such as A.csv and a.csv, are one file.
    if harmed := [path for path in inputs if path.exists() and any(map(path.samefile, at_risk))]:
        raise InputError(f"The results would change {harmed[0]}. Choose another --out.")
    if edited := [str(path) for path, old in recorded.items() if checksum(path) != old]:
        raise InputError(
            f"Nothing was replaced, since these were edited after critlab wrote them: "
            f"{', '.join(edited)}. Rename or delete them, or choose another folder (--out)."
        )
    for target in sorted({out / name for name in names} - set(recorded)):
        _check_free(target)
    return [*recorded, *filter(Path.exists, [record_in(out, kind)])]


def _check_free(target: Path) -> None:
    own = target if os.path.lexists(target) else next(filter(Path.is_file, target.parents), None)
    if own:
        raise InputError(
            f"Nothing was saved, since critlab has no record of writing {own} and will not "
            "replace it. Rename or delete it, or choose another folder (--out)."
        )


def move_all(moves: dict[Path, Path]) -> None:
    """Move each file to a place where there is none. If one move fails, undo the others."""
    begun = []
    try:
        for source, target in moves.items():
            _check_free(target)
            begun.append((source, target))
            os.renames(source, target)
    except BaseException as error:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                os.renames(target, source)
            with suppress(OSError):  # a folder that was made for it
                target.parent.rmdir()
        if not isinstance(error, PermissionError):
            raise
        raise InputError(
            f"Nothing was saved, since {begun[-1][0].name} is locked or its folder is read-only. "
            "Close the program that has it open, or choose another folder (--out)."
        ) from error


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """A new folder in `parent` that goes at the end, as do those of runs that were killed."""
    for leftover in parent.glob(f"{UNFINISHED}[0-9]*-*"):
        if not psutil.pid_exists(int(leftover.name.split("-")[2])):
            shutil.rmtree(leftover, ignore_errors=True)
    # Not tempfile's: on Windows, a file made there stays unreadable to others once moved out.
    scratch = parent.absolute() / f"{UNFINISHED}{os.getpid()}-{uuid.uuid4().hex[:4]}"
    made = [folder for folder in scratch.parents if not folder.exists()]
    try:
        scratch.mkdir(parents=True)
        yield scratch
    except Exception as error:
        if NO_ROOM.search(str(error)):
            cure = "Free some space or quota, or choose a folder on another disk."
            raise InputError(f"There is no room to write in {parent}. {cure}") from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # they stay if results have arrived
            for folder in made:
                folder.rmdir()


def _as_text(value: object) -> object:
    # A spreadsheet runs a cell that starts like a formula; a leading quote keeps it text.
    if not (isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))):
        return value
    return "'" + value if pd.isna(pd.to_numeric(value, errors="coerce")) else value


def write_csv(table: pd.DataFrame, path: Path, *, index: bool = True) -> None:
    """Write a table whose text a spreadsheet cannot take for a formula."""
    safe = table.rename(index=_as_text, columns=_as_text).rename_axis(index=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_as_text)
    safe.to_csv(path, index=index, encoding="utf-8")
