"""Rerun a notebook with other parameters, or over a grid of them."""

import ast
import itertools
import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from critlab._run.notebook import NOT_KEPT, execute, tagged
from critlab._run.output import results_folder, write_csv
from critlab.errors import InputError, examples

# Run as a last cell, and taken out again before the notebook is saved.
PRINT_SUMMARY = """import json
print(json.dumps(globals().get("summary") if isinstance(globals().get("summary"), dict) else {},
                 default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)))
"""
QUOTED = re.compile(r"""(r?)(['"])(.*?)\2""")


def rerun(notebook: Path, out: Path, typed: dict[str, list[str]], overwrite: bool) -> int:
    """Run a notebook with each combination of values, and return the number of runs.

    Values are given as typed on a command line, and take the type of the parameter's default.
    `out` receives the notebooks and a table of their `summary` dicts, if every run succeeds.
    """
    try:
        source = _load(notebook)
        kinds = _parameter_kinds(source)
    except (OSError, ValueError, AttributeError, SyntaxError, nbformat.ValidationError) as error:
        raise InputError(f"{notebook} is not a notebook that can be run: {error}") from error
    if unknown := [name for name in typed if name not in kinds]:
        near = get_close_matches(unknown[0], kinds, 1)
        hint = f"Did you mean {near[0]!r}?" if near else f"It has {examples(kinds, 40)}."
        raise InputError(f"{notebook.name} has no parameter {unknown[0]!r}. {hint}")
    choices = [[_value(name, text, kinds[name]) for text in typed[name]] for name in typed]
    runs = [dict(zip(typed, values, strict=True)) for values in itertools.product(*choices)]
    if len({str(run["out"]) for run in runs if run.get("out")}) not in (0, len(runs)):
        raise InputError("These runs would all write to one folder. Leave out -p out.")

    # A saved notebook lies in another folder, from which its relative paths would find other files.
    if not Path(source.metadata.get("critlab_folder", notebook)).is_dir():
        source.metadata["critlab_folder"] = str(notebook.resolve().parent)
    home = Path(source.metadata["critlab_folder"])
    source.cells.append(nbformat.v4.new_code_cell(PRINT_SUMMARY))
    rows, inputs = [], [notebook, *_files_named(choices, home)]
    names = [f"{notebook.stem}_{n + 1:0{len(str(len(runs)))}}.ipynb" for n in range(len(runs))]
    with results_folder(out, "run", [*names, "summary.csv"], inputs, overwrite) as folder:
        for name, chosen in zip(names, runs, strict=True):
            rows.append(row := {"notebook": name, **chosen})
            for key, value in _run(source, folder / name, chosen, home).items():
                row[key if row.get(key, value) == value else f"summary_{key}"] = value
        write_csv(pd.DataFrame(rows, dtype=object), folder / "summary.csv", index=False)
    return len(runs)


def _load(notebook: Path) -> nbformat.NotebookNode:
    source = nbformat.v4.upgrade(nbformat.reads(notebook.read_text("utf-8-sig"), as_version=4))
    cells = tagged(source, "parameters"), tagged(source, "injected-parameters")
    for defaults, injected in zip(*cells, strict=False):  # by papermill, in an earlier run
        kept = [line for line in injected.source.split("\n") if line.split(" ")[0] not in NOT_KEPT]
        defaults.source = "\n".join([defaults.source, *kept])
        source.cells.remove(injected)
    return source


def _parameter_kinds(source: nbformat.NotebookNode) -> dict[str, type]:
    """The names set in the cell tagged "parameters", and the type of each default."""
    # Not papermill.inspect_notebook, which skips any line with a second "=", even in a comment.
    code = "".join(cell.source for cell in tagged(source, "parameters")[:1])
    kinds: dict[str, type] = {}
    for node in ast.parse(re.sub(r"(?m)^[%!].*", "", code)).body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            kind = type(node.value.value) if isinstance(node.value, ast.Constant) else object
            if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation).startswith("str"):
                kind = str
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                kinds.setdefault(ast.unparse(target), kind)  # an earlier run's value is no default
    return kinds


def _value(name: str, text: str, kind: type) -> Any:
    if kind is str or (kind not in (int, float) and re.fullmatch(r"\d+_[\d_]+", text)):  # 9_5
        return text
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in (int, float) and text.isdecimal():
        return kind(text)
    try:
        value = ast.literal_eval(QUOTED.sub(_keep_backslashes, text))
    except (ValueError, SyntaxError, TypeError):
        value = text
    is_no_number = kind in (int, float) and type(value) not in (int, float, type(None))
    is_broken_list = kind is object and value == text and text.startswith(("[", "{"))
    if kind is bool or is_no_number or is_broken_list:
        wanted = "true or false" if kind is bool else "a number" if is_no_number else "a valid list"
        raise InputError(f"The parameter {name!r} takes {wanted}, not {text!r}.")
    return value


def _keep_backslashes(quoted: re.Match[str]) -> str:
    r"""Python would find a newline in 'data\new'. Only backslashes that are all doubled escape."""
    is_raw, _, text = quoted.groups()
    return repr(text) if is_raw or "\\" in text.replace("\\\\", "") else quoted[0]


def _files_named(value: Any, home: Path) -> list[Path]:
    """Any text among the parameters may be the path of an input."""
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [path for item in items for path in _files_named(item, home)]
    return [home / str(value)] if os.path.isfile(home / str(value)) else []  # noqa: PTH113


def _run(source: Any, target: Path, chosen: dict[str, Any], cwd: Path) -> dict[str, Any]:
    """Save the executed notebook as `target`, and return its `summary`."""
    settings = ", ".join(f"{name}={value!r}" for name, value in chosen.items()) or "defaults"
    failure = f"The run with {settings} failed, so nothing was saved."
    try:
        done = execute(source, chosen, cwd)
    except InputError as error:
        raise InputError(f"{failure}\n{error}") from error
    printed = [out.text for out in done.cells.pop().outputs if out.get("name") == "stdout"]
    if not printed:
        raise InputError(f"{failure}\nThe notebook stopped before its end, as at sys.exit().")
    nbformat.write(done, target)
    return dict(json.loads("".join(printed)))
