"""Results never harm a user's data, and are refused once they no longer hold."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import critlab as cl
from critlab import report
from critlab.errors import InputError
from critlab.tl import _groups

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")

WRITERS = {
    "ccne": lambda a, **k: cl.tl.ccne(a, "stage", network=a.uns["network"], **k),
    "soft_mode": lambda a, **k: cl.tl.soft_mode(a, "stage", **k),
    "dnb": lambda a, **k: cl.tl.dnb(a, "stage", **k),
    "ic": lambda a, **k: cl.tl.ic(a, "stage", **k),
    "sctc": lambda a, **k: cl.tl.sctc(a, method="published", **k),
    "cytotrace": cl.tl.cytotrace,
    "gene_count": cl.tl.gene_count,
    "gene_space": cl.tl.gene_space,
    "cut_stage": lambda a, **k: cl.tl.cut_stages(a, "state", n_stages=3, **k),
    "transfer": lambda a, **k: cl.tl.transfer(a, analysed("sctc"), **k),
}
PLACES = ("obs", "var", "obsm", "varm", "layers", "uns")


def course(**options):
    settings = {"n_genes": 120, "module_size": 30, "sizes": (40, 38, 50), "at": 1} | options
    return cl.sim.time_course("fold", **settings)


def analysed(*names):
    adata = course()
    for name in names:
        WRITERS[name](adata)
    return adata


def slots(adata):
    return {(place, name) for place in PLACES for name in getattr(adata, place)}


def own_data(adata, place):
    shape = {"obs": adata.n_obs, "var": adata.n_vars, "layers": adata.shape}
    shape |= {"obsm": (adata.n_obs, 2), "varm": (adata.n_vars, 2), "uns": 3}
    return np.full(shape[place], 7.0)


@pytest.mark.parametrize("name", WRITERS)
def test_no_slot_of_the_users_is_overwritten(name):
    for place, slot in slots(analysed(name)) - slots(course()):
        adata = course()
        getattr(adata, place)[slot] = own_data(adata, place)
        before = slots(adata)
        with pytest.raises(InputError, match=f"{slot}.*already holds data of yours"):
            WRITERS[name](adata)
        assert slots(adata) == before
        np.testing.assert_array_equal(getattr(adata, place)[slot], own_data(adata, place))


def test_a_key_that_scanpy_uses_is_refused():
    adata = course()
    adata.obs["leiden"], adata.uns["leiden"] = "0", {"params": {"resolution": 1}}
    with pytest.raises(InputError, match="data of yours"):
        WRITERS["ccne"](adata, key_added="leiden")
    assert (adata.obs["leiden"] == "0").all()


def test_a_rerun_spares_a_column_that_it_never_wrote():
    adata = analysed("ic")
    adata.obs["ic"] = 7
    WRITERS["ic"](adata)
    assert (adata.obs["ic"] == 7).all()


def test_a_run_does_not_replace_the_column_that_it_reads():
    adata = analysed("cut_stage")
    with pytest.raises(InputError, match="cut_stage"):
        cl.tl.mean_expression(adata, "cut_stage", key_added="cut_stage")
    assert adata.obs["cut_stage"].nunique() == 3


@pytest.mark.parametrize("first", WRITERS)
def test_a_rerun_under_the_same_key_leaves_nothing_behind(first):
    adata, fresh = course(), course()
    WRITERS[first](adata, key_added="x")
    for data in (adata, fresh):
        WRITERS["ic"](data, key_added="x")
    assert slots(adata) == slots(fresh)


def test_a_rerun_clears_all_that_was_computed_from_the_old_run():
    adata = analysed("sctc", "ic")
    before = slots(adata)
    cl.tl.complexity(adata, 4)
    cl.tl.cut_stages(adata, "sctc_pseudotime", n_stages=3)
    cl.tl.mean_expression(adata, "cut_stage")
    WRITERS["sctc"](adata)
    assert slots(adata) == before


READERS = [
    lambda a: cl.pl.stages(a, "ccne"),
    cl.pl.soft_mode,
    lambda a: cl.tl.signalling_genes(a, "soft_mode", stage="t1", n_resamples=0),
    lambda a: cl.tl.gene_profiles(a, a.var_names[:2]),
]


@pytest.mark.parametrize("reader", [*READERS, cl.pl.direction, cl.tl.complexity, cl.pl.cut_stages])
def test_a_subset_does_not_pass_for_its_parent(reader):
    adata = analysed("ccne", "soft_mode", "sctc", "cut_stage")
    for cells in (slice(1, None), [1, *range(1, adata.n_obs)]):
        with pytest.raises(InputError, match="cells.*have changed.*Run it again"):
            reader(adata[cells].copy())


@pytest.mark.parametrize("reader", READERS)
def test_new_labels_do_not_pass_for_the_old(reader):
    adata = analysed("ccne", "soft_mode")
    adata.obs["stage"] = adata.obs["stage"].array[::-1]
    with pytest.raises(InputError, match="labels have changed"):
        reader(adata)


def test_sorting_and_saving_are_no_change(tmp_path):
    adata = course()
    adata.obs["stage"] = adata.obs["stage"].astype(object).where(np.arange(adata.n_obs) > 0, None)
    WRITERS["soft_mode"](adata, covariates="depth")
    expected = cl.tl.signalling_genes(adata, "soft_mode", stage="t1", n_resamples=2)
    adata[::-1].copy().write_h5ad(tmp_path / "a.h5ad")
    again = anndata.read_h5ad(tmp_path / "a.h5ad")
    found = cl.tl.signalling_genes(again, "soft_mode", stage="t1", n_resamples=2)
    pd.testing.assert_frame_equal(found, expected)


def test_values_that_were_normalised_since_are_plotted_but_not_rescored():
    adata = analysed("soft_mode", "sctc")
    sc.pp.log1p(adata)
    assert cl.pl.stages(adata, "soft_mode").get_ylabel() == "Soft-mode score"
    for reader in (lambda a: cl.tl.signalling_genes(a, "soft_mode", stage="t1"), cl.tl.complexity):
        with pytest.raises(InputError, match="values have changed"):
            reader(adata)


@pytest.mark.parametrize(
    ("reader", "message"),
    [
        (lambda a: cl.pl.stages(a, "sctc"), "of sctc.*a stage detector"),
        (lambda a: cl.pl.direction(a, "soft_mode"), "of soft_mode.*one of sctc"),
        (lambda a: cl.tl.signalling_genes(a, "sctc"), "of sctc.*a stage detector"),
        (lambda a: cl.pl.soft_mode(a, key="ic"), "of ic.*one of soft_mode"),
        (lambda a: cl.tl.cell_network(a, "cell0", key="ic"), "of ic.*one of ccne"),
        (lambda a: cl.tl.stage_correlation(a, "stage", "ic"), "of ic.*sctc or cytotrace"),
        (lambda a: cl.pl.cut_stages(a, "sctc"), "of sctc.*cut_stages"),
        (lambda a: cl.tl.complex_genes(a, key="soft_mode"), "of soft_mode.*sctc"),
    ],
)
def test_the_wrong_kind_of_result_is_refused(reader, message):
    with pytest.raises(InputError, match=message):
        reader(analysed("sctc", "soft_mode", "ic"))


def test_stability_is_nan_where_half_a_stage_is_too_few_for_biotip():
    adata = course()
    cl.tl.biotip(adata, "stage", preselect=0.4, min_module=5, method="published")
    table = cl.tl.signalling_genes(adata, "biotip", stage="t1")
    assert len(table) and table["stability"].isna().all()


@pytest.mark.parametrize("name", ["sle", "sgae", "ldnb"])
def test_local_scores_that_did_not_fit_are_computed_again(name, monkeypatch):
    kept, large = course(), course()
    network = {"network": kept.uns["network"]} if name == "sle" else {}
    getattr(cl.tl, name)(kept, "stage", **network)
    monkeypatch.setattr(_groups, "LOCAL_SCORES_THAT_FIT", 100)
    getattr(cl.tl, name)(large, "stage", **network)
    assert name not in large.layers
    found, expected = (
        cl.tl.cluster_scores(adata, name, embedding="pca", **network).agreement
        for adata in (large, kept)
    )
    pd.testing.assert_frame_equal(found, expected, atol=0.05)
    getattr(cl.tl, name)(large, "stage", keep_local=True, **network)
    np.testing.assert_allclose(large.layers[name], kept.layers[name], rtol=1e-4, atol=1e-8)


def test_every_function_finds_a_gene_in_the_same_way():
    adata = cl.datasets.myoblasts()
    expected = cl.tl.rca(adata, ["MYOG", "TP53"])
    pd.testing.assert_frame_equal(cl.tl.rca(adata, ["myog", "ENSG00000141510"]), expected)
    cl.tl.ic(adata, "stage", genes=["myog", "cdk1", "actb"])
    assert adata.uns["ic"]["input"]["n_genes"] == 3
    with pytest.raises(InputError, match="from 2 to 10,000, not 1"):
        cl.tl.ic(course(), "stage", genes="SIM00003")


def test_another_network_than_the_runs_is_refused():
    adata = analysed("ccne")
    assert len(cl.tl.cell_network(adata, "cell0", network=adata.uns["network"][::-1]))
    with pytest.raises(InputError, match="another network"):
        cl.tl.cell_network(adata, "cell0", network=cl.tl.rewire(adata.uns["network"]))


def test_a_report_on_earlier_results_holds_none_of_their_scores(tmp_path):
    adata = analysed("ccne", "soft_mode")
    del adata.obs["stage"]
    adata.write_h5ad(tmp_path / "results.h5ad")
    report.analyse(report.load(str(tmp_path / "results.h5ad"))).save(str(tmp_path / "out"))
    columns = set(pd.read_csv(tmp_path / "out" / "cells.csv"))
    assert "sctc_cci" in columns and not columns & {"ccne", "soft_mode"}


def test_a_report_can_cut_the_pseudotime_of_an_earlier_one(tmp_path):
    adata = analysed("sctc")
    adata.write_h5ad(tmp_path / "results.h5ad")
    adata.uns["network"].to_csv(network := tmp_path / "network.csv", index=False)
    cells = report.load(str(tmp_path / "results.h5ad"))
    found = report.analyse(cells, "sctc_pseudotime", cut=3, network=str(network))
    cut = pd.qcut(adata.obs["sctc_pseudotime"], 3, labels=["C1", "C2", "C3"])
    assert found.stage_labels().tolist() == cut.tolist()
