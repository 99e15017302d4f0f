"""Labels, lists and columns mean the same in every form in which users have them."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import critlab as cl
from critlab import gate
from critlab.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")


@pytest.fixture(scope="module")
def course():
    adata = cl.sim.time_course("branch", n_genes=150, module_size=30, sizes=[60] * 4, at=2)
    adata.obs["day"] = adata.obs["stage"].cat.codes.astype(float)
    adata.obs["dose"] = np.arange(adata.n_obs) % 2 * 1.0
    cl.tl.soft_mode(adata, "day", n_plantings=0)
    return adata


@pytest.mark.parametrize("spell", [float, np.float32, int, "{:.1f}".format])
def test_a_stage_is_found_as_any_number(course, spell):
    def uses(label):
        dots = cl.pl.soft_mode(course, stage=label(2)).collections[0].get_offsets()[:, 1]
        path = cl.tl.trajectory(course, "day", root=label(3))["pseudotime"]
        genes = cl.tl.signalling_genes(course, "soft_mode", stage=label(1), n_resamples=2)
        ordered = cl.tl.sctc(course, early_stage=label(3), stage_key="day", copy=True)
        arms = {"control": label(1), "stage": label(2), "order": list(map(label, range(4)))}
        compared = cl.tl.compare_conditions(course, "day", "dose", copy=True, **arms)
        ratios = compared.uns["compare_conditions"]["stages"]["ratio"]
        return np.concatenate([dots, path, genes["score"], ordered.obs["sctc_cci"], ratios])

    np.testing.assert_allclose(uses(spell), uses(str), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("form", [np.array, pd.Index, pd.Series, tuple])
def test_an_array_does_for_a_list(course, form):
    def uses(form):
        adata = course.copy()
        adata.obs["time"] = adata.obs["day"] + np.linspace(0, 0.9, adata.n_obs)
        fates = {"fates": form(["fate A", "fate B"]), "fate_key": "kind"}
        cl.tl.cut_stages(adata, "time", n_stages=4, **fates)
        lists = {"order": form([0, 1, 2, 3]), "covariates": form(["dose", "depth"])}
        cl.tl.soft_mode(adata, "day", n_plantings=0, **fates, **lists)
        sizes = {"cells": form([30, 60]), "replicates": form([1, 2]), "n_stages": form([4, 5])}
        return [adata.obs, cl.tl.plan(adata, **sizes)[0]]

    for found, expected in zip(uses(form), uses(list), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("spelling", ["%.2f", "%g", "%.1e"])
def test_a_covariate_is_a_number_however_it_was_written(course, tmp_path, spelling):
    scores = np.random.default_rng(0).choice([0, 0.1, 0.25, 1, 1.5], course.n_obs)
    course.obs[["day"]].assign(score=scores).to_csv(tmp_path / "a.csv", float_format=spelling)
    AnnData(course.X, course.obs[[]], course.var[[]]).write_h5ad(tmp_path / "a.h5ad")
    adata = cl.read(tmp_path / "a.h5ad", obs=tmp_path / "a.csv")
    adata.obs["number"] = scores
    found = [
        cl.tl.soft_mode(adata, "day", covariates=name, n_plantings=0, copy=True)
        for name in ("score", "number")
    ]
    np.testing.assert_allclose(*(each.uns["soft_mode"]["stages"]["score"] for each in found))


def cellrank(columns):
    """As it is after a file: the probabilities have no names, and are in any order."""
    weights = {"Alpha": [1, 0, 0.1, 0.7], "Beta": [0, 1, 0.9, 0.3], "Both": [1, 1, 0.5, 0.2]}
    obs = pd.DataFrame({"term_states_fwd": pd.Categorical(["Alpha", "Beta", "Delta", None])})
    return AnnData(
        obs=obs.rename(index=str), obsm={"lineages_fwd": np.array([weights[n] for n in columns]).T}
    )


@pytest.mark.parametrize("columns", [["Alpha", "Beta"], ["Beta", "Alpha"]])
@pytest.mark.parametrize("cells", [[0, 1, 2, 3], [0, 1, 3]])
def test_cellranks_fates_are_never_swapped(columns, cells):
    weights = gate.fate_weights(cellrank(columns)[cells].copy(), ["Alpha", "Beta"], "lineages_fwd")
    assert weights[-1].tolist() == [0.7, 0.3]


def test_nor_are_they_guessed():
    for adata in (cellrank(["Beta", "Alpha"])[1:].copy(), cellrank(["Both", "Beta"])):
        with pytest.raises(InputError, match="must name two of"):
            gate.fate_weights(adata, ["Alpha", "Beta"], "lineages_fwd")


def test_in_memory_their_own_names_count():
    class Lineage(np.ndarray):
        names = np.array(["Beta", "Alpha"])

    adata = cellrank(["Beta", "Alpha"])
    adata.obsm["lineages_fwd"] = adata.obsm["lineages_fwd"].view(Lineage)
    del adata.obs["term_states_fwd"]
    assert gate.fate_weights(adata, ["Alpha", "Beta"], "lineages_fwd")[-1].tolist() == [0.7, 0.3]


@pytest.mark.parametrize("mark", ".,")
def test_a_covariate_in_thousands_is_not_taken_for_decimals(course, tmp_path, mark):
    depths = [f"{900 + 7 * n:,}".replace(",", mark) for n in range(course.n_obs)]
    course.obs[["day"]].assign(reads=depths).to_csv(tmp_path / "cells.csv", sep=";")
    course.write_h5ad(tmp_path / "cells.h5ad")
    adata = cl.read(tmp_path / "cells.h5ad", obs=tmp_path / "cells.csv")
    assert adata.obs["reads"].tolist() == depths
    with pytest.raises(cl.errors.InputError, match="numbers as numbers"):
        cl.tl.soft_mode(adata, "day", covariates="reads")
