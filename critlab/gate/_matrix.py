"""Any array, in memory, on disk or in Dask, as sparse blocks of rows."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from anndata.abc import CSCDataset
from scipy import sparse
from tqdm import tqdm

from critlab._kernels.threads import in_threads
from critlab.errors import InputError

Result = TypeVar("Result")
Change = Callable[[sparse.csr_array], sparse.csr_array]
ENTRIES_PER_BLOCK = 20_000_000
VALUES_PER_PASS = 80_000_000  # what one pass over a file may collect: about 0.6 GB


def as_csr(block: Any) -> sparse.csr_array:
    """Floats, sorted, with no stored zero. The input is shared where it can be, never changed."""
    if block.dtype not in (np.float32, np.float64):
        block = block.astype(np.float64)
    block = sparse.csr_array(block)
    if not (block.has_canonical_format and block.data.all()):
        block = block.copy()
        block.sum_duplicates()
        block.eliminate_zeros()
    return block


def with_values(block: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same pattern of non-zero entries, holding other values."""
    return _share(values, block.indices, block.indptr, block.shape[1])


def parts(block: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a compiled kernel takes: the values, their genes, and where each cell starts."""
    return block.data, block.indices, block.indptr


def per_value(block: sparse.csr_array, per_row: np.ndarray) -> np.ndarray:
    """Repeat each row's number for every value stored in that row."""
    return np.repeat(per_row, np.diff(block.indptr))


def _share(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, width: int) -> Any:
    block = sparse.csr_array((len(indptr) - 1, width), dtype=data.dtype)
    # Set directly: the constructor copies arrays that are slices of larger ones.
    block.data, block.indices, block.indptr = data, indices, indptr
    return block


class Matrix:
    """Rows in memory. Subclasses differ only in where a block comes from and where work runs."""

    in_memory = True

    def __init__(self, array: Any) -> None:
        self.array, self.shape = array, array.shape
        step = max(1, ENTRIES_PER_BLOCK // self.shape[1])
        self.slices = [
            slice(start, min(start + step, self.shape[0]))
            for start in range(0, self.shape[0], step)
        ]

    def block(self, rows: slice) -> sparse.csr_array:
        indptr = self.array.indptr[rows.start : rows.stop + 1]
        span = slice(indptr[0], indptr[-1])
        data, indices = self.array.data[span], self.array.indices[span]
        return _share(data, indices, indptr - indptr[0], self.shape[1])

    def narrowed(self, change: Change, width: int) -> "Matrix":
        """The matrix of this many columns that `change` makes of each block."""
        return Matrix(as_csr(_stack(list(self.map(lambda _, block: change(block))))))

    def map(self, work: Callable[[slice, sparse.csr_array], Result]) -> Iterator[Result]:
        """`work(rows, block)` for each block, in row order."""
        results = in_threads(lambda rows: work(rows, self.block(rows)), self.slices)
        return iter(tqdm(results, "Reading", len(self.slices), leave=False, disable=None, delay=2))

    def gather(
        self,
        work: Callable[[int, sparse.csr_array], Result],
        groups: Sequence[np.ndarray],
        detected: np.ndarray,
    ) -> Iterator[Result]:
        """`work(i, rows of groups[i])` for each group. `detected` is each row's size."""
        return in_threads(lambda i: work(i, self.array[groups[i]]), range(len(groups)))


class DiskMatrix(Matrix):
    """Rows in an HDF5 file or zarr store, which is fast only when read in order."""

    in_memory = False
    changes: tuple[Change, ...] = ()

    def block(self, rows: slice) -> sparse.csr_array:
        return _changed(self.array[rows], self.changes)

    def narrowed(self, change: Change, width: int) -> Matrix:
        new = copy(self)
        new.shape, new.changes = (self.shape[0], width), (*self.changes, change)
        return new

    def gather(
        self,
        work: Callable[[int, sparse.csr_array], Result],
        groups: Sequence[np.ndarray],
        detected: np.ndarray,
    ) -> Iterator[Result]:
        passes = np.cumsum([detected[group].sum() for group in groups]) // VALUES_PER_PASS
        for current in np.unique(passes):
            members = np.flatnonzero(passes == current).tolist()
            wanted = np.unique(np.concatenate([groups[i] for i in members]))
            places = [(i, np.searchsorted(wanted, groups[i])) for i in members]
            yield from self._one_pass(work, wanted, places)

    def _one_pass(self, work: Callable, wanted: np.ndarray, places: list) -> Iterator:
        needed = [rows for rows in self.slices if _within(rows, wanted).size]
        loaded = _stack(
            list(in_threads(lambda rows: _pick(self.block(rows), rows, wanted), needed))
        )
        return in_threads(lambda place: _work_on(work, loaded, *place), places)


class DaskMatrix(DiskMatrix):
    """Rows in a Dask array. The work goes to whichever scheduler or client is active."""

    def __init__(self, array: Any) -> None:
        import dask

        self.dask, self.shape = dask, array.shape
        if array.numblocks[1] > 1:
            array = array.rechunk({1: -1})
        ends = np.cumsum([0, *array.chunks[0]]).tolist()
        self.slices = [slice(*pair) for pair in zip(ends, ends[1:], strict=False)]
        self.blocks = array.to_delayed().ravel()

    def _tasks(self, work: Callable) -> list:
        task, changed = self.dask.delayed(work), self.dask.delayed(_changed)
        pairs = zip(self.slices, self.blocks, strict=True)
        return [task(rows, changed(b, self.changes)) for rows, b in pairs if rows.stop > rows.start]

    def map(self, work: Callable[[slice, sparse.csr_array], Result]) -> Iterator[Result]:
        return iter(self.dask.compute(*self._tasks(work)))

    def _one_pass(self, work: Callable, wanted: np.ndarray, places: list) -> Iterator:
        delayed = self.dask.delayed
        loaded = delayed(_stack)(self._tasks(lambda rows, block: _pick(block, rows, wanted)))
        shared = delayed(work)  # sent to the workers once, not once per group
        tasks = [delayed(_work_on)(shared, loaded, *place) for place in places]
        return iter(self.dask.compute(*tasks))


def _changed(stored: Any, changes: Sequence[Change]) -> sparse.csr_array:
    return reduce(lambda block, change: change(block), changes, as_csr(stored))


def _within(rows: slice, wanted: np.ndarray) -> np.ndarray:
    """The places in a block of those of the sorted rows that it holds."""
    first, last = np.searchsorted(wanted, [rows.start, rows.stop])
    return wanted[first:last] - rows.start


def _pick(block: sparse.csr_array, rows: slice, wanted: np.ndarray) -> sparse.csr_array:
    return block[_within(rows, wanted)]


def _stack(blocks: list) -> sparse.csr_array:
    return sparse.vstack(blocks, format="csr")


def _work_on(work: Callable, loaded: sparse.csr_array, index: int, rows: np.ndarray) -> Any:
    return work(index, loaded[rows])


def matrix(array: Any) -> Matrix:
    """Wrap whatever AnnData holds."""
    if hasattr(array, "to_numpy"):
        array = array.to_numpy()
    if array.dtype.kind not in "fiub":
        raise InputError(
            f"The matrix holds {array.dtype} values, not numbers. "
            "Move text columns to the cell table (obs)."
        )
    if isinstance(array, np.ndarray) or sparse.issparse(array):
        return Matrix(as_csr(array))
    if hasattr(array, "dask"):
        return DaskMatrix(array)
    if isinstance(array, CSCDataset):
        raise InputError(
            "The matrix is stored on disk by gene (CSC), and critlab reads it by cell. "
            "Load it with adata.to_memory(), or save it again as CSR."
        )
    return DiskMatrix(array)
