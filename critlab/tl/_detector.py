"""The one way to run a stage detector: check the input, score, test, and write the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._numeric import seed_of
from critlab.errors import InputError, check_count, choose
from critlab.methods.stages import LARGEST_GROUP
from critlab.reading._network import read_network
from critlab.tl import _groups
from critlab.tl._docs import Function, shared_docs

Params = Mapping[str, Any]

GATE_OPTIONS = ("layer", "scale", "order", "species", "batch_key", "condition_key")
MOST_VALUES = 200_000_000  # in whole stages, held dense: 1.6 GB


@dataclass(frozen=True)
class Detector:
    """What a detector needs, and what it gives."""

    function: Callable
    uses_network: bool = False
    has_local_scores: bool = False
    fewest_cells: Callable[[Params], int] = lambda _: gate.MIN_CELLS  # in a sample


DETECTORS: dict[str, Detector] = {}


def detector(**facts: Any) -> Callable[[Function], Function]:
    """Declare a function to be a detector. `facts` are fields of `Detector`."""

    def declare(function: Function) -> Function:
        DETECTORS[function.__name__] = Detector(function, **facts)
        return shared_docs(function)

    return declare


def is_published(method: str) -> bool:
    choose("method", method, ["matched", "published"])
    return method == "published"


def too_large(what: str) -> InputError:
    return InputError(
        f"The published form cannot scale to these data: {what}. Leave out method=, or subsample "
        "first, as in scanpy.pp.sample(adata, n=2000, copy=True)."
    )


def time_course(adata: AnnData, params: Params, network: Any, **changes: Any) -> gate.Course:
    """The course as a run with these parameters sees it."""
    declared = DETECTORS.get(params["detector"], DETECTORS["soft_mode"])  # for compare_conditions
    options: dict[str, Any] = {name: params.get(name) for name in GATE_OPTIONS} | {
        "published": is_published(params["method"]),
        "use_network": declared.uses_network,
        "min_cells": declared.fewest_cells(params),
        "any_samples": declared is DETECTORS["soft_mode"],
    }
    options["network"] = read_network(network)
    course = gate.time_course(adata, params["stage_key"], **options | changes)
    if (most := params.get("max_cells")) is None:
        return course
    check_count("max_cells", most, 2 * gate.MIN_CELLS)
    return course.subsample(most, np.random.default_rng([params["seed"], 5]))


class Run:
    """One call of a detector, whose first line hands over its arguments as `locals()`."""

    def __init__(self, name: str, arguments: Params) -> None:
        params = {"detector": name, "method": "matched", **arguments}
        self.adata, self.key = params.pop("adata"), params.pop("key_added")
        self.copy, self.keep_local = params.pop("copy"), params.pop("keep_local", False)
        self.seed = params["seed"] = seed_of(params.pop("rng"))
        self.params, self.published = params, is_published(params["method"])
        self.course = time_course(self.adata, params, params.pop("network", None))

    def check_size(self) -> None:
        """The published forms hold whole stages in memory."""
        cells, genes = len(self.course.cells()), len(self.course.genes)
        if self.published and cells * genes > MOST_VALUES:
            raise too_large(f"it holds {cells:,} cells by {genes:,} genes in memory")

    def finish(
        self, score: _groups.Scorer, *, by_cell: bool, min_ratio: float | None = None
    ) -> AnnData | None:
        """Score the groups, test each stage against the one before, and write the result.

        By default a call is withdrawn at an unevenly cut stage, or if it is under `min_ratio`.
        """
        table, slots = self.scored(score, by_cell=by_cell)
        called = table["critical"] & (not self.published)
        if min_ratio:
            is_small = table["score"] < min_ratio * table["score"].ffill().shift()
            table.loc[called & is_small, ["critical", "verdict"]] = False, "wider"
        table.loc[called & self._uneven(), ["critical", "verdict"]] = False, "confounded"
        return self.write(table, slots)

    def scored(
        self, score: _groups.Scorer, *, by_cell: bool
    ) -> tuple[pd.DataFrame, _results.Slots]:
        """The `stages` table and the other slots.

        `by_cell=False` is for a score whose error the spread of its cells does not show.
        Groups are then half as large, so that each stage has two to compare.
        """
        smallest = min(len(sample.cells) for sample in self.course.samples)
        size = 0 if self.published else min(LARGEST_GROUP, smallest if by_cell else smallest // 2)
        fits = self.adata.n_obs * self.adata.n_vars <= _groups.LOCAL_SCORES_THAT_FIT
        keep_local = fits if self.keep_local is None else self.keep_local
        found = _groups.score_groups(self.course, score, size, self.seed, keep_local)
        table = _groups.test_stages(self.course, found, by_cell, self.params.get("test") or "cells")
        self.params["group_size"] = size or None
        slots = {} if found.genes is None else self.gene_slots(found.genes)
        if found.cells is not None:
            slots[f"obs/{self.key}"] = found.cells
        if found.local is not None:
            shown = self.course.shown(self.adata.var_names)
            local = slots[f"layers/{self.key}"] = found.local[:, shown]
            local[:, shown < 0] = 0
        return table, slots

    def _uneven(self) -> np.ndarray:
        """For each stage, whether `cut_stages` made it, under any name, and found it uneven."""
        codes = self.course.stages.codes
        for key in self.adata.obs.columns.intersection(list(self.adata.uns)):
            cut = _results.stored(self.adata, key) or {}
            if "cuts" in cut and np.array_equal(gate.column(self.adata, key).codes, codes):
                return cut["cuts"]["uneven"].to_numpy()[: len(self.course.stages.labels)]
        return np.zeros(len(self.course.stages.labels), dtype=bool)

    def gene_slots(self, scores: np.ndarray, **more: np.ndarray) -> _results.Slots:
        """The slots for arrays of the course's genes by stages. Genes all NaN were not scored."""
        names, shown = self.adata.var_names, self.course.shown(self.adata.var_names)
        scored = (shown >= 0) & ~np.isnan(scores[shown]).all(axis=1)
        arrays = {self.key: scores} | {f"{self.key}_{name}": array for name, array in more.items()}
        return {f"var/{self.key}_scored": scored} | {
            f"varm/{name}": _results.by_stage(
                np.where(scored[:, None], array[shown], 0.0), names, self.course.stages.labels
            )
            for name, array in arrays.items()
        }

    def write(self, table: pd.DataFrame, slots: _results.Slots, **record: Any) -> AnnData | None:
        """Store the `stages` table and the slots, with what was settled about the input."""
        course, network = self.course, self.course.network
        settled = {
            "scale": course.expression.scale,
            "order": course.stages.labels,
            "species": course.species,
            "batch_key": course.batch_key,
            "network": network and network.name,
        }
        record["input"] = {
            "values": course.expression.found,
            "depth_equalised": course.equalised,
            "replicates": course.batch_key if course.replicates.df else "",
            "paired": course.replicates.paired,
            "n_genes": len(course.genes),
            "n_edges": len(course.edges),
            "notes": "\n".join(course.notes),
            **record.get("input", {}),
        }
        record |= {"stages": table, "digest": course.expression.digest}
        if network:
            record["network_checksum"] = network.checksum
        name = self.params["detector"]
        kind = name if name in ("soft_mode", "compare_conditions") else "detector"
        params = self.params | settled
        return _results.write(self.adata, self.key, kind, params, slots, copy=self.copy, **record)
