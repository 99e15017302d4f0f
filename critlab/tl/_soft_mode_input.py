"""From a checked time course to the arrays that the soft mode works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, _tables, gate
from critlab.errors import InputError, check_count
from critlab.methods import cleaning, planting
from critlab.methods.search import Search
from critlab.tl._detector import Run

DOUBLE_PRECISION_UP_TO = 5_000_000  # values: 40 MB
MOST_CELLS = 2000  # are tested in a stage; they give its width to 3%


@dataclass(frozen=True)
class Prepared:
    """The cells and genes that are tested, before and after cleaning."""

    course: gate.Course
    values: list[np.ndarray]  # each stage's cells by genes
    programmes: np.ndarray  # masks of the genes that are set aside
    nuisance: np.ndarray  # genes by the axes of those programmes
    search: Search

    @property
    def scored(self) -> np.ndarray:
        return np.asarray(~self.programmes.any(axis=0))


def prepare(run: Run) -> Prepared:
    """Check the soft mode's options, and clean the stages. `run.course` keeps the genes chosen."""
    params = run.params
    check_count("n_top_genes", params["n_top_genes"], 2)
    check_count("n_splits", params["n_splits"], 2)
    if not (least := params["min_effect"]) >= 1:
        raise InputError(f"min_effect is a ratio of SDs, of 1 or more; it is {least!r}.")
    params["covariates"], cycle = _listed(params["covariates"]) or None, params["cell_cycle"]
    params["cell_cycle"] = (
        bool(cycle) if isinstance(cycle, bool | np.bool_) else gate.gene_list(cycle)
    )

    rng = np.random.default_rng([run.seed, 0])
    course = run.course.subsample(MOST_CELLS, rng)
    course = course.most_variable(params["n_top_genes"], [course.cells(t) for t in course.tested])
    run.course = replace(course, samples=run.course.samples)
    masks, x = programmes(course, params["cell_cycle"]), values(course, run.seed)
    design = designs(run.adata, course, params["covariates"] or [])
    stages = cleaning.clean(x, design, [samples(course, t) for t in course.tested], rng)
    nuisance = cleaning.programme_axes(stages, masks, rng)
    scored = np.asarray(~masks.any(axis=0))
    stages = [stage.without(stage.residuals @ nuisance, scored) for stage in stages]
    depths = [course.expression.detected[course.cells(t)] for t in course.tested]
    detected = depths if course.depth_varies else None
    search = Search(stages, course.replicates, detected, least, params["n_splits"], rng)
    return Prepared(course, x, masks, nuisance, search)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def fate_weights(run: Run) -> np.ndarray | None:
    """Of the fates given, or of those for which the stages were cut; their time is a covariate."""
    params, cut = (
        run.params,
        (_results.stored(run.adata, run.params["stage_key"]) or {}).get("params", {}),
    )
    if "fates" in cut:
        params["covariates"] = [*_listed(params["covariates"]), cut["time_key"]]
        if params["fates"] is None:
            params |= {"fates": cut["fates"], "fate_key": cut.get("fate_key")}
    weights = gate.fate_weights(run.adata, params["fates"], params["fate_key"])
    params["fates"] = None if weights is None else list(map(gate.label_of, params["fates"]))
    return weights


def leans(course: gate.Course, weights: np.ndarray) -> list[np.ndarray]:
    """For each stage, how far its cells lean to the first of two fates."""
    found = [weights[course.cells(t)] @ [1, -1] for t in course.tested]
    if not any(np.ptp(lean) for lean in found):
        raise InputError("At no stage do the cells differ in their fates. Choose two others.")
    return found


def designs(adata: AnnData, course: gate.Course, covariates: list[str]) -> list[np.ndarray]:
    """Each stage's cells by what is regressed out of them: their batches and the covariates."""
    n_arms = max(sample.arm for sample in course.samples) + 2
    batches = np.concatenate(
        [np.full(len(s.cells), s.batch * n_arms + s.arm) for s in course.samples]
    )
    columns, cells = [pd.get_dummies(batches).to_numpy(float)], course.cells()
    stages = course.stages.codes[cells]
    for name in covariates:
        labels, values = gate.column(adata, name)[cells], adata.obs[name].iloc[cells]
        if labels.isna().any() or values.isin([np.inf, -np.inf]).any():
            raise InputError(f"The covariate {name!r} has gaps. Fill them, or remove those cells.")
        # The reader keeps 0.10 as text, in case it is a label. No one numbers groups like that.
        numbers = pd.to_numeric(labels.categories, errors="coerce")
        is_spelt_out = (
            numbers.notna().all() and (numbers % 1).any() and isinstance(values.iloc[0], str)
        )
        if pd.api.types.is_numeric_dtype(values) or is_spelt_out:
            columns.append(_scaled(values.astype(float), stages)[:, None])
        else:
            columns.append(pd.get_dummies(labels.remove_unused_categories()).to_numpy(float))
    matrix = np.hstack(columns)
    found = [matrix[stages == t] for t in course.tested]
    for t, design in zip(course.tested, found, strict=True):
        if (n_levels := design.any(axis=0).sum()) > len(design) / 4:
            raise InputError(
                f"Stage {course.stages.labels[t]} has too few cells ({len(design)}) for "
                f"{n_levels} batches and covariate levels. Give fewer, and numbers as numbers."
            )
    return found


def _scaled(numbers: pd.Series, stages: np.ndarray) -> np.ndarray:
    """From 0 to 1. A time that the stages were cut from counts only within each of them."""
    by_stage = numbers.groupby(stages)
    if (by_stage.min().to_numpy()[1:] >= by_stage.max().to_numpy()[:-1]).all():
        numbers = numbers - by_stage.transform("mean")
    return ((numbers - numbers.min()) / (np.ptp(numbers) or 1)).to_numpy()


def programmes(course: gate.Course, cell_cycle: bool | Sequence[str]) -> np.ndarray:
    """Two masks over the course's genes: those of the cell cycle, and the mitochondrial ones."""
    if isinstance(cell_cycle, bool):
        known = _tables.cell_cycle_genes(course.species) if cell_cycle and course.species else []
        cycle = course.genes.isin(known)
    else:
        cycle = np.isin(np.arange(len(course.genes)), course.find(cell_cycle, need="any"))
    masks = np.array([cycle, gate.is_mitochondrial(course.genes)])
    if (~masks.any(axis=0)).sum() < 2:
        raise InputError(
            "A mode needs two genes that are neither cell-cycle nor mitochondrial genes. "
            "Give more genes, or cell_cycle=False."
        )
    return masks


def samples(course: gate.Course, stage: int) -> np.ndarray:
    """The number of each cell's sample, for the cells of a stage."""
    sizes = [len(sample.cells) * (sample.stage == stage) for sample in course.samples]
    return np.repeat(np.arange(len(sizes)), sizes)


def values(course: gate.Course, seed: int) -> list[np.ndarray]:
    """Each stage at equal depth, where there are counts: cells by genes."""
    parts = [course.cells(stage) for stage in course.tested]
    is_small = sum(map(len, parts)) * len(course.genes) <= DOUBLE_PRECISION_UP_TO
    dtype = np.float64 if is_small else np.float32
    found = course.blocks(lambda x: x.astype(dtype).toarray(order="C"), parts, seed)
    return [np.concatenate(blocks) for blocks in found]


def response(course: gate.Course, rng: np.random.Generator) -> planting.Response:
    """How the `values` of these data would follow a change in their genes' true expression."""
    counts, prepare = course.expression.counts, course.prepare

    def respond(stage: int, old: np.ndarray, change: np.ndarray) -> np.ndarray:
        if counts is None:  # a value near 0 is a gene that is off, and stays so
            return old + change * (1 if course.expression.signed else -np.expm1(-old))
        base = 1 if course.equalised else counts.log_base or 1
        units = counts.units if prepare.factors is None else prepare.factors
        unit = units[course.cells(course.tested[stage]), None]
        new = planting.scaled_counts(np.expm1(old * base) / unit, np.exp(change), rng)
        return np.log1p(new * unit) / base

    return respond
