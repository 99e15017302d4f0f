"""A course as a tree of fates."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from critlab import _results, gate
from critlab.errors import InputError
from critlab.pl._style import COLOURS, axes, plain, stage_ticks

TRUNK = ""  # the fate of the cells before any fork


def fate_tree(adata: AnnData, key: str = "soft_mode", *, ax: Axes | None = None) -> Axes:
    """Draw the forks that the soft mode found as a tree, and return the axes.

    Each circle is one fate at one stage, with its number of cells. A star marks a critical stage.
    The branches say which group came from which; how far apart they are drawn means nothing.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch", n_genes=300)
    >>> cl.tl.soft_mode(adata, "stage")
    >>> sum(text.get_text().endswith("-high") for text in cl.pl.fate_tree(adata).texts)
    2
    """
    result = _results.read(adata, key, "soft_mode")
    if f"obs/{key}_fate" not in result["slots"]:
        raise InputError(f"{key!r} was stored by an earlier critlab, without fates. Run it again.")
    stages, events = result["stages"][~_results.left_out(result["stages"])], result["events"]
    stage = gate.column(adata, result["params"]["stage_key"]).set_categories(stages.index).codes
    fate = adata.obs[f"{key}_fate"].astype(object).fillna(TRUNK).to_numpy()
    is_split = np.isin(stage, np.flatnonzero(stages["verdict"] == "split"))
    cells = pd.DataFrame({"stage": stage, "fate": fate})[
        (stage >= 0) & (is_split == (fate != TRUNK))
    ]
    sizes = cells.groupby(["stage", "fate"]).size()

    parent, height, reach = {}, {TRUNK: 0.0}, {TRUNK: 1.0}
    for fork in events.query("kind == 'fork'").itertuples():
        for name, sign in [(fork.fate_up, 1), (fork.fate_down, -1)]:
            parent[name], reach[name] = fork.branch, reach[fork.branch] / 2
            height[name] = height[fork.branch] + sign * reach[fork.branch]
    shades = cycle(COLOURS[name] for name in ["blue", "orange", "green", "purple", "sky"])
    colour = {TRUNK: COLOURS["grey"]} | dict(zip(parent, shades, strict=False))

    ax = axes(ax, (6.4, 1.6 + 0.5 * len(height)))
    for (t, name), count in sizes.items():
        origin = name
        while origin != TRUNK and (t - 1, origin) not in sizes:
            origin = parent[origin]
        if t:
            ax.plot(
                [t - 1, t], [height[origin], height[name]], color=colour[name], lw=2.5, zorder=1
            )
        ax.scatter(t, height[name], 40 + 260 * count / sizes.max(), colour[name], zorder=2)
        if len(stages) <= 12:
            _label(ax, f"{count:,}", (t, height[name]), (0, -12), size=8, ha="center", va="top")
    for name, t in cells[cells["fate"] != TRUNK].groupby("fate")["stage"].max().items():
        side = {"ha": "left", "va": "center"} if name not in parent.values() else {"ha": "right"}
        offset = (12, 0) if name not in parent.values() else (-12, -4)
        _label(ax, name, (t, height[name]), offset, weight="bold", size=9, **side)
    for event in events.query("verdict == 'critical'").itertuples():
        place = stages.index.get_loc(event.stage), height[event.branch]
        ax.plot(*place, "*", ms=17, color=COLOURS["red"], mec="white", zorder=3)
    stage_ticks(ax, stages.index)
    ax.set(
        yticks=[], xlabel="Stage", xlim=(-0.4, (len(stages) - 1) * (1 + 0.25 * bool(parent)) + 0.4)
    )
    ax.set_ylim(min(height.values()) - 0.6, max(height.values()) + 0.4)
    ax.spines["left"].set_visible(False)
    return ax


def _label(ax: Axes, text: str, at: tuple, offset: tuple, **style: Any) -> None:
    ax.annotate(plain(text), at, offset, textcoords="offset points", **style)
