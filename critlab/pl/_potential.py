"""Pseudotime, its direction, its robustness, and gene space."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from critlab import _results, gate
from critlab.errors import choose
from critlab.methods import marks
from critlab.methods.direction import ENOUGH
from critlab.pl._panels import scatter_by_stage
from critlab.pl._style import COLOURS, NAMES, axes, plain, stage_colours, stage_ticks

_COLOURS = {"sctc": "blue", "published": "orange", "cytotrace": "green", "ccat": "purple"}


def pseudotime(
    adata: AnnData,
    stage_key: str,
    key: str = "sctc",
    *,
    order: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a box of ``obs[key + "_pseudotime"]`` for each stage, over up to 300 of its cells.

    If SCTC gave no ordering, the axes say so and show no cells.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> cl.pl.pseudotime(adata, "stage").get_ylabel()
    'SCTC pseudotime'
    """
    result = _results.read(adata, key, *_results.POTENTIAL)
    stages = gate.stages(adata, stage_key, order)
    time, ax = adata.obs[f"{key}_pseudotime"].to_numpy(), axes(ax)
    for code, colour in enumerate(stage_colours(len(stages.labels))):
        if len(own := np.sort(time[(stages.codes == code) & np.isfinite(time)])):
            shown = own[:: len(own) // 301 + 1]
            jitter = np.random.default_rng(code).uniform(-0.25, 0.25, len(shown))
            ax.scatter(code + jitter, shown, s=9, c=colour, alpha=0.6, lw=0)
            black = {"color": COLOURS["black"]}
            ax.boxplot(own, positions=[code], widths=0.6, showfliers=False, medianprops=black)
    if not result.get("decided", True):
        ax.text(0.5, 0.5, "No ordering can be given", ha="center", transform=ax.transAxes)
    stage_ticks(ax, stages.labels)
    name = NAMES.get(key, "SCTC" if result["kind"] == "sctc" else plain(key).capitalize())
    ax.set(xlabel="Stage", ylabel=f"{name} pseudotime", ylim=(-0.04, 1.04))
    ax.set_xlim(-0.6, len(stages.labels) - 0.4)
    return ax


def direction(adata: AnnData, key: str = "sctc", *, ax: Axes | None = None) -> Axes:
    """Draw the four best votes for SCTC's ordering, the two worst, and the resulting support.

    A support in the grey band is too weak for an answer. Named early cells need none.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> len(cl.pl.direction(adata).containers[0])
    7
    """
    result, ax = _results.read(adata, key, "sctc"), axes(ax, (6.4, 3))
    votes = result["evidence"]["vote"].sort_values(ascending=False, kind="stable")
    votes, source = votes.drop(votes.index[4:-2]), result["decided_by"]
    lengths = [*votes, result["support"]]
    colours = [COLOURS["blue" if vote >= 0 else "orange"] for vote in votes] + [COLOURS["black"]]
    needed = {"references": ENOUGH, "marks": marks.ENOUGH, "early cells": 0}[source]
    ax.axvspan(-needed, needed, color=COLOURS["grey"], alpha=0.2, lw=0)
    bars = ax.barh([*votes.index, f"support from {source}"], lengths, color=colours)
    ax.bar_label(bars, fmt="{:z.2f}", padding=3)
    ax.axvline(0, color=COLOURS["black"], lw=0.8)
    reach = 1.4 * max(0.5, *np.abs(lengths))
    ax.set(xlabel="Vote against or for", xlim=(-reach, reach), ylim=(len(votes) + 0.6, -0.6))
    return ax


def robustness(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the mean and standard deviation of one or more tables from `tl.dropout_robustness`.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> table = cl.tl.dropout_robustness(adata, "stage", repeats=1, scores=["gene_count"])
    >>> cl.pl.robustness(table).get_xlabel()
    'Dropout rate'
    """
    ax = axes(ax)
    for (score, imputed), runs in table.groupby(["score", "imputed"], sort=False):
        by_rate = runs.groupby("rate")["correlation"]
        mean, sd, colour = (
            by_rate.mean(),
            by_rate.std().fillna(0),
            COLOURS[_COLOURS.get(score, "grey")],
        )
        label = NAMES[score] + (" after MAGIC" if imputed else "")
        ax.plot(mean, "s--" if imputed else "o-", color=colour, ms=4, label=label)
        ax.fill_between(mean.index, mean - sd, mean + sd, color=colour, alpha=0.2, lw=0)
    ax.set(xlabel="Dropout rate", ylabel="Correlation with stage", ylim=(-1.05, 1.05))
    ax.axhline(0, color=COLOURS["grey"], lw=0.8)
    ax.legend()
    return ax


def gene_space(
    adata: AnnData, tree: nx.Graph, cell: str, *, key: str = "gene_space", ax: Axes | None = None
) -> Axes:
    """Draw the `tree` from `tl.gene_space`, and colour the genes that the named `cell` expresses.

    The layout depends only on the tree. A tree of up to about 2,000 genes stays legible.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> tree = cl.tl.gene_space(adata, adata.var_names[:100])
    >>> ax = cl.pl.gene_space(adata, tree, adata.obs_names[0])
    >>> sum(len(genes.get_offsets()) for genes in ax.collections[1:])
    100
    """
    import igraph

    choose("cell", cell, adata.obs_names)
    values = gate.expression_of(adata, _results.read(adata, key, "gene_space"))
    ax = axes(ax, (4.8, 4.8))
    row = values.rows(np.flatnonzero(adata.obs_names == cell)[:1]).toarray()[0]
    expressed = row[values.columns(tree)] > 0
    graph = igraph.Graph.from_networkx(tree)
    places = np.array(graph.layout_reingold_tilford_circular(mode="all").coords)
    if len(tree) <= 2000:
        places = np.array(graph.layout_kamada_kawai(seed=places.tolist()).coords)
    lines = [places[list(edge)] for edge in graph.get_edgelist()]
    ax.add_collection(LineCollection(lines, colors=COLOURS["grey"], linewidths=0.4, zorder=0))
    for own, colour, label in [
        (~expressed, "sky", "not expressed"),
        (expressed, "red", "expressed"),
    ]:
        x, y = places[own].T
        ax.scatter(x, y, s=7, c=COLOURS[colour], lw=0, label=f"{label} ({own.sum()})")
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, markerscale=2, columnspacing=0.5
    )
    ax.set(title=plain(cell), aspect="equal")
    ax.set_axis_off()
    return ax


def degree_against(
    adata: AnnData,
    column: str,
    stage_key: str,
    *,
    order: Sequence[object] | None = None,
    key: str = "gene_space",
    ax: Axes | None = None,
) -> Axes:
    """Draw each cell's mean degree in gene space against a `column` of `obs`, such as CCI.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> tree = cl.tl.gene_space(adata, adata.var_names[:100])
    >>> cl.tl.gene_count(adata)
    >>> cl.pl.degree_against(adata, "gene_count", "stage").get_xlabel()
    'gene_count'
    """
    _results.read(adata, key, "gene_space")
    choose("column", column, adata.obs.select_dtypes("number").columns)
    stages, ax = gate.stages(adata, stage_key, order), axes(ax)
    x, y = adata.obs[[column, f"{key}_degree"]].to_numpy().T
    scatter_by_stage(ax, x, y, stages)
    ax.set(xlabel=plain(column), ylabel="Mean degree of expressed genes")
    return ax
