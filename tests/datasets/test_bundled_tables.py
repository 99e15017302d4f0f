import hashlib
import json

import numpy as np
import pytest

import critlab as cl
from critlab._tables import RESOURCES
from critlab.errors import InputError


def test_files_are_the_ones_that_their_provenance_describes():
    sources = json.loads((RESOURCES / "sources.json").read_text(encoding="utf-8"))
    recorded = {}
    for source in sources.values():
        assert all(source[key] for key in ("source", "version", "licence", "citation"))
        recorded |= source["sha256"]
    tables = [*RESOURCES.glob("*.gz"), *RESOURCES.glob("*.npz")]
    assert {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in tables} == recorded
    assert sum(f.stat().st_size for f in tables) < 25e6


def test_myoblasts():
    adata = cl.datasets.myoblasts()
    assert adata.shape == (271, 14_887)
    assert adata.var_names.is_unique
    assert adata.obs["stage"].cat.ordered
    assert adata.obs["stage"].value_counts(sort=False).tolist() == [69, 74, 79, 49]
    assert ((adata.X > 1).sum(axis=0) >= 10).all()
    # Two entries of HSMM_expr_matrix.
    np.testing.assert_allclose(adata["T0_CT_A01", ["TSPAN6", "DPM1"]].X, [[21.9844, 40.0597]])
    assert adata.var.loc["SEPTIN7", "original_symbol"] == "SEPT7"
    assert adata.uns["critlab"]["scale"] == "linear"


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_each_edge_is_listed_once(species):
    edges = cl.datasets.network(species)
    assert (edges["source"] < edges["target"]).all()
    assert not edges.duplicated().any()


def test_network_sizes_and_restored_hubs():
    mouse, human = cl.datasets.network("mouse"), cl.datasets.network("human")
    assert (len({*mouse["source"], *mouse["target"]}), len(mouse)) == (12_949, 122_042)
    genes = {*human["source"], *human["target"]}
    assert {"CDC42", "POLR2A", "MYD88"} <= genes
    assert 14_115 + 80 < len(genes) < 14_115 + 100
    assert len(human) > 156_186


@pytest.mark.parametrize(
    ("species", "pairs", "tp53"),
    [
        ("mouse", 22_766, "Trp53"),
        ("macaque", 17_883, "TP53"),
        ("zebrafish", 20_629, "tp53"),
        ("fly", 12_662, "p53"),
    ],
)
def test_orthologues(species, pairs, tp53):
    table = cl.datasets.orthologues(species)
    assert len(table) == pairs
    assert table["support"].min() == 3
    assert (table[["symbol", "human_symbol"]] != "").all(axis=None)
    assert tp53 in table.loc[table["human_symbol"] == "TP53", "symbol"].tolist()
    ids = cl.datasets.gene_ids(species)
    assert ids["ensembl"].is_unique
    assert tp53 in ids["symbol"].tolist()


@pytest.mark.parametrize(
    ("collection", "size"),
    {"go_bp": 7658, "reactome": 1615, "wikipathways": 664, "hallmark": 50, "mirna": 2377}.items(),
)
def test_gene_set_collections(collection, size):
    assert len(cl.datasets.gene_sets(collection)) == size


def test_mouse_sets_are_translated_and_not_just_recased():
    assert "Trp53" in cl.datasets.gene_sets("hallmark", "mouse")["HALLMARK_P53_PATHWAY"]
    cycle = cl.datasets.cell_cycle_genes("mouse")
    assert {"Mki67", "Pcna", "Top2a"} <= set(cycle)
    assert "Alb" not in cycle


def test_a_callers_changes_do_not_reach_the_next_caller():
    edges = cl.datasets.network()
    edges.iloc[0, 0] = "changed"
    cl.datasets.gene_sets("hallmark")["HALLMARK_HYPOXIA"].clear()
    adata = cl.datasets.myoblasts()
    adata.obs["hours"] = -1
    assert cl.datasets.network().iloc[0, 0] == "A1BG"
    assert len(cl.datasets.gene_sets("hallmark")["HALLMARK_HYPOXIA"]) == 200
    assert cl.datasets.myoblasts().obs["hours"].min() == 0


def test_unknown_choices_list_the_valid_ones():
    with pytest.raises(InputError, match="'reactome'"):
        cl.datasets.gene_sets("kegg")
    with pytest.raises(InputError, match="'mouse'"):
        cl.datasets.network("zebrafish")
    with pytest.raises(InputError, match="'yang2017'"):
        cl.datasets.load("catalogue")


def test_the_references_are_small_and_hold_only_names_of_genes():
    table = cl.datasets.potency_references()
    assert (RESOURCES / "potency_references.tsv.gz").stat().st_size < 2e6
    assert table["kind"].value_counts().to_dict() == {
        "markers": 25,
        "dataset": 22,
        "mature types": 2,
    }
    for early, late in table[["early", "late"]].to_numpy():
        assert early and late and not {*early.split()} & {*late.split()}
    epidermis = table.loc["epidermis, Joost 2016"]
    assert "KRT14" in epidermis["early"].split() and "ALOX12B" in epidermis["late"].split()
