"""Running independent pieces of work side by side."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results come back in the order of the items, so no sum depends on the thread count.

    `NUMBA_NUM_THREADS` sets that count; the default is one per core.
    """
    threads = min(numba.config.NUMBA_NUM_THREADS, len(items))  # type: ignore[attr-defined]
    if threads < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        # A few items at a time, so that results cannot pile up in memory.
        for start in range(0, len(items), 8 * threads):
            yield from pool.map(work, items[start : start + 8 * threads])
