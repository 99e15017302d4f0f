"""A dot for each sample: where its cells lie along an axis, and how widely."""

from collections.abc import Sequence
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from critlab import _results
from critlab.methods.stages import ALPHA
from critlab.pl._panels import panels
from critlab.pl._style import COLOURS, plain, stage_ticks


def samples(
    adata: AnnData, key: str = "soft_mode", *, ax: Sequence[Axes] | None = None
) -> Sequence[Axes]:
    """Draw each sample's width and mean along the soft mode's leading axis, and return both axes.

    A line joins the stages' averages. If a rise rests on one sample, this is where it shows.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=300)
    >>> cl.tl.soft_mode(adata, "stage", batch_key="batch")
    >>> [side.get_ylabel() for side in cl.pl.samples(adata)]
    ['Width', 'Mean position']
    """
    result = _results.with_events(adata, key, "compare_conditions")
    table, arms = result["samples"], list(result["arms"].index) if "arms" in result else [""]
    labels = list(table["stage"].unique())
    table = table.assign(x=table["stage"].map(labels.index), arm=table.get("condition", ""))
    if ax is None:
        ax = plt.subplots(2, figsize=(6.4, 4.6), sharex=True, layout="constrained")[1]
    ax = panels(ax, 2, (0, 0))
    for side, column in zip(ax, ["width", "position"], strict=True):
        common = table[table["arm"] == ""]
        side.scatter(common["x"], common[column], 22, COLOURS["grey"], alpha=0.7, lw=0)
        for number, (arm, colour) in enumerate(zip(arms, cycle(COLOURS.values()))):
            own, shift = table[table["arm"] == arm], 0.12 * (number - (len(arms) - 1) / 2)
            side.scatter(own["x"] + shift, own[column], 22, colour, alpha=0.7, lw=0)
            means = table[table["arm"].isin([arm, ""])].groupby("x")[column].mean()
            x = means.index + shift * means.index.isin(own["x"])
            side.plot(x, means, color=colour, label=plain(arm))
        stage_ticks(side, labels)
    ax[0].set(ylabel="Width", ylim=(0, 1.15 * table["width"].max()))
    ax[1].set(ylabel="Mean position", xlabel="Stage")
    if len(arms) > 1:
        ax[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        for stage in np.unique(result["stages"].query(f"padj < {ALPHA}")["stage"]):
            ax[0].text(labels.index(stage), 1.03 * table["width"].max(), "*", ha="center", size=14)
    return ax


def compare_conditions(
    adata: AnnData, key: str = "compare_conditions", *, ax: Sequence[Axes] | None = None
) -> Sequence[Axes]:
    """Draw `samples` for each arm, with a star where a width differs from the control's.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=300)
    >>> adata.obs["arm"] = adata.obs["batch"].str[-1]
    >>> cl.tl.compare_conditions(adata, "stage", "arm")
    >>> widths, means = cl.pl.compare_conditions(adata)
    >>> sum(len(dots.get_offsets()) for dots in widths.collections)  # two arms at six stages
    12
    """
    _results.read(adata, key, "compare_conditions")
    return samples(adata, key, ax=ax)
