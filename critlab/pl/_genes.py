"""Plots of the tables about genes."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from critlab.methods.stages import ALPHA
from critlab.pl._panels import is_empty, panels, row_names
from critlab.pl._style import COLOURS, axes, plain, side_legend, stage_ticks

_CHANGE = "Change in expression (SDs, 90% interval)"
_VERDICTS = {"no rise": "grey", "changes": "sky", "undecided": "orange", "dark": "black"}


def _rows(ax: Axes | None, count: int, width: float = 5.5) -> Axes:
    return axes(ax, (width, 1.3 + 0.2 * max(count, 4)))


def _heat_map(ax: Axes, grid: pd.DataFrame, label: str, colours: str = "viridis") -> None:
    """Rows in the order of their peaks."""
    grid = grid.iloc[np.argsort(grid.fillna(-np.inf).to_numpy().argmax(axis=1), kind="stable")]
    reach = {"vmin": -2.5, "vmax": 2.5} if colours == "RdBu_r" else {}
    image = ax.imshow(grid, colours, aspect="auto", interpolation="nearest", **reach)  # type: ignore[arg-type]
    plt.colorbar(image, ax=ax, label=label)
    if len(grid) <= 40:
        row_names(ax, grid.index)
    else:
        ax.set(yticks=[], ylabel=f"{len(grid)} genes")


def signalling_genes(table: pd.DataFrame, *, n: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the first `n` rows of `tl.signalling_genes`, shaded by stability, and return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> ax = cl.pl.signalling_genes(cl.tl.signalling_genes(adata, stage="24h"))
    >>> ax.get_xlabel(), len(ax.patches)
    ('Gene score at 24h', 20)
    """
    table = table.head(n)
    if is_empty(table, ax := _rows(ax, len(table)), "No signalling genes"):
        return ax
    shades = plt.cm.ScalarMappable(plt.Normalize(0, 1), "Blues")
    ax.barh(range(len(table)), table["score"], color=shades.to_rgba(table["stability"]), ec="0.4")
    if table["stability"].notna().any():
        plt.colorbar(shades, ax=ax, label="Stability under resampling")
    row_names(ax, table["symbol"])
    ax.set_xlabel(f"Gene score at {plain(table['stage'].iloc[0])}")
    return ax


def landscape(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the scores in `tl.gene_profiles` as a map of genes by stages, and return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> ax = cl.pl.landscape(cl.tl.gene_profiles(adata, adata.var_names))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['0h', '24h', '48h', '72h']
    """
    grid = table.pivot(index="gene", columns="stage", values="score").dropna(how="all")
    if not is_empty(
        grid, ax := _rows(ax, min(len(grid), 40) if len(grid) <= 40 else 14), "No scores"
    ):
        _heat_map(ax, grid, "Gene score")
        stage_ticks(ax, grid.columns)
    return ax


def gene_profiles(table: pd.DataFrame, *, ax: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """Draw a few genes of `tl.gene_profiles` on two axes, score and expression, and return them.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> left, right = cl.pl.gene_profiles(cl.tl.gene_profiles(adata, ["MEF2C", "AURKA"]))
    >>> len(left.lines), len(right.lines)  # one for each gene
    (2, 2)
    """
    left, right = ax = panels(ax, 2, (4, 3.2))
    table = table[table.groupby("gene")["expression"].transform("count") > 0]
    if all([is_empty(table, side, "No gene was measured") for side in ax]):
        return ax
    for gene, rows in table.groupby("gene", sort=False):
        x = rows["stage"].cat.codes
        (line,) = left.plot(x, rows["score"], "o-")
        error, colour = 1.96 * rows["error"], line.get_color()
        right.errorbar(x, rows["expression"], error, fmt="o-", color=colour, label=plain(gene))
    side_legend(right, fontsize="small")
    for side, label in zip(ax, ["Gene score", "Mean log expression, 95% interval"], strict=True):
        side.set_ylabel(label)
        side.set_ylim(bottom=min(0, side.get_ylim()[0]))
        stage_ticks(side, table["stage"].cat.categories)
    return ax


def dark_genes(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw `tl.dark_genes` as rise in score against change in expression, and return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> ax = cl.pl.dark_genes(cl.tl.dark_genes(adata, stage="24h"))
    >>> ax.get_ylabel()
    'Rise in gene score at 24h'
    """
    if is_empty(table, ax := axes(ax), "No signalling genes"):
        return ax
    if margin := table.attrs.get("margin"):
        ax.axvspan(-margin, margin, color="0.93", label="margin")
    for verdict, colour in _VERDICTS.items():
        rows = table[table["verdict"] == verdict]
        if verdict in ("dark", "undecided"):
            ax.hlines(
                rows["rise"], rows["change_low"], rows["change_high"], COLOURS[colour], lw=0.7
            )
        label = f"{verdict} ({len(rows)})"
        ax.plot(rows["change"], rows["rise"], "o", ms=3.5, color=COLOURS[colour], label=label)
    ax.set(xlabel=_CHANGE, ylabel=f"Rise in gene score at {plain(table['stage'].iloc[0])}")
    side_legend(ax, fontsize="small")
    return ax


def de_neighbours(table: pd.DataFrame, *, n: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the `n` largest significant changes of `tl.de_neighbours`, and return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> ax = cl.pl.de_neighbours(cl.tl.de_neighbours(adata, "AURKA", stage="24h"))
    >>> "TACC3" in [label.get_text() for label in ax.get_yticklabels()]
    True
    """
    table = table[table["de"]].head(n).sort_values("change", ascending=False)
    if not is_empty(table, ax := _rows(ax, len(table)), "No neighbour changes"):
        error = table["change_high"] - table["change"]
        ax.errorbar(table["change"], range(len(table)), xerr=error, fmt="o", color=COLOURS["blue"])
        ax.axvline(0, color=COLOURS["grey"], lw=1)
        row_names(ax, table["symbol"])
        ax.set_xlabel(_CHANGE)
    return ax


def enrichment(table: pd.DataFrame, *, n: int = 10, ax: Axes | None = None) -> Axes:
    """Draw the first `n` sets of `tl.enrichment`, grey unless significant, and return the axes.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> ax = cl.pl.enrichment(cl.tl.enrichment(adata, ["AURKA", "CDC6"], sets="hallmark"))
    >>> ax.get_yticklabels()[0].get_text()
    'HALLMARK G2M CHECKPOINT'
    """
    table = table[table["overlap"] > 0].head(n)
    if is_empty(table, ax := _rows(ax, len(table), 7.5), "No set holds any of the genes"):
        return ax
    colours = np.where(table["padj"] < ALPHA, COLOURS["blue"], COLOURS["grey"])
    bars = ax.barh(range(len(table)), -np.log10(table["padj"].clip(1e-300)), color=colours)
    counts = [f"{hits}/{size}" for hits, size in table[["overlap", "size"]].to_numpy()]
    ax.bar_label(bars, counts, padding=3, fontsize="small")
    ax.axvline(-np.log10(ALPHA), color=COLOURS["black"], ls=":", lw=1)
    terms = table["term"].astype(str).str.replace("_", " ")
    row_names(ax, terms.where(terms.str.len() <= 52, terms.str[:30] + "…" + terms.str[-21:]))
    ax.set(xlabel="−log₁₀ adjusted p (dotted: 0.05)", xlim=(0, 1.15 * max(ax.get_xlim()[1], 2)))
    return ax


def gene_trends(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw `tl.gene_trends` as a heat map, each gene in its own SDs, and return the axes.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold")
    >>> ax = cl.pl.gene_trends(cl.tl.gene_trends(adata, adata.var_names[:30], "state"))
    >>> len(ax.images[0].get_array())  # a row for each gene
    30
    """
    grid = table.pivot(index="gene", columns="bin", values="expression")
    grid = grid[grid.std(axis=1) > 0]
    if not is_empty(grid, ax := _rows(ax, len(grid) if len(grid) <= 40 else 14, 6.4), "No genes"):
        scaled = pd.DataFrame(stats.zscore(grid.to_numpy(), axis=1), grid.index)
        _heat_map(ax, scaled, "Expression (SDs from the gene's mean)", "RdBu_r")
        ax.set(xticks=[], xlabel="Cells in order of time →")
    return ax
