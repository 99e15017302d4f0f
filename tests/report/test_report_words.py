"""The report's sentences against the files that it writes, over many courses."""

import re
from functools import cache

import follow_up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import critlab as cl
from critlab import report
from critlab.errors import InputError
from critlab.report import figures, tables, words

SCENARIOS = ["fold", "branch", "no_change", "drift", "jump", "shallow", "second_type", "batch"]
WORDS = [words.findings, words.details, words.genes, words.conditions, words.verdicts]
WORDS += [words.next_steps, words.potential, words.complex_genes, words.methods]
TABLES = [tables.samples, tables.genes, tables.terms, tables.conditions, tables.verdicts]


def analysed(adata, folder, loading=None, **options):
    """The analysis, each block's text by name, and the files."""
    if "network" in adata.uns:
        adata.uns.pop("network").to_csv(folder / "network.csv", index=False)
        options["network"] = str(folder / "network.csv")
    adata.write_h5ad(folder / "in.h5ad")
    found = report.analyse(report.load(str(folder / "in.h5ad"), **loading or {}), **options)
    found.save(folder / "out")
    text = {block.__name__: repr(block(found)) for block in WORDS}
    text |= {f"{block.__name__} table": repr(block(found)) for block in TABLES}
    files = {n: pd.read_csv(folder / "out" / f"{n}.csv", index_col=0) for n in ["stages", "genes"]}
    return found, text, files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "effect", "batch"), [(0, 3, None), (1, 1.8, "batch"), (2, 6, None)]
)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_sentence_agrees_with_the_tables(scenario, seed, effect, batch, tmp_path):
    sizes, at = (60, 60, 60, 80, 60), 1 + seed
    adata = cl.sim.time_course(scenario, n_genes=200, sizes=sizes, at=at, effect=effect, rng=seed)
    if not batch:
        del adata.obs["batch"]
    found, text, files = analysed(adata, tmp_path, seed=seed, batch=batch)
    stages, genes, opening = files["stages"], files["genes"], text["findings"]
    mode, ccne = (list(stages.index[stages[c]]) for c in ["soft_mode_critical", "critical"])
    is_split = stages["soft_mode_verdict"].eq("split")

    assert len(re.findall(r"\.( |$)", opening)) == 2
    assert (
        sorted(re.findall(r"(?:[Ss]tage |critical stage at )(t\d)(?! is wider)", opening)) == mode
    )
    assert ("have forked" in opening) == is_split.any()
    assert ("no tipping point" in opening) == (not mode and not is_split.any())
    about_ccne = opening.partition("; CCNE ")[2]
    assert (mode if about_ccne == "agrees." else re.findall(r"t\d", about_ccne)) == ccne
    assert re.findall(r"t\d", re.search("it calls (.*?) critical", text["details"])[1]) == ccne
    if mode:
        stage, *numbers = re.search(
            r"At (t\d) the cells are (\S+) .*\((\S+) to (\S+)\)", opening
        ).groups()
        row = stages.loc[stage, ["soft_mode_score", "soft_mode_ci_low", "soft_mode_ci_high"]]
        np.testing.assert_allclose(np.array(numbers, float), row.astype(float), atol=0.051)
        assert stages.loc[stage, "soft_mode_padj"] < 0.05

    given = {*stages["verdict"], *stages["soft_mode_verdict"]} - {"no rise", "not tested"}
    defined = re.findall(r"([A-Z][a-z ]+): ", text["verdicts"])
    assert {word.lower() for word in defined} == given
    assert found.verdicts()["soft mode padj"][is_split].isna().all()
    assert genes["signalling"].any() == bool(mode or ccne or is_split.any())
    assert ("Signalling genes" in text["methods"]) == genes["signalling"].any()
    assert ("Dark genes" in text["methods"]) == ("Dark genes" in text["genes"]) == bool(ccne)
    assert ("power" in text["next_steps"]) == bool(mode or is_split.any())
    assert bool(text["genes"]) == bool(text["genes table"])
    assert ("these cells only" in text["details"]) == (batch is None)
    n_samples = adata.obs.groupby(["stage", batch or "stage"], observed=True).ngroups
    assert len(text["samples table"].splitlines()) == 1 + n_samples
    assert not re.search(r"\bnan\b|None", " ".join(text.values()))


def test_the_methods_name_every_filter_and_choice(tmp_path):
    adata = follow_up.lineage(np.random.default_rng(0), "fork")
    adata.var_names = ["MT-CO1", *adata.var_names[1:]]
    adata.layers["umis"], adata.X = adata.X, None
    adata.obs["kept"] = np.where(np.arange(800) % 40, "yes", "no")
    adata.obs["lane"], adata.obs["age"] = np.arange(800) % 2, np.arange(800) % 7
    loading = {"select": {"kept": ["yes"]}, "max_mito": 90, "layer": "umis"}
    options = {"cut": 6, "fates": ["A", "B"], "batch": "lane", "covariates": ["age"], "seed": 7}
    _, text, files = analysed(adata, tmp_path, loading, stage="time", early_stage="C2", **options)
    for phrase in [
        "random seed 7",
        "layer umis",
        "kept is not yes (20 of 800)",
        "over 90% mitochondrial (0 of 800)",
        "pseudotime time was cut into 6",
        "fork into A and B",
        "samples (lane)",
        "adjusted for age",
        "the cells of C2",
    ]:
        assert phrase in text["methods"]
    stage, span = re.search(r"(C\d) \(time (.*?)\)", text["findings"]).groups()
    assert span == "{start:.3g} to {end:.3g}".format(**files["stages"].loc[stage])
    assert "Add a time point" not in text["next_steps"]


@pytest.mark.parametrize(
    ("control", "outcome"), [("control", "the event went"), ("treated", "an event appeared at t2")]
)
def test_conditions_are_not_pooled(control, outcome, tmp_path):
    adata = follow_up.two_arms(np.random.default_rng(0), effect=1, replicates=2)
    found, text, _ = analysed(adata, tmp_path, condition="arm", control=control, batch="batch")
    assert text["findings"].startswith("In the condition 'control', stage t2 is critical")
    assert outcome in text["findings"] and "no label" not in text["details"]
    assert set(adata.obs["arm"][found.adata.obs["soft_mode"].notna()]) == {"control"}
    assert f"Conditions (arm) were compared with {control}" in text["methods"]
    assert len(text["samples table"].splitlines()) == 1 + 5 * 4


def test_one_arm_keeps_the_order_that_was_given(tmp_path):
    adata, names = follow_up.two_arms(np.random.default_rng(0), replicates=1), list("abcde")
    adata.obs["stage"] = adata.obs["stage"].map(lambda label: names[int(label[1])])
    _, text, _ = analysed(adata, tmp_path, condition="arm", order=names)
    assert "stage c is critical" in text["findings"]


def test_an_embryo_gets_a_report_without_a_network(dataset, tmp_path):
    adata = dataset("guo2010")
    adata.var_names = [f"assay {name}" for name in adata.var_names]
    _, text, files = analysed(adata, tmp_path)
    assert text["findings"].startswith("By 32-cell the cells have forked")
    assert "critical stage at 16-cell" in text["findings"] and "forked again" in text["findings"]
    assert "CCNE could not be run" in text["details"] and "CCNE" not in text["methods"]
    directions = files["genes"]["direction"]
    assert directions["assay Cdx2"] != directions["assay Nanog"]


@cache
def myoblasts_by_id():
    adata = cl.datasets.myoblasts()[:, :4000].copy()
    ids = cl._tables.gene_ids("human").drop_duplicates("symbol").set_index("symbol").iloc[:, 0]
    adata = adata[:, adata.var_names.isin(ids.index)].copy()
    adata.var = pd.DataFrame(index=ids[adata.var_names].to_numpy())
    return adata


def test_genes_given_by_id_are_named_by_symbol(tmp_path):
    found, text, files = analysed(myoblasts_by_id().copy(), tmp_path)
    assert found.adata.var_names.str.startswith("ENSG").all() and text["complex_genes"]
    assert "ENSG" not in " ".join(text.values())
    assert not files["genes"]["symbol"].str.startswith("ENSG").any()


def test_one_stage_that_was_found_by_its_name_leaves_potential(tmp_path):
    adata = myoblasts_by_id().copy()
    adata.obs["stage"] = "E7"
    found, text, _ = analysed(adata, tmp_path)
    assert "potential alone" in text["findings"]
    figures.trends(found)
    assert len(plt.gcf().axes[0].get_yticklabels()) == 16


@pytest.mark.parametrize("form", ["X_umap", "tsne", "columns", "none"])
def test_the_users_embedding_is_found(form):
    adata, places = cl.sim.time_course(n_genes=200), np.random.default_rng(0).random((490, 2))
    adata.obsm["X_pca"] = places + 1
    if form == "columns":
        adata.obs[["UMAP_1", "UMAP_2"]] = places
    elif form != "none":
        adata.obsm[form] = places
    own = figures.own_embedding(adata)
    assert own is None if form == "none" else np.array_equal(own[1], places)


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"control": "a"}, "Add --condition"),
        ({"condition": "batch", "fates": ["a", "b"]}, "Use --select"),
    ],
)
def test_options_that_do_not_fit_together_are_explained(options, cure):
    with pytest.raises(InputError, match=cure):
        report.analyse(report.load(), **options)
