"""Tipping points and developmental potential in single-cell data."""

import warnings
from importlib.metadata import version
from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from critlab import datasets, errors, pl, sim, tl  # noqa: F401
    from critlab.reading import read  # noqa: F401

# Loaded on first use, so that `critlab --help` need not wait for the scientific stack.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["datasets", "errors", "pl", "sim", "tl"], {"reading": ["read"]}
)
__version__ = version("critlab")

# pooch and scanpy cause this in any notebook without ipywidgets; critlab's bars are plain text.
warnings.filterwarnings("ignore", "IProgress not found")
