"""Threads and progress bars for long work."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from threading import local
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

_thread = local()


def thread_count() -> int:
    """One thread a core, unless NUMBA_NUM_THREADS asks for fewer. No result depends on it."""
    import numba

    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(thread_count(), initializer=setattr, initargs=(_thread, "pooled", True))


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that releases the GIL over items, in order. A call from within one runs on its thread."""
    items = list(items)
    if len(items) < 2 or thread_count() < 2 or hasattr(_thread, "pooled"):
        return [function(item) for item in items]
    if len(items) > thread_count():
        return list(_pool(os.getpid()).map(function, items))
    others = _pool(os.getpid()).map(function, items[1:])  # the caller takes a share, which saves waking it again
    _thread.pooled = True
    try:
        return [function(items[0]), *others]
    finally:
        del _thread.pooled


def in_background(function: Callable[[], R]) -> Callable[[], R]:
    """Start a function on another thread, if there is one. Calling the result waits for its value."""
    if thread_count() < 2 or hasattr(_thread, "pooled"):
        return function
    return _pool(os.getpid()).submit(function).result


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which is None. Each is made in the background while the one before it is in use."""
    take = partial(next, items, None)
    item = take()
    while item is not None:
        following = in_background(take)
        yield item
        item = following()


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """For work that makes millions of objects that all stay alive: scanning them again and again is not linear."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def progress(description: str, total: float | None = None, unit: str = "it") -> Any:
    """A bar on standard error that shows only on a terminal, and only once the work has taken a second."""
    return tqdm(desc=description, total=total, unit=unit, disable=None, delay=1, leave=False)
