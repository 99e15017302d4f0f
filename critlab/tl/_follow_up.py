"""After the soft mode: the genes to take to the bench, and the experiment to do next."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, _tables, gate
from critlab.errors import InputError, check_count, choose, warn
from critlab.methods.planning import Pilot
from critlab.methods.soft_mode import FIT_SHARE
from critlab.tl import _replay
from critlab.tl._docs import shared_docs


@shared_docs
def event_genes(
    adata: AnnData, key: str = "soft_mode", *, event: int | None = None
) -> pd.DataFrame:
    """The genes along the axis of one of the soft mode's events.

    Parameters
    ----------
    {adata, key}
    event
        A row of the `events` table. Left out, the leading one; with no event the table is empty.

    Returns
    -------
    :
        One row for each scored gene, the largest `loading` first, indexed by its name in `var`:

        - `symbol`, and `direction`: "up" if the gene is high where the cells' position is. Without
          `fates` that is towards the later stages
        - `fate`, at a fork: the one in which the gene is high; if unnamed, called by its top gene
        - `stability`: the share of the fits to parts of the cells in which it carried the axis
        - `correlation`, among the cells of the event's stage, of the gene (turned over if "down")
          with the position that the other genes give. At a fork, a gene that is near 0 only marks
          a fate later; one well above 0 already takes sides
        - `transcription_factor`: by `datasets.transcription_factors`; missing for an unknown symbol

    Notes
    -----
    These genes move with the event. Which of them drive it, only a perturbation can show.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch")
    >>> cl.tl.soft_mode(adata, "stage")
    >>> genes = cl.tl.event_genes(adata)
    >>> bool(adata.var.loc[genes.index[:50], "module"].all())
    True
    """
    result, symbols = _results.with_events(adata, key), _replay.symbols(adata, key)
    events, params = result["events"], result["params"]
    columns = ["symbol", "direction", "fate", "loading", "stability", "correlation"]
    if event is None and events.empty:
        warn(f"{key!r} found no event, so the table is empty.")
        return pd.DataFrame(columns=[*columns, "transcription_factor"]).rename_axis("gene")
    event = result["leading"] if event is None else event
    choose("event", event, events.index.tolist())
    table, scored = symbols.to_frame("symbol"), adata.var[f"{key}_scored"].to_numpy()
    for name, slot in {
        "loading": "",
        "stability": "_stability",
        "correlation": "_correlation",
    }.items():
        table[name] = np.asarray(adata.varm[f"{key}_events{slot}"])[scored, event]
    table = table.sort_values("loading", key=abs, ascending=False, kind="stable")
    table["direction"] = np.where(table["loading"] > 0, "up", "down")
    table["fate"] = table.groupby("direction")["symbol"].transform("first") + "-high"
    if "fates" in params:
        table["fate"] = np.where(table["loading"] > 0, *params["fates"])
    if events.loc[event, "kind"] != "fork":
        columns.remove("fate")
    species = params.get("species", "human")
    is_factor = table["symbol"].isin(_tables.transcription_factors(species)).astype("boolean")
    is_known = table["symbol"].isin(_tables.gene_ids(species)["symbol"])
    return table[columns].assign(transcription_factor=is_factor.where(is_known)).rename_axis("gene")


@shared_docs
def plan(
    adata: AnnData,
    key: str = "soft_mode",
    *,
    cells: int | Sequence[int] = (30, 60, 120, 240),
    replicates: int | Sequence[int] = (1, 3),
    n_stages: int | Sequence[int] | None = None,
    effect: float | None = None,
    replicate_sd: float | None = None,
) -> tuple[pd.DataFrame, str]:
    """From a pilot run of `soft_mode`: the power of other designs, and where to add a time point.

    The pilot shows how large the rise along its leading axis is, how well its cells found that
    axis, and how much widths differ between cells and between replicates.

    Parameters
    ----------
    {adata, key}
    cells, replicates, n_stages
        The cells in a sample, the samples in a stage, and the stages (left out, as in the pilot).
        Each is one number or several.
    effect
        The score to plan for, supposing that its axis is found. Left out, the pilot's own or, if
        that is no tipping point or fork, 2.
    replicate_sd
        The SD of the logarithm of width between replicates. Left out, the pilot's; without
        replicates there, 0, which is hopeful.

    Returns
    -------
    :
        A table with a row for each design: the `score` to expect, the `power` to find it
        significant, and `power_low`, if the truth is at the low end of the pilot's interval.
        And advice, in words.

    Notes
    -----
    A pilot that only just found its event has probably overrated it, so plan by `power_low`.
    Power is that of the test of width. A call can also be lost to a look-alike, or a missed fork.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", effect=2)
    >>> cl.tl.soft_mode(adata, "stage")
    >>> power, advice = cl.tl.plan(adata, cells=[30, 240], replicates=1)
    >>> (power["power"] > 0.8).tolist()
    [False, True]
    """
    result = _results.with_events(adata, key)
    stages = result["stages"].query("verdict != 'too few cells'")
    pilot = Pilot(**result["pilot"])
    event = result["events"].iloc[result["leading"]] if result["leading"] >= 0 else None
    if event is not None and not (event["verdict"] == "critical" or event["kind"] == "fork"):
        event = None
    if effect is not None and not effect > 1:
        raise InputError(f"effect is a ratio of widths above 1; it is {effect!r}.")
    if replicate_sd is not None:
        pilot = replace(pilot, replicate_sd=replicate_sd)
    is_own = effect is None and event is not None and event["score"] > 1
    scores = event[["score", "ci_low"]] if event is not None and is_own else [effect or 2] * 2
    if not is_own:  # then nothing is known of the axis
        pilot = replace(pilot, agreement=1.0, measured=1 - FIT_SHARE)
    place = stages.index.get_loc(event["stage"]) / (len(stages) - 1) if event is not None else 0.5

    rows, least = [], result["params"]["min_effect"]
    n_stages = len(stages) if n_stages is None else n_stages
    options = {"cells": cells, "replicates": replicates, "n_stages": n_stages}
    for n, r, k in product(*(np.atleast_1d(option).tolist() for option in options.values())):
        for name, value, fewest in zip(options, (n, r, k), (gate.MIN_CELLS, 1, 2), strict=True):
            check_count(name, value, fewest)
        expected = [pilot.score_with(score, n * r) for score in scores]
        earlier = max(round(place * (k - 1)), 1)
        rows.append(
            [n, r, k, expected[0], *(pilot.power(s, n, r, earlier, k, least) for s in expected)]
        )
    table = pd.DataFrame(rows, columns=[*options, "score", "power", "power_low"])
    advice = [_next_time_point(stages, result["samples"], event)]
    cut = _results.stored(adata, result["params"]["stage_key"]) or {}
    if "cuts" in cut and not cut["params"]["measured"]:
        advice = ["These stages were cut from a pseudotime: sample real times, or trace clones."]
    if not is_own:
        advice.append(
            f"The powers are for a score of {effect or 2:g}, not for an event of the pilot."
        )
    if np.isnan(pilot.replicate_sd):
        advice.append("The pilot has no replicates, so the powers suppose that samples agree.")
    return table if is_own else table.drop(columns="power_low"), "\n".join(advice)


def _next_time_point(stages: pd.DataFrame, samples: pd.DataFrame, event: pd.Series | None) -> str:
    labels = list(stages.index)
    if event is not None:
        t = labels.index(event["stage"])
        if t == len(labels) - 1:
            return f"Add a time point after {labels[t]}, to see whether the cells then switch."
        if t == 0:
            return f"Add a time point before {labels[0]}, which has nothing to be compared with."
        after = t + 1
        why = "the cells part" if event["kind"] == "fork" else "the widening ends"
    elif stages["jumped"].any():
        after, why = int(stages["jumped"].argmax()), "the state jumps"
    else:
        means = samples.groupby("stage", sort=False)["position"].mean()
        after, why = (
            int(means.diff().abs().argmax()),
            "the cells move furthest along the leading axis",
        )
    return f"Add a time point between {labels[after - 1]} and {labels[after]}, where {why}."
