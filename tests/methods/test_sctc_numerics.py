import numpy as np
import pytest
from scipy import sparse, stats

from critlab._kernels import direction
from critlab._kernels.sctc import leading

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("top", [[0.5, 0.2], [0.5, 0.5], [0.101, 0.1005], [0.3, 0]])
def test_lanczos_finds_a_known_spectrum(top):
    rotation = stats.ortho_group.rvs(120, random_state=0)
    matrix = rotation * np.r_[top, np.linspace(min(0.1, top[1]), 0, 118)] @ rotation.T
    values, vectors = leading(matrix.dot, RNG.normal(size=(120, 2)), np.array([1e-9, 1e-7]))
    vector = vectors[:, 0]
    assert values == pytest.approx(top, abs=1e-8)
    assert matrix @ vector == pytest.approx(top[0] * vector, abs=1e-8)
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_the_kernels_match_dense_arithmetic():
    counts = RNG.poisson(RNG.lognormal(0, 2.5, 40), (12, 40)).astype(float)
    block, x, weights = sparse.csr_array(counts), RNG.normal(size=(12, 1)), np.arange(12.0)
    a = np.log1p(counts) * weights[:, None]
    s = counts / counts.sum(axis=1, keepdims=True) * (weights[:, None] > 0)
    expected = np.sum([a, a**2, a * x, s, s * x, s * x**2, (s * x) ** 2], axis=1)
    layout = block.indices, block.indptr
    found = direction.trend_sums(np.log1p(block.data), block.data, *layout, weights, x[:, 0], 40)
    np.testing.assert_allclose(found.T, expected)

    missed = np.linspace(0, 0.999, 12)
    found = direction.genes_surviving(3 * block.data, block.indptr, np.full(12, 3.0), missed)
    np.testing.assert_allclose(found, (1 - missed[:, None] ** counts).sum(axis=1))
