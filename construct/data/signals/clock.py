"""A signal's clock: the time of each sample, with any overflows undone."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Flags
from ...support.errors import InputError
from ...support.wording import log
from ..tables.cells import numbers
from ..tables.fields import is_whole
from ..tables.roles import names_time
from ..tables.table import Column

BURST = 32  # steps that are taken together to see past a burst. Bursts of up to twice as many samples are recognised.
_HOUR, _DAY = 3600, 86_400  # seconds at which a clock that is written with colons starts again
_LARGEST_OVERFLOW = 2**53  # a wider counter does not overflow within a recording


class Clock(NamedTuple):
    name: str
    times: NDArray[Any]
    """Signed integers, or floats in which NaN is an empty cell."""


def _overflows(column: Column, times: NDArray[Any]) -> list[int]:
    """The values at which this clock could overflow. A time that runs in whole rounds has rather started again."""
    if ":" in str(column.cells[len(column.cells) // 2]):
        return [_HOUR, _DAY]
    low, high = times.min(), times.max()
    if (names_time(column.name) and (times[0], times[-1]) == (low, high)) or not is_whole(times):
        return []
    span = int(high) - int(low)
    binary, decimal = 2 ** span.bit_length(), 10 ** len(str(span))
    sizes = [binary] if names_time(column.name) else [binary, decimal]
    return [size for size in sizes if size <= _LARGEST_OVERFLOW]


def _unwrapped(column: Column, times: NDArray[Any], restarts: Flags) -> NDArray[Any]:
    """The times, which go on in place of going back wherever an overflow explains that."""
    back = np.flatnonzero((times[1:] < times[:-1]) & ~restarts[1:])
    if not (len(back) and (overflows := _overflows(column, times))):
        return times
    steps = np.diff(times)
    longest = 2 * np.quantile(steps, 1 - 1 / BURST, method="higher") or steps.max()
    added = np.zeros_like(times)
    for overflow in overflows:
        onward = steps[back] + float(overflow)
        added[back[(onward > 0) & (onward <= longest)] + 1] = overflow
    return times + np.cumsum(added) if added.any() else times


def read_clock(column: Column | None, restarts: Iterable[Flags] = ()) -> Clock | None:
    """`restarts` mark the rows at which a recording may start, so that a step back there is no overflow."""
    if column is None:
        return None
    try:
        times = numbers(column).values
    except InputError:
        log.info("The times in %r are neither numbers nor ISO dates, so gaps in them are not looked for.", column.name)
        return None
    times = times.astype(np.float64 if times.dtype.kind == "f" else np.int64)
    timed = np.isfinite(times)
    if np.count_nonzero(timed) < 2:
        return None
    restarted = np.any([np.zeros_like(timed), *restarts], axis=0)
    times[timed] = _unwrapped(column, times[timed], restarted[timed])
    return Clock(column.name, times)
