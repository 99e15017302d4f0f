"""From stored rows to the values that a stage detector sees, at equal depth where possible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from critlab.gate._matrix import per_value, with_values
from critlab.gate._scale import Counts

POOR = 0.25  # our choice: thinning everyone further would cost over three counts in four
MOST_POOR_KEPT = 0.1  # a sample keeps its shallow cells unless they exceed this share of it


def _rungs(cells: np.ndarray) -> np.ndarray:
    return (np.arange(len(cells)) + 0.5) / len(cells)


def _peers(totals: np.ndarray, samples: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, list]]:
    """Each sample's cells by depth, and the totals at their percentiles in every sample."""
    ranked = [cells[np.argsort(totals[cells], kind="stable")] for cells in samples]
    ladders = [(_rungs(cells), totals[cells]) for cells in ranked]
    for cells, (rungs, _) in zip(ranked, ladders, strict=True):
        yield cells, [np.interp(rungs, *other) for other in ladders]


def poor_cells(totals: np.ndarray, samples: Sequence[np.ndarray]) -> np.ndarray:
    """Mark the cells that are far shallower than their peers in the median sample."""
    poor = np.zeros(len(totals), dtype=bool)
    for cells, peers in _peers(totals, samples):
        shallow = totals[cells] < POOR * np.quantile(peers, 0.5, axis=0, method="lower")
        poor[cells] = shallow & (shallow.mean() > MOST_POOR_KEPT)
    return poor


def common_depths(totals: np.ndarray, samples: Sequence[np.ndarray]) -> np.ndarray:
    """The total to thin each cell to, so that all samples have one distribution of depths.

    The cell at the 30th percentile of its sample gets the lowest 30th percentile of any sample.
    Matching only the medians would leave a sample with a wider spread of depths looking noisier.
    """
    targets = totals.copy()
    for cells, peers in _peers(totals, samples):
        targets[cells] = np.min(peers, axis=0)
    return targets


@dataclass(frozen=True)
class Preparation:
    """Holds no matrix, so that it is cheap to send to a Dask worker."""

    merge: sparse.csr_array  # columns by genes: picks, sorts, and adds up repeated symbols
    logged: bool
    exact: bool  # False rounds to float32, so that the stored precision cannot move a tie
    factors: np.ndarray | None = None  # per cell, applied before the logarithm
    counts: Counts | None = None
    keep: np.ndarray | None = None  # per cell: the chance that a count survives thinning

    def merged(self, cells: np.ndarray | slice, block: sparse.csr_array) -> sparse.csr_array:
        """The chosen genes: as counts if these can be had, or else on the stored scale."""
        values = block.data.astype(np.float64 if self.exact else np.float32).astype(np.float64)
        if self.counts:
            if self.counts.log_base:
                values = np.expm1(values * self.counts.log_base)
            values = np.rint(values / per_value(block, self.counts.units[cells]))
        elif self.logged and np.bincount(self.merge.indices).max() > 1:
            # Repeats add up on the linear scale. Only they make the trip, which could move ties.
            is_repeated = np.bincount(self.merge.indices) > 1
            summed = (with_values(block, values).expm1() @ (self.merge * is_repeated)).log1p()
            return sparse.csr_array(
                summed + with_values(block, values) @ (self.merge * ~is_repeated)
            )
        return with_values(block, values) @ self.merge

    def fingerprints(self, rows: slice, block: sparse.csr_array) -> np.ndarray:
        """A hash of each cell's values. Sorting by it gives an order that no file can change."""
        merged = self.merged(rows, block)
        bits = merged.data.astype(np.float32).view(np.uint32).astype(np.uint64)
        weights = np.random.PCG64(0).random_raw(merged.shape[1]) | np.uint64(1)
        return with_values(merged, bits) @ weights

    def __call__(
        self, cells: np.ndarray, block: sparse.csr_array, rng: np.random.Generator | None
    ) -> sparse.csc_array:
        """Log-scale values; thinned, if there are counts and an `rng` to thin them with."""
        # By column, the values come in an order that does not depend on the file's gene order.
        values = self.merged(cells, block).tocsc()
        if self.logged and not self.counts:
            return values
        if self.keep is not None:
            keep = self.keep[cells][values.indices]
            if rng is None:
                values.data *= keep
            else:
                values.data = rng.binomial(values.data.astype(np.int64), keep).astype(np.float64)
                values.eliminate_zeros()
        if self.factors is not None:
            values.data *= self.factors[cells][values.indices]
        return values.log1p()
