"""The soft mode over a whole course: events, movement, and replicates."""

import anndata
import look_alikes
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import critlab as cl
from critlab.errors import CritlabWarning

CELLS = 120


def normal(sds, means=0, apart=0, seed=0):
    """A programme's activity at each stage: one Gaussian, or two that are `apart` from the mean."""
    rng, shape = np.random.default_rng(seed), (CELLS, len(sds))
    return (rng.normal(means, sds, shape) + rng.choice([-1, 1], shape) * apart).T.ravel()


def course(*programmes):
    """Each programme raises 20 genes, and lowers the next 20."""
    loadings = np.kron(np.eye(len(programmes), 5), np.repeat([1, -1], 20))
    x = np.column_stack(programmes) @ loadings
    x += np.random.default_rng(9).normal(0, 0.3, x.shape)
    obs = pd.DataFrame({"stage": [f"t{cell // CELLS}" for cell in range(len(x))]})
    uns = {"critlab": {"scale": "log", "signed": True}}
    return anndata.AnnData(x, obs=obs.rename(index=str), uns=uns)


def events(adata, **options):
    cl.tl.soft_mode(adata, "stage", n_plantings=0, **options)
    found = adata.uns["soft_mode"]["events"]
    return list(found[["kind", "stage", "verdict"]].itertuples(index=False, name=None))


def verdicts(adata):
    return adata.uns["soft_mode"]["stages"]["verdict"].tolist()[1:]


def test_a_gradual_rise_is_one_event_at_its_end():
    sds = [*(0.3 * 3 ** (np.arange(8) / 7)), 0.3, 0.3]
    adata = course(normal(sds, means=[0] * 8 + [2, 2]))
    assert events(adata)[0] == ("widening", "t7", "critical")
    assert verdicts(adata).count("critical") == 1


def test_two_peaks_along_one_axis_are_two_events():
    adata = course(normal([0.3, 0.3, 0.9, 0.3, 0.3, 0.3, 1.2, 0.3]))
    assert events(adata) == [("widening", "t6", "critical"), ("widening", "t2", "critical")]


def test_cells_out_of_step_are_wider_by_movement():
    time = np.repeat(range(6), CELLS) * np.random.default_rng(0).lognormal(0, 0.4, 6 * CELLS)
    events(adata := course(3 * (1 - np.exp(-time / 2)) + normal([0.1] * 6)))
    assert adata.uns["soft_mode"]["events"]["explanation"].tolist() == ["movement"]
    assert set(verdicts(adata)) <= {"wider", "no rise"}


def test_a_return_to_normal_is_not_critical():
    events(adata := course(normal([0.6, 0.1, 0.1, 0.6, 0.6])))
    assert "critical" not in verdicts(adata)


def test_a_contaminant_that_was_always_there_is_no_fork():
    is_other = np.random.default_rng(1).random(4 * CELLS) < np.repeat([0.05, 0.05, 0.4, 0.4], CELLS)
    events(adata := course(3 * is_other + normal([0.3] * 4)))
    assert not {"critical", "split"} & set(verdicts(adata))


def test_a_fork_without_warning_is_an_event_but_not_critical():
    adata = course(normal([0.3] * 4, apart=[0, 0, 1.5, 1.5]))
    assert events(adata) == [("fork", "t1", "no rise")]
    assert verdicts(adata) == ["no rise", "split", "split"]


def two_forks():
    """After t2 the cells part, and after t4 those of the upper fate part again."""
    first = normal([0.3, 0.3, 0.9, 0.3, 0.3, 0.3, 0.3], apart=[0] * 3 + [1.5] * 4)
    stage = np.repeat(range(7), CELLS)
    second = normal([0.3, 0.3, 0.3, 0.3, 0.9, 0.3, 0.3], apart=[0] * 5 + [1.5] * 2, seed=1)
    second = np.where(first > 0, second, normal([0.3] * 7, seed=2))
    adata = course(first, second)
    adata.obs["truth"] = (stage > 2) * (1 + (first > 0) * (1 + (stage > 4) * (1 + (second > 0))))
    return adata


def test_successive_forks_are_found_in_one_run_and_every_cell_gets_its_fate():
    assert events(adata := two_forks()) == [("fork", "t2", "critical"), ("fork", "t4", "critical")]
    first, second = adata.uns["soft_mode"]["events"].itertuples()
    assert (first.parted, first.branch, second.parted) == ("t3", "", "t5")
    assert second.branch in (first.fate_up, first.fate_down)
    fate = adata.obs["soft_mode_fate"]
    assert fate.isna().equals(adata.obs["truth"] == 0)
    assert adjusted_rand_score(adata.obs["truth"], fate.cat.codes) == 1
    assert verdicts(adata)[2:] == ["split"] * 4
    assert adata.uns["soft_mode"]["summary"].startswith("By t3 the cells have forked")


def test_the_tree_has_a_circle_for_each_fate_at_each_stage():
    events(adata := two_forks())
    ax = cl.pl.fate_tree(adata)
    stages = sorted(dots.get_offsets()[0, 0] for dots in ax.collections)
    assert stages == [0, 1, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 6]
    counts = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    assert sorted(counts) == sorted(adata.obs.groupby(["stage", "truth"]).size())
    assert [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "*"] == [2, 4]


def test_cells_that_were_not_tested_get_their_fate_too(monkeypatch):
    monkeypatch.setattr("critlab.tl._soft_mode_input.MOST_CELLS", 80)
    events(adata := two_forks())
    assert adjusted_rand_score(adata.obs["truth"], adata.obs["soft_mode_fate"].cat.codes) > 0.99


def test_groups_that_do_not_last_are_no_fork():
    events(adata := course(normal([0.3] * 4, apart=[0, 0, 1.5, 0])))
    row = adata.uns["soft_mode"]["stages"].loc["t2"]
    assert (row["verdict"], row["explanation"]) == ("wider", "second population")


def test_one_gene_that_is_on_or_off_is_no_fork():
    adata = course(normal([0.3] * 3))
    adata.X[:, -1] += normal([0] * 3, apart=[0, 6, 6])
    assert events(adata) == []


def test_an_event_has_the_score_of_its_stage_and_the_verdict_follows_from_it(dataset):
    events(adata := dataset("bargaje2017"))
    result, columns = adata.uns["soft_mode"], ["score", "padj", "verdict", "explanation"]
    listed, stages = result["events"].set_index("stage"), result["stages"]
    assert listed[columns].equals(stages.loc[listed.index, columns])
    assert stages["verdict"].isin(["wider", "critical"]).equals(stages["padj"] < 0.05)
    assert stages["score"].isna().equals(stages["verdict"].isin(["split", "not tested"]))


@pytest.mark.parametrize(("name", "last"), [("guo2010", "16-cell"), ("bargaje2017", "48h")])
@pytest.mark.filterwarnings("ignore:9 cell")
def test_a_course_that_stops_early_gets_no_all_clear(dataset, name, last):
    adata = dataset(name)
    events(adata := adata[adata.obs["stage"] <= last].copy())
    assert f"The last stage, {last}, cannot be cleared" in adata.uns["soft_mode"]["summary"]
    assert adata.uns["soft_mode"]["stages"].loc[last, "explanation"]


@pytest.mark.parametrize("column", ["sample", "orig.ident", "Donor_ID", "mouse"])
@pytest.mark.parametrize("step", [1, 2], ids=["20 cells each", "10 cells each"])
def test_a_column_that_plainly_names_samples_is_used(column, step):
    adata = look_alikes.uneven_animals(300, np.random.default_rng(0))[::step].copy()
    adata.obs[column] = adata.obs.pop("sample")
    assert events(adata) == []
    assert f"The samples are those of obs[{column!r}]" in adata.uns["soft_mode"]["summary"]
    assert adata.uns["soft_mode"]["stages"]["n_cells"].sum() == adata.n_obs
    events(adata, batch_key="")
    assert verdicts(adata)[2] != "no rise"


def test_a_column_that_names_each_cell_is_not_taken_for_samples():
    adata = course(normal([0.3, 0.9]))
    adata.obs["sample"] = adata.obs_names
    assert events(adata) == [("widening", "t1", "critical")]


@pytest.mark.parametrize("detector", ["soft_mode", "ccne"])
def test_cells_that_were_entered_twice_count_once(detector):
    adata = cl.sim.time_course("no_change", n_genes=300)
    options = {"network": adata.uns["network"]} if detector == "ccne" else {"n_plantings": 0}
    twice = anndata.concat([adata, adata[adata.obs["stage"] == "t3"]], index_unique="-")
    getattr(cl.tl, detector)(adata, "stage", **options)
    with pytest.warns(CritlabWarning, match="120 cell.* identical"):
        getattr(cl.tl, detector)(twice, "stage", **options)
    pd.testing.assert_frame_equal(twice.uns[detector]["stages"], adata.uns[detector]["stages"])


@pytest.mark.parametrize("way", [1, -1])
def test_an_axis_points_towards_the_later_state(way):
    adata = course(way * normal([0.3, 0.3, 0.9, 0.3], means=[0, 0, 0, 2]))
    assert events(adata) == [("widening", "t2", "critical")]
    assert (way * adata.varm["soft_mode_loading"]["t2"].iloc[:20] > 0).all()
    assert adata.obsm["soft_mode_events"]["0"].groupby(adata.obs["stage"]).mean().idxmax() == "t3"


def test_the_seed_has_no_say_where_nothing_is_thinned():
    adata = course(normal([0.3, 0.3, 0.42, 0.3]))
    one, other = (cl.tl.soft_mode(adata, "stage", rng=seed, copy=True) for seed in (0, 1))
    pd.testing.assert_frame_equal(one.uns["soft_mode"]["stages"], other.uns["soft_mode"]["stages"])


def test_verdicts_on_both_sides_of_the_line_are_borderline():
    rows = []
    for effect in np.arange(1, 2, 0.04):
        events(adata := course(normal([0.3, 0.3, 0.3 * effect, 0.3])))
        rows.append(adata.uns["soft_mode"]["stages"].loc["t2"])
    rows = pd.DataFrame(rows)
    first_call = rows["critical"].argmax()
    assert rows["borderline"].iloc[[0, first_call - 1, first_call, -1]].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("option", ["batch_key", "covariates"])
def test_a_change_in_the_mix_of_donors_is_not_movement(option):
    donor = np.arange(4 * CELLS) % CELLS < np.repeat([20, 20, 100, 100], CELLS)
    adata = course(normal([0.3, 0.3, 0.9, 0.3]) + 1.5 * donor)
    adata.obs["donor"] = donor.astype(str)
    assert events(adata, **{option: "donor"}) == [("widening", "t2", "critical")]


def in_files(adata, pattern):
    stage = adata.obs["stage"] = adata.obs["stage"].str[1:]
    adata.obs["file"] = [pattern.format(t=t, r=cell % 3 + 1) for cell, t in enumerate(stage)]
    return adata


def test_one_wide_file_among_three_is_no_tipping_point():
    is_odd = (np.arange(3 * CELLS) % 3 == 0) & (np.arange(3 * CELLS) // CELLS == 1)
    adata = in_files(course(normal([0.3] * 3) * np.where(is_odd, 5, 1)), "GSM{r}{t}")
    assert events(adata) == [] and adata.uns["soft_mode"]["input"]["replicates"] == "file"
    del adata.obs["file"]
    assert events(adata) == [("widening", "1", "critical")]


@pytest.mark.parametrize("pattern", ["d{t}_mouse{r}", "rep{r}_day{t}", "exp1_day{t}_rep{r}.csv"])
def test_files_that_differ_only_in_the_stage_are_paired(pattern):
    own_width = np.tile([0.4, 1, 2.5], CELLS)
    adata = in_files(course(normal([0.3, 0.3, 0.75]) * own_width), pattern)
    assert events(adata) == [("widening", "2", "critical")]
    assert adata.uns["soft_mode"]["input"]["paired"]
    assert cl.gate.time_course(adata, "stage").replicates.df == 4


def test_a_tiny_stage_does_not_turn_replicates_off():
    adata = in_files(course(normal([0.3] * 3)), "d{t}_{r}")[: 2 * CELLS + 5].copy()
    with pytest.warns(CritlabWarning, match="left out"):
        events(adata)
    assert adata.uns["soft_mode"]["input"]["replicates"] == "file"


def thinned(adata, cells, share):
    adata.X[cells] = np.random.default_rng(0).binomial(adata.X[cells].astype(int), share)
    return adata


def test_one_poor_sample_does_not_set_everyones_depth():
    adata = cl.sim.time_course("fold", n_genes=300)
    with pytest.warns(CritlabWarning, match="under a quarter of the depth"):
        found = events(thinned(adata, adata.obs["stage"].eq("t1").to_numpy(), 0.03))
    assert found == [("widening", "t3", "critical")] and verdicts(adata)[0] == "not tested"


def test_thinning_that_discards_most_counts_is_reported():
    adata = cl.sim.time_course("fold", n_genes=300, sizes=(80, 80), at=1)
    with pytest.warns(CritlabWarning, match=r"keeps \d+% of the counts"):
        events(thinned(adata, slice(80), 0.05))


@pytest.mark.parametrize(("moving", "explanation"), [(slice(None), "depth"), (slice(6), "")])
def test_in_a_count_panel_all_genes_together_are_depth_and_a_module_is_not(moving, explanation):
    rng, rates = np.random.default_rng(0), np.full((3 * CELLS, 40), 20.0)
    rates[:, moving] *= np.exp(normal([0.2, 0.2, 0.6]))[:, None]
    rates *= rng.lognormal(0, 0.15, (3 * CELLS, 1))
    events(adata := anndata.AnnData(rng.poisson(rates), obs=course(np.zeros(3 * CELLS)).obs))
    row = adata.uns["soft_mode"]["stages"].loc["t2"]
    assert (row["critical"], row["explanation"]) == (not explanation, explanation)


@pytest.mark.parametrize(("name", "stage"), [("guo2010", "16-cell"), ("bargaje2017", "48h")])
@pytest.mark.filterwarnings("ignore:9 cell")
def test_known_forks(dataset, name, stage):
    found = events(dataset(name))
    assert found[0] == ("fork", stage, "critical")
    assert [kind for kind, *_ in found].count("fork") == {"guo2010": 2, "bargaje2017": 1}[name]


def test_the_sampling_error_of_a_small_stages_means_is_not_movement():
    # Along the module the variance is 40 sd^2 + 0.09, so a tripling of 0.3 gives 2.97.
    scores = []
    for seed in range(10):
        events(adata := course(normal([0.3, 0.9], seed=seed))[::3].copy())
        scores.append(adata.uns["soft_mode"]["stages"]["score"].iloc[1])
    assert np.median(scores) == pytest.approx(2.97, rel=0.2)
