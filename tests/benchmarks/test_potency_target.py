import hierarchies
import pandas as pd
import potency
import pytest

import critlab as cl
from critlab.methods import direction

pytestmark = pytest.mark.filterwarnings("ignore::critlab.errors.CritlabWarning")

# From CellRank 2.0.7's CytoTRACEKernel on the same values, with 30 neighbours on 30 components.
CELLRANK = {
    "myoblasts": -0.33,
    "yang2017": 0.84,
    "camp2017": 0.91,
    "camp2015": -0.44,
    "pancreas2019": 0.66,
    "testis_mouse": 0.87,
    "treutlein2014": 0.93,
    "yan2013": 0.95,
    "goolam2016": 0.87,
}
STORED = pd.read_csv(potency.FOLDER / "potency.csv", index_col="dataset")


@pytest.fixture
def outside_data_cached(dataset):
    for name in [*CELLRANK, "deng2014", "treutlein2016", "colorectal"]:
        dataset(name)
    folder = cl.datasets.cache_folder()
    if not all((folder / name).exists() for name in hierarchies.outside_data.FILES.index):
        pytest.skip("python tests/benchmarks/potency.py downloads the benchmark's datasets")


def test_the_left_out_figures_meet_their_targets():
    table = STORED.loc[list(hierarchies.HIERARCHIES)]
    assert table["sctc"].mean() >= 0.6 and table["named"].mean() >= 0.75
    assert (table["strength"] == "none").mean() <= 1 / 5
    assert (table["named_strength"] != "none").all()
    assert table.query("strength == 'strong'")["sctc"].min() > 0
    assert table["cytotrace"][list(CELLRANK)].to_dict() == pytest.approx(CELLRANK, abs=0.01)
    assert (table.loc[["camp2015", "pancreas2019"], "published"] < -0.9).all()


@pytest.mark.parametrize(("score", "strength"), [("sctc", "strength"), ("named", "named_strength")])
def test_strong_support_is_right_19_times_in_20(score, strength):
    cases = pd.concat([STORED, pd.read_csv(potency.FOLDER / "potency_pieces.csv")])
    strong = cases.loc[cases[strength] == "strong", score]
    assert len(strong) >= 10 and (strong > 0.3).mean() >= 0.95


def test_the_shipped_constants_are_those_chosen_on_all_studies():
    chosen = potency.settings_without("none")
    assert chosen.pop("genes_per_end") == hierarchies.GENES_PER_END
    assert chosen == {name: getattr(direction, name) for name in chosen}


@pytest.mark.slow
@pytest.mark.usefixtures("outside_data_cached")
@pytest.mark.parametrize("name", hierarchies.HIERARCHIES)
def test_the_stored_figures_and_bundled_genes_are_current(name):
    adata, stored = hierarchies.load(name), STORED.loc[name]
    own = cl.datasets.potency_references().loc[hierarchies.HIERARCHIES[name]]
    assert hierarchies.end_genes(adata) == own[["early", "late"]].to_dict()
    assert potency.correlation(adata, cl.tl.sctc) == pytest.approx(stored["as_shipped"], abs=0.01)
    assert adata.uns["score"]["strength"] != "strong" or stored["as_shipped"] > 0.3
    named = potency.correlation(adata, cl.tl.sctc, early_stage=adata.obs["stage"].min())
    assert named == pytest.approx(stored["named"], abs=0.01)
    if name in CELLRANK:
        assert potency.correlation(adata, cl.tl.cytotrace) == pytest.approx(
            CELLRANK[name], abs=0.01
        )


@pytest.mark.slow
@pytest.mark.usefixtures("outside_data_cached")
@pytest.mark.parametrize(
    "name",
    [
        *hierarchies.GUARDS,
        "blood, 10x Genomics",
        "mature zebrafish blood",
        "shuffled values, cortex",
        "shuffled names, lung",
    ],
)
def test_cells_that_are_no_series_get_no_ordering(name):
    adata = (hierarchies.GUARDS | hierarchies.NO_SERIES)[name]()
    assert not cl.tl.sctc(adata, copy=True).uns["sctc"]["decided"]


@pytest.mark.parametrize(("name", "expected"), [("treutlein2014", 0.82), ("camp2017", 0.92)])
def test_cytotrace_matches_cellrank_on_values_normalised_afresh(dataset, name, expected):
    adata = dataset(name)
    adata.X = 2 ** adata.to_df().to_numpy(float) - 1
    cl.tl.cytotrace(adata, scale="linear")
    assert cl.tl.stage_correlation(adata, "stage", "cytotrace") == pytest.approx(expected, abs=0.01)


def test_the_authors_figure_on_their_neurons(dataset):
    adata = dataset("gse102066")
    cl.tl.sctc(adata, method="published")
    assert cl.tl.stage_correlation(adata, "stage") == pytest.approx(0.84885, abs=1e-5)
