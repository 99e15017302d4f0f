"""Results in an AnnData: writing them without harm, and reading them back while they hold.

A result is a record in `uns[key]`. It lists the `slots` that it filled, such as "obs/ccne", so that
a later run replaces those and nothing else.
"""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import __version__
from critlab._migrations import FORMAT_VERSION, upgraded
from critlab.errors import InputError

Result = Mapping[str, Any]
Slots = dict[str, Any]  # from a name such as "obs/ccne" to what goes there

# The kinds of result, each named after a function that writes it.
DETECTOR = ("detector", "soft_mode")
POTENTIAL = ("sctc", "cytotrace", "ccat", "gene_count", "transfer")
WITH_MATRIX = ("sctc", "cytotrace", "ccat", "transfer", "gene_space")  # they record its scale


def stored(adata: AnnData, key: str) -> Result | None:
    """The record under `key` in today's format, if critlab wrote one. It may be out of date."""
    found = adata.uns.get(key)
    if not isinstance(found, Mapping) or "critlab_version" not in found:
        return None
    if found["format_version"] > FORMAT_VERSION:
        raise InputError(f"The result {key!r} was written by a newer critlab. Please upgrade.")
    return upgraded(adata, key, found)


def read(adata: AnnData, key: str, *kinds: str) -> Result:
    """The result `key`, if it is of one of these kinds and still describes these cells."""
    found = stored(adata, key)
    if found is None:
        raise InputError(f"There is no result {key!r} in uns. Run the critlab.tl function first.")
    if found["kind"] not in kinds:
        made_by = found["params"].get("detector", found["kind"])
        wanted = "a stage detector, such as ccne" if "detector" in kinds else " or ".join(kinds)
        raise InputError(f"{key!r} is a result of {made_by}, and this needs one of {wanted}.")
    if not _same_cells(adata, found):
        raise InputError(
            f"The cells or their labels have changed since {key!r} was run, so it does not "
            "describe them. Run it again on these cells."
        )
    return found


def write(
    adata: AnnData,
    key: str,
    kind: str,
    params: Mapping[str, Any],
    slots: Slots,
    *,
    copy: bool = False,
    **record: Any,
) -> AnnData | None:
    """Replace the result `key`: whole or, if anyone else's data are in the way, not at all.

    Returns the changed copy, if one was asked for. `params` that are None are not stored.
    """
    if not key or "/" in key:
        raise InputError(f"key_added must be a name without '/'; it is {key!r}.")
    read_from = [f"obs/{name}" for name in _columns_read(params)]
    outdated = _with_dependants(adata, key)
    for slot in [f"uns/{key}", *slots]:
        if slot in read_from or _exists(adata, slot) and slot not in outdated:
            place, _, name = slot.partition("/")
            raise InputError(
                f"{place}[{name!r}] already holds data of yours, which {key!r} would overwrite. "
                "Rename or delete it, or choose another key_added."
            )
    out = _destination(adata, copy)
    _delete(out, outdated - set(read_from))
    for slot, values in slots.items():
        place, _, name = slot.partition("/")
        getattr(out, place)[name] = values
    out.uns[key] = {
        "format_version": FORMAT_VERSION,
        "critlab_version": __version__,
        "kind": kind,
        "params": {name: value for name, value in params.items() if value is not None},
        "slots": list(slots),
        "cells": _checksum(out, params),
        **record,
    }
    return out if copy else None


def clear(adata: AnnData, key: str) -> None:
    """Remove the result `key`, if there is one, and every result that was computed from it."""
    _delete(adata, _with_dependants(adata, key))


def columns(adata: AnnData, place: str) -> list[str]:
    """The columns of "obs" or "var" that critlab wrote."""
    slots = {slot for found in _all_stored(adata).values() for slot in found["slots"]}
    return [name for name in getattr(adata, place) if f"{place}/{name}" in slots]


def ordering(adata: AnnData, key: str) -> Result:
    """The SCTC result `key`, or the reason why it holds no ordering."""
    found = read(adata, key, "sctc")
    if not found["decided"]:
        raise InputError(str(found["summary"]))
    return found


def with_events(adata: AnnData, key: str, *other_kinds: str) -> Result:
    """The soft mode's result `key`, unless it is from a release that listed no events."""
    found = read(adata, key, "soft_mode", *other_kinds)
    if "samples" not in found:
        raise InputError(f"{key!r} was stored by an earlier critlab, without events. Run it again.")
    return found


def left_out(stages: pd.DataFrame) -> pd.Series:
    """Which rows of a detector's table had too few cells."""
    return stages.filter(["verdict", "explanation"]).eq("too few cells").any(axis=1)


def by_stage(values: np.ndarray, index: pd.Index, labels: Iterable[str]) -> pd.DataFrame:
    """A table for `obsm` or `varm`, with a column for each stage."""
    # Column names become paths in HDF5, so a slash is stored as its look-alike.
    names = [label.replace("/", "\N{DIVISION SLASH}") for label in labels]
    names = [f"{name} " if name in (".", "_index") else name for name in names]  # reserved there
    return pd.DataFrame(values, index, names)


def gene_scores(adata: AnnData, key: str) -> pd.DataFrame:
    """A detector's scored genes by stages."""
    found = read(adata, key, *DETECTOR)
    if f"varm/{key}" not in found["slots"]:
        raise InputError(f"The result {key!r} has no gene scores. Use a detector such as ccne.")
    scores = pd.DataFrame(np.asarray(adata.varm[key]), adata.var_names, found["stages"].index)
    return scores[adata.var[f"{key}_scored"].to_numpy()]


def _all_stored(adata: AnnData) -> dict[str, Result]:
    return {key: found for key in adata.uns if (found := stored(adata, key))}


def _exists(adata: AnnData, slot: str) -> bool:
    place, _, name = slot.partition("/")
    return name in getattr(adata, place)


def _delete(adata: AnnData, slots: Iterable[str]) -> None:
    for slot in slots:
        place, _, name = slot.partition("/")
        if _exists(adata, slot):
            del getattr(adata, place)[name]


def _columns_read(params: Mapping[str, Any]) -> list[str]:
    """The columns of `obs` that a run was given."""
    keys = ("stage_key", "time_key", "batch_key", "condition_key", "fate_key")
    named = [params.get(name) for name in keys]
    covariates = params.get("covariates")
    return [name for name in [*named, *([] if covariates is None else covariates)] if name]


def _with_dependants(adata: AnnData, key: str) -> set[str]:
    """The slots of the result `key`, and of all results that were computed from those."""
    results = _all_stored(adata)
    slots, waiting = set[str](), [key] if key in results else []
    while waiting:
        name = waiting.pop()
        slots |= {f"uns/{name}", *results[name]["slots"]}
        for other, found in results.items():
            sources = {f"obs/{column}" for column in _columns_read(found["params"])}
            sources.add(f"uns/{found['params'].get('key')}")
            if sources & slots and f"uns/{other}" not in slots:
                waiting.append(other)
    return slots


def _checksum(adata: AnnData, params: Mapping[str, Any]) -> int:
    """Of the cells' names, each with the labels that the run read. Their order has no say."""
    labels = adata.obs.reindex(columns=_columns_read(params)).astype("string").fillna("")
    rows = zip(adata.obs_names.astype(str).tolist(), *labels.to_numpy().T.tolist(), strict=True)
    return sum(map(zlib.crc32, map(str.encode, map("\t".join, rows))))


def _same_cells(adata: AnnData, found: Result) -> bool:
    if "cells" in found:
        return bool(found["cells"] == _checksum(adata, found["params"]))
    return bool(adata.n_obs >= found["fewest_cells"])  # all that format 1 lets us check


def _destination(adata: AnnData, copy: bool) -> AnnData:
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    if adata.is_view and adata.isbacked:
        raise InputError("A slice of a file cannot hold results. Pass copy=True.")
    if adata.is_view:
        adata._init_as_actual(adata.copy())  # as scanpy does: the parent stays as it was
    return adata
