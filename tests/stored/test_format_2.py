"""Results that were stored in format 2 open in every later release.

results_v2.h5ad was written by release 0.2.0 (commit 8bc4439, which called itself 0.1.0), and must
never be written again. It is the report's results for two simulated arms, of which the control
forks after t2. A named lineage and published SCTC were added to it.
"""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import critlab as cl
from critlab import _results

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")
FILE = Path(__file__).with_name("results_v2.h5ad")
KEYS = ["compare_conditions", "soft_mode", "ccne", "sctc", "published", "cut_stage", "lineage"]


@pytest.fixture
def old():
    return cl.read(FILE)


def test_they_open_whole_and_still_describe_their_cells(old):
    plain = anndata.read_h5ad(FILE)
    pd.testing.assert_frame_equal(old.obs, plain.obs)
    pd.testing.assert_frame_equal(old.var, plain.var)
    for key in KEYS:
        assert _results.read(old, key, plain.uns[key]["kind"])["params"]
        assert old.uns[key]["format_version"] == 2


def test_results_own_their_slots_and_no_others(old):
    for key in KEYS:
        _results.clear(old, key)
    simulated = ["stage", "batch", "state", "depth", "kind", "arm"]
    assert list(old.obs) == [*simulated, "stage_in_arm", "time", "A", "B"]
    assert not [*old.obsm, *old.varm, *filter(None, old.layers)]


@pytest.mark.parametrize("key", ["ccne", "soft_mode", "lineage"])
def test_stage_curves_are_drawn_as_stored(old, key):
    curve = cl.pl.stages(old, key).lines[0].get_ydata()
    np.testing.assert_array_equal(curve, old.uns[key]["stages"]["score"])


def test_the_other_plots_are_drawn(old):
    plots = [cl.pl.soft_mode(old), cl.pl.soft_mode(old, key="lineage"), *cl.pl.samples(old)]
    plots += [*cl.pl.compare_conditions(old), cl.pl.cut_stages(old)]
    plots += [cl.pl.pseudotime(old, "stage", key) for key in ("sctc", "published")]
    assert all(ax.has_data() for ax in plots)


def test_analyses_go_on_from_them(old):
    genes = cl.tl.event_genes(old, "lineage").head(20)
    sides = old.var["loading"][genes.index].groupby(genes["fate"]).unique()
    assert sorted(map(list, sides)) == [[-1], [1]]  # the simulated module, parted by its signs
    found = cl.tl.signalling_genes(old, stage="t2", network=old.uns["network"], n_resamples=3)
    assert found["score"].tolist() == old.varm["ccne"]["t2"].nlargest(len(found)).tolist()
    assert cl.tl.plan(old, n_trials=2)[0]["power"].between(0, 1).all()
