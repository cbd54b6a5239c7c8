"""Threads and progress bars for long work."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """One thread a core, unless NUMBA_NUM_THREADS asks for fewer. No result depends on it."""
    import numba

    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(thread_count())


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that releases the GIL over items, in order. It must not call `in_parallel` itself."""
    items = list(items)
    if len(items) < 2 or thread_count() < 2:
        return [function(item) for item in items]
    return list(_pool(os.getpid()).map(function, items))


def progress(description: str, total: float | None = None, unit: str = "it") -> Any:
    """A bar on standard error that shows only on a terminal, and only once the work has taken a second."""
    return tqdm(desc=description, total=total, unit=unit, disable=None, delay=1, leave=False)
