"""Stage labels, put in time order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, choose, examples

# Our choice: more labels than this, or over ten with hardly a cell each, are a continuous time.
MOST_LABELS = 60
MISSING_IN_R = -(2**31)  # its NA, once stored as a plain integer
_HOURS = {
    word: hours
    for words, hours in {
        "min mins minute minutes": 1 / 60,
        "h hr hrs hour hours hpf hpi": 1,
        "d day days dpf dpi dpc div": 24,
        "w wk wks week weeks wpc pcw gw": 24 * 7,
        "mo month months": 24 * 30,
        "y yr year years": 24 * 365,
    }.items()
    for word in words.split()
}
# Units that say from when they count. Gestational weeks start about two before conception.
_ORIGINS = {"hpf": "pf", "dpf": "pf", "hpi": "pi", "dpi": "pi", "wpc": "dpc", "pcw": "dpc"}
_ORIGINS |= {unit: unit for unit in ("dpc", "gw", "div")}
# These count time too, but cannot be converted into one another.
_COUNTERS = "e p t tp time timepoint s stage step hh cs ts m cell cells ss somite somites"
_TIME = re.compile(
    r"(?P<words>(?:[a-z]+[ _-]+)*?)(?P<before>[a-z]*)[ _=]*(?P<minus>-?)"
    # A file's name may spell E9.5 as E9_5 or E9p5. Only quarters count: d9_2 is a replicate.
    r"(?P<number>\d+(?:\.\d+|,\d\d?|[_p](?:0|[27]?5))?(?:e[-+]\d+)?)[ _-]*(?P<after>[a-z]*)"
)


@dataclass(frozen=True)
class Stages:
    labels: list[str]  # in time order
    codes: np.ndarray  # per cell: a position in `labels`, or -1 without a label


def label_of(value: object) -> str:
    """A stage as text. A column of whole numbers with one gap is stored as floats."""
    text = str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text


def match_label(value: object, labels: Iterable[str]) -> str:
    """The label that the user means: 3, 3.0 and "3.0" all find the stage 3."""
    label, known = label_of(value), pd.Index(labels)
    same = known[pd.to_numeric(known, errors="coerce") == pd.to_numeric(label, errors="coerce")]
    return same[0] if label not in known and len(same) == 1 else label


def find_label(option: str, value: object, labels: Iterable[str]) -> str:
    """The same, but it must be there."""
    choose(option, label := match_label(value, labels), list(labels))
    return label


def column(adata: AnnData, key: str) -> pd.Categorical:
    """A column of `obs` as text labels; blanks are missing."""
    if key not in adata.obs:
        raise InputError(
            f"The cells have no column {key!r}. Choose from {examples(adata.obs.columns, 30)}."
        )
    values = pd.Categorical(adata.obs[key]).remove_unused_categories()
    labels = [label_of(value) for value in values.categories.to_numpy()]
    known = [label for label in dict.fromkeys(labels) if label not in ("", str(MISSING_IN_R))]
    codes = np.append(pd.Index(known).get_indexer(labels), -1)[values.codes]
    return pd.Categorical.from_codes(codes, known, values.ordered)


def times_of(adata: AnnData, key: str) -> np.ndarray:
    """A numeric column of `obs`; NaN where a cell has no finite time."""
    labels = column(adata, key)
    times = pd.to_numeric(pd.Series(adata.obs[key].to_numpy()), errors="coerce").astype(float)
    if times.isna().all() or (times.isna() & pd.notna(labels)).any():
        raise InputError(f"{key!r} must hold numbers; it has {examples(labels.categories)}.")
    return times.where(np.isfinite(times) & pd.notna(labels)).to_numpy()


def _times(labels: Sequence[str]) -> list[float] | None:
    """A number for each label, if all of them are times on one clock."""
    matches = [m for label in labels if (m := _TIME.fullmatch(label.casefold().replace("−", "-")))]
    if len(matches) < len(labels):
        return None
    # "day-1, day-3" use a hyphen; "d-1, d0, d1" use a minus.
    hyphens = all(m["before"] and m["minus"] for m in matches)
    signs = ["" if hyphens else m["minus"] for m in matches]
    spelt = (re.sub("[,_p]", ".", m["number"]) for m in matches)
    numbers = [float(sign + number) for sign, number in zip(signs, spelt, strict=True)]
    units = [m["after"] or m["before"] for m in matches]
    # Other words must be the same throughout: "pre 2d" is not later than "post 1d".
    if len({(m["words"] + m["before"] * bool(m["after"])).strip(" _-") for m in matches}) > 1:
        return None
    if len(set(units)) == 1 and units[0] in ["", *_HOURS, *_COUNTERS.split()]:
        return numbers
    pairs = list(zip(numbers, units, strict=True))
    if set(units) == {"e", "p"}:  # embryonic days, then days after birth
        return [number + 1000 * (unit == "p") for number, unit in pairs]
    timed = [unit for number, unit in pairs if number or unit not in ("", "t", "tp", "time")]
    origins = {_ORIGINS.get(unit, "") for unit in timed}
    # "3mo" follows on from "24hpf", but beside "GW20" it may count from birth.
    if set(timed) <= set(_HOURS) and (len(origins) == 1 or origins in ({"", "pf"}, {"", "pi"})):
        return [number * _HOURS.get(unit, 0) for number, unit in pairs]
    return None


def _may_be_alphabetical(labels: list[str]) -> bool:
    """pandas and R give an ordered categorical the alphabet's order, unless told another."""
    return labels in (sorted(labels), sorted(labels, key=str.casefold))


def _is_meant(labels: list[str], is_loaded: bool) -> bool:
    """Whether an alphabetical order of labels that are no times is likely to be the user's too."""
    padded = [re.sub(r"\d+", lambda number: number[0].zfill(9), label) for label in labels]
    if not _may_be_alphabetical(padded):  # 10 stands before 9
        return False
    is_numbered = len({re.sub(r"\d+", "", label) for label in labels}) == 1
    is_listed = all(re.match(r"(\d+|[A-Za-z])([-_.:) ]|$)", label) for label in labels)
    return is_loaded or len(labels) == 2 or is_numbered or is_listed


def _time_order(key: str, values: pd.Categorical, is_loaded: bool) -> list[str]:
    labels = list(values.categories)
    times = _times(labels)
    # An ordered categorical is the user's word, unless that order is only the alphabet's.
    if len(labels) == 1 or values.ordered and not _may_be_alphabetical(labels):
        return labels
    if times is None:
        if values.ordered and _is_meant(labels, is_loaded):
            return labels
        doubt = ", and their categories are only in alphabetical order" * bool(values.ordered)
        raise InputError(
            f"The stages in {key!r} ({examples(labels, 8)}) carry no time order on one "
            f"clock{doubt}. List them from first to last with order=[...] (--order). If some are "
            "no stages, such as Doublet, leave those labels blank or remove the cells (--select)."
        )
    if len(labels) > MOST_LABELS or len(labels) > 10 and values.value_counts().median() < 3:
        raise InputError(
            f"{key!r} looks like a continuous time, with {len(labels)} different values. "
            "Cut it into stages with critlab.tl.cut_stages (--cut)."
        )
    if twins := [a for a, time in zip(labels, times, strict=True) if times.count(time) > 1]:
        raise InputError(
            f"The stages {examples(twins)} name the same time. Spell each stage one way, "
            "or list them all with order=[...] (--order)."
        )
    return [label for _, label in sorted(zip(times, labels, strict=True))]


def stages(adata: AnnData, key: str, order: Sequence[object] | None = None) -> Stages:
    """Order by `order`, an ordered categorical or the times in the labels; never by row."""
    values = column(adata, key)
    if not len(values.categories):
        raise InputError(f"No cell has a label in {key!r}. Choose another column.")
    if order is None:
        is_loaded = key == "stage" and "dataset" in adata.uns.get("critlab", {})
        labels = _time_order(key, values, is_loaded)
    else:
        labels = [match_label(label, values.categories) for label in order]
        if sorted(labels) != sorted(values.categories):
            raise InputError(
                f"order must name each stage of {key!r} once: {examples(values.categories, 30)}; "
                f"it has {examples(labels, 30)}. To leave a stage out, remove its cells."
            )
    return Stages(labels, values.set_categories(labels).codes.astype(np.int64))
