"""Directives that write the reference pages from the code, so that the two cannot part."""

import inspect
from operator import attrgetter
from typing import Any

import click
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

import critlab
from critlab.cli import main


class Functions(SphinxDirective):
    """A table of the functions named, such as `tl.ccne`, each with its docstring's first line."""

    has_content = True

    def run(self) -> Any:
        rows = ["| Function | What it does |", "|---|---|"]
        for name in " ".join(self.content).split():
            summary = (inspect.getdoc(attrgetter(name)(critlab)) or "").splitlines()[0]
            link = f"{{py:func}}`{name} <critlab.{name}>`"
            rows.append(f"| {link} | " + summary.replace("|", r"\|") + " |")
        return self.parse_text_to_nodes("\n".join(rows))


class CommandHelp(SphinxDirective):
    """What `critlab COMMAND --help` prints."""

    required_arguments = 1

    def run(self) -> Any:
        command = main.commands[self.arguments[0]]
        context = click.Context(command, info_name=f"critlab {command.name}", terminal_width=88)
        return [nodes.literal_block(text=command.get_help(context), language="text")]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("functions", Functions)
    app.add_directive("command-help", CommandHelp)
    return {"parallel_read_safe": True}
