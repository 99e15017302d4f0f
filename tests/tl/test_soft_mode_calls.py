"""What `tl.soft_mode` says about courses whose truth is known, and what it writes."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning, InputError
from critlab.tl import _soft_mode_input


def simulated(scenario="fold", **options):
    return cl.sim.time_course(scenario, **{"n_genes": 300, "module_size": 40} | options)


def run(adata, **options):
    cl.tl.soft_mode(adata, "stage", **{"n_plantings": 0} | options)
    return adata.uns["soft_mode"]["stages"]


def called(adata, **options):
    return run(adata, **options).query("critical").index.tolist()


def gaussian(sds, n_cells=150, n_genes=60, carriers=20):
    """The first genes share a fluctuation with these SDs, kept in obs["factor"]."""
    rng = np.random.default_rng(0)
    factor = rng.normal(size=len(sds) * n_cells) * np.repeat(sds, n_cells)
    x = np.outer(factor, np.arange(n_genes) < carriers) + rng.normal(0, 0.5, (len(factor), n_genes))
    obs = pd.DataFrame({"stage": np.repeat(range(len(sds)), n_cells), "factor": factor})
    uns = {"critlab": {"scale": "log", "signed": True}}
    return anndata.AnnData(x, obs=obs.rename(index=str), uns=uns)


@pytest.fixture(scope="module")
def branch():
    return cl.tl.soft_mode(simulated("branch"), "stage", copy=True)


def test_the_stage_before_the_fates_part_is_critical(branch):
    verdicts = branch.uns["soft_mode"]["stages"]["verdict"].tolist()
    assert verdicts == ["not tested", "no rise", "no rise", "critical", "split", "split"]
    (event,) = branch.uns["soft_mode"]["events"].itertuples()
    assert (event.kind, event.stage, event.parted, event.borderline) == ("fork", "t3", "t4", False)
    up, down = (
        branch.var.loc[g.split(", "), "loading"] for g in (event.genes_up, event.genes_down)
    )
    assert (np.outer(up, down) < 0).all()
    assert "By t4 the cells have forked" in branch.uns["soft_mode"]["summary"]


def test_genes_and_cells_follow_the_truth(branch):
    module, cells = branch.var["module"], branch.obs["stage"] == "t3"
    assert module[branch.varm["soft_mode"]["t3"].nlargest(40).index].all()
    assert abs(branch.varm["soft_mode_loading"]["t3"].corr(branch.var["loading"])) > 0.9
    stability = branch.varm["soft_mode_stability"]["t3"]
    assert stability[module].mean() > 0.9 > 0.1 > stability[~module].mean()
    assert stability.nunique() > 2
    assert abs(branch.obsm["soft_mode"]["t3"].corr(branch.obs["state"])) > 0.95
    assert branch.obs["soft_mode"][cells].corr(branch.obs["state"].abs()) > 0.9
    assert branch.var["soft_mode_scored"].equals(~branch.var["cell_cycle"])


def test_the_score_is_the_ratio_of_sds():
    # Along the module, the variance is 20 sd^2 + 0.25.
    row = run(gaussian([0.5, 1.5], n_cells=3000)).iloc[1]
    assert row["score"] == pytest.approx(np.sqrt(45.25 / 5.25), rel=0.05)
    assert row["n_genes"] == 20


def test_eight_genes_are_enough_but_one_is_no_mode():
    assert called(gaussian([0.5, 0.5, 2], n_genes=8, carriers=5)) == ["2"]
    assert called(gaussian([0.5, 0.5, 5], n_genes=8, carriers=1)) == []


def test_a_trifle_among_many_cells_is_not_critical():
    adata = gaussian([1, 1.15], n_cells=4000)
    assert run(adata)["verdict"].iloc[1] == "wider"
    assert called(adata, min_effect=1) == ["1"]


def test_a_second_cell_type_is_no_fork():
    table = run(adata := simulated("second_type"))
    assert not table["verdict"].isin(["critical", "split"]).any()
    events = adata.uns["soft_mode"]["events"]
    assert events[["stage", "explanation"]].to_numpy().tolist() == [["t3", "second population"]]


def test_a_jump_says_where_to_sample():
    table = run(adata := simulated("jump"))
    assert table["jumped"].tolist() == [False, False, False, True, False, False]
    assert "between t2 and t3: sample there" in adata.uns["soft_mode"]["summary"]


@pytest.mark.parametrize("depth", [1, 0.15])
def test_what_is_said_to_be_detectable_is_found_when_it_is_simulated(depth):
    def course(effect, seed):
        adata = simulated(sizes=(80, 80), at=1, effect=effect, module_size=50, rng=seed)
        adata.X = np.random.default_rng(0).binomial(adata.X.astype(int), depth)
        return adata

    effect = run(null := course(1, 0), n_plantings=10)["detectable"].iloc[1]
    assert f"A {effect:g}-fold widening" in null.uns["soft_mode"]["summary"]
    assert sum(called(course(effect, seed)) == ["t1"] for seed in range(1, 11)) >= 8


def test_cells_that_could_show_nothing_say_so():
    adata = simulated("no_change", sizes=(20, 20), at=1)
    adata.X = np.random.default_rng(0).binomial(adata.X.astype(int), 0.01)
    assert run(adata, n_plantings=10)["detectable"].iloc[1] == np.inf
    assert "was not reliably called critical" in adata.uns["soft_mode"]["summary"]


def test_outliers_do_not_hide_the_mode():
    adata, rng = simulated(), np.random.default_rng(1)
    odd = np.flatnonzero(adata.obs["stage"].isin(["t2", "t3"]))[::25]
    adata.X[odd] = np.rint(adata.X[odd] * rng.lognormal(0, 1.5, adata.n_vars))
    assert called(adata) == ["t3"]


@pytest.mark.parametrize(
    "names",
    [cl.datasets.cell_cycle_genes("human"), cl.datasets.cell_cycle_genes("mouse")],
    ids=["human", "mouse"],
)
def test_the_cell_cycle_is_not_called_though_half_its_genes_are_unlisted(names):
    adata = gaussian([0.5, 1.5], n_genes=200)
    adata.var_names = [*names[:10], *adata.var_names[10:]]
    assert called(adata) == []
    assert adata.uns["soft_mode"]["input"]["n_cell_cycle_genes"] == 10
    assert called(adata, cell_cycle=False) == ["1"]


def test_a_list_of_ones_own_and_mitochondrial_genes_are_set_aside():
    adata = gaussian([0.5, 1.5], n_genes=200)
    assert called(adata, cell_cycle=adata.var_names[:10]) == []
    adata.var_names = [f"MT-ND{i}" if i < 7 else str(i) for i in range(200)]
    assert called(adata) == []


@pytest.mark.parametrize(
    ("programme", "genes"),
    [
        ("stress", ["FOS", "JUNB", "EGR1", "HSPA1A", "DNAJB1"]),
        ("stress", ["Fos", "Zfp36", "Atf3", "Hsp90aa1", "Dusp1"]),
        ("red cells", ["HBB", "HBA1", "HBA2", "ALAS2", "HBD"]),
        ("red cells", ["Hbb-bs", "Hba-a1", "Hbb-y", "Hba-x", "Hbb-bh1"]),
        ("cell quality", ["Rpl13", "Rps27a", "Rplp0", "Malat1", "mt-Co1"]),
        ("sex", ["XIST", "RPS4Y1", "DDX3Y", "UTY", "KDM5D"]),
    ],
)
@pytest.mark.filterwarnings("ignore:The matrix holds only")
def test_a_call_must_survive_without_suspect_genes(programme, genes):
    alone, with_others = (gaussian([0.5, 1.5], n_genes=300, carriers=n) for n in (5, 15))
    for adata in (alone, with_others):
        adata.X[:, :5] += adata.obs[["factor"]].to_numpy()  # they respond most
        adata.var_names = [*genes, *adata.var_names[5:]]
    assert run(alone)["verdict"].iloc[1] == "no rise"
    assert run(with_others)[["verdict", "explanation"]].iloc[1].tolist() == ["wider", programme]


def test_globins_do_not_cost_a_true_fate_its_fork(branch):
    adata = simulated("branch")
    markers = adata.var_names[adata.var["loading"] > 0][:3]
    adata.var = adata.var.rename(index=dict(zip(markers, ["HBB", "HBA1", "HBA2"], strict=True)))
    assert run(adata)["verdict"].equals(branch.uns["soft_mode"]["stages"]["verdict"])


def test_a_mode_is_kept_if_it_reaches_cycle_genes_only_by_chance():
    adata = gaussian([0.5, 1.5], n_genes=200, carriers=80)
    cycle = iter(cl.datasets.cell_cycle_genes())
    adata.var_names = [name if i % 10 else next(cycle) for i, name in enumerate(adata.var_names)]
    assert called(adata) == ["1"]


def test_covariates():
    adata = gaussian([0.5, 1.5])
    adata.obs["band"] = pd.cut(adata.obs["factor"], np.arange(-6, 6, 0.5)).astype(str)
    adata.obs["unrelated"] = np.arange(adata.n_obs) * 1e9
    assert called(adata, covariates="factor") == called(adata, covariates=["band"]) == []
    assert called(adata, covariates="unrelated") == ["1"]


@pytest.mark.parametrize("size", [18, 100])
def test_a_batch_offset_is_removed(size):
    adata = gaussian([0.5, 0.5], n_cells=200)
    adata.obs["batch"] = np.arange(400) >= 400 - size
    adata.X[400 - size :] += np.linspace(-3, 3, 60)
    assert run(adata, batch_key="batch")["verdict"].iloc[1] == "no rise"


def test_uneven_depth_is_equalised_in_counts_and_named_in_tpm():
    adata, rng = simulated("no_change", sizes=(150, 150), at=1), np.random.default_rng(0)
    means = rng.lognormal(0, 1.5, adata.n_vars)
    depth = np.concatenate([np.ones(150), rng.lognormal(-1, 0.7, 150)])
    adata.X = counts = rng.poisson(np.outer(depth, means)).astype(float)
    assert run(adata)["verdict"].iloc[1] == "no rise"
    adata.X = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    assert run(adata, scale="log")["verdict"].iloc[1] == "no rise"
    per_length = counts / rng.lognormal(0, 0.5, adata.n_vars)
    adata.X = 1e6 * per_length / per_length.sum(axis=1, keepdims=True)
    assert run(adata)[["verdict", "explanation"]].iloc[1].tolist() == ["wider", "depth"]


def test_a_true_mode_is_still_critical_in_tpm():
    adata = simulated()
    adata.X = adata.X / np.random.default_rng(0).lognormal(0, 0.5, adata.n_vars)
    assert called(adata) == ["t3"]
    assert not adata.uns["soft_mode"]["input"]["depth_equalised"]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_order_and_array_type_change_nothing(branch, form):
    rng = np.random.default_rng(0)
    adata = simulated("branch")[rng.permutation(490)][:, rng.permutation(300)].copy()
    adata.X = form(adata.X)
    pd.testing.assert_frame_equal(run(adata), branch.uns["soft_mode"]["stages"])
    for slot, names in [("varm", branch.var_names), ("obsm", branch.obs_names)]:
        found, expected = (getattr(a, slot)["soft_mode"] for a in (adata, branch))
        pd.testing.assert_frame_equal(found.loc[names], expected)


def test_the_most_variable_genes_are_those_of_any_one_stage():
    run(adata := gaussian([0.1, 0.1, 1]), n_top_genes=20)
    assert adata.var["soft_mode_scored"].tolist() == 20 * [True] + 40 * [False]


def test_a_large_stage_is_tested_on_a_part_and_placed_whole(monkeypatch):
    monkeypatch.setattr(_soft_mode_input, "MOST_CELLS", 200)
    adata = gaussian([0.5, 1.5], n_cells=600)
    adata.obs["batch"] = np.arange(1200) % 2
    adata.X[1::2, :20] += 3
    table = run(adata, batch_key="batch")
    assert table["n_cells"].tolist() == [600, 600] and table["critical"].iloc[1]
    assert adata.obsm["soft_mode"]["1"].notna().all()
    assert abs(adata.obsm["soft_mode"]["1"].corr(adata.obs["factor"])) > 0.97


def test_a_tiny_stage_is_skipped():
    with pytest.warns(CritlabWarning, match="left out"):
        table = run(simulated(sizes=(5, 80, 5, 100)))
    assert table["verdict"].tolist() == ["not tested", "not tested", "not tested", "critical"]
    assert table["explanation"].tolist() == ["too few cells", "", "too few cells", ""]


def test_identical_cells_do_not_rise():
    adata = gaussian([1, 1], n_cells=20, n_genes=10)
    adata.X[:] = adata.X[0]
    assert run(adata)["verdict"].iloc[1] == "no rise"


def test_results_survive_a_file_and_can_be_drawn(tmp_path):
    adata = simulated("branch")
    adata.obs["stage"] = adata.obs["stage"].cat.rename_categories(lambda name: f"${name}/\\x$")
    table, before = run(adata, covariates="depth"), simulated("branch").X
    np.testing.assert_array_equal(adata.X, before)
    adata.write_h5ad(tmp_path / "a.h5ad")
    again = anndata.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(again.uns["soft_mode"]["stages"], table, check_dtype=False)
    ax = cl.pl.soft_mode(again)
    ax.figure.canvas.draw()
    drawn = np.concatenate([dots.get_offsets()[:, 1] for dots in ax.collections])
    stored = adata.obsm["soft_mode_events"]["0"]
    np.testing.assert_allclose(drawn, stored - stored[adata.obs["stage"] == table.index[3]].mean())
    assert again.uns["soft_mode"]["events"]["parted"].tolist() == [table.index[4]]
    with pytest.raises(InputError, match="stage"):
        cl.pl.soft_mode(again, table.index[0])
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "absent"}, "no column 'absent'"),
        ({"covariates": "gappy"}, "has gaps"),
        ({"covariates": "name"}, "too few cells"),
        ({"cell_cycle": ["absent"]}, "not in the data"),
        ({"cell_cycle": "MKI67"}, "not in the data"),
        ({"cell_cycle": list(map(str, range(59)))}, "needs two genes"),
        ({"min_effect": 0.5}, "min_effect"),
        ({"n_splits": 1}, "n_splits"),
        ({"n_plantings": -1}, "n_plantings"),
    ],
)
def test_bad_options_write_nothing(options, message):
    adata = gaussian([1, 1], n_cells=30)
    adata.obs["gappy"], adata.obs["name"] = [np.nan, *range(59)], adata.obs_names
    with pytest.raises(InputError, match=message):
        run(adata, **options)
    assert "soft_mode" not in adata.uns
