"""A table that is read in many pieces gives what pandas gives from the whole."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import critlab as cl
from critlab.errors import InputError
from critlab.reading import _open, _sources, _storage

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.poisson(RNG.choice([0.02, 0.3], (300, 1)), (300, 50)))
COUNTS = COUNTS.add_prefix("c").add_prefix("g", axis=0).rename_axis("gene")
COUNTS.iloc[[100, 200], 3] = 300, 70_000  # too large for one byte, and for two


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(_sources, "CHUNK_ENTRIES", 1)
    monkeypatch.setattr(_storage, "DENSE_UP_TO", 0)

    def write_and_read(text, **options):
        (tmp_path / "a.csv").write_text(text)
        return cl.read(tmp_path / "a.csv", **options)

    return write_and_read


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("table", "is_sparse", "dtype"),
    [
        (COUNTS, True, "float32"),
        (COUNTS + 1, False, "float32"),
        (COUNTS * (2**24 + 1), True, "float64"),
        (COUNTS / 7, True, "float64"),
        (-COUNTS.mask(COUNTS == 2), True, "float32"),
    ],
)
def test_values_are_exact(read, table, is_sparse, dtype, turned):
    adata = read(table.T.to_csv(index_label="cell") if turned else table.to_csv(), annotations=[])
    assert (sparse.issparse(adata.X), adata.X.dtype) == (is_sparse, dtype)
    assert not is_sparse or (adata.X.format == "csr" and adata.X.has_canonical_format)
    np.testing.assert_array_equal(adata.to_df(), table.T)
    assert [list(axis) for axis in adata.to_df().axes] == [list(axis) for axis in table.T.axes]


@pytest.mark.parametrize("blank", ["", "NA"])
def test_annotations_that_begin_late(read, blank):
    table = COUNTS.assign(remark=[blank] * 250 + ["1.10", "checked", "odd"] + [""] * 47)
    adata = read("# a line of the script\n" * 70 + table.to_csv() + "day" + ",007" * 50 + "\n")
    np.testing.assert_array_equal(adata.X.toarray(), COUNTS.T)
    assert adata.var["remark"][250:].dropna().to_dict() == {
        "g250": "1.10",
        "g251": "checked",
        "g252": "odd",
    }
    assert set(adata.obs["day"]) == {"007"}


def test_a_late_number_settles_the_decimal_mark(read):
    text = "gene;c1\nACTB;1,234\n" + "MYOG;0\n" * 200
    assert read(text + "CDK1;2,5\n").X[0, 0] == 1.234
    assert read(text + "CDK1;2.5\n").X[0, 0] == 1234
    with pytest.raises(InputError, match="Cannot tell how numbers are written"):
        read(text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("late" + ",0" * 51, "no name, in row 'late'"),
        ("late" + ",0" * 49, "line of 'late' has 50 of the 51"),
        ("late,x" + ",0" * 49, "'x' in row 'late', column 'c0' is not a number"),
    ],
)
def test_a_late_fault(read, line, message):
    with pytest.raises(InputError, match=message):
        read(f"{COUNTS.to_csv()}{line}\n")


@pytest.mark.parametrize("row", [99, 100, 101, 200])
@pytest.mark.parametrize("extra", [",0", ",0,0"])
def test_a_long_row_is_refused_wherever_a_chunk_begins(read, row, extra):
    lines = COUNTS.to_csv().splitlines()
    lines[row] += extra
    with pytest.raises(InputError, match="no name|too long"):
        read("\n".join(lines))


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_rows_stay_in_step_past_blank_lines_and_quoted_line_ends(read, separator):
    table = COUNTS.assign(remark=["two\nlines", "one"] * 150)
    text = table.to_csv(sep=separator).replace("\ng7", "\n\n \ng7")
    adata = read(text + separator.join(["day", *["007"] * 50]) + "\n")
    np.testing.assert_array_equal(adata.X.toarray(), COUNTS.T)
    assert set(adata.obs["day"]) == {"007"} and list(adata.var_names) == list(COUNTS.index)


def test_the_progress_bar_follows_the_file(read, monkeypatch):
    shown, tqdm = io.StringIO(), _open.tqdm
    at_once = {"file": shown, "disable": False, "delay": 0, "mininterval": 0, "miniters": 1}
    monkeypatch.setattr(_open, "tqdm", lambda **options: tqdm(**options | at_once))
    read(COUNTS.to_csv())
    assert "a.csv: 100%" in shown.getvalue()
