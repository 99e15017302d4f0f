"""The notebooks that students get: no solutions, no MyST, and they run."""

import builtins
import json
import re
import subprocess
import symtable
import sys

import book_paths
import chapter_text
import nbformat
import pytest
from critlab_plugin import why_not

from critlab._run.notebook import execute

readable = pytest.importorskip("readable", reason="needs `pip install '.[book]'`")
CHAPTERS = sorted(path.stem for path in chapter_text.NOTEBOOKS.glob("*.ipynb"))
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS)


def sources(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def undefined(notebook):
    """Global names that a cell reads before any cell has set them."""
    known, missing = set(dir(builtins)), set()
    for source in sources(notebook, "code"):
        tables, read = [symtable.symtable(source, "cell", "exec")], set()
        known |= {s.get_name() for s in tables[0].get_symbols() if s.is_local()}
        for table in tables:
            tables += table.get_children()
            read |= {s.get_name() for s in table.get_symbols() if s.is_global()}
        missing |= read - known
    return missing


def command(*arguments):
    script = book_paths.ROOT / ".tools" / "students.py"
    return subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)


@each_chapter
def test_no_cell_needs_a_name_from_a_solution(chapter):
    whole, student = (readable.copy_of(chapter, solutions=kept) for kept in (True, False))
    assert not undefined(student) - undefined(whole)


@each_chapter
def test_the_copy_is_plain_markdown_with_room_for_each_answer(chapter):
    original = nbformat.read(chapter_text.NOTEBOOKS / f"{chapter}.ipynb", 4)
    n_exercises = "".join(sources(original, "markdown")).count("{exercise}")
    copy = readable.copy_of(chapter, solutions=False)
    nbformat.validate(copy)
    prose = "\n".join(sources(copy, "markdown"))
    assert not re.findall(r"[`:]{3}\{.*|\{[\w:-]+\}`.*|\$\$ *\(.*|- \[x\].*", prose)
    assert not re.findall(r"\]\((?!https://).*", prose)
    assert not any(re.search("^summary = ", code, re.MULTILINE) for code in sources(copy, "code"))
    assert prose.count("### Exercise") == n_exercises
    assert sources(copy, "code").count(readable.YOUR_CODE) == n_exercises
    assert not any(cell.get("outputs") for cell in copy.cells)


@pytest.fixture
def made_up_chapter(tmp_path, monkeypatch):
    markdown, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    figure = {"mystnb": {"figure": {"name": "toy-curve", "caption": "It rises."}}}
    cells = [
        markdown(
            "$$\nx = 1\n$$ (toy-one)\n\nEq. {eq}`toy-one`, {numref}`toy-curve` {cite:p}`ccne`."
        ),
        code("x = 1", metadata=figure | {"tags": ["hide-input"]}),
        markdown(
            "```{exercise} Add\n:label: toy-add\n\nAdd one.\n```\n\n"
            "```{self-check}\nIt is {n}`2`.\n```\n\n"
            "```{solution-start} toy-add\n:class: dropdown\n```\n\nSECRET before"
        ),
        code("y = x + 1  # SECRET"),
        markdown("SECRET after\n\n```{solution-end}\n```\n\nThe end."),
        code("summary = {'y': y}", metadata={"tags": ["remove-cell"]}),
    ]
    readable.references()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "toy.ipynb")
    monkeypatch.setattr(readable, "NOTEBOOKS", tmp_path)
    return "toy"


def test_all_of_a_solution_goes_and_nothing_else(made_up_chapter):
    student = readable.copy_of(made_up_chapter, solutions=False)
    assert [cell.source for cell in student.cells] == [
        "$$\nx = 1\n\\qquad (1)\n$$\n\nEq. (1), Figure 1 (Zhong et al., 2025).",
        "x = 1",
        "**Figure 1.** It rises.",
        "### Exercise 1: Add\n\nAdd one.\n\n"
        "<details><summary>Check your answer</summary>\n\nIt is 2.\n\n</details>",
        readable.YOUR_CODE,
        readable.YOUR_WORDS,
        "The end.",
    ]
    assert student.cells[1].metadata.jupyter.source_hidden
    whole = readable.copy_of(made_up_chapter, solutions=True)
    assert json.dumps(whole).count("SECRET") == 3 and not undefined(whole)
    assert [cell.source for cell in whole.cells[-2:]] == [
        readable.ABOUT_SUMMARY,
        "summary = {'y': y}",
    ]
    assert undefined(nbformat.v4.new_notebook(cells=whole.cells[-1:])) == {"y"}


@pytest.mark.parametrize(
    ("book", "expected"),
    [
        ("", "[a](here.ipynb) *b* *c*"),
        ("site", "[a](here.ipynb) [b](site/notebooks/away.html) [c](site/book/setup.html#extras)"),
    ],
)
def test_a_link_leads_only_to_what_the_student_has(made_up_chapter, book, expected):
    convert = readable.Converter(made_up_chapter, book, beside=["here"])
    assert convert.prose("[a](here.ipynb) [b](away.ipynb) [c](../book/setup.md#extras)") == expected


@pytest.mark.release
@pytest.mark.parametrize("chapter", ["ccne_step_by_step", "sctc_toy_model", "potency_compared"])
def test_the_command_writes_notebooks_that_run(chapter, tmp_path):
    if reason := why_not(chapter_text.NOTEBOOKS / f"{chapter}.ipynb"):
        pytest.skip(reason)
    assert command(chapter, "--out", tmp_path / "class").returncode == 0
    copy = tmp_path / "class" / "notebooks" / f"{chapter}.ipynb"
    done = execute(nbformat.read(copy, 4), {}, copy.parent)
    assert any(cell.get("outputs") for cell in done.cells)


@pytest.mark.slow
def test_the_command_leaves_a_students_work_alone(tmp_path):
    (work := tmp_path / "work.ipynb").write_text("mine")
    done = command("--out", tmp_path)
    assert done.returncode == 1 and "not empty" in done.stderr
    assert list(tmp_path.iterdir()) == [work] and work.read_text() == "mine"
