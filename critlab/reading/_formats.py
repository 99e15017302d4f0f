"""One file or folder as AnnData, by the reader that its content calls for."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.reading import _open
from critlab.reading._disk import open_h5ad
from critlab.reading._matrix_market import find_matrix, read_matrix_market
from critlab.reading._measures import FILES_IN_A_FOLDER
from critlab.reading._options import Options
from critlab.reading._r import read_r
from critlab.reading._r_objects import is_r_file
from critlab.reading._sources import open_table
from critlab.reading._table import read_table


def read_one(path: Path, options: Options) -> AnnData:
    """Read one file or folder."""
    with _open.explained(path, options.encoding):
        if options.on_disk:
            return _from_seurat_disk(open_h5ad(path), path)
        if (path / "zarr.json").exists() or (path / ".zgroup").exists():
            import zarr

            options.check_size(path, stored_bytes(zarr.open(path, mode="r")))
            return anndata.read_zarr(path)
        if path.is_dir():
            of_a_cell = (path / name for name in FILES_IN_A_FOLDER if (path / name).exists())
            return read_one(next(of_a_cell, None) or find_matrix(path), options)
        start, ending = _open.first_bytes(path), _open.suffix(path)
        if start.startswith(b"%%MatrixMarket") or ending == ".mtx":
            return read_matrix_market(path, options)
        if is_r_file(path) or ending in (".rds", ".rda", ".rdata"):
            return read_r(path, options)
        if not start.startswith(b"\x89HDF") and ending not in (".h5ad", ".h5", ".hdf5"):
            return read_table(open_table(path, options, options.sheet))
        if h5py.is_hdf5(path):
            return _read_hdf5(path, path, options)
        with tempfile.TemporaryDirectory() as folder, _open.Unpacked(path, options) as stream:
            with (copy := Path(folder, "unpacked.h5")).open("wb") as file:
                shutil.copyfileobj(stream, file)
            return _read_hdf5(path, copy, options)


def stored_bytes(node: Any) -> int:
    if hasattr(node, "dtype"):
        return (node.size or 0) * node.dtype.itemsize
    return sum(stored_bytes(node[key]) for key in node)


def _read_hdf5(path: Path, unpacked: Path, options: Options) -> AnnData:
    with h5py.File(unpacked, "r") as file:
        options.check_size(path, stored_bytes(file))
        keys = list(file)
        matrices = [
            key for key in keys if isinstance(file[key], h5py.Group) and "barcodes" in file[key]
        ]
    if "obs" in keys and "var" in keys and "mod" not in keys:
        return _from_seurat_disk(anndata.read_h5ad(unpacked), unpacked)
    if not matrices:
        what = f"HDF5 with {examples(keys)}, which is neither AnnData nor 10x"
        raise _open.foreign(path, what, "Export it as .h5ad or a text table with its own program")
    import scanpy as sc

    if "matrix" in matrices:
        return sc.read_10x_h5(unpacked, gex_only=False)
    # Cell Ranger 2 stores each genome apart, where later versions mark each gene's genome.
    genomes = {genome: sc.read_10x_h5(unpacked, genome=genome) for genome in matrices}
    first, *others = genomes.values()
    if not all(first.obs_names.equals(other.obs_names) for other in others):
        raise InputError(
            f"{path.name} holds different cells for the genomes {examples(genomes)}. Save one: "
            f"scanpy.read_10x_h5(path, genome={matrices[0]!r}).write_h5ad(...)."
        )
    return anndata.concat(genomes, axis="var", label="genome") if others else first


def _from_seurat_disk(adata: AnnData, path: Path) -> AnnData:
    """It stores a factor's levels apart from its codes, and leaves names in a column _index."""
    with h5py.File(path, "r") as file:
        for name, levels in file.get("obs/__categories", {}).items():
            if name in adata.obs.select_dtypes("number"):
                codes = adata.obs[name].fillna(-1).astype(int).clip(-1)
                adata.obs[name] = pd.Categorical.from_codes(codes, levels.asstr()[:])
    for table in (adata.obs, adata.var, *([adata.raw.var] if adata.raw else [])):
        if "_index" in table:
            names = pd.Index(table.pop("_index").astype(str).to_numpy())
            if table.index.astype(str).str.isdigit().all():
                table.index = names
            elif not names.equals(table.index):
                table["_index_"] = names
    return adata
