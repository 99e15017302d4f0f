"""The soft mode's results, as tables and for each gene and cell."""

from typing import Any

import numpy as np
import pandas as pd

from critlab import _results, gate
from critlab.methods.soft_mode.axes import carriers, correlations
from critlab.methods.soft_mode.cells import regress_out
from critlab.methods.soft_mode.course import Findings
from critlab.methods.soft_mode.silence import jumps
from critlab.methods.soft_mode.verdicts import Test
from critlab.tl._detector import Run
from critlab.tl._soft_mode_input import design

GENES_NAMED = 5  # at each end of an axis
FIGURES = ["score", "ci_low", "ci_high", "pvalue", "padj"]
WORDS = ["verdict", "explanation"]


def _row(test: Test) -> dict[str, Any]:
    figures = [*np.exp(test.rise.interval), test.rise.pvalue(), test.padj]
    return dict(zip(FIGURES + WORDS, [*figures, test.verdict, test.explanation], strict=True))


def stage_table(run: Run, found: Findings) -> pd.DataFrame:
    """One row for each stage, also for those that were left out."""
    course, labels = run.course, pd.Index(run.course.stages.labels, name="stage")
    rows: list[dict] = [{"verdict": "not tested", "explanation": "too few cells"} for _ in labels]
    for t, stage in enumerate(course.tested):
        rows[stage] = {"verdict": "split" if t else "not tested", "explanation": ""}
        if test := found.tests.get(t):
            stability, genes = carriers(test.axis, t)
            rows[stage] = _row(test) | {"n_genes": len(genes), "stability": stability[genes].mean()}
    if (last := rows[course.tested[-1]])["verdict"] == "no rise":
        last["explanation"] = last["explanation"] or "no later stage"
    table = pd.DataFrame(rows, labels, [*FIGURES, *WORDS, "n_genes", "stability"])
    table.insert(0, "n_cells", course.sizes)
    tested = labels[course.tested]
    return table.assign(
        critical=table["verdict"].eq("critical").to_numpy(bool),
        borderline=labels.isin(tested[list(found.borderline)]),
        detectable=np.nan,
        jumped=labels.isin(tested[jumps(found.leading.axis.cells)]),
    )


def ends(genes: pd.Index, loading: np.ndarray) -> dict[str, str]:
    """The strongest genes at the two ends of an axis."""
    named = {}
    for name, end in [("genes_up", loading), ("genes_down", -loading)]:
        ranked = np.argsort(-end, kind="stable")[:GENES_NAMED]
        named[name] = ", ".join(genes[ranked[end[ranked] > np.abs(loading).max() / 3]])
    return named


def event_table(run: Run, found: Findings) -> pd.DataFrame:
    labels, rows, fates = [run.course.stages.labels[t] for t in run.course.tested], [], list[str]()
    for event in found.events:
        loading = pd.Series(event.test.axis.loading, run.course.genes)
        row: dict[str, Any] = {"kind": event.kind, "stage": labels[event.test.stage]}
        row["borderline"] = bool(found.borderline & {event.test.stage, event.parted})
        if event.parted:
            branch = fates[event.branch] if event.branch >= 0 else ""
            fates += run.params["fates"] or [_fate_name(end, fates) for end in (loading, -loading)]
            row |= {"parted": labels[event.parted], "branch": branch}
            row |= {"fate_up": fates[-2], "fate_down": fates[-1]}
        rows.append(row | _row(event.test) | ends(run.course.genes, event.test.axis.loading))
    types = dict.fromkeys(["kind", "stage", "parted", *WORDS], "str")
    types |= dict.fromkeys(["score", "ci_low", "ci_high", "padj"], "float") | {"borderline": "bool"}
    types |= dict.fromkeys(["branch", "fate_up", "fate_down", "genes_up", "genes_down"], "str")
    table = pd.DataFrame([dict.fromkeys(types, "") | row for row in rows], columns=list(types))
    return table.astype(types).rename_axis("event")


def _fate_name(loading: pd.Series, taken: list[str]) -> str:
    """After the gene that marks it best, by being on or else by being off."""
    marks = pd.concat([loading.add_suffix("-high"), -loading.add_suffix("-low") / 3])
    return str(marks.drop(taken, errors="ignore").idxmax())


def sample_table(run: Run, test: Test) -> pd.DataFrame:
    """Each sample's mean and width along an axis, whose 0 is the mean of the test's stage."""
    course, cells = run.course, test.axis.cells
    table = pd.DataFrame({"stage": [course.stages.labels[s.stage] for s in course.samples]})
    for name, key in [("condition", run.params.get("condition_key")), ("batch", course.batch_key)]:
        if key:
            labels = gate.column(run.adata, key)
            table[name] = [
                " + ".join(sorted(labels[s.cells].dropna().unique())) for s in course.samples
            ]
    places = pd.Series(cells.values @ test.axis.loading, dtype=float)
    return table.assign(
        n_cells=[len(sample.cells) for sample in course.samples],
        position=places.groupby(cells.sample).mean() - places[cells.at[test.stage]].mean(),
        width=np.exp(test.axis.widths.logs[0]),
    )


def slots(run: Run, tested: gate.Course, found: Findings, events: pd.DataFrame) -> _results.Slots:
    """`tested` has the cells that were tested. The others are placed along the axes too."""
    course, key, names = run.course, run.key, run.adata.obs_names
    of_stages = [found.tests.get(t, found.leading) for t in range(1, len(course.tested))]
    of_events, n = [event.test for event in found.events], len(of_stages)
    position, along = _placed(run, tested, [*of_stages, *of_events, found.leading])
    position -= position[course.cells(course.tested[found.leading.stage])].mean()

    labels = course.stages.labels
    loading, stability = np.full((2, len(course.genes), len(labels)), np.nan)
    places, distance = np.full((len(names), len(labels)), np.nan), np.full(len(names), np.nan)
    for t, (stage, test) in enumerate(zip(course.tested[1:], of_stages, strict=True), start=1):
        loading[:, stage], stability[:, stage] = test.axis.loading, carriers(test.axis, t)[0]
        places[:, stage], own = along[:, t - 1], course.cells(stage)
        if t in found.tests:
            expected = test.axis.widths.by_stage[t].item() / np.exp(test.rise.score)
            distance[own] = abs(places[own, stage] - np.median(places[own, stage])) / expected

    numbers, shown = list(map(str, events.index)), course.shown(run.adata.var_names)
    of_genes = np.zeros((3, len(shown), len(numbers)))
    for number, test in enumerate(of_events):
        axis, cells = test.axis, test.axis.cells
        following = correlations(cells.residuals[cells.at[test.stage]], axis.loading)
        following *= np.sign(axis.loading)
        columns = axis.loading, carriers(axis, axis.found_at)[0], following
        of_genes[..., number] = np.where(shown >= 0, np.array(columns)[:, shown], 0)
    by_event = {
        f"varm/{key}_events{kind}": pd.DataFrame(values, run.adata.var_names, numbers)
        for kind, values in zip(["", "_stability", "_correlation"], of_genes, strict=True)
    }
    return run.gene_slots(np.abs(loading), loading=loading, stability=stability) | {
        f"obs/{key}": distance,
        f"obs/{key}_position": position,
        f"obs/{key}_fate": _fates(course, tested, found.fate, events, along[:, n:-1]),
        f"obsm/{key}": _results.by_stage(places, names, labels),
        f"obsm/{key}_events": pd.DataFrame(along[:, n:-1], names, numbers),
        **by_event,
    }


def _placed(run: Run, tested: gate.Course, tests: list[Test]) -> tuple[np.ndarray, np.ndarray]:
    """Expression times the last test's loadings; and cells by tests, without sample offsets."""
    course, cells = run.course, tests[0].axis.cells
    loadings = np.transpose([test.axis.loading for test in tests])
    raw, along = np.full((2, run.adata.n_obs, len(tests)), np.nan)
    if len(course.cells()) > len(tested.cells()):
        rows = np.sort(course.cells())  # so that a file is read once
        raw[rows] = np.vstack(next(course.blocks(lambda x: x @ loadings, [rows], run.seed)))
        offsets, stages = design(run, course), course.stages.codes[course.cells()]
        for t in course.tested:
            along[course.cells(t)] = regress_out(raw[course.cells(t)], offsets[stages == t])
    raw[tested.cells()] = cells.values @ loadings
    along[tested.cells()] = np.transpose([test.axis.position for test in tests])
    for mean, t in zip(cells.means - cells.means[0], course.tested, strict=True):
        along[course.cells(t)] += mean @ loadings
    return raw[:, -1], along


def _fates(
    course: gate.Course, tested: gate.Course, known: np.ndarray, events: pd.DataFrame, along: Any
) -> pd.Categorical:
    """A cell that was not tested gets the fate of its stage whose mean is nearest."""
    names = events.query("kind == 'fork'")[["fate_up", "fate_down"]].to_numpy().ravel()
    fate, along = np.full(len(along), -1), along[:, : len(names) // 2]
    fate[tested.cells()] = known
    for t in course.tested:
        seen, others = tested.cells(t), np.setdiff1d(course.cells(t), tested.cells(t))
        means = pd.DataFrame(along[seen]).groupby(fate[seen]).mean()
        distances = np.linalg.norm(along[others, None] - means.to_numpy(), axis=2)
        fate[others] = means.index[distances.argmin(axis=1)]
    return pd.Categorical.from_codes(fate, names)
