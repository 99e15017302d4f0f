"""The cells of every stage along one of the soft mode's axes."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter1d

from critlab import _results, gate
from critlab.errors import InputError, choose
from critlab.gate import find_label
from critlab.pl._style import COLOURS, VERDICTS, axes, plain, stage_ticks


def soft_mode(
    adata: AnnData,
    stage: object = None,
    *,
    event: int | None = None,
    key: str = "soft_mode",
    ax: Axes | None = None,
) -> Axes:
    """Draw every stage's cells along one axis, to see them widen, move or part.

    Each stage is as broad as its cells are dense, and a line joins the stages' means.
    Position 0 is the mean of the stage whose axis it is.
    Another stage's verdict may rest on an axis that is not drawn.

    Parameters
    ----------
    adata
        The data that `tl.soft_mode` was run on.
    stage
        Whose mode to use. Left out, the axis is that of the leading event or, if there is none,
        the mode of the stage with the highest score.
    event
        In place of `stage`, a row of the `events` table.
    key
        The `key_added` of that run.
    ax
        The axes to draw on, which are returned.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch", n_genes=300)
    >>> cl.tl.soft_mode(adata, "stage")
    >>> cl.pl.soft_mode(adata).get_ylabel()
    'Position along the mode of t3'
    """
    result = _results.read(adata, key, "soft_mode")
    table, events = result["stages"], result["events"]
    if stage is not None and event is not None:
        raise InputError("Give stage or event, not both.")
    if stage is None and event is None and result["leading"] >= 0:
        event = result["leading"]
    if event is None:
        ranked = table.dropna(subset="score").sort_values(["critical", "score"]).index
        stage = ranked[-1] if stage is None else stage
        stage = find_label("stage", stage, table.index[~_results.left_out(table)][1:])
        cells, genes, column = key, f"{key}_loading", table.index.get_loc(stage)
    else:
        choose("event", event, events.index.tolist())
        stage, column = events.loc[event, "stage"], event
        cells = genes = f"{key}_events"
    position = np.asarray(adata.obsm[cells])[:, column]
    if event is not None and events.loc[event].get("branch"):  # without the other fates' cells
        fate, own = adata.obs[f"{key}_fate"], events.loc[event, ["branch", "fate_up", "fate_down"]]
        position = np.where(fate.isna() | fate.isin(own), position, np.nan)
    codes = gate.column(adata, result["params"]["stage_key"]).set_categories(table.index).codes
    position = position - np.nanmean(position[codes == table.index.get_loc(stage)])

    has_room = len(table) <= 8  # for a verdict under each stage
    ax = axes(ax, (max(6.4, 0.95 * len(table)) if has_room else 7.6, 3.8))
    shades = [
        COLOURS[VERDICTS[word][2] if word in VERDICTS else "grey"] for word in table["verdict"]
    ]
    x = codes + _jitter(position, codes)
    size = float(np.clip(8000 / len(codes), 0.5, 10))
    ax.scatter(x, position, size, np.array(shades)[codes], alpha=0.7, lw=0, rasterized=True)
    means = pd.Series(position).groupby(codes).mean().dropna()
    ax.plot(means, "_-", color=COLOURS["black"], lw=0.6, ms=12)
    _name_ends(ax, pd.Series(np.asarray(adata.varm[genes])[:, column], gate.symbols(adata.var)))
    words = table["verdict"].mask(_results.left_out(table), "too few")
    if has_room:
        words += np.where(table.get("borderline", False), "?", "")
        stage_ticks(ax, [f"{label}\n{word}" for label, word in words.items()])
        doubt = " (?: borderline)" if words.str.endswith("?").any() else ""
        ax.set_xlabel(f"Stage and verdict{doubt}")
    else:
        stage_ticks(ax, table.index)
        ax.set_xlabel("Stage")
        for word in (word for word in VERDICTS if words.eq(word).any()):
            ax.plot([], "o", color=COLOURS[VERDICTS[word][2]], label=word)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False)
    ax.set_ylabel(f"Position along the mode of {plain(stage)}")
    ax.set_xlim(-0.6, len(table) - 0.4)
    return ax


def _jitter(position: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Sideways shifts that follow each stage's density, so that two groups show as two."""
    shifts = np.random.default_rng(0).uniform(-0.38, 0.38, len(codes))
    for code in np.unique(codes[np.isfinite(position)]):
        own = (codes == code) & np.isfinite(position)
        counts, edges = np.histogram(position[own], 40)
        density = gaussian_filter1d(counts.astype(float), 2, mode="constant")
        shifts[own] *= np.interp(position[own], edges[1:], density / density.max())
    return shifts


def _name_ends(ax: Axes, loading: pd.Series) -> None:
    """Write the leading genes of each end of the axis above and below the cells."""
    ax.margins(y=0.12)
    for sign, arrow, y in [(1, "↑", 0.97), (-1, "↓", 0.03)]:
        leading = (sign * loading).nlargest(4)
        if names := ", ".join(leading.index[leading > loading.abs().max() / 3]):
            ax.text(0.01, y, plain(f"{arrow} {names}"), transform=ax.transAxes, va="center", size=9)
