"""Everything that the report computes."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any

import pandas as pd

from critlab import _results, gate, tl
from critlab.errors import InputError
from critlab.methods.ccne import TOP_FRACTION
from critlab.report.cells import Cells, noting
from critlab.report.results import DETECTORS, Analysis
from critlab.tl._soft_mode_input import MOST_CELLS


def analyse(
    cells: Cells,
    stage: str | None = None,
    *,
    order: Sequence[str] | None = None,
    cut: int | None = None,
    measured: bool = False,
    batch: str | None = None,
    condition: str | None = None,
    control: str | None = None,
    covariates: Sequence[str] = (),
    fates: Sequence[str] | None = None,
    fate_key: str | None = None,
    early_stage: str | None = None,
    network: str | None = None,
    seed: int = 0,
) -> Analysis:
    """Run both detectors, the gene analyses and SCTC; without stages, SCTC alone."""
    adata, stage = cells.adata, stage or _stage_column(cells)
    if not stage and any([order, cut, early_stage, condition, covariates, fates]):
        raise InputError("Without stages there is only potential to report on. Add --stage.")
    if measured and not cut:
        raise InputError("--measured describes a time that is to be cut. Add --cut.")
    if control and not condition:
        raise InputError("--control names one of the conditions. Add --condition.")
    if fates and condition:
        raise InputError("--fates follows one arm. Use --select in place of --condition.")
    if stage and cut and f"obs/{stage}" in (_results.stored(adata, "sctc") or {}).get("slots", []):
        adata.obs[f"earlier_{stage}"], stage = adata.obs[stage], f"earlier_{stage}"
    for key in (*DETECTORS, "compare_conditions", "sctc"):  # the input may be an earlier report's
        _results.clear(adata, key)

    options = {**cells.options, "batch_key": batch, "rng": seed}
    lineage: dict[str, Any] = {"fates": fates, "fate_key": fate_key}
    with noting(cells.notes):
        if not adata.var_names.is_unique:
            adata.var["input_name"] = adata.var_names
            adata.var_names_make_unique()
        if stage and cut:
            matrix = {name: cells.options[name] for name in ("layer", "scale")}
            tl.cut_stages(adata, stage, n_stages=cut, measured=measured, **lineage, **matrix)
            stage = "cut_stage"
        found = Analysis(cells, stage, seed, early_stage=early_stage)
        course = {**options, "order": order}
        if stage and condition:
            tl.compare_conditions(
                adata, stage, condition, control=control, covariates=covariates, **course
            )
            stage = _one_arm(found, condition)
            course["order"] = list(adata.obs[stage].cat.categories)
        if stage:
            with noting([] if found.arm else cells.notes):  # said already, of all arms
                tl.soft_mode(adata, stage, covariates=covariates, **lineage, **course)
                _run_ccne(found, stage, network, course)
                _find_genes(found, network)
        try:
            _order_cells(found, options)
        except InputError as error:
            if not stage or early_stage:
                raise
            cells.notes.append(f"SCTC could not be run. {error}")
    return found


def _stage_column(cells: Cells) -> str | None:
    named = (name for name in cells.adata.obs if str(name).lower() == "stage")
    return next((name for name in named if cells.adata.obs[name].nunique() > 1), None)


def _one_arm(found: Analysis, condition: str) -> str:
    """A new column of stages for the first arm with an event, or else for the control.

    Pooled arms would pass for a fork. The stages from before the arms part count for each.
    """
    compared, stages = found.result("compare_conditions"), found.stage_labels()
    found.arm = compared["arms"]["kind"].ne("").idxmax()
    is_own = gate.column(found.adata, condition) == found.arm
    parted = min(map(found.order.index, compared["stages"]["stage"]))
    own = stages.where(is_own | stages.isin(found.order[:parted]))
    name = "stage_in_arm"
    while name in found.adata.obs:
        name += "_"
    found.adata.obs[name] = own.cat.remove_unused_categories()
    return name


def _run_ccne(found: Analysis, stage: str, network: str | None, options: dict[str, Any]) -> None:
    """The soft mode needs no network, so genes outside the bundled one still get a report."""
    try:
        tl.ccne(found.adata, stage, network=network, max_cells=MOST_CELLS, **options)
    except InputError as error:
        if network:
            raise
        found.cells.notes.append(f"CCNE could not be run. {error}")


def _find_genes(found: Analysis, network: str | None) -> None:
    """Every stage has a top 5% of genes, so they are listed only where something was found."""
    adata, key, top = found.adata, "soft_mode", pd.DataFrame()
    if found.event is not None:
        found.genes = tl.event_genes(adata)
        top = found.genes.head(ceil(TOP_FRACTION * len(found.genes)))
    if found.has_decision:
        found.signalling = top
    if found.called("ccne"):
        stage = found.stages("ccne").query("critical")["rise"].idxmax()
        at = {"stage": stage, "network": network}
        found.dark = tl.dark_genes(adata, "ccne", rng=found.seed, **at).query("dark")
        if not found.has_decision:
            key, found.signalling = "ccne", tl.signalling_genes(adata, rng=found.seed, **at)
            top = found.signalling.assign(direction="")
        found.subnetwork = tl.subnetwork(adata, genes=found.signalling, network=network)
    if len(top) and found.result(key)["params"].get("species") and adata.n_vars > gate.PANEL:
        ends = [
            tl.enrichment(adata, genes, key).assign(direction=end)
            for end, genes in top.groupby("direction")
        ]
        found.enrichment = pd.concat(ends).sort_values(["padj", "pvalue"], ignore_index=True)


def _order_cells(found: Analysis, options: dict[str, Any]) -> None:
    """SCTC, which takes the first stage as early if the cells alone do not decide."""
    run = partial(tl.sctc, found.adata, stage_key=found.stage_key or "stage", **options)
    said: list[str] = []
    with noting(said):
        run(early_stage=found.early_stage)
    if found.is_ordered or found.early_stage or not found.stage_key:
        found.cells.notes.extend(said)
    else:
        found.undecided = found.result("sctc")["summary"].split(". ")[0]
        run(early_stage=found.order[0])
