"""Reading the results that earlier releases stored. The stored record itself is never changed."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

FORMAT_VERSION = 3

# Format 1 recorded neither a result's kind nor its slots. These are what each kind could fill.
_SLOTS = {
    "soft_mode": "obs/{0} var/{0}_scored varm/{0} obsm/{0} varm/{0}_loading varm/{0}_stability",
    "detector": "obs/{0} var/{0}_scored varm/{0} layers/{0}",
    "sctc": "obs/{0}_cci obs/{0}_pseudotime obs/{0}_axis obs/{0}_outlier var/{0}_gci var/{0}_cells",
    "complexity": "obsm/{0}_orders varm/{0}_orders obsm/{0}_gene_complexity",
    "cut_stages": "obs/{0}",
    "cytotrace": "obs/{0} obs/{0}_pseudotime var/{0}",
    "transfer": "obs/{0}_cci obs/{0}_pseudotime",
    "gene_space": "obs/{0}_degree var/{0}_degree",
    "ccat": "obs/{0} obs/{0}_pseudotime",
    "gene_count": "obs/{0} obs/{0}_pseudotime",
}
# The first of these that a record has, among its entries or its parameters, tells its kind.
_MARKS = {
    "n_splits": "soft_mode",
    "stages": "detector",
    "evidence": "sctc",
    "orders": "complexity",
    "cuts": "cut_stages",
    "n_neighbours": "cytotrace",
    "n_genes": "transfer",
}


def upgraded(adata: AnnData, key: str, found: Mapping[str, Any]) -> Mapping[str, Any]:
    """The record `found`, which is `uns[key]`, with all that today's code expects of one."""
    if found["format_version"] > 1:  # format 3 only has other words and columns in its tables
        return found
    params = dict(found["params"])
    kind = next((_MARKS[mark] for mark in _MARKS if mark in found or mark in params), "gene_count")
    if kind == "transfer" and "n_genes" in params:
        kind = "gene_space" if f"{key}_degree" in adata.obs else "ccat"
    if kind == "complexity":
        key = params["key"] = key.removesuffix("_orders")
    slots = [slot.format(key) for slot in _SLOTS[kind].split()]
    if params.get("detector") in ("ic", "dnb", "biotip"):  # which score no cell
        slots = [slot for slot in slots if slot.startswith("var") and params["detector"] != "ic"]
    # Nor did it record the cells, so only a subset that is too small can be noticed.
    table = found.get("stages", found.get("cuts"))
    counts = adata.var.get(f"{key}_cells", []) if table is None else [table["n_cells"].sum()]
    added = {"kind": kind, "slots": slots, "fewest_cells": max(counts, default=0)}
    if kind == "soft_mode":  # which compared neighbouring stages, and listed no events
        added |= {"events": pd.DataFrame(), "leading": -1}
    if kind == "sctc":  # whose evidence was always the marks
        added["decided_by"] = "early cells" if params.get("n_root") else "marks"
    return {**found, "params": params, **added}
