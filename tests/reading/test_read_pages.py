"""The pages on input stay true to the code."""

import re
from pathlib import Path

import critlab as cl

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "book" / name).read_text(encoding="utf-8")


def test_every_example_table_gives_the_same_cells(tmp_path):
    rows = [row for row in page("own_data.md").splitlines() if "<br>" in row]
    assert len(rows) >= 8
    for row in rows:
        (tmp_path / "a.csv").write_text("\n".join(re.findall("`(.*?)`", row)), encoding="utf-8")
        found = cl.read(tmp_path / "a.csv").to_df().to_dict()
        assert found == {"MYOG": {"c1": 0, "c2": 2.5}, "CDK1": {"c1": 7, "c2": 1}}, row
