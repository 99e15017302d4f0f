"""Results that were stored in format 1 open in every later release.

results_v1.h5ad was written by critlab 0.1.0 (commit 16063f3), and must never be written again.
It is the report's results for `cl.sim.time_course("branch", n_genes=90, module_size=24,
sizes=(30, 30, 44, 30), at=2, effect=4)`, to which a result of most other kinds was added.
"""

from pathlib import Path

import anndata
import numpy as np
import pytest

import critlab as cl
from critlab import _results
from critlab.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")
KINDS = {
    "ccne": "detector",
    "ic": "detector",
    "dnb": "detector",
    "soft_mode": "soft_mode",
    "sctc": "sctc",
    "published": "sctc",
    "published_orders": "complexity",
    "cytotrace": "cytotrace",
    "gene_count": "gene_count",
    "gene_space": "gene_space",
    "cut_stage": "cut_stages",
    "transfer": "transfer",
}


@pytest.fixture
def old():
    return cl.read(Path(__file__).with_name("results_v1.h5ad"))


def test_every_result_is_known_for_what_it_is(old):
    assert {key: _results.stored(old, key)["kind"] for key in KINDS} == KINDS
    assert all(old.uns[key]["format_version"] == 1 for key in KINDS)


def test_results_own_their_slots_and_no_others(old):
    for key in KINDS:
        _results.clear(old, key)
    assert list(old.obs) == ["stage", "batch", "state", "depth", "kind"]
    assert list(old.var) == ["module", "loading", "second_set", "cell_cycle"]
    assert sorted(old.uns) == ["critlab", "network", "truth"]
    assert not [*old.obsm, *old.varm, *filter(None, old.layers)]


@pytest.mark.parametrize("key", ["ccne", "soft_mode", "ic", "dnb"])
def test_stage_curves_are_drawn_as_stored(old, key):
    curve = cl.pl.stages(old, key).lines[0].get_ydata()
    np.testing.assert_array_equal(curve, old.uns[key]["stages"]["score"])


def test_the_other_plots_are_drawn(old):
    dots = cl.pl.soft_mode(old).collections[0].get_offsets()
    stored = old.obsm["soft_mode"]["t2"]
    np.testing.assert_allclose(dots[:, 1], stored - stored[old.obs["stage"] == "t2"].mean())
    plots = [cl.pl.pseudotime(old, "stage", key) for key in ("published", "cytotrace", "transfer")]
    plots += [cl.pl.direction(old), cl.pl.cut_stages(old), cl.pl.order_agreement(old, "published")]
    plots += [cl.pl.complexity(old, "stage", key="published")]
    plots += [cl.pl.diversity_complexity(old, "stage", key="published")]
    plots += [cl.pl.degree_against(old, "gene_count", "stage")]
    assert all(ax.has_data() for ax in plots)


@pytest.mark.parametrize("key", ["ccne", "soft_mode"])
def test_analyses_go_on_from_them(old, key):
    network = old.uns["network"]
    genes = cl.tl.signalling_genes(old, key, stage="t2", network=network, n_resamples=3)
    assert genes["score"].tolist() == old.varm[key]["t2"].nlargest(len(genes)).tolist()
    assert genes["stability"].between(0, 1).all()


def test_they_are_replaced_by_a_rerun_and_saved_again(old, tmp_path):
    cl.tl.soft_mode(old, "stage")
    cl.tl.sctc(old, method="published", key_added="published")
    assert "published_orders" not in old.obsm
    old.write_h5ad(tmp_path / "again.h5ad")
    assert cl.pl.stages(anndata.read_h5ad(tmp_path / "again.h5ad"), "ccne").has_data()


@pytest.mark.parametrize("plot", [cl.pl.stages, cl.pl.direction, cl.pl.cut_stages])
def test_a_subset_of_them_is_refused(old, plot):
    with pytest.raises(InputError, match="cells.*have changed"):
        plot(old[:60].copy())
