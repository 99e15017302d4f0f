"""Tests on genes: whose score rises, whose expression holds still, what they have in common."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from critlab._numeric import top_count


def adjust(pvalues: np.ndarray | pd.Series) -> np.ndarray:
    """Benjamini-Hochberg adjusted p-values."""
    return stats.false_discovery_control(pvalues) if len(pvalues) else np.array([])


def is_top(scores: np.ndarray, fraction: float) -> np.ndarray:
    """Mark the highest `fraction` along the last axis: at least one, and all that tie with it.

    A score of zero is never marked, for it is what a gene gets when nothing can be said about it.
    """
    count = top_count(fraction, scores.shape[-1])
    lowest = np.partition(scores, -count, axis=-1)[..., [-count]]
    return (scores >= lowest) & (scores > 0)


def rise_test(rises: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """P-values for the rise in score of genes that were picked for scoring high.

    Both arguments are deals by genes. The first deal has the true stage labels. In the others the
    cells were dealt out at random, scored again and the genes picked again. A picked gene's rise,
    in units of its own spread over deals, is ranked among those of the genes picked in any deal,
    which enjoy the same head start. Genes not picked in the first deal get NaN.
    """
    spread = rises.std(axis=0)
    z = (rises - rises.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    # The true deal is part of its own null, as in any exact permutation test.
    null = np.sort(z[picked])
    as_large = len(null) - np.searchsorted(null, z[0])
    return np.where(picked[0], as_large / max(len(null), 1), np.nan)


def expression_change(before: np.ndarray, after: np.ndarray, margin: float = 0.5) -> pd.DataFrame:
    """Compare each gene's mean between two sets of cells, by Welch's t.

    `change` is the difference in units of the gene's SD within the sets, and `change_low` to
    `change_high` its 90% interval. `pvalue_change` tests against no change. `pvalue_bound` tests
    against a change of `margin` or more either way (two one-sided tests): it is below 0.05 just
    when the interval lies within the margin.
    """
    before, after = before.astype(float), after.astype(float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # constant genes
        welch = stats.ttest_ind(after, before, equal_var=False)
    difference = after.mean(axis=0) - before.mean(axis=0)
    # The floor gives a gene that is constant in both sets a change of 0, or else a huge one.
    old, new = (np.maximum(cells.var(axis=0, ddof=1), 1e-12) for cells in (before, after))
    sd = np.sqrt((old + new) / 2)
    change, error = difference / sd, np.sqrt(old / len(before) + new / len(after)) / sd
    t = stats.t(welch.df)
    return pd.DataFrame(
        {
            "difference": difference,
            "change": change,
            "change_low": change - t.ppf(0.95) * error,
            "change_high": change + t.ppf(0.95) * error,
            "pvalue_change": np.nan_to_num(welch.pvalue, nan=1),
            "pvalue_bound": t.sf((margin - abs(change)) / error),
        }
    )


def over_representation(
    genes: set[str],
    background: set[str],
    collections: Mapping[str, Mapping[str, Collection[str]]],
    min_size: int,
    max_size: int,
) -> pd.DataFrame:
    """Hypergeometric test of every set whose size within the background lies in the range."""
    rows = []
    for collection, sets in collections.items():
        for term, members in sets.items():
            measured = background.intersection(members)
            if min_size <= len(measured) <= max_size:
                hits = sorted(measured & genes)
                rows.append((collection, term, len(measured), len(hits), ", ".join(hits)))
    table = pd.DataFrame(rows, columns=["collection", "term", "size", "overlap", "genes"])
    table = table.astype({"size": int, "overlap": int})
    table["expected"] = table["size"] * len(genes) / len(background)
    table["fold"] = table["overlap"] / table["expected"]
    table["pvalue"] = stats.hypergeom.sf(
        table["overlap"] - 1, len(background), table["size"], len(genes)
    )
    # Sets without a hit were tested too, and count towards the correction.
    table["padj"] = adjust(table["pvalue"].clip(0, 1))
    table["genes"] = table.pop("genes")
    return table.sort_values(["pvalue", "collection", "term"], ignore_index=True)
