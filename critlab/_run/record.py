"""Which files of a folder critlab wrote. It replaces or removes no others."""

import hashlib
import json
from pathlib import Path

from critlab.errors import InputError


def record_in(folder: Path, kind: str) -> Path:
    """Each kind of result has a record of its own, so that kinds can share a folder."""
    return folder / f".critlab-{kind}.json"


def checksum(path: Path) -> str:
    """A file's SHA-256; for a folder, that of its files' checksums in the order of their names."""
    if path.is_dir():
        members = sorted(path.iterdir(), key=lambda member: member.name)
        return hashlib.sha256("".join(map(checksum, members)).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(folder: Path, kind: str) -> dict[str, str]:
    """The checksum of each file of the last run that is still there."""
    record = record_in(folder, kind)
    try:
        entries = json.loads(record.read_bytes()).items() if record.exists() else []
    except (ValueError, AttributeError) as error:
        cause = f"{record}, the list of earlier results, is damaged"
        raise InputError(f"{cause}. Choose another folder (--out).") from error
    # Neither a link nor a name with ".." may lead out of the folder.
    return {
        name: written
        for name, written in entries
        if (path := folder / name).is_file() and path.resolve().is_relative_to(folder.resolve())
    }
