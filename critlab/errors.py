"""How critlab refuses input and warns."""

import inspect
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the cure."""


class CritlabWarning(UserWarning):
    """A result was computed, but something about the input limits what it means."""


def warn(message: str) -> None:
    """Issue a `CritlabWarning` from the caller's own line, however deep in critlab it arose."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("critlab."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CritlabWarning, stacklevel=level)


def examples(values: Iterable[object], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = [repr(str(value)) for value in values]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "") or "none"


def choose(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an option that is not among the choices."""
    if value not in choices:
        raise InputError(f"{name}={value!r} is not known. Choose from {examples(choices, 30)}.")


def check_count(name: str, value: object, least: int) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more; it is {value!r}.")


def check_fraction(name: str, value: float) -> None:
    """Refuse an option that is not a share of something."""
    if not 0 < value <= 1:
        raise InputError(f"{name} must be above 0 and at most 1; it is {value!r}.")
