"""Signs that values were altered in a way that their scale does not tell."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from critlab.errors import InputError, examples
from critlab.gate._matrix import Matrix, as_csr
from critlab.gate._scale import LARGEST_LOG_TPM, Survey, common_total, find_counts, judge, survey

# All our judgement. None of the book's datasets shows any of these signs.
FEWEST_CELLS = 0.02  # the share on another scale that is more than a few odd cells
FAR_FROM_LOGARITHM = 100
RANK = 30  # a cell's largest value is compared with the one of this rank
EVEN_TOTALS, BEYOND_SAMPLING = 0.9, 1.5
WELL_DETECTED, FEWEST_EXPECTED, FEW_CELLS = 0.25, 8, 3
MOST_ZEROS, LEAST_NOISE = 0.1, 0.01
COMPATIBLE = [{"normalised counts", "counts"}, {"normalised counts", "TPM or the like"}]


def check_one_scale(seen: Survey, obs: pd.DataFrame) -> None:
    """Refuse logged cells that were joined to cells with counts or TPM."""
    filled = seen.detected > 0
    small = filled & ~seen.cell_whole & (seen.cell_largest < LARGEST_LOG_TPM)
    rest = filled & ~small
    if min(small.sum(), rest.sum()) < max(3, FEWEST_CELLS * filled.sum()):
        return
    # On one scale, there would be cells between the two kinds.
    is_linear = seen.cell_whole | (seen.cell_largest > FAR_FROM_LOGARITHM)
    if is_linear[rest].mean() < 0.95:
        return
    where = examples(obs.index[small], 3)
    for key in obs.columns.intersection(["stage", "sample", "batch", "file"]).sort_values()[::-1]:
        if not obs[key][rest].isin(obs[key][small]).any():
            where = f"{key} {examples(obs[key][small].unique())}"
    raise InputError(
        f"The cells are on different scales: {small.sum()} look logged ({where}), and "
        f"{rest.sum()} do not. Join the samples as counts, or all normalised in one way. "
        "If they do share a scale, pass scale='linear' (--scale)."
    )


class Scale(NamedTuple):
    """What one file's or sample's values are."""

    kind: str
    log_base: float = 0  # ln of it, if the values show it
    total: float = 0  # that every cell has before the logarithm, if there is one
    has_counts: bool = False

    def __str__(self) -> str:
        base = f" to base {np.exp(self.log_base):.3g}" * bool(self.log_base)
        return self.kind + base + f" of totals of {self.total:,.0f}" * bool(self.total)


def scale_of(array: Any, is_logged: bool = False) -> Scale | None:
    """Judged from up to 200 cells. None if they have too few values to show it."""
    rows = as_csr(array[:: 1 + (array.shape[0] - 1) // 200]).astype(float)
    if rows.nnz < 100 or not np.isfinite(rows.data).all():
        return None
    seen = survey(sample := Matrix(rows))
    if seen.smallest < 0:
        return Scale("logarithms" if is_logged else "scaled values")
    scale = "log" if is_logged else judge(sample, seen, False)
    counts = find_counts(sample, seen, scale == "log")
    if scale == "log":
        log_base, total = common_total(rows)
        log_base = log_base or (counts.log_base if counts else 0)
        return Scale("logarithms", log_base, float(f"{total:.2g}"), bool(counts))
    if np.mean(rows.data % 1 == 0) > 0.5:  # reads that fit several genes are shared between them
        return Scale("counts")
    return Scale("normalised counts" if counts else "TPM or the like")


def list_scales(scales: Mapping[str, Scale | None]) -> str:
    known = pd.Series({label: str(scale) for label, scale in scales.items() if scale})
    groups = known.groupby(known, sort=False).groups
    return "; ".join(f"{examples(labels, 3)}: {scale}" for scale, labels in groups.items())


def check_same_scale(scales: Mapping[str, Scale | None], subject: str) -> None:
    """Refuse files or samples whose scales would pass for a difference between stages."""
    known = [scale for scale in scales.values() if scale]
    kinds, totals = {scale.kind for scale in known}, [s.total for s in known if s.total] or [1]
    # Stage detectors go back to the counts where they can, and then the total matters less.
    furthest = 10 if all(scale.has_counts for scale in known) else 2.5
    if (
        (len(kinds) > 1 and kinds not in COMPATIBLE)
        or len({scale.log_base for scale in known} - {0}) > 1
        or max(totals) >= furthest * min(totals)
    ):
        raise InputError(
            f"{subject} are on different scales ({list_scales(scales)}), which would look like a "
            "difference between stages. Give the raw counts in all of them, or normalise all alike."
        )


def lacks_long_tail(block: sparse.csr_array, logged: bool) -> bool:
    """Whether cells' highest genes are too alike for expression, even with one logarithm undone."""
    if block.nnz == np.prod(block.shape):  # no sequencing data, so nothing is known of the tail
        return False
    if logged:
        log_base, _ = common_total(block)
        if not log_base and block.max() > np.log2(1 + LARGEST_LOG_TPM):
            return False  # too large to be the logarithm of a logarithm
        block = (block * (log_base or 1)).expm1()
    cells = [np.sort(v) for v in np.split(block.data, block.indptr[1:-1]) if len(v) > 2 * RANK]
    if not cells:
        return False
    # The first shows it in deep cells. The second does in shallow ones, and grows with the genes.
    over_rank = np.median([values[-1] / values[-RANK] for values in cells])
    over_decile = np.median([values[-1] / np.quantile(values, 0.9) for values in cells])
    return bool(over_rank < 2 or over_decile < min(4, np.cbrt(block.shape[1]) / 5))


def is_imputed(block: sparse.csr_array) -> bool:
    """Whether zeros were filled in, and cells lack the noise that each has when measured."""
    if block.nnz < (1 - MOST_ZEROS) * np.prod(block.shape):
        return False
    values = np.unique(block.toarray(), axis=0)
    variances = np.linalg.svd(values - values.mean(axis=0), compute_uv=False) ** 2
    return len(values) >= 20 and variances[len(values) // 2 :].sum() < LEAST_NOISE * variances.sum()


def totals_hide_depth(totals: np.ndarray, seen: Survey, samples: Sequence[np.ndarray]) -> bool:
    """Whether these are no raw counts, in which a higher total shows a few more genes.

    Correcting for depth evens out the totals, but cannot bring back the genes that were missed.
    """
    logs = [np.log([totals[cells], seen.detected[cells]]) for cells in samples]
    of_totals, of_genes = np.median([both.std(axis=1) for both in logs], axis=0)
    together = np.median([np.cov(stats.rankdata(both, axis=1))[0, 1] for both in logs])
    if of_totals >= EVEN_TOTALS * of_genes and together >= 0:
        return False
    # That is also so of cells with one true depth, whose genes differ only by chance.
    typical = np.median(seen.detected[np.concatenate(samples)])
    by_chance = np.sqrt(1 / typical - 1 / np.count_nonzero(seen.gene_cells))  # binomial
    totals_gap, genes_gap = np.ptp([both.mean(axis=1) for both in logs], axis=0)
    return bool(of_genes > BEYOND_SAMPLING * by_chance or genes_gap > max(totals_gap, by_chance))


def unmeasured(matrix: Matrix, samples: Sequence[np.ndarray]) -> np.ndarray:
    """Samples by genes: the zeros that a join wrote for genes which a sample's file lacked.

    Where genes truly switch off, about as many linger in a few cells as vanish from all.
    """
    sizes = np.array([len(cells) for cells in samples])
    places = np.concatenate(samples), np.repeat(range(len(samples)), sizes)
    members = sparse.csr_array((np.ones(sizes.sum()), places), (matrix.shape[0], len(samples)))
    parts = matrix.map(lambda rows, block: members[rows].T @ (block != 0))
    n_cells = sparse.csr_array(sum(parts)).toarray()
    best = (n_cells / sizes[:, None]).max(axis=0)
    expected = (best >= WELL_DETECTED) & (np.outer(sizes, best) >= FEWEST_EXPECTED)
    vanished = (expected & (n_cells == 0)).sum(axis=1)
    lingering = (expected & (n_cells > 0) & (n_cells <= FEW_CELLS)).sum(axis=1)
    is_filled = vanished > 3 * lingering + np.maximum(10, 0.01 * expected.sum(axis=1))
    return is_filled[:, None] & (n_cells == 0) & (best > 0)
