"""Which sample each cell is from."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.gate._stages import Stages, column

MIN_CELLS = 15  # the fewest for which CCNE's neighbourhood, a tenth of the cells, rounds to 2
FILE = "file"  # the column in which `read` names each cell's file
# Columns that plainly name samples, the most telling first. Each may end in "id" or "name".
SAMPLE_NAMES = (
    "sample|orig.ident|library|replicate|rep|animal|mouse|embryo|donor|patient|subject|individual"
    "|batch|plate|experiment|cell.?line|line"
)
CELLS_PER_SAMPLE = 5  # on average, at every stage; the mean of fewer is mostly chance


def sample_column(adata: AnnData, stages: Stages, only_files: bool = False) -> str | None:
    """A column whose name says that it holds samples, of which some stage has several."""
    has_stage = stages.codes >= 0
    usual = [f"(?i){word}[-_. ]?(id|name)?" for word in SAMPLE_NAMES.split("|")]
    for pattern, name in product([FILE] if only_files else [FILE, *usual], adata.obs):
        if re.fullmatch(pattern, str(name)):
            samples = pd.Series(column(adata, name).codes[has_stage])
            by_stage = samples.groupby(stages.codes[has_stage])
            n_cells, n_samples = by_stage.size(), by_stage.nunique()
            are_tiny = (n_cells >= MIN_CELLS) & (n_cells < CELLS_PER_SAMPLE * n_samples)
            if samples.min() >= 0 and n_samples.max() > 1 and not are_tiny.any():
                return str(name)
    return None


def pool_small(labels: pd.DataFrame, min_cells: int) -> pd.DataFrame:
    """Within each stage and arm, the smallest samples become one, until that has enough cells."""
    sizes = labels.value_counts().sort_index().sort_values(kind="stable")
    in_smaller = sizes.groupby(["stage", "arm"]).cumsum() - sizes
    is_pooled = (sizes < min_cells) | in_smaller.between(1, min_cells - 1)
    pooled = is_pooled[pd.MultiIndex.from_frame(labels)].to_numpy()
    return labels.assign(
        batch=labels["batch"].mask(pooled, labels["batch"].max() + 1 + labels["stage"])
    )


def labels(
    adata: AnnData, stages: Stages, batch_key: str | None, condition_key: str | None
) -> pd.DataFrame:
    """By row number, the stage, batch and arm of the cells that have them.

    A stage at which no cell has a condition is common to all arms, which its arm of -1 says.
    """
    arms = column(adata, condition_key).codes if condition_key else -1
    batches = _numbers(adata, batch_key, stages)
    table = pd.DataFrame({"stage": stages.codes, "batch": batches, "arm": arms}, dtype=int)
    is_common = table.groupby("stage")["arm"].transform("max") < 0
    return table[(stages.codes >= 0) & (batches >= 0) & (is_common | (table["arm"] >= 0))]


def _numbers(adata: AnnData, batch_key: str | None, stages: Stages) -> np.ndarray:
    """Each cell's batch, or -1.

    Files whose names differ only in the stage, such as d0_mouse1 and d2_mouse1, are one batch.
    """
    if not batch_key:
        return np.zeros(adata.n_obs, int)
    labels = column(adata, batch_key)
    if batch_key != FILE:
        return labels.codes
    names = np.append(labels.categories, "")[labels.codes]
    cells = pd.MultiIndex.from_arrays([names, np.append(stages.labels, "")[stages.codes]])
    readings = {sample: _without_stage(*sample) for sample in cells.unique()}
    # In rep1_day1, the stage is the 1 without which the name is most like the others.
    counts = Counter(reading for own in readings.values() for reading in own)
    batch = {sample: max(own, key=counts.__getitem__) for sample, own in readings.items()}
    return pd.factorize(np.array([batch[sample] for sample in cells]))[0]


def _without_stage(name: str, stage: str) -> list[str]:
    """The name, with a star for each place in turn where the stage could stand."""
    places = re.finditer(rf"(?<!\d){re.escape(stage)}(?!\d)", name)
    return [f"{name[: place.start()]}*{name[place.end() :]}" for place in places] or [name]
