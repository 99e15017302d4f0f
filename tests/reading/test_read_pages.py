"""The pages on input stay true to the code."""

import re
from pathlib import Path

import pytest

import critlab as cl
from critlab.errors import InputError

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


GOOD = "gene,c1,c2\nACTB,1,2\nMYOG,3,4\n"
# The words that a user would search the page for, a file, and the options to read it with.
MISTAKES = [
    ("is empty", "", {}),
    ("is cut short", GOOD[:-3], {}),
    ("a quotation mark is never closed", GOOD.replace("MYOG", '"MYOG'), {}),
    ("is not text in the encoding", GOOD + "\0", {}),
    ("is in a format that critlab does not read", "<html>", {}),
    ("could not be read", "X\n\0", {}),
    ("would take about", GOOD, {"max_gb": 1e-9}),
    ("Cannot tell whether the genes of", ",a1,a2\nb1,1,2\n", {}),
    ("is expression or an annotation", "cell,dose,ACTB,MYOG,CDK1\nc1,1,2,3,4\n", {}),
    ("Cannot tell how numbers are written", "gene;c1\nACTB;1,234\n", {}),
    ("is not a number", GOOD + "CDK1,x,5\n", {}),
    ("has no header", GOOD[11:], {}),
    ("of values with no name", GOOD + "CDK1,5,6,7\n", {}),
    ("holds no table", GOOD[:11], {}),
    ("holds no expression values", "cell,stage\nc1,d0\n", {}),
    ("has columns on different scales", "gene,a_counts,b_TPM\nACTB,1,2\n", {}),
    ("has a line for each gene in each cell", "gene,cell,count\nACTB,a,1\nACTB,b,2\n", {}),
    ("finds no stage in", GOOD, {"stage_pattern": "d0"}),
]


@pytest.mark.parametrize(("words", "text", "options"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_a_mistake_gives_words_that_the_troubleshooting_page_explains(
    tmp_path, words, text, options
):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        cl.read(tmp_path / "a.csv", **options)
    assert f'"{words}' in page("troubleshooting.md")
