"""Several files as one AnnData, if their genes and their scales agree."""

from pathlib import Path
from typing import Any, Literal

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from tqdm import tqdm

from critlab import gate
from critlab.errors import InputError, examples
from critlab.reading._formats import read_one
from critlab.reading._labels import set_column, stages_in
from critlab.reading._measures import UNNAMED
from critlab.reading._options import Options


def read_several(
    files: dict[str, Path], options: Options, stage_pattern: str | None, are_stages: bool
) -> AnnData:
    """Put the cells of the files together, each with its file's label and its stage."""
    parts: dict[str, AnnData] = {}
    for label in tqdm(files, "Reading", leave=False, delay=2, disable=None):
        held = options.held
        part = parts[label] = read_one(files[label], options)
        options.held = held + 2 * part.__sizeof__()  # stacking makes a copy
        first = next(iter(parts.values()))
        if part is not first and part.var.equals(first.var):
            # A file to each cell would otherwise hold the genes' names a thousand times.
            options.held -= 2 * part.var.__sizeof__()
            part.var = first.var.copy(deep=False)
    _match_scales(parts, options)
    adata, sizes = _stack(parts, options), [part.n_obs for part in parts.values()]
    columns = {"file": list(parts)}
    if stage_pattern:
        columns["stage"] = stages_in(list(parts), stage_pattern, [f.name for f in files.values()])
    elif are_stages or max(sizes) > 1 and any("stage" not in part.obs for part in parts.values()):
        columns["stage"] = list(parts)
    for title, values in columns.items():
        set_column(adata, title, pd.Categorical(np.repeat(values, sizes)), options)
    return adata


def _matrices(part: AnnData) -> dict[str, Any]:
    found = {**part.layers, "X": part.X, "raw": part.raw.X if part.raw else None}
    return {name: matrix for name, matrix in found.items() if name and matrix is not None}


def _match_scales(parts: dict[str, AnnData], options: Options) -> None:
    """Leave out each matrix whose scale differs between the files; refuse if none is left."""
    if len(named := options.measures.values()) == len(parts) and UNNAMED not in named:
        declared = dict(zip(parts, map(gate.Scale, named), strict=True))
        return gate.check_same_scale(declared, "The files")
    found = {label: _matrices(part) for label, part in parts.items()}
    every = set().union(*found.values())
    common = every.intersection(*found.values())
    if partial := every - common:
        options.warn(f"Left out {examples(sorted(partial))}, which only some of the files have.")
    for name in sorted(common, key=lambda name: (name == "X", name)):
        scales = {label: gate.scale_of(matrices[name]) for label, matrices in found.items()}
        try:
            gate.check_same_scale(scales, "The files")
        except InputError as error:
            if not (common := common - {name}):
                raise
            options.warn(f"Left out {name}, whose scale differs. {error}")
            for part in parts.values():
                if part.layers.pop(name, None) is None:  # then it is X or raw
                    setattr(part, name, None)
        else:
            if name == "X" and len({scale.kind for scale in scales.values() if scale}) > 1:
                options.warn(f"The files were not normalised alike ({gate.list_scales(scales)}).")


def _stack(parts: dict[str, AnnData], options: Options) -> AnnData:
    if not pd.Index(np.concatenate([part.obs_names for part in parts.values()])).is_unique:
        for label, part in parts.items():
            part.obs_names = [label] if part.n_obs == 1 else f"{label}_" + part.obs_names
        options.notes.append("The files share cell names, so each starts with its file's label.")
    join = _how_to_join(parts, options)
    for part in parts.values():  # the repeats of a symbol are numbered, to be aligned
        part.var_names = anndata.utils.make_index_unique(part.var_names, "\t")
    adata = anndata.concat(parts, join=join, fill_value=0, merge="same", uns_merge="same")
    obs = pd.concat([part.obs for part in parts.values()])  # also columns that some files lack
    for name in obs.select_dtypes(object):
        obs[name] = pd.Categorical(obs[name].map(str, na_action="ignore"))
    adata.obs = obs
    for part in parts.values():  # antibodies stay marked, though a file may not mark them
        for name in part.var.filter(gate.TYPE_COLUMNS).columns.difference(adata.var.columns):
            adata.var[name] = part.var[name]
    adata.var_names = adata.var_names.str.replace(r"\t\d+$", "", regex=True)
    return adata


def _how_to_join(parts: dict[str, AnnData], options: Options) -> Literal["inner", "outer"]:
    """On the genes that all files have, unless files of one cell list only those detected."""
    lists = {label: part.var_names for label, part in parts.items()}
    most = max(lists, key=lambda label: len(lists[label]))
    others = {label: genes for label, genes in lists.items() if not genes.equals(lists[most])}
    common = set(lists[most]).intersection(*others.values())
    if not (n_partial := len(set(lists[most]).union(*others.values())) - len(common)):
        return "inner"
    shared = {label: genes.isin(lists[most]).mean() for label, genes in others.items()}
    odd = min(others, key=lambda label: (shared[label], len(lists[label])))
    if shared[odd] and all(p.n_obs == 1 and (p.X != 0).sum() == p.n_vars for p in parts.values()):
        options.warn("No file lists a zero, so a gene that a cell's file lacks was taken as 0.")
        return "outer"
    sizes = "; ".join(
        f"{n} has {len(lists[n])}, such as {examples(lists[n], 2)}" for n in (odd, most)
    )
    if len(common) < max(min(map(len, lists.values())) / 2, len(lists[most]) / 4):
        raise InputError(
            f"The files have only {len(common)} genes in common ({sizes}). "
            "Give all genes in each, under the same kind of name."
        )
    # Zeros in their place would look like genes that switch on at one stage.
    options.warn(f"Left out {n_partial} genes that only some of the files have ({sizes}).")
    return "inner"
