"""What the columns of a recorded signal are: channels, a clock, or facts about a whole recording."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..model import MAX_CHANNELS, MAX_WHOLE_FIELD_WIDTH, Field
from ..runtime import in_parallel
from ..tables import roles
from ..tables.cells import Numbers, Words, numbers
from ..tables.fields import CATEGORY, NUMERIC, fit_numbers
from ..tables.ports import narrowest_type, report
from ..tables.table import Column
from ..wording import listed, log

Flags = NDArray[np.bool_]

_JITTERS = 8  # a step of the clock is a gap if it is longer than usual by half, and by so many times its usual spread
_EMPTY_STEP = 1.1  # usual steps allowed for an empty cell of the clock; over 1, as the usual step may be rounded
_TOP = 20_000  # rows by which a column's role is first judged


class Channels(NamedTuple):
    fields: tuple[Field, ...]
    samples: NDArray[np.integer]
    """(samples, channels)"""
    clock: Column | None
    breaks: Flags
    """(samples,): where a column that was left out as naming recordings takes a new value."""
    names: dict[Column, Flags]
    """Each such column, and where it does so."""


def changes(values: NDArray[Any]) -> Flags:
    """Whether each value differs from the one before it. The first does."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def require_complete(column: Column, found: Numbers) -> None:
    if found.values.dtype.kind == "f" and (missing := np.isnan(found.values)).any():
        raise InputError(
            f"channel {column.name!r} has no value in data row {missing.argmax() + 1:,}; a signal needs every sample, "
            "so fill it in, or end the recording there"
        )


def find_gap(clock: Column | None, new_recording: Flags) -> str | None:
    """Where the clock jumps or runs backwards within a recording, in words. It may repeat a value, if it is coarse."""
    if clock is None:
        return None
    try:
        times = numbers(clock).values
    except InputError:
        log.info("The times in %r are neither numbers nor ISO dates, so gaps in them are not looked for.", clock.name)
        return None
    rows = np.flatnonzero(~np.isnan(times))
    steps, empty = np.diff(times[rows].astype(np.float64 if times.dtype.kind == "f" else np.int64)), np.diff(rows) - 1
    steps[np.diff(np.cumsum(new_recording)[rows]) > 0] = 0
    if not len(forward := steps[(steps > 0) & (empty == 0)]):
        return None
    low, usual, high = np.quantile(forward[:: 1 + len(forward) // _TOP], [0.1, 0.5, 0.9])
    longest = usual * (1 + _EMPTY_STEP * empty) + max(usual / 2, _JITTERS * (high - low))
    if not (wrong := (steps < 0) | (steps > longest)).any():
        return None
    row = int(wrong.argmax())
    fault = f"has a gap of {steps[row]:g}, where it usually steps by {usual:g}," if steps[row] > 0 else "runs backwards"
    return f"the clock {clock.name!r} {fault} at data row {rows[row + 1] + 1:,}"


def require_no_gap(clock: Column | None, new_recording: Flags, training: bool, recording: str | None = None) -> None:
    """Not every command that reads samples has --group, so outside training the advice is to change the file."""
    if gap := find_gap(clock, new_recording):
        column = "a --group column" if training else recording and f"a column {recording!r}"
        parts = f"recordings in {column}" if column else "files"
        raise InputError(
            f"{gap}; a window must not span that, so put the rows on either side in different {parts}, "
            "or leave the clock out"
        )


def _counts_samples(found: Numbers | Words, new_stretch: Flags) -> bool:
    """Whether values rise by one fixed step within each stretch, as a row number that starts again with each does."""
    if isinstance(found, Words):
        return False
    steps = np.diff(found.values[:_TOP].astype(np.float64))[~new_stretch[1:_TOP]]
    return bool(len(steps) >= roles.MANY and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0))


def _role(column: Column, found: Numbers | Words, new_stretch: Flags) -> tuple[str, Flags | None]:
    """Whether a column is a ``channel``, a ``clock`` or a ``name``; and for a name, where it changes."""
    changed = changes(found.codes if isinstance(found, Words) else found.values)
    if isinstance(found, Numbers) and found.values.dtype.kind == "f":
        empty = np.isnan(found.values)
        changed[1:] &= ~(empty[1:] & empty[:-1])
    if not (changed & ~new_stretch).any():
        return "name", changed
    if not (roles.names_rows(column, found) or _counts_samples(found, new_stretch)):
        return "channel", None
    return ("name", changed) if roles.names_groups(column) else ("clock", None)


def fit_channels(columns: Sequence[Column], declared: Mapping[str, str], new_stretch: Flags) -> Channels:
    """Part the columns by role, and fit a field to each channel. `new_stretch` marks each new recording or label.

    A column that changes only there describes recordings, as a subject's number does, and would not hold for new ones.
    """

    def examine(column: Column) -> tuple[Numbers | Words, str, Flags | None]:
        if column.name in declared or len(columns) == 1:
            return numbers(column), "channel", None
        found = roles.interpret(column)
        return found, *_role(column, found, new_stretch)

    if CATEGORY in (declared.get(column.name, declared.get("*")) for column in columns):
        raise InputError("a signal's channels must be numbers, so none can be declared a category")
    examined = dict(zip(columns, in_parallel(examine, columns), strict=True))
    channels, clocks, names = ([c for c in columns if examined[c][1] == role] for role in ("channel", "clock", "name"))
    if clocks or names:
        log.warning(
            "Not channels, as they tell the time or describe a recording: %s. --field COLUMN=number keeps one.",
            listed(column.name for column in clocks + names),
        )
    if not 1 <= len(channels) <= MAX_CHANNELS:
        raise InputError(f"a signal has 1 to {MAX_CHANNELS} channels, but this table has {len(channels):,}")

    def fit(column: Column) -> Any:
        found, declaration = examined[column][0], declared.get(column.name, declared.get("*"))
        if isinstance(found, Words):
            raise InputError(
                f"a signal's channels must be numbers, and {column.name!r} holds words; "
                "--ignore it, or give it as --group if it names the recordings"
            )
        require_complete(column, found)
        fitted = fit_numbers(column.name, found, None if declaration == NUMERIC else declaration)
        if fitted.field.width > MAX_WHOLE_FIELD_WIDTH:
            raise InputError(
                f"channel {column.name!r} takes {fitted.field.width} bits, and the limit is {MAX_WHOLE_FIELD_WIDTH}; "
                "declare its --field, or --ignore it"
            )
        return fitted

    fitted = in_parallel(fit, channels)
    fields = tuple(channel.field for channel in fitted)
    report(fields, [channel.changes for channel in fitted])
    samples = np.stack([channel.port for channel in fitted], axis=1, dtype=narrowest_type(fields), casting="unsafe")
    changed = {column: found[2] for column, found in examined.items() if found[2] is not None}
    breaks = np.any([new_stretch, *changed.values()], axis=0)
    # Rows that were numbered after a gap do not show it.
    clock = max(clocks, key=lambda column: (roles.names_time(column), not column.leads_unnamed), default=None)
    return Channels(fields, samples, clock, breaks, changed)
