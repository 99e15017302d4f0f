"""What an .rds or .rda file holds, as arrays and tables. No R is needed."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique
from scipy import sparse

from critlab.reading._open import Unpacked, first_bytes
from critlab.reading._options import Options
from critlab.reading._table import column_titles

BYTES_PER_BYTE = 5  # the file is parsed whole, and then converted
CODE, NUMBERS = ("CLO", "PROM", "LANG", "BCODE"), ("INT", "REAL", "LGL")


@dataclass
class Matrix:
    values: Any
    index: Any = None  # the names of the rows, as in a DataFrame
    columns: Any = None


def is_r_file(path: Path) -> bool:
    return bool(re.match(rb"X\n\0|A\r?\n[23]\s|RD[AX][23]\s", first_bytes(path)))


def r_objects(path: Path, options: Options | None = None) -> dict[str, Any]:
    """The file's objects by name, or the members of its one list. S4 slots are attributes."""
    import rdata

    class Converter(rdata.conversion.SimpleConverter):
        def _convert_next(self, node: Any) -> Any:
            # Objects keep R code among their settings, and rdata refuses some of it.
            found: Any = None if node.info.type.name in CODE else super()._convert_next(node)
            is_attributes = node.info.type.name == "LIST" and isinstance(found, dict)
            if is_attributes and (members := names(found.get("names"))):
                # Of a list's members with one name, rdata would keep only the last.
                found["names"] = np.array(make_index_unique(pd.Index(members)), str)
            is_matrix = node.info.type.name in NUMBERS and getattr(found, "ndim", 0) == 2
            return _dense(found) if is_matrix else found

    # rdata warns of every class that it leaves as plain slots, which is how we want them.
    with warnings.catch_warnings(action="ignore"):
        with Unpacked(path, options or Options(), BYTES_PER_BYTE) as stream:
            content = stream.readall()
        try:
            parsed = rdata.parser.parse_data(content)
        except (ValueError, NotImplementedError) as error:
            cure = "if it holds plots or R code, save the counts and the table of cells alone"
            raise ValueError(f"{error}; {cure}") from error
        converter = Converter(_CLASSES, default_encoding=parsed.extra.encoding or "utf-8")
        found = converter.convert(parsed.object)
    found = found if isinstance(found, dict) else {path.stem: found}
    first = next(iter(found.values()), None)
    return first if len(found) == 1 and isinstance(first, dict) else found


def names(labels: Any) -> list[str] | None:
    """None for R's NULL, and for rows that are only numbered."""
    is_text = np.ndim(labels) == 1 and np.asarray(labels).dtype.kind in "UO"
    return ["NA" if name is None else str(name) for name in np.asarray(labels)] if is_text else None


def _dense(matrix: Any) -> Matrix:
    labels = (names(matrix[side]) for side in getattr(matrix, "dims", ()))
    return Matrix(np.ma.filled(np.ma.asarray(matrix, float), np.nan), *labels)


def _sparse(matrix: Any, attrs: Any) -> Matrix:
    places = (matrix.i, matrix.p) if "p" in attrs else ((matrix.i, matrix.j),)
    labels = matrix.Dimnames.values() if isinstance(matrix.Dimnames, dict) else matrix.Dimnames
    return Matrix(sparse.csc_matrix((matrix.x, *places), tuple(matrix.Dim)), *map(names, labels))


def _factor(codes: Any, attrs: Any) -> pd.Series:
    codes = np.nan_to_num(np.ma.filled(codes, 0)).astype(int).clip(0)  # R counts from 1; NA is 0
    labels = pd.Series([None, *attrs["levels"].tolist()])
    values = pd.Categorical(labels[codes], labels.dropna(), "ordered" in attrs["class"])
    return pd.Series(values, names(attrs.get("names")))


def _column(values: Any) -> Any:
    values = getattr(values, "values", values)  # of a vector with names
    if np.ma.is_masked(values):
        return values.astype(float).filled(np.nan)
    is_text = isinstance(values, np.ndarray) and values.dtype.kind in "UO"
    return pd.Categorical(values.tolist()) if is_text else values


def _frame(found: Any, attrs: Any) -> pd.DataFrame:
    """R's data.frame or Bioconductor's. A column that is a table or a list goes to `attrs`."""
    columns = dict(attrs.get("listData", found))
    flat = {str(k): _column(v) for k, v in columns.items() if getattr(v, "ndim", 0) == 1}
    rows = names(attrs.get("row.names", attrs.get("rownames")))
    table = pd.DataFrame(flat, rows or (range(attrs["nrows"][0]) if "nrows" in attrs else None))
    table.columns = column_titles(flat)
    table.attrs = {title: column for title, column in columns.items() if title not in flat}
    return table


_CLASSES: dict[Any, Any] = dict.fromkeys(["data.frame", "DFrame", "DataFrame"], _frame)
_CLASSES |= {"factor": _factor, "dgCMatrix": _sparse, "dgTMatrix": _sparse}
