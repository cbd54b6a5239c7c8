"""What the columns of a recorded signal are: channels, a clock, or facts about a whole recording."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model import MAX_CHANNELS, MAX_WHOLE_FIELD_WIDTH, Field
from ...support.arrays import Flags
from ...support.errors import InputError
from ...support.runtime import in_parallel
from ...support.wording import listed, log
from ..recordings import changes
from ..tables import roles
from ..tables.cells import Numbers, Words, numbers
from ..tables.fields import CATEGORY, NUMERIC, fit_numbers
from ..tables.ports import narrowest_type, report
from ..tables.table import Column

_STEADY = 0.7  # the share of a counter's steps that are its usual one; the rest wrap round, or skip lost samples
_FEWEST_IN_SERIES = 16  # columns, from which a row may be a series of its own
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


def require_complete(column: Column, found: Numbers) -> None:
    if found.values.dtype.kind == "f" and (missing := np.isnan(found.values)).any():
        raise InputError(
            f"channel {column.name!r} has no value in data row {missing.argmax() + 1:,}; a signal needs every sample, "
            "so fill it in, or end the recording there"
        )


def _counts_samples(found: Numbers | Words, new_stretch: Flags) -> bool:
    """Whether values rise by one fixed step within each stretch, as a row number or a packet counter does.

    A counter may wrap round, and skip now and then. A sawtooth whose slope changes has its longer steps together.
    """
    if isinstance(found, Words):
        return False
    for rows in _TOP, len(new_stretch):  # nearly every channel fails at the top
        values = found.values[:rows].astype(np.float64)
        steps = np.diff(values)[~new_stretch[1:rows]]
        if len(steps) < roles.MANY or not (usual := np.median(steps)) > 0:
            return False
        steady = np.isclose(steps, usual, rtol=1e-3, atol=0)
        wraps, skips = steps < -np.ptp(values) / 2, ~steady & (steps > usual)
        scattered = 2 * np.sum(skips[1:] & skips[:-1]) <= skips.sum()
        if steady.mean() < _STEADY or not (steady | wraps | skips).all() or not scattered:
            return False
    return True


def require_samples_in_rows(channels: Channels, length: int) -> None:
    """Ask if each row may be a whole series: it is as long as the window, or is smoother than the columns are."""
    count = len(channels.fields)
    if count < _FEWEST_IN_SERIES or (channels.clock and roles.names_time(channels.clock)):
        return
    top = channels.samples[: _TOP // count] * np.array([2.0**-field.fraction_bits for field in channels.fields])
    along, down = (np.abs(np.diff(top, axis=axis)).mean() for axis in (1, 0))
    if count == length or along < down:
        raise InputError(
            f"each row may be a series of {count} samples, but --window reads it as one sample of {count} channels; "
            "leave out --window to classify each row, or if the columns are channels, give --field '*=number'"
        )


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
