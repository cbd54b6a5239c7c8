"""What a signal's clock says: how far apart the samples are, and where some are lost.

A clock may jitter, wrap round, be coarser than the samples, or stamp them as they arrive in bursts. So it is read in
*ticks*. A tick is a step that moves the clock on, with the samples that share it: one, unless the clock is coarse or
bursty. Samples are lost where a tick lasts longer than its samples need, and the next does not make up for that.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Flags, Float64s, Indices
from ...support.errors import InputError
from ...support.wording import log, percent, plural
from ..recordings import changes
from ..tables.cells import numbers
from ..tables.roles import names_time
from ..tables.table import Column

_HOUR, _DAY = 3600, 86_400  # seconds at which a clock that is written with colons starts again
_BLOCK = 32  # steps that are averaged to see past a burst. Bursts of up to twice as many samples are recognised.
_SHORTEST_TICK = 0.25  # of the average step
_USUAL = 0.45  # the quantile of the ticks that is taken as usual; below a half, as losses only lengthen them
_LATE = 0.6  # a gap is longer than usual by this share: over a half, as a coarse clock may step by 2 and 3 in turn
_ROUNDING = 0.1  # the share by which the usual step may be out, which adds up over empty cells
_JITTERS = 8  # times the ticks' own spread, which a gap may be longer by before it ends a recording
_MOST_LOST, _MANY_GAPS = 0.02, 3  # a larger share of the samples, lost in so many gaps, changes what windows count
_UNEVEN = 0.45  # steps are uneven if this share of them are off their mean by this share of it
_OTHER_RATE = 1.08  # oscillators drift by less than this ratio, and 44.1 and 48 kHz differ by more

UNEVEN_ADVICE = "windows need one even rate, so resample the signal, or leave the clock out"


class Clock(NamedTuple):
    """A column of times, as the step to each of its `rows` from the last one before it that has a time."""

    column: Column
    rows: Indices
    steps: Float64s
    spans: Indices
    """The samples that each step covers: more than one where cells are empty."""

    def take(self, kept: Flags) -> Clock:
        return Clock(self.column, self.rows[kept], self.steps[kept], self.spans[kept])


class Timing(NamedTuple):
    """What a clock shows within some recordings."""

    period: float | None = None
    """The time from one sample to the next, in the clock's units. None if it ticks too seldom to tell."""
    gap: str | None = None
    """Where a recording must end, in words."""
    fault: str | None = None
    """Why the samples are not evenly spaced, or not at the period that was wanted."""
    notice: str | None = None


def _wrap_sizes(column: Column, times: NDArray[Any]) -> list[float]:
    """The values at which this clock could overflow. A time that runs in whole rounds has rather started again."""
    if ":" in str(column.cells[len(column.cells) // 2]):
        return [_HOUR, _DAY]
    low, high = times.min(), times.max()
    if (times % 1).any() or (names_time(column) and (times[0], times[-1]) == (low, high)):
        return []
    span = int(high) - int(low)
    binary, decimal = 2.0 ** span.bit_length(), 10.0 ** len(str(span))
    return [binary] if names_time(column) else [binary, decimal]


def _unwrapped(column: Column, times: NDArray[Any], restarts: Flags) -> Float64s:
    """The steps between the times. One that goes back goes on instead, if an overflow explains it."""
    steps = np.diff(times if times.dtype.kind == "f" else times.astype(np.int64)).astype(np.float64, copy=False)
    if not len(back := np.flatnonzero((steps < 0) & ~restarts)):
        return steps
    longest = 2 * np.quantile(steps, 1 - 1 / _BLOCK, method="higher") or steps.max()
    for size in _wrap_sizes(column, times):
        onward = steps[back] + size
        wraps = (onward > 0) & (onward <= longest)
        steps[back[wraps]] = onward[wraps]
    return steps


def read_clock(column: Column | None, restarts: Iterable[Flags] = ()) -> Clock | None:
    """`restarts` mark the rows at which a recording may start, so that a step back there is no overflow."""
    if column is None:
        return None
    try:
        times = numbers(column).values
    except InputError:
        log.info("The times in %r are neither numbers nor ISO dates, so gaps in them are not looked for.", column.name)
        return None
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < 2:
        return None
    restarted = np.any([np.zeros(len(times), np.bool_), *restarts], axis=0)
    return Clock(column, rows[1:], _unwrapped(column, times[rows], restarted[rows[1:]]), np.diff(rows))


def _ticks(clock: Clock, recordings: Indices) -> Clock:
    """The clock with each short step joined to the tick before it. Those before a recording's first tick are left."""
    blocks = np.arange(0, len(clock.steps), _BLOCK)
    average = np.median(np.add.reduceat(clock.steps, blocks) / np.add.reduceat(clock.spans, blocks))
    moves = clock.steps > _SHORTEST_TICK * average * clock.spans
    firsts = np.flatnonzero(moves | changes(recordings[clock.rows]))
    steps, spans = np.add.reduceat(clock.steps, firsts), np.add.reduceat(clock.spans, firsts)
    return Clock(clock.column, clock.rows[firsts], steps, spans).take(moves[firsts])


def _losses(ticks: Clock, least_step: float) -> tuple[Float64s, Flags, float]:
    """The samples lost in each tick, whether that is more than one, and how many are lost in all.

    A stamp may come before its samples or after them, so a tick is allowed the time for either.
    """
    size = np.median(ticks.spans)
    room = np.maximum(ticks.spans, size)
    room[1:] = np.maximum(room[1:], ticks.spans[:-1])
    low, usual = np.quantile(ticks.steps / room, [0.1, _USUAL], method="lower")
    jitter, needed = size * (1 - low / usual), ticks.steps / max(usual, least_step)
    excess = needed - room
    excess[:-1] += np.minimum(needed[1:] - ticks.spans[1:], 0)
    slack = _LATE * size + _ROUNDING * (room - size)
    lost = np.where(excess > slack + jitter / 2, excess, 0)
    overall = needed.sum() - ticks.spans.sum()  # in which jitter cancels
    return lost, lost > 1 + slack + _JITTERS * jitter, float(np.clip(overall, 0, lost.sum()))


def _period(ticks: Clock, recordings: Indices, wanted: float | None) -> tuple[float | None, str | None]:
    """The period, and a fault if it is not the `wanted` one, or if one recording's is not that of the others."""
    ticks = ticks.take(~np.append(changes(recordings[ticks.rows])[1:], True))  # the last may lack some of its samples
    if not len(ticks.rows):
        return None, None
    firsts = np.flatnonzero(changes(recordings[ticks.rows]))
    elapsed, samples = np.add.reduceat(ticks.steps, firsts), np.add.reduceat(ticks.spans, firsts)
    periods, period = elapsed / samples, float(elapsed.sum() / samples.sum())
    usual = wanted or np.median(periods)
    miscount = np.median(ticks.spans) / 4 + 2 * ticks.spans.std()  # in one recording, as ticks jitter and vary in size

    def is_other(found: Any, doubt: Any) -> Any:
        return np.maximum(found / usual, usual / found) > _OTHER_RATE + doubt

    if wanted and is_other(period, miscount * np.sqrt(len(firsts)) / samples.sum()):
        found, place = period, ""
    elif (odd := is_other(periods, miscount / samples)).any():
        found, place = periods[odd][0], f" near data row {ticks.rows[firsts[odd][0]] + 1:,}"
    else:
        return period, None
    others = "the model was trained on" if wanted else "other recordings have"
    lost = f", or {percent(1 - usual / found, 0)} of the samples are lost" if found > usual else ""
    return period, f"has a sample every {found:.4g}{place}, and {others} one every {usual:.4g}: the rate differs{lost}"


def timing(clock: Clock | None, new_recording: Flags, period: float | None = None) -> Timing:
    """What the clock shows within the recordings that start at `new_recording`. `period` is the model's, if known."""
    recordings = np.cumsum(new_recording, dtype=np.intp)
    clock = clock and clock.take(recordings[clock.rows] == recordings[clock.rows - clock.spans])
    if clock is None or not clock.steps.any():
        return Timing()
    if (back := clock.steps < 0).any():
        return Timing(gap=f"runs backwards at data row {clock.rows[back][0] + 1:,}")
    ticks = _ticks(clock, recordings)
    lost, long, total = _losses(ticks, float(np.quantile(clock.steps / clock.spans, _USUAL, method="lower")))
    gaps, share = np.flatnonzero(lost), total / (total + len(recordings))

    def describe(tick: np.intp) -> str:
        sizes = f"{ticks.steps[tick]:g}, where it usually steps by {np.median(ticks.steps):g}"
        return f"a gap of {sizes}, at data row {ticks.rows[tick] + 1:,}"

    gap = f"has {describe(long.argmax())}" if long.any() else None
    if share > _MOST_LOST and len(gaps) >= _MANY_GAPS:
        losses = f"{percent(share, 0)} of the samples are lost, in {len(gaps):,} gaps"
        return Timing(gap=gap, fault=f"has uneven steps: {losses}, up to {describe(lost.argmax())}")
    if gap:
        return Timing(gap=gap)
    single = ticks.steps[ticks.spans == 1]
    if len(single) > _BLOCK and np.sum(np.abs(single / single.mean() - 1) > _UNEVEN) > _UNEVEN * len(clock.steps):
        return Timing(fault=f"has uneven steps, from {single.min():.4g} to {single.max():.4g}")
    found, fault = _period(ticks._replace(spans=ticks.spans + np.rint(lost).astype(np.intp)), recordings, period)
    notice = f"seems to lack {plural(round(total), 'sample')}, first in {describe(gaps[0])}" if round(total) else None
    return Timing(found and float(f"{found:.6g}"), None, fault, notice)


def checked_period(clock: Clock | None, new_recording: Flags, period: float | None, parts: str) -> float | None:
    """The model's `period`, or else the clock's, if the samples are evenly spaced at it.

    `parts` names what the two sides of a gap can be put in.
    """
    if clock is None:
        return period
    found, subject = timing(clock, new_recording, period), f"clock {clock.column.name!r}"
    if found.fault:
        apart = f"; if the gaps lie between recordings, put those in different {parts}" if found.gap else ""
        raise InputError(f"the {subject} {found.fault}; {UNEVEN_ADVICE}{apart}")
    if found.gap:
        raise InputError(
            f"the {subject} {found.gap}; a window must not span that, so put the rows on either side in different "
            f"{parts}, or leave the clock out"
        )
    if found.notice:
        log.warning("The %s %s. So few are passed over.", subject, found.notice)
    return period or found.period
