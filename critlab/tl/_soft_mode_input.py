"""From a checked time course to the arrays that the soft mode works on."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd

from critlab import _results, _tables, gate
from critlab.errors import InputError, check_count
from critlab.methods.soft_mode.cells import Cells
from critlab.reading._numbers import may_be_thousands
from critlab.tl._detector import Run

MOST_CELLS = 2000  # are tested in a stage; they give its width to 3%


def prepare(run: Run) -> tuple[gate.Course, Cells]:
    """Check the options, and return the cells that are tested. `run.course` keeps their genes."""
    params = run.params
    check_count("n_top_genes", params["n_top_genes"], 2)
    check_count("n_splits", params["n_splits"], 2)
    if not (least := params["min_effect"]) >= 1:
        raise InputError(f"min_effect is a ratio of SDs, of 1 or more; it is {least!r}.")
    params["covariates"] = gate.name_list(params["covariates"]) or None
    if not isinstance(params["cell_cycle"], bool | np.bool_):
        params["cell_cycle"] = gate.name_list(params["cell_cycle"])

    course = run.course.subsample(MOST_CELLS, np.random.default_rng([run.seed, 0]))
    parts = [course.cells(t) for t in course.tested]
    course = course.most_variable(params["n_top_genes"], parts)
    blocks = course.blocks(lambda x: x.astype(np.float32).toarray(order="C"), parts, run.seed)
    values = np.vstack([block for stage in blocks for block in stage])
    programmes = _programmes(course, params["cell_cycle"])
    is_scored = programmes == ""
    if is_scored.sum() < 2:
        raise InputError(
            "A mode needs two genes that are not set aside. Give more genes, or cell_cycle=False."
        )
    course = course.keep_genes(np.flatnonzero(is_scored))
    run.course = replace(course, samples=run.course.samples)
    sample = np.repeat(range(len(course.samples)), [len(own.cells) for own in course.samples])
    return course, Cells(
        values=values.compress(is_scored, axis=1),
        aside=values[:, ~is_scored],
        design=design(run, course),
        stage=np.repeat(range(len(parts)), list(map(len, parts))),
        sample=sample,
        batch=np.array([own.batch for own in course.samples])[sample],
        depth=depth(course, values),
        fold=np.arange(len(values)) % params["n_splits"],
        programmes=programmes[~is_scored],
    )


def fate_weights(run: Run) -> np.ndarray | None:
    """Of the fates given, or of those for which the stages were cut; their time is a covariate."""
    params = run.params
    cut = (_results.stored(run.adata, params["stage_key"]) or {}).get("params", {})
    if "fates" in cut:
        params["covariates"] = [*gate.name_list(params["covariates"]), cut["time_key"]]
        if params["fates"] is None:
            params |= {"fates": cut["fates"], "fate_key": cut.get("fate_key")}
    weights = gate.fate_weights(run.adata, params["fates"], params["fate_key"])
    params["fates"] = None if weights is None else list(map(gate.label_of, params["fates"]))
    return weights


def design(run: Run, course: gate.Course) -> np.ndarray:
    """Cells by what is regressed out of them: their samples and the covariates."""
    adata, cells = run.adata, course.cells()
    stages, columns = course.stages.codes[cells], [np.ones((len(cells), 1))]
    keys = filter(None, [course.batch_key, run.params.get("condition_key")])
    labels = pd.DataFrame({key: gate.column(adata, key).codes[cells] for key in keys})
    if labels.size:
        # An offset of its own would leave nothing of a sample's only cell.
        has_company = labels.assign(_stage=stages).duplicated(keep=False).to_numpy()
        batches = labels.groupby(list(labels)).ngroup()
        columns.append(pd.get_dummies(batches.where(has_company)).to_numpy(float))
    n_offsets = sum(part.shape[1] for part in columns)
    for name in run.params["covariates"] or []:
        levels, values = gate.column(adata, name)[cells], adata.obs[name].iloc[cells]
        if levels.isna().any() or values.isin([np.inf, -np.inf]).any():
            raise InputError(f"The covariate {name!r} has gaps. Fill them, or remove those cells.")
        if pd.api.types.is_numeric_dtype(values) or _are_decimals(values):
            columns.append(_scaled(values.astype(float), stages)[:, None])
        else:
            columns.append(pd.get_dummies(levels.remove_unused_categories()).to_numpy(float))
    matrix = np.hstack(columns)
    for t in course.tested:
        own = matrix[stages == t, n_offsets:]
        if (n_levels := own.any(axis=0).sum()) > len(own) / 4:
            raise InputError(
                f"Stage {course.stages.labels[t]} has too few cells ({len(own)}) for "
                f"{n_levels} covariate levels. Give fewer, and numbers as numbers."
            )
    return matrix


def _are_decimals(labels: pd.Series) -> bool:
    """The reader keeps 0.10 as text, in case it is a label. No one numbers groups like that."""
    numbers = pd.to_numeric(labels.astype(object), errors="coerce")
    is_spelt = isinstance(labels.iloc[0], str) and numbers.notna().all()
    return is_spelt and (numbers % 1).any() and not may_be_thousands(labels.astype(str))


def _scaled(numbers: pd.Series, stages: np.ndarray) -> np.ndarray:
    """From 0 to 1. A time that the stages were cut from counts only within each of them."""
    by_stage = numbers.groupby(stages)
    if (by_stage.min().to_numpy()[1:] >= by_stage.max().to_numpy()[:-1]).all():
        numbers = numbers - by_stage.transform("mean")
    return ((numbers - numbers.min()) / (np.ptp(numbers) or 1)).to_numpy()


def _programmes(course: gate.Course, cell_cycle: bool | list[str]) -> np.ndarray:
    """For each gene, why it is set aside; empty if it is scored."""
    names = np.full(len(course.genes), "", dtype=object)
    patterns = tomllib.loads((_tables.RESOURCES / "set_aside.toml").read_text(encoding="utf-8"))
    for name, pattern in patterns.items():
        names[course.genes.str.fullmatch(f"(?ix){pattern}")] = name
    if isinstance(cell_cycle, list):
        found = course.find(cell_cycle, need="any")
        names[found[found >= 0]] = "cell cycle"
    elif cell_cycle and course.species:
        names[course.genes.isin(_tables.cell_cycle_genes(course.species))] = "cell cycle"
    return names


def depth(course: gate.Course, values: np.ndarray) -> np.ndarray:
    """What stands for each cell's depth, where that could not be made equal."""
    if course.depth_varies:
        return course.expression.detected[course.cells()]
    is_linear = course.expression.counts or course.expression.scale == "linear"
    if is_linear and not course.equalised:  # a panel, which is not normalised
        return 1 + np.expm1(values, dtype=float).sum(axis=1)
    return np.ones(len(values))
