"""Going back to a detector's run: its stage, its genes, and the same score on other cells."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._kernels.threads import in_threads
from critlab.errors import CritlabWarning, InputError, check_fraction, warn
from critlab.methods import ccne
from critlab.methods.gene_tests import is_top
from critlab.methods.stages import LARGEST_GROUP
from critlab.tl._detector import DETECTORS, Params, time_course

MOST_CELLS = 256  # of each sample are rescored, so that an atlas costs no more than a plate
NOT_ARGUMENTS = ("detector", "seed", "network", "group_size")  # among the recorded parameters


def params_of(adata: AnnData, key: str) -> Params:
    """The parameters of the detector's run that is stored under `key`."""
    return _results.read(adata, key, *_results.DETECTOR)["params"]


def course_of(adata: AnnData, key: str, network: Any, **changes: Any) -> gate.Course:
    """The course as that run saw it, but for `changes`. A user's network must be given again."""
    result = _results.read(adata, key, *_results.DETECTOR)
    params = {"batch_key": "", **result["params"]}  # no samples that the run did not use
    if changes.get("use_network", True):
        _need_network(key, params, network)
    with warnings.catch_warnings(action="ignore", category=CritlabWarning):  # said the first time
        course = time_course(adata, params, network, **changes)
    gate.check_unchanged(course.expression, result)
    if course.network and not changes:
        checksum = course.network.checksum
        same_size = len(course.edges) == result["input"]["n_edges"]
        if not same_size or checksum != result.get("network_checksum", checksum):
            raise InputError(f"{key!r} was run on another network. Pass that one, or run it again.")
    return course


def _need_network(key: str, params: Params, network: Any) -> None:
    if network is None and params.get("network") == gate.OWN_NETWORK:
        raise InputError(f"{key!r} was run on a network of yours. Pass it again as network=.")


def stage_of(adata: AnnData, key: str, stage: object) -> str | None:
    """The stage asked for, or else the critical stage with the highest score, if there is one."""
    table = _results.read(adata, key, *_results.DETECTOR)["stages"]
    if stage is not None:
        return gate.find_label("stage", stage, table.index[~_results.left_out(table)])
    if table["critical"].any():
        return table.loc[table["critical"], "score"].idxmax()
    note = f"{key!r} calls no stage critical, so the table is empty. Explore one with stage=."
    warn(note)
    return None


def symbols(adata: AnnData, key: str) -> pd.Series:
    """The scored genes' symbols, by their names in `var`."""
    scored = _results.gene_scores(adata, key).index
    names = gate.symbols(adata.var, params_of(adata, key).get("species"))
    return pd.Series(names[adata.var[f"{key}_scored"]], scored)


def top_genes(adata: AnnData, key: str, stage: str | None, fraction: float) -> pd.DataFrame:
    """The highest-scoring genes of a stage, best first; none without a stage."""
    check_fraction("top_fraction", fraction)
    table = pd.DataFrame({"symbol": symbols(adata, key), "stage": stage or ""})
    table["score"] = 0.0 if stage is None else _results.gene_scores(adata, key)[stage].fillna(0)
    table = table[is_top(table["score"].to_numpy(), fraction)].rename_axis("gene")
    return table.sort_values(["score", "symbol"], ascending=[False, True])


def rerun(
    params: Params, key: str, on: AnnData, network: Any, keep_local: bool = False, **changes: Any
) -> AnnData:
    """Run a detector on the data `on`, with recorded parameters but for `changes`."""
    _need_network(key, params, network)
    detector = DETECTORS[params["detector"]]
    options = {name: value for name, value in params.items() if name not in NOT_ARGUMENTS}
    if params["detector"] == "soft_mode":  # which has no published form
        del options["method"]
        options["n_plantings"] = 0
    if detector.uses_network:
        options["network"] = network
    if detector.has_local_scores:
        options["keep_local"] = keep_local
    with warnings.catch_warnings(action="ignore", category=CritlabWarning):  # said the first time
        detector.function(on, key_added=key, rng=params["seed"], **options | changes)
    return on


def bare(adata: AnnData, key: str) -> AnnData:
    """A new AnnData that shares the matrix which the run under `key` read, without its results."""
    layer = params_of(adata, key).get("layer")
    arrays: dict[str, Any] = {"X": adata.X}
    if layer and layer in adata.layers:
        arrays = {"layers": {layer: adata.layers[layer]}}
    elif layer:
        arrays["raw"] = {"X": adata.raw.X, "var": adata.raw.var}
    arrays |= {"obsm": dict(adata.obsm), "uns": dict(adata.uns)}
    with warnings.catch_warnings(action="ignore"):  # about repeated names
        data = AnnData(obs=adata.obs.copy(), var=adata.var.copy(), **arrays)
    _results.clear(data, key)
    return data


def local_scores(adata: AnnData, key: str, network: Any) -> np.ndarray:
    """Cells by scored genes, computed again if they were not kept."""
    result = _results.read(adata, key, *_results.DETECTOR)
    if not DETECTORS[result["params"]["detector"]].has_local_scores:
        raise InputError(f"{key!r} does not score genes cell by cell. Use a detector such as ccne.")
    if f"layers/{key}" not in result["slots"] or key not in adata.layers:
        adata = rerun(result["params"], key, bare(adata, key), network, keep_local=True)
    return adata.layers[key][:, adata.var[f"{key}_scored"].to_numpy()]


class Replay:
    """Some cells of each sample as the detector saw them, to be regrouped and scored again."""

    def __init__(
        self, adata: AnnData, key: str, network: Any, seed: int = 0, **changes: Any
    ) -> None:
        self.adata, self.key, self.params = adata, key, params_of(adata, key)
        self.rng = np.random.default_rng([seed, 2])
        self.min_cells = DETECTORS[self.params["detector"]].fewest_cells(self.params)
        self.course = course = course_of(adata, key, network, **changes)
        cells = [s.cells[self.rng.permutation(len(s.cells))[:MOST_CELLS]] for s in course.samples]
        self.values = np.concatenate(list(course.gather(lambda _, v: v.toarray(), cells, seed)))
        self.cells = np.concatenate(cells)
        self.sample = np.repeat(range(len(cells)), [len(rows) for rows in cells])
        self.stage = np.array([course.stages.labels[s.stage] for s in course.samples])[self.sample]
        self.directed = ccne.both_ways(course.edges)
        self.labels = list(dict.fromkeys(self.stage.tolist()))
        columns = course.shown(adata.var_names)
        self.columns = pd.Series(columns, adata.var_names)[columns >= 0]  # of `values`, by name
        self.symbols = gate.symbols(adata.var, course.species)[columns >= 0]

    def groups(self, stage: str, size: int, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """A stage's cells in groups of one size, which do not mix samples."""
        rows = np.arange(len(self.sample)) if rows is None else rows
        own = np.unique(self.sample[self.stage == stage])
        members = [rows[(self.sample == sample) & (rows >= 0)] for sample in own]
        return [g for cells in members for g in np.resize(cells, (round(len(cells) / size), size))]

    def score(self, rows: np.ndarray, stages: Sequence[str]) -> np.ndarray:
        """Stages by scored genes, when place i holds the cell `rows[i]` (or none, for -1)."""
        genes = _results.gene_scores(self.adata, self.key).index
        if not genes.isin(self.columns.index).all():
            raise InputError(f"The genes have changed since {self.key!r} was run. Run it again.")
        if self.params["detector"] == "ccne":
            return self._ccne(rows, stages)[:, self.columns[genes]]
        filled = rows >= 0
        # A cell takes its covariates along, and gets the stage and the batch of its new place.
        obs = self.adata.obs[list(self.params.get("covariates", []))].iloc[self.cells[rows[filled]]]
        obs = obs.reset_index(drop=True).rename(index=str)
        obs["replayed sample"] = self.sample[filled]
        obs[self.params["stage_key"]] = self.stage[filled]
        var = self.adata.var.loc[~self.adata.var_names.duplicated()].loc[self.columns.index]
        var = var.drop(columns=f"{self.key}_scored")
        data = AnnData(self.values[rows[filled]][:, self.columns], obs, var)
        edges = self.course.genes.to_numpy()[self.course.edges]
        changes: dict[str, Any] = {"order": self.labels, "layer": None, "scale": "log"}
        changes["batch_key"] = self.course.batch_key and "replayed sample"
        weights = gate.fate_weights(self.adata, *map(self.params.get, ["fates", "fate_key"]))
        if weights is not None:
            data.obsm["fates"] = weights[self.cells[rows[filled]]]
            changes |= {"fates": ["0", "1"], "fate_key": "fates"}
        rerun(self.params, self.key, data, edges, **changes)
        scores = _results.gene_scores(data, self.key).reindex(genes)
        if self.params["detector"] == "soft_mode":  # a unit vector, until it is given its width
            scores = scores * data.uns[self.key]["stages"]["score"].fillna(1)
        return scores[list(stages)].fillna(0).to_numpy().T

    def _ccne(self, rows: np.ndarray, stages: Sequence[str]) -> np.ndarray:
        """One round of equal groups, without the gate: many times faster than a whole run."""
        sizes = np.bincount(self.sample[np.isin(self.stage, stages) & (rows >= 0)])
        size = max(min(LARGEST_GROUP, sizes[sizes > 0].min()), self.min_cells)

        def of_group(group: np.ndarray) -> np.ndarray:
            found = ccne.score(self.values[group], self.directed, self.params.get("k"))
            return np.asarray(found.local).mean(axis=0)

        groups = [self.groups(stage, size, rows) for stage in stages]
        return np.array([np.mean(list(in_threads(of_group, own)), axis=0) for own in groups])
