"""Scoring a course in groups of cells, and testing its stages by those scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from critlab.gate import Course
from critlab.methods import stages
from critlab.methods.stages import Estimate, Scores

LOCAL_SCORES_THAT_FIT = 50_000_000  # cells times genes: 400 MB

Scorer = Callable[[np.ndarray, int], Scores]  # takes a group's cells by genes, and its stage


@dataclass
class Outcome:
    """Scores averaged over groups. The optional ones are None if a detector has none."""

    group_size: int  # 0 if each stage is one group
    groups: list[np.ndarray]  # for each sample: rounds by groups
    cells: np.ndarray | None = None  # NaN for cells that were left out
    genes: np.ndarray | None = None  # genes by stages
    local: np.ndarray | None = None  # cells by genes


def draw_groups(course: Course, size: int, seed: int) -> list[np.ndarray]:
    """For each sample, rounds by groups by cells. Size 0 keeps each sample whole."""
    if not size:
        return [sample.cells[None, None] for sample in course.samples]
    rng = np.random.default_rng([seed, 0])
    return [stages.equal_groups(sample.cells, size, rng) for sample in course.samples]


def score_groups(course: Course, score: Scorer, size: int, seed: int, keep_local: bool) -> Outcome:
    drawn = draw_groups(course, size, seed)
    groups = [cells for rounds in drawn for cells in rounds.reshape(-1, rounds.shape[2])]
    stage_of = course.stages.codes[[cells[0] for cells in groups]]
    n_cells, n_genes = course.expression.shape[0], len(course.genes)
    # A cell's draws share its one vote, however often it was drawn.
    share = 1 / np.maximum(np.bincount(np.concatenate(groups), minlength=n_cells), 1)

    def work(index: int, values: sparse.csc_array) -> Scores:
        cells = groups[index]
        found = score(values.toarray(), int(stage_of[index]))
        if found.local is None:
            return found
        genes = np.average(found.local, 0, share[cells]) if found.genes is None else found.genes
        return replace(found, genes=genes, local=found.local if keep_local else None)

    outcome, group_scores = Outcome(size, []), []
    stage_sizes = np.bincount(stage_of, [share[cells].sum() for cells in groups])
    results = course.gather(work, groups, seed)
    progress = tqdm(results, "Scoring groups", len(groups), leave=False, disable=None, delay=2)
    for found, cells, stage in zip(progress, groups, stage_of, strict=True):
        group_scores.append(found.group)
        if found.cells is not None:
            if outcome.cells is None:
                outcome.cells = np.full(n_cells, np.nan)
                outcome.cells[np.concatenate(groups)] = 0
            outcome.cells[cells] += found.cells * share[cells]
        if found.genes is not None:
            if outcome.genes is None:
                outcome.genes = np.full((n_genes, len(course.stages.labels)), np.nan)
                outcome.genes[:, np.unique(stage_of)] = 0
            outcome.genes[:, stage] += found.genes * share[cells].sum() / stage_sizes[stage]
        if found.local is not None:
            if outcome.local is None:
                is_small = n_cells * n_genes <= LOCAL_SCORES_THAT_FIT
                outcome.local = np.zeros((n_cells, n_genes), np.float64 if is_small else np.float32)
            outcome.local[cells] += found.local * share[cells, None]
    ends = np.cumsum([rounds[:, :, 0].size for rounds in drawn])[:-1]
    parts = zip(np.split(np.array(group_scores), ends), drawn, strict=True)
    outcome.groups = [scores.reshape(rounds.shape[:2]) for scores, rounds in parts]
    return outcome


def _estimates(course: Course, outcome: Outcome, by_cell: bool) -> list[Estimate | None]:
    by_stage: list[list[Estimate]] = [[] for _ in course.stages.labels]
    for sample, scores in zip(course.samples, outcome.groups, strict=True):
        if outcome.cells is not None and (by_cell or not outcome.group_size):
            estimate = stages.mean_of_cells(outcome.cells[sample.cells])
        elif outcome.group_size:
            estimate = stages.mean_of_groups(scores, outcome.group_size, len(sample.cells))
        else:
            estimate = Estimate(scores.item(), np.nan, np.nan)
        by_stage[sample.stage].append(estimate)
    return stages.pool_samples(by_stage)


def test_stages(course: Course, outcome: Outcome, by_cell: bool, test: str) -> pd.DataFrame:
    """Test each scored stage against the scored stage before it."""
    estimates = _estimates(course, outcome, by_cell)
    scored = [(stage, found) for stage, found in enumerate(estimates) if found]
    pvalues, instead = np.full(len(estimates), np.nan), {}
    for i, (stage, now) in enumerate(scored[1:]):
        previous, before = scored[i]
        pair = course.cells(previous), course.cells(stage)
        if outcome.group_size:
            pvalues[stage] = stages.rise_pvalue(before, now)
            depths = [course.expression.detected[cells] for cells in pair]
            if course.depth_varies and stages.depth_could_explain(*depths):
                instead[stage] = "confounded"
        else:
            earlier = np.array([found.score for _, found in scored[: i + 1]])
            if test == "cells" and outcome.cells is not None:
                earlier = outcome.cells[pair[0]]
            pvalues[stage] = stages.published_pvalue(earlier, now.score)
            if now.score <= before.score:
                instead[stage] = "no rise"
    labels, correct = course.stages.labels, bool(outcome.group_size)
    return stages.table(labels, course.sizes, estimates, pvalues, correct=correct, instead=instead)
