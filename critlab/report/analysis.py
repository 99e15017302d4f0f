"""Everything that the report computes, and the files that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from critlab import _results, gate, tl
from critlab._run.output import write_csv
from critlab.errors import InputError
from critlab.report.cells import Cells, noting

DETECTORS = {"ccne": "CCNE", "soft_mode": "soft mode"}


@dataclass
class Analysis:
    cells: Cells
    stage_key: str | None  # None: there are no stages, and the report is on potential alone
    seed: int
    focus: str | None = None  # the stage whose genes are examined
    gene_key: str = "ccne"  # the detector that ranks them
    undecided: str = ""  # why the cells alone gave no ordering, if the first stage was then used
    signalling: pd.DataFrame = field(default_factory=pd.DataFrame)
    dark: pd.DataFrame = field(default_factory=pd.DataFrame)
    subnetwork: pd.DataFrame = field(default_factory=pd.DataFrame)
    enrichment: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def adata(self) -> AnnData:
        return self.cells.adata

    @property
    def potential(self) -> _results.Result:
        """SCTC's result; empty if it could not be run."""
        return _results.stored(self.adata, "sctc") or {}

    @property
    def is_ordered(self) -> bool:
        return bool(self.potential.get("decided"))

    def stages(self, key: str) -> pd.DataFrame:
        return self.adata.uns[key]["stages"]

    def called(self, key: str) -> list[str]:
        """The stages that a detector calls critical, the highest score first."""
        return list(self.stages(key).query("critical")["score"].sort_values().index[::-1])

    def stage_labels(self) -> pd.Series:
        labels = gate.column(self.adata, str(self.stage_key))
        ordered = labels.set_categories(self.stages("ccne").index)
        return pd.Series(ordered, self.adata.obs_names, name="stage")

    def quality_by_stage(self) -> pd.DataFrame:
        """The number of cells and their median quality."""
        kept = self.cells.quality.query("left_out == ''").drop(columns="left_out")
        labels = self.stage_labels() if self.stage_key else pd.Series("all", kept.index)
        by_stage = kept.groupby(labels.rename("stage"), observed=False)
        return by_stage.size().to_frame("cells").join(by_stage.median())

    def verdicts(self) -> pd.DataFrame:
        """The two detectors side by side."""
        tested = {"ccne": "rise", "soft_mode": "score"}
        parts = [
            self.stages(key)[[tested[key], "padj", "verdict"]].add_prefix(f"{name} ")
            for key, name in DETECTORS.items()
        ]
        return pd.concat(parts, axis=1)

    def _stage_table(self) -> pd.DataFrame:
        if not self.stage_key:
            return self.quality_by_stage()
        mode = self.stages("soft_mode").drop(columns="n_cells").add_prefix("soft_mode_")
        return self.stages("ccne").join([mode, self.quality_by_stage().drop(columns="cells")])

    def _written(self, place: str, names: list[str]) -> pd.DataFrame:
        """Those of these columns that the run wrote; the input may have its own of such names."""
        return getattr(self.adata, place)[_results.columns(self.adata, place)].filter(names)

    def _cell_table(self) -> pd.DataFrame:
        scores = self._written("obs", [*DETECTORS, "sctc_cci", "sctc_pseudotime"])
        if self.stage_key:
            scores.insert(0, "stage", self.stage_labels())
        return self.cells.quality.join(scores)[[*scores, *self.cells.quality]].rename_axis("cell")

    def _gene_table(self) -> pd.DataFrame:
        genes = self._written("var", ["sctc_gci", "sctc_cells"]).rename_axis("gene")
        if not self.stage_key:
            return genes
        for key in DETECTORS:
            genes = genes.join(_results.gene_scores(self.adata, key).add_prefix(f"{key}_"))
        genes["signalling"] = genes.index.isin(self.signalling.index)
        genes["stability"] = self.signalling["stability"]
        genes["dark"] = genes.index.isin(self.dark.query("dark").index)
        genes["in_subnetwork"] = (
            self.signalling["symbol"]
            .isin(self.subnetwork["source"])
            .reindex(genes.index, fill_value=False)
        )
        terms = self.enrichment.query("padj < 0.05").head(20)
        members = terms.assign(symbol=terms["genes"].str.split(", ")).explode("symbol")
        genes["enriched_in"] = self.signalling["symbol"].map(
            members.groupby("symbol")["term"].agg("; ".join)
        )
        return genes

    def save(self, out: str | None) -> None:
        """Write the tables and `results.h5ad` into the folder `out`, if one is given."""
        if out is None:
            return
        folder = Path(out)
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(self._stage_table(), folder / "stages.csv")
        write_csv(self._cell_table(), folder / "cells.csv")
        write_csv(self._gene_table(), folder / "genes.csv")
        write_csv(self.enrichment, folder / "enrichment.csv", index=False)
        self.adata.write_h5ad(folder / "results.h5ad")


def save_figure(figure: Figure, out: str | None, name: str) -> None:
    """Write a figure as PDF and SVG into `out`/figures, if a folder is given."""
    if out is not None:
        Path(out, "figures").mkdir(parents=True, exist_ok=True)
        for kind in ("pdf", "svg"):
            figure.savefig(Path(out, "figures", f"{name}.{kind}"), bbox_inches="tight")


def _find_genes(found: Analysis, network: str | None) -> None:
    adata, seed = found.adata, found.seed
    # The soft mode's call is the more specific. With no call, look where CCNE is highest.
    found.gene_key = key = "soft_mode" if found.called("soft_mode") else "ccne"
    highest = found.stages("ccne").dropna(subset="pvalue")["score"].idxmax()
    found.focus = stage = [*found.called(key), highest][0]
    found.signalling = tl.signalling_genes(adata, key, stage=stage, network=network, rng=seed)
    found.subnetwork = tl.subnetwork(adata, key, stage=stage, network=network)
    found.dark = tl.dark_genes(adata, "ccne", stage=stage, network=network, rng=seed)
    if adata.uns["ccne"]["params"].get("species"):
        found.enrichment = tl.enrichment(adata, found.signalling, key)


def _order_cells(found: Analysis, early_stage: str | None, options: dict[str, Any]) -> None:
    """SCTC, which takes the first stage as early if the cells alone do not decide."""
    run = partial(tl.sctc, found.adata, stage_key=found.stage_key or "stage", **options)
    said: list[str] = []
    with noting(said):
        run(early_stage=early_stage)
    if found.is_ordered or early_stage or not found.stage_key:
        found.cells.notes.extend(said)
    else:
        found.undecided = found.potential["summary"].split(". ")[0]
        run(early_stage=found.stages("ccne").index[0])


def analyse(
    cells: Cells,
    stage: str | None = None,
    *,
    order: Sequence[str] | None = None,
    cut: int | None = None,
    measured: bool = False,
    batch: str | None = None,
    early_stage: str | None = None,
    network: str | None = None,
    seed: int = 0,
) -> Analysis:
    """Run both detectors, the gene analyses and SCTC; without stages, SCTC alone."""
    adata = cells.adata
    stage = stage or next((name for name in adata.obs if str(name).lower() == "stage"), None)
    if not stage and (order or cut or early_stage):
        raise InputError("--order, --cut and --early-stage need a column of stages. Add --stage.")
    if measured and not cut:
        raise InputError("--measured describes a time that is to be cut. Add --cut.")
    if stage and cut and f"obs/{stage}" in (_results.stored(adata, "sctc") or {}).get("slots", []):
        adata.obs[f"earlier_{stage}"], stage = adata.obs[stage], f"earlier_{stage}"
    for key in (*DETECTORS, "sctc"):  # the input may be an earlier report's results.h5ad
        _results.clear(adata, key)
    with noting(cells.notes):
        if not adata.var_names.is_unique:
            adata.var["input_name"] = adata.var_names
            adata.var_names_make_unique()
        if stage and cut:
            matrix = {name: cells.options[name] for name in ("layer", "scale")}
            tl.cut_stages(adata, stage, n_stages=cut, measured=measured, **matrix)
            stage = "cut_stage"
        found = Analysis(cells, stage, seed)
        options = {**cells.options, "batch_key": batch, "rng": seed}
        if stage:
            tl.ccne(adata, stage, network=network, order=order, **options)
            tl.soft_mode(adata, stage, order=order, **options)
            _find_genes(found, network)
        try:
            _order_cells(found, early_stage, options)
        except InputError as error:
            if not stage or early_stage:
                raise
            cells.notes.append(f"SCTC could not be run. {error}")
    return found
