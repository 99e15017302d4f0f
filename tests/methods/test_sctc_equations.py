import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import critlab as cl
from critlab._kernels.gene_space import spanning_tree
from critlab.methods import axes, direction, gene_space, sctc

TOY = np.array([[5, 2, 0, 0], [0, 4, 0, 0], [4, 5, 0, 2], [0, 6, 6, 0]], float)


def test_the_walk_of_the_toy_model_by_hand():
    # c1 has only g1, which holds 2, 4, 5 and 6 of its 17 in the four cells.
    assert sctc.walk(TOY)[1] == pytest.approx(np.array([2, 4, 5, 6]) / 17)
    assert sctc.walk(TOY)[0, 0] == pytest.approx(5 / 7 * 5 / 9 + 2 / 7 * 2 / 17)


def test_the_plain_version_gives_the_authors_scores(reference, reference_table):
    cci, gci = sctc.score(reference.X)
    np.testing.assert_allclose(cci, reference_table("sctc_cells.csv")["cci"], atol=1e-8)
    np.testing.assert_allclose(gci, reference_table("sctc_genes.csv")["gci"], atol=1e-8)


@pytest.mark.parametrize("shape", [(40, 25), (25, 300), (150, 60)])
def test_the_fast_path_matches_the_plain_version(shape):
    m = np.random.default_rng(0).poisson(1.0, shape).astype(float)
    adata = AnnData(sparse.csr_matrix(m))
    with warnings.catch_warnings(action="ignore"):  # that the axis is noise
        cl.tl.sctc(adata, method="published", scale="log")
    cci, gci = sctc.score(m)
    np.testing.assert_allclose(adata.obs["sctc_cci"], cci, atol=1e-6)
    np.testing.assert_allclose(adata.var["sctc_gci"], gci, atol=1e-6)
    exact = np.sort(np.linalg.eigvals(sctc.walk(m)).real)[[-2, -3]]
    assert adata.uns["sctc"]["eigenvalues"] == pytest.approx(exact)


def test_first_order_of_the_toy_model_by_hand():
    # Ubiquities are 9, 17, 6 and 2.
    assert sctc.average(TOY, TOY.sum(0)) == pytest.approx([79 / 7, 17, 125 / 11, 11.5])


def test_centring_tracks_the_spread_of_the_plain_recursion():
    plain, centred = (sctc.reflections(TOY, 20, centred=c)[2] for c in (False, True))
    assert plain[0] == pytest.approx((12 - 4) / (330 / 34))
    assert centred == pytest.approx(plain, rel=1e-6)


@pytest.mark.parametrize("known", [1, 3, 200])
def test_collapse_order_of_a_geometric_spread(known):
    # 0.1 ** 13 is the last power above 100 eps.
    assert sctc.collapse_order(0.1 ** (np.arange(known) / 2), 0.1, 100) == 26


def test_the_lead_of_early_cells_counts_pairs():
    cells, early = np.array([[1.0], [2], [3], [4], [np.nan]]), np.array([0, 1, 0, 1, 1], bool)
    found = axes.Axes(cells, np.ones((1, 1)), np.ones(2), np.array([1, 1, 1, 1, 0]), np.ones(1))
    ends = direction.Ends.of(found, pd.DataFrame({"any": [1]}), pd.Series({"any": False}))
    chosen = direction.by_early_cells(early, found, ends, say=np.ones(1))
    assert chosen.support == pytest.approx(3 / 4 - 1 / 4)


def test_the_compiled_forest_weighs_as_much_as_networkx_finds():
    blocks = [np.random.default_rng(seed).random((70, 20)) < 0.2 for seed in (0, 1)]
    favours = sparse.csr_array(sparse.block_diag(blocks).toarray())
    expected = nx.maximum_spanning_tree(nx.from_numpy_array(gene_space.proximity(favours)))
    parents, weights = spanning_tree(gene_space.bit_sets(favours))
    assert np.count_nonzero(parents < 0) == 2
    assert weights.sum() == pytest.approx(expected.size("weight"))
