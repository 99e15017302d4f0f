import anndata
import numpy as np
import pandas as pd
import pytest
from potency_data import tissue
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning
from critlab.methods import axes, direction

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")


def follows(adata, score="sctc_pseudotime", truth="time"):
    return adata.obs[score].corr(adata.obs[truth], method="spearman")


def test_a_known_hierarchy_sets_the_direction_and_is_named():
    adata = tissue()
    cl.tl.sctc(adata)
    result = adata.uns["sctc"]
    assert follows(adata) > 0.95
    assert (result["decided_by"], result["strength"]) == ("references", "strong")
    assert "(duodenum markers" in result["summary"]


@pytest.mark.parametrize("species", ["mouse", "zebrafish", "fly", "worm"])
def test_other_species_are_oriented_through_their_orthologues(species):
    pairs = cl.datasets.orthologues(species).sort_values("support")
    names = pairs.drop_duplicates("symbol", keep="last").groupby("human_symbol")["ensembl"].last()
    adata = tissue()
    adata.var_names = [names.get(gene) or f"own{i}" for i, gene in enumerate(adata.var_names)]
    cl.tl.sctc(adata)
    assert adata.uns["sctc"]["params"]["species"] == species
    assert follows(adata) > 0.95


@pytest.mark.parametrize(
    ("options", "first_axis"),
    [
        ({"other": 1.2}, "a lineage"),
        ({"other": 1.0}, "a tie"),
        ({"other": 2.0, "two_groups": True}, "a batch that nobody named"),
    ],
)
@pytest.mark.parametrize("early", [{}, {"early_stage": "d0"}])
def test_a_later_axis_is_used_where_the_first_is_something_else(options, first_axis, early):
    adata = tissue(**options)
    cl.tl.sctc(adata, **early)
    assert first_axis == "a tie" or abs(follows(adata, "sctc_axis", "other")) > 0.8
    assert follows(adata) > 0.9


def test_named_batches_do_not_hide_the_hierarchy():
    adata = tissue(other=3.0)
    adata.obs["run"] = pd.cut(adata.obs["other"], 8).cat.codes
    cl.tl.sctc(adata)
    assert not adata.uns["sctc"]["decided"]
    cl.tl.sctc(adata, batch_key="run")
    assert follows(adata) > 0.9 and "mainly follows axis" in adata.uns["sctc"]["notes"]


def test_mature_blood_types_get_no_ordering():
    adata = tissue("lymphoid and myeloid blood")
    with pytest.warns(CritlabWarning, match="no ordering: the cells differ as mature types"):
        cl.tl.sctc(adata)
    assert adata.obs["sctc_pseudotime"].isna().all()


def test_early_cells_overrule_the_references_and_say_so():
    adata = tissue()
    cl.tl.sctc(adata, early_stage="d2")
    assert follows(adata) < -0.95
    assert adata.uns["sctc"]["decided_by"] == "early cells"
    assert "overruled" in adata.uns["sctc"]["notes"]


def test_the_published_rule_is_warned_against_but_unchanged():
    for ends in [(-1, 1), (1, -1)]:
        adata = tissue(ends=ends)
        cl.tl.sctc(adata, method="published")
        is_backwards = follows(adata) * ends[1] < 0
        assert ("probably backwards" in adata.uns["sctc"]["summary"]) == is_backwards
        assert follows(adata, "sctc_cci", "sctc_axis") == pytest.approx(1)


def test_a_loaded_dataset_is_not_judged_by_its_own_study():
    own, adata = "myoblasts, Trapnell 2014", cl.datasets.myoblasts()
    merged = cl.tl.merge_datasets({"a": adata[:100], "b": adata[100:]})
    for data in (adata, merged):
        assert own not in cl.tl.sctc(data, copy=True).uns["sctc"]["evidence"].index
    del adata.uns["critlab"]["dataset"]
    assert cl.tl.sctc(adata, copy=True).uns["sctc"]["evidence"]["vote"].idxmax() == own


def test_the_mixture_owes_nothing_to_order_format_or_seed(tmp_path):
    adata, rng = tissue(other=1.0), np.random.default_rng(0)
    other = adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)].copy()
    other.X = sparse.csc_array(other.X)
    cl.tl.sctc(adata)
    cl.tl.sctc(other, rng=5)
    np.testing.assert_allclose(other.obs["sctc_cci"].sort_index(), adata.obs["sctc_cci"], atol=1e-4)
    adata.write_h5ad(tmp_path / "a.h5ad")
    again = anndata.read_h5ad(tmp_path / "a.h5ad").uns["sctc"]
    for table in ("axes", "evidence"):
        pd.testing.assert_frame_equal(again[table], adata.uns["sctc"][table])


def test_the_axes_are_the_eigenvectors_of_the_walk():
    m = np.log1p(tissue(other=1.2, n=60).X)

    def round_trip(weights, v):
        return m.T @ (weights[:, None] * (m @ v))

    found = axes.find_axes(m, np.ones(60, bool), round_trip, 0, 8, None)
    walk = (m / m.sum(axis=1, keepdims=True)) @ (m / m.sum(axis=0)).T
    expected = np.sort(np.linalg.eigvals(walk).real)[::-1][1:10]
    np.testing.assert_allclose(found.eigenvalues, expected, atol=1e-3 * expected[0])
    residuals = np.abs(walk @ found.cells - found.cells * expected[:8]) / expected[0]
    assert residuals[:, 0].max() < 1e-8 and residuals[:, 1].max() < 1e-4 and residuals.max() < 1e-2
    trends = m.T @ found.cells[:, :2] / np.sqrt(m.sum(axis=0))[:, None]
    np.testing.assert_allclose(found.genes[:, :2], trends, atol=1e-3)


def test_votes_and_support_by_hand():
    """Along one axis the trends have an SD of 2, so each mean is halved."""
    names = ["both ends", "one end", "against", "mature"]
    references = pd.DataFrame({"n_genes": 9, "mature": [False, False, False, True]}, names)
    early, late = np.array([[[2.0], [3], [-0.8], [0.2]], [[1.4], [-1], [-0.4], [0.6]]])
    ends = direction.Ends(references, early, late, np.array([[4.0]]), 9)
    chosen = direction.by_references(ends, say=np.array([0.5]))
    assert chosen.evidence["vote"].tolist() == pytest.approx([0.7, 0, -0.2, -0.1])
    assert chosen.support == pytest.approx((0.7 - 0.2) * 0.5**2)


def test_the_best_cut_by_hand():
    assert axes.between_two_groups(np.array([0, 0, 5, np.nan])) == pytest.approx(1)
    assert axes.between_two_groups(np.array([0.0, 1, 2, 3])) == pytest.approx(1 / 1.25)
