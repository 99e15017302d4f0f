import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning, InputError


def scored(scenario="fold", **options):
    options = {"n_genes": 400, "module_size": 16, "sizes": [128] * 3, "at": 1} | options
    adata = cl.sim.time_course(scenario, **options)
    cl.tl.ccne(adata, "stage", network=adata.uns["network"])
    return adata


def at(adata, stage="t1"):
    return {"stage": stage, "network": adata.uns["network"]}


@pytest.fixture(scope="module")
def fold():
    return scored(effect=5, sizes=[256, 256, 64])


@pytest.fixture(scope="module")
def muscle():
    adata = cl.datasets.myoblasts()[:, :1500].copy()
    cl.tl.ccne(adata, "stage", method="published")
    return adata


def test_signalling_genes_are_the_top_of_the_authors_scores(reference, reference_table):
    cl.tl.ccne(reference, "stage", method="published", network=reference.uns["network"])
    stage = reference.obs["stage"].iloc[-1]
    means = reference_table("ccne_local.csv")[reference.obs["stage"] == stage].mean()
    table = cl.tl.signalling_genes(reference, stage=stage, top_fraction=0.2, n_resamples=0)
    assert table.index.tolist() == means.nlargest(len(means) // 5).index.tolist()


def test_real_signalling_genes_are_stable_and_chance_ones_are_not(fold):
    table = cl.tl.signalling_genes(fold, top_fraction=0.08, **at(fold))
    real = fold.var["module"][table.index]
    assert real.sum() >= 13
    assert table["stability"][real].mean() > 0.8 > 0.6 > table["stability"][~real].mean()


def test_stability_is_missing_where_half_a_stage_is_too_few():
    adata = scored(sizes=[20, 20])
    assert cl.tl.signalling_genes(adata, **at(adata))["stability"].isna().all()


def test_the_critical_stage_is_the_default(fold):
    adata = fold.copy()
    cl.tl.soft_mode(adata, "stage")
    table = cl.tl.signalling_genes(adata, "soft_mode", top_fraction=0.04, n_resamples=3)
    assert set(table["stage"]) == {"t1"}
    assert adata.var["module"][table.index].all() and table["stability"].mean() > 0.8


@pytest.mark.parametrize("name", ["signalling_genes", "dark_genes", "subnetwork", "de_neighbours"])
def test_no_critical_stage_gives_an_empty_table_that_can_be_drawn(name, muscle):
    adata, genes = muscle.copy(), [["AURKA"]] * (name == "de_neighbours")
    adata.uns["ccne"]["stages"]["critical"] = False
    with pytest.warns(CritlabWarning, match="no stage critical"):
        table = getattr(cl.tl, name)(adata, *genes)
    full = getattr(cl.tl, name)(adata, *genes, stage="24h")
    assert table.empty and list(table) == list(full)
    assert np.ravel(getattr(cl.pl, name)(table))[0].texts[0].get_text().startswith("No ")


def test_dark_genes_are_the_module_that_widened(fold):
    table = cl.tl.dark_genes(fold, top_fraction=0.1, **at(fold))
    dark = fold.var["module"][table.index[table["dark"]]]
    assert dark.sum() >= 8 and (~dark).sum() <= 1
    assert table.loc[dark.index, ["change_low", "change_high"]].abs().max(axis=None) < 0.5


def test_a_change_that_cannot_be_bounded_is_undecided(fold):
    table = cl.tl.dark_genes(fold, margin=0.1, **at(fold))
    assert not table["dark"].any() and (table["verdict"] == "undecided").sum() >= 8


def test_a_gene_whose_mean_moves_is_not_dark(fold):
    adata = fold.copy()
    adata.X = adata.X.copy()
    adata.X[np.ix_(adata.obs["stage"] == "t1", adata.var["module"])] *= 4
    cl.tl.ccne(adata, "stage", network=adata.uns["network"])
    assert not cl.tl.dark_genes(adata, **at(adata))["dark"].any()


def test_a_shallow_stage_has_no_dark_genes():
    adata = scored("shallow")
    assert (cl.tl.dark_genes(adata, **at(adata))["verdict"] == "no rise").all()


@pytest.mark.slow
def test_shuffled_labels_give_dark_genes_only_as_published():
    adata = cl.datasets.myoblasts()[:, :4000].copy()
    found = {"matched": [], "published": []}
    for seed in range(10):
        adata.obs["stage"] = adata.obs["stage"].array[np.random.default_rng(seed).permutation(271)]
        for method, counts in found.items():
            cl.tl.ccne(adata, "stage", method=method)
            counts.append(cl.tl.dark_genes(adata, stage="72h", method=method)["dark"].sum())
    assert np.mean(found["matched"]) <= 0.1 and np.mean(found["published"]) > 5


@pytest.mark.slow
def test_dark_genes_from_the_soft_mode():
    adata = cl.sim.time_course("fold")
    cl.tl.soft_mode(adata, "stage")
    table = cl.tl.dark_genes(adata, "soft_mode")
    dark = adata.var["module"][table.index[table["dark"]]]
    assert dark.sum() >= 20 and dark.mean() >= 0.9


@pytest.mark.parametrize("detector", ["sgae", "sle", "ldnb", "dnb"])
def test_other_detectors_are_replayed(detector):
    adata = cl.sim.time_course("fold", n_genes=120, module_size=10, sizes=[40] * 2, at=1)
    network = {"network": adata.uns["network"]} if detector == "sle" else {}
    getattr(cl.tl, detector)(adata, "stage", method="published", key_added="run", **network)
    table = cl.tl.signalling_genes(adata, "run", stage="t1", n_resamples=2, **network)
    assert table["score"].iloc[0] == adata.varm["run"]["t1"].max()
    assert table["stability"].between(0, 1).all()


def test_results_depend_on_no_order_array_type_layer_or_file(tmp_path):
    first = scored(n_genes=150, sizes=[40] * 3, effect=5)
    rng, network = np.random.default_rng(0), first.uns["network"]
    other = first[rng.permutation(first.n_obs)][:, rng.permutation(first.n_vars)]
    other = anndata.AnnData(
        obs=other.obs[["stage"]], var=other.var[[]], layers={"counts": sparse.csc_array(other.X)}
    )
    cl.tl.ccne(other, "stage", network=network, layer="counts", keep_local=False)
    other.write_h5ad(tmp_path / "other.h5ad")
    other = anndata.read_h5ad(tmp_path / "other.h5ad")
    options, genes = {"stage": "t1", "network": network}, first.var_names[first.var["module"]]
    for analysis in [
        lambda a: cl.tl.signalling_genes(a, n_resamples=4, **options),
        lambda a: cl.tl.dark_genes(a, **options),
        lambda a: cl.tl.dark_genes(a, method="published", **options),
        lambda a: cl.tl.subnetwork(a, genes=genes, **options),
        lambda a: cl.tl.de_neighbours(a, genes[:3], **options),
        lambda a: cl.tl.gene_profiles(a, genes),
        lambda a: cl.tl.sensitivity(a, top_fractions=[], n_rewired=1, network=network),
        lambda a: cl.tl.cluster_scores(a, embedding="pca", network=network).agreement,
    ]:
        pd.testing.assert_frame_equal(analysis(first), analysis(other))
    assert "ccne" not in other.layers


@pytest.mark.parametrize("source", ["raw", "backed", "batches"])
def test_a_run_on_raw_a_file_or_batches_can_be_replayed(source, tmp_path):
    adata = cl.sim.time_course("fold", n_genes=150, module_size=16, sizes=[64] * 2, at=1, effect=6)
    network, module = adata.uns.pop("network"), adata.var["module"]
    options = {"raw": {"layer": "raw"}, "batches": {"batch_key": "batch"}}.get(source, {})
    if source == "raw":
        adata.raw = adata
        adata = adata[:, :120].copy()
    if source == "backed":
        adata.write_h5ad(tmp_path / "data.h5ad")
        adata = anndata.read_h5ad(tmp_path / "data.h5ad", backed="r")
    cl.tl.ccne(adata, "stage", network=network, keep_local=False, **options)
    for method in ("matched", "published"):
        table = cl.tl.dark_genes(adata, stage="t1", method=method, network=network)
        assert module[table.index].mean() > 0.7 and table["rise"].mean() > 0


def test_subnetwork_weights_are_the_mean_of_the_cells_own_networks(reference):
    network = reference.uns["network"]
    cl.tl.ccne(reference, "stage", method="published", network=network)
    genes = reference.var_names[::2]
    table = cl.tl.subnetwork(reference, genes=genes, network=network)
    graph = nx.Graph(network.to_numpy().tolist()).subgraph(genes)
    assert set(table["source"]) == max(nx.connected_components(graph), key=len)
    edge = table.loc[table["weight"].idxmax()]
    cells = reference.obs_names[reference.obs["stage"] == edge["stage"]]
    own = [cl.tl.cell_network(reference, cell, network=network) for cell in cells]
    weights = [g.get_edge_data(edge["source"], edge["target"], {}).get("weight", 0) for g in own]
    assert edge["weight"] == pytest.approx(np.mean(weights))
    assert edge["share"] == pytest.approx(np.mean(np.array(weights) > 0))


def test_default_subnetwork_weights_do_not_follow_stage_size():
    adata = scored("no_change", sizes=[200, 30, 200], module_size=40)
    table = cl.tl.subnetwork(adata, genes=adata.var_names, network=adata.uns["network"])
    means = table.groupby("stage", observed=True)["weight"].mean()
    assert means.max() / means.min() < 1.1


def test_de_neighbours_are_the_neighbours_that_moved(fold):
    graph = nx.Graph(fold.uns["network"].to_numpy().tolist())
    centres = list(fold.var_names[fold.var["module"]][:2])
    table = cl.tl.de_neighbours(fold, centres, **at(fold))
    assert set(table.index) == {n for gene in centres for n in graph[gene]} - set(centres)
    assert table["de"].tolist() == fold.var["module"][table.index].tolist()
    moved = table[table["de"]]
    assert (np.sign(moved["change"]) == fold.var["loading"][moved.index]).all()


def test_profiles_tell_unmeasured_from_unscored(muscle):
    unscored = muscle.var_names[~muscle.var["ccne_scored"]][0]
    table = cl.tl.gene_profiles(muscle, ["aurka", unscored, "absent"]).set_index(["gene", "stage"])
    counts = table.groupby("gene", sort=False)[["score", "expression"]].count()
    assert counts.to_numpy().tolist() == [[4, 4], [0, 4], [0, 0]]
    own = np.log1p(muscle[muscle.obs["stage"] == "0h"].to_df()["AURKA"].astype(float))
    assert table.loc[("aurka", "0h"), "expression"] == pytest.approx(own.mean())


def test_the_background_is_the_scored_genes(muscle, tmp_path):
    is_scored = muscle.var["ccne_scored"]
    inside, outside = list(muscle.var_names[is_scored]), list(muscle.var_names[~is_scored])
    ensembl = cl.datasets.gene_ids("human").query("symbol == 'AURKA'")["ensembl"].iloc[0]
    members = [*inside[:9], *outside[:50], ensembl]
    (tmp_path / "kegg.gmt").write_text("\t".join(["a set", "", *members]) + "\n\n", "utf-8")
    genes = [*inside[:3], "AURKA", *outside[:5]]
    table = cl.tl.enrichment(muscle, genes, sets=[tmp_path / "kegg.gmt", "hallmark"])
    assert table.loc[0, ["collection", "term", "size", "overlap"]].tolist() == [
        "kegg",
        "a set",
        10,
        4,
    ]
    assert table.loc[0, "expected"] == pytest.approx(10 * 4 / len(inside))
    assert table.loc[0, "padj"] == pytest.approx(table.loc[0, "pvalue"] * len(table))
    assert cl.tl.enrichment(muscle, []).empty


def test_mouse_genes_reach_every_collection(muscle):
    adata = anndata.AnnData(muscle.X, muscle.obs[["stage"]])
    adata.var_names = muscle.var_names.str.capitalize()
    cl.tl.ccne(adata, "stage", method="published")
    table = cl.tl.enrichment(adata, cl.datasets.gene_sets("hallmark", "mouse")["HALLMARK_HYPOXIA"])
    assert table.loc[0, "term"] == "HALLMARK_HYPOXIA" and table["collection"].nunique() == 5


def test_rewiring_keeps_degrees_and_little_else():
    before = nx.relabel_nodes(nx.barabasi_albert_graph(300, 3, seed=0), str)
    table = cl.tl.rewire(before)
    after = nx.Graph(table.to_numpy().tolist())
    assert dict(after.degree) == dict(before.degree) and not nx.number_of_selfloops(after)
    assert len(nx.intersection(before, after).edges) < 0.15 * len(table)
    assert table.equals(cl.tl.rewire(list(before.edges)[::-1]))
    assert not table.equals(cl.tl.rewire(before, rng=1))


def test_sensitivity_repeats_the_run_and_leaves_the_data_alone(muscle):
    other, before = cl.datasets.network("human")[::2], muscle.copy()
    table = cl.tl.sensitivity(muscle, top_fractions=[0.2], networks={"half": other}, n_rewired=1)
    for setting, options in {"top 20%": {"top_fraction": 0.2}, "half": {"network": other}}.items():
        direct = cl.tl.ccne(muscle, "stage", method="published", copy=True, **options)
        found = table.loc[table["setting"] == setting, "score"]
        np.testing.assert_allclose(found, direct.uns["ccne"]["stages"]["score"])
    assert muscle.obs.equals(before.obs) and muscle.var.equals(before.var)
    assert muscle.uns["ccne"]["stages"].equals(before.uns["ccne"]["stages"])


@pytest.mark.parametrize("embedding", ["tsne", pytest.param("umap", marks=pytest.mark.slow)])
def test_clusters_follow_a_jump_in_expression_and_not_shuffled_labels(embedding):
    adata = scored("jump", sizes=[40, 40], n_genes=150, module_size=40)
    result = cl.tl.cluster_scores(adata, embedding=embedding, network=adata.uns["network"])
    assert result.agreement.loc["expression", "ari"] > 0.9
    assert abs(result.agreement.loc["shuffled scores", "ari"]) < 0.1
    centres = result.cells.query("matrix == 'expression'").groupby("stage", observed=True)[
        ["x", "y"]
    ]
    assert np.hypot(*centres.mean().diff().iloc[1]) > 2 * centres.std().max(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: cl.tl.signalling_genes(a, "other"), "no result 'other'"),
        (lambda a: cl.tl.signalling_genes(a, stage="t9"), "Choose from 't0'"),
        (lambda a: cl.tl.signalling_genes(a, stage="t1"), "Pass it again"),
        (lambda a: cl.tl.signalling_genes(a, top_fraction=5, **at(a)), "top_fraction"),
        (lambda a: cl.tl.dark_genes(a, **at(a, "t0")), "no earlier stage"),
        (lambda a: cl.tl.dark_genes(a, margin=0, **at(a)), "margin"),
        (lambda a: cl.tl.dark_genes(a, n_deals=5, **at(a)), "n_deals"),
        (lambda a: cl.tl.dark_genes(a[a.obs["stage"] != "t1"], **at(a)), "have changed since"),
        (lambda a: cl.tl.de_neighbours(a, ["absent"], **at(a)), "These genes are not"),
        (lambda a: cl.tl.enrichment(a, ["absent"]), "These genes are not"),
        (lambda a: cl.tl.enrichment(a, a.var_names, sets="kegg"), "neither a GMT file"),
        (lambda a: cl.tl.enrichment(a, a.var_names, sets={"x": ["1017"]}), "No scored gene"),
        (lambda a: cl.tl.sensitivity(a), "Pass it again"),
        (lambda a: cl.tl.cluster_scores(a, embedding="mds"), "Choose from"),
    ],
)
def test_bad_input_is_named(call, message, fold):
    with pytest.raises(InputError, match=message):
        call(fold)
