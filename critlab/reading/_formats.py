"""One file or folder as AnnData, by the reader that its format calls for."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import anndata
import h5py
import pandas as pd
import scipy.io
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.reading._grid import suffix
from critlab.reading._options import Options
from critlab.reading._table import read_table

HDF5 = (".h5ad", ".h5", ".hdf5")
TOO_LARGE = "Leave it on disk with anndata.read_h5ad(path, backed='r'), save a subset of the cells"
CONVERT_FIRST = {
    (".rds", ".rda", ".rdata", ".robj", ".qs", ".h5seurat"): (
        "Export the counts and cells from R, as 'Your own data' in the book shows"
    ),
    (".xls", ".ods", ".numbers"): "Save it as .xlsx or .csv",
    (".loom",): "Convert it with anndata.io.read_loom(path).write_h5ad(...)",
    (".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z", ".rar"): "Unpack it",
}


@contextmanager
def explained(path: Path, encoding: str) -> Iterator[None]:
    """Turn the ways in which reading `path` can fail into short messages."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the working folder.")
    for endings, cure in CONVERT_FIRST.items():
        if suffix(path) in endings:
            raise InputError(f"{path.name} is in a format that critlab does not read. {cure}.")
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not text in the encoding {encoding}. Save it as UTF-8, or name its "
            "encoding with encoding= (--encoding), such as cp1252 or utf-16."
        ) from error
    except (OSError, EOFError, ValueError, LookupError, TypeError, BadZipFile, zlib.error) as error:
        detail = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path.name} could not be read ({detail}). Check that it is complete and that its "
            "ending matches its format."
        ) from error


def read_one(path: Path, options: Options, cells: Set[str]) -> AnnData:
    """Read one file or folder."""
    with explained(path, options.encoding):
        if (path / "zarr.json").exists() or (path / ".zgroup").exists():
            import zarr

            options.check_size(path, _stored_bytes(zarr.open(path, mode="r")), TOO_LARGE)
            return anndata.read_zarr(path)
        if path.is_dir() or suffix(path) == ".mtx":
            return _only_genes(_read_10x_folder(path, options), path, options)
        if suffix(path) not in HDF5:
            return read_table(path, options, cells)
        if path.suffix.lower() != ".gz":
            return _read_hdf5(path, options)
        options.check_size(path, path.stat().st_size, TOO_LARGE)
        with tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, path.stem)
            with gzip.open(path) as source, unpacked.open("wb") as target:
                while block := source.read(2**24):
                    target.write(block)
                    options.check_size(path, target.tell(), TOO_LARGE)
            return _read_hdf5(unpacked, options)


def _stored_bytes(node: Any) -> int:
    if hasattr(node, "dtype"):
        return (node.size or 0) * node.dtype.itemsize
    return sum(_stored_bytes(node[key]) for key in node)


def _read_hdf5(path: Path, options: Options) -> AnnData:
    with h5py.File(path, "r") as file:
        options.check_size(path, _stored_bytes(file), TOO_LARGE)
        is_anndata = "obs" in file and "var" in file
    if is_anndata:
        return anndata.read_h5ad(path)
    import scanpy as sc

    return _only_genes(sc.read_10x_h5(path, gex_only=False), path, options)


def _read_10x_folder(path: Path, options: Options) -> AnnData:
    # scanpy's reader needs Cell Ranger's exact names and compression, which GEO rarely keeps,
    # and it reads the names NA and 007 as a missing value and 7.
    found = sorted([*path.glob("*.mtx"), *path.glob("*.mtx.gz")]) if path.is_dir() else [path]
    if len(found) != 1:
        raise InputError(
            f"{path} is not the folder of one 10x matrix: it holds "
            f"{examples(entry.name for entry in found or sorted(path.iterdir()))}. "
            "Give the folder or file that you mean, or several of them, one per stage."
        )
    matrix = found[0]
    prefix = matrix.name.removesuffix(".gz").removesuffix(".mtx").removesuffix("matrix")

    def beside(*kinds: str) -> pd.DataFrame:
        for name in (f"{prefix}{kind}.tsv{gz}" for kind in kinds for gz in (".gz", "")):
            if (file := matrix.with_name(name)).exists():
                return pd.read_csv(
                    file, sep="\t", header=None, dtype=object, na_filter=False,
                    encoding=options.encoding,
                )  # fmt: skip
        raise InputError(f"{matrix.name} needs {prefix}{kinds[0]}.tsv(.gz) in the same folder.")

    genes, barcodes = beside("features", "genes"), beside("barcodes")
    n_genes, n_cells, n_entries, *_ = scipy.io.mminfo(matrix)
    options.check_size(path, 32 * n_entries, "Use Cell Ranger's filtered matrix, keep fewer cells")
    if (n_genes, n_cells) != (len(genes), len(barcodes)):
        raise InputError(
            f"{matrix.name} has {n_genes} rows and {n_cells} columns, but the files beside it "
            f"list {len(genes)} genes and {len(barcodes)} barcodes. They must come from one "
            "run, with genes in rows and no header lines."
        )
    var = genes.rename(columns={0: "gene_ids", 2: "feature_types"})
    var = var.filter(["gene_ids", "feature_types"]).set_axis(genes.get(1, genes[0]).to_numpy())
    counts = anndata.io.read_mtx(matrix, dtype="float64").X.T.tocsr()
    return AnnData(counts, obs=pd.DataFrame(index=barcodes[0].to_numpy()), var=var)


def _only_genes(adata: AnnData, path: Path, options: Options) -> AnnData:
    """Leave out antibodies, guides and peaks, whose counts would distort each cell's total."""
    kinds = adata.var.get("feature_types")
    if kinds is None or (is_gene := kinds == "Gene Expression").all() or not is_gene.any():
        return adata
    options.warn(
        f"{path.name}: left out {(~is_gene).sum()} features that are not gene expression "
        f"({examples(kinds[~is_gene].unique())})."
    )
    return adata[:, is_gene.to_numpy()].copy()
