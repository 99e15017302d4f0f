"""The figures that only the report draws."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from critlab import pl, tl
from critlab._run.output import results_folder
from critlab.pl._cells import by_stage
from critlab.report.results import Analysis

EMBEDDINGS = {"umap": "UMAP", "t.?sne": "t-SNE", "draw_graph|spring": "Layout", "phate": "PHATE"}


def save_figure(figure: Figure, out: str | None, name: str) -> None:
    """Write a figure as PDF and SVG into `out`/figures, if a folder is given."""
    if out is not None:
        figure.draw_without_rendering()
        figure.set_layout_engine("none")  # or each format would lay it out again
        with results_folder(Path(str(out)), "tables", add=True) as folder:
            (folder / "figures").mkdir()
            for kind in ("pdf", "svg"):
                figure.savefig(folder / "figures" / f"{name}.{kind}")


def own_embedding(adata: AnnData) -> tuple[str, np.ndarray] | None:
    """Its name and the cells' places: from `obsm`, or from two columns, as Seurat exports them."""
    for pattern, name in EMBEDDINGS.items():
        is_named = re.compile(pattern, re.IGNORECASE).search
        arrays = [adata.obsm[key] for key in sorted(adata.obsm, key=len) if is_named(key)]
        columns = adata.obs.select_dtypes("floating").rename(columns=str)
        for places in [*arrays, columns[list(filter(is_named, columns))]]:
            if places.ndim == 2 and places.shape[1] >= 2:
                return name, np.asarray(places)[:, :2]
    return None


def embedding(found: Analysis) -> None:
    """The user's embedding by stage, and by position on the leading axis or by pseudotime."""
    own = own_embedding(found.adata)
    if own is None or not (found.stage_key or found.is_ordered):
        return
    name, places = own
    cells = pd.DataFrame(places, found.adata.obs_names, ["x", "y"]).sample(frac=1, random_state=0)
    size = (8, 3.4) if found.stage_key else (4.8, 3.6)
    figure, (row,) = plt.subplots(1, 1 + bool(found.stage_key), figsize=size, squeeze=False)
    if found.stage_key:
        by_stage(row[0], cells.assign(stage=found.stage_labels()), name, legend=True)
    if found.event is not None or not found.is_ordered:
        values, label = found.adata.obs["soft_mode_position"], "Position along the axis"
        limit = values.abs().quantile(0.98)
        colours, limits = plt.get_cmap("coolwarm"), (-limit, limit)
    else:
        values, label = found.adata.obs["sctc_pseudotime"], "SCTC pseudotime"
        colours, limits = plt.get_cmap("plasma"), (0, 1)
    dots = row[-1].scatter(
        *cells.T.to_numpy(),
        s=np.clip(4000 / len(cells), 1, 14),
        c=values[cells.index],
        cmap=colours,
        norm=plt.Normalize(*limits),
        lw=0,
        rasterized=True,
    )
    figure.colorbar(dots, label=label)
    row[-1].set(xticks=[], yticks=[], xlabel=f"{name} 1", ylabel=f"{name} 2")


def stages(found: Analysis) -> None:
    """The detectors' curves, one above the other."""
    if not found.stage_key:
        return
    has_rise = "ccne" in found.detectors and found.stages("ccne")["rise"].notna().any()
    count = 2 if has_rise else 1
    _, axes = plt.subplots(count, figsize=(6.4, 2.9 * count), squeeze=False)
    pl.stages(found.adata, "soft_mode", cells=False, ax=axes[0, 0])
    if has_rise:
        pl.stages(found.adata, "ccne", rise=True, ax=axes[1, 0]).set_ylabel("CCNE rise")


def complex_genes(found: Analysis, count: int) -> pd.DataFrame:
    """The symbols at both ends of SCTC's ranking, by gene."""
    high, low = (tl.complex_genes(found.adata, count, end=end) for end in ("high", "low"))
    genes = pd.concat([high.assign(end="high"), low.assign(end="low")])
    return genes.assign(symbol=found.cells.symbols)


def trends(found: Analysis) -> None:
    """Those genes along pseudotime."""
    genes, options = complex_genes(found, 8), found.cells.options
    matrix = {name: options[name] for name in ("layer", "scale")}
    rows = tl.gene_trends(found.adata, genes.index.unique(), "sctc_pseudotime", **matrix)
    pl.gene_trends(rows.replace({"gene": genes["symbol"].to_dict()}))
