"""Single-cell transcriptional complexity (SCTC).

Equation numbers are those of the chapter "The SCTC toy model".

M          cells by genes: log-normalised expression, never negative
k_c, k_g   a cell's diversity and a gene's ubiquity: the row and column sums of M (Eq. 1)
k_N        the complexity of order N, which averages k_(N-1) over the other side of M
W          cells by cells: the chance of walking from one cell to another through a gene
λ, v       the second largest eigenvalue of W, and its eigenvector
CCI, GCI   the cell and gene complexity indices, from 0 to 1

W would take 80 GB for 100,000 cells, so `critlab.tl.sctc` gets the same v from `_kernels/sctc.py`.
"""

import numpy as np

from critlab._numeric import Operator, ratio, rescale, spearman


def average(m: Operator, per_column: np.ndarray) -> np.ndarray:
    """Eq. 2: each row's mean of a column score, weighted by M. NaN scores take no part."""
    known = np.isfinite(per_column)
    return ratio(m @ np.where(known, per_column, 0), m @ known.astype(float), np.nan)


def walk(m: np.ndarray) -> np.ndarray:
    """Eq. 3: W, for a matrix with no empty cell."""
    cell_to_gene = m / m.sum(axis=1, keepdims=True)
    gene_to_cell = ratio(m, m.sum(axis=0)).T
    return cell_to_gene @ gene_to_cell


def second_eigenvector(m: np.ndarray) -> tuple[np.ndarray, float]:
    """v and λ. The first eigenvector is a constant, so v decides the ranking (Eq. 4)."""
    eigenvalues, eigenvectors = np.linalg.eig(walk(m))
    second = np.argsort(eigenvalues.real)[-2]
    return eigenvectors[:, second].real, float(eigenvalues[second].real)


def published_sign(v: np.ndarray, diversity: np.ndarray) -> float:
    """-v is an eigenvector too. The paper takes the one that correlates with diversity."""
    skew = np.nansum(v**3)  # decides if diversity does not, so that the solver has no say
    return float(np.sign(spearman(v, diversity) or skew or 1))


def indices(m: Operator, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 5: CCI is v rescaled, and GCI is the mean v of a gene's cells, rescaled."""
    return rescale(v), rescale(average(m.T, v))


def score(m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CCI and GCI as published. `direction.py` has critlab's own choice of sign."""
    v, _ = second_eigenvector(m)
    return indices(m, published_sign(v, m.sum(axis=1)) * v)


def reflections(
    m: Operator, max_order: int, *, centred: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eq. 2 over and over: cells by orders, genes by orders, and the cells' relative spread.

    Each order is rescaled to [0, 1].
    With `centred`, the next order starts from these rescaled values, less their mean.
    That changes no ranking, and keeps the differences from being lost in rounding.
    """
    # Each of these lists is a pair: the cells' side, then the genes'.
    sums = [m @ np.ones(m.shape[1]), m.T @ np.ones(m.shape[0])]
    now = [np.where(k > 0, k, np.nan) for k in sums]
    units = [k.sum() / (k @ k) for k in sums]  # 1 / the value on which the averages settle
    orders, spreads = [], []
    for _ in range(max_order + 1):
        orders.append([rescale(k) for k in now])
        widths = [np.nanmax(k) - np.nanmin(k) for k in now]
        spreads.append(widths[0] * units[0])
        if centred:
            units = [unit * width for unit, width in zip(units, widths, strict=True)]
            now = [k - np.nansum(k * w) / w.sum() for k, w in zip(orders[-1], sums, strict=True)]
        now = [average(m, now[1]), average(m.T, now[0])]
        units = units[::-1]
    cells, genes = (np.column_stack(side) for side in zip(*orders, strict=True))
    return cells, genes, np.array(spreads)


def collapse_order(spreads: np.ndarray, eigenvalue: float, n_cells: int) -> float:
    """N_th: the last even order whose spread holds a distinct float64 for every cell.

    Beyond the orders in `spreads`, the spread shrinks by λ every two orders (Eq. 4).
    """
    floor, even = n_cells * np.finfo(float).eps, spreads[::2]
    if even[-1] < floor:
        return 2.0 * max(int(np.argmax(even < floor)) - 1, 0)
    if eigenvalue > 1 - 1e-9:
        return np.inf
    further = np.log(floor / even[-1]) // np.log(max(eigenvalue, floor))
    return float(2 * (len(even) - 1 + further))
