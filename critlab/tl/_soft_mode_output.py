"""The soft mode's results, as tables, in words, and for each gene and cell."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from critlab import _results, gate
from critlab.methods.events import Findings
from critlab.methods.planting import EFFECTS
from critlab.methods.search import Test
from critlab.tl._detector import Run

GENES_NAMED = 5  # at each end of an axis


def towards_later(test: Test) -> int:
    """The sign that makes an axis point from the stages before the test's to those after."""
    means = test.profile.means.mean(axis=1)
    after = means[min(test.stage + 1, len(means) - 1) :]
    return 1 if after.mean() >= means[: max(test.stage, 1)].mean() else -1


def _figures(test: Test) -> dict[str, Any]:
    figures = [*np.exp(test.rise.interval), test.rise.pvalue(), test.padj]
    return dict(zip(["score", "ci_low", "ci_high", "pvalue", "padj"], figures, strict=True))


def stage_table(course: gate.Course, found: Findings) -> pd.DataFrame:
    """One row for each stage, also for those that were left out."""
    labels, rows = pd.Index(course.stages.labels, name="stage"), {}
    for t, test in found.tests.items():
        loading, (stability, n_genes) = test.profile.loading, test.profile.carriers
        rows[labels[course.tested[t]]] = _figures(test) | {
            "critical": found.verdicts[t] == "critical",
            "verdict": found.verdicts[t],
            "borderline": t in found.borderline,
            "n_genes": n_genes,
            "stability": stability[np.argsort(-abs(loading))[:n_genes]].mean(),
        }
    rows[labels[course.tested[0]]] = {"verdict": "not tested"}
    table = pd.DataFrame(rows.values(), list(rows)).reindex(labels)
    table[["critical", "borderline"]] = table[["critical", "borderline"]].eq(True)
    table.insert(0, "n_cells", course.sizes)
    return table.fillna({"verdict": "too few cells"}).assign(detectable=np.nan)


def event_table(course: gate.Course, found: Findings, loadings: np.ndarray) -> pd.DataFrame:
    """`loadings` is genes by events."""
    labels, rows = [course.stages.labels[stage] for stage in course.tested], []
    for event, loading in zip(found.events, loadings.T, strict=True):
        t, other = event.test.stage, event.other_stage
        row: dict[str, Any] = {"kind": event.kind, "stage": labels[t], "verdict": event.verdict}
        row |= _figures(event.test) | {"borderline": t in found.borderline or other is not None}
        row["or_stage"] = "" if other is None else labels[other]
        row["parted"] = labels[event.parting.stages.start] if event.parting else ""
        for name, sign in [("genes_up", 1), ("genes_down", -1)]:
            ranked = np.argsort(-sign * loading, kind="stable")[:GENES_NAMED]
            strong = sign * loading[ranked] > np.abs(loading).max() / 3
            row[name] = ", ".join(course.genes[ranked[strong]])
        rows.append(row)
    types = dict.fromkeys(["kind", "stage", "verdict"], "str")
    types |= dict.fromkeys(["score", "ci_low", "ci_high", "padj"], "float") | {"borderline": "bool"}
    types |= dict.fromkeys(["or_stage", "parted", "genes_up", "genes_down"], "str")
    return pd.DataFrame(rows, columns=list(types)).astype(types).rename_axis("event")


def slots(run: Run, tests: list[Test], loadings: np.ndarray, along: np.ndarray) -> _results.Slots:
    """`loadings` (by gene) and `along` (by cell) have a column for each test, then each event."""
    course, cells, n = run.course, run.adata.obs_names, len(tests)
    labels, tested = course.stages.labels, course.tested[1:]
    loading, stability = np.full((2, len(loadings), len(labels)), np.nan)
    places, distance = np.full((len(cells), len(labels)), np.nan), np.full(len(cells), np.nan)
    loading[:, tested], places[:, tested] = loadings[:, :n], along[:, :n]
    for stage, test in zip(tested, tests, strict=True):
        stability[:, stage] = test.profile.carriers[0]
        own = places[course.cells(stage), stage]
        expected = test.profile.widths.by_stage[test.stage].mean() / np.exp(test.rise.score)
        distance[course.cells(stage)] = abs(own - np.median(own)) / expected
    numbers = [str(number) for number in range(along.shape[1] - n)]
    shown = course.shown(run.adata.var_names)
    of_events = np.nan_to_num(loadings[shown, n:]) * (shown[:, None] >= 0)
    return run.gene_slots(np.abs(loading), loading=loading, stability=stability) | {
        f"obs/{run.key}": distance,
        f"obsm/{run.key}": _results.by_stage(places, cells, labels),
        f"obsm/{run.key}_events": pd.DataFrame(along[:, n:], cells, numbers),
        f"varm/{run.key}_events": pd.DataFrame(of_events, run.adata.var_names, numbers),
    }


def summary(stages: pd.DataFrame, events: pd.DataFrame, n_planted: int) -> str:
    """What was found and what to do next, a sentence to a line."""
    lines = [line for event in events.itertuples() for line in _sentences(event)]
    tested = stages[stages["verdict"] != "too few cells"]
    for before, now in zip(tested.index, tested[1:].itertuples(), strict=False):
        if now.borderline and now.Index not in [*events["stage"], *events["or_stage"]]:
            lines.append(f"The verdict on {now.Index}, {now.verdict}, is borderline.")
        if now.jumped:
            lines.append(f"The state jumped between {before} and {now.Index}: sample there.")
    if not stages["critical"].any():
        lines += ["No stage is critical.", *_power(stages["detectable"].dropna(), n_planted)]
    if stages["verdict"].eq("split").any():
        lines.append("To test the stages after a fork, run each fate by itself.")
    return "\n".join(lines)


def _sentences(event: Any) -> Iterator[str]:
    up, down = (genes or "no gene of its own" for genes in (event.genes_up, event.genes_down))
    size = (
        f"{event.score:.1f} times as wide as expected ({event.ci_low:.1f} to {event.ci_high:.1f})"
    )
    if event.kind == "fork":
        yield f"By {event.parted} the cells have forked: one fate has {up}, and the other {down}."
    if event.verdict == "critical":
        then = {"switch": ", and then the state moves on", "widening": ", with no switch seen yet"}
        yield f"Stage {event.stage} is critical: it is {size}{then.get(event.kind, '')}."
    elif event.verdict == "split" and event.kind == "fork":
        yield f"That is a further fork, after {event.stage}."
    elif event.kind == "fork":
        yield f"The fork comes after {event.stage}, which gives no clear warning of it."
    elif event.kind == "second population":
        yield f"From {event.stage} there are two populations, but no sign that one became both."
    elif event.kind == "in transit":
        yield f"Around {event.stage} the cells are spread out, but no more than movement explains."
    elif event.verdict == "wider":
        yield f"Stage {event.stage} is {size}: a small or lasting rise, not a peak."
    else:
        yield f"Stage {event.stage} is wider, but depth or how it was cut could explain that."
    if event.or_stage:
        yield f"The cells cannot tell whether it is {event.stage} or {event.or_stage}."
    elif event.borderline and event.verdict == "critical":
        yield f"That call is borderline (adjusted p = {event.padj:.2g})."


def _power(detectable: pd.Series, n_planted: int) -> Iterator[str]:
    module = f"a module of {n_planted} random genes, planted in these cells"
    seen, blind = detectable[np.isfinite(detectable)], detectable.index[np.isinf(detectable)]
    where = f"at {', '.join(seen.index)}"
    if len(seen):
        yield f"A {seen.max():g}-fold widening of {module}, was reliably found {where}."
    if len(blind):
        which = "it" if len(seen) else module + ","
        largest = f"even a {EFFECTS[-1]}-fold widening of {which}"
        yield f"At {', '.join(blind)}, {largest} was often missed."
