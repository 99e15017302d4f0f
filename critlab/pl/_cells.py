"""Plots of the tables about cells and stages."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from critlab import _results
from critlab.pl._panels import panels
from critlab.pl._style import (
    COLOURS,
    axes,
    plain,
    side_legend,
    stage_colours,
    stage_legend,
    stage_ticks,
)

_VARIED = {"nothing": "black", "top fraction": "blue", "network": "green", "wiring": "purple"}
_EMBEDDINGS = {"tsne": "t-SNE", "umap": "UMAP", "pca": "PC"}


def by_stage(ax: Axes, cells: pd.DataFrame, name: str, legend: bool) -> None:
    """Cells at `x` and `y`, in the colour of their `stage`."""
    labels = cells["stage"].cat.categories
    colours = np.array([*stage_colours(len(labels)), COLOURS["grey"]])
    mixed = cells.sample(frac=1, random_state=0)  # so that no stage hides the others
    area = np.clip(4000 / len(cells), 1, 14)
    shades = colours[mixed["stage"].cat.codes]
    ax.scatter(mixed["x"], mixed["y"], area, shades, lw=0, rasterized=len(cells) > 5000)
    ax.set(xticks=[], yticks=[], xlabel=f"{name} 1", ylabel=f"{name} 2")
    if legend:
        stage_legend(ax, labels, "")


def cluster_scores(
    result: tuple[pd.DataFrame, pd.DataFrame], *, ax: Sequence[Axes] | None = None
) -> Sequence[Axes]:
    """Draw the three embeddings of `tl.cluster_scores`, coloured by stage, and return their axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> ax = cl.pl.cluster_scores(cl.tl.cluster_scores(adata, embedding="pca"))
    >>> [len(panel.collections[0].get_offsets()) for panel in ax]
    [271, 271, 271]
    """
    agreement, cells = result
    is_new = ax is None
    if ax is None:  # two across, so that a phone can show them
        ax = list(plt.subplot_mosaic("ab;c.", figsize=(6.6, 6), layout="constrained")[1].values())
    ax = panels(ax, len(agreement), (0, 0))
    name = _EMBEDDINGS.get(cells.attrs.get("embedding"), "Axis")
    for side, (matrix, ari) in zip(ax, agreement["ari"].items(), strict=True):
        by_stage(side, cells[cells["matrix"] == matrix], name, legend=side is ax[-1])
        side.set_title(f"{matrix.capitalize()}, ARI {ari:z.2f}")
    if is_new and (legend := ax[-1].get_legend()):
        legend.set_in_layout(False)  # it has the empty corner
    return ax


def trajectory(table: pd.DataFrame, *, ax: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """Draw `tl.trajectory` on two axes, coloured by stage and by pseudotime, and return them.

    Examples
    --------
    >>> left, right = cl.pl.trajectory(cl.tl.trajectory(cl.sim.time_course("drift"), "stage"))
    >>> len(left.collections[0].get_offsets())  # a dot for each cell
    490
    """
    left, right = ax = panels(ax, 2, (4.3, 3.2))
    by_stage(left, table, "Diffusion component", legend=True)
    dots = right.scatter(table["x"], table["y"], 10, table["pseudotime"], cmap="plasma", lw=0)
    plt.colorbar(dots, ax=right, label="Pseudotime")
    right.set(xticks=[], yticks=[], xlabel=left.get_xlabel())
    return ax


def cut_stages(adata: AnnData, key: str = "cut_stage", *, ax: Axes | None = None) -> Axes:
    """Draw the cells along the time that `tl.cut_stages` cut, and return the axes.

    Uneven stages, whose width the cut itself could explain, are hatched.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold")
    >>> cl.tl.cut_stages(adata, "state")
    >>> ax = cl.pl.cut_stages(adata)
    >>> len(ax.patches)  # one for each stage
    6
    """
    result, ax = _results.read(adata, key, "cut_stages"), axes(ax, (7, 3))
    cuts, time_key = result["cuts"], result["params"]["time_key"]
    times = adata.obs[time_key][adata.obs[key].notna()].astype(float)
    bins = np.histogram_bin_edges(times, 60).tolist()
    below = np.zeros(len(bins) - 1)
    for row, colour in zip(cuts.itertuples(), stage_colours(len(cuts)), strict=True):
        counts = np.histogram(times[times.between(row.start, row.end)], bins)[0]
        hatch, label = ("////", f"{row.Index}, uneven") if row.uneven else ("", row.Index)
        ax.stairs(
            below + counts, bins, baseline=below, fill=True, fc=colour, ec="white", hatch=hatch,
            label=label,
        )  # fmt: skip
        below = below + counts
    ax.set(xlabel=plain(time_key), ylabel="Cells")
    side_legend(ax)
    return ax


def sensitivity(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a curve for each setting of `tl.sensitivity`, starred where critical; return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> ax = cl.pl.sensitivity(cl.tl.sensitivity(adata, n_rewired=1))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['0h', '24h', '48h', '72h']
    """
    ax = axes(ax, (7, 3.6))
    for varied, runs in table.groupby("varied", sort=False):
        for turn, (setting, rows) in enumerate(runs.groupby("setting", sort=False)):
            x, y = np.arange(len(rows)), rows["relative"].to_numpy()
            style, colour = ["-", "--", ":", "-."][turn % 4], COLOURS[_VARIED[varied]]
            width = 2.5 if varied == "nothing" else 1.2
            ax.plot(x, y, style, color=colour, lw=width, label=plain(setting))
            ax.plot(x[rows["critical"]], y[rows["critical"]], "*", color=colour, ms=11)
    stage_ticks(ax, table["stage"].unique())
    ax.set(xlabel="Stage (★ critical)", ylabel="Score over its mean")
    side_legend(ax, fontsize="small")
    return ax
