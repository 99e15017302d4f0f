"""Failures that are nobody's bug, each told in one line with its cure."""

import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from critlab.errors import InputError

# Ctrl-C, a scheduler's time limit, a closed terminal, and Ctrl-Break on Windows.
STOPS = [stop for stop in signal.Signals if stop.name[3:] in ("INT", "TERM", "HUP", "BREAK")]
# Found in the text, which is all that comes from a kernel or from HDF5. The numbers are those
# of a file too large, a full disk, a full quota on macOS and Linux, and a full disk on Windows.
NO_ROOM = re.compile(r"errno\W+(27|28|69|122)\b|WinError 112\b", re.IGNORECASE)
# Also a library that cannot be loaded, a thread that cannot start, a kernel that cannot say why.
NO_MEMORY = re.compile(r"MemoryError|Kernel died|map segment|start new thread|CellExecutionError")


def _stop(number: int, _: object) -> None:
    # A second signal must not cut short the tidying up after the first.
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt


@contextmanager
def in_one_line() -> Iterator[None]:
    """Run a command: tidy up if it is stopped, and exit with a message, not a traceback."""
    # On Windows, piped output has a code page that lacks the letters of many paths.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # A signal that is ignored, as under nohup, stays so.
    before = {s: signal.signal(s, _stop) for s in STOPS if signal.getsignal(s) != signal.SIG_IGN}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
            yield
    except Exception as error:
        if NO_MEMORY.search(f"{error!r} {error}"):
            sys.exit(
                "Error: The memory ran out, or Python was killed, most likely for lack of memory. "
                "Close other programs, use fewer cells, or move to a computer with more memory."
            )
        if not isinstance(error, InputError | OSError):
            raise
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped before the end. Unfinished files were removed; run it again to finish.")
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
