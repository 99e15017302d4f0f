import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from potency_data import counts, lineage
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning, InputError

quietly = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")


def follows_time(adata):
    return adata.obs["sctc_pseudotime"].corr(adata.obs["time"], method="spearman")


def assert_withheld(adata, reason, **options):
    with pytest.warns(CritlabWarning, match=f"no ordering.*{reason}.*NaN"):
        cl.tl.sctc(adata, **options)
    assert (adata.uns["sctc"]["decided"], adata.uns["sctc"]["strength"]) == (False, "none")
    assert adata.obs[["sctc_cci", "sctc_pseudotime"]].isna().all(axis=None)
    assert adata.var["sctc_gci"].isna().all()
    with pytest.raises(InputError, match=reason):
        cl.tl.complex_genes(adata)


@quietly
def test_published_matches_the_authors_package(reference, reference_table):
    cl.tl.sctc(reference, method="published", scale="log")
    cci, gci = reference_table("sctc_cells.csv")["cci"], reference_table("sctc_genes.csv")["gci"]
    np.testing.assert_allclose(reference.obs["sctc_cci"], cci, atol=1e-6)
    np.testing.assert_allclose(reference.obs["sctc_pseudotime"], 1 - cci, atol=1e-6)
    np.testing.assert_allclose(reference.var["sctc_gci"], gci, atol=1e-6)


@quietly
def test_published_matches_the_toy_model():
    toy = anndata.AnnData(np.array([[5, 2, 0, 0], [0, 4, 0, 0], [4, 5, 0, 2], [0, 6, 6, 0]]))
    cl.tl.sctc(toy, method="published", scale="log")
    np.testing.assert_allclose(toy.obs["sctc_cci"], [0, 0.593290, 0.170956, 1], atol=1e-6)
    np.testing.assert_allclose(toy.var["sctc_gci"], [0, 0.505227, 1, 0.102785], atol=1e-6)
    np.testing.assert_allclose(toy.uns["sctc"]["eigenvalues"], [0.562047, 1 / 6], atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_diversity_alone_orients_genes_of_no_species():
    adata = lineage(narrowing=0.6)
    cl.tl.sctc(adata)
    assert follows_time(adata) > 0.95
    assert (adata.uns["sctc"]["evidence"]["vote"].drop("diversity") == 0).all()


def test_marks_of_young_cells_overrule_a_weak_diversity():
    adata = lineage(narrowing=-0.03, named=True)
    with pytest.warns(CritlabWarning, match="probably backwards"):
        cl.tl.sctc(adata, method="published")
    assert follows_time(adata) < -0.95
    cl.tl.sctc(adata)
    assert follows_time(adata) > 0.95


def test_no_evidence_gives_no_ordering():
    assert_withheld(lineage(), "neither end")


def test_deeper_late_cells_are_not_taken_for_young_ones():
    adata = lineage()
    keep = np.linspace(0.3, 1, adata.n_obs)[:, None]
    adata.X = np.random.default_rng(0).binomial(adata.X.astype(int), keep).astype(float)
    assert_withheld(adata, "neither end")
    assert "follows sequencing depth" in adata.uns["sctc"]["notes"]


@pytest.mark.parametrize(
    "early",
    [
        {"root": "c000"},
        {"root": ["c003", "c010"]},
        {"root": np.arange(150) < 20},
        {"root": pd.Series(np.arange(150) < 20, lineage().obs_names)[::-1]},
        {"early_stage": "d0"},
    ],
)
def test_early_cells_settle_the_direction(early):
    adata = lineage()
    cl.tl.sctc(adata, **early)
    assert follows_time(adata) > 0.95


def test_early_cells_overrule_the_marks():
    adata = lineage(named=True)
    cl.tl.sctc(adata, early_stage="d2")
    assert follows_time(adata) < -0.95


def test_early_cells_in_the_middle_get_an_uncertain_answer():
    adata = cl.tl.sctc(lineage(named=True), early_stage="d1", copy=True)
    assert adata.uns["sctc"]["strength"] == "weak" and "uncertain" in adata.uns["sctc"]["summary"]
    assert adata.obs["sctc_pseudotime"].notna().all()


def groups(n_groups, shared):
    return counts(np.kron(np.eye(n_groups), np.full((60, 80), 4.0)) + shared)


@pytest.mark.parametrize(
    ("adata", "reason"),
    [
        (groups(2, 0), "share almost no gene"),
        (groups(3, 1), "second axis"),
        (counts(np.full((100, 200), 2.0)), "noise"),
        (counts(np.outer(np.geomspace(0.1, 3, 200), np.geomspace(0.05, 50, 300))), "depth"),
    ],
)
def test_a_meaningless_axis_gives_no_ordering(adata, reason):
    assert_withheld(adata.copy(), reason)


@pytest.mark.parametrize(
    ("adata", "reason"),
    [
        (groups(2, 0), "share almost no gene"),
        (counts(np.full((100, 200), 2.0)), "noise"),
        (lineage()[::30].copy(), "fewer than ten"),
    ],
)
def test_early_cells_always_get_an_answer_but_a_meaningless_one_says_so(adata, reason):
    with pytest.warns(CritlabWarning, match=f"weak support.*Do not rely on it.*{reason}"):
        cl.tl.sctc(adata, root=["c000"])
    assert adata.obs["sctc_pseudotime"].iloc[0] < adata.obs["sctc_pseudotime"].mean()


def test_early_cells_break_a_tie():
    adata = cl.tl.sctc(groups(3, 1), root=np.arange(180) < 60, copy=True)
    assert adata.obs["sctc_pseudotime"][:60].max() < adata.obs["sctc_pseudotime"][60:].min()


@quietly
def test_an_early_cell_is_never_set_aside():
    adata = lineage(named=True)
    adata.X[:, -30:] = 0
    adata.X[[5, 70], -30:] = 300
    cl.tl.sctc(adata, root="c005")
    assert np.flatnonzero(adata.obs["sctc_outlier"]).tolist() == [70]
    assert adata.obs["sctc_pseudotime"]["c005"] == 0


@pytest.mark.parametrize("method", ["oriented", "published"])
@pytest.mark.parametrize("n_genes", [1, 30])
def test_identical_cells_give_no_ordering(method, n_genes):
    adata = counts(np.ones((40, n_genes)))
    adata.X = np.outer(np.arange(1.0, 41), np.arange(1, n_genes + 1))
    assert_withheld(adata, "same expression", method=method)


def test_a_batch_axis_needs_the_users_word():
    adata = groups(2, 1)
    adata.obs["run"] = np.repeat(["a", "b"], 60)
    assert_withheld(adata, "batches", batch_key="run")
    with pytest.warns(CritlabWarning, match="Batches explain"):
        cl.tl.sctc(adata, batch_key="run", early_stage="a", stage_key="run")
    assert adata.obs["sctc_pseudotime"].iloc[:60].max() < 0.5


def test_a_cell_cycle_axis_gives_no_ordering():
    assert_withheld(cl.sim.time_course("proliferation"), "cell cycle")


def test_outliers_are_set_aside_and_the_rest_are_ordered():
    adata = lineage(named=True)
    adata.X[:, -30:] = 0
    adata.X[[5, 70], -30:] = 300
    with pytest.warns(CritlabWarning, match="2 outlying cell"):
        cl.tl.sctc(adata)
    assert np.flatnonzero(adata.obs["sctc_outlier"]).tolist() == [5, 70]
    assert adata.obs["sctc_cci"].isna().equals(adata.obs["sctc_outlier"])
    assert follows_time(adata) > 0.95


def test_empty_cells_and_genes_change_nothing_else():
    adata = lineage(named=True)
    adata.X[7], adata.X[:, 90] = 0, 0
    rest = adata[adata.X.any(axis=1), adata.X.any(axis=0)].copy()
    cl.tl.sctc(rest)
    with pytest.warns(CritlabWarning, match="express no gene"):
        cl.tl.sctc(adata)
    np.testing.assert_allclose(adata.obs["sctc_cci"].dropna(), rest.obs["sctc_cci"], atol=1e-7)
    np.testing.assert_allclose(adata.var["sctc_gci"].dropna(), rest.var["sctc_gci"], atol=1e-7)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_order_format_seed_and_labels_have_no_say(form):
    adata, rng = lineage(named=True), np.random.default_rng(0)
    other = adata[rng.permutation(150), rng.permutation(500)].copy()
    other.X, other.obs = form(other.X), other.obs[[]]
    cl.tl.sctc(adata)
    cl.tl.sctc(other, rng=5)
    for column in ["sctc_cci", "sctc_axis"]:
        np.testing.assert_allclose(other.obs[column].sort_index(), adata.obs[column], atol=1e-7)
    pd.testing.assert_frame_equal(other.uns["sctc"]["evidence"], adata.uns["sctc"]["evidence"])
    np.testing.assert_array_equal(adata.X, lineage(named=True).X)


def test_copy_key_and_raw():
    adata = lineage(named=True)
    whole = cl.tl.sctc(adata, copy=True)
    adata.raw = adata
    part = cl.tl.sctc(adata[:, 10:400], layer="raw", key_added="mine", copy=True)
    assert "sctc" not in adata.uns
    np.testing.assert_allclose(part.var["mine_gci"], whole.var["sctc_gci"].iloc[10:400])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "Choose from"),
        ({"root": ["nobody"]}, "name no cell"),
        ({"root": [0, 1]}, "cell names"),
        ({"root": []}, "some of the"),
        ({"root": [True, False]}, "some of the"),
        ({"early_stage": "d9"}, "'d0', 'd1', 'd2'"),
        ({"early_stage": ""}, "'d0', 'd1', 'd2'"),
        ({"early_stage": "d0", "root": ["c000"]}, "not both"),
        ({"early_stage": "d0", "method": "published"}, "takes no early"),
        ({"batch_key": "run"}, "no column"),
    ],
)
def test_bad_options_write_nothing(options, message):
    adata = lineage()
    with pytest.raises(InputError, match=message):
        cl.tl.sctc(adata, **options)
    assert "sctc" not in adata.uns and "sctc_cci" not in adata.obs


def test_a_handful_of_cells_give_no_ordering():
    assert_withheld(lineage(named=True)[::30].copy(), "fewer than ten")


def test_the_last_zeros_of_imputed_data_are_no_evidence():
    adata = lineage()
    adata.X += 0.1
    adata.X[:, :10] *= np.arange(10) < np.linspace(10, 0, 150)[:, None]
    assert_withheld(adata, "neither end")


@quietly
def test_early_cells_that_express_nothing_are_refused():
    adata = lineage()
    adata.X[0] = 0
    with pytest.raises(InputError, match="that express a gene"):
        cl.tl.sctc(adata, root="c000")


def test_two_cells_are_refused():
    with pytest.raises(InputError, match="at least 3 cells"):
        cl.tl.sctc(lineage()[:2].copy())


def test_memory_is_far_below_a_cells_by_cells_matrix():
    adata = lineage(6000, named=True)[:, ::5].copy()
    adata.X = sparse.csr_matrix(adata.X)
    cl.tl.sctc(lineage(named=True))  # loads the gene tables
    tracemalloc.start()
    cl.tl.sctc(adata, early_stage="d0")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 5
