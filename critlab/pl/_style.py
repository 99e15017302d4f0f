"""One look for every figure: the Okabe-Ito colours, and viridis for anything ordered."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

COLOURS = {
    "blue": "#0072B2",  # the default method
    "orange": "#E69F00",  # the published method
    "green": "#009E73",
    "red": "#D55E00",  # a critical stage
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#8C8C8C",
    "black": "#222222",
}
VERDICTS = {  # marker, its size, and colour
    "critical": ("*", 17, "red"),
    "split": ("D", 9, "purple"),
    "in transit": (">", 10, "green"),
    "wider": ("^", 10, "sky"),
    "confounded": ("X", 11, "black"),
}
NAMES = {
    "ccne": "CCNE",
    "soft_mode": "Soft-mode",
    "sgae": "SGAE",
    "sle": "SLE",
    "dnb": "DNB",
    "ldnb": "Landscape DNB",
    "biotip": "BioTIP",
    "ic": "Ic",
    "sctc": "SCTC",
    "published": "Published SCTC",
    "cytotrace": "CytoTRACE",
    "ccat": "CCAT",
    "gene_count": "Gene count",
}


def use_style() -> None:
    """Give every later Matplotlib figure the style of the book.

    Examples
    --------
    >>> cl.pl.use_style()
    >>> import matplotlib.pyplot as plt
    >>> plt.subplots()[1].spines["top"].get_visible()
    False
    """
    style: dict[Any, Any] = {
        "figure.figsize": (6.4, 3.6),
        "figure.dpi": 100,
        "figure.constrained_layout.use": True,
        "font.size": 10,
        "axes.titlesize": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": plt.cycler(color=list(COLOURS.values())),
        "legend.frameon": False,
        "image.cmap": "viridis",
        "pdf.fonttype": 42,  # text stays editable
    }
    mpl.rcParams.update(style)


def stage_colours(count: int) -> list[str]:
    """Colours for stages in time order, from dark to light.

    Examples
    --------
    >>> len(cl.pl.stage_colours(4))
    4
    """
    return [mpl.colors.to_hex(c) for c in mpl.colormaps["viridis"](np.linspace(0, 0.9, count))]


def axes(ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
    """The given axes, or new ones."""
    return plt.subplots(figsize=figsize, layout="constrained")[1] if ax is None else ax


def plain(text: object) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def stage_ticks(ax: Axes, labels: Iterable[object]) -> None:
    """Label the x axis at 0, 1, 2 ..., slanted and then thinned if the labels would touch."""
    texts = [plain(label) for label in labels]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = (longest + 1) * len(texts) > 12 * inches
    step = 1 + int(len(texts) / (4 * inches)) if crowded else 1
    ax.set_xticks(range(0, len(texts), step), texts[::step], **(slant if crowded else {}))


def side_legend(ax: Axes, *entries: Any, **options: Any) -> None:
    """A legend beside the axes, where it can hide no data."""
    ax.legend(*entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **options)


def stage_legend(ax: Axes, labels: Iterable[object], title: str = "Stage") -> None:
    """The stages' colours, beside the axes."""
    texts = [plain(label) for label in labels]
    dots = [plt.Line2D([], [], marker="o", ls="", color=c) for c in stage_colours(len(texts))]
    side_legend(ax, dots, texts, title=title)
