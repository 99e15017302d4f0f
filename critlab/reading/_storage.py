"""A table's values, held in as little memory as keeps them exact."""

from typing import Any

import numpy as np
from scipy import sparse

DENSE_UP_TO = 10_000_000  # values; a plain array is handier, and this many take 80 MB


def dense(block: Any) -> np.ndarray:
    return block.toarray() if sparse.issparse(block) else block


def compact(values: np.ndarray) -> np.ndarray | sparse.csr_array:
    """A block of rows in the narrowest type, and sparse if most values are zero."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrowed = (values.astype(dtype) for dtype in (np.uint16, np.float32, np.float64))
        narrow = next(n for n in narrowed if np.array_equal(n, values, n.dtype.kind == "f"))
    # Several times faster than SciPy's own way from a dense array.
    flat, width = narrow.ravel(), narrow.shape[1]
    places = np.flatnonzero(flat != 0).astype(np.int32)
    if len(places) > flat.size / 2:
        return narrow
    starts = np.searchsorted(places, np.arange(len(narrow) + 1) * width).astype(np.int32)
    return sparse.csr_array((flat[places], places % width, starts), narrow.shape)


def stacked(blocks: list, turn: bool) -> np.ndarray | sparse.csr_matrix:
    """The blocks as one matrix, with rows and columns swapped if `turn`."""
    is_small = sum(np.prod(block.shape) for block in blocks) <= DENSE_UP_TO
    dtype = float if is_small else np.result_type(np.float32, *{block.dtype for block in blocks})
    if is_small or np.mean([sparse.issparse(block) for block in blocks]) < 0.5:
        whole = np.vstack([dense(block) for block in blocks], dtype=dtype)
        return whole.T if turn else whole
    whole = sparse.vstack(list(map(sparse.csr_array, blocks)), "csr")
    whole = sparse.csr_matrix(whole.T if turn else whole)
    whole.data = whole.data.astype(dtype, copy=False)
    return whole
