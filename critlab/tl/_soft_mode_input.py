"""From a checked time course to the arrays that the soft mode works on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _tables, gate
from critlab.errors import InputError
from critlab.methods import planting

DOUBLE_PRECISION_UP_TO = 5_000_000  # values: 40 MB


def designs(adata: AnnData, course: gate.Course, covariates: list[str]) -> list[np.ndarray]:
    """Each stage's cells by what is regressed out of them: their batches and the covariates."""
    batches = np.concatenate([np.full(len(s.cells), s.batch) for s in course.samples])
    columns, cells = [pd.get_dummies(batches).to_numpy(float)], course.cells()
    for name in covariates:
        labels, values = gate.column(adata, name)[cells], adata.obs[name].iloc[cells]
        if labels.isna().any() or values.isin([np.inf, -np.inf]).any():
            raise InputError(f"The covariate {name!r} has gaps. Fill them, or remove those cells.")
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(float)[:, None]
            columns.append((numbers - numbers.min()) / (np.ptp(numbers) or 1))
        else:
            columns.append(pd.get_dummies(labels.remove_unused_categories()).to_numpy(float))
    matrix, stages = np.hstack(columns), course.stages.codes[cells]
    found = [matrix[stages == t] for t in course.tested]
    for t, design in zip(course.tested, found, strict=True):
        if (n_levels := design.any(axis=0).sum()) > len(design) / 4:
            raise InputError(
                f"Stage {course.stages.labels[t]} has too few cells ({len(design)}) for "
                f"{n_levels} batches and covariate levels. Give fewer, and numbers as numbers."
            )
    return found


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


def values(course: gate.Course, seed: int, axes: np.ndarray | None = None) -> list[np.ndarray]:
    """Each stage at equal depth, where there are counts: cells by genes, or by these `axes`."""
    parts = [course.cells(stage) for stage in course.tested]
    is_small = sum(map(len, parts)) * len(course.genes) <= DOUBLE_PRECISION_UP_TO
    dtype = np.float64 if is_small else np.float32
    found = course.blocks(
        lambda x: x.astype(dtype).toarray(order="C") if axes is None else x @ axes, parts, seed
    )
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
