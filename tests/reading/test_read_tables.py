"""Each way of saving one table gives the same AnnData, or a message that settles the doubt."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

import critlab as cl
from critlab.errors import CritlabWarning, InputError

GENES = ["ACTB", "MYOG", "NA", "CDK1", "ACTB"]
CELLS = ["007", "NA", "1.10", "c 4"]
VALUES = np.array(
    [
        [0, 1234.5, 3, 0.1 + 0.2],
        [2, 0, 1e-7, 5],
        [7, 8, 0, 9.000000000000002],
        [0, 0, 4.25, 1],
        [6, 1, 0, 0],
    ]
)
CLEAN = pd.DataFrame(VALUES, index=pd.Index(GENES, name="gene"), columns=CELLS)
CSV = CLEAN.to_csv(lineterminator="\n")
BY_CELL = CLEAN.T.rename_axis(index="cell", columns=None)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="table.csv", **options):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return cl.read(tmp_path / name, **options)

    return write_and_read


def assert_clean(adata):
    assert list(adata.obs_names) == CELLS
    assert list(adata.var_names) == GENES
    np.testing.assert_array_equal(adata.X, VALUES.T)


def beside(table, **columns):
    return pd.concat([pd.DataFrame(columns, index=table.index), table], axis=1)


FORMS = {
    "clean": CSV,
    "tabs": CLEAN.to_csv(sep="\t"),
    "spaces": CLEAN.to_csv(sep=" ", index_label=False),
    "cells in rows": BY_CELL.to_csv(),
    "cells in rows under the wrong heading": BY_CELL.to_csv(index_label="gene"),
    "numpy's header": "# " + CLEAN.to_csv(sep=" "),
    "remarks above numpy's header": "# made by a script of our own today\n# "
    + CLEAN.to_csv(sep=" "),
    "a remark as wide as the header": "# counts from run number three\n" + CLEAN.to_csv(sep=" "),
    "a remark over a short header": "# counts from run three\n"
    + CLEAN.to_csv(sep=" ", index_label=False),
    "numpy's header, and text last": "# " + CLEAN.assign(note="x").to_csv(sep=" "),
    "a hash before the header": "#" + CSV,
    "no heading": CLEAN.to_csv(index_label=""),
    "short header": CLEAN.to_csv(sep="\t", index_label=False),
    "short header, cells in rows": BY_CELL.to_csv(sep="\t", index_label=False),
    "short header, row numbers": CLEAN.reset_index().to_csv(index_label=False),
    "row numbers": CLEAN.reset_index().to_csv(),
    "row numbers, cells in rows": BY_CELL.reset_index().to_csv(),
    "decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "decimal commas, cells in rows": BY_CELL.to_csv(sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "thousands": CSV.replace("1234.5", '"1,234.5"'),
    "byte-order mark": "\ufeff" + CSV,
    "windows": CSV.replace("\n", "\r\n"),
    "title": "Table S1; counts, all cells\n\n" + CSV,
    "padded title": "Table S1,,,,\nExported,today,,,\n,,,,\n" + CSV,
    "title as wide as a short header": "a,b,c,d\n" + CSV,
    "title over a short header": "Table S1\n" + CLEAN.to_csv(index_label=False),
    "empty rows": CSV.replace("\nMYOG", "\n\n,,,,\nMYOG") + ",,,,\n" * 300,
    "trailing separator": CSV.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CSV.splitlines()),
    "padding": CSV.replace(",", " , "),
    "annotated genes": beside(CLEAN, Length=range(900, 905), Chr=list("1X2Y3")).to_csv(),
    "entrez ids": beside(CLEAN, EntrezID=[60, 4656, 1, 983, 60]).to_csv(),
    "annotated cells": beside(BY_CELL, time=[0, 0, 2, 2], kind=list("abab")).to_csv(),
    "stage row": CSV.replace("\nACTB", "\nstage,d0,d0,d2,d2\nACTB", 1),
    "stage row on top": "stage,d0,d0,d2,d2\n" + CSV,
    "totals": CLEAN.assign(Total=CLEAN.sum(axis=1)).to_csv() + "Total,1,2,3,4,10\n",
    "htseq tallies": CSV + "__no_feature,100,200,300,400\n",
}


@pytest.mark.parametrize("name", ["table.csv", "table.TXT.gz"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form, name):
    assert_clean(read(FORMS[form], name))


def test_annotations_are_kept_and_survive_saving(read, tmp_path):
    table = beside(BY_CELL, time=[0, 0, 2, 2], stage=["1.10", "1.1", "007", "NA"], **{"a/b": "x"})
    read(table.to_csv()).write_h5ad(tmp_path / "saved.h5ad")
    obs = cl.read(tmp_path / "saved.h5ad").obs
    assert obs.to_dict("list") == {
        "time": [0, 0, 2, 2],
        "stage": ["1.10", "1.1", "007", np.nan],
        "a_b": ["x"] * 4,
    }


def test_symbols_are_preferred_and_ids_fill_their_gaps(read):
    text = "ID,Symbol,c1,c2\nENSG00000075624,ACTB,1,2\nENSG00000999999,,3,4\n"
    assert list(read(text).var_names) == ["ACTB", "ENSG00000999999"]
    assert list(read(text, gene_column="ID").var_names) == ["ENSG00000075624", "ENSG00000999999"]


def test_cells_without_names_keep_their_first_gene(read):
    adata = read("ACTB,MYOG,Hours\n1,2,0\n3,4,24\n")
    np.testing.assert_array_equal(adata.X, [[1, 2], [3, 4]])
    assert list(adata.obs["Hours"]) == [0, 24]


def test_orientation_is_asked_for_when_nothing_settles_it(read):
    text = ",C2,C3,C5\ng1,1,2,3\ng2,4,5,6\n"  # wells that are also complement genes
    with pytest.raises(InputError, match=r"genes_in=.*--genes-in"):
        read(text)
    assert read(text, genes_in="rows").shape == (3, 2)
    assert read(text, genes_in="columns").shape == (2, 3)
    assert read("gene" + text).shape == (3, 2)
    assert read(text, obs=pd.DataFrame({"day": [0, 1]}, index=["g1", "g2"])).shape == (2, 3)


@pytest.mark.parametrize(
    ("entry", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_ambiguous_numbers(read, entry, point, comma):
    text = f"gene;c1;c2\nACTB;{entry};0\nMYOG;1;2\n"
    with pytest.raises(InputError, match=r"decimal=.*--decimal"):
        read(text)
    assert read(text, decimal=".").X[0, 0] == point
    assert read(text, decimal=",").X[0, 0] == comma


def test_points_in_a_tab_separated_table_are_asked_about_only_among_whole_numbers(read):
    with pytest.raises(InputError, match="'1.590' could have a decimal mark or a thousands"):
        read("gene\tc1\tc2\nACTB\t1.590\t0\nMYOG\t12\t736\n")
    assert read("gene\tc1\tc2\nACTB\t1.590\t0\nMYOG\t12.000\t7.360\n").X[0, 0] == 1.59
    assert read("gene\tc1\tc2\ntime\t9.500\t10.500\nMYOG\t12\t736\n").X[0, 0] == 12


def test_numbers_under_an_unknown_name_are_not_taken_for_a_gene(read):
    text = beside(BY_CELL.drop(columns="NA"), dose=[1, 1, 5, 5]).to_csv()
    with pytest.raises(InputError, match=r"'dose'.*--annotation"):
        read(text)
    assert list(read(text, annotations=["dose"]).obs["dose"]) == [1, 1, 5, 5]
    assert "dose" in read(text, annotations=[]).var_names


def test_a_column_without_dropout_is_not_taken_for_a_cell(read):
    counts = np.random.default_rng(0).poisson(0.5, (100, 6))
    table = pd.DataFrame(counts).add_prefix("c").add_prefix("g", axis=0)
    table.insert(3, "hg38_bp", np.arange(100) + 500)
    with pytest.raises(InputError, match="'hg38_bp' is expression or an annotation"):
        read(table.to_csv(index_label="gene"))


def test_a_column_that_is_level_over_runs_of_cells_is_not_taken_for_a_gene(read):
    table = pd.DataFrame(np.random.default_rng(0).poisson(3, (40, 2)), columns=["ACTB", "MYOG"])
    table.insert(1, "T1", np.repeat([0, 24, 48, 72], 10))
    with pytest.raises(InputError, match="'T1' is expression or an annotation"):
        read(table.to_csv())


def test_missing_values_stay_missing(read):
    adata = read("gene,c1,c2,c3\nACTB,NA,,1\nMYOG,1,2,Inf\n")
    np.testing.assert_array_equal(adata.X.T, [[np.nan, np.nan, 1], [1, 2, np.inf]])


def test_a_footnote_is_left_out_aloud(read):
    with pytest.warns(CritlabWarning, match="Source: our lab"):
        assert_clean(read(CSV + "Source: our lab\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n\n", "holds no table"),
        ("gene,c1,c2\n", "holds no table"),
        ("cell,stage\nc1,d0\nc2,d1\n", "holds no expression values"),
        (CSV.replace("4.25", "n.d."), "'n.d.' in row 'CDK1', column '1.10' is not a number"),
        (CSV.split("\n", 1)[1], "has no header"),
        (CSV.replace("\nMYOG", "\n"), "row of values with no name, after 'ACTB'"),
        (CSV.replace(",c 4", ","), "column of values with no name"),
        ("gene;c1;c2\nACTB;1,5;2.5\n", "mixes decimal marks"),
        (CSV.encode("utf-16"), "--encoding"),
        (CSV.replace("c 4", "клетка").encode("utf-16"), "--encoding"),
        (CSV.encode("utf-16-le"), "--encoding"),
    ],
)
def test_unusable_tables_are_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_encoding(read):
    data = "gene,Zelle ä,c2\nACTB,1,2\n".encode("cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read(data)
    assert read(data, encoding="cp1252").obs_names[0] == "Zelle ä"


def test_utf_16(read):
    assert_clean(read(CSV.encode("utf-16"), "table.txt.gz", encoding="utf-16"))


def test_excel(read, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        CLEAN.round(9).to_excel(book, sheet_name="counts", startrow=2, startcol=1)
        book.sheets["counts"]["A1"] = "Table S1"
        pd.DataFrame({"cell": CELLS, "day": [0, 0, 2, 2]}).to_excel(book, sheet_name="cells")
    with pytest.raises(InputError, match=r"'counts', 'cells'.*--sheet"):
        cl.read(path)
    for adata in (
        read(path.read_bytes(), "book.xlsx.gz", sheet="counts"),
        cl.read(path, sheet="counts", obs=path),
    ):
        assert (list(adata.obs_names), list(adata.var_names)) == (CELLS, GENES)
        np.testing.assert_array_equal(adata.X, VALUES.T.round(9))
    assert list(adata.obs["day"]) == [0, 0, 2, 2]


def test_excels_errors_and_truth_values_are_no_numbers(tmp_path):
    def read(*rows):
        book = openpyxl.Workbook()
        for row in (["gene", "c1", "c2", "c3"], ["ACTB", 1, 0, 3], *rows):
            book.active.append(row)
        book.save(tmp_path / "a.xlsx")
        return cl.read(tmp_path / "a.xlsx")

    adata = read(["MYOG", "#N/A", 1, 2], ["is_G2M", True, False, True])
    np.testing.assert_array_equal(adata.X.T, [[1, 0, 3], [np.nan, 1, 2]])
    assert list(adata.obs["is_G2M"]) == ["True", "False", "True"]
    for entry in ("#DIV/0!", True):
        with pytest.raises(InputError, match=f"'{entry}' in row 'MYOG', column 'c1'"):
            read(["MYOG", entry, 1, 2])


@pytest.mark.parametrize("dates", [[(2021, 3, 2), (2021, 9, 7)], [(2002, 3, 1), (2007, 9, 1)]])
def test_symbols_that_excel_made_dates(tmp_path, dates):
    genes = ["ACTB", *(datetime.datetime(*date) for date in dates)]
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["A sheet of remarks is passed over"]}).to_excel(book, index=False)
        table = pd.DataFrame({"gene": genes, "c1": 1, "c2": 2})
        table.to_excel(book, sheet_name="counts", index=False)
    assert list(cl.read(tmp_path / "a.xlsx").var_names) == ["ACTB", "2-Mar", "7-Sep"]


@pytest.mark.parametrize("cells", [["total_1", "total_RNA_2"], ["pct_5", "percent_10"]])
def test_cells_named_like_annotations(read, cells):
    adata = read(f"gene,{','.join(cells)},sorted_1,total_counts\nACTB,1,2,3,6\nMYOG,4,5,6,15\n")
    assert list(adata.obs_names) == [*cells, "sorted_1"]


def test_fly_genes_named_like_hours(read):
    genes = ["h", "hh", "dpp", "Hrs", "wg", "Rep", "hd", "Act5C"]
    table = pd.DataFrame(np.arange(16).reshape(2, 8), ["c1", "c2"], genes).assign(time=[0, 2])
    for text in (table.to_csv(index_label="cell"), table.T.to_csv(index_label="gene")):
        adata = read(text)
        assert (list(adata.var_names), list(adata.obs["time"])) == (genes, [0, 2])
    assert list(read("cell,h,ACTB,MYOG\nc1,0,1,2\nc2,24,3,4\n").obs["h"]) == [0, 24]
