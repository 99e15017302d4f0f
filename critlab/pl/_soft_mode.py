"""The cells of every stage along one stage's soft mode."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from critlab import _results, gate
from critlab.errors import choose
from critlab.pl._style import COLOURS, axes, plain, stage_ticks


def soft_mode(
    adata: AnnData, stage: object = None, *, key: str = "soft_mode", ax: Axes | None = None
) -> Axes:
    """Draw every stage's cells along one stage's mode, to see them widen, move or part.

    Parameters
    ----------
    adata
        The data that `tl.soft_mode` was run on.
    stage
        Whose mode to use. Left out, the critical stage with the highest score or, if none is
        critical, the stage with the highest score.
    key
        The `key_added` of that run.
    ax
        The axes to draw on.

    Returns
    -------
    :
        The axes.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch", n_genes=300)
    >>> cl.tl.soft_mode(adata, "stage")
    >>> cl.pl.soft_mode(adata).get_ylabel()
    'Position along the mode of t3'
    """
    result = _results.read(adata, key, "soft_mode")
    table = result["stages"]
    ranked = table.dropna(subset="score").sort_values(["critical", "score"]).index
    stage = ranked[-1] if stage is None else str(stage)
    choose("stage", stage, table.index.intersection(ranked).tolist())
    position = np.asarray(adata.obsm[key])[:, table.index.get_loc(stage)]
    codes = gate.column(adata, result["params"]["stage_key"]).set_categories(table.index).codes
    shades = table["verdict"].map({"critical": "red", "split": "purple"}).fillna("grey")

    ax = axes(ax)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
    colours = shades.map(COLOURS).to_numpy()[codes]
    size = float(np.clip(10_000 / len(codes), 0.5, 10))
    ax.scatter(codes + jitter, position, s=size, c=colours, alpha=0.6, lw=0, rasterized=True)
    stage_ticks(ax, [f"{label}\n{verdict}" for label, verdict in table["verdict"].items()])
    ax.set(xlabel="Stage and verdict", ylabel=f"Position along the mode of {plain(stage)}")
    return ax
