"""Complexity order by order, for cells and for genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from critlab import _results, gate
from critlab.errors import choose
from critlab.pl._panels import scatter_by_stage
from critlab.pl._style import COLOURS, axes, plain, stage_colours, stage_legend, stage_ticks


def complexity(
    adata: AnnData,
    stage_key: str,
    *,
    order: Sequence[object] | None = None,
    key: str = "sctc",
    ax: Axes | None = None,
) -> Axes:
    """Draw each stage's mean cell complexity at the even orders from `tl.complexity`.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> cl.tl.complexity(adata, 10)
    >>> ax = cl.pl.complexity(adata, "stage")
    >>> len(ax.lines)  # one for each stage
    4
    """
    even = _results.read(adata, f"{key}_orders", "complexity")["orders"].index
    stages, ax = gate.stages(adata, stage_key, order), axes(ax)
    means = pd.DataFrame(adata.obsm[f"{key}_orders"][:, even]).groupby(stages.codes).mean()
    for code, colour in enumerate(stage_colours(len(stages.labels))):
        ax.plot(even, means.loc[code], "o-", color=colour, ms=3)
    stage_legend(ax, stages.labels)
    ax.set(xlabel="Order N", ylabel="Mean cell complexity", ylim=(-0.04, 1.04))
    ax.locator_params(axis="x", integer=True, steps=[2, 4, 10])
    return ax


def order_agreement(adata: AnnData, key: str = "sctc", *, ax: Axes | None = None) -> Axes:
    """Draw each even order's correlation with the first axis, the chosen order, and N_th.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> cl.tl.complexity(adata, 10)
    >>> ax = cl.pl.order_agreement(adata)
    >>> ax.get_ylabel()
    'Rank correlation with the first axis'
    """
    result, ax = _results.read(adata, f"{key}_orders", "complexity"), axes(ax)
    rho, published = result["orders"]["correlation"], result["params"]["method"] == "published"
    ax.plot(rho, "o-", color=COLOURS["orange" if published else "blue"], ms=4)
    ax.axvline(result["chosen"], color=COLOURS["green"], ls="--", label="chosen order")
    if result["collapse"] <= rho.index[-1]:
        ax.axvline(result["collapse"], color=COLOURS["red"], ls=":", label=r"$N_\mathrm{th}$")
    ax.set(xlabel="Order N", ylabel="Rank correlation with the first axis", ylim=(-1.05, 1.05))
    ax.locator_params(axis="x", integer=True, steps=[2, 4, 10])
    ax.legend()
    return ax


def rank_flow(
    scores: pd.DataFrame, stages: pd.Series | None = None, *, ax: Axes | None = None
) -> Axes:
    """Follow the rank of each cell or gene (rows) through several scores (columns).

    Lines take their colour from `stages`, a categorical in time order with one entry per row.
    Without it each line is named. Of more than 1,000 rows, an evenly spaced 1,000 are drawn.

    Examples
    --------
    >>> import pandas as pd
    >>> ax = cl.pl.rank_flow(pd.DataFrame({"0": [1, 2], "2": [2, 1]}, ["a", "b"]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['0', '2']
    """
    ax, ranks = axes(ax), scores.rank(ascending=False).to_numpy()
    groups = (
        pd.Categorical(scores.index, scores.index.unique())
        if stages is None
        else pd.Categorical(stages)
    )
    shown = np.argsort(ranks[:, -1])[:: len(ranks) // 1001 + 1]
    colours = np.array([*stage_colours(len(groups.categories)), COLOURS["grey"]])[groups.codes]
    lines = [np.column_stack([range(scores.shape[1]), row]) for row in ranks[shown]]
    width = np.clip(80 / len(shown), 0.3, 2)
    ax.add_collection(LineCollection(lines, colors=colours[shown], linewidths=width))
    stage_legend(ax, list(groups.categories), "" if stages is None else "Stage")
    ax.set(xlim=(-0.1, scores.shape[1] - 0.9), ylim=(len(ranks) + 0.5, 0.5))
    ax.set(xlabel="Order N, or score", ylabel="Rank (1 = most complex)")
    ax.locator_params(axis="y", integer=True)
    stage_ticks(ax, scores.columns)
    return ax


def diversity_complexity(
    adata: AnnData,
    stage_key: str,
    measure: int | str = "GCI",
    *,
    order: Sequence[object] | None = None,
    key: str = "sctc",
    ax: Axes | None = None,
) -> Axes:
    """Draw each cell's number of genes against their mean complexity; dashes mark the means.

    `measure` is ``"GCI"`` or an odd order from `tl.complexity`.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> cl.tl.complexity(adata, 3)
    >>> cl.pl.diversity_complexity(adata, "stage", 3).get_ylabel()
    'Mean gene complexity (order 3)'
    """
    _results.read(adata, f"{key}_orders", "complexity")
    table = adata.obsm[f"{key}_gene_complexity"].dropna(axis=1, how="all")
    choose("measure", str(measure), table.columns[1:])
    stages, ax = gate.stages(adata, stage_key, order), axes(ax)
    x, y = table["diversity"], table[str(measure)]
    scatter_by_stage(ax, x.to_numpy(), y.to_numpy(), stages)
    ax.axvline(x.mean(), color=COLOURS["grey"], ls="--", lw=0.8)
    ax.axhline(y.mean(), color=COLOURS["grey"], ls="--", lw=0.8)
    name = measure if measure == "GCI" else f"order {measure}"
    ax.set(xlabel="Detected genes", ylabel=f"Mean gene complexity ({name})")
    return ax


def by_order(scores: pd.Series, *, ax: Axes | None = None) -> Axes:
    """Draw `tl.silhouettes`, or the correlations from `tl.marker_complexity`, as bars.

    Examples
    --------
    >>> import pandas as pd
    >>> cl.pl.by_order(pd.Series({"1": 0.1, "GCI": 0.4}, name="silhouette")).get_ylabel()
    'Silhouette'
    """
    ax = axes(ax)
    own = [str(name).isdigit() or name == "GCI" for name in scores.index]
    ax.bar(range(len(scores)), scores, color=np.where(own, COLOURS["blue"], COLOURS["grey"]))
    ax.axhline(0, color=COLOURS["black"], lw=0.8)
    stage_ticks(ax, scores.index)
    ax.set(xlabel="Order N, or score", ylabel=plain(scores.name).capitalize())
    return ax


def genes_by_stage(means: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw `tl.genes_by_stage` as a heat map, each gene relative to its own highest stage.

    Examples
    --------
    >>> import pandas as pd
    >>> ax = cl.pl.genes_by_stage(pd.DataFrame({"d0": [2, 0], "d1": [1, 3]}, ["a", "b"]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['d0', 'd1']
    """
    ax = axes(ax)
    relative = means.div(means.max(axis=1), axis=0).fillna(0)
    image = ax.imshow(relative, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Mean expression / its peak")
    if len(means) <= 30:
        ax.set_yticks(range(len(means)), map(plain, means.index))
    stage_ticks(ax, means.columns)
    ax.set(xlabel="Stage", ylabel="Gene")
    return ax
