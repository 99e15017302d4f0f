"""Running a notebook with the Python that is running critlab."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from critlab.errors import InputError


class OwnKernel(AsyncKernelManager):
    """Ignores installed kernels: one called "python3" may belong to another environment."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # History is off so that parallel runs do not fight over its database.
        extra = ["--HistoryManager.enabled=False", "--log-level=CRITICAL"]
        # Any other backend that the shell names would leave the notebook without figures.
        env = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        await super().start_kernel(**{**options, "extra_arguments": extra, "env": env})


def execute(
    source: Path | nbformat.NotebookNode, target: Path, parameters: Mapping[str, Any], cwd: Path
) -> nbformat.NotebookNode:
    """Run `source` through papermill in the folder `cwd`, and save it as `target`."""
    try:
        # papermill would read braces in a path as a template, so it is given no paths.
        executed = papermill.execute_notebook(
            nbformat.read(source, as_version=4) if isinstance(source, Path) else source,
            None,
            dict(parameters),
            kernel_name="python3",
            cwd=cwd,
            progress_bar=sys.stderr.isatty(),
            kernel_manager_class=OwnKernel,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        raise
    nbformat.write(executed, target)
    return executed
