"""Four marks of young cells, which orient the first axis where too few genes are known.

A vote is positive if it says that the high end is early.
"""

import numpy as np
import pandas as pd

from critlab._numeric import deciles, ranks, spearman
from critlab.methods.axes import FEWEST_GENES

UP_TO_GENES = 1000  # known ones. A reference then has about 25 at each end.
ENOUGH = 0.25  # for the sum of the votes; chosen on nine datasets with known stages
SATURATED = 0.95  # with this share of the genes in a typical cell, their number says nothing


def _beyond_chance(effect: float, error: float) -> float:
    return float(np.sign(effect) * max(abs(effect) - error, 0))


def votes(
    places: np.ndarray,
    trends: np.ndarray,
    genes: pd.DataFrame,
    detected: np.ndarray,
    detected_at_equal_depth: np.ndarray,
) -> pd.DataFrame:
    """`genes` has the columns ubiquity, proliferation, regulation and hubs.

    Each gene's trend is ranked among genes of like expression.
    The number of detected genes has no such control, so its vote is squared to mute a weak one.
    """
    seen = np.isfinite(trends)
    genes = genes[seen]
    decile = deciles(genes.pop("ubiquity").to_numpy())
    trend_ranks = pd.Series(trends[seen]).groupby(decile).transform(ranks).to_numpy()
    # It must hold both as sequenced and at equal depth: the one nearer 0, or 0 if they differ.
    both = [spearman(places, n) for n in (detected, detected_at_equal_depth)]
    saturated = np.median(detected[detected > 0]) > SATURATED * seen.sum()
    rho = 0.0 if saturated else np.median([0, *both])
    sure = _beyond_chance(rho, 1 / np.sqrt(np.isfinite(places).sum()))
    rows = {"diversity": (seen.sum(), rho, sure * abs(sure))}
    for name, column in genes.items():
        members = column.to_numpy() > 0
        if (n := members.sum()) < FEWEST_GENES:
            rows[name] = (n, np.nan, 0.0)
        elif name == "hubs":
            rho = spearman(trend_ranks[members], column.to_numpy()[members])
            rows[name] = (n, rho, _beyond_chance(rho, 1 / np.sqrt(n)))
        else:
            mean = trend_ranks[members].mean()
            rows[name] = (n, mean, _beyond_chance(mean, 1 / np.sqrt(3 * n)))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["n_genes", "effect", "vote"])
