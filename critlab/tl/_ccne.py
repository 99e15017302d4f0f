"""CCNE on an AnnData."""

from collections.abc import Sequence
from typing import Any, Literal

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._choices import Method, Scale, Species
from critlab._numeric import Seed
from critlab.errors import InputError, check_count, check_fraction, choose, examples
from critlab.methods import ccne as method_ccne
from critlab.methods import ccne_module
from critlab.methods.stages import ALPHA, LARGEST_GROUP, depth_could_explain, holm
from critlab.tl import _groups, _replay
from critlab.tl._detector import Params, Run, detector
from critlab.tl._docs import shared_docs
from critlab.tl._soft_mode_input import depth

MOST_CELLS = 400  # of a stage are tested; they give a rise to about 5%


def _fewest_cells(params: Params) -> int:
    if (k := params.get("k")) is None:
        return gate.MIN_CELLS
    check_count("k", k, 1)
    if params["method"] != "published" and k + 2 > LARGEST_GROUP:
        raise InputError("k must be under 63, since matched groups have at most 64 cells.")
    fewest = k + 2  # the cell, its neighbours, and one that is not
    return fewest if params["method"] == "published" else max(fewest, 2 * 4)  # halves, with k = 2


@detector(uses_network=True, has_local_scores=True, fewest_cells=_fewest_cells)
def ccne(
    adata: AnnData,
    stage_key: str,
    *,
    network: Any = None,
    method: Method = "matched",
    top_fraction: float = method_ccne.TOP_FRACTION,
    k: int | None = None,
    test: Literal["cells", "means"] | None = None,
    max_cells: int | None = None,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    keep_local: bool | None = None,
    key_added: str = "ccne",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by cell-specific causal network entropy, and test for a rise.

    In a group of :math:`M` cells, gene :math:`g` of cell :math:`l` has the local score

    .. math:: \Big(-\frac{1}{Q}\sum_j P_j \log_2 P_j\Big)\,\sqrt{M}\,
              \big|\mathrm{SD}(g) - \mathrm{SD}(g \text{ without } l)\big|,

    where the :math:`P_j` are the shares of the :math:`Q` positive edge weights that leave the gene.
    A cell's score is the sum of its largest local scores, and a stage's the mean over its cells.
    A high score means that cells differ from one another, for whatever reason.

    That sum hides a module among thousands of genes, so the default tests another one. Half of the
    cells choose the genes whose mean local score rose most since the earlier stages, among those
    whose expression has stayed put. The other half measure the `rise` of those genes' summed local
    scores, over what their mean expression would bring. No critical stage is a normal answer.

    Parameters
    ----------
    {adata, stage_key, network}
    method
        `"matched"` scores random groups of one size in every stage, thinned to one depth, and
        tests the `rise` (one-sided, Holm-corrected, across samples if there are replicates).
        `"published"` scores each whole stage in row order and applies the paper's test.
    top_fraction
        The share of genes summed into a cell's score, and chosen for a module.
        A module has at least ten, if so many have stayed put.
    k
        The size of a neighbourhood. Left out, a tenth of the group; for the `rise`, 2 in groups
        of 20 cells, where correlation raises a score most.
    test
        With `"published"`: test against the previous stage's `"cells"` (the default) or the
        earlier stages' `"means"`. The paper can be read either way.
    max_cells
        Score only about this many random cells of each larger stage, which saves time on an atlas.
        The default's test uses 400 in any case.
    {layer, scale, order, species, batch_key, keep_local, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots, local slots}
        - `varm["ccne_module"]`, by default: the share of the halves that chose a gene at a stage

        The default's `stages` table also has `rise`, with its 95% limits `rise_low`, `rise_high`;
        all three are NaN if the chosen genes score in too few cells to tell, or if every gene has
        moved, which gives the verdict "in transit".

    Notes
    -----
    Both methods follow the authors' code, which adds the :math:`\sqrt{M}` to the paper's Eq. 3.
    They depart from it for a gene with one neighbour, which scores 0 as in the paper's Eq. 4;
    the code sums across cells there. The published p-values are not corrected, so `padj`
    repeats them. By default, a rise under 1.1-fold is "wider". One in a stage with two groups is
    "confounded". So is one that mostly follows a column of samples or the totals of a panel, or
    that goes with a change in detected genes where there are no counts to thin (TPM).

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> adata.uns["ccne"]["stages"]["n_cells"].tolist()
    [69, 74, 79, 49]
    """
    run = Run("ccne", locals())
    check_fraction("top_fraction", top_fraction)
    if run.published:
        run.params["test"] = test or "cells"
        choose("test", run.params["test"], ["cells", "means"])
    elif test is not None:
        raise InputError("test chooses a reading of the paper's test. Add method='published'.")
    directed = method_ccne.both_ways(run.course.edges)
    table, slots = run.scored(
        lambda x, _: method_ccne.score(x, directed, k, top_fraction), by_cell=True
    )
    if not run.published:
        slots |= _test_modules(run, directed, table)
    return run.write(table, slots)


def _test_modules(run: Run, directed: np.ndarray, table: pd.DataFrame) -> _results.Slots:
    """Put the default's test into `table`, and return the slot of the genes that it chose."""
    rng = np.random.default_rng([run.seed, 4])
    course = run.course.subsample(MOST_CELLS, rng)
    cells = [sample.cells for sample in course.samples]
    samples = list(course.gather(lambda _, x: x.astype(np.float32).toarray(), cells, run.seed))
    stages = ccne_module.centre_flares(_without_offsets(course, samples))
    k = max(run.params["k"] or 0, ccne_module.NEIGHBOURS)
    size = min(10 * k, LARGEST_GROUP, min(map(len, samples)) // 2)
    k = min(k, size - 2)
    halves = ccne_module.score_halves(
        samples, lambda x: np.asarray(method_ccne.score(x, directed, k).local), size, rng
    )
    modules = ccne_module.find_modules(
        halves, stages, course.replicates, run.params["top_fraction"]
    )

    pvalues = np.array([module.rise.pvalue() for module in modules])
    padj, rows = holm(pvalues), table.index[course.tested[1:]]
    verdicts = ["no rise" if module.chosen.any() else "in transit" for module in modules]
    detected = [course.expression.detected[course.cells(t)] for t in course.tested]
    for t in (np.flatnonzero(padj < ALPHA) + 1).tolist():
        by_depth = course.depth_varies and depth_could_explain(np.hstack(detected[:t]), detected[t])
        nuisance = _nuisance(run, course, samples, t)
        found = ccne_module.verdict(modules[t - 1], stages, t, nuisance, rng)
        verdicts[t - 1] = "confounded" if by_depth else found
    table.loc[rows, ["pvalue", "padj"]] = np.column_stack([pvalues, padj])
    table.loc[rows, "verdict"] = verdicts
    table["critical"] = table["verdict"].eq("critical").to_numpy(bool)
    rises = [
        module.rise.interval if module.is_measured else np.full(3, np.nan) for module in modules
    ]
    table.loc[rows, ["rise", "rise_low", "rise_high"]] = np.exp(rises)
    chosen = np.full((len(course.genes), len(table)), np.nan)
    chosen[:, course.tested[1:]] = np.transpose([module.chosen for module in modules])
    name = f"varm/{run.key}_module"
    return {name: run.gene_slots(chosen, module=chosen)[name]}


def _nuisance(run: Run, course: gate.Course, samples: list[np.ndarray], t: int) -> np.ndarray:
    """The cells of a stage by what could pass for a module: their depth and their samples."""
    rows = np.isin(course.cells(), course.cells(course.tested[t]))
    columns = [np.ones(len(rows)), np.log(depth(course, np.vstack(samples)))]
    given = run.params["batch_key"]
    if key := gate.sample_column(run.adata, course.stages) if given is None else given:
        columns.append(pd.get_dummies(gate.column(run.adata, key)[course.cells()]))
    return np.column_stack(columns)[rows]


def _without_offsets(course: gate.Course, samples: list[np.ndarray]) -> list[np.ndarray]:
    """Each stage's cells, with all of its samples moved to one mean."""
    own = [x.mean(axis=0) for x in samples]
    common = (course.replicates.to_stage @ own).astype(np.float32)
    parts = list(zip(course.samples, samples, own, strict=True))
    return [
        np.vstack([x + (target - mean) for sample, x, mean in parts if sample.stage == t])
        for t, target in zip(course.tested, common, strict=True)
    ]


@shared_docs
def cell_network(
    adata: AnnData, cell: str, *, network: Any = None, key: str = "ccne"
) -> nx.DiGraph:
    """One cell's directed network, with the settings of an earlier run of `ccne`.

    Parameters
    ----------
    adata
        The data that `ccne` was run on.
    cell
        The cell's name.
    {run's network, key}

    Returns
    -------
    :
        A graph with one edge for each positive `weight`. After the matched method, a weight is
        the mean over the random groups that the cell was scored in.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> cl.tl.cell_network(adata, adata.obs_names[0]).is_directed()
    True
    """
    params = _results.read(adata, key, *_results.DETECTOR)["params"]
    if params["detector"] != "ccne":
        raise InputError(
            f"{key!r} is a result of {params['detector']}, and this needs one of ccne."
        )
    (rows,) = np.nonzero(adata.obs_names == cell)
    if len(rows) != 1:
        raise InputError(
            f"{len(rows)} cells are called {cell!r}. Names look like {examples(adata.obs_names)}."
        )
    course = _replay.course_of(adata, key, network)
    drawn = _groups.draw_groups(course, params.get("group_size", 0), params["seed"])
    groups = [cells for rounds in drawn for cells in rounds.reshape(-1, rounds.shape[2])]
    own = [index for index, cells in enumerate(groups) if rows[0] in cells]
    if not own:
        raise InputError(f"The cell {cell!r} was left out of the run, so it has no network.")
    directed = method_ccne.both_ways(course.edges)

    def weights(index: int, values: Any) -> np.ndarray:
        place = groups[index].tolist().index(rows[0])
        return method_ccne.cell_weights(values.toarray(), directed, place, params.get("k"))

    mean = np.mean(list(course.gather(weights, groups, params["seed"], only=own)), axis=0)
    graph = nx.DiGraph(cell=cell)
    sources, targets = course.genes.to_numpy()[directed[mean > 0]].T
    graph.add_weighted_edges_from(zip(sources, targets, mean[mean > 0].tolist(), strict=True))
    return graph
