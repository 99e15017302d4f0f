"""Telling counts, other linear values and logarithms apart, by the values themselves."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import njit
from scipy import sparse

from critlab.gate._matrix import Matrix

PANEL = 100  # genes. The total of so few is biology, not depth, so it is left alone.
LARGEST_LOGARITHM = 30  # 2**30 is beyond any count or TPM
LARGEST_LOG_TPM = 21  # log2 of a million is 20
LOG_BASES = np.log([np.e, 2, 10])
# The rest are our judgement, and hold for the book's datasets.
LONG_TAIL = 8  # the largest value over the mean non-zero one; logarithms stay below it
SAME_TOTAL = 0.01  # how far rounding, or the loss of rare genes, moves normalised totals apart
SCALED_GENES = 0.1  # with this share of the genes at variance 1, the matrix was scaled
WORST_ERROR, MEAN_ERROR = 0.1, 0.02  # how far from whole numbers a cell's counts may come out
SMALL_COUNTS = (8.4, 17.0, 34.0, 67.0, 134.0, 269.0, 538.0)  # doubling multiples of the lowest


@dataclass(frozen=True)
class Survey:
    """What one pass over the matrix shows."""

    totals: np.ndarray  # per cell, of the values as stored
    detected: np.ndarray  # non-zero values per cell; methods leave out a cell with none
    gene_cells: np.ndarray  # non-zero values per gene
    smallest: float
    cell_largest: np.ndarray
    cell_whole: np.ndarray
    unit_variance: bool  # genes were divided by their spread

    @property
    def largest(self) -> float:
        return float(self.cell_largest.max())

    @property
    def whole(self) -> bool:
        return bool(self.cell_whole.all())

    @property
    def rescaled(self) -> bool:
        return self.smallest < 0 or self.unit_variance


@njit(cache=True, nogil=True)
def _survey_block(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, width: int) -> tuple:
    totals, moments = np.zeros(len(indptr) - 1), np.zeros((width, 3))
    smallest, cell_largest, cell_whole = 0.0, np.zeros(len(totals)), np.ones(len(totals), np.bool_)
    for cell in range(len(totals)):
        total, largest, whole = 0.0, 0.0, True
        for i in range(np.uint64(indptr[cell]), np.uint64(indptr[cell + 1])):
            value, gene = np.float64(data[i]), np.uint64(indices[i])
            total += value
            moments[gene, 0] += 1
            moments[gene, 1] += value
            moments[gene, 2] += value * value
            smallest, largest = min(smallest, value), max(largest, value)
            whole &= value == np.floor(value)
        totals[cell], cell_largest[cell], cell_whole[cell] = total, largest, whole
    return totals, np.diff(indptr), moments, smallest, cell_largest, cell_whole


def survey(matrix: Matrix) -> Survey:
    parts = matrix.map(lambda _, b: _survey_block(b.data, b.indices, b.indptr, b.shape[1]))
    totals, detected, moments, smallest, largest, whole = zip(*parts, strict=True)
    cells, sums, squares = np.asarray(sum(moments)).T
    n, cell_whole = matrix.shape[0], np.concatenate(whole)
    # scanpy divides by the SD and Seurat by the root mean square; clipping spoils some genes.
    with np.errstate(invalid="ignore"):
        is_unit = np.isclose([squares - sums**2 / n, squares], n - 1, rtol=1e-4).any(axis=0)
    return Survey(
        np.concatenate(totals),
        np.concatenate(detected).astype(np.int64),
        cells.astype(np.int64),
        min(smallest),
        np.concatenate(largest),
        cell_whole,
        not cell_whole.all() and is_unit.sum() > max(4, SCALED_GENES * np.count_nonzero(cells)),
    )


def some_rows(matrix: Matrix, sizes: np.ndarray) -> sparse.csr_array:
    """Up to 60 rows from all over the matrix, in double precision. `sizes` is 0 for empty ones."""
    filled = np.flatnonzero(sizes)
    chosen = filled[:: -(-len(filled) // 60)]
    (block,) = matrix.gather(lambda _, block: block.astype(np.float64), [chosen], sizes)
    return block


def common_total(block: sparse.csr_array) -> tuple[float, float]:
    """If rows were normalised to one total and logged: ln of the base, and that total. Or zeros."""
    block = block[np.diff(block.indptr) > 0]
    if block.shape[0] > 2 and 0 < block.data.min() <= block.data.max() < LARGEST_LOGARITHM:
        for log_base in LOG_BASES:
            totals = (block * log_base).expm1().sum(axis=1)
            if np.ptp(totals) < SAME_TOTAL * totals.mean():
                return float(log_base), float(totals.mean())
    return 0.0, 0.0


@dataclass(frozen=True)
class Counts:
    """The way back from stored values to counts."""

    log_base: float  # ln of the base, or 0 if the values are not logged
    units: np.ndarray  # per cell: the linear value of one count
    totals: np.ndarray


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nnan", "nsz"})
def _unit(values: np.ndarray) -> tuple[float, float]:
    """The value of one count in this cell, and its total count; 0 if these are no counts."""
    lowest, highest = np.inf, 0.0
    for i in range(len(values)):
        lowest, highest = min(lowest, values[i]), max(highest, values[i])
    if highest > 1e9 * lowest:
        return 0.0, 0.0
    # Rounding in the file blurs large counts, so only the small ones are checked: at least a
    # quarter of them, and none so large that any number would look whole.
    for reach in SMALL_COUNTS:
        for lowest_count in range(1, 33):  # a deep cell's lowest count need not be 1
            per_unit, checked, worst, errors, total = lowest_count / lowest, 0, 0.0, 0.0, 0.0
            for i in range(len(values)):
                count, is_small = values[i] * per_unit, values[i] < reach * lowest
                error = abs(count - np.rint(count)) * is_small
                checked, total = checked + is_small, total + np.rint(count)
                worst, errors = max(worst, error), errors + error
            if 4 * checked <= len(values):
                break
            if worst < WORST_ERROR and errors < MEAN_ERROR * checked:
                return lowest / lowest_count, total
        else:
            break
    return 0.0, 0.0


@njit(cache=True, nogil=True)
def _units(linear: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`_unit` of each cell, up to the first that fails."""
    found = np.zeros((len(starts) - 1, 2))
    for cell in range(len(found)):
        values = linear[starts[cell] : starts[cell + 1]]
        found[cell] = _unit(values) if len(values) else (1.0, 0.0)
        if not found[cell, 0]:
            break
    return found


def _block_units(log_base: float, rows: slice, block: sparse.csr_array) -> np.ndarray:
    # One cell first, which is nearly always enough to rule a base out.
    for starts in (block.indptr[:2], block.indptr):
        values = block.data[: starts[-1]].astype(np.float64)
        if log_base:
            np.expm1(np.multiply(values, log_base, out=values), out=values)
        if not (found := _units(values, starts))[:, 0].all():
            break
    return found


def _are_rounding_steps(units: np.ndarray) -> bool:
    """Values with two decimals are all multiples of 0.01, which is no count."""
    decimals = -np.log10(units)
    is_step = (decimals > 0.5) & (np.abs(decimals - np.rint(decimals)) < 1e-5)
    return bool(is_step.sum() > max(1, 0.01 * len(units)))


def find_counts(matrix: Matrix, seen: Survey, logged: bool) -> Counts | None:
    """Normalising multiplies a cell's counts by one number, which its smallest values reveal."""
    if seen.smallest < 0 or (logged and seen.largest > LARGEST_LOGARITHM):
        return None
    if seen.whole and not logged:
        return Counts(0.0, np.ones(len(seen.totals)), seen.totals)
    for log_base in LOG_BASES if logged else [0.0]:
        parts = []
        for part in matrix.map(partial(_block_units, log_base)):
            if not part[:, 0].all():
                break
            parts.append(part)
        else:
            units, totals = np.concatenate(parts).T
            return None if _are_rounding_steps(units) else Counts(float(log_base), units, totals)
    return None


def judge(matrix: Matrix, seen: Survey, marked_log: bool) -> str | None:
    """Returns "linear" or "log", or None if the values leave it open and nothing marks them."""
    if seen.whole or seen.largest > LARGEST_LOGARITHM:
        return "linear"
    totals, tops = seen.totals[seen.detected > 0], seen.cell_largest[seen.detected > 0]
    # Taking logarithms undoes a common total, unless their quantiles were then made equal.
    if (
        len(totals) > 2
        and np.ptp(totals) < 1e-3 * totals.mean()
        and np.ptp(tops) > 0.01 * tops.mean()
    ):
        return "linear"
    # Linear expression has a long tail, which the logarithm removes.
    tail = seen.largest / (totals.sum() / seen.detected.sum())
    looks_logged = tail < LONG_TAIL and seen.largest < LARGEST_LOG_TPM
    if looks_logged and marked_log:
        return "log"
    as_linear, as_log = find_counts(matrix, seen, False), find_counts(matrix, seen, True)
    if bool(as_linear) != bool(as_log):
        return "linear" if as_linear else "log"
    if looks_logged or marked_log or common_total(some_rows(matrix, seen.detected))[0]:
        return "log"
    return None
