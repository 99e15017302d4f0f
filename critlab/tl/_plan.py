"""After the soft mode: the experiment to do next."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from critlab import _results, gate
from critlab.errors import InputError, check_count
from critlab.methods.rises import GAUSSIAN_ERROR
from critlab.methods.soft_mode.cells import N_COMPONENTS
from critlab.methods.stages import ALPHA
from critlab.tl import _replay
from critlab.tl._docs import shared_docs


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
    n_trials: int = 40,
) -> tuple[pd.DataFrame, str]:
    """From a pilot run of `soft_mode`: the power of other designs, and where to add a time point.

    The soft mode is run again on random subsets of the pilot's cells. A formula for the test of
    width then allows for other replicates and stages. It stands alone for more cells than the
    pilot has, and for an `effect` that you give.

    Parameters
    ----------
    {adata, key}
    cells, replicates, n_stages
        The cells in a sample, the samples in a stage, and the stages (left out, as in the pilot).
        Each is one number or several.
    effect
        The score to plan for, supposing that its axis is found. Left out, the pilot's own or, if
        that has neither a fork nor a critical stage, 2.
    replicate_sd
        The SD of the logarithm of width between replicates. Left out, the pilot's; without
        replicates there, 0, which is hopeful.
    n_trials
        The number of subsets of each size.

    Returns
    -------
    :
        A table, and advice in words. For each design, the table has the `score` and the `power` to
        find the leading event again: to call its stage critical or, for a fork without a warning,
        to find the fork. For such a fork there is no figure beyond the pilot's number of cells.
        `power_low` is the power if the true score is at the low end of the pilot's interval.

    Notes
    -----
    A pilot that only just found its event has probably overrated it, so plan by `power_low`.
    A single dish is held to the same test as several, although it cannot show how dishes differ.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", effect=2, n_genes=300)
    >>> cl.tl.soft_mode(adata, "stage")
    >>> power, advice = cl.tl.plan(adata, cells=[20, 240], replicates=1, n_trials=10)
    >>> (power["power"] > 0.8).tolist()
    [False, True]
    """
    result = _results.with_events(adata, key)
    stages, samples = result["stages"][~_results.left_out(result["stages"])], result["samples"]
    if effect is not None and not effect > 1:
        raise InputError(f"effect is a ratio of widths above 1; it is {effect!r}.")
    check_count("n_trials", n_trials, 1)
    options = {
        "cells": cells,
        "replicates": replicates,
        "n_stages": len(stages) if n_stages is None else n_stages,
    }
    designs = list(product(*(np.atleast_1d(option).tolist() for option in options.values())))
    for design in designs:
        for name, value, fewest in zip(options, design, (gate.MIN_CELLS, 1, 2), strict=True):
            check_count(name, value, fewest)

    event, pilot_sd = _decision(result), _replicate_sd(samples)
    sd = np.nan_to_num(pilot_sd if replicate_sd is None else replicate_sd)
    place = 0.5 if event is None else stages.index.get_loc(event["stage"]) / (len(stages) - 1)
    n_axes = 1 if event is not None and event["kind"] == "fork" else N_COMPONENTS
    formula = partial(_power, place=place, least=result["params"]["min_effect"], n_axes=n_axes)
    table = pd.DataFrame(designs, columns=list(options))
    advice = [next_time_point(adata, key)]
    if effect is not None or event is None:
        table["score"] = effect or 2.0
        table["power"] = [formula(effect or 2, n * r, r, k, sd) for n, r, k in designs]
        advice.append(
            f"The powers are for a score of {effect or 2:g}, not for an event of the pilot."
        )
    else:
        subsampled = cache(partial(_found_again, adata, key, event, n_trials))
        pilot = len(samples) / len(stages), len(stages), np.nan_to_num(pilot_sd)

        def power(score: float, n: int, r: int, k: int) -> float:
            found = subsampled(n * r) if n * r < stages["n_cells"].max() else np.nan
            if event["verdict"] != "critical":
                return found
            # The subsets had the pilot's replicates and stages.
            correction = found / formula(event["score"], n * r, *pilot)
            return min(formula(score, n * r, r, k, sd) * np.nan_to_num(correction, nan=1), 1)

        table["score"] = event["score"]
        for name, score in {"power": event["score"], "power_low": event["ci_low"]}.items():
            table[name] = [power(score, *design) for design in designs]
    # A larger design could always leave cells or samples out, so a fall is the luck of the subsets.
    for grows, fixed in [("replicates", "cells"), ("cells", "replicates")]:
        powers = table.sort_values(grows).groupby([fixed, "n_stages"])
        table.update(powers[list(table.filter(like="power"))].cummax())
    if np.isnan(pilot_sd) and replicate_sd is None:
        advice.append("The pilot has no replicates, so the powers suppose that samples agree.")
    return table, "\n".join(advice)


def _decision(result: _results.Result) -> pd.Series | None:
    """The leading event, if it is a fork or a tipping point."""
    event = result["events"].iloc[result["leading"]] if result["leading"] >= 0 else None
    is_decision = event is not None and (event["kind"] == "fork" or event["verdict"] == "critical")
    return event if is_decision else None


def _replicate_sd(samples: pd.DataFrame) -> float:
    """Of the samples' log widths within stages, beyond what their cells explain."""
    logs = np.log(samples["width"]).groupby(samples["stage"])
    scatter = (logs.var() * (logs.size() - 1)).sum() / (len(samples) - logs.ngroups or np.nan)
    return float(np.sqrt(np.maximum(scatter - np.mean(GAUSSIAN_ERROR**2 / samples["n_cells"]), 0)))


def _power(
    score: float,
    n_cells: int,
    replicates: float,
    n_stages: int,
    sd: float,
    *,
    place: float,
    least: float,
    n_axes: int,
) -> float:
    """Of the test of width, with `n_cells` in a stage that is at `place` from 0 to 1."""
    n_earlier = max(round(place * (n_stages - 1)), 1)
    from_cells = (1 + 1 / n_earlier) * GAUSSIAN_ERROR**2 / n_cells
    from_samples = (1 + 1 / n_earlier) * sd**2 / replicates
    tested = from_cells + max(GAUSSIAN_ERROR**2 / n_cells, from_samples)  # see `Axis.widths`
    df = n_stages * max(replicates - 1, 1) * (tested / max(from_samples, 1e-9)) ** 2
    n_tests = (n_stages - 1) * (n_axes if from_samples > from_cells / 2 else 1)  # as in `judge`
    needed = max(stats.t.isf(ALPHA / n_tests, df) * np.sqrt(tested), np.log(least))
    return float(stats.norm.sf(needed, np.log(score), np.sqrt(from_cells + from_samples)))


def _found_again(adata: AnnData, key: str, event: pd.Series, n_trials: int, n_cells: int) -> float:
    """The share of subsets, with this many cells of each stage, that show the event."""
    params, about = _replay.params_of(adata, key), adata.uns[key]["input"]
    # Samples that were found by themselves are looked for again, since they may now be too small.
    batch_key = params.get("batch_key") if about.get("samples_named", True) else None
    stages = pd.Series(gate.column(adata, params["stage_key"]).codes)
    hits = 0
    for trial in range(n_trials):
        rows = stages[stages >= 0].sample(frac=1, random_state=trial).groupby(stages).head(n_cells)
        subset = adata[np.sort(rows.index)].to_memory(copy=True)
        _replay.rerun(params, key, subset, None, batch_key=batch_key)
        events = subset.uns[key]["events"]
        if event["verdict"] == "critical":
            hits += any((events["stage"] == event["stage"]) & (events["verdict"] == "critical"))
        else:
            hits += any(events["kind"] == "fork")
    return hits / n_trials


def next_time_point(adata: AnnData, key: str) -> str:
    """Where one more stage would show most."""
    result = _results.with_events(adata, key)
    cut = _results.stored(adata, result["params"]["stage_key"]) or {}
    if "cuts" in cut and not cut["params"]["measured"]:
        return "These stages were cut from a pseudotime: sample real times, or trace clones."
    stages, samples = result["stages"][~_results.left_out(result["stages"])], result["samples"]
    labels, event = list(stages.index), _decision(result)
    if event is not None:
        t = labels.index(event["stage"])
        if t == len(labels) - 1:
            return f"Add a time point after {labels[t]}, to see whether the cells then switch."
        if t == 0:
            return f"Add a time point before {labels[0]}, which has nothing to be compared with."
        after = t + 1
        why = "the widening ends"
        if event["kind"] == "fork":
            after, why = labels.index(event["parted"]), "the cells part"
    elif stages["jumped"].any():
        after, why = int(stages["jumped"].argmax()), "the state jumps"
    else:
        means = samples.groupby("stage", sort=False)["position"].mean()
        after, why = (
            int(means.diff().abs().argmax()),
            "the cells move furthest along the leading axis",
        )
    return f"Add a time point between {labels[after - 1]} and {labels[after]}, where {why}."
