import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import critlab as cl
from critlab.errors import InputError


@pytest.fixture
def drift():
    """Each cell has a time of its own."""
    adata = cl.sim.time_course("drift", sizes=[1] * 240, n_genes=1000)
    adata.obs["time"] = np.arange(240.0)
    adata.obs["stage"] = [f"day {i // 60}" for i in range(240)]
    return adata


def test_pseudotime_recovers_the_true_time_from_either_end(drift):
    for root, sign in [(None, 1), ("day 3", -1)]:
        path = cl.tl.trajectory(drift, "stage", root=root)
        assert sign * stats.spearmanr(path["pseudotime"], drift.obs["time"])[0] > 0.9


def test_pseudotime_depends_on_no_order_or_array_type(drift):
    other = drift[::-1, ::-1].copy()
    other.X = sparse.csc_array(other.X)
    first, second = (cl.tl.trajectory(a, "stage")["pseudotime"] for a in (drift, other))
    np.testing.assert_allclose(first, second[first.index], atol=1e-3)


def test_separate_groups_still_get_a_finite_order():
    adata = cl.sim.time_course("no_change", sizes=[50, 50], at=1, n_genes=300)
    adata.X[50:, :100] *= 10
    time = cl.tl.trajectory(adata, "stage", n_neighbours=10)["pseudotime"]
    assert time.iloc[:50].max() < time.iloc[50:].min() and time.max() == 1


def test_trends_are_means_in_bins():
    values = np.column_stack([np.arange(1.0, 7), np.ones(6)])
    adata = anndata.AnnData(pd.DataFrame(values, list("uvwxyz"), ["up", "flat"]))
    adata.obs["time"] = [6, 5, 4, 3, 2, 1]
    table = cl.tl.gene_trends(adata, ["up", "absent"], "time", n_bins=2, scale="log")
    assert table.to_numpy().tolist() == [["up", 0, 2, 5], ["up", 1, 5, 2]]


def test_stages_are_equally_full_in_order_and_survive_a_file(drift, tmp_path):
    drift.obs["time"] = [*np.arange(238.0)[::-1] ** 2, np.nan, np.inf]
    cl.tl.cut_stages(drift, "time", n_stages=14)
    drift.write_h5ad(tmp_path / "cut.h5ad")
    back = anndata.read_h5ad(tmp_path / "cut.h5ad")
    assert back.obs["cut_stage"].cat.codes.tolist() == [*np.repeat(range(14), 17)[::-1], -1, -1]
    assert back.uns["cut_stage"]["cuts"].equals(drift.uns["cut_stage"]["cuts"])


def test_cutting_one_unchanging_population_raises_no_alarm():
    adata = cl.sim.time_course("fold", sizes=[900], at=0, n_genes=400)
    cl.tl.cut_stages(adata, "state")
    adata.obs["plain"] = pd.qcut(adata.obs["state"], 6, labels=False)
    for column in ["plain", "cut_stage"]:
        cl.tl.ccne(adata, column, network=adata.uns["network"])
        cl.tl.soft_mode(adata, column, n_plantings=0)
        cl.tl.expression_variance(adata, column)
        for key in ("ccne", "soft_mode", "expression_variance"):
            assert not adata.uns[key]["stages"]["critical"].any()


def test_a_round_cloud_is_no_path():
    """Distance from a corner cuts a cloud into arcs, whose widths say nothing about time."""
    rng = np.random.default_rng(0)
    place = rng.normal(size=(600, 2))
    adata = anndata.AnnData(6 + np.repeat(place, 20, axis=1) + rng.normal(0, 0.2, (600, 40)))
    adata.obs["distance"] = np.hypot(*(place + 2).T)
    cl.tl.cut_stages(adata, "distance", scale="log")
    assert adata.uns["cut_stage"]["cuts"]["uneven"].tolist() == [False] + [True] * 5


def test_a_measured_time_keeps_a_true_tipping_point():
    adata = cl.sim.time_course("fold", sizes=[80] * 4, at=2, n_genes=400)
    adata.obs["time"] = np.arange(320)
    for measured, verdict in [(True, "critical"), (False, "confounded")]:
        cl.tl.cut_stages(adata, "time", n_stages=4, measured=measured)
        cl.tl.soft_mode(adata, "cut_stage")
        cl.tl.dnb(adata, "cut_stage")
        assert adata.uns["soft_mode"]["stages"].loc["C3", "verdict"] == "critical"
        assert adata.uns["dnb"]["stages"].loc["C3", "verdict"] == verdict


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (np.nan, {}, "must hold numbers"),
        ("early", {}, "must hold numbers"),
        (1.0, {}, "1 distinct times"),
        (np.arange(240) % 3, {}, "3 distinct times"),
        (np.arange(240), {"n_stages": 17}, "Ask for fewer"),
        (np.arange(240), {"n_stages": 1}, "n_stages"),
        (np.arange(240), {"key_added": "stage"}, "data of yours"),
    ],
)
def test_a_cut_that_cannot_be_made_writes_nothing(time, options, message, drift):
    drift.obs["time"] = time
    before = drift.obs.copy()
    with pytest.raises(InputError, match=message):
        cl.tl.cut_stages(drift, "time", **options)
    assert drift.obs.equals(before) and "cut_stage" not in drift.uns
