"""Running the report notebook, and turning it into one HTML file."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter

from critlab._run.notebook import execute
from critlab._run.output import REPORT_FILES, results_folder
from critlab._run.record import record_in

RESOURCES = resources.files("critlab") / "resources"


def write_report(options: Mapping[str, Any], out: Path, overwrite: bool) -> Path:
    """Run the notebook with these parameters, and return the path of the page."""
    # The notebook runs in the results folder, and is rerun anywhere, so it needs whole paths.
    files = [str(path.absolute()) for path in options["files"]]
    tables = {name: str(options[name].absolute()) for name in ("obs", "network") if options[name]}
    given, inputs = {**options, **tables, "files": files}, [*map(Path, [*files, *tables.values()])]
    source = nbformat.reads((RESOURCES / "report.ipynb").read_text("utf-8"), as_version=4)
    exporter = HTMLExporter(raw_template=(RESOURCES / "report.html.j2").read_text("utf-8"))
    names = ["report.html", "report.ipynb", *REPORT_FILES]
    with results_folder(out, "report", names, inputs, overwrite) as folder:
        # Every file is closed by the last cell, and Python takes a second to tidy itself up.
        executed = execute(source, given | {"out": "."}, folder, "immediate")
        record_in(folder, "tables").unlink(missing_ok=True)  # they are now part of the report
        nbformat.write(executed, folder / "report.ipynb")
        (folder / "report.html").write_text(exporter.from_notebook_node(executed)[0], "utf-8")
    return out.resolve() / "report.html"


def write_new_report(options: Mapping[str, Any], number: int = 1) -> Path:
    """The same, in the first free folder. Of two reports at once, only one can make it."""
    out = Path(f"critlab-report-{number}" if number > 1 else "critlab-report")
    try:
        out.mkdir()
    except FileExistsError:
        return write_new_report(options, number + 1)
    try:
        return write_report(options, out, overwrite=False)
    finally:
        if not any(out.iterdir()):
            out.rmdir()
