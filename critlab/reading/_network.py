"""A network in a file."""

import re
from itertools import dropwhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from critlab.reading._grid import text_table
from critlab.reading._names import is_gene
from critlab.reading._open import explained
from critlab.reading._options import Options
from critlab.reading._sources import open_table

_HEADING = re.compile(r"source|target|from|to|(node|protein|gene|symbol|v)[ ._]?[12ab]", re.I)


def read_network(network: Any) -> Any:
    """A file's table, without its remarks, title and header. Anything else is passed on."""
    if not isinstance(network, str | PathLike):
        return network
    with explained(path := Path(network).expanduser(), "UTF-8"):
        _, rows = text_table(open_table(path, Options(), None))
    rows = rows[[not entry.startswith("#") for entry in rows[:, 0]]]

    def is_no_edge(row: np.ndarray) -> bool:
        is_odd = any(map(_HEADING.fullmatch, row)) or any((row == "") != (rows[-1] == ""))
        return is_odd and not any(
            is_gene(name) or name and (rows == name).sum() > 1 for name in row[:2]
        )

    return pd.DataFrame(dropwhile(is_no_edge, rows)).replace("", None)
