"""The catalogue, and the cache that its files are downloaded into."""

import gzip
import hashlib
import io
import os
import tarfile
import tomllib
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import pooch

from critlab._run.failures import NO_ROOM
from critlab._tables import RESOURCES
from critlab.datasets._http import GONE, save, status_of, why_failed
from critlab.errors import InputError, choose

DATASETS = tomllib.loads((RESOURCES / "catalogue.toml").read_text(encoding="utf-8"))
DOWNLOADS = pd.read_csv(RESOURCES / "downloads.csv", keep_default_na=False)


def cache_folder() -> Path:
    """Where datasets are kept: ``CRITLAB_DATA`` if it is set, else the system's cache folder.

    Examples
    --------
    >>> from unittest.mock import patch
    >>> with patch.dict("os.environ", CRITLAB_DATA="class-data"):
    ...     print(cl.datasets.cache_folder())
    class-data
    """
    return Path(os.environ.get("CRITLAB_DATA") or pooch.os_cache("critlab")).expanduser()


def files_of(name: str) -> dict[Path, pd.Series]:
    """Each file's place in the cache, and its row of downloads.csv."""
    choose("name", name, DATASETS)
    rows = DOWNLOADS[DOWNLOADS["dataset"] == name]
    return {cache_folder() / name / row["file"]: row for _, row in rows.iterrows()}


def _receive(row: pd.Series, urls: str, output: str, _: pooch.Pooch) -> None:
    """A downloader for pooch: one file, or the parts of the zip archive that holds it."""
    path = Path(output)
    path.unlink()  # pooch's own file is for its owner alone, and a class shares its cache
    with path.open("wb") as file:
        for url in urls.split():
            save(url, file)
    if member := row["archive_member"]:
        pooch.hashes.hash_matches(output, row["archive_sha256"] or None, strict=True)
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            names = [name for name in archive.namelist() if f"/{name}".endswith(f"/{member}")]
            path.write_bytes(archive.read(names[0] if names else member))
    if not row["sha256"]:
        _check_whole(path, row)


def _check_whole(path: Path, row: pd.Series) -> None:
    """Most deposits have no published checksum, so their own structure has to vouch for them."""
    if not (size := path.stat().st_size):
        raise ValueError("it is empty")
    if row["git_blob"]:
        if hashlib.sha1(b"blob %d\0" % size + path.read_bytes()).hexdigest() != row["git_blob"]:
            raise ValueError("its checksum is wrong")
    elif row["file"].endswith(".gz"):
        with gzip.open(path) as packed:
            packed.seek(0, os.SEEK_END)
    elif row["file"].endswith(".tar"):
        with tarfile.open(path) as archive:
            for member in filter(lambda member: member.name.endswith(".gz"), archive):
                gzip.GzipFile(fileobj=archive.extractfile(member)).seek(0, os.SEEK_END)
            # A tar file cut between two members reads well, but lacks its closing empty blocks.
            if size < archive.offset + 2 * tarfile.BLOCKSIZE:
                raise ValueError("it ends too soon")


def _cure(row: pd.Series, target: Path, error: Exception) -> str:
    if NO_ROOM.search(str(error)) or isinstance(error, PermissionError):
        return f"Free some space or get write access to {target.parent}, or set CRITLAB_DATA."
    source = "the zip archive " * bool(row["archive_member"]) + " + ".join(row["url"].split())
    cure = f"Get it from {source} or from another cache, and save it as {target}."
    if status_of(error) in GONE and (deposit := DATASETS[row["dataset"]].get("deposit")):
        cure += f' Or use the study\'s full data: set dataset = "{deposit}" in its chapter.'
    return cure


def download(name: str) -> list[Path]:
    """Bring a dataset's files into the cache, unless they are there already.

    A file takes its place only once it is whole and checked.

    Parameters
    ----------
    name
        A dataset of the catalogue.

    Returns
    -------
    The paths of its files. A bundled dataset has none.

    Examples
    --------
    >>> cl.datasets.download("myoblasts")
    []
    """
    files = files_of(name)
    for target, row in files.items():
        registry, urls = {target.name: row["sha256"] or None}, {target.name: row["url"]}
        cache = pooch.create(target.parent, "", registry=registry, urls=urls)
        try:
            cache.fetch(target.name, downloader=partial(_receive, row))
        except Exception as error:  # each library has errors of its own for a damaged file
            lack = "fails its checksum" if target.exists() else "is not in the cache"
            raise InputError(
                f"{target.name} {lack}, and downloading it failed: {why_failed(error)}. "
                + _cure(row, target, error)
            ) from error
    return list(files)


def is_cached(name: str) -> bool:
    """Whether a dataset can be loaded without a download.

    Examples
    --------
    >>> cl.datasets.is_cached("myoblasts")
    True
    """
    return all(
        path.is_file() and pooch.hashes.hash_matches(str(path), row["sha256"] or None)
        for path, row in files_of(name).items()
    )


def catalogue() -> pd.DataFrame:
    """Every dataset that has a loader.

    Returns
    -------
    One row per dataset, indexed by name: ``kind`` (bundled, pinned or deposit), ``study``,
    ``species``, ``cells`` and ``genes`` (missing where nobody has published them), and ``cached``.

    Examples
    --------
    >>> cl.datasets.catalogue()["kind"].value_counts().to_dict()
    {'pinned': 17, 'deposit': 9, 'bundled': 1}
    """
    table = pd.DataFrame(
        list(DATASETS.values()),
        index=pd.Index(list(DATASETS), name="name"),
        columns=["kind", "study", "species", "cells", "genes"],
    )
    table["cached"] = [is_cached(name) for name in DATASETS]
    return table.astype({"cells": "Int64", "genes": "Int64"})
