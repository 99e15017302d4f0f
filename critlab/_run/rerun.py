"""Rerun a notebook with other parameters, or over a grid of them."""

import ast
import difflib
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from papermill import PapermillExecutionError

from critlab._run.notebook import execute, tagged
from critlab._run.output import results_folder, write_csv
from critlab.errors import InputError, examples

# Run as a last cell, and taken out again before the notebook is saved.
PRINT_SUMMARY = """import json
print(json.dumps(globals().get("summary") if isinstance(globals().get("summary"), dict) else {},
                 default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)))
"""
QUOTED = re.compile(r"""(r?)(['"])(.*?)\2""")


def rerun(
    notebook: Path,
    out: Path,
    parameters: Mapping[str, str] | None = None,
    grid: Mapping[str, Sequence[str]] | None = None,
    *,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Run a notebook once for each combination in `grid`, and tabulate its `summary` dict.

    Values are given as typed on a command line, and take the type of the parameter's default.
    `out` receives the executed notebooks and `summary.csv`, and only if every run succeeds.
    """
    source = _load(notebook)
    kinds = _parameter_kinds(source)
    parameters, grid = parameters or {}, grid or {}
    for name in [*parameters, *grid]:
        if name not in kinds:
            guess = "".join(
                f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, kinds, 1)
            )
            raise InputError(
                f"{notebook.name} has no parameter {name!r}.{guess} It has {examples(kinds, 40)}."
            )
    if both := set(parameters) & set(grid):
        raise InputError(f"{examples(both)} is given both with -p and with --grid. Keep one.")
    typed = {name: [text] for name, text in parameters.items()} | dict(grid)
    choices = [[_value(name, text, kinds[name]) for text in typed[name]] for name in typed]
    runs = [dict(zip(typed, values, strict=True)) for values in itertools.product(*choices)]

    source.cells.append(nbformat.v4.new_code_cell(PRINT_SUMMARY))
    rows, home, inputs = [], notebook.resolve().parent, [notebook]
    # A saved notebook lies in another folder, from which only whole paths find the same files.
    for_reruns = [_with_whole_paths(chosen, home, inputs) for chosen in runs]
    names = [f"{notebook.stem}_{n + 1:0{len(str(len(runs)))}}.ipynb" for n in range(len(runs))]
    written = [*names, "summary.csv"]
    with results_folder(out, "run", overwrite=overwrite, inputs=inputs, names=written) as folder:
        for name, chosen, saved in zip(names, runs, for_reruns, strict=True):
            row = {"notebook": name, **chosen}
            for key, value in _run(source, folder / name, chosen, saved, home).items():
                row[key if row.get(key, value) == value else f"summary_{key}"] = value
            rows.append(row)
        table = pd.DataFrame(rows, dtype=object)
        write_csv(table, folder / "summary.csv", index=False)
    return table


def _load(notebook: Path) -> nbformat.NotebookNode:
    try:
        with notebook.open(encoding="utf-8-sig") as file:
            source = nbformat.v4.upgrade(nbformat.read(file, as_version=4))
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(
            f"{notebook} is not a notebook that can be opened. Give the path of an .ipynb file."
        ) from error
    for injected in tagged(source, "injected-parameters"):  # by papermill, in an earlier run
        source.cells.remove(injected)
        for cell in tagged(source, "parameters")[:1]:
            cell.source += f"\n\n{injected.source}"
    return source


def _parameter_kinds(source: nbformat.NotebookNode) -> dict[str, type]:
    """The names set in the cell tagged "parameters", and the type of each default."""
    # Not papermill.inspect_notebook, which skips any line with a second "=", even in a comment.
    code = "".join(cell.source for cell in tagged(source, "parameters")[:1])
    try:
        statements = ast.parse(re.sub(r"(?m)^[%!].*", "", code)).body
    except SyntaxError as error:
        raise InputError(f"The notebook's parameters cell is not valid Python: {error}.") from error
    kinds: dict[str, type] = {}
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            kind = type(node.value.value) if isinstance(node.value, ast.Constant) else object
            if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation).startswith("str"):
                kind = str
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            kinds = dict.fromkeys(names, kind) | kinds  # an earlier run's value is no default
    return kinds


def _value(name: str, text: str, kind: type) -> Any:
    if kind is str:
        return text
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in (int, float) and text.isdecimal():
        return kind(text)
    try:
        value = ast.literal_eval(QUOTED.sub(_keep_backslashes, text))
    except (ValueError, SyntaxError):
        value = text
    if kind is bool or kind in (int, float) and type(value) not in (int, float, type(None)):
        wanted = "true or false" if kind is bool else "a number"
        raise InputError(f"The parameter {name!r} takes {wanted}, not {text!r}.")
    return value


def _keep_backslashes(quoted: re.Match[str]) -> str:
    r"""Python would find a newline in 'data\new'. Only backslashes that are all doubled escape."""
    is_raw, _, text = quoted.groups()
    return repr(text) if is_raw or "\\" in text.replace("\\\\", "") else quoted[0]


def _with_whole_paths(value: Any, home: Path, found: list[Path]) -> Any:
    """Any text among the parameters may be the path of an input. Those are added to `found`."""
    if isinstance(value, dict):
        return {key: _with_whole_paths(item, home, found) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_with_whole_paths(item, home, found) for item in value)
    if isinstance(value, str) and value.strip(".") and os.path.exists(home / value):  # noqa: PTH110
        found += [home / value] if (home / value).is_file() else []
        return str(home / value)
    return value


def _run(source: Any, target: Path, chosen: dict, saved: dict, cwd: Path) -> dict[str, Any]:
    try:
        done = execute(source, chosen, cwd, saved)
        outputs = done.cells.pop().outputs
        if not (printed := [out.text for out in outputs if out.get("name") == "stdout"]):
            raise InputError("The notebook stopped before its end, as sys.exit() makes it.")
    except (InputError, PapermillExecutionError) as error:
        cause = str(error)
        if isinstance(error, PapermillExecutionError):
            cause = f"{error.ename}: {error.evalue} (cell {error.exec_count})"
        settings = ", ".join(f"{name}={value!r}" for name, value in chosen.items()) or "defaults"
        raise InputError(
            f"The run with {settings} failed, so nothing was saved.\n{cause}"
        ) from error
    nbformat.write(done, target)
    return dict(json.loads("".join(printed)))
