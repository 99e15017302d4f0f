"""Gene symbols that Excel has turned into dates: SEPT7 becomes 7-Sep."""

import re

import numpy as np
import pandas as pd

_STEMS = {"mar": "MARCH", "sep": "SEPT", "dec": "DEC"}
_MONTHS = dict(zip(["03", "09", "12"], _STEMS.values(), strict=True))
_FULL = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_FIRST = re.compile(r"0?(?P<day>\d+)[- ](?P<month>mar|sep|dec)t?", re.IGNORECASE)
_MONTH_FIRST = re.compile(r"(?P<month>mar|sep|dec)-0?(?P<day>\d+)", re.IGNORECASE)


def short_dates(genes: np.ndarray) -> np.ndarray:
    """The names, with each full date written as Excel shows it: 2-Mar."""
    full = [gene for gene in genes if _FULL.fullmatch(gene)]
    dates = pd.to_datetime(pd.Series(full, full), format="%Y-%m-%d", errors="coerce").dropna()
    # Some locales read MARCH2 as March 2002, not as 2 March. No family counts beyond 15.
    by_year = all(date.day == 1 and date.year <= 2015 for date in dates)
    short = {
        gene: f"{date.year % 100 if by_year else date.day}-{date.month_name()[:3]}"
        for gene, date in dates.items()
    }
    return np.array([short.get(gene, gene) for gene in genes], object)


def symbol_of_date(name: str) -> str:
    """The symbol that such a date once was. Any other name is kept."""
    if _FULL.fullmatch(name) and name[5:7] in _MONTHS:
        return _MONTHS[name[5:7]] + name[8:].lstrip("0")
    date = _DAY_FIRST.fullmatch(name) or _MONTH_FIRST.fullmatch(name)
    return _STEMS[date["month"].lower()] + date["day"] if date else name
