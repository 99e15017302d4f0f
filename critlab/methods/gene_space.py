"""Gene space: which genes are favoured by the same cells."""

import numpy as np
from scipy import sparse

from critlab._numeric import ratio


def rca(block: sparse.csr_array, shares: np.ndarray) -> sparse.csr_array:
    """A gene's share of each cell in the block, over its share of the whole matrix."""
    by_cell = sparse.diags_array(ratio(1, block.sum(axis=1)))
    return sparse.csr_array(by_cell @ block @ sparse.diags_array(ratio(1, shares)))


def favoured(advantage: sparse.csr_array) -> sparse.csr_array:
    """RCA of at least 1, where an exact 1 may have been rounded down."""
    return advantage > 1 - 1e-12


def proximity(favours: sparse.csr_array) -> np.ndarray:
    """Cells that favour both genes, over the cells that favour the commoner of the two."""
    both = (favours.T.astype(float) @ favours).toarray()
    counts = both.diagonal().copy()
    np.fill_diagonal(both, 0)
    return ratio(both, np.maximum.outer(counts, counts))


def bit_sets(favours: sparse.csr_array) -> np.ndarray:
    """Genes by 64-bit words, with one bit for each cell."""
    packed = np.packbits(favours.T.toarray(), axis=1)
    return np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])).view(np.uint64)
