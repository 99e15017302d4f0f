"""Running a notebook with the Python that is running critlab."""

import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import papermill
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from critlab.errors import InputError

NOT_KEPT = ("out", "overwrite")  # or a rerun would write over the results of this run
# Whatever papermill logs as an error it also raises.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class OwnKernel(AsyncKernelManager):
    """Ignores installed kernels: one called "python3" may belong to another environment."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # History is off so that parallel runs do not fight over its database.
        extra = ["--HistoryManager.enabled=False", "--log-level=CRITICAL"]
        # Any other backend that the shell names would leave the notebook without figures.
        env = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        await super().start_kernel(**options | dict(extra_arguments=extra, env=env, stderr=DEVNULL))


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def _set_defaults(notebook: NotebookNode, source: NotebookNode, values: Mapping[str, Any]) -> None:
    lines = "".join(f"\n{name} = {value!r}" for name, value in values.items())
    cells = tagged(notebook, "parameters")[:1], tagged(source, "parameters")
    for cell, defaults in zip(*cells, strict=False):
        cell.source = defaults.source + (f"\n\n# Given for this run{lines}" if lines else "")


def execute(
    source: NotebookNode, parameters: Mapping[str, Any], cwd: Path, shutdown: str = "graceful"
) -> NotebookNode:
    """Run a copy in the folder `cwd`. It then has the parameters as its defaults.

    papermill would put them in a cell of its own, which the next run replaces.
    """
    notebook, others = deepcopy(source), set(psutil.Process().children(recursive=True))
    _set_defaults(notebook, source, parameters)
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            kernel_name="python3",
            cwd=cwd,
            kernel_manager_class=OwnKernel,
            request_save_on_cell_execute=False,
            shutdown_kernel=shutdown,
            progress_bar=sys.stderr.isatty() and {"desc": "Running", "leave": False},
        )
    except papermill.PapermillExecutionError as error:
        in_full = f"{error.ename}: {error.evalue} (cell {error.exec_count})"
        raise InputError(error.evalue if error.ename == "InputError" else in_full) from error
    finally:  # papermill stops its kernel, unless it is interrupted while starting or stopping it
        kernels = set(psutil.Process().children(recursive=True)) - others
        for kernel in kernels:
            with suppress(psutil.NoSuchProcess):
                kernel.kill()
        psutil.wait_procs(kernels, timeout=5)
    _set_defaults(done, source, {n: v for n, v in parameters.items() if n not in NOT_KEPT})
    return done
