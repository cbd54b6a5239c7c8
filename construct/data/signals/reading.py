"""From a table with one sample a row to rows that are windows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model import MAX_WINDOW, Window
from ...support.arrays import Flags, Ports
from ...support.errors import InputError
from ...support.wording import listed, log, plural
from ..dataset import Dataset
from ..recordings import Signal, changes
from ..tables.cells import numbers, words
from ..tables.fields import NUMERIC
from ..tables.groups import with_sources
from ..tables.labels import read_groups
from ..tables.roles import ask, doubt_about_source, lies_in_runs, names_groups, review
from ..tables.table import Column, RawTable
from .clock import UNEVEN_ADVICE, Clock, checked_period, read_clock, timing
from .columns import Channels, fit_channels, require_complete, require_samples_in_rows


def check_length(length: Any) -> int:
    if not (isinstance(length, Integral) and 2 <= int(length) <= MAX_WINDOW):
        raise InputError(f"a window has 2 to {MAX_WINDOW:,} samples, not {length!r}")
    return int(length)


def as_samples(X: Any, shape: tuple[int, int] | None = None) -> Any:
    """An array of windows (windows, samples, channels) as a table of samples. Anything else stays as it is."""
    if getattr(X, "ndim", 0) != 3:
        return X
    if shape and shape != X.shape[1:]:
        wanted = f"{shape[0]:,} samples of {plural(shape[1], 'channel')}"
        raise InputError(f"the model's windows have {wanted}, but the array's shape is {X.shape}")
    X = np.asarray(X)
    if X.dtype.kind == "f" and (missing := np.isnan(X)).any():
        place = np.argwhere(missing)[0].tolist()
        raise InputError(f"X{place} (window, sample, channel) has no value; a signal needs every sample, so fill it in")
    return X.reshape(-1, X.shape[2])


def _new_recordings(
    group: Column | None, groups: NDArray[np.intp] | None, rows: int, length: int, strict: bool
) -> Flags:
    """Where each recording starts. One that is shorter than the window is an error if `strict`, or if all are."""
    new = np.arange(rows) == 0 if groups is None else changes(groups)
    firsts = np.flatnonzero(new)
    sizes = np.diff(firsts, append=rows)
    if not (short := sizes < length).any():
        return new
    if group is None or groups is None:
        raise InputError(f"the recording has {plural(rows, 'sample')}, which is shorter than the window of {length:,}")
    first = firsts[short.argmax()]
    name = listed([str(group.cells[int(first)])])
    fault = f"recording {name}, from data row {first + 1:,}, has {plural(sizes[short][0], 'sample')}"
    fault += f", which is shorter than the window of {length:,}" + f", as are {short.sum() - 1:,} more" * int(
        short.sum() > 1
    )
    if len(firsts) > 2 * len(np.unique(groups[firsts])) and short.mean() > 0.5:
        raise InputError(f"{fault}; sort the rows so that each recording's are together, in time order")
    if strict or short.all():
        raise InputError(f"{fault}; remove such recordings" + ", or give a smaller --window" * strict)
    log.warning("No answer for %s.", fault.replace(" has ", " as it has ", 1))
    return new


def _parts(training: bool, recording: str | None = None) -> str:
    """What a gap's sides can be put in. Not every command has --group, so outside training the file must change."""
    if training:
        return "recordings in a --group column"
    return f"recordings in a column {recording!r}" if recording else "files"


def recordings(
    window: Window | Signal, table: RawTable, channels: Sequence[Column], group: Column | None, strict: bool = False
) -> tuple[Flags, NDArray[np.intp] | None, float | None]:
    """Check new samples for a model. Returns where each recording starts, each sample's recording, and the period."""
    recording, clock = (None if c in channels else c for c in map(table.find, (window.recording, window.clock)))
    group = group or recording
    if window.recording and not group:
        log.info("The table has no column %r, so it is taken as one recording.", window.recording)
    if window.period and not clock and table.named:
        log.info("The table has no clock %r, so its rate is taken to be that of training.", window.clock)
    groups = None if group is None else read_groups(group)
    new = _new_recordings(group, groups, len(table), window.length, strict)
    for channel in channels:
        require_complete(channel, numbers(channel))
    parts = _parts(strict, group.name if group else window.recording)
    return new, groups, checked_period(read_clock(clock), new, window.period, parts)


def whole_windows(window: Window | Signal, samples: Ports, new_recording: Flags) -> Ports:
    """One row for each whole window of each recording, the first starting at the recording's first sample."""
    return Signal.cut(samples, window.length, np.flatnonzero(new_recording)).windows()


def in_windows(
    samples: Dataset, window: Window | Signal, breaks: Flags, aligned: bool, period: float | None
) -> Dataset:
    """Labelled samples as labelled windows, none of which spans one of the `breaks` or a change of label.

    If `aligned`, as for training, a window starts with each new label. Otherwise the windows are those that `predict`
    answers for, less any that have not just one label. A target of -1 is no label.
    """
    length, stretches = window.length, breaks | changes(samples.targets)
    signal = Signal.cut(samples.ports, length, np.flatnonzero(stretches if aligned else breaks))
    ends = np.append(np.flatnonzero(stretches), len(samples))
    signal = replace(signal, ends=ends[np.searchsorted(ends, signal.starts, "right")])
    pure = (signal.ends - signal.starts >= length) & (samples.targets[signal.starts] >= 0)
    signal = replace(signal.take(np.flatnonzero(pure)), recording=window.recording, clock=window.clock, period=period)
    labelled = samples.targets[ends[:-1]] >= 0
    sizes, targets = np.diff(ends)[labelled], samples.targets[signal.starts]
    lost = np.setdiff1d(samples.targets[ends[:-1]][labelled], targets)
    if not len(targets) or (aligned and (len(lost) or sizes[sizes < length].sum() > sizes.sum() / 2)):
        which = f" of {listed(samples.classes[index] for index in lost)}" * (0 < len(lost) < len(samples.classes))
        typical = sizes[np.isin(samples.targets[ends[:-1]][labelled], lost)] if which else sizes
        raise InputError(
            f"the labels change faster than the window of {length:,} samples: a run{which} typically lasts "
            f"{int(np.median(typical)):,}; give a smaller --window, or give every sample of a window its label"
        )
    if aligned and (sizes < length).any():
        log.warning("Left out %s of one label, as shorter than the window.", plural((sizes < length).sum(), "run"))
    elif not pure.all():
        log.info("Left out %s that have not just one label throughout.", plural((~pure).sum(), "window"))
    weights = samples.weights
    if weights is not None:
        weights = np.add.reduceat(np.append(weights, 0), np.add.outer(signal.starts, [0, length]).ravel())[::2] / length
    groups = None if samples.groups is None else samples.groups[signal.starts]
    return replace(samples, ports=signal.windows(), targets=targets, weights=weights, groups=groups, front=signal)


def labelled_windows(
    window: Window | Signal, table: RawTable, columns: list[Column], data: Dataset, group: Column | None, training: bool
) -> Dataset:
    """New labelled samples as a model's windows. They are cut by its column of recordings, or else by `group`."""
    recording = None if table.find(window.recording) else group
    new, numbered, period = recordings(window, table, columns, recording, strict=training)
    if data.groups is None:
        data = replace(data, groups=numbered)
    elif training:  # as in `fit_signal`, a window spans no two groups, nor two of anything named as recordings are
        named = [words(column).codes for column in table.columns if names_groups(column) and column not in columns]
        new = np.any([new, changes(data.groups), *map(changes, filter(lies_in_runs, named))], axis=0)
    return in_windows(data, window, new, training, period)


def _finer_recordings(channels: Channels, clock: Clock | None, new_group: Flags) -> Column | None:
    """If the clock has gaps within groups, the naming column that changes at all of them.

    Of several, it is one that is named as recordings are, and then the one with the most values.
    """
    finer = {column: changed for column, changed in channels.names.items() if (changed & ~new_group).any()}
    if not (finer and timing(clock, new_group).gap):
        return None
    fitting = [column for column, changed in finer.items() if not timing(clock, new_group | changed).gap]
    if not fitting:
        checked_period(clock, channels.breaks, None, _parts(training=True))  # first name a gap that no column explains
    return max(fitting, key=lambda column: (names_groups(column), len(words(column).words)), default=None)


def _review(columns: Sequence[Column], channels: Channels, declared: Mapping[str, str], data: Dataset) -> None:
    """Ask about each channel as about a table's column, but not for its name: `Id` is a current, `index` a finger.

    Ask too about a column that describes recordings, if it may name where they came from.
    """
    by_name, rows = {column.name: column for column in columns}, np.flatnonzero(data.targets >= 0)
    stretches = replace(data, groups=np.cumsum(channels.breaks) if data.groups is None else data.groups).take(rows)
    for column in channels.names:
        if not names_groups(column) and (doubt := doubt_about_source(column, words(column).codes[rows], stretches)):
            ask(column, doubt, NUMERIC)
    labelled = data.take(rows)
    for field, port in zip(channels.fields, channels.samples.T, strict=True):
        if len(channels.fields) > 1 and field.name not in declared:
            review(by_name[field.name], port[rows], labelled, NUMERIC, from_file=True)


def _require_no_edges(channels: Channels, clock: Clock | None) -> None:
    """A logic analyser may save only the edges. Short and long steps in turn would otherwise pass for bursts."""
    if clock is None or any(field.width > 1 for field in channels.fields):
        return
    moves = (channels.samples[1:] != channels.samples[:-1]).any(axis=1) | channels.breaks[1:]
    steps = clock.steps[~channels.breaks[clock.rows]]
    if moves.all() and not np.allclose(steps, steps[:1], rtol=0.1, atol=0):
        raise InputError(f"the clock {clock.column.name!r} has uneven steps, as each row is an edge; {UNEVEN_ADVICE}")


def fit_signal(
    length: int, columns: Sequence[Column], declared: Mapping[str, str], data: Dataset, group: Column | None = None
) -> Dataset:
    """Training windows, with fields fitted to the channels.

    `data` has no fields yet. It has a row for each sample, or else for each window of an array that came ready cut.
    """
    length, targets, rows = check_length(length), data.targets, len(columns[0].cells)
    if len(targets) < rows:
        declared = {column.name: declared.get("*", "number") for column in columns} | dict(declared)
        channels = fit_channels(columns, declared, np.arange(rows) == 0)
        signal = replace(Signal.cut(channels.samples, length, np.arange(0, rows, length)), in_order=False)
        data = replace(data, fields=channels.fields, ports=signal.windows(), front=signal)
        return data.take(np.flatnonzero(targets >= 0))
    new = _new_recordings(group, data.groups, rows, length, strict=True)
    channels = fit_channels(columns, declared, new | changes(targets))
    if not any(name in declared for name in ("*", channels.fields[0].name)):
        require_samples_in_rows(channels, length)
    clock = read_clock(channels.clock, channels.names.values())
    _require_no_edges(channels, clock)
    data = with_sources(data, channels.names)
    _review(columns, channels, declared, data)
    if not group and data.groups is not None and data.reading:
        group, new = next(column for column in columns if column.name == data.reading.group), changes(data.groups)
    elif not group and (named := [column.name for column in columns if names_groups(column)]):
        log.warning("If %s names the recordings, give it as --group; the file is now taken as one.", listed(named, 1))
    if group and (finer := _finer_recordings(channels, clock, new)):
        log.info("%r names the recordings, as the clock has gaps within the groups of %r.", finer.name, group.name)
        group, new = finer, new | _new_recordings(finer, read_groups(finer), rows, length, strict=True)
    period = checked_period(clock, new, None, _parts(training=True))
    recording, clock_name = (column.name if column else None for column in (group, channels.clock))
    window = Window(length, channels.fields, (), (), (), (), recording=recording, clock=clock_name)
    samples = replace(data, fields=channels.fields, ports=channels.samples)
    return in_windows(samples, window, channels.breaks, aligned=True, period=period)
