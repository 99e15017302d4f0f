"""Counting the members of a set that is stored as the bits of a word."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _popcount(context: Any, word: Any) -> Any:
    """The number of set bits, in one machine instruction."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


popcount: Any = intrinsic(_popcount)
