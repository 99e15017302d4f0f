"""Small parts that the plots of tables share."""

from collections.abc import Iterable, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from critlab import gate
from critlab.errors import InputError
from critlab.pl._style import COLOURS, plain, stage_colours, stage_legend


def panels(ax: Sequence[Axes] | None, count: int, size: tuple[float, float]) -> list[Axes]:
    """The given axes, or `count` new ones of this size, at most four to a row."""
    if ax is None:
        rows = -(-count // 4)
        columns = -(-count // rows)
        figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    given = list(np.ravel(np.array(ax, dtype=object)))
    if len(given) != count:
        raise InputError(f"This plot needs {count} axes; ax has {len(given)}.")
    return given


def is_empty(table: pd.DataFrame, ax: Axes, message: str) -> bool:
    """Finding nothing is a result, so it is written where the plot would be."""
    if table.empty:
        ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", color=COLOURS["grey"])
        ax.set_axis_off()
    return table.empty


def row_names(ax: Axes, names: Iterable[object]) -> None:
    """Label the y axis at 0, 1, 2 ... from the top."""
    texts = [plain(name) for name in names]
    ax.set_yticks(range(len(texts)), texts, fontsize="small")
    ax.set_ylim(len(texts) - 0.5, -0.5)


def scatter_by_stage(ax: Axes, x: np.ndarray, y: np.ndarray, stages: gate.Stages) -> None:
    """One dot per labelled cell, with a legend beside the axes."""
    for code, colour in enumerate(stage_colours(len(stages.labels))):
        own = stages.codes == code
        ax.scatter(x[own], y[own], s=12, c=colour, alpha=0.8, lw=0, rasterized=len(x) > 5000)
    stage_legend(ax, stages.labels)
