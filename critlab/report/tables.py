"""The tables on the page. Each is empty if there is nothing to show."""

import numpy as np
import pandas as pd

from critlab import gate
from critlab.report.page import Block, table
from critlab.report.results import Analysis

GENES_AT_AN_END = 8
TERMS_AT_AN_END = 4


def _interval(rows: pd.DataFrame) -> list[str]:
    return [f"{row.ci_low:.2f} to {row.ci_high:.2f}" for row in rows.itertuples()]


def samples(found: Analysis) -> Block:
    """Each sample's quality, and its width and place along the leading axis."""
    result = found.by_sample
    keys = {name: result.get("params", {}).get(f"{name}_key") for name in ["condition", "batch"]}
    labels = [
        pd.Series(gate.column(found.adata, key), found.adata.obs_names, name=name)
        for name, key in keys.items()
        if key
    ]
    rows = found.quality_by_stage(*(own.cat.add_categories("").fillna("") for own in labels))
    rows = rows.dropna(axis=1, how="all").reset_index()
    if result:
        rows = rows.astype({"stage": str}).merge(result["samples"].drop(columns="n_cells"), "left")
    names = {"detected_genes": "genes", "mito_percent": "mito %"}
    return table(rows.round({"position": 2}).rename(columns=names))


def genes(found: Analysis) -> Block:
    """The strongest genes at each end of the leading event's axis, or else CCNE's."""
    if found.genes.empty or len(found.signalling) and not found.has_decision:
        return table(
            found.signalling.head(10)
            .filter(["symbol", "score", "stability"])
            .reset_index(drop=True)
        )
    rows = found.genes.query("stability >= 0.5").groupby("direction").head(GENES_AT_AN_END)
    rows = rows.sort_values("direction", ascending=False, kind="stable")
    factor = rows.pop("transcription_factor").map({True: "yes", False: "no"})
    rows = rows.drop(columns="correlation").assign(TF=factor).dropna(axis=1, how="all")
    return table(rows.round(2).reset_index(drop=True))


def terms(found: Analysis) -> Block:
    rows = found.enriched.groupby("direction").head(TERMS_AT_AN_END).drop(columns="genes")
    rows = rows.sort_values("direction", ascending=False, kind="stable")
    rows["term"] = rows["term"].astype(str).str.replace("_", " ").str.lower()
    return table(rows.replace("", np.nan).dropna(axis=1, how="all"))


def conditions(found: Analysis) -> Block:
    if not found.arm:
        return table(None)
    rows = found.stages("compare_conditions")
    rows = rows.assign(interval=_interval(rows))
    return table(rows[["condition", "stage", "ratio", "interval", "padj"]])


def verdicts(found: Analysis) -> Block:
    """A table for each detector, so that each fits a phone."""
    if not found.stage_key:
        return table(None)
    both = found.verdicts().dropna(axis=1, how="all")
    is_ccne = both.columns.str.startswith("CCNE")
    parts = [table(both.loc[:, ~is_ccne]), table(both.loc[:, is_ccne])]
    return Block("".join(part.html for part in parts), "\n".join(part.plain for part in parts))
