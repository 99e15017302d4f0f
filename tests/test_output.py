import pandas as pd
import pytest

from critlab._run.output import results_folder, write_csv
from critlab.errors import InputError


def test_text_cannot_become_a_formula(tmp_path):
    table = pd.DataFrame({"@a": pd.Categorical(["=1+1", "-0.5"]), "b": [-1, 2]}, ["+x", "y"])
    write_csv(table.rename_axis("=i"), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=i,'@a,b", "'+x,'=1+1,-1", "y,-0.5,2"]


def test_a_failed_run_leaves_earlier_results_alone(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(InputError, match="--overwrite"), results_folder(tmp_path):
        pass
    with pytest.raises(KeyboardInterrupt), results_folder(tmp_path, overwrite=True) as folder:
        (folder / "a.txt").write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_overwriting_keeps_the_users_other_files(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    (tmp_path / "mine.txt").write_text("mine")
    with results_folder(tmp_path, overwrite=True) as folder:
        (folder / "a.txt").write_text("new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["mine", "new"]
