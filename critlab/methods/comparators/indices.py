"""Scores that take a line or a few: the two baselines, Ic and the classic DNB index."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from critlab.errors import InputError
from critlab.methods.comparators import correlation
from critlab.methods.stages import Scores

# As in the DNBr package.
DNB_VARIABLE = 0.6  # the share of genes kept, by coefficient of variation
DNB_CUT = 0.98  # the height at which the tree of 1 - |r| is cut into modules
DNB_LARGEST = 59  # genes in a module


def mean(values: np.ndarray) -> Scores:
    return Scores(values.mean(), values.mean(axis=1), genes=values.mean(axis=0))


def variance(values: np.ndarray) -> Scores:
    squares = (values - values.mean(axis=0)) ** 2 * (len(values) / (len(values) - 1))
    return Scores(squares.mean(), squares.mean(axis=1), genes=squares.mean(axis=0))


def ic(values: np.ndarray) -> Scores:
    """Mean |r| between genes over mean r between cells."""
    between_genes = correlation.mean_strength(correlation.correlations(values, np.float32))
    between_cells = correlation.mean_cell_correlation(values)
    if between_cells <= 0:
        raise InputError(
            "Ic divides by the mean correlation between cells, which is not positive here. "
            "Give values that were not centred gene by gene, or more genes."
        )
    return Scores(between_genes / between_cells)


def dnb(values: np.ndarray, smallest: int, largest: int) -> Scores:
    """The largest SD_in · r_in / r_out of any module, which is also its members' gene score."""
    sd = values.std(axis=0, ddof=1)
    # Rounded, so that the last bit cannot decide between genes seen in equally few cells.
    variation = np.round(sd / np.maximum(np.abs(values.mean(axis=0)), 1e-12), 9)
    kept = np.argsort(-variation, kind="stable")[: round(DNB_VARIABLE * len(sd))]
    strength = np.abs(correlation.correlations(values[:, kept]))
    distance = np.round(1 - squareform(strength, checks=False), 9).clip(0)
    cluster = hierarchy.fcluster(hierarchy.complete(distance), DNB_CUT, "distance")

    best, genes, sizes = 0.0, np.zeros(len(sd)), np.bincount(cluster)
    for label in np.flatnonzero((smallest <= sizes) & (sizes <= largest)):
        inside = cluster == label
        rows = strength[inside]
        r_in, to_others = correlation.mean_strength(rows[:, inside]), rows[:, ~inside]
        if to_others.any() and (index := sd[kept[inside]].mean() * r_in / to_others.mean()) > best:
            best, genes = index, index * np.isin(np.arange(len(sd)), kept[inside])
    return Scores(best, genes=genes)
