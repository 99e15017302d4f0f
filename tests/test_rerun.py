import json
import sys

import nbformat
import pandas as pd
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from critlab._run.rerun import _value, rerun
from critlab.cli import run
from critlab.errors import InputError

PARAMETERS = """label = "a"  # a comment with = in it
size = 2
share = 0.5
loud = False
out = None
column: str | None = None
order = [
    "x",
]
"""
WORK = """import pathlib, sys
assert size != 13, "unlucky"
summary = {
    "label": label,
    "square": size**2,
    "given": repr([label, share, loud, column, order]),
    "beside": pathlib.Path("beside.txt").read_text(),
    "wrote_to": repr(out) if out else "nowhere",
    "python": sys.prefix,
}
"""


@pytest.fixture
def notebook(tmp_path):
    folder = tmp_path / "chapters"
    folder.mkdir()
    (folder / "beside.txt").write_text("=1+1", encoding="utf-8")
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_code_cell(WORK)]
    kernel = {"name": "elsewhere", "display_name": "Elsewhere", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "a.ipynb")
    return folder / "a.ipynb"


def test_a_grid_becomes_one_table(notebook, tmp_path):
    before, out = notebook.read_bytes(), tmp_path / "out {1}"
    given = (
        "-p label 007 -p share 1 -p loud true -p column 1.10 -p order ['b','c'] --grid size=3,04"
    )
    result = CliRunner().invoke(run, [str(notebook), *given.split(), "--out", out])
    assert result.exit_code == 0, result.exception
    table = pd.read_csv(out / "summary.csv", dtype=str)
    assert table[["notebook", "label", "size", "square"]].to_numpy().tolist() == [
        ["a_1.ipynb", "007", "3", "9"],
        ["a_2.ipynb", "007", "4", "16"],
    ]
    assert table["given"][0] == "['007', 1.0, True, '1.10', ['b', 'c']]"
    assert table["beside"][0] == "'=1+1"
    assert table["python"][0] == sys.prefix
    saved = json.loads((out / "a_2.ipynb").read_text(encoding="utf-8"))
    assert "".join(saved["cells"][-1]["source"]) == WORK
    assert notebook.read_bytes() == before


def given(out):
    return pd.read_csv(out / "summary.csv")["given"][0]


@pytest.mark.parametrize("value", ["{1: 'a'}", "[(1, 2)]", "{'a': (None, {2.5})}", "['\"', 'é']"])
def test_a_value_arrives_as_it_was_typed(notebook, tmp_path, value):
    rerun(notebook, tmp_path / "out", {"order": [value]}, False)
    assert given(tmp_path / "out") == f"['a', 0.5, False, None, {value}]"


def test_a_saved_notebook_keeps_its_settings_and_finds_its_files(notebook, tmp_path):
    typed = {"label": ["007"], "order": ["['beside.txt']"], "out": ["9_5"]}
    rerun(notebook, tmp_path / "one", typed, False)
    (tmp_path / "one/beside.txt").write_text("another file of that name")
    rerun(tmp_path / "one/a_1.ipynb", tmp_path / "two", {"share": ["2"]}, False)
    assert given(tmp_path / "two") == "['007', 2.0, False, None, ['beside.txt']]"
    one, two = (pd.read_csv(tmp_path / run / "summary.csv").iloc[0] for run in ("one", "two"))
    assert (one["wrote_to"], two["wrote_to"], two["beside"]) == ("'9_5'", "nowhere", "'=1+1")


def test_so_does_one_that_papermill_saved(notebook, tmp_path):
    source = nbformat.read(notebook, 4)
    source.cells.insert(
        1,
        new_code_cell(
            'label = "b"\nshare = 9\nout = "."', metadata={"tags": ["injected-parameters"]}
        ),
    )
    nbformat.write(source, notebook)
    rerun(notebook, tmp_path / "out", {"share": ["2"]}, False)
    assert given(tmp_path / "out") == "['b', 2.0, False, None, ['x']]"
    assert pd.read_csv(tmp_path / "out/summary.csv")["wrote_to"][0] == "nowhere"


@pytest.mark.parametrize("status", ["0", "3", ""])
def test_a_notebook_that_exits_has_failed(notebook, tmp_path, status):
    notebook.write_text(notebook.read_text().replace("assert size != 13", f"sys.exit({status})"))
    with pytest.raises(InputError, match="failed, so nothing was saved"):
        rerun(notebook, tmp_path / "out", {}, False)


def test_earlier_results_survive(notebook, tmp_path):
    rerun(notebook, out := tmp_path / "out", {}, False)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match="--overwrite"):
        rerun(notebook, out, {}, False)
    with pytest.raises(InputError, match="size=13 failed.*\nAssertionError: unlucky"):
        rerun(notebook, out, {"size": ["1", "13"]}, True)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p lable b", "no parameter 'lable'. Did you mean 'label'?"),
        ("--grid sizes=1,2", "no parameter 'sizes'"),
        ("-p size big", "takes a number"),
        ("--grid share=0.1,half", "takes a number"),
        ("-p loud no", "takes true or false"),
        ("-p size 1 --grid size=2,3", "given twice"),
        ("-p size 1 -p size 2", "given twice"),
        ("-p order [true]", "takes a valid list"),
        ("-p order {[1]:2}", "takes a valid list"),
        ("-p out here --grid size=2,3", "one folder"),
        ("--grid size", "Write --grid NAME=A,B"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(notebook, tmp_path, arguments, message):
    result = CliRunner().invoke(run, [str(notebook), *arguments.split(), "--out", tmp_path / "out"])
    assert isinstance(result.exception, InputError)
    assert message in str(result.exception)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"['data\new.h5ad']", [r"data\new.h5ad"]),
        (r'["C:\Users\x\1.csv", "C:\temp\"]', [r"C:\Users\x\1.csv", "C:\\temp\\"]),
        (r"['\\server\share\a.csv']", [r"\\server\share\a.csv"]),
        (r"['data\\new.h5ad', r'\\a']", [r"data\new.h5ad", r"\\a"]),
        (r"{'stage_pattern': '\b(d\d+)'}", {"stage_pattern": r"\b(d\d+)"}),
        (r"data\new.h5ad", r"data\new.h5ad"),
        ("""["it's", '']""", ["it's", ""]),
    ],
)
def test_a_backslash_stays_a_backslash(typed, meant):
    assert _value("files", typed, object) == meant


def test_a_run_does_not_replace_what_it_reads(notebook, tmp_path):
    out = tmp_path / "out"
    rerun(notebook, out, {}, False)
    with pytest.raises(InputError, match="would change"):
        rerun(out / "a_1.ipynb", out, {}, True)
    with pytest.raises(InputError, match="would change"):
        rerun(notebook, out, {"order": ["['../out/summary.csv']"]}, True)


@pytest.mark.parametrize("name", ["beside.txt", "missing.ipynb"])
def test_only_notebooks_are_run(notebook, tmp_path, name):
    with pytest.raises(InputError, match="is not a notebook"):
        rerun(notebook.with_name(name), tmp_path / "out", {}, False)
