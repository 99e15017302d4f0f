"""What every loader does once its file is parsed: name the genes, order the stages, check."""

import re
from collections.abc import Callable, Iterable
from inspect import cleandoc
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from critlab._tables import gene_ids
from critlab.datasets._cache import DATASETS, download, files_of
from critlab.errors import InputError, choose, examples, warn

LOADERS: dict[str, Callable[..., AnnData]] = {}
_EXAMPLE = """
Examples
--------
>>> adata = cl.datasets.{name}()
>>> adata.uns["critlab"]["species"], adata.obs["stage"].cat.ordered
({species!r}, True)
"""
_SECTIONS = """

Parameters
----------
path
    The file, or the folder of the files, if you have them already. Otherwise they come from the
    cache, and are downloaded into it the first time.

Returns
-------
Cells by genes, with the ordered ``obs["stage"]``, and the scale and species in ``uns["critlab"]``.
"""


class Loader(Protocol):
    def __call__(self, path: str | Path | None = None) -> AnnData: ...


def _unique(names: Iterable[object]) -> pd.Index:
    return make_index_unique(pd.Index(list(map(str, names))))


def build(values: Any, cells: Iterable[object], genes: Iterable[object], **obs: Any) -> AnnData:
    """An AnnData in single precision, sparse if most of it is zero. `obs` aligns by position."""
    if not sparse.issparse(values):
        values = np.array(values, dtype=np.float32, order="C")
    if sparse.issparse(values) or np.count_nonzero(values) < values.size / 3:
        values = sparse.csr_matrix(values, dtype=np.float32)
    columns = pd.DataFrame({key: list(column) for key, column in obs.items()}, index=_unique(cells))
    return AnnData(values, obs=columns, var=pd.DataFrame(index=_unique(genes)))


def unmangle(genes: Iterable[str], species: str) -> pd.Index:
    """Undo R's make.names, which turns NKX2-5 into NKX2.5 and puts an X before a first digit."""
    known = {symbol.replace("-", "."): symbol for symbol in gene_ids(species)["symbol"]}
    # In a symbol that is no longer current, a dot before a word or a clone's name was a hyphen.
    hyphen = re.compile(r"\.(?=[A-Za-z]|\d+[A-Z]\d+\.\d+$)")
    genes = [re.sub(r"^X(?=\d)(?!\d{5}$)", "", gene) for gene in genes]  # X99384 is a real name
    return _unique(known.get(gene) or hyphen.sub("-", gene) for gene in genes)


def _differences(adata: AnnData, entry: dict[str, Any]) -> list[str]:
    """How the loaded data differ from what the catalogue says of them."""
    samples = len(set(adata.obs.get("sample", ())))
    found = {"cells": adata.n_obs, "genes": adata.n_vars, "samples": samples}
    wrong = [
        f"{n:,} {key}, not {entry[key]:,}" for key, n in found.items() if entry.get(key, n) != n
    ]
    sizes = adata.obs["stage"].value_counts().reindex(entry["stages"], fill_value=0)
    if sizes.tolist() != entry.get("sizes", sizes.tolist()):
        wrong.append(f"cells per stage {sizes.tolist()}, not {entry['sizes']}")
    if (sizes == 0).any():
        wrong.append(f"no cells at {examples(sizes.index[sizes == 0])}")
    return wrong


def finish(name: str, adata: AnnData) -> AnnData:
    """Order the stages, record what the data are, and warn if they are not as documented."""
    entry, labels = DATASETS[name], adata.obs["stage"].astype(str)
    staged = labels.isin(entry["stages"]).to_numpy()
    if not staged.any():
        raise InputError(
            f"No cell of {name} has one of the stages {examples(entry['stages'], 10)}. "
            f"Found: {examples(labels.unique())}."
        )
    adata = adata if staged.all() else adata[staged].copy()
    wrong = _differences(adata, entry)
    if not staged.all():
        wrong.append(
            f"{(~staged).sum()} cells of unknown stage left out "
            f"({examples(labels[~staged].unique())})"
        )
    if entry.get("drop_empty"):
        cells, genes = (np.asarray(adata.X.sum(axis=axis)).ravel() > 0 for axis in (1, 0))
        adata = adata[cells, genes].copy()
    if entry.get("mangled"):
        adata.var_names = unmangle(adata.var_names, entry["species"])
    stage = pd.Categorical(adata.obs["stage"].astype(str), entry["stages"], ordered=True)
    adata.obs["stage"] = stage.remove_unused_categories()
    adata.uns["critlab"] = {"dataset": name} | {k: entry[k] for k in ("scale", "species", "note")}
    if wrong:
        message = f"The files read as {name} differ from its description: {'; '.join(wrong)}."
        adata.uns["critlab"]["note"] += f" {message}"
        warn(message)
    return adata


def _own_files(name: str, path: Path) -> list[Path]:
    """The user's files. Nothing is downloaded, and the cache is not touched."""
    wanted = [file.name for file in files_of(name)]
    if not path.exists():
        raise InputError(f"{path} does not exist. Leave out path= to download {name}.")
    if path.is_file() and (len(wanted) == 1 or path.suffix == DATASETS[name].get("or_one_file")):
        return [path]
    if path.is_file() and path.name not in wanted:
        raise InputError(f"{name} has several files. Pass the folder of {examples(wanted, 7)}.")
    folder = path if path.is_dir() else path.parent
    if missing := [file for file in wanted if not (folder / file).is_file()]:
        raise InputError(f"{folder} lacks {examples(missing, 7)}, which {name} needs.")
    return [folder / file for file in wanted]


def loader(parse: Callable[..., AnnData]) -> Loader:
    """Turn a parser, which takes a dataset's files and bears its name, into its public loader."""
    name = parse.__name__

    def load(path: str | Path | None = None) -> AnnData:
        files = download(name) if path is None else _own_files(name, Path(path).expanduser())
        try:
            adata = parse(*files)
        except Exception as error:  # each library has errors of its own for a damaged file
            where = files[0] if len(files) == 1 else files[0].parent
            raise InputError(
                f"{where} cannot be read as {name} ({type(error).__name__}: {error}). "
                "If it is damaged, delete it and download it again; if it has another layout, "
                "use critlab.read."
            ) from error
        return finish(name, adata)

    load.__name__ = load.__qualname__ = name
    load.__module__ = parse.__module__
    example = _EXAMPLE.format(name=name, species=DATASETS[name]["species"])
    load.__doc__ = cleandoc(parse.__doc__ or "") + _SECTIONS + example
    LOADERS[name] = load
    return load


def load(name: str, path: str | Path | None = None) -> AnnData:
    """Load any dataset of the catalogue by its name.

    Parameters
    ----------
    name
        The name of a loader, such as ``"yang2017"``.
    path
        The file, or the folder of the files, if you have them already.

    Returns
    -------
    What that loader returns.

    Examples
    --------
    >>> cl.datasets.load("myoblasts").shape
    (271, 14887)
    """
    choose("name", name, DATASETS)
    if path is not None and DATASETS[name]["kind"] == "bundled":
        raise InputError(f"{name} comes with the package. Leave out path=, or use critlab.read.")
    return LOADERS[name]() if path is None else LOADERS[name](path)
