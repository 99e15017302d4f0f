"""Text to numbers, with either decimal mark."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from critlab.errors import InputError

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"})
MOST_LABELS = 50  # a column with more distinct numbers than this is a measurement
# A number with each decimal mark. Its digits may be grouped in thousands.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+)([{mark}]\d*)?"
        r"(e[-+]?\d+)?|[-+]?inf(inity)?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}


def is_number(entry: str) -> bool:
    """Whether this is a number, with either decimal mark."""
    return any(pattern.fullmatch(entry) for pattern in _NUMBER.values())


def has_mark(entry: object) -> bool:
    return isinstance(entry, str) and ("." in entry or "," in entry) and is_number(entry.strip())


def number(entry: object, decimal: str) -> float:
    """NaN if the entry is none. A worksheet's own numbers have no spelling."""
    if isinstance(entry, float | int):
        return entry
    if not _NUMBER[decimal].fullmatch(text := str(entry).strip()):
        return np.nan
    return float(re.sub(rf"[^-+\w{decimal}]", "", text).replace(decimal, "."))


def decimal_mark(entries: Iterable[str], points_may_group: bool) -> str:
    """The mark of the first number that can be read in only one way."""
    doubtful = ""
    for entry in filter(has_mark, entries):
        fits = [mark for mark in ".," if _NUMBER[mark].fullmatch(entry.strip())]
        if len(fits) == 1 or ("," not in entry and not points_may_group):
            return fits[0]
        doubtful = doubtful or entry
    if not doubtful:
        return "."
    raise doubt(f"{doubtful!r} could have a decimal mark or a thousands separator")


def doubt(cause: str) -> InputError:
    return InputError(
        f"Cannot tell how numbers are written: {cause}. "
        "Give the decimal mark with decimal='.' or ',' (--decimal)."
    )


def may_be_thousands(entries: pd.Series) -> bool:
    """Whether some are whole and all others are like 1.200, which may be over a thousand."""
    marked = entries[entries.str.contains("[.,]")]
    return 0 < len(marked) < len(entries) and marked.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").all()


def annotation(text: Iterable[str], separator: str) -> np.ndarray | pd.Categorical:
    """A column that describes cells or genes: numbers where no label is respelt, else text."""
    column = pd.Series(list(text), dtype=object)
    known = ~column.isin(MISSING)
    spelt = column if separator == "," else column.str.replace(",", ".")
    is_text = not known.any() or pd.to_numeric(spelt[known], errors="coerce").isna().any()
    if is_text or (separator not in ("", ",") and may_be_thousands(column[known])):
        return pd.Categorical(column.where(column != ""))
    values = spelt.where(known).to_numpy(float)
    if spelt.str.fullmatch(r"0|-?[1-9]\d{0,14}").all():
        return values.astype(int)
    measured = spelt.nunique() > MOST_LABELS and not spelt.str.match(r"0\d").any()
    if measured or list(spelt[known]) == [str(value) for value in values[known]]:
        return values
    return pd.Categorical(spelt.where(known))
