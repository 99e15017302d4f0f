import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.stats.multitest import multipletests

import critlab as cl
from critlab.errors import CritlabWarning, InputError


def run(adata, **options):
    options = {"network": adata.uns["network"], "scale": "log"} | options
    return cl.tl.ccne(adata, "stage", copy=True, **options)


def by_stage(adata):
    return dict(list(adata.obs.groupby("stage", observed=True)["ccne"]))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_published_matches_the_authors_routine(reference, reference_table, kind):
    reference.X = kind(reference.X)
    result, expected = run(reference, method="published"), reference_table("ccne_local.csv")
    np.testing.assert_allclose(result.layers["ccne"], expected, atol=1e-8, rtol=0)
    top_three = np.sort(expected, axis=1)[:, -3:].sum(axis=1)
    np.testing.assert_allclose(result.obs["ccne"], top_three, atol=1e-8)
    means = expected.groupby(reference.obs["stage"]).mean().loc[["d0", "d2", "d10"]]
    np.testing.assert_allclose(result.varm["ccne"], means.T, atol=1e-8)


def test_both_readings_of_the_papers_test(reference):
    result = run(reference, method="published")
    cells, table = by_stage(result), result.uns["ccne"]["stages"]
    expected = stats.ttest_1samp(cells["d0"], cells["d2"].mean()).pvalue
    assert table.loc["d2", "pvalue"] == pytest.approx(expected)
    assert table["verdict"].tolist() == ["not tested", "critical", "no rise"]

    table = run(reference, method="published", test="means").uns["ccne"]["stages"]
    expected = stats.ttest_1samp(table["score"].iloc[:2], table["score"].iloc[2]).pvalue
    assert table.loc["d10", "pvalue"] == pytest.approx(expected)
    assert table.loc["d2", "verdict"] == "not tested"


def test_default_correction_and_interval_match_independent_libraries(reference):
    result = run(reference)
    table = result.uns["ccne"]["stages"]
    holm = multipletests(table["pvalue"].iloc[1:], method="holm")[1]
    assert table["padj"].iloc[1:].tolist() == pytest.approx(holm)
    interval = stats.ttest_1samp(by_stage(result)["d2"], 0).confidence_interval()
    assert table.loc["d2", ["ci_low", "ci_high"]].tolist() == pytest.approx(interval)


def test_the_modules_rise_is_the_factor_on_its_genes_sds():
    # A local score is proportional to its gene's SD, and neighbourhoods do not depend on scale.
    adata = anndata.AnnData(
        np.random.default_rng(0).normal(size=(800, 40)) * np.repeat([0.5, 1], 400)[:, None] + 8
    )
    adata.obs["stage"] = np.repeat(["t0", "t1"], 400)
    adata.uns["network"] = nx.relabel_nodes(nx.random_regular_graph(6, 40, seed=0), str)
    assert run(adata).uns["ccne"]["stages"]["rise"].iloc[1] == pytest.approx(2, rel=0.1)


def test_default_finds_a_module_among_many_genes():
    adata = cl.sim.time_course("fold", sizes=(150, 150, 150), at=1)
    result = run(adata, scale="linear")
    assert result.uns["ccne"]["stages"]["critical"].tolist() == [False, True, False]
    chosen = result.varm["ccne_module"]["t1"].nlargest(20).index
    assert adata.var.loc[chosen, "module"].mean() >= 0.9
    ax = cl.pl.stages(result, rise=True)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.uns["ccne"]["stages"]["rise"])


def test_default_is_quiet_when_every_gene_moves(reference):
    reference.X += 3 * reference.obs["stage"].eq("d10").to_numpy()[:, None]
    row = run(reference).uns["ccne"]["stages"].loc["d10"]
    assert np.isnan(row["rise"]) and row["verdict"] == "in transit"


def test_published_peaks_at_e12_5_on_the_hepatoblasts(dataset):
    adata = dataset("yang2017")
    cl.tl.ccne(adata, "stage", method="published")
    assert adata.uns["ccne"]["stages"]["score"].idxmax() == "E12.5"


def test_default_ignores_row_order_and_cell_names(reference):
    rows = np.random.default_rng(1).permutation(reference.n_obs)
    shuffled = reference[rows].copy()
    shuffled.obs_names = reference.obs_names
    np.testing.assert_allclose(run(shuffled).obs["ccne"], run(reference).obs["ccne"].iloc[rows])


def test_default_finds_a_stage_that_varies_more(reference):
    reference.X[reference.obs["stage"] == "d10"] *= 2
    assert run(reference).uns["ccne"]["stages"]["critical"].tolist() == [False, False, True]


@pytest.mark.slow
def test_shuffled_real_cells_raise_no_alarm_and_favour_no_stage():
    # Stage size matters most among well-connected genes, so these are the hardest case.
    adata, ends = cl.datasets.myoblasts(), cl.datasets.network("human").stack()
    degree = ends[ends.isin(adata.var_names)].value_counts().sort_index()
    adata = adata[:, degree.nlargest(400).index].copy()
    labels = np.repeat(["d0", "d1", "d2", "d3"], [70, 20, 141, 40])
    runs, alarms, smallest = 60, 0, {"matched": 0, "published": 0}
    for seed in range(runs):
        adata.obs["stage"] = np.random.default_rng(seed).permutation(labels)
        for method in ["published", "matched"]:
            cl.tl.ccne(adata, "stage", method=method, rng=seed)
            table = adata.uns["ccne"]["stages"]
            smallest[method] += table["score"].idxmax() == "d1"
        alarms += (table["padj"] < 0.05).any()
    assert stats.binomtest(alarms, runs, 0.05, alternative="greater").pvalue > 0.05
    # A small stage is the noisiest, so it is the peak by chance up to half the time.
    assert smallest["matched"] < runs / 2 < smallest["published"]


def test_a_small_stage_is_left_out_and_says_so(reference):
    adata = reference[np.r_[0:50, 70:140]].copy()
    with pytest.warns(CritlabWarning, match="5 cell.* under 15"):
        result = run(adata)
    table = result.uns["ccne"]["stages"]
    assert table["verdict"].tolist() == ["not tested", "too few cells", "no rise"]
    assert table["n_cells"].tolist() == [45, 5, 70]
    assert result.obs["ccne"].isna().equals(result.obs["stage"] == "d2")


@pytest.mark.parametrize("method", ["published", "matched"])
def test_a_cells_network_gives_its_local_scores(reference, reference_table, method):
    result = run(reference, method=method)
    graph = cl.tl.cell_network(result, "c000", network=reference.uns["network"])
    background = nx.from_pandas_edgelist(reference.uns["network"])
    assert graph.is_directed() and all(background.has_edge(*edge) for edge in graph.edges)
    scored = result.to_df("ccne").loc["c000"] > 0
    assert all(graph.out_degree(gene) > 1 for gene in scored.index[scored])
    if method == "published":
        weights = [weight for *_, weight in graph.out_edges("g00", data="weight")]
        gene = reference.X[:45, 0]
        shift = abs(gene.std(ddof=1) - gene[1:].std(ddof=1))
        local = stats.entropy(weights, base=2) / len(weights) * np.sqrt(45) * shift
        assert local == pytest.approx(reference_table("ccne_local.csv").iloc[0, 0], abs=1e-8)


def test_every_form_of_network_gives_one_result(reference, tmp_path):
    edges = reference.uns["network"]
    edges.to_csv(tmp_path / "a.csv", index=False, encoding="utf-8-sig")
    edges.assign(score=1).to_csv(tmp_path / "b.tsv.gz", index=False, header=False, sep="\t")
    edges.to_csv(tmp_path / "numbered.csv")
    repeated = pd.DataFrame([*edges.to_numpy(), *edges.to_numpy()[:, ::-1], ["g01", "g01"]])
    forms = [nx.from_pandas_edgelist(edges), repeated, *tmp_path.iterdir()]
    expected = run(reference).obs["ccne"]
    for network in forms:
        pd.testing.assert_series_equal(run(reference, network=network).obs["ccne"], expected)


def test_results_survive_a_file_and_leave_the_input_alone(reference, tmp_path):
    reference.obs["stage"] = reference.obs["stage"].replace({"d0": "G1/S", "d2": "_index"})
    before = reference.copy()
    result = run(reference, order=["G1/S", "_index", "d10"], rng=np.random.default_rng(3))
    assert "ccne" not in reference.uns
    np.testing.assert_array_equal(result.X, before.X)
    result.write_h5ad(tmp_path / "result.h5ad")
    again = anndata.read_h5ad(tmp_path / "result.h5ad")
    pd.testing.assert_frame_equal(again.uns["ccne"]["stages"], result.uns["ccne"]["stages"])
    pd.testing.assert_frame_equal(again.varm["ccne"], result.varm["ccne"])
    params = again.uns["ccne"]["params"]
    repeat = run(before, order=params["order"], rng=params["seed"])
    np.testing.assert_array_equal(repeat.obs["ccne"], again.obs["ccne"])


def test_a_rerun_leaves_no_stale_local_scores(reference):
    again = run(run(reference), keep_local=False)
    assert "ccne" not in again.layers and "ccne" in again.varm


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "'matched', 'published'"),
        ({"top_fraction": 5}, "top_fraction"),
        ({"k": 0}, "k must be"),
        ({"test": "means"}, "method='published'"),
        ({"rng": -1}, "seed"),
        ({"key_added": "stage"}, "already holds data"),
        ({"network": [("A", "B")]}, "The data have 'g00'.*the network has 'A'"),
        ({"network": "nowhere.csv"}, "does not exist"),
        ({"method": "published", "batch_key": "stage"}, "no batches"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(reference, options, message):
    with pytest.raises(InputError, match=message):
        cl.tl.ccne(reference, "stage", **{"network": reference.uns["network"]} | options)
    assert list(reference.obs) == ["stage"] and not reference.varm


def test_small_samples_are_pooled_and_not_dropped():
    adata = cl.sim.time_course("no_change", sizes=(40, 40), at=1, n_genes=200)
    adata.obs["embryo"] = np.arange(adata.n_obs) // 8
    cl.tl.ccne(adata, "stage", network=adata.uns["network"], batch_key="embryo")
    assert adata.uns["ccne"]["stages"]["n_cells"].tolist() == [40, 40]
    assert adata.obs["ccne"].notna().all()
