"""A pseudotime for the cells, genes along it, and stages cut from it."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from critlab import _results, gate
from critlab._choices import Scale
from critlab._numeric import principal_components
from critlab.errors import InputError, check_count
from critlab.methods import cuts
from critlab.tl._docs import shared_docs

VARIABLE_GENES = 2000  # by convention
MOST_NEIGHBOURS = 500  # our choice: groups that need more to be connected are separate
WIDTH_CELLS = 500  # give a stage's width to 3%
STATIONARY = 0.9994  # scanpy leaves a diffusion component that is this slow out of the pseudotime


def _columns(values: gate.Expression, genes: np.ndarray) -> np.ndarray:
    return sparse.vstack(list(values.map(lambda _, block: block[:, genes]))).toarray()


def _diffusion_map(points: np.ndarray, n_neighbours: int) -> AnnData:
    """Neighbourhoods grow until a random walk can pass between any two groups of cells."""
    import scanpy as sc

    graph, most = AnnData(points), max(min(MOST_NEIGHBOURS, len(points) - 1), n_neighbours)
    while True:
        sc.pp.neighbors(graph, n_neighbours, use_rep="X", method="gauss", transformer="sklearn")
        if connected_components(graph.obsp["connectivities"])[0] == 1:
            sc.tl.diffmap(graph, n_comps=10)
            if graph.uns["diffmap_evals"][1] < STATIONARY:
                return graph
        if n_neighbours == most:
            raise InputError(
                "The cells form separate groups with no path between. Keep one lineage."
            )
        n_neighbours = min(2 * n_neighbours, most)


def _start(graph: AnnData, is_root: np.ndarray, x: np.ndarray) -> int:
    """The cell from which the root group comes first most cleanly. Ranks keep outliers out."""
    rates = graph.uns["diffmap_evals"][1:]
    places = graph.obsm["X_diffmap"][:, 1:] * rates / (1 - rates)
    candidates = np.flatnonzero(is_root)[np.argsort(x[is_root])][:: 1 + is_root.sum() // 200]
    ranks = rankdata(cdist(places[candidates], places), axis=1)
    return int(candidates[ranks[:, is_root].sum(axis=1).argmin()])


@shared_docs
def trajectory(
    adata: AnnData,
    stage_key: str,
    *,
    root: object = None,
    n_neighbours: int = 30,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
) -> pd.DataFrame:
    """Order the cells by scanpy's diffusion pseudotime.

    It uses 30 principal components of the 2,000 most variable genes. The labels only say where to
    start: at the cell of the `root` group from which that group is nearest and the other cells are
    furthest. The paper uses Monocle, which also draws branches.

    Parameters
    ----------
    {adata, layer, scale, order}
    stage_key
        The column of `obs` with each cell's stage, tissue or type.
    root
        The label at which the trajectory starts. Left out, the first stage.
    n_neighbours
        Neighbours of each cell. The number is doubled until the cells are connected.

    Returns
    -------
    :
        One row for each cell: `stage`, `pseudotime` from 0 to 1, and the diffusion components `x`
        and `y`. A cell that expresses no gene has NaN.

    Examples
    --------
    >>> adata = cl.sim.time_course("drift")
    >>> path = cl.tl.trajectory(adata, "stage")
    >>> path.groupby("stage", observed=True)["pseudotime"].median().idxmax()
    't5'
    """
    import scanpy as sc

    values = gate.expression(adata, layer=layer, scale=scale, allow_negative=True)
    labels, filled = gate.column(adata, stage_key), values.detected > 0
    if root is None or order is not None:
        labels = labels.set_categories(gate.stages(adata, stage_key, order).labels, ordered=True)
    root = labels.categories[0] if root is None else root
    root = gate.find_label("root", root, list(labels[filled].dropna().unique()))
    check_count("n_neighbours", n_neighbours, 3)
    is_root = np.asarray(labels == root)[filled]
    if is_root.all() or len(is_root) <= max(n_neighbours, 15):
        raise InputError(
            f"A trajectory needs more than {max(n_neighbours, 15)} cells, some outside {root!r}."
        )
    mean = values.tdot(filled / filled.sum())
    squares = values.squared.T @ (filled / filled.sum())
    variable = np.argsort(mean**2 - squares)[:VARIABLE_GENES]
    with warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning):
        graph = _diffusion_map(
            principal_components(_columns(values, variable)[filled]), n_neighbours
        )

    x, y = graph.obsm["X_diffmap"][:, 1:3].T
    x = x * (1 if x[is_root].mean() < x[~is_root].mean() else -1)
    graph.uns["iroot"] = _start(graph, is_root, x)
    sc.tl.dpt(graph)
    table = pd.DataFrame({"stage": labels}, adata.obs_names)
    y = y * np.sign(y[np.abs(y).argmax()])
    for name, column in {"pseudotime": graph.obs["dpt_pseudotime"], "x": x, "y": y}.items():
        table.loc[filled, name] = np.asarray(column, dtype=float)
    return table


@shared_docs
def gene_trends(
    adata: AnnData,
    genes: Iterable[str],
    time_key: str,
    *,
    n_bins: int = 25,
    layer: str | None = None,
    scale: Scale = "auto",
) -> pd.DataFrame:
    """The mean expression of some genes in equally full bins along a pseudotime.

    Parameters
    ----------
    {adata, layer, scale}
    genes
        Names in `var`, symbols, or a table of genes. Those that were not measured are left out.
    time_key
        The column of `obs` with the pseudotime.
    n_bins
        The number of bins; fewer if times are tied.

    Returns
    -------
    :
        One row for each `gene` and `bin`: the bin's mean `time` and mean log `expression`.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold")
    >>> cl.tl.gene_trends(adata, adata.var_names[:3], "state", n_bins=10).shape
    (30, 4)
    """
    check_count("n_bins", n_bins, 2)
    values = gate.expression(adata, layer=layer, scale=scale, allow_negative=True)
    genes = gate.name_list(genes)
    found = gate.find_genes(values.var, genes, need="any")
    time = pd.Series(gate.times_of(adata, time_key)).where(values.detected > 0)
    bins = pd.qcut(time, n_bins, labels=False, duplicates="drop").astype("Int64").rename("bin")
    table = pd.DataFrame(_columns(values, found[found >= 0]), columns=np.array(genes)[found >= 0])
    means = table.groupby(bins).mean()
    tidy = means.melt(var_name="gene", value_name="expression", ignore_index=False)
    tidy = tidy.assign(time=time.groupby(bins).mean()).reset_index()
    return tidy[["gene", "bin", "time", "expression"]]


def _widest(values: gate.Expression, times: pd.Series) -> float:
    """The SD of these cells along their first principal component."""
    rows = values.rows(times.sort_values().index.to_numpy()[:: 1 + len(times) // WIDTH_CELLS])
    return float(principal_components(rows, 1).std(ddof=1))


@shared_docs
def cut_stages(
    adata: AnnData,
    time_key: str,
    *,
    n_stages: int = 6,
    measured: bool = False,
    fates: Sequence[str] | None = None,
    fate_key: str | None = None,
    layer: str | None = None,
    scale: Scale = "auto",
    key_added: str = "cut_stage",
    copy: bool = False,
) -> AnnData | None:
    """Cut a pseudotime, or a continuous time, into equally full stages C1, C2, ...

    A pseudotime sorts cells by the very expression that a detector then examines, so the cut
    itself sets how wide each stage is. `soft_mode` and `ccne` look for the marks of that in the
    cells, however the stages were made. The comparison detectors cannot, so their default calls a
    rise "confounded" at a stage that is marked `uneven` here. That is so if

    - its width along the path differs from that of the stage before, 1.25-fold and beyond chance;
    - it is so wide that a cell 2 SDs to the side is a whole stage further from the start; or
    - it is the last, which collects the cells that lie far out in any direction.

    Without a real clock, a widening along the path cannot be told from a wider cut.

    With `fates`, only their lineage is cut. A cell gets no stage if its weight for both is under
    half of the first cells', or if it comes after the end of the shorter branch.
    `soft_mode` then follows these fates, and compares cells at equal time.

    Parameters
    ----------
    {adata}
    time_key
        The column of `obs` with each cell's time. Cells without a finite time get no stage.
    n_stages
        The number of stages. Cells with the same time stay together.
    measured
        Whether the time was measured, and not inferred from these genes. Only the first rule then
        applies, and only to the part of a width that comes from drift within the stage.
    {fates, fate_key, layer, scale, key_added, copy}

    Returns
    -------
    :
        `None`, or the copy. It writes:

        - `obs["cut_stage"]`: each cell's stage, as an ordered categorical
        - `uns["cut_stage"]["cuts"]`: each stage's `n_cells`, `start`, `end`, `width_ratio` to the
          stage before, and whether it is `uneven`

    Examples
    --------
    >>> adata = cl.sim.time_course("drift")
    >>> adata.obs["pseudotime"] = cl.tl.trajectory(adata, "stage")["pseudotime"]
    >>> cl.tl.cut_stages(adata, "pseudotime", n_stages=5)
    >>> adata.uns["cut_stage"]["cuts"]["n_cells"].tolist()
    [98, 98, 98, 98, 98]
    """
    check_count("n_stages", n_stages, 2)
    values = gate.expression(adata, layer=layer, scale=scale, allow_negative=True)
    times = pd.Series(gate.times_of(adata, time_key)).where(values.detected > 0)
    if (weights := gate.fate_weights(adata, fates, fate_key)) is not None:
        times = times.where(cuts.on_lineage(times.to_numpy(), weights))
    codes = pd.qcut(times, n_stages, labels=False, duplicates="drop").fillna(-1).to_numpy(int)
    members = codes[:, None] == np.arange(n_stages)
    sizes = members.sum(axis=0)
    if sizes.min() < gate.MIN_CELLS:
        raise InputError(
            f"{time_key!r} ({times.count()} cells, {times.nunique()} distinct times) cannot give "
            f"{n_stages} stages of {gate.MIN_CELLS} cells or more. Ask for fewer with n_stages."
        )
    means = values.tdot(members / sizes).T
    place = values.dot(cuts.path_axes(means))
    places, own = ([x[cells] for cells in members.T] for x in (place, times.to_numpy()))
    pairs = [slice(stage, stage + 2) for stage in range(n_stages - 1)]
    ratios = np.array([np.nan, *(cuts.width_ratio(places[p], own[p], measured) for p in pairs)])
    uneven = cuts.differs(ratios, sizes, measured)
    if not measured:
        widths = np.array([_widest(values, times[cells]) for cells in members.T])
        uneven |= cuts.sorted_by_width(means, widths)
    labels = pd.Index([f"C{stage + 1}" for stage in range(n_stages)], name="stage")
    spans = {"n_cells": sizes, "start": [t.min() for t in own], "end": [t.max() for t in own]}
    table = pd.DataFrame(spans, labels).assign(width_ratio=ratios, uneven=uneven)
    params = {"time_key": time_key, "n_stages": n_stages, "measured": measured, "layer": layer}
    if fates is not None:
        params |= {"fates": list(map(gate.label_of, fates)), "fate_key": fate_key}
    slots = {f"obs/{key_added}": pd.Categorical.from_codes(codes, list(labels), ordered=True)}
    return _results.write(adata, key_added, "cut_stages", params, slots, copy=copy, cuts=table)
