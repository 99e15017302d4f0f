import hashlib
import re
import signal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from potency_data import lineage

import critlab as cl
from critlab import report
from critlab._run import report as command
from critlab.cli import main
from critlab.errors import InputError

LABELS = ["<script>a</script>", r"$\oops$", "=1+1", "G1/S"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A simulated course that tips at its third stage, with labels that must stay text."""
    folder = tmp_path_factory.mktemp("in {1} é")
    adata = cl.sim.time_course("fold", n_genes=300, sizes=(60, 50, 90, 40), at=2, effect=4)
    adata.uns.pop("network").to_csv(folder / "network.csv", index=False)
    adata.obs["day"] = adata.obs.pop("stage").cat.rename_categories(LABELS).astype(str)
    adata.obs["kind"] = np.where(np.arange(adata.n_obs) % 20, "good", "other")
    adata.var_names = ["MT-CO1", *adata.var_names[1:]]
    adata.write_h5ad(folder / "a&b cells.h5ad")
    return folder


def critlab(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.slow
def test_the_report_has_the_answer_and_every_file(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLBACKEND", "agg")  # as on many servers
    source = Path("a&b cells.h5ad")
    before, out = source.read_bytes(), tmp_path / "out {0}"
    options = ["--stage", "day", "--order", ",".join(LABELS), "--select", "kind=good"]
    done = critlab("report", source, *options, "--network", "network.csv", "--out", out)
    assert done.exit_code == 0, done.exception
    assert done.output.strip() == str(out / "report.html")
    assert source.read_bytes() == before

    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.index("Findings") < page.index("=1+1") < page.index("Samples")
    assert "<script" not in page and "&lt;script&gt;" in page and "cl.pl" not in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    for phrase in ["cannot be tested", "only with --batch", "12 cell(s) were left out", "doi:"]:
        assert phrase in page
    assert page.count("data:image/png") == len(list((out / "figures").glob("*.pdf"))) >= 3
    assert "Conditions" not in page and "embedding" not in page  # there is nothing to show
    assert hashlib.sha256(before).hexdigest() in page
    assert {"stages.pdf", "stages.svg"} <= {path.name for path in (out / "figures").iterdir()}
    nbformat.validate(nbformat.read(out / "report.ipynb", 4))

    stages, cells, genes = (pd.read_csv(out / f"{n}.csv") for n in ["stages", "cells", "genes"])
    assert stages.loc[stages["soft_mode_critical"], "stage"].tolist() == ["'=1+1"]
    assert len(cells) == 240 and cells["ccne"].isna().equals(cells["left_out"].notna())
    results = anndata.read_h5ad(out / "results.h5ad")
    np.testing.assert_allclose(results.uns["ccne"]["stages"]["score"], stages["score"])
    assert genes["signalling"].any()
    assert results.var["module"].to_numpy()[genes["signalling"]].all()


@pytest.fixture
def mine(folder, tmp_path):
    """A folder with the user's counts, and a table of cells that has the name of a result."""
    adata = anndata.read_h5ad(folder / "a&b cells.h5ad")[:, :120]
    adata.to_df().to_csv(tmp_path / "counts.csv", index_label="cell")
    days = adata.obs["day"].cat.rename_categories(dict(zip(LABELS, range(4), strict=True)))
    days.to_csv(tmp_path / "cells.csv", index_label="cell")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("overwrite", ["false", "true"])
def test_the_notebook_cannot_replace_its_input(mine, tmp_path_factory, overwrite):
    before, notebook = contents(mine), files("critlab") / "resources/report.ipynb"
    given = {"files": [str(mine / "counts.csv")], "obs": mine / "cells.csv", "out": mine}
    options = [
        word for pair in (given | {"overwrite": overwrite}).items() for word in ("-p", *pair)
    ]
    done = critlab("run", notebook, *options, "--out", tmp_path_factory.mktemp("runs"))
    assert done.exit_code == 1 and re.search("not empty|no record of writing", done.output)
    assert contents(mine) == before


def test_nor_can_the_functions_that_it_calls(mine):
    found = report.analyse(report.load([mine / "counts.csv"], obs=mine / "cells.csv"))
    (mine / "figures").mkdir()
    (mine / "figures/axis.svg").write_text("mine")
    before = contents(mine)
    with pytest.raises(InputError, match="no record of writing .*cells.csv"):
        found.save(mine, overwrite=True)
    with pytest.raises(InputError, match="no record of writing .*axis.svg"):
        report.save_figure(plt.figure(), mine, "axis")
    assert contents(mine) == before


def test_a_clash_stops_the_command_before_the_analysis(mine, monkeypatch):
    monkeypatch.setattr("critlab._run.report.execute", None)
    done = critlab("report", mine / "counts.csv", "--out", mine, "--overwrite")
    assert done.exit_code == 1 and "cells.csv" in done.output


@pytest.mark.slow
def test_a_saved_report_reruns_on_its_own_data_and_writes_nothing_beside_it(mine, monkeypatch):
    monkeypatch.chdir(mine)
    done = critlab("report", "counts.csv", "--obs", "cells.csv", "--stage", "day", "--out", "one")
    assert done.exit_code == 0, done.output
    (mine / "one/stages.csv").write_text("edited")
    before = contents(mine / "one")
    done = critlab("run", "one/report.ipynb", "-p", "seed", "1", "--out", "two")
    assert done.exit_code == 0, done.output
    summary = pd.read_csv("two/summary.csv").iloc[0]
    assert (summary["cells"], summary["soft_mode"]) == (240, 2)
    beside_itself = ["-p", "out", ".", "-p", "overwrite", "true", "--out", "three"]
    assert critlab("run", "one/report.ipynb", *beside_itself).exit_code == 1
    assert contents(mine / "one") == before
    # Plain papermill sets its parameters after this cell, and leaves it as it is.
    cell, values = nbformat.read("one/report.ipynb", 4).cells[0], {}
    exec(cell.source, values)
    assert "parameters" in cell.metadata.tags
    assert [values[n] for n in ("files", "stage", "out")] == [
        [str(mine / "counts.csv")],
        "day",
        None,
    ]


def test_two_reports_at_once_choose_two_folders(tmp_path, monkeypatch):
    chosen = []

    def start_another(options, out, overwrite):
        chosen.append(out.name)
        return out if len(chosen) > 1 else command.write_new_report(options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "write_report", start_another)
    command.write_new_report({})
    assert chosen == ["critlab-report", "critlab-report-2"] and not any(tmp_path.iterdir())


def test_results_are_saved_with_pandas_own_strings(folder, tmp_path):
    cells = report.load(list(folder.glob("*.h5ad")))
    for table in (cells.adata.obs, cells.adata.var):
        table.index, table["note"] = (
            table.index.astype("string"),
            pd.array(["a"] * len(table), "string"),
        )
    report.analyse(cells).save(tmp_path)
    assert list(cl.read(tmp_path / "results.h5ad").obs_names) == list(cells.adata.obs_names)


def test_quality_and_the_mitochondrial_filter_by_hand(tmp_path):
    (tmp_path / "a.csv").write_text("gene,a,b,c\nMT-CO1,1,30,0\nACTB,19,70,5\nSOX2,0,0,5\n")
    cells = report.load([tmp_path / "a.csv"], max_mito=10)
    assert cells.quality.to_dict("list") == {
        "depth": [20, 100, 10],
        "detected_genes": [2, 2, 2],
        "mito_percent": [5, 30, 0],
        "left_out": ["", "over 10% mitochondrial", ""],
    }
    assert cells.adata.obs_names.tolist() == ["a", "c"]


def test_without_stages_the_report_is_on_potential(tmp_path):
    adata = cl.datasets.myoblasts()
    adata.obs = adata.obs[["hours"]]
    adata.write_h5ad(tmp_path / "a.h5ad")
    found = report.analyse(report.load([tmp_path / "a.h5ad"]))
    found.save(tmp_path / "out")
    assert "potential alone" in repr(report.words.findings(found))
    assert "'hours'" in repr(report.words.details(found))
    assert "CCNE" not in repr(report.words.methods(found))
    assert pd.read_csv(tmp_path / "out" / "cells.csv")["sctc_pseudotime"].notna().all()


def test_the_first_stage_orders_cells_that_cannot_decide_and_the_report_says_so(tmp_path):
    lineage().write_h5ad(tmp_path / "a.h5ad")
    names = lineage().var_names
    pd.DataFrame({"a": names[:-1], "b": names[1:]}).to_csv(tmp_path / "net.csv", index=False)
    found = report.analyse(report.load([tmp_path / "a.h5ad"]), network=str(tmp_path / "net.csv"))
    assert found.adata.obs["sctc_pseudotime"].corr(found.adata.obs["time"]) > 0.95
    said = " ".join(repr(report.words.potential(found)).split())
    assert re.search("From the cells alone.*first stage, d0, was taken.*no independent check", said)
    assert "are NaN" not in said + repr(report.words.details(found))
    assert "cells of the first stage" in " ".join(repr(report.words.methods(found)).split())


def test_a_selection_that_names_no_cell_lists_the_choices(folder):
    with pytest.raises(InputError, match="'good', 'other'"):
        report.load(list(folder.glob("*.h5ad")), select={"kind": ["god"]})


@pytest.mark.slow
def test_a_failure_inside_the_notebook_is_one_line_and_leaves_nothing(folder, tmp_path):
    done = critlab("report", *folder.glob("*.h5ad"), "--stage", "day", "--out", tmp_path / "out")
    assert done.exit_code == 1 and done.output.count("\n") == 1 and "--order" in done.output
    assert not list(tmp_path.iterdir())


def test_a_terminated_run_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "critlab._run.report.execute", lambda *_: signal.raise_signal(signal.SIGTERM)
    )
    assert critlab("report", "--out", tmp_path / "out").exit_code == 1
    assert not list(tmp_path.iterdir())


def test_the_packaged_notebook_is_the_chapters():
    chapter = nbformat.read(Path(__file__).parents[2] / "notebooks" / "report.ipynb", 4)
    packaged = nbformat.reads((files("critlab") / "resources/report.ipynb").read_text("utf-8"), 4)
    tagged = [cell for cell in chapter.cells if "report" in cell.metadata.get("tags", [])]
    assert [(c.source, c.metadata) for c in packaged.cells] == [
        (c.source, c.metadata) for c in tagged
    ]


def test_help_loads_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "critlab", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "report" in done.stdout and "numpy" not in done.stderr


def test_datasets_are_listed_and_a_wrong_name_is_explained():
    assert "yang2017" in critlab("datasets").output
    done = critlab("datasets", "yang")
    assert done.exit_code == 1 and "'yang2017'" in done.output
