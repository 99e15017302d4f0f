"""Conditions, named fates, an event's genes, and plans."""

import anndata
import follow_up
import numpy as np
import pandas as pd
import pytest
from detectors import FOLDER

import critlab as cl
from critlab.errors import CritlabWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")


def arms(**options):
    return follow_up.two_arms(np.random.default_rng(0), **options)


def compared(adata, **options):
    cl.tl.compare_conditions(adata, "stage", "arm", batch_key="batch", **options)
    return adata.uns["compare_conditions"]


@pytest.fixture
def embryo(dataset):
    return cl.tl.soft_mode(dataset("guo2010"), "stage", copy=True)


@pytest.fixture
def pancreas(dataset):
    """With the output of Palantir and CellRank, as they store it."""
    stored = anndata.read_h5ad(FOLDER / "pancreas_fates.h5ad")
    adata = dataset("pancreas2019")[stored.obs_names].copy()
    adata.obs, adata.obsm = adata.obs.join(stored.obs), dict(stored.obsm)
    adata.uns |= stored.uns
    return adata


def test_the_ratio_is_that_of_the_simulated_widths():
    table = compared(arms(effect=1.5))["stages"].set_index("stage")
    # The control's state has 3 times the resting SD, the other's 1.5 times; noise adds to both.
    assert table.loc["t2", "ci_high"] >= 0.5 and table.loc["t2", "ci_low"] <= 0.56
    assert table.index[table["padj"] < 0.05].tolist() == ["t2"]


def test_changing_the_control_inverts_the_ratio():
    one, other = (compared(arms(effect=1), control=name) for name in ["control", "treated"])
    np.testing.assert_allclose(one["stages"]["ratio"], 1 / other["stages"]["ratio"], rtol=1e-4)
    assert [found["arms"]["outcome"].iloc[1] for found in (one, other)] == ["went", "appeared"]


@pytest.mark.parametrize("label", [None, "baseline", "control"])
def test_stages_before_the_arms_part_may_have_any_one_label(label):
    adata = arms(effect=1)
    is_early = adata.obs["stage"].isin(["t0", "t1"])
    adata.obs["arm"] = adata.obs["arm"].astype(object).mask(is_early, label)
    result = compared(adata)
    assert result["arms"]["outcome"].to_dict() == {"control": "control", "treated": "went"}
    assert result["stages"]["stage"].tolist() == ["t2", "t3", "t4"]


def test_arms_that_share_no_stage_are_refused():
    adata = arms(replicates=1)
    adata.obs["arm"] = np.where(adata.obs["stage"].isin(["t0", "t1"]), "a", "b")
    with pytest.raises(InputError, match="must share a stage"):
        compared(adata)


def test_results_survive_a_file_and_can_be_drawn(tmp_path):
    adata = arms(effect=1, replicates=2)
    compared(adata)
    cl.tl.soft_mode(adata, "stage", batch_key="batch")
    del adata.uns["network"]
    adata.write_h5ad(tmp_path / "a.h5ad")
    again = anndata.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(cl.tl.event_genes(again), cl.tl.event_genes(adata))
    pd.testing.assert_frame_equal(*(cl.tl.plan(a, cells=30, n_trials=2)[0] for a in (again, adata)))
    widths, _ = cl.pl.compare_conditions(again)
    drawn = np.concatenate([dots.get_offsets()[:, 1] for dots in widths.collections])
    assert sorted(drawn) == sorted(adata.uns["compare_conditions"]["samples"]["width"])
    assert len(drawn) == 20 and [text.get_position()[0] for text in widths.texts] == [2]


@pytest.mark.parametrize("fate_key", ["palantir_fate_probabilities", "lineages_fwd"])
def test_alpha_and_beta_cells_part_late_by_either_tool(pancreas, fate_key):
    adata = pancreas
    fates = {"fates": ["Alpha", "Beta"], "fate_key": fate_key}
    cl.tl.cut_stages(adata, "palantir_pseudotime", n_stages=8, **fates)
    cl.tl.soft_mode(adata, "cut_stage")
    event = adata.uns["soft_mode"]["events"].iloc[0]
    assert (event.kind, event.fate_up, event.fate_down) == ("fork", "Alpha", "Beta")
    types = adata.obs.loc[adata.obs["cut_stage"] == event.stage, "cell_type"]
    assert not types.isin(["Ductal", "Ngn3 low EP"]).any()
    fate = cl.tl.event_genes(adata)["fate"]
    assert fate[["Gcg", "Ins2"]].tolist() == ["Alpha", "Beta"]
    position = adata.obs.groupby("cell_type", observed=True)["soft_mode_position"].median()
    assert position["Alpha"] > 0 > position["Beta"]


def test_without_a_fork_the_summary_says_what_is_missing():
    openings = []
    for seed in range(10):
        adata = follow_up.lineage(np.random.default_rng(seed), "one fate after the other")
        cl.tl.cut_stages(adata, "time", n_stages=8, fates=["A", "B"])
        cl.tl.soft_mode(adata, "cut_stage")
        openings.append(adata.uns["soft_mode"]["summary"].splitlines()[0])
    lacking = pd.Series(openings).str.match("No fork into A and B is seen: only one of them leaves")
    assert lacking.sum() >= 9  # the stored benchmark has a false fork in 1 run of 100


def test_the_embryos_known_regulators_take_opposite_sides(embryo):
    """Guo et al. (2010): the outer cells' genes against those of the inner cell mass."""
    genes = cl.tl.event_genes(embryo)
    outer, inner = ["Id2", "Gata3", "Cdx2", "Krt8"], ["Sox2", "Nanog", "Pou5f1", "Esrrb", "Fgf4"]
    assert set(genes.loc[outer, "fate"]).isdisjoint(genes.loc[inner, "fate"])
    factors = genes.loc[["Cdx2", "Sox2", "Krt8", "Fgf4"], "transcription_factor"]
    assert factors.tolist() == [True, True, False, False]
    late = embryo[embryo.obs["stage"] == "32-cell"]
    for gene in ["Id2", "Sox2"]:
        agreement = late.obs["soft_mode_position"].corr(late.to_df()[gene])
        assert agreement * np.sign(genes.loc[gene, "loading"]) > 0.7


def test_without_an_event_there_are_no_genes():
    adata = cl.sim.time_course("no_change", n_genes=200)
    cl.tl.soft_mode(adata, "stage", n_plantings=0)
    with pytest.warns(CritlabWarning, match="no event"):
        assert cl.tl.event_genes(adata).empty
    assert "not for an event of the pilot" in cl.tl.plan(adata)[1]


def test_power_grows_with_cells_and_falls_as_replicates_disagree(embryo):
    options = {"cells": [20, 200], "replicates": 2, "n_trials": 5}
    (agreeing, advice), (uneven, _) = (
        cl.tl.plan(embryo, replicate_sd=sd, **options) for sd in (0, 0.4)
    )
    assert uneven["power"].is_monotonic_increasing
    assert (uneven["power"] < agreeing["power"]).all()
    assert (agreeing["power_low"] < agreeing["power"]).all()
    assert advice.startswith("Add a time point between 16-cell and 32-cell")


@pytest.mark.parametrize("effect", [None, 2])
@pytest.mark.parametrize("sd", [0.1, 0.3])
def test_more_replicates_never_lower_the_power(embryo, effect, sd):
    options = {"cells": 160, "replicates": [1, 2, 3, 6], "effect": effect, "replicate_sd": sd}
    power = cl.tl.plan(embryo, **options)[0]["power"]
    assert power.is_monotonic_increasing and power.iloc[0] < power.iloc[-1]


def test_many_stages_stay_readable():
    adata = cl.sim.time_course("fold", n_genes=200, sizes=[20] * 40, at=20, effect=6)
    cl.tl.soft_mode(adata, "stage", n_splits=6, n_plantings=0)
    ax = cl.pl.soft_mode(adata)
    assert ax.figure.get_figwidth() < 8 and len(ax.get_xticks()) <= 20
    assert "critical" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_fates_that_were_swapped_at_random_give_no_fork(pancreas):
    adata, rng = pancreas, np.random.default_rng(0)
    pair = adata.obsm["palantir_fate_probabilities"][["Alpha", "Beta"]].to_numpy()
    for _ in range(20):
        adata.obs["A"], adata.obs["B"] = rng.permuted(pair, axis=1).T
        cl.tl.cut_stages(adata, "palantir_pseudotime", n_stages=8, fates=["A", "B"])
        cl.tl.soft_mode(adata, "cut_stage", n_splits=8)
        assert "fork" not in adata.uns["soft_mode"]["events"]["kind"].tolist()


def test_a_cells_position_is_its_expression_times_the_loadings(embryo):
    adata, loading = embryo, cl.tl.event_genes(embryo)["loading"]
    by_hand = adata.to_df()[loading.index] @ loading
    by_hand -= by_hand[adata.obs["stage"] == "16-cell"].mean()
    position = adata.obs["soft_mode_position"].dropna()
    np.testing.assert_allclose(position, by_hand[position.index], atol=1e-4)
    assert len(position) == 429  # all but the nine zygotes
