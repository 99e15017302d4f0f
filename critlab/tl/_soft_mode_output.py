"""The soft mode's results, as a table, in words, and for each gene and cell."""

import numpy as np
import pandas as pd

from critlab import _results, gate
from critlab.methods import stages
from critlab.methods.soft_mode import Mode
from critlab.tl._detector import Run


def table(
    course: gate.Course, modes: dict[int, Mode], verdicts: list[str], min_effect: float
) -> pd.DataFrame:
    """`modes` and `verdicts` are those of the stages that have one before them."""
    labels = course.stages.labels
    estimates: list[stages.Estimate | None] = [None] * len(labels)
    estimates[course.samples[0].stage] = stages.Estimate(np.nan, np.nan, np.nan)
    pvalues, more = np.full(len(labels), np.nan), np.full((len(labels), 3), np.nan)
    for stage, mode in modes.items():
        estimates[stage] = stages.Estimate(mode.log_effect, mode.error**2, mode.df)
        pvalues[stage] = mode.pvalue()
        carriers = np.argsort(-np.abs(mode.loading))[: mode.n_genes]
        detectable = max(mode.detectable(stages.ALPHA / len(modes)), min_effect)
        more[stage] = mode.n_genes, mode.stability[carriers].mean(), detectable
    found = stages.table(labels, course.sizes, estimates, pvalues)
    found.loc[found.index[list(modes)], "verdict"] = verdicts
    found["critical"] = (found["verdict"] == "critical").to_numpy(bool)
    found[["score", "ci_low", "ci_high"]] = np.exp(found[["score", "ci_low", "ci_high"]])
    found[["n_genes", "stability", "detectable"]] = more
    return found


def summary(found: pd.DataFrame) -> str:
    """What was found and what to do next, a sentence to a line."""
    lines, rows = [], list(found[found["verdict"] != "too few cells"].itertuples())
    for before, now in zip(rows, rows[1:], strict=False):
        if now.critical:
            lines.append(
                f"Stage {now.Index} is critical: along one direction it is {now.score:.1f} times "
                f"as wide as {before.Index} (95% interval {now.ci_low:.1f} to {now.ci_high:.1f})."
            )
        elif now.verdict == "turned":
            lines.append(f"At stage {now.Index} the spread changed direction, with no clear gain.")
        elif now.verdict == "confounded":
            lines.append(
                f"Stage {now.Index} is wider, but depth, or the way the stages were cut, could "
                "explain that."
            )
        elif now.verdict == "split" and before.verdict != "split":
            lines.append(f"By stage {now.Index} there are two populations.")
        if now.jumped:
            lines.append(f"The state jumped between {before.Index} and {now.Index}: sample there.")
    if not found["critical"].any():
        lines.append(
            f"No stage is critical. A {found['detectable'].max():.1f}-fold widening of a module of "
            "well-measured genes would probably have been seen at any stage but the first."
        )
    return "\n".join(lines)


def gene_slots(run: Run, modes: dict[int, Mode], scored: np.ndarray) -> _results.Slots:
    loading, stability = np.full((2, len(scored), len(run.course.stages.labels)), np.nan)
    for stage, mode in modes.items():
        loading[scored, stage], stability[:, stage] = mode.loading[scored], mode.stability
    return run.gene_slots(np.abs(loading), loading=loading, stability=stability)


def cell_slots(run: Run, modes: dict[int, Mode], along: np.ndarray) -> _results.Slots:
    """`along` is cells by `modes`."""
    labels = run.course.stages.labels
    places, distance = np.full((len(along), len(labels)), np.nan), np.full(len(along), np.nan)
    places[:, list(modes)] = along
    for (stage, mode), position in zip(modes.items(), along.T, strict=True):
        own = position[cells := run.course.cells(stage)]
        distance[cells] = abs(own - np.median(own)) / (mode.expected or np.inf)
    table = _results.by_stage(places, run.adata.obs_names, labels)
    return {f"obs/{run.key}": distance, f"obsm/{run.key}": table}
