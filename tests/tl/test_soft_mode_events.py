"""The soft mode over a whole course: events, movement, and replicates."""

import anndata
import numpy as np
import pandas as pd
import pytest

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
    assert events(adata) == [("switch", "t7", "critical")]
    assert verdicts(adata).count("critical") == 1


def test_two_peaks_along_one_axis_are_two_events():
    adata = course(normal([0.3, 0.3, 0.9, 0.3, 0.3, 0.3, 1.2, 0.3]))
    assert events(adata) == [("widening", "t2", "critical"), ("widening", "t6", "critical")]


def test_cells_out_of_step_are_in_transit():
    time = np.repeat(range(6), CELLS) * np.random.default_rng(0).lognormal(0, 0.4, 6 * CELLS)
    adata = course(3 * (1 - np.exp(-time / 2)) + normal([0.1] * 6))
    assert {kind for kind, _, _ in events(adata)} == {"in transit"}
    assert set(verdicts(adata)) <= {"in transit", "no rise"}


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


def test_a_second_fork_is_listed_and_its_stage_stays_split():
    first = normal([0.3, 0.3, 0.9, 0.3, 0.3, 0.3, 0.3], apart=[0] * 3 + [1.5] * 4)
    second = normal([0.3, 0.3, 0.3, 0.3, 0.9, 0.3, 0.3], apart=[0] * 5 + [1.5] * 2, seed=1)
    assert events(course(first, second)) == [("fork", "t2", "critical"), ("fork", "t4", "split")]


@pytest.mark.parametrize("way", [1, -1])
def test_an_axis_points_towards_the_later_state(way):
    adata = course(way * normal([0.3, 0.3, 0.9, 0.3], means=[0, 0, 0, 2]))
    assert events(adata) == [("switch", "t2", "critical")]
    assert (way * adata.varm["soft_mode_loading"]["t2"].iloc[:20] > 0).all()
    assert adata.obsm["soft_mode_events"]["0"].groupby(adata.obs["stage"]).mean().idxmax() == "t3"


def test_a_verdict_that_changes_with_the_seed_is_borderline():
    differed = 0
    for effect in np.arange(1.1, 1.5, 0.04):
        adata, rows = course(normal([0.3, 0.3, 0.3 * effect, 0.3])), []
        for seed in range(4):
            events(adata, rng=seed)
            rows.append(adata.uns["soft_mode"]["stages"].loc["t2"])
        rows = pd.DataFrame(rows)
        differed += rows["verdict"].nunique() > 1 or rows["borderline"].any()
        assert rows["verdict"].nunique() == 1 or rows["borderline"].all()
    assert differed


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
    assert found == [("switch", "t3", "critical")] and verdicts(adata)[0] == "too few cells"


def test_thinning_that_discards_most_counts_is_reported():
    adata = cl.sim.time_course("fold", n_genes=300, sizes=(80, 80), at=1)
    with pytest.warns(CritlabWarning, match=r"keeps \d+% of the counts"):
        events(thinned(adata, slice(80), 0.05))


def test_a_panels_total_is_not_taken_for_depth():
    rng = np.random.default_rng(0)
    rates = 20 * np.exp(np.outer(normal([0.2, 0.2, 0.6]), np.ones(12)))
    adata = anndata.AnnData(rng.poisson(rates), obs=course(np.zeros(3 * CELLS)).obs)
    assert events(adata) == [("widening", "t2", "critical")]


@pytest.mark.parametrize("seed", range(5))
def test_a_fork_that_could_start_from_either_of_two_stages_says_so(dataset, seed):
    events(adata := dataset("treutlein2016"), rng=seed)
    (fork,) = adata.uns["soft_mode"]["events"].query("kind == 'fork'").itertuples()
    assert fork.borderline and "d5" in (fork.stage, fork.or_stage)


@pytest.mark.parametrize(("name", "stage"), [("guo2010", "16-cell"), ("bargaje2017", "48h")])
@pytest.mark.filterwarnings("ignore:9 cell")
def test_known_forks(dataset, name, stage):
    found = events(dataset(name))
    assert [event for event in found if event[2] == "critical"] == [("fork", stage, "critical")]


def test_the_sampling_error_of_a_small_stages_means_is_not_movement():
    # Along the module the variance is 40 sd^2 + 0.09, so a tripling of 0.3 gives 2.97.
    scores = []
    for seed in range(10):
        events(adata := course(normal([0.3, 0.9], seed=seed))[::3].copy())
        scores.append(adata.uns["soft_mode"]["stages"]["score"].iloc[1])
    assert np.median(scores) == pytest.approx(2.97, rel=0.2)
