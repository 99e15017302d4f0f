"""What the report found, and the files that hold it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anndata
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._run.output import REPORT_FILES, check_folder, results_folder, write_csv
from critlab.methods.stages import ALPHA
from critlab.report import disk
from critlab.report.cells import Cells

DETECTORS = {"soft_mode": "soft mode", "ccne": "CCNE"}


@dataclass
class Analysis:
    cells: Cells
    stage_key: str | None  # None: there are no stages, and the report is on potential alone
    seed: int
    arm: str = ""  # with conditions, the one on which the detectors ran
    early_stage: str | None = None  # that which set SCTC's direction
    undecided: str = ""  # why the cells alone gave no ordering, if the first stage was then used
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)  # along the leading event's axis
    signalling: pd.DataFrame = field(default_factory=pd.DataFrame)
    dark: pd.DataFrame = field(default_factory=pd.DataFrame)
    subnetwork: pd.DataFrame = field(default_factory=pd.DataFrame)
    enrichment: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def adata(self) -> AnnData:
        return self.cells.adata

    def result(self, key: str) -> _results.Result:
        """Empty if that step was not run."""
        return _results.stored(self.adata, key) or {}

    @property
    def is_ordered(self) -> bool:
        return bool(self.result("sctc").get("decided"))

    @property
    def detectors(self) -> list[str]:
        return [key for key in DETECTORS if self.result(key)]

    @property
    def cut(self) -> _results.Result:
        """How the stages were cut from a time, if they were."""
        found = self.result(self.stage_key or "")
        return found if "cuts" in found else {}

    @property
    def by_sample(self) -> _results.Result:
        """The result that saw every sample."""
        return self.result("compare_conditions") or self.result("soft_mode")

    @property
    def ccne_lacks_samples(self) -> bool:
        """Whether only the soft mode used the samples, having found their column by itself."""
        ccne = self.result("ccne")
        return bool(ccne) and "batch_key" in self.by_sample["params"].keys() - ccne["params"]

    @property
    def event(self) -> Any:
        """The soft mode's leading event, or None."""
        mode = self.result("soft_mode")
        return mode["events"].iloc[mode["leading"]] if mode.get("leading", -1) >= 0 else None

    @property
    def has_decision(self) -> bool:
        """Whether that is a tipping point or a fork, and not one of their look-alikes."""
        event = self.event
        return event is not None and (event.verdict == "critical" or event.kind == "fork")

    def stages(self, key: str) -> pd.DataFrame:
        return self.result(key)["stages"]

    def called(self, key: str) -> list[str]:
        """The stages that a detector calls critical, in order."""
        return list(self.stages(key).query("critical").index) if self.result(key) else []

    @property
    def order(self) -> list[str]:
        return list(self.by_sample["params"]["order"])

    def stage_labels(self) -> pd.Series:
        if not self.stage_key:
            return pd.Series("all", self.adata.obs_names, name="stage")
        labels = gate.column(self.adata, self.stage_key).set_categories(self.order)
        return pd.Series(labels, self.adata.obs_names, name="stage")

    def quality_by_stage(self, *within: pd.Series) -> pd.DataFrame:
        """The number of cells and their median quality."""
        kept = self.cells.quality.query("left_out == ''").drop(columns="left_out")
        groups = kept.groupby([self.stage_labels(), *within], observed=True)
        return groups.size().to_frame("cells").join(groups.median())

    def verdicts(self) -> pd.DataFrame:
        """The detectors side by side."""
        parts = []
        for key in self.detectors:
            table = self.stages(key)
            shown = table[["rise" if key == "ccne" else "score", "padj", "verdict"]]
            shown = shown.join(table.filter(["explanation"]))
            parts.append(shown.add_prefix(f"{DETECTORS[key]} "))
        spans = self.cut["cuts"][["start", "end"]] if self.cut else None
        return pd.concat([spans, *parts], axis=1)

    def _stage_table(self) -> pd.DataFrame:
        quality = self.quality_by_stage()
        if not self.stage_key:
            return quality
        mode = self.stages("soft_mode")
        parts = [
            self.result("ccne").get("stages", mode[["n_cells"]]),
            mode.drop(columns="n_cells").add_prefix("soft_mode_"),
            quality.drop(columns="cells").reindex(mode.index),
            self.cut["cuts"][["start", "end"]] if self.cut else None,
        ]
        return pd.concat(parts, axis=1)

    def _written(self, place: str, names: list[str]) -> pd.DataFrame:
        """Those of these columns that the run wrote; the input may have its own of such names."""
        return getattr(self.adata, place)[_results.columns(self.adata, place)].filter(names)

    def _cell_table(self) -> pd.DataFrame:
        names = [
            "ccne",
            "soft_mode",
            "soft_mode_position",
            "soft_mode_fate",
            "sctc_cci",
            "sctc_pseudotime",
        ]
        scores = self._written("obs", names)
        if self.stage_key:
            scores.insert(0, "stage", self.stage_labels())
        return self.cells.quality.join(scores)[[*scores, *self.cells.quality]].rename_axis("cell")

    def _gene_table(self) -> pd.DataFrame:
        genes = self._written("var", ["sctc_gci", "sctc_cells"]).rename_axis("gene")
        genes.insert(0, "symbol", self.cells.symbols)
        if not self.stage_key:
            return genes
        genes = genes.join(self.genes.drop(columns="symbol", errors="ignore"))
        for key in self.detectors:
            genes = genes.join(_results.gene_scores(self.adata, key).add_prefix(f"{key}_"))
        genes["signalling"] = genes.index.isin(self.signalling.index)
        if not self.has_decision:
            genes["stability"] = self.signalling.get("stability", genes.get("stability"))
        genes["dark"] = genes.index.isin(self.dark.index)
        genes["in_subnetwork"] = genes["symbol"].isin(self.subnetwork.get("source", []))
        terms = self.enriched.head(20)
        members = terms.assign(symbol=terms["genes"].str.split(", ")).explode("symbol")
        genes["enriched_in"] = genes["symbol"].map(members.groupby("symbol")["term"].agg("; ".join))
        return genes

    @property
    def enriched(self) -> pd.DataFrame:
        """The significant gene sets."""
        columns = ["direction", "term", "fold", "padj", "genes"]
        terms = self.enrichment.reindex(columns=columns).astype({"genes": str})
        return terms[terms["padj"] < ALPHA]

    def save(self, out: str | None, copy_matrix: bool = False, overwrite: bool = False) -> None:
        """Write the tables and `results.h5ad` into the folder `out`, if one is given."""
        if out is None:
            return
        inputs = list(map(Path, self.cells.checksums))
        with (
            results_folder(Path(str(out)), "tables", overwrite=overwrite, inputs=inputs) as folder,
            anndata.settings.override(allow_write_nullable_strings=True),
        ):
            write_csv(self._stage_table(), folder / "stages.csv")
            write_csv(self._cell_table(), folder / "cells.csv")
            write_csv(self._gene_table(), folder / "genes.csv")
            write_csv(self.enrichment, folder / "enrichment.csv", index=False)
            if self.cells.on_disk:
                layer = self.cells.options["layer"]
                disk.write(self.adata, layer, folder / "results.h5ad", copy_matrix)
            else:
                self.adata.write_h5ad(folder / "results.h5ad")


def check_out(out: str | None, overwrite: bool) -> None:
    """Refuse a folder that cannot take the results, before the work of finding them."""
    if out is not None:
        check_folder(Path(str(out)).resolve(), "tables", REPORT_FILES, [], overwrite, add=False)
