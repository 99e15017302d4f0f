"""The command line. Imports wait inside the commands, so that `--help` answers at once."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from critlab._choices import SCALES, SPECIES
from critlab._run.failures import in_one_line
from critlab.errors import InputError

_PATH = click.Path(path_type=Path)
_GB = click.FloatRange(0, 1e9, clamp=True)  # "inf" could not be written into a notebook


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with in_one_line():
            return super().invoke(ctx)


@click.group(cls=_Commands)
@click.version_option(package_name="critlab")
def main() -> None:
    """Tipping points and developmental potential in single-cell data."""


def _split(text: str) -> list[str]:
    """Values with commas between them; quote one that holds a comma."""
    return next(csv.reader([text], skipinitialspace=True))


def _lists(context: click.Context, option: click.Parameter, entries: tuple[str, ...]) -> dict:
    lists = {name: _split(values) for name, _, values in (e.partition("=") for e in entries)}
    if len(lists) < len(entries) or not all(lists.values()):
        raise InputError(f"Write {option.opts[0]} {option.metavar}, and give each name once.")
    return lists


def _writes_a_folder(default: str) -> Callable:
    out = click.option("--out", type=_PATH, help=f"Folder for the results [{default}].")
    overwrite = click.option("--overwrite", is_flag=True, help="Replace critlab's last results.")
    return lambda command: out(overwrite(command))


@main.command()
@click.argument("files", nargs=-1, type=_PATH, metavar="[FILE]...")
@click.option("--stage", metavar="COLUMN", help="The column with each cell's stage [stage].")
@click.option("--obs", type=_PATH, help="A table with a row for each cell.")
@_writes_a_folder("critlab-report, numbered if taken")
@click.option("--order", metavar="A,B,C", help="The stages from first to last.")
@click.option("--cut", type=click.IntRange(2), metavar="N", help="Cut a time into N stages.")
@click.option("--measured", is_flag=True, help="That time is a clock's, not a pseudotime.")
@click.option("--batch", metavar="COLUMN", help="The column with each cell's sample or batch.")
@click.option("--condition", metavar="COLUMN", help="The column with each cell's arm or treatment.")
@click.option("--control", metavar="LABEL", help="The arm to compare the others with [the first].")
@click.option("--covariate", multiple=True, metavar="COLUMN", help="Regress it out within stages.")
@click.option("--fates", metavar="A,B", help="Two fates, whose fork is looked back from.")
@click.option("--fate-key", metavar="NAME", help="Where in obs or obsm those fates are stored.")
@click.option(
    "--select", multiple=True, callback=_lists, metavar="COLUMN=A,B", help="Keep only these cells."
)
@click.option(
    "--max-mito",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Leave out cells with a higher mitochondrial share.",
)
@click.option("--early-stage", metavar="LABEL", help="Let this stage set SCTC's direction.")
@click.option("--layer", metavar="NAME", help="A layer to use in place of X, or raw.")
@click.option("--scale", type=click.Choice(SCALES), default="auto", help="What the values are.")
@click.option("--species", type=click.Choice(SPECIES), help="Whose genes they are [by the names].")
@click.option("--network", type=_PATH, help="A two-column table of linked genes [STRING].")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Random seed [0].")
@click.option("--stage-pattern", metavar="REGEX", help="Take the stage from the cell names.")
@click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="A table's layout.")
@click.option("--gene-column", metavar="NAME", help="The column that names the genes.")
@click.option("--annotation", multiple=True, metavar="NAME", help="Numbers, but not expression.")
@click.option("--sheet", metavar="NAME", help="The worksheet or R object to read.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--encoding", metavar="NAME", help="The encoding of text files [UTF-8].")
@click.option("--max-gb", type=_GB, metavar="N", help="Largest input [half of the memory].")
@click.option("--copy-matrix", is_flag=True, help="Put even an atlas's matrix in the results.")
def report(out: Path | None, overwrite: bool, **options: Any) -> None:
    """Analyse FILE, or one file per stage, and print the path of an HTML report.

    With no file, it analyses the bundled myoblast time course.
    """
    from critlab._run.report import write_new_report, write_report

    options["order"] = options["order"] and _split(options["order"])
    options["fates"] = options["fates"] and _split(options["fates"])
    options["covariates"] = list(options.pop("covariate"))
    options["annotations"] = list(options.pop("annotation")) or None
    names = [
        "stage_pattern",
        "genes_in",
        "gene_column",
        "annotations",
        "sheet",
        "decimal",
        "encoding",
        "max_gb",
    ]
    reading = {name: value for name in names if (value := options.pop(name)) is not None}
    options["reading"] = reading
    if out or overwrite:
        click.echo(write_report(options, out or Path("critlab-report"), overwrite))
    else:
        click.echo(write_new_report(options))


@main.command()
@click.argument("names", nargs=-1)
@click.option("--pinned", is_flag=True, help="Download every pinned copy: all that the book shows.")
def datasets(names: tuple[str, ...], pinned: bool) -> None:
    """List the datasets, or download those named. CRITLAB_DATA sets the folder."""
    from critlab.datasets import cache_folder, catalogue, download

    table = catalogue()
    wanted = [*names, *(table.index[table["kind"] == "pinned"] if pinned else [])]
    failures = []
    for name in wanted:
        try:
            download(name)
            click.echo(f"{name} is ready")
        except InputError as error:  # one copy that has gone must not hold up the others
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(failures))
    if not wanted:
        click.echo(table.to_string(index_names=False).replace("<NA>", "   ?"))
    click.echo(f"Downloads are kept in {cache_folder()}")


@main.command()
@click.argument("notebook", type=_PATH)
@click.option(
    "-p", "--parameter", "parameters", nargs=2, multiple=True, metavar="NAME VALUE",
    help="Set a parameter. Relative paths start from the notebook's folder.",
)  # fmt: skip
@click.option("--grid", multiple=True, callback=_lists, metavar="NAME=A,B", help="Run with each.")
@_writes_a_folder("NOTEBOOK_runs")
def run(notebook: Path, parameters: tuple, grid: dict, out: Path | None, overwrite: bool) -> None:
    """Rerun a notebook with other parameters, and collect its key numbers in summary.csv."""
    from critlab._run.rerun import rerun

    typed = {name: [text] for name, text in parameters} | grid
    if len(typed) < len(parameters) + len(grid):
        raise InputError("A parameter is given twice. To try several values, use --grid NAME=A,B.")
    out = out or Path(f"{notebook.stem}_runs")
    n_runs = rerun(notebook, out, typed, overwrite)
    click.echo(f"{n_runs} run(s) are summarised in {out / 'summary.csv'}")
