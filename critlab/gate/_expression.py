"""Checked expression values, handed out on the log scale in blocks of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from critlab._choices import SCALES
from critlab._kernels import direction, products
from critlab._kernels.threads import in_threads
from critlab._numeric import ratio
from critlab._results import Result as Record
from critlab.errors import InputError, choose, examples, warn
from critlab.gate import _altered, _features, _genes, _scale
from critlab.gate._matrix import Matrix, Result, as_csr, matrix, parts, per_value, with_values

DOUBLE_PRECISION_UP_TO = 20_000_000  # non-zero values: 160 MB
GENES_PER_CELL = ["n_genes", "n_genes_by_counts", "nFeature_RNA"]  # from scanpy and Seurat
SHALLOW = 0.05  # our choice: the quantile of depth at which cells' genes are counted


def _logged(
    factors: np.ndarray | None, narrow: bool, rows: Any, block: sparse.csr_array
) -> sparse.csr_array:
    """With `narrow`, single-precision input stays so, which halves the memory that it takes."""
    dtype = block.dtype if narrow else np.float64
    if factors is None:
        return with_values(block, block.data.astype(dtype, copy=False))
    values = per_value(block, factors[rows].astype(dtype))
    values *= block.data
    return with_values(block, np.log1p(values, out=values))


def _picked(kept: np.ndarray, log_base: float, block: sparse.csr_array) -> sparse.csr_array:
    """These columns. With a base, they are normalised again to the total of all."""
    if not log_base:
        return as_csr(block[:, kept])
    linear = (block.astype(np.float64) * log_base).expm1()
    part = as_csr(linear[:, kept])
    part.data *= per_value(part, ratio(linear.sum(axis=1), part.sum(axis=1)))
    return with_values(part, (np.log1p(part.data) / log_base).astype(block.dtype))


def _only(values: Matrix, kept: np.ndarray) -> Matrix:
    """The columns of a mask, as if the others had never been there."""
    if kept.all():
        return values
    log_base, _ = _scale.common_total(_scale.some_rows(values, np.ones(values.shape[0], int)))
    return values.narrowed(partial(_picked, np.flatnonzero(kept), log_base), int(kept.sum()))


@dataclass(frozen=True)
class Expression(_scale.Survey):
    """Linear input is scaled to the median total and logged on the fly; log input is as it is."""

    matrix: Matrix
    scale: str  # "linear" or "log"
    var: pd.DataFrame  # of the matrix: without what is no gene, and `.raw` may have more genes
    shown: np.ndarray  # per gene of the AnnData: its column of the matrix, or -1
    notes: tuple[str, ...]  # what the user was warned of
    hides_depth: bool = False  # the values look like counts, but do not behave as counts do

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def signed(self) -> bool:
        return self.smallest < 0

    @property
    def digest(self) -> np.ndarray:
        """Sums that change with the values, but not with their order."""
        return np.array([self.detected.sum(), self.totals.sum(), self.totals @ self.totals])

    @cached_property
    def counts(self) -> _scale.Counts | None:
        """The way back to counts, if there is one: log-normalised UMIs have it, TPM has not."""
        if self.hides_depth:
            return None
        return _scale.find_counts(self.matrix, self, self.scale == "log")

    def only(self, kept: np.ndarray) -> "Expression":
        """The genes of a mask, with each cell's depth measured on them alone."""
        values = _only(self.matrix, kept)
        shown = pd.Index(np.flatnonzero(kept)).get_indexer(pd.Index(self.shown))
        seen = vars(_scale.survey(values))
        return replace(self, matrix=values, var=self.var[kept], shown=shown, **seen)

    @property
    def found(self) -> str:
        """What the values are, in words."""
        if self.scale == "log":
            return "logged values"
        if self.hides_depth:
            return "corrected or rounded values"
        return "counts" if self.whole else "linear values that are not whole counts"

    @cached_property
    def size_factors(self) -> np.ndarray | None:
        """What each cell's linear values are multiplied by before the logarithm."""
        if self.scale == "log":
            return None
        filled = self.detected > 0
        return np.median(self.totals[filled]) / np.where(filled, self.totals, 1)

    @cached_property
    def _log(self) -> Callable[[Any, sparse.csr_array], sparse.csr_array]:
        return partial(_logged, self.size_factors, self.detected.sum() > DOUBLE_PRECISION_UP_TO)

    @cached_property
    def _blocks(self) -> list[tuple[slice, sparse.csr_array]]:
        return list(self.matrix.map(lambda rows, block: (rows, self._log(rows, block))))

    def _map(self, work: Callable[[slice, sparse.csr_array], Result]) -> Iterator[Result]:
        if self.matrix.in_memory:
            return in_threads(lambda pair: work(*pair), self._blocks)
        log = self._log
        return self.matrix.map(lambda rows, block: work(rows, log(rows, block)))

    def map(self, work: Callable[[slice, sparse.csr_array], Result]) -> Iterator[Result]:
        """`work(rows, block)` for each log-scale block, in row order. Do not change the block."""
        return self._map(lambda rows, block: work(rows, _logged(None, False, rows, block)))

    def rows(self, cells: np.ndarray) -> sparse.csr_array:
        """The log-scale values of the cells at these positions."""
        (block,) = self.matrix.gather(lambda _, block: block, [cells], self.detected)
        return _logged(self.size_factors, False, cells, block)

    def stored(self) -> sparse.csr_array:
        """The whole matrix in memory, with its values as they were given."""
        return sparse.vstack(list(self.matrix.map(lambda _, block: block)), format="csr")

    def columns(self, genes: str | _genes.Genes | None) -> np.ndarray:
        """Where these genes are, for a result that is labelled by name; all genes for None."""
        if not self.var.index.is_unique:
            raise InputError("Some gene names are repeated. Call adata.var_names_make_unique().")
        return pd.unique(_genes.find_genes(self.var, self.var if genes is None else genes))

    def per_var(self, per_column: np.ndarray, missing: float = np.nan) -> np.ndarray:
        """Scores of the matrix's columns, in the order of `adata.var`."""
        padding = np.full((1, *per_column.shape[1:]), missing)
        return np.concatenate([per_column, padding])[self.shown]

    def per_column(self, per_var: np.ndarray) -> np.ndarray:
        """The reverse of `per_var`, for one score."""
        scores = np.full(self.shape[1], np.nan)
        scores[self.shown[self.shown >= 0]] = per_var[self.shown >= 0]
        return scores

    def detected_mean(self, per_gene: np.ndarray) -> np.ndarray:
        """Each cell's mean of each column of scores, over the scored genes that it expresses."""
        both = np.hstack([np.nan_to_num(per_gene), np.isfinite(per_gene)])
        sums, counts = np.hsplit(np.vstack(list(self.map(lambda _, b: (b > 0) @ both))), 2)
        return ratio(sums, counts, np.nan)

    def detected_at_equal_depth(self) -> np.ndarray:
        """The genes that each cell would show at the depth of a shallow one, given counts."""
        if (counts := self.counts) is None:
            return self.detected
        depth = np.quantile(counts.totals[self.detected > 0], SHALLOW)
        missed = 1 - np.minimum(ratio(depth, counts.totals), 1)

        def expected(rows: slice, block: sparse.csr_array) -> np.ndarray:
            linear = np.expm1(block.data * counts.log_base) if counts.log_base else block.data
            return direction.genes_surviving(linear, block.indptr, counts.units[rows], missed[rows])

        return np.concatenate(list(self.matrix.map(expected)))

    def trend_sums(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """`_kernels.direction.trend_sums` over all cells."""

        def sums(rows: slice, block: sparse.csr_array) -> np.ndarray:
            linear = np.minimum(block.data, 50)  # against overflow
            np.expm1(linear, out=linear)
            layout = block.indices, block.indptr, weights[rows], x[rows], block.shape[1]
            return direction.trend_sums(block.data, linear, *layout)

        return np.asarray(sum(self.map(sums)))

    def share(self, genes: np.ndarray) -> np.ndarray:
        """Each cell's share of transcripts in these genes (a mask); NaN if logs hide it."""
        log_base = self.counts.log_base if self.scale == "log" and self.counts else 0
        if self.scale == "log" and not log_base:
            return np.full(self.shape[0], np.nan)
        both = np.column_stack([genes, np.ones(len(genes))])
        sums = self.matrix.map(lambda _, b: ((b * log_base).expm1() if log_base else b) @ both)
        part, whole = np.concatenate(list(sums)).T
        return part / np.where(whole > 0, whole, np.nan)

    def dot(self, per_gene: np.ndarray) -> np.ndarray:
        """M @ per_gene, for a vector or a few columns."""
        if per_gene.ndim > 1:
            return np.concatenate(list(self.map(lambda _, block: block @ per_gene)))
        vector = per_gene.astype(float)
        return np.concatenate(list(self._map(lambda _, b: products.dot(*parts(b), vector))))

    def tdot(self, per_cell: np.ndarray) -> np.ndarray:
        """M.T @ per_cell, for a vector or a few columns."""
        if per_cell.ndim > 1:
            return np.asarray(sum(self.map(lambda rows, block: block.T @ per_cell[rows])))
        vector, width = per_cell.astype(float), self.shape[1]
        sums = self._map(lambda rows, b: products.tdot(*parts(b), vector[rows], width))
        return np.asarray(sum(sums))

    @property
    def operator(self) -> LinearOperator:
        """M, as something to multiply by."""
        dot, tdot = self.dot, self.tdot
        return LinearOperator(self.shape, dot, tdot, matmat=dot, rmatmat=tdot, dtype=float)

    @property
    def squared(self) -> LinearOperator:
        """The same with every entry squared."""
        return LinearOperator(
            self.shape,
            lambda v: np.concatenate(list(self.map(lambda _, block: block.power(2) @ v))),
            lambda u: sum(self.map(lambda rows, block: block.power(2).T @ u[rows])),
            dtype=float,
        )

    def round_trip(self, per_cell: np.ndarray, two_columns: np.ndarray) -> np.ndarray:
        """M.T @ diag(per_cell) @ M @ two_columns, in one pass over the data."""
        pair = two_columns @ [1, 1j]
        sums = self._map(lambda rows, b: products.round_trip(*parts(b), per_cell[rows], pair))
        return np.asarray(sum(sums)).view(float).reshape(-1, 2)


def _sources(adata: AnnData) -> dict[str | None, Any]:
    sources = {None: adata.X} | {name: adata.layers[name] for name in adata.layers if name}
    if adata.raw is not None:
        sources.setdefault("raw", adata.raw.X)
    return {name: array for name, array in sources.items() if array is not None}


def _alternatives(adata: AnnData) -> str:
    # critlab's own layers hold scores, not expression.
    names = [name for name in _sources(adata) if name and name + "_scored" not in adata.var]
    usable = [name for name in names if not _scale.survey(matrix(_sources(adata)[name])).rescaled]
    if usable:
        return f"Use {' or '.join(f'layer={name!r}' for name in usable)} (--layer)."
    return "Give counts, TPM or log-normalised values."


def _is_selection(adata: AnnData, values: Expression) -> bool:
    """Whether the matrix was cut down, as to its variable genes."""
    var = values.var
    has_more = adata.raw is not None and adata.raw.n_vars > 2 * len(var)
    if has_more or ("highly_variable" in var and var["highly_variable"].eq(True).all()):
        return True
    if not _scale.PANEL < len(var) <= _features.LARGEST_SELECTION:
        return False
    once_detected = adata.obs.filter(GENES_PER_CELL).select_dtypes("number").median()
    if (once_detected > 2 * np.median(values.detected)).any():
        return True
    if "note" in adata.uns.get("critlab", {}):  # a loader's, which says what genes there are
        return False
    if (counts := values.counts) and np.ptp(counts.units[values.detected > 0]) > 0:
        totals = (counts.units * counts.totals)[values.detected > 0]
        if totals.std() > _scale.SAME_TOTAL * totals.mean():  # normalised with more genes
            return True
    return _features.lacks_housekeeping(var)


def _shown(var: pd.DataFrame, source: pd.DataFrame, is_gene: np.ndarray) -> np.ndarray:
    """Per row of `var`: its place among the genes of the source, or -1."""
    if source.index.equals(var.index):
        return np.where(is_gene, np.cumsum(is_gene) - 1, -1)
    places = pd.Series(np.arange(is_gene.sum()), source.index[is_gene])
    places = places[~places.index.duplicated()].reindex(var.index, fill_value=-1)
    return np.where(_features.is_gene(var), places, -1)


def _judged(adata: AnnData, values: Matrix, seen: _scale.Survey, marked_log: bool) -> str:
    """The scale, unless the values show that neither would be right."""
    is_plain = seen.whole or values.shape[1] <= _scale.PANEL
    if not is_plain:
        _altered.check_one_scale(seen, adata.obs)
    if not (scale := _scale.judge(values, seen, marked_log)):
        raise InputError(
            f"Cannot tell whether the values are logged: they are not whole numbers, and reach "
            f"only {seen.largest:.3g}. Pass scale='linear' or scale='log' (--scale)."
        )
    if is_plain:
        return scale
    logged, rows = scale == "log", _scale.some_rows(values, seen.detected)
    if _altered.lacks_long_tail(rows, logged) and not _scale.find_counts(values, seen, logged):
        raise InputError(
            f"The values look {'logged twice' if logged else 'normalised after being logged'}: "
            "each cell's highest genes are too alike, and that flattens what critlab measures. "
            f"{_alternatives(adata)} If they are as they should be, pass scale={scale!r} (--scale)."
        )
    return scale


def expression(
    adata: AnnData, *, layer: str | None = None, scale: str = "auto", allow_negative: bool = False
) -> Expression:
    """Check `X`, a layer or (with `layer="raw"`) `.raw`, and judge its scale."""
    if not isinstance(adata, AnnData):
        raise InputError(f"Expected an AnnData, not {type(adata).__name__}. Try critlab.read().")
    choose("scale", scale, SCALES)
    if 0 in adata.shape:
        raise InputError(f"The data are empty: {adata.n_obs} cells by {adata.n_vars} genes.")
    sources = _sources(adata)
    if layer is None and None not in sources:
        raise InputError(f"X is empty. {_alternatives(adata)}")
    choose("layer", layer, sources)
    var = adata.raw.var if layer == "raw" and layer not in adata.layers else adata.var
    is_gene = _features.is_gene(var)
    values = _only(matrix(sources[layer]), is_gene)
    seen = _scale.survey(values)

    broken = ~np.isfinite(seen.totals)
    if broken.any():
        raise InputError(
            f"The matrix holds NaN or infinite values in {broken.sum()} cell(s) "
            f"({examples(adata.obs_names[broken], 3)}). Remove those cells or genes, or write 0 "
            "where a blank means not detected."
        )
    if not seen.detected.any():
        raise InputError("Every value in the matrix is 0. Check the file, or choose a layer.")

    recorded = adata.uns.get("critlab", {}) if layer is None else {}
    if seen.rescaled:
        is_signed = scale == "auto" and recorded.get("signed") and not seen.unit_variance
        if not allow_negative or not (scale == "log" or is_signed):
            sign = "negative values" if seen.smallest < 0 else "genes of variance 1"
            raise InputError(
                f"The matrix has {sign}, so it looks scaled, regressed or integrated, "
                f"which erases what critlab measures. {_alternatives(adata)}"
            )
        scale = "log"
    elif scale == "auto":
        scale = _judged(adata, values, seen, "log1p" in adata.uns or recorded.get("scale") == "log")

    notes = []
    if len(others := var.index[~is_gene]):
        notes.append(
            f"{len(others)} feature(s) are not genes and are left out ({examples(others, 3)})."
        )
    if empty := int((seen.detected == 0).sum()):
        notes.append(f"{empty} cell(s) express no gene and are left out.")
    genes: dict[str, Any] = {"var": var[is_gene], "shown": _shown(adata.var, var, is_gene)}
    found = Expression(**vars(seen), **genes, matrix=values, scale=scale, notes=())
    if _is_selection(adata, found):
        notes.append(
            f"The matrix holds only {found.shape[1]} selected genes. Most of the network is "
            "missing, and totals and detected genes no longer describe the cell, so scores can "
            "differ widely from those on all genes. "
            + ("Pass layer='raw' (--layer raw)." if adata.raw is not None else "Give all genes.")
        )
    for note in notes:
        warn(note)
    return replace(found, notes=tuple(notes))


def check_unchanged(values: Expression, result: Record) -> None:
    """Refuse to go on from a result with other values than it was computed from."""
    if not np.allclose(values.digest, result.get("digest", values.digest), rtol=1e-6):
        raise InputError(
            "The genes or their values have changed since this result was computed, as when a "
            "matrix is normalised or filtered. Run it again."
        )


def expression_of(adata: AnnData, result: Record) -> Expression:
    """The values that a stored result was computed from."""
    params = result["params"]
    values = expression(adata, layer=params.get("layer"), scale=params["scale"])
    check_unchanged(values, result)
    return values
