"""Reading the report's input, choosing its cells, and describing their quality."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import datasets, gate
from critlab._run.record import checksum
from critlab.errors import CritlabWarning, InputError
from critlab.reading import read
from critlab.report import disk
from critlab.report.page import listed


@dataclass
class Cells:
    adata: AnnData  # the cells to analyse
    quality: pd.DataFrame  # every cell of the input, with the reason why it was left out, if any
    options: dict[str, Any]  # layer, scale and species
    source: str
    found: str  # what the values are
    checksums: dict[str, str]
    notes: list[str]
    layer: str | None  # as the user named it
    filters: dict[str, int]  # each reason to leave a cell out, and how many went for it
    on_disk: bool

    @property
    def symbols(self) -> pd.Series:
        return pd.Series(
            gate.symbols(self.adata.var, self.options["species"]), self.adata.var_names
        )


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Collect critlab's warnings, which a reader of the page would otherwise never see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CritlabWarning)
        yield
    said = [str(found.message) for found in caught if found.category is CritlabWarning]
    notes[:] = dict.fromkeys([*notes, *said])


def _quality(adata: AnnData, values: gate.Expression, species: str | None) -> pd.DataFrame:
    is_mito = gate.is_mitochondrial(gate.symbols(values.var, species))
    mito = 100 * values.share(is_mito) if is_mito.any() else np.full(adata.n_obs, np.nan)
    if np.isnan(mito).all() and "pct_counts_mt" in adata.obs:  # scanpy's name for it
        mito = adata.obs["pct_counts_mt"].to_numpy(dtype=float)
    total = values.totals if values.scale == "linear" else np.nan
    columns: dict[str, Any] = {"depth": values.counts.totals if values.counts else total}
    columns |= {"detected_genes": values.detected, "mito_percent": mito, "left_out": ""}
    return pd.DataFrame(columns, index=adata.obs_names.rename("cell"))


def load(
    files: Sequence[str] | str | Path = (),
    *,
    obs: str | None = None,
    reading: Mapping[str, Any] | None = None,
    select: Mapping[str, Sequence[str]] | None = None,
    max_mito: float | None = None,
    layer: str | None = None,
    scale: str = "auto",
    species: str | None = None,
) -> Cells:
    """Read the files, or the myoblasts if there are none, and keep the cells asked for."""
    paths = [Path(file) for file in ([files] if isinstance(files, str | Path) else files)]
    if not paths and (obs or reading):
        raise InputError("--obs and the options for reading need a FILE. Give one.")
    notes, reading = list[str](), reading or {}
    is_h5ad = [path.suffix.lower() for path in paths] == [".h5ad"]
    on_disk = is_h5ad and disk.should_stay(paths[0], layer, reading.get("max_gb"))
    with noting(notes):
        if paths:
            adata = read(paths, obs=obs, on_disk=on_disk, **reading)
            names = [path.name for path in paths]
            source = listed(names) if len(names) < 4 else f"{len(names)} files ({names[0]} ...)"
            sums = {str(path): checksum(path) for path in [*paths, *([Path(obs)] if obs else [])]}
        else:
            adata, source = datasets.myoblasts(), "the bundled myoblasts (Trapnell et al. 2014)"
            sums = {
                "the myoblast matrix": hashlib.sha256(
                    adata.to_df().to_numpy().tobytes()
                ).hexdigest()
            }
        notes += list(adata.uns.get("critlab", {}).get("reading", []))
        used = layer
        if layer == "raw" and layer not in adata.layers and adata.raw is not None:
            # So that the tables list all of its genes.
            raw, used = adata.raw, None
            adata = AnnData(raw.X, adata.obs, raw.var, adata.uns, obsm=dict(adata.obsm))
        values = gate.expression(adata, layer=used, scale=scale, allow_negative=True)
    quality, filters = _quality(adata, values, species), dict[str, int]()

    def leave_out(unwanted: Any, reason: str) -> None:
        unwanted = unwanted & (quality["left_out"] == "")
        filters[reason] = count = unwanted.sum()
        if count:
            quality.loc[unwanted, "left_out"] = reason
            notes.append(f"{count:,} cell(s) were left out: {reason}.")

    for column, wanted in (select or {}).items():
        labels = gate.column(adata, column)
        listed_labels = np.atleast_1d(np.array(wanted, object))
        wanted = [
            gate.find_label(f"--select {column}", n, labels.categories) for n in listed_labels
        ]
        leave_out(~labels.isin(wanted), f"{column} is not {' or '.join(wanted)}")
    if max_mito is not None:
        if quality["mito_percent"].isna().all():
            raise InputError(
                "--max-mito needs mitochondrial genes (MT-) with counts or other linear values, "
                "or a column pct_counts_mt. These data have neither."
            )
        leave_out(quality["mito_percent"] > max_mito, f"over {max_mito:g}% mitochondrial")
    kept = (quality["left_out"] == "").to_numpy()
    if not kept.any():
        raise InputError("No cell is left. Loosen --select or --max-mito.")
    if on_disk:
        adata = disk.subset(adata, used, kept)
    elif not kept.all():
        adata = adata[kept].copy()
    options = {"layer": used, "scale": values.scale, "species": species}
    return Cells(
        adata, quality, options, source, values.found, sums, notes, layer, filters, on_disk
    )
