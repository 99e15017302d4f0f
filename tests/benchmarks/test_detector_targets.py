"""The detectors' targets, on small seeded reruns of the benchmark."""

import detectors
import fork_courses
import numpy as np
import pandas as pd
import pytest
import real_courses
from detector_courses import NULLS

import critlab as cl

# The stored benchmark shows these misses, and the book reports them.
MISSED = {"soft_mode": ["waves"], "ccne": []}


@pytest.fixture
def outside_data_cached(dataset):
    dataset("guo2010"), dataset("bargaje2017")
    if not all(
        (cl.datasets.cache_folder() / name).exists() for name in real_courses.outside.FILES.index
    ):
        pytest.skip("python tests/benchmarks/real_courses.py downloads the benchmark's datasets")


def rerun(names, runs, n_genes, detector):
    return pd.concat(
        detectors.one_run(name, seed, n_genes, [detector]) for name in names for seed in range(runs)
    )


@pytest.mark.slow
@pytest.mark.usefixtures("outside_data_cached")
def test_known_forks_are_found_and_no_others():
    names = [*fork_courses.FORKS, *fork_courses.NO_FORK]
    found = pd.DataFrame([real_courses.calls(fork_courses.load(name), 0) for name in names], names)
    right = [found.loc[name, "parted"] in stages for name, stages in fork_courses.FORKS.items()]
    assert sum(right) >= 9 and found["rand_index"].min() >= 0.8
    assert not found.loc[fork_courses.NO_FORK, ["n_forks", "critical"]].any(axis=None)
    assert found.loc[["guo2010", "bargaje2017"], "critical"].tolist() == ["16-cell", "48h"]


@pytest.mark.usefixtures("outside_data_cached")
@pytest.mark.parametrize(("name", "n_forks"), [("harissa_bn8", 1), ("harissa_trees20", 0)])
def test_a_toggle_switch_forks_and_a_cascade_does_not(name, n_forks):
    assert real_courses.calls(real_courses.OTHERS[name](1), 0)["n_forks"] == n_forks


@pytest.mark.slow
@pytest.mark.usefixtures("outside_data_cached")
@pytest.mark.parametrize("detector", ["soft_mode", "ccne", "ic"])
def test_real_replicates_raise_few_alarms(detector):
    alarms = []
    for adata in real_courses.outside.steady_populations().values():
        table = detectors.detect(adata, detector, order=list(adata.obs["stage"].cat.categories))
        alarms.append(table["verdict"].isin(["critical", "split"]).any())
    assert not detectors.is_above_5_percent(np.mean(alarms), len(alarms))


def test_the_equal_threshold_lets_one_null_in_twenty_through():
    def runs(course, rises):
        return pd.DataFrame(
            {"seed": seed, "stage": f"t{stage}", "score": rise * (stage == 3), "pvalue": 1.0}
            for seed, rise in enumerate(rises)
            for stage in range(6)
        ).assign(course=course, detector="ic published")

    both = pd.concat([runs("no_change", range(1, 21)), runs("doubled", [5, 19, 19.5, 30])])
    both["true"] = both["stage"] == "t3"
    row = detectors.equal_false_alarms(both).iloc[0]
    assert (row["false_alarms"], row["rate"]) == (0.05, 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("detector", MISSED)
def test_few_false_alarms(detector):
    nulls = [name for name in NULLS if name not in [*MISSED[detector], "ambient_rna"]]  # downloads
    table = detectors.false_alarms(rerun(nulls, 5, 400, detector))
    assert not detectors.is_above_5_percent(table["rate"], table["runs"], len(table)).any()
    assert table["count"].sum() <= np.ceil(0.05 * table["runs"].sum())


@pytest.mark.slow
def test_the_soft_mode_finds_the_stage():
    table = detectors.power(rerun(["doubled", "tripled", "branch"], 16, 1500, "soft_mode"))
    table = table.set_index("course")
    assert (table["ci_high"] >= [0.75, 0.95, 0.95]).all()
    assert table.loc["tripled", "top_genes"] >= 0.8


@pytest.mark.slow
def test_and_in_the_hard_courses():
    hard = ["tripled_smallest", "gradual", "fold_in_replicates", "fork_out_of_step"]
    table = detectors.power(rerun(hard, 8, 300, "soft_mode"))
    assert (table["ci_high"] >= [0.95, 0.8, 0.8, 0.8]).all()


@pytest.mark.slow
def test_ccne_finds_a_module_among_many_genes():
    assert detectors.power(rerun(["tripled"], 12, 1500, "ccne"))["ci_high"].item() >= 0.7
