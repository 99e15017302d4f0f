"""A command that cannot finish says why in one line, and leaves no kernel and no folder."""

import os
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from critlab._run.notebook import execute
from critlab.cli import main

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs the signals and limits of POSIX")
WAIT = "import pathlib, time\npathlib.Path({!r}).touch()\ntime.sleep({})"


def notebook(*cells):
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    cells = [new_code_cell("", metadata={"tags": ["parameters"]}), *cells]
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs `critlab report --out a/out`, with the given code in the place of the analysis."""
    monkeypatch.chdir(tmp_path)

    def run(code, *options):
        source = notebook(new_code_cell(code))
        monkeypatch.setattr("critlab._run.report.execute", lambda _, *a: execute(source, *a))
        return CliRunner().invoke(main, ["report", "--out", "a/out", *options])

    return run


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; os._exit(9)", "lack of memory. Close other programs"),
        ("import numpy; numpy.empty(2**59)", "The memory ran out"),
        ("raise ImportError('a.so: failed to map segment from shared object')", "memory ran out"),
        ("raise OSError(28, 'No space left on device')", "no room to write in"),
        # As HDF5 words it.
        ("raise RuntimeError('file write failed: time = Sat\\n, errno = 122')", "no room to write"),
    ],
)
def test_a_failure_in_the_kernel(report, tmp_path, code, message):
    done = report(code)
    assert done.exit_code == 1 and done.output.count("\n") == 1 and message in done.output
    assert not any(tmp_path.iterdir())


def test_the_report_replaces_its_own_files_alone(report, tmp_path):
    out, write = (
        tmp_path / "a/out",
        "import pathlib; pathlib.Path({!r}).write_text('result')".format,
    )
    assert report(write("cells.csv")).exit_code == 0
    assert "would change" in report("", "--overwrite", "--obs", "a/out/cells.csv").output
    (out / "genes.csv").write_text("mine")
    assert "no record of writing" in report(write("genes.csv"), "--overwrite").output
    (out / "genes.csv").rename(out / "mine.csv")
    assert report(write("stages.csv"), "--overwrite").exit_code == 0
    tables = {path.name: path.read_text() for path in out.glob("*.csv")}
    assert tables == {"mine.csv": "mine", "stages.csv": "result"}


def test_a_path_that_the_pipe_cannot_spell_is_no_failure(monkeypatch):
    monkeypatch.setenv("CRITLAB_DATA", "数据")
    assert CliRunner(charset="cp1252").invoke(main, ["datasets", "myoblasts"]).exit_code == 0


def start(folder, code, **options):
    nbformat.write(notebook(new_code_cell(code)), folder / "a.ipynb")
    command = [sys.executable, "-m", "critlab", "run", "a.ipynb", "--out", "out"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("moment", ["starting", "working"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_run(tmp_path, name, moment):
    stop, mark = getattr(signal, name), tmp_path / "working"
    heed = lambda: signal.signal(stop, signal.SIG_DFL)  # noqa: E731
    with start(tmp_path, WAIT.format(str(mark), 60), preexec_fn=heed) as command:
        kernels = wait_for(
            lambda: [
                child
                for child in psutil.Process(command.pid).children()
                if child.exe() == psutil.Process().exe()
            ]
        )
        wait_for(lambda: moment == "starting" or mark.exists())
        for _ in range(2):  # a closing terminal signals twice, and so do impatient people
            command.send_signal(stop)
            time.sleep(0.02)
        said = command.communicate(timeout=30)[1]
    assert said.startswith("Stopped before the end") and said.count("\n") == 1, said
    assert not any(kernel.is_running() for kernel in kernels) and not (tmp_path / "out").exists()


@posix_only
@pytest.mark.slow
def test_under_nohup_a_closed_terminal_does_not_stop_the_run(tmp_path):
    mark, nohup = tmp_path / "working", lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with start(tmp_path, WAIT.format(str(mark), 1), preexec_fn=nohup) as command:
        wait_for(mark.exists)
        command.send_signal(signal.SIGHUP)
        assert command.wait(30) == 0 and (tmp_path / "out/summary.csv").exists()


@posix_only
@pytest.mark.slow
def test_a_real_limit_on_the_size_of_files(tmp_path):
    import resource

    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # noqa: E731
    with start(tmp_path, "print('x' * 100_000)", preexec_fn=limit) as command:
        said = command.communicate(timeout=60)[1]
    assert f"no room to write in {tmp_path / 'out'}" in said and said.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_terminal_gets_a_progress_bar(tmp_path, capsys, monkeypatch):
    execute(notebook(), {}, tmp_path)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    execute(notebook(), {}, tmp_path)
    assert "Running" in capsys.readouterr().err
