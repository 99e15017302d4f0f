"""A Seurat object, a SingleCellExperiment or a matrix from R, as AnnData."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab.errors import InputError, choose, examples
from critlab.reading._labels import cell_table
from critlab.reading._names import annotations_among
from critlab.reading._options import Options
from critlab.reading._r_objects import Matrix, names, r_objects
from critlab.reading._table import genes_in


def read_r(path: Path, options: Options) -> AnnData:
    """The file's one object with expression, and for a matrix any table that names its cells."""
    objects = r_objects(path, options)
    choose("sheet", options.sheet, [*objects, None])
    wanted = [options.sheet] if options.sheet else objects
    kinds = {name: kind for name in wanted if (kind := _kind(objects[name]))}
    best = min(kinds.values(), key=list(_READERS).index, default="")
    if len(found := [name for name, kind in kinds.items() if kind == best]) != 1:
        cure = "Choose one with sheet= (--sheet)" if found else "Save one of those with saveRDS()"
        raise InputError(
            f"{path.name} does not hold one Seurat object (version 3 to 5), SingleCellExperiment, "
            f"or matrix of named genes and cells; it has {examples(found or objects)}. {cure}."
        )
    adata = _READERS[best](objects.pop(found[0]), path, options)
    frames = [table for table in objects.values() if isinstance(table, pd.DataFrame)]
    for table in (cell_table(frame, options) for frame in frames if _READERS[best] is _matrix):
        if adata.obs_names.isin(table.entries()).any():
            table.join(adata, options)
    return adata


def _by_cell(matrix: Any, path: Path) -> Any:
    """R has the genes in rows."""
    if not isinstance(matrix, Matrix):
        raise InputError(
            f"{path.name} does not hold its counts as a plain or sparse matrix, as when BPCells or "
            "HDF5Array keeps them on disk. In R, turn them into a dgCMatrix and save it again."
        )
    return sparse.csr_matrix(matrix.values.T) if sparse.issparse(matrix.values) else matrix.values.T


def _add_embeddings(adata: AnnData, embeddings: dict[str, Any]) -> AnnData:
    for name, places in embeddings.items():
        if isinstance(places, Matrix) and len(places.values) == adata.n_obs:
            adata.obsm[f"X_{name.lower()}"] = places.values
    return adata


def _seurat(found: Any, path: Path, options: Options) -> AnnData:
    """The counts of the RNA assay, since integration and SCTransform alter the variation."""
    obs, identities = getattr(found, "meta.data"), getattr(found, "active.ident")
    if identities.nunique() > 1 and "ident" not in obs:
        obs["ident"] = identities
    name = min(found.assays, key=lambda name: (name != "RNA", name in ("SCT", "integrated")))
    if hasattr(assay := found.assays[name], "layers"):
        kind = "counts" if _parts_of(assay, "counts") else "data"
        matrix = Matrix(_joined(assay, kind, path).T, assay.features.index, assay.cells.index)
    else:
        matrix = getattr(assay, kind := "counts" if assay.counts.index else "data")
    options.notes.append(f"The {kind} of the assay {name} were read.")
    adata = AnnData(
        _by_cell(matrix, path), obs.loc[matrix.columns], pd.DataFrame(index=matrix.index)
    )
    reductions = dict(found.reductions).items()
    return _add_embeddings(adata, {n: getattr(each, "cell.embeddings") for n, each in reductions})


def _parts_of(assay: Any, kind: str) -> list[str]:
    """Seurat 5 may split a layer by sample, as counts.1 and counts.2."""
    return [kind] if kind in assay.layers else [n for n in assay.layers if n.startswith(f"{kind}.")]


def _joined(assay: Any, kind: str, path: Path) -> Any:
    """Cells by genes. The assay marks which of them each part has."""

    def places(marks: Matrix, layer: str) -> sparse.csr_matrix:
        every = sparse.identity(len(marks.index), format="csr")
        return every[marks.values[:, marks.columns.index(layer)] == 1]

    parts = {name: _by_cell(assay.layers[name], path) for name in _parts_of(assay, kind)}
    if (assay.cells.values[:, np.isin(assay.cells.columns, list(parts))].sum(axis=1) != 1).any():
        raise InputError(
            f"In {path.name}, each cell must be in one layer of {kind}; the layers are "
            f"{examples(assay.layers, 9)}. In R, keep only the cells and layers that you mean."
        )
    return sum(
        places(assay.cells, name).T @ sparse.csr_matrix(part) @ places(assay.features, name)
        for name, part in parts.items()
    )


def _single_cell_experiment(found: Any, path: Path, options: Options) -> AnnData:
    ranges = getattr(found, "rowRanges", found)
    genes = names(getattr(ranges, "partitioning", getattr(ranges, "ranges", found)).NAMES)
    var = ranges.elementMetadata.set_axis(genes or ranges.elementMetadata.index.astype(str))
    older = getattr(found.assays, ".xData", {}).get(".->data")  # before Bioconductor 3.10
    assays = (older or found.assays.data).listData
    assays = assays if isinstance(assays, dict) else {"unnamed": assays[0]}
    main = "counts" if "counts" in assays else next(iter(assays))
    options.notes.append(f"The assay {main} was read.")
    adata = AnnData(_by_cell(assays.pop(main), path), found.colData.rename(index=str), var)
    adata.layers = {str(n): _by_cell(m, path) for n, m in assays.items() if isinstance(m, Matrix)}
    reduced = getattr(found, "int_colData", var).attrs.get("reducedDims")
    return _add_embeddings(adata, getattr(reduced, "attrs", {}))


def _matrix(found: Any, path: Path, options: Options) -> AnnData:
    found = Matrix(found.values.astype(float, copy=False), list(found.index), list(found.columns))
    of_rows = {"gene": np.array(found.index, object)}  # R's custom, unless the names say otherwise
    if genes_in(path, np.array(found.columns), of_rows, options) == "columns":
        found = Matrix(found.values.T, found.columns, found.index)
    obs, var = pd.DataFrame(index=found.columns), pd.DataFrame(index=found.index)
    return AnnData(_by_cell(found, path), obs, var)


def _kind(found: Any) -> str | None:
    """A key of `_READERS`, if the object holds expression."""
    if hasattr(found, "assays") and hasattr(found, "meta.data"):
        return "Seurat"
    if hasattr(found, "assays") and hasattr(found, "colData"):
        return "SCE"
    if isinstance(found, pd.DataFrame) and names(found.index) and found.size:
        are_numbers = all(dtype.kind in "if" for dtype in found.dtypes)
        return "frame" if are_numbers and not annotations_among(found.columns).any() else None
    return "matrix" if isinstance(found, Matrix) and found.index and found.columns else None


# The first kind that a file holds is read.
_READERS = {"Seurat": _seurat, "SCE": _single_cell_experiment, "matrix": _matrix, "frame": _matrix}
