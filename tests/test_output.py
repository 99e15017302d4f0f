import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from critlab._run.output import UNFINISHED, results_folder, write_csv
from critlab.errors import InputError


def test_text_cannot_become_a_formula(tmp_path):
    table = pd.DataFrame({"@a": pd.Categorical(["=1+1", "-0.5"]), "b": [-1, 2]}, ["+x", "y"])
    write_csv(table.rename_axis("=i"), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=i,'@a,b", "'+x,'=1+1,-1", "y,-0.5,2"]


FIRST = {"a.csv": "1", "figures/b.pdf": "1", "old/c.pdf": "1"}
SECOND = {"a.csv": "2", "figures/b.pdf": "2", "new/d.pdf": "2"}


def put(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(out, texts, kind="report", overwrite=True, **options):
    with results_folder(out, kind, overwrite=overwrite, **options) as folder:
        put(folder, texts)


def state(folder):
    """Everything in a folder, hidden or not."""
    paths = folder.rglob("*")
    return {p.relative_to(folder).as_posix(): p.is_dir() or p.read_text() for p in paths}


def visible(folder):
    return {
        name: text for name, text in state(folder).items() if text is not True and name[0] != "."
    }


def test_overwriting_replaces_the_last_run_and_keeps_the_users_files(tmp_path):
    run(tmp_path, FIRST)
    put(tmp_path, mine := {"mine.csv": "mine", "figures/mine.pdf": "mine"})
    with pytest.raises(InputError, match="--overwrite"):
        run(tmp_path, SECOND, overwrite=False)
    run(tmp_path, SECOND)
    assert visible(tmp_path) == SECOND | mine
    assert not (tmp_path / "old").exists()


def test_two_kinds_of_result_share_a_folder(tmp_path):
    run(tmp_path, FIRST)
    run(tmp_path, {"summary.csv": "1"}, kind="run")
    run(tmp_path, SECOND)
    assert visible(tmp_path) == SECOND | {"summary.csv": "1"}


@pytest.mark.parametrize("earlier", [{}, FIRST])
@pytest.mark.parametrize("own", ["new/d.pdf", "new/d.pdf/inside.txt", "new"])
def test_a_file_that_no_run_wrote_is_never_replaced(tmp_path, earlier, own):
    if earlier:
        run(tmp_path, earlier)
    put(tmp_path, {own: "my only copy"})
    before = state(tmp_path)
    with pytest.raises(InputError, match="no record of writing .*new"):
        run(tmp_path, SECOND)
    assert state(tmp_path) == before


@pytest.mark.parametrize("name", ["a.csv", "old/c.pdf"])
def test_a_result_that_was_edited_stops_the_run_before_it_starts(tmp_path, name):
    run(tmp_path, FIRST)
    put(tmp_path, {name: "X"})
    with pytest.raises(InputError, match=f"edited.*{Path(name).name}"):
        results_folder(tmp_path, "report", overwrite=True).__enter__()


def test_a_result_that_is_edited_during_the_run_is_kept(tmp_path):
    run(tmp_path, FIRST)
    with (
        pytest.raises(InputError, match="edited"),
        results_folder(tmp_path, "report", overwrite=True) as folder,
    ):
        put(folder, SECOND)
        put(tmp_path, {"a.csv": "mine"})
    assert visible(tmp_path) == FIRST | {"a.csv": "mine"}


def test_of_two_runs_at_once_the_later_does_not_replace_unasked(tmp_path):
    with pytest.raises(InputError, match="not empty"), results_folder(tmp_path, "report") as folder:
        put(folder, SECOND)
        run(tmp_path, FIRST, overwrite=False)
    assert visible(tmp_path) == FIRST


@pytest.mark.parametrize("failing", range(8))  # two records and six files move
@pytest.mark.parametrize(
    ("fault", "told"), [(PermissionError, InputError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_all_files_move_or_none(tmp_path, monkeypatch, failing, fault, told):
    run(tmp_path, FIRST)
    before, moves, rename = state(tmp_path), iter(range(100)), os.rename

    def fail_once(source, target):
        if next(moves) == failing:
            raise fault
        return rename(source, target)

    monkeypatch.setattr(os, "rename", fail_once)
    with pytest.raises(told):
        run(tmp_path, SECOND)
    assert state(tmp_path) == before


def test_a_file_that_is_open_is_replaced_or_named(tmp_path):
    run(tmp_path, FIRST)
    with (tmp_path / "figures/b.pdf").open():
        if os.name == "nt":
            with pytest.raises(InputError, match="b.pdf is locked"):
                run(tmp_path, SECOND)
        else:
            run(tmp_path, SECOND)
    assert visible(tmp_path) == (FIRST if os.name == "nt" else SECOND)


def test_an_input_is_safe_under_any_of_its_names(tmp_path):
    run(out := tmp_path / "out", FIRST)
    # A hard link is a second name, as A.csv is for a.csv on macOS and Windows.
    (tmp_path / "A.csv").hardlink_to(out / "a.csv")
    for source in (tmp_path / "A.csv", out / "figures/../old/c.pdf", out, tmp_path):
        with pytest.raises(InputError, match="would change"):
            run(out, SECOND, inputs=[source])
    assert visible(out) == FIRST


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    run(out := tmp_path / "out", {"a.csv": "1"})
    put(tmp_path, {"a.csv": "1"})
    record = out / ".critlab-report.json"
    record.write_text(record.read_text().replace("a.csv", "../a.csv"))
    run(out, {"b.csv": "2"})
    assert (tmp_path / "a.csv").exists()
    record.write_text("[")
    with pytest.raises(InputError, match="damaged"):
        run(out, SECOND)


def test_a_failed_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), results_folder(tmp_path / "a/b", "report") as folder:
        put(folder, FIRST)
        raise KeyboardInterrupt
    assert state(tmp_path) == {}


def test_what_a_killed_run_left_is_cleared_away(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    others = {".unfinished-1a2b3c4d/a.csv": "whose?", ".DS_Store": ""}
    put(tmp_path, {f"{UNFINISHED}{ended.pid}-abcd/a.csv": "half"} | others)
    run(tmp_path, FIRST, overwrite=False)
    assert not any(tmp_path.glob(f"{UNFINISHED}*")) and set(others) < set(state(tmp_path))


def test_a_clash_of_names_is_found_before_the_work(tmp_path):
    put(tmp_path, {"cells.csv": "mine"})
    with pytest.raises(InputError, match="no record of writing .*cells.csv"):
        results_folder(tmp_path, "report", ["cells.csv"], overwrite=True).__enter__()


def test_added_files_join_the_last_run(tmp_path):
    run(tmp_path, FIRST)
    for text in "23":
        run(tmp_path, {"late.pdf": text}, overwrite=False, add=True)
    assert visible(tmp_path) == FIRST | {"late.pdf": "3"}
    put(tmp_path, {"late.pdf": "edited", "mine.pdf": "mine"})
    for name, message in {"late.pdf": "edited", "mine.pdf": "no record"}.items():
        with pytest.raises(InputError, match=message):
            run(tmp_path, {name: "4"}, overwrite=False, add=True)
    put(tmp_path, {"late.pdf": "3"})
    run(tmp_path, SECOND)
    assert visible(tmp_path) == SECOND | {"mine.pdf": "mine"}
