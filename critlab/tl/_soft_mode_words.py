"""The soft mode's results in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from critlab import _results
from critlab.methods.soft_mode.silence import EFFECTS
from critlab.tl._detector import Run

_LACKS = {
    "cells": "at no stage does each fate hold a tenth of the cells. Try more stages, or more cells",
    "spread": "the cells are no wider between these fates than at first. Try earlier stages too",
    "agreement": "cells that lean to different fates do not differ in expression. Check the fates",
    "movement": "only one of them leaves the place where the cells were, as on a single path",
}
_EXPLANATIONS = {
    "": "which is too little to be critical",
    "movement": "as cells on the move are when some run ahead",
    "second population": "because it holds a second population",
    "depth": "which sequencing depth could explain",
    "as at first": "but hardly wider than the first stage",
    "stays wide": "and the next stage is as wide, so it is no peak",
    "stage cuts": "which the way that the stages were cut could explain",
}


def summary(run: Run, stages: pd.DataFrame, events: pd.DataFrame, about: dict[str, Any]) -> str:
    """What was found and what to do next, a sentence to a line."""
    lines = [line for event in events.itertuples() for line in _sentences(event)]
    cut = _results.stored(run.adata, run.params["stage_key"]) or {}
    tested, fates = stages[~_results.left_out(stages)], run.params["fates"]
    if lacks := about["fork_lacks"]:
        lines.insert(0, f"No fork into {fates[0]} and {fates[1]} is seen: {_LACKS[lacks]}.")
    elif fates and "cuts" in cut:
        start, end = cut["cuts"].loc[events["parted"].iloc[0], ["start", "end"]]
        time = cut["params"]["time_key"]
        lines.append(f"The fates part between {start:.3g} and {end:.3g} of {time}.")
    if not tested["verdict"].isin(["critical", "split"]).any():
        lines.append(
            f"No fork or tipping point is seen so far. The last stage, {tested.index[-1]}, cannot "
            "be cleared: a warning often shows only along the axis on which later cells part."
        )
        lines += _power(stages["detectable"].dropna(), about["n_planted"])
    if unsure := ", ".join(tested.index[tested["borderline"]]):
        lines.append(f"Borderline, so that a few other cells could change the verdict: {unsure}.")
    for t in np.flatnonzero(tested["jumped"]):
        before, after = tested.index[t - 1 : t + 1]
        lines.append(f"The state jumped between {before} and {after}: sample there.")
    if run.course.batch_key:
        lines.append(f"The samples are those of obs[{run.course.batch_key!r}].")
    return "\n".join(lines)


def why_wider(event: Any) -> str:
    programme = f"along an axis that follows the genes of {event.explanation}"
    return _EXPLANATIONS.get(event.explanation, programme)


def _sentences(event: Any) -> Iterator[str]:
    """What a row of the table of events says."""
    interval = f"{event.ci_low:.1f} to {event.ci_high:.1f}"
    size = f"{event.score:.1f} times as wide as expected ({interval})"
    if event.kind == "fork":
        cells = f"{event.branch} cells".strip()
        up = f"{event.fate_up} ({event.genes_up})".removesuffix(" ()")
        down = f"{event.fate_down} ({event.genes_down})".removesuffix(" ()")
        yield f"By {event.parted} the {cells} have forked into {up} and {down}."
        if event.verdict == "critical":
            yield f"They widened first: at {event.stage} they are {size}, which is critical."
        else:
            yield f"At {event.stage} they give no clear warning of it."
    elif event.verdict == "critical":
        yield f"Stage {event.stage} is critical: it is {size}."
    else:
        yield f"Stage {event.stage} is {size}, {why_wider(event)}."


def _power(detectable: pd.Series, n_planted: int) -> Iterator[str]:
    planted = f"widening of {n_planted} random genes, planted in these cells,"
    seen, blind = detectable[np.isfinite(detectable)], detectable.index[np.isinf(detectable)]
    if len(seen):
        yield f"A {seen.max():g}-fold {planted} was reliably found at {', '.join(seen.index)}."
    if len(blind):
        where = ", ".join(blind)
        yield f"Even a {EFFECTS[-1]}-fold {planted} was not reliably called critical at {where}."
