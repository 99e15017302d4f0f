import anndata
import numpy as np
import pandas as pd
import pytest

from critlab import gate
from critlab.errors import InputError


def ordered(labels, order=None):
    obs = pd.DataFrame({"stage": labels}, index=[f"c{i}" for i in range(len(labels))])
    return gate.stages(anndata.AnnData(obs=obs), "stage", order)


@pytest.mark.parametrize(
    "labels",
    [
        ["D1", "D2", "D10"],
        ["E9.5", "E10.25", "E10.5", "P0", "P7"],
        ["4hpf", "18hpf", "2dpf"],
        ["0", "30min", "12 h", "1d", "Day 3", "2 weeks"],
        ["-0.5", "-0.001", "0", "0.02"],
        ["d-2", "d-1", "d0", "d1"],
        ["day-1", "day-3", "day-12"],
        ["2-cell", "4-cell", "16-cell"],
        ["T_2", "T_10"],
        ["E9,5", "E10,5"],
        ["E9_5", "E10", "E10_25", "E10_5"],
        ["E9p5", "E10p5"],
        ["5E-01", "2.0E+00", "1.05E+01"],
        ["Carnegie stage 9", "Carnegie stage 10"],
        ["liver_d2", "liver_d10"],
        ["t0", "6h", "2dpi"],
        ["PCW7", "9 wpc", "PCW12"],
        ["GW9", "GW10"],
        ["24hpf", "5dpf", "3mo"],
    ],
)
def test_times_are_ordered_by_time(labels):
    found = ordered(labels[::-1])
    assert found.labels == labels
    assert found.codes.tolist() == list(range(len(labels)))[::-1]


def test_numbers_with_a_gap_become_plain_text():
    found = ordered([24.0, np.nan, 6.0])
    assert (found.labels, found.codes.tolist()) == (["6", "24"], [1, -1, 0])
    assert ordered(np.float32([10.1, 9.5])).labels == ["9.5", "10.1"]


@pytest.mark.parametrize("kind", [np.int32, float, str, pd.Categorical])
def test_the_missing_integer_of_r_is_missing(kind):
    days = [2, -(2**31), 0]
    days = kind(days) if kind is pd.Categorical else np.array(days).astype(kind)
    assert ordered(days).codes.tolist() == [1, -1, 0]
    adata = anndata.AnnData(obs=pd.DataFrame({"day": days}, list("abc")))
    np.testing.assert_array_equal(gate.times_of(adata, "day"), [2, np.nan, 0])


def test_a_number_finds_its_label_however_it_is_spelt():
    assert [gate.find_label("stage", given, ["0.50", "3"]) for given in (0.5, 3.0, "3.0")] == [
        "0.50",
        "3",
        "3",
    ]
    assert gate.find_label("stage", "1.10", ["1.1", "1.10"]) == "1.10"
    with pytest.raises(InputError, match="not known"):
        gate.find_label("stage", "1.100", ["1.1", "1.10"])


def test_blanks_are_missing_and_spaces_do_not_count():
    assert ordered(["d1", " d1 ", "", "d0"]).codes.tolist() == [1, 1, -1, 0]


def test_an_ordered_categorical_is_kept_unless_it_is_only_alphabetical():
    names = ["stem", "progenitor", "neuron"]
    assert ordered(pd.Categorical(names, names, ordered=True)).labels == names
    assert ordered(pd.Categorical(["D10", "D2"], ordered=True)).labels == ["D2", "D10"]
    carnegie = ["Carnegie stage 9", "Carnegie stage 10"]
    for meant in (carnegie, ["1_stem", "2_mid", "3_end"], ["C1", "C2", "C3"], ["Normal", "Tumour"]):
        assert ordered(pd.Categorical(meant, ordered=True)).labels == meant


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["ipsc", "de"], "no time order"),
        (["cluster1", "cluster2"], "no time order"),
        (["E14.5", "Adult"], "no time order"),
        (["PCW7", "GW10", "PCW9"], "one clock"),
        (["GW20", "3mo"], "one clock"),
        (["GW20", "P0"], "one clock"),
        (["5dpf", "1dpi"], "one clock"),
        (["pre 2d", "post 1d"], "one clock"),
        (["E12d", "P3d"], "one clock"),
        (["ctrl_d2", "drug_d4"], "one clock"),
        (["500min", "1,000min"], "one clock"),
        (pd.Categorical(["early", "mid", "late"], ordered=True), "alphabetical"),
        (pd.Categorical(["E14.5", "P0", "Adult"], ordered=True), "alphabetical"),
        (pd.Categorical(["stage V", "stage IX", "stage X"], ordered=True), "alphabetical"),
        (pd.Categorical(["passage 9 x", "passage 10 x"], ordered=True), "alphabetical"),
        (["d1_1", "d1_2", "d2_1"], "no time order"),
        (["d0", "d2", "Doublet", "Negative"], "remove the cells"),
        (["24h", "1d"], "same time"),
        (np.linspace(0, 1, 50), "continuous"),
        ([None, None], "No cell has a label"),
    ],
)
def test_what_carries_no_order_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        ordered(labels)


def test_order_must_name_every_stage_once():
    assert ordered([1, 2], order=[2, 1]).labels == ["2", "1"]
    for order in (["a"], ["a", "b", "c"], ["a", "a", "b"]):
        with pytest.raises(InputError, match="each stage"):
            ordered(["a", "b"], order)
