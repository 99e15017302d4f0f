import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from potency_data import counts, lineage
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, silhouette_score

import critlab as cl
from critlab.errors import CritlabWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")


def logged(adata):
    totals = adata.X.sum(axis=1, keepdims=True)
    return np.log1p(adata.X / totals * np.median(totals))


def shuffled(adata):
    rng = np.random.default_rng(0)
    other = adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)].copy()
    other.X = sparse.csc_matrix(other.X)
    return other


@pytest.fixture
def scored():
    adata = lineage(narrowing=0.3, named=True)
    cl.tl.sctc(adata)
    cl.tl.complexity(adata, 6)
    return adata


@pytest.mark.parametrize("method", ["centred", "published"])
def test_orders_match_the_authors_package(reference, reference_table, method):
    cl.tl.sctc(reference, method="published", scale="log")
    cl.tl.complexity(reference, 6, method=method)
    for slot, name in [(reference.obsm, "sctc_cells.csv"), (reference.varm, "sctc_genes.csv")]:
        np.testing.assert_allclose(
            slot["sctc_orders"], reference_table(name).iloc[:, 1:], atol=1e-6
        )


def test_order_200_is_cci_where_the_plain_recursion_has_collapsed(scored):
    cl.tl.complexity(scored, 200)
    result = scored.uns["sctc_orders"]
    np.testing.assert_allclose(
        scored.obsm["sctc_orders"][:, 200], scored.obs["sctc_cci"], atol=1e-7
    )
    np.testing.assert_allclose(
        scored.varm["sctc_orders"][:, 199], scored.var["sctc_gci"], atol=1e-7
    )
    rho = result["orders"]["correlation"]
    assert rho[result["chosen"]] >= 0.99 > rho[result["chosen"] - 2]
    cl.tl.complexity(scored, 60, method="published")
    plain, threshold = scored.obsm["sctc_orders"], int(result["collapse"])
    assert np.corrcoef(plain[:, threshold], scored.obs["sctc_cci"])[0, 1] > 0.99
    assert len(np.unique(plain[:, threshold + 6])) < scored.n_obs
    assert abs(np.corrcoef(plain[:, 60], scored.obs["sctc_cci"])[0, 1]) < 0.9


def test_gene_complexity_and_its_silhouette(scored):
    gci = scored.var["sctc_gci"].to_numpy()
    expected = np.array([gci[row > 0].mean() for row in scored.X])
    np.testing.assert_allclose(scored.obsm["sctc_gene_complexity"]["GCI"], expected)
    found = cl.tl.silhouettes(scored, "stage", others=["time"])
    assert found["GCI"] == pytest.approx(silhouette_score(expected[:, None], scored.obs["stage"]))
    assert found.index.tolist() == ["diversity", "1", "3", "5", "GCI", "time"]


def test_the_default_gene_list_is_not_led_by_rare_genes():
    adata = lineage(named=True)
    adata.X[3:, 499] = 0
    adata.X[:3, 499] = 2
    cl.tl.sctc(adata)
    assert cl.tl.complex_genes(adata, min_share=0).index[0] == "made_up499"
    assert cl.tl.complex_genes(adata).index.isin(adata.var_names[:200]).all()
    assert cl.tl.complex_genes(adata, end="low").index.isin(adata.var_names[200:400]).all()


def test_genes_by_stage_are_group_means(scored):
    expected = pd.DataFrame(logged(scored)[:, [8, 3]]).groupby(scored.obs["stage"].cat.codes.values)
    found = cl.tl.genes_by_stage(scored, scored.var_names[[8, 3]], "stage")
    np.testing.assert_allclose(found, expected.mean().T)


def test_early_markers_are_the_complex_ones(scored):
    markers, rho = cl.tl.marker_complexity(scored, "stage")
    assert markers.query("stage == 'd0'").index.isin(scored.var_names[:200]).all()
    assert markers.query("stage == 'd2'").index.isin(scored.var_names[200:400]).all()
    assert rho["GCI"] == pytest.approx(markers["GCI"].corr(-markers["stage"].cat.codes, "spearman"))
    assert rho["GCI"] > 0.8
    pd.testing.assert_frame_equal(cl.tl.marker_complexity(shuffled(scored), "stage")[0], markers)


def test_gene_space_matches_the_authors_package(reference, reference_table):
    expected = reference_table("sctc_proximity.csv")
    np.testing.assert_allclose(cl.tl.proximity(reference, scale="log"), expected, atol=1e-8)
    tree = cl.tl.gene_space(reference, scale="log")
    assert nx.is_tree(tree) and tree.number_of_edges() == 59
    assert tree.size("weight") == pytest.approx(38.116089, abs=1e-6)
    first = reference.var_names[reference.X[0] > 0]
    mean = np.mean([tree.degree[gene] for gene in first])
    assert reference.obs["gene_space_degree"].iloc[0] == pytest.approx(mean)
    assert nx.utils.graphs_equal(tree, cl.tl.gene_space(shuffled(reference), scale="log"))


def test_rca_by_hand():
    adata = anndata.AnnData(np.array([[1.0, 3], [4, 0]]))
    np.testing.assert_allclose(cl.tl.rca(adata, scale="log"), [[0.4, 2], [1.6, 0]])
    np.testing.assert_allclose(cl.tl.rca(adata, ["1"], scale="log"), [[2], [0]])


def test_a_huge_proximity_table_is_refused():
    with pytest.raises(InputError, match="too large"):
        cl.tl.proximity(counts(np.ones((3, 6000))))


def test_cytotrace_follows_its_definition():
    adata = lineage(narrowing=0.6)
    m, detected = logged(adata), (adata.X > 0).sum(axis=1)
    top = np.argsort([np.corrcoef(gene, detected)[0, 1] for gene in m.T])[-200:]
    distances = pairwise_distances(PCA(30, svd_solver="full").fit_transform(m))
    near = distances.argsort(axis=1).argsort(axis=1) < 30
    smooth = (near | near.T) @ m[:, top].mean(axis=1) / (near | near.T).sum(axis=1)
    other = shuffled(adata)
    cl.tl.cytotrace(other)
    expected = (smooth - smooth.min()) / np.ptp(smooth)
    np.testing.assert_allclose(other.obs["cytotrace"].sort_index(), expected, atol=1e-6)


def test_ccat_correlates_with_degree_in_the_whole_network():
    adata = lineage(named=True)
    graph = nx.from_pandas_edgelist(cl.datasets.network("human"))
    shared = adata.var_names.isin(list(graph))
    degree = [graph.degree[gene] for gene in adata.var_names[shared]]
    with pytest.warns(CritlabWarning, match="5,000"):
        cl.tl.ccat(adata)
    expected = [np.corrcoef(cell, degree)[0, 1] for cell in logged(adata)[:, shared]]
    np.testing.assert_allclose(adata.obs["ccat"], expected)
    assert adata.obs["ccat_pseudotime"].idxmin() == adata.obs["ccat"].idxmax()


def test_scores_refuse_what_they_cannot_use():
    with pytest.raises(InputError, match="in the human network"):
        cl.tl.ccat(lineage())
    with pytest.raises(InputError, match="same number of detected"):
        cl.tl.cytotrace(counts(np.full((50, 20), 100)))
    with pytest.raises(InputError, match="Lower n_neighbours"):
        cl.tl.cytotrace(lineage(20))


def test_gene_count():
    adata = anndata.AnnData(np.array([[1.0, 2, 3], [0, 5, 0], [1, 0, 1]]))
    cl.tl.gene_count(adata)
    assert adata.obs["gene_count"].tolist() == [3, 1, 2]
    assert adata.obs["gene_count_pseudotime"].tolist() == [0, 1, 0.5]


@pytest.fixture
def two_species():
    pairs = cl.datasets.orthologues("mouse").query("ensembl != ''")
    pairs = pairs.drop_duplicates("symbol", keep=False).drop_duplicates("human_symbol", keep=False)
    human, mouse = lineage(), lineage()
    human.var_names = pairs["human_symbol"].to_numpy()[:500]
    mouse.var_names = pairs["ensembl"].to_numpy()[:500]
    return human, shuffled(mouse)


def test_transfer_through_orthologues_returns_the_eigenvector(two_species):
    human, mouse = two_species
    cl.tl.sctc(human, method="published")
    cl.tl.transfer(mouse, human)
    assert mouse.uns["transfer"]["n_genes"] == 500
    np.testing.assert_allclose(
        mouse.obs["transfer_cci"].sort_index(), human.obs["sctc_cci"], atol=1e-7
    )
    with pytest.raises(InputError, match="share 0"):
        cl.tl.transfer(lineage(), human)


def test_an_undecided_reference_is_not_transferred():
    with pytest.raises(InputError, match="no ordering"):
        cl.tl.transfer(lineage(), cl.tl.sctc(lineage(), copy=True))


def test_merging_lines_up_orthologues(two_species):
    human, mouse = two_species
    merged = cl.tl.merge_datasets({"human": human, "mouse": mouse})
    assert merged.shape == (300, 500)
    assert (merged["c007-human"].X != merged["c007-mouse"].X).nnz == 0
    human.X = logged(human)
    with pytest.raises(InputError, match="all linear or all logged"):
        cl.tl.merge_datasets({"human": human, "mouse": mouse})


def test_dropout_costs_accuracy_and_leaves_the_data_alone(scored):
    before = scored.X.copy()
    options = {"rates": [0, 0.9], "repeats": 2, "scores": ["sctc", "gene_count"]}
    table = cl.tl.dropout_robustness(scored, "stage", **options)
    rho = table.set_index(["score", "rate", "repeat"])["correlation"].sort_index()
    assert rho["sctc", 0, 0] == pytest.approx(cl.tl.stage_correlation(scored, "stage"))
    assert rho["gene_count", 0.9].nunique() == 2
    assert rho["gene_count", 0.9].max() < rho["gene_count", 0, 0]
    np.testing.assert_array_equal(scored.X, before)
    pd.testing.assert_frame_equal(
        cl.tl.dropout_robustness(shuffled(scored), "stage", **options), table
    )


def test_sctc_survives_magic(scored):
    pytest.importorskip("magic", reason="needs the magic extra")
    table = cl.tl.dropout_robustness(scored, "stage", rates=[0.2], repeats=1, impute=True)
    assert table["imputed"].all()
    assert table.set_index("score").at["sctc", "correlation"] > 0.9


def test_results_survive_a_file(scored, tmp_path):
    cl.tl.cytotrace(scored)
    cl.tl.ccat(scored)
    cl.tl.gene_space(scored)
    cl.tl.transfer(scored, scored)
    scored.write_h5ad(tmp_path / "scored.h5ad")
    again = anndata.read_h5ad(tmp_path / "scored.h5ad")
    for key, table in [("sctc", "evidence"), ("sctc", "checks"), ("sctc_orders", "orders")]:
        pd.testing.assert_frame_equal(again.uns[key][table], scored.uns[key][table])
    pd.testing.assert_frame_equal(cl.tl.complex_genes(again), cl.tl.complex_genes(scored))
    pd.testing.assert_series_equal(*(cl.tl.silhouettes(data, "stage") for data in (again, scored)))


def test_orders_of_an_earlier_run_are_not_kept(scored):
    cl.tl.sctc(scored, early_stage="d2")
    with pytest.raises(InputError, match="no result 'sctc_orders'"):
        cl.tl.silhouettes(scored, "stage")
