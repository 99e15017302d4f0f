"""Networks among genes, and among stages."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch, Wedge
from matplotlib.path import Path

from critlab.errors import choose
from critlab.methods.stages import ALPHA
from critlab.pl._panels import is_empty, panels
from critlab.pl._style import axes, plain, stage_colours

_MOST_NAMES = 15
_NODE_VALUES = {"score": "Gene score", "expression": "Expression, less the gene's mean"}


def subnetwork(
    table: pd.DataFrame, *, colour: str = "score", ax: Sequence[Axes] | None = None
) -> Sequence[Axes]:
    """Draw `tl.subnetwork` on one axes for each stage, in one layout, and return them.

    A line's width and darkness show the weight, averaged over its two directions. Genes are
    coloured by `"score"` or `"expression"`, and named if there are at most 15. All stages share
    their scales.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> len(cl.pl.subnetwork(cl.tl.subnetwork(adata, stage="24h")))
    4
    """
    choose("colour", colour, _NODE_VALUES)
    if table.empty:
        ax = panels(ax, 1 if ax is None else np.size(np.array(ax, dtype=object)), (5, 1.5))
        return [side for side in ax if is_empty(table, side, "No two genes are connected")]
    ends = np.sort(table[["source", "target"]].to_numpy(), axis=1)
    by_edge = table.groupby([ends[:, 0], ends[:, 1], "stage"], observed=True)["weight"]
    weights = by_edge.mean().unstack()
    weights /= np.quantile(weights, 0.95) or 1
    nodes = table.groupby(["source", "stage"], observed=True)[colour].first().unstack()
    shades = plt.cm.ScalarMappable(plt.Normalize(nodes.min(axis=None), nodes.max(axis=None)))
    if colour == "expression":
        nodes = nodes.sub(nodes.mean(axis=1), axis=0)
        reach = np.quantile(nodes.abs(), 0.95)
        shades = plt.cm.ScalarMappable(plt.Normalize(-reach, reach), "RdBu_r")
    place = _layout(nx.Graph(list(weights.index)))
    x, y = np.array([place[gene] for gene in nodes.index]).T
    lines = [(place[a], place[b]) for a, b in weights.index]

    ax = panels(ax, nodes.shape[1], (2.7, 2.7))
    for side, stage in zip(ax, nodes.columns, strict=True):
        strength = weights[stage].clip(0, 1).to_numpy()
        ink = np.column_stack([np.full((len(lines), 3), 0.15), 0.12 + 0.6 * strength])
        side.add_collection(LineCollection(lines, colors=ink, lw=0.3 + 1.3 * strength, zorder=1))
        area = np.clip(1200 / len(nodes), 8, 110)
        side.scatter(x, y, area, shades.to_rgba(nodes[stage]), ec="0.3", lw=0.3, zorder=2)
        for gene in nodes.index if len(nodes) <= _MOST_NAMES else []:
            side.annotate(
                plain(gene), place[gene], (0, 7), textcoords="offset points", ha="center",
                fontsize="x-small", bbox={"fc": "white", "alpha": 0.8, "lw": 0, "pad": 0.5},
            )  # fmt: skip
        side.set_title(plain(stage))
        side.margins(0.12)
        side.set_axis_off()
    plt.colorbar(shades, ax=ax, label=_NODE_VALUES[colour], shrink=0.8)
    return ax


def _layout(graph: nx.Graph) -> dict:
    # Kamada-Kawai spreads a network out best, but needs the distance between every two genes.
    return nx.kamada_kawai_layout(graph) if len(graph) <= 300 else nx.spring_layout(graph, seed=0)


def _on_circle(degrees: np.ndarray, radius: float = 1.0) -> np.ndarray:
    return radius * np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def ligand_receptor(table: pd.DataFrame, *, alpha: float = ALPHA, ax: Axes | None = None) -> Axes:
    """Draw the rows of `tl.ligand_receptor` with `padj` under `alpha` as chords; return the axes.

    A chord has the colour of the stage with the ligand and points at the stage with the receptor.
    Its width is the summed strength. For one pathway, pass only its rows.

    Examples
    --------
    >>> pairs = cl.tl.ligand_receptor(cl.datasets.myoblasts()[::3].copy(), "stage")
    >>> ax = cl.pl.ligand_receptor(pairs[pairs["ligand"].str.startswith("EFN")])
    >>> ax.texts[0].get_text()  # each group of cells is a node
    '0h'
    """
    labels = table["source"].cat.categories
    table = table[(table["padj"] < alpha) & (table["strength"] > 0)]
    if is_empty(table, ax := axes(ax, (4.4, 4.4)), "No significant pair"):
        return ax
    flows = (
        table.groupby(["source", "target"], observed=False)["strength"].sum().unstack().to_numpy()
    )
    count, gap = len(labels), min(14, 180 / len(labels))
    # Each stage's arc holds its outgoing chords, then its incoming ones.
    spans = np.hstack([flows, flows.T]) * (360 - gap * count) / (2 * flows.sum())
    ends = spans.cumsum().reshape(spans.shape) + gap * np.arange(count)[:, None]
    starts, colours = ends - spans, stage_colours(count)
    for i, label in enumerate(labels):
        first, last = starts[i, 0] - 1, ends[i, -1] + 1
        ax.add_patch(Wedge((0, 0), 1.08, first, last, width=0.06, color=colours[i]))
        ((x, y),) = _on_circle(np.array([(first + last) / 2]), 1.2)
        ax.text(x, y, plain(label), ha="left" if x > 0 else "right", va="center")
    for i, j in np.argwhere(flows):
        out = _on_circle(np.linspace(starts[i, j], ends[i, j], 20))
        head = _on_circle(np.linspace(starts[j, count + i], ends[j, count + i], 3))
        head[[0, 2]] *= 0.9
        points = np.vstack([out, [(0, 0)], head, [(0, 0)], out[:1]])
        steps = [Path.MOVETO, *[Path.LINETO] * 19, *[Path.CURVE3] * 2, *[Path.LINETO] * 2]
        chord = Path(points, [*steps, Path.CURVE3, Path.CURVE3])
        ax.add_patch(PathPatch(chord, fc=colours[i], ec="white", lw=0.4, alpha=0.65))
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.35, 1.35), aspect="equal")
    ax.set_axis_off()
    return ax
