"""The stage curve of any detector."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from critlab import _results, gate
from critlab.errors import InputError
from critlab.pl._style import COLOURS, NAMES, VERDICTS, axes, plain, stage_ticks

_MOST_DOTS = 300


def _draw_cells(ax: Axes, scores: np.ndarray, codes: np.ndarray, n_stages: int) -> None:
    for stage in range(n_stages):
        own = np.sort(scores[(codes == stage) & np.isfinite(scores)])
        shown = own[np.linspace(0, len(own) - 1, min(len(own), _MOST_DOTS)).astype(int)]
        jitter = np.random.default_rng(stage).uniform(-0.2, 0.2, len(shown))
        label = "cells" if stage == 0 else None
        ax.scatter(stage + jitter, shown, s=10, c=COLOURS["grey"], alpha=0.5, lw=0, label=label)


def stages(
    adata: AnnData,
    key: str = "ccne",
    *,
    cells: bool = True,
    rise: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a detector's stage scores with their 95% intervals, verdicts and numbers of cells.

    Parameters
    ----------
    adata
        The data that the detector was run on.
    key
        The detector's name, or its `key_added`.
    cells
        Whether to draw the cells' own scores behind the curve (at most 300 a stage, evenly
        spaced in rank).
    rise
        For default CCNE: draw the `rise` of each stage's module, which is what it tests.
    ax
        The axes to draw on, which are returned.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> cl.pl.stages(adata, "ccne").get_ylabel()
    'CCNE score'
    """
    result = _results.read(adata, key, *_results.DETECTOR)
    table, params = result["stages"], result["params"]
    if rise:
        if "rise" not in table:
            raise InputError(f"{key!r} has no module whose rise could be drawn. Run default ccne.")
        table = table.assign(
            score=table["rise"], ci_low=table["rise_low"], ci_high=table["rise_high"]
        )
    ax = axes(ax)
    x, score = np.arange(len(table)), table["score"].to_numpy()
    if cells and not rise and f"obs/{key}" in result["slots"] and key in adata.obs:
        codes = gate.column(adata, params["stage_key"]).set_categories(table.index).codes
        _draw_cells(ax, adata.obs[key].to_numpy(), codes, len(table))

    colour = COLOURS["orange" if params.get("method") == "published" else "blue"]
    has_interval = table["ci_low"].notna().any()
    ax.vlines(x, table["ci_low"], table["ci_high"], color=colour, lw=2)
    ax.plot(x, score, "o-", color=colour, label="stage, 95% interval" if has_interval else "stage")
    for verdict, (marker, size, shade) in VERDICTS.items():
        if (chosen := (table["verdict"] == verdict).to_numpy() & ~np.isnan(score)).any():
            ax.plot(
                x[chosen], score[chosen], marker, ms=size, color=COLOURS[shade], mec="white",
                label=verdict,
            )  # fmt: skip
    reasons = table["verdict"].mask(_results.left_out(table), "too few cells")
    for stage in np.flatnonzero(np.isnan(score) & (reasons != "not tested")).tolist():
        ax.text(
            stage, 0.5, reasons.iloc[stage], transform=ax.get_xaxis_transform(), rotation=90,
            ha="center", va="center", color=COLOURS["grey"],
        )  # fmt: skip

    gap = "\n" if len(table) <= 12 else " "
    stage_ticks(ax, [f"{label}{gap}({n:,})" for label, n in table["n_cells"].items()])
    name = NAMES.get(params.get("detector", key), key)
    ax.set(xlabel="Stage (cells)", xlim=(-0.5, len(table) - 0.5))
    ax.set_ylabel("Module's score over that expected" if rise else f"{plain(name)} score")
    if rise or result["kind"] == "soft_mode":
        ax.axhline(1, ls=":", lw=1, color=COLOURS["grey"])
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.16 * (high - low))  # room for the legend
    ax.legend(
        loc="upper left", ncols=4, fontsize="small", frameon=False, columnspacing=1,
        handletextpad=0.3, borderaxespad=0.1, markerscale=0.8,
    )  # fmt: skip
    return ax
