import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from critlab import gate
from critlab.errors import InputError
from critlab.gate._depth import common_depths

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(-1, 1.5, 400) * np.repeat([[1.0], [0.4]], 30, axis=0))
PER_CELL = COUNTS / COUNTS.sum(axis=1, keepdims=True)
TPM = 1e6 * PER_CELL * RNG.lognormal(size=400)


def cells(values):
    stage = np.repeat(["d0", "d1"], len(values) // 2)
    return anndata.AnnData(
        values, obs=pd.DataFrame({"stage": stage}, index=map(str, range(len(values))))
    )


@pytest.mark.parametrize(
    ("values", "scale", "has_counts"),
    [
        (COUNTS, "linear", True),
        (1e4 * PER_CELL, "linear", True),
        (PER_CELL, "linear", True),
        (TPM, "linear", False),
        (TPM + 1e-40, "linear", False),
        (np.c_[TPM, np.full(60, 0.1)], "linear", False),
        (np.log1p(COUNTS), "log", True),
        (np.log1p(1e4 * PER_CELL).astype(np.float32), "log", True),
        (np.log2(1 + 1e6 * PER_CELL), "log", True),
        (np.log10(1 + 1e4 * PER_CELL).round(4), "log", True),
        (np.log2(1 + TPM), "log", False),
    ],
)
def test_the_scale_and_the_counts_are_found(values, scale, has_counts):
    found = gate.expression(cells(values))
    assert (found.scale, found.counts is not None) == (scale, has_counts)
    if has_counts:
        np.testing.assert_allclose(found.counts.totals, COUNTS.sum(axis=1))


def test_counts_are_found_in_a_deep_cell_with_no_single_count():
    counts = np.random.default_rng(1).poisson(30, (4, 300))
    found = gate.expression(cells(np.log1p(counts * np.array([[0.3], [1.1], [2], [7]]))))
    np.testing.assert_allclose(found.counts.totals, counts.sum(axis=1))


def test_values_outweigh_a_stale_marker():
    marked = cells(COUNTS)
    marked.uns["log1p"] = {}
    assert gate.expression(marked).scale == "linear"
    for values in (np.log1p(1e4 * PER_CELL), np.log1p(TPM)):
        logged = cells(values)
        logged.uns["critlab"] = {"scale": "linear"}
        assert gate.expression(logged).scale == "log"


@pytest.mark.parametrize("floor", [0, 1])
def test_bulk_logarithms_with_equal_quantiles_are_logarithms(floor):
    """Every sample then has one total, as normalised linear values do, and a short top."""
    rng = np.random.default_rng(0)
    levels = np.log1p(floor + np.minimum(rng.lognormal(1, 2, 3000), 600) * (rng.random(3000) > 0.1))
    assert (
        gate.expression(cells(np.array([rng.permutation(levels) for _ in range(12)]))).scale
        == "log"
    )


def test_ambiguous_values_are_asked_about():
    with pytest.raises(InputError, match="scale='linear' or scale='log'"):
        gate.expression(cells(20 * TPM / TPM.max()))


def test_linear_values_are_normalised_as_scanpy_does():
    import scanpy

    adata = cells(COUNTS.astype(float))
    found = gate.expression(adata)
    expected = scanpy.pp.log1p(scanpy.pp.normalize_total(adata, inplace=False)["X"])
    np.testing.assert_allclose(found.rows(np.arange(60)).toarray(), expected)
    np.testing.assert_allclose(found.dot(np.arange(400.0)), expected @ np.arange(400))
    np.testing.assert_allclose(found.tdot(np.arange(60.0)), np.arange(60) @ expected)
    weights, pair = np.arange(60.0), RNG.normal(size=(400, 2))
    np.testing.assert_allclose(
        found.round_trip(weights, pair), expected.T * weights @ expected @ pair
    )


def test_stored_zeros_and_repeated_entries_are_read_and_left_as_they_were():
    adata = anndata.AnnData(sparse.csr_matrix(([1.0, 0, 2, 5], [1, 0, 1, 0], [0, 3, 4])))
    assert gate.expression(adata).detected.tolist() == [1, 1]
    assert adata.X.data.tolist() == [1, 0, 2, 5]


def test_scaled_values_point_to_what_would_do():
    adata = cells(COUNTS - COUNTS.mean(axis=0))
    adata.layers["counts"], adata.layers["regressed"] = COUNTS, adata.X
    with pytest.raises(InputError, match=r"negative values.*Use layer='counts' \("):
        gate.expression(adata, allow_negative=True)
    assert gate.expression(adata, scale="log", allow_negative=True).signed


def test_common_depths_by_hand():
    totals = np.array([100.0, 900, 400, 200])
    samples = [np.array([0, 1]), np.array([2, 3])]
    assert common_depths(totals, samples).tolist() == [100, 400, 400, 100]


def test_counts_and_their_logarithms_are_thinned_alike():
    def thinned(values):
        course = gate.time_course(cells(values), "stage")
        return [course.values(course.cells(stage), seed=0) for stage in (0, 1)]

    deep, shallow = thinned(COUNTS)
    assert np.count_nonzero(deep) == pytest.approx(np.count_nonzero(shallow), rel=0.05)
    np.testing.assert_allclose(thinned(np.log1p(1e4 * PER_CELL)), [deep, shallow])
