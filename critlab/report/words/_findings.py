"""The finding in two sentences, and then with its limits."""

from typing import Any

import numpy as np
import pandas as pd

from critlab import _results
from critlab.errors import examples
from critlab.report.page import Block, in_options, listed, number, paragraphs
from critlab.report.results import Analysis
from critlab.tl._soft_mode_words import why_wider


def findings(found: Analysis) -> Block:
    """The answer."""
    if not found.stage_key:
        lead = "With no stages to compare, this report is on potential alone."
        return paragraphs((lead, found.result("sctc")["summary"].split(". ")[0].rstrip(".") + "."))
    course = _course(found)
    lead = (
        f"In the condition {found.arm!r}, {course}."
        if found.arm
        else f"{course[0].upper()}{course[1:]}."
    )
    return paragraphs((lead, _outcomes(found) if found.arm else _evidence(found)))


def _named(found: Analysis, stage: str) -> str:
    """A cut stage is named with what it spans."""
    if not found.cut:
        return stage
    start, end = found.cut["cuts"].loc[stage, ["start", "end"]]
    return f"{stage} ({found.cut['params']['time_key']} {start:.3g} to {end:.3g})"


def _course(found: Analysis) -> str:
    """Every tipping point and fork or, if there is none, the leading look-alike."""
    mode, event = found.result("soft_mode"), found.event
    fates = mode["params"].get("fates")
    into = "" if fates is None else f" into {listed(fates)}"
    if found.has_decision:
        decisions = mode["events"].query("verdict == 'critical' or kind == 'fork'")
        return "; ".join(_decision(found, row) for row in decisions.itertuples())
    nothing = f"the cells show no tipping point and no fork{into} so far"
    if event is None:
        return nothing
    return f"{nothing}, but stage {_named(found, event.stage)} is wider, {why_wider(event)}"


def _decision(found: Analysis, event: Any) -> str:
    stage = _named(found, event.stage)
    if event.kind != "fork":
        return f"stage {stage} is critical"
    fates = f"into {event.fate_up} and {event.fate_down}"
    if event.branch:
        return f"by {event.parted} the {event.branch} cells have forked again, {fates}"
    warning = (
        f"after a critical stage at {stage}"
        if event.verdict == "critical"
        else "with no clear warning"
    )
    return f"by {event.parted} the cells have forked {fates}, {warning}"


def _evidence(found: Analysis) -> str:
    """How large the finding is, or how much a silence is worth; and CCNE's opinion."""
    event, mode, ccne = found.event, found.called("soft_mode"), found.called("ccne")
    if mode and event.verdict == "critical":
        doubt = ", a borderline call" * bool(event.borderline)
        text = (
            f"At {event.stage} the cells are {event.score:.1f} times as widely spread as expected "
            f"({event.ci_low:.1f} to {event.ci_high:.1f}){doubt}"
        )
    elif found.has_decision:
        up, down = (genes or "no gene of its own" for genes in (event.genes_up, event.genes_down))
        text = f"One side has {up}, and the other {down}"
    else:
        text = _silence(found.stages("soft_mode")["detectable"].dropna())
    if not found.result("ccne"):
        return f"{text}."
    if ccne and not mode:
        return f"{text}; CCNE alone calls {listed(ccne)}, which is a weak lead."
    opinion = "agrees" if mode and mode == ccne else f"calls {listed(ccne) or 'no stage'} critical"
    return f"{text}; CCNE {opinion}."


def _silence(detectable: pd.Series) -> str:
    seen = detectable[np.isfinite(detectable)]
    if detectable.empty:
        return "No stage was called too wide between them"
    if seen.empty:
        return "A tipping point could have been missed, as one planted in these cells often was"
    return (
        f"A {seen.max():g}-fold widening, planted in these cells, was reliably found at "
        f"{len(seen)} of {len(detectable)} stages"
    )


def _outcomes(found: Analysis) -> str:
    """For each other arm: what became of the event, and the most telling ratio of widths."""
    compared, clauses = found.result("compare_conditions"), []
    control, *others = compared["arms"].itertuples()
    for arm in others:
        name, other = repr(arm.Index), repr(control.Index)
        outcome = {
            "stayed": f"the event stayed at {arm.stage}",
            "moved": f"the event moved to {arm.stage}",
            "went": "the event went",
            "appeared": f"an event appeared at {arm.stage}",
            "undecided": "the event seems to differ, but by no more than chance",
            "no event": "there is no event along the shared axis",
        }[arm.outcome]
        own = compared["stages"][compared["stages"]["condition"] == arm.Index]
        row = own.loc[own["pvalue"].idxmin()]
        clauses.append(
            f"{name} {outcome} ({row.ratio:.2f} times the width of {other} at {row.stage}, "
            f"padj {number(row.padj)})"
        )
    return f"In {'; in '.join(clauses)}."


def details(found: Analysis) -> Block:
    """Each method's answer, how far it can be trusted, and what was done to the input."""
    adata, cells = found.adata, found.cells
    data = f"{adata.n_obs:,} cells and {adata.n_vars:,} genes from {cells.source}, read as "
    data += f"{cells.found}."
    if found.stage_key:
        summary = found.result("soft_mode")["summary"].replace("\n", " ")
        parts = [("Soft mode.", summary), ("CCNE.", _ccne(found)), ("Limits.", _limits(found))]
    else:
        own = examples([name for name in adata.obs if not str(name).startswith("sctc_")], 12)
        parts = [("Stages.", f"Name their column with --stage. The cells have these: {own}.")]
    said = found.result("sctc").get("summary", "")
    notes = [("Note.", in_options(note.removeprefix(said).strip())) for note in cells.notes]
    return paragraphs(*parts, ("Data.", data), *notes)


def _ccne(found: Analysis) -> str:
    if not found.result("ccne"):
        return ""
    called, n_genes = listed(found.called("ccne")), found.result("ccne")["input"]["n_genes"]
    text = f"On the {n_genes:,} genes that reached the network, it calls {called or 'no stage'} "
    text += "critical."
    if called and not found.called("soft_mode"):
        text += " It also rises when genes grow noisier one by one, which is no tipping point."
    elif found.called("soft_mode") and not called:
        text += " It is the less sensitive test, and does not follow a fork."
    if confounded := listed(found.stages("ccne").query("verdict == 'confounded'").index):
        text += f" It rises at {confounded}, but depth, samples, a second population or the cut "
        text += "could explain that."
    return text


def _limits(found: Analysis) -> str:
    mode = found.result("soft_mode")
    first = _results.left_out(mode["stages"]).idxmin()
    text = f"Stage {first} cannot be tested, since there is nothing earlier to compare it with. "
    if "fates" in found.cut.get("params", {}):
        text += "Cells off this lineage, or past the end of its shorter branch, have no stage. "
    if column := mode["input"]["replicates"]:
        paired = ", in pairs" * bool(mode["input"]["paired"])
        text += f"The p-values allow for differences between the samples in {column!r}{paired}."
        return text + " CCNE's do so only with --batch." * found.ccne_lacks_samples
    why = "No replicates were named (--batch)"
    if mode["params"].get("batch_key"):
        why = "Each stage has one sample"
    return f"{text}{why}, so the p-values speak of these cells only, not of a new experiment."
