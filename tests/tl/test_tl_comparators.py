import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning, InputError
from critlab.tl import _comparators, _detector

NAMES = ["sgae", "sle", "ldnb", "biotip", "dnb", "ic", "mean_expression", "expression_variance"]


def course(scenario="fold", **options):
    small = {"n_genes": 100, "module_size": 20, "sizes": (70, 60, 100), "at": 2}
    return cl.sim.time_course(scenario, **small | options)


def run(name, adata, **options):
    own = {"sle": {"network": adata.uns["network"]}, "biotip": {"preselect": 0.3, "min_module": 5}}
    getattr(cl.tl, name)(adata, "stage", **own.get(name, {}) | options)
    return adata.uns[options.get("key_added", name)]["stages"]


def test_sgae_matches_the_authors_script(reference, reference_table):
    cl.tl.sgae(reference, "stage", method="published", scale="log")
    expected = reference_table("sgae_local.csv").loc[reference.obs_names, reference.var_names]
    assert reference.layers["sgae"] == pytest.approx(expected.to_numpy(), abs=1e-8)
    top_three = np.sort(expected)[:, -3:].sum(axis=1)
    assert reference.obs["sgae"].to_numpy() == pytest.approx(top_three, abs=1e-8)


@pytest.mark.parametrize("method", ["matched", "published"])
@pytest.mark.parametrize("name", NAMES)
def test_one_table_that_survives_a_file(name, method, tmp_path):
    adata = course()
    counts = adata.X.copy()
    table = run(name, adata, method=method, key_added="mine")
    assert list(table) == [
        "n_cells",
        "score",
        "ci_low",
        "ci_high",
        "pvalue",
        "padj",
        "critical",
        "verdict",
    ]
    assert list(table.index) == ["t0", "t1", "t2"] and table["score"].notna().all()
    assert (counts == adata.X).all() and name not in adata.uns
    adata.write_h5ad(tmp_path / "result.h5ad")
    stored = anndata.read_h5ad(tmp_path / "result.h5ad").uns["mine"]
    assert stored["params"]["detector"] == name
    assert stored["stages"]["score"].tolist() == table["score"].tolist()


@pytest.mark.parametrize("name", NAMES)
def test_the_default_ignores_order_and_storage(name):
    adata, rng = course(), np.random.default_rng(0)
    mixed = adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)].copy()
    mixed.X = sparse.csc_matrix(mixed.X)
    options = {"n_top_genes": 70} if name in ("sgae", "ldnb", "biotip", "dnb", "ic") else {}
    pd.testing.assert_frame_equal(run(name, adata, **options), run(name, mixed, **options))


@pytest.mark.parametrize("name", ["biotip", "dnb", "ic", "expression_variance"])
def test_the_default_finds_a_strong_widening(name):
    adata = course(effect=4, n_genes=150, module_size=30)  # more than a panel, so depth is removed
    assert run(name, adata)["critical"].tolist() == [False, False, True]


def test_a_slight_rise_in_ic_is_not_critical():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(6000, 1)) * np.repeat([0.5, 0.56], 3000)[:, None]
    adata = anndata.AnnData(np.arange(6, 16, 0.5) + shared + rng.normal(size=(6000, 20)))
    adata.obs["stage"] = np.repeat(["t0", "t1"], 3000)
    cl.tl.ic(adata, "stage", scale="log")
    assert adata.uns["ic"]["stages"]["verdict"].iloc[1] == "wider"


@pytest.mark.parametrize("name", ["sle", "ldnb"])
def test_single_sample_scores_rise_with_any_change_of_state(name):
    adata = course("drift", sizes=(160, 100, 100))
    table = run(name, adata)
    assert table["score"].idxmax() == "t2" and table["critical"].any()
    assert table["n_cells"].tolist() == [80, 100, 100]
    assert adata.obs[name].isna().sum() == 80  # the reference


@pytest.mark.parametrize("name", ["sgae", "ic"])
def test_only_the_published_score_follows_stage_size(name):
    adata = course("no_change", sizes=(200, 30, 200), n_genes=300, depth_sd=0)
    published, matched = (run(name, adata, method=m)["score"] for m in ("published", "matched"))
    assert published["t1"] > 1.5 * published["t0"]
    assert matched["t1"] == pytest.approx(matched["t0"], rel=0.15)


def test_published_biotip_calls_the_stage_with_the_module_and_nothing_without_one():
    setting = {"n_genes": 600, "module_size": 40, "effect": 6}
    adata = course(**setting)
    # Walktrap may part the rising genes from the falling ones, so half must count as a module.
    cl.tl.biotip(adata, "stage", method="published", min_module=15)
    assert adata.uns["biotip"]["stages"]["critical"].tolist() == [False, False, True]
    assert (adata.varm["biotip"]["t2"][adata.var["module"]] > 2).sum() >= 20
    assert not run("biotip", course("no_change", **setting), method="published")["critical"].any()


def test_the_most_variable_genes_are_kept():
    adata = course()
    run("sgae", adata, method="published", n_top_genes=30)
    expected = np.log1p(adata.to_df().astype(float)).var().nlargest(30).index
    assert set(adata.var_names[adata.var["sgae_scored"]]) == set(expected)


def test_ic_on_a_panel_equals_ic_on_those_columns():
    adata = course()
    panel = list(adata.var_names[:40])
    on_panel = run("ic", adata, method="published", genes=panel)
    assert on_panel.equals(run("ic", adata[:, panel].copy(), method="published"))


@pytest.mark.parametrize("name", NAMES)
def test_batches_and_a_stage_that_is_too_small(name):
    adata = course(sizes=(8, 80, 100))
    with pytest.warns(CritlabWarning, match="left out") as caught:
        table = run(name, adata, batch_key="batch")
    assert table["verdict"].tolist()[:2] == ["too few cells", "not tested"]
    assert table["pvalue"].notna().tolist() == [False, False, True]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("scenario", ["shallow", "deep"])
@pytest.mark.parametrize("dropout", [0, 0.05])
@pytest.mark.parametrize("name", ["ccne", "sgae", "expression_variance"])
def test_depth_in_tpm_is_never_critical_whichever_way_it_moves_the_score(name, dropout, scenario):
    adata = course(scenario, n_genes=300, sizes=(64, 64, 64), at=1, dropout=dropout)
    adata.X = adata.X / np.linspace(0.5, 5, 300)
    adata.X *= 1e6 / adata.X.sum(axis=1, keepdims=True)
    options = {"network": adata.uns["network"]} if name == "ccne" else {}
    assert not run(name, adata, **options)["critical"].any()


@pytest.mark.parametrize(
    ("method", "verdict"), [("matched", "confounded"), ("published", "critical")]
)
def test_a_rise_at_an_unevenly_cut_stage_is_confounded_by_default(method, verdict):
    adata = course(effect=4)
    adata.obs["time"] = adata.obs.pop("stage").cat.codes + np.linspace(0, 0.5, adata.n_obs)
    cl.tl.cut_stages(adata, "time", n_stages=3, key_added="stage")  # the last is always uneven
    last = run("expression_variance", adata, method=method).iloc[-1]
    assert (last["verdict"], last["critical"]) == (verdict, verdict == "critical")


def test_copy_leaves_the_input_alone():
    adata = course()
    for name, options in [("ic", {}), ("biotip", {"method": "published", "min_module": 5})]:
        assert name in getattr(cl.tl, name)(adata, "stage", copy=True, **options).uns
        assert name not in adata.uns


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sgae", {"top_fraction": 0}, "top_fraction"),
        ("sgae", {"n_top_genes": None}, "n_top_genes"),
        ("ldnb", {"edge_pvalue": 1e-30}, "Raise edge_pvalue"),
        ("ic", {"genes": ["NOPE"]}, "NOPE"),
        ("ic", {"method": "paper"}, "published"),
        ("dnb", {"min_module": 70}, "only 60"),
        ("dnb", {"max_module": 3}, "max_module"),
        ("biotip", {"min_module": 31}, "only 30"),
    ],
)
def test_unusable_options_write_nothing(name, options, message):
    adata = course()
    with pytest.raises(InputError, match=message):
        run(name, adata, **options)
    assert name not in adata.uns


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="ic.*network"):
        run("ic", course(), network="edges.csv")


def test_sgae_refuses_negative_values():
    with pytest.raises(InputError, match="negative"):
        run("sgae", cl.sim.eight_node([-0.5, 0], model="linear"))


@pytest.mark.parametrize("name", NAMES)
def test_published_forms_say_when_they_cannot_scale(name, monkeypatch):
    monkeypatch.setattr(_comparators, "MOST_SGAE_STEPS", 1000)
    monkeypatch.setattr(_detector, "MOST_VALUES", np.inf if name == "sgae" else 1000)
    with pytest.raises(InputError, match="subsample"):
        run(name, course(), method="published")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_default_is_calibrated_on_shuffled_labels(name):
    adata, alarms = course("branch", sizes=(60, 100, 30, 80), at=1), 0
    for seed in range(60):
        adata.obs["stage"] = adata.obs["stage"].array[np.random.default_rng(seed).permutation(270)]
        alarms += run(name, adata, rng=seed)["critical"].any()
    assert alarms <= 8  # a true rate of 5% exceeds this in 0.3% of trials
