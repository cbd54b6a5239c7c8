"""What a column of a training table is: numbers, categories, or a clock or identifier that only names its row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...support.arrays import Float64s, Indices, Ports
from ...support.errors import InputError
from ...support.wording import listed, log
from ..dataset import Dataset
from .cells import TIME, Numbers, Vocabulary, is_missing, is_word, looks_numeric, numbers, words
from .fields import CATEGORY, NUMERIC, finite, is_whole
from .table import Column, normalised

MANY = 20  # rows or distinct values, from which "nearly all" means something
_SAMPLE = 20_000  # rows at the top, by which a column is seen to count
_MOSTLY = 0.9  # a log may restart or skip now and then
_FEWEST_SOURCES = 5  # values of a column, below which it is taken for a condition such as a gain or a load
_FEWEST_VALUES = 5  # a column with fewer numbers shows nothing of its role
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[012])[0-3]\d(\.0)?")
_FIGURE = re.compile(r"(?<![\d.])[-+]?\d+([.,]\d+)?(?![\d.]*\d)")
_SUFFIX = r"( (ms|us|ns|s|sec|seconds|utc|code|count|no|nr|num|number))*"
_CLOCK_NAME = re.compile(rf"(.* )?(time ?stamp|date ?time|date|unix ?time){_SUFFIX}")
_TIME_WORDS = "t|ts|time|ms|millis|us|micros|secs?|seconds|ticks?|clock|epoch|elapsed|uptime"
_TIME_NAME = re.compile(rf"{_CLOCK_NAME.pattern}|(.* )?({_TIME_WORDS}){_SUFFIX}")
_COUNTER_WORDS = f"{_TIME_WORDS}|seq|sequence|counter|frame|sample|row|record|index|idx|id"
_COUNTER_NAME = re.compile(rf"(.* )?({_COUNTER_WORDS}){_SUFFIX}|year|month|week|day|hour|minute")
_PEOPLE = "subject|subj|participant|patient|person|volunteer|speaker|user"
_THINGS = "device|machine|unit|rig|sensor|board|site|animal|specimen|vehicle|driver|operator|writer|wearer"
_NUMBERED = "( (id|name|code|no|nr|num|number|serial))"
_PERSON_NAME = re.compile(rf"({_PEOPLE}){_NUMBERED}*")
_THING_NAME = re.compile(rf"({_THINGS}){_NUMBERED}*")  # `device` may also be a kind of device, and so a feature
_GROUP_NAME = re.compile(rf"{_PERSON_NAME.pattern}|({_THINGS}){_NUMBERED}+|(recording|session|trial|run){_NUMBERED}*")
_IDENTIFIER_NAME = re.compile(
    r".+ u?id|u?uid|guid|#|unnamed: 0|(row|record|sample|case|serial|patient|customer) ?(code )?(no|nr|num|number|id)"
)
_DOUBTFUL_NAME = re.compile(r"id( .*)?|index|idx|key|n[or]|serial|row|record")  # Id is a current too, and NO a gas


def interpret(column: Column) -> Numbers | Vocabulary:
    """Numbers if every cell is one, categories if the cells are names, and an error that names a cell in between."""
    if isinstance(getattr(column.cells, "type", None), pa.DictionaryType):  # the source itself declares categories
        return words(column)
    try:
        return numbers(column, times=False)
    except InputError as error:
        found, ways_out = words(column), f"--field {column.name + '=category'!r} or --ignore {column.name!r}"
        counts = zip(found.words[:_SAMPLE], found.counts[:_SAMPLE], strict=True)
        present = {word: count for word, count in counts if not is_missing(word, column)}
        worded = {word: count for word, count in present.items() if is_word(word)}
        figures, rows = sum(map(looks_numeric, present)), sum(worded.values())
        if _holds_times(column, found):
            return found
        if figures and (rows < max(2, sum(present.values()) / 10) or figures > max(2, len(worded))):
            raise InputError(f"{error}; if the column is not numeric, give {ways_out}") from None
        if are_amounts(sample := list(worded)[:200]):
            raise InputError(
                f"column {column.name!r} holds amounts such as {sample[0][:40]!r} that are not plain numbers; "
                f"remove what surrounds them, or give --decimal, --delimiter, {ways_out}"
            ) from None
        return found


def _holds_times(column: Column, found: Vocabulary) -> bool:
    sample = [word for word in found.words[:200] if not is_missing(word, column)]
    return sum(TIME.fullmatch(word) is not None for word in sample) > _MOSTLY * len(sample)


def are_amounts(cells: Sequence[str]) -> bool:
    """Whether distinct cells are numbers in a few wrappings, like `12 kg` or `x=3.5;`. `A12` and `rig 7` are names."""
    figures = [cell for cell in cells if _FIGURE.search(cell) and not re.fullmatch(r"[^\W\d][\w -]*", cell)]
    wrappings = {_FIGURE.sub("#", cell) for cell in figures}
    ranges = len(figures) < MANY and any(re.fullmatch(r"\W?# ?(-|to|,|x)? ?#\W?", wrapping) for wrapping in wrappings)
    repeated = wrappings == {"#"} or 3 * len(wrappings) <= min(len(figures), 24)
    return len(figures) > _MOSTLY * len(cells) and repeated and not ranges


def _in_words(name: str) -> str:
    """A name in lower case, as words with single spaces: `PatientID` is `patient id`, and `t(ms)` is `t ms`."""
    return normalised(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.()\[\]/]", " ", name))


def _counts(values: Float64s, name: str) -> bool:
    """Whether values run one way, and have even steps, the size of Unix times, or the name of a clock or counter."""
    steps = np.diff(values)
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if len(values) < MANY or max(rises, falls) < 2 or max(rises, falls) < _MOSTLY * (rises + falls):
        return False
    usual = np.median(steps)
    seldom_repeats = len(np.unique(values)) > len(values) / 4  # a clock may restart, but not like the axis of a grid
    even = seldom_repeats and np.mean(np.abs(steps - usual) < abs(usual) / 2) > _MOSTLY
    return bool(even or values.min() > 1e9 or _COUNTER_NAME.fullmatch(name))


def names_time(name: str) -> bool:
    return _TIME_NAME.fullmatch(_in_words(name)) is not None


def names_groups(name: str) -> bool:
    return _GROUP_NAME.fullmatch(_in_words(name)) is not None


def names_people(name: str) -> bool:
    return _PERSON_NAME.fullmatch(_in_words(name)) is not None


def names_things(name: str) -> bool:
    return _THING_NAME.fullmatch(_in_words(name)) is not None


def _names_source(name: str) -> bool:
    return names_people(name) or names_things(name)


def is_constant_in(groups: NDArray[np.integer], values: NDArray[Any]) -> bool:
    """Whether the rows of each group, numbered from 0, all have one value."""
    own = np.empty(int(groups.max()) + 1, values.dtype)
    own[groups] = values
    return bool((own[groups] == values).all())


def lies_in_runs(values: NDArray[Any]) -> bool:
    """Whether equal values lie in neighbouring rows, five or more at a time."""
    top = values[:_SAMPLE]
    return len(top) >= MANY and bool(np.mean(top[1:] != top[:-1]) < 0.2)


def names_rows(column: Column, found: Numbers | Vocabulary, from_file: bool = True) -> bool:
    """Whether a column is plainly a clock, a counter, a date or an identifier. Distinct numbers alone prove nothing.

    Only `from_file` can an unnamed first column be a saved row index.
    """
    name, rows = _in_words(column.name), len(column.cells)
    if names_groups(column.name) and lies_in_runs(found.codes if isinstance(found, Vocabulary) else found.values):
        return True
    if isinstance(found, Vocabulary):
        once = np.count_nonzero(found.counts == 1)
        named = (_IDENTIFIER_NAME.fullmatch(name) or _DOUBTFUL_NAME.fullmatch(name)) and 2 * len(found.words) > rows
        unique = once >= MANY and once > 0.8 * rows
        in_turn = _COUNTER_NAME.fullmatch(name) and _counts(found.codes.astype(np.float64), name)
        return bool(named or unique or in_turn or _holds_times(column, found))
    values = finite(found)
    if len(values) < _FEWEST_VALUES:
        return False
    dates = all(_PACKED_DATE.fullmatch(str(value)) for value in values[:200])
    if dates or _CLOCK_NAME.fullmatch(name) or _counts(values[:_SAMPLE].astype(float), name):
        return True
    leads_unnamed = from_file and column.leads_unnamed
    if not (leads_unnamed or name == "id" or _IDENTIFIER_NAME.fullmatch(name)) or not is_whole(values):
        return False
    distinct = max(len(np.unique(values)), len(set(found.exact.values()))) / len(values)
    if leads_unnamed:  # shuffled row numbers, or serial numbers that were filed in the order of their text
        filed = values.min() >= 1000 and any(np.mean(k[1:] > k[:-1]) > 0.8 for k in (values, values[:999].astype(str)))
        return distinct == 1 and rows >= MANY and bool(filed or int(values.max()) - int(values.min()) == rows - 1)
    return distinct > 0.5 and bool(name != "id" or distinct == 1 or values.min() >= 10_000)


def only_names_rows(column: Column, from_file: bool = True) -> bool:
    """As `names_rows`, of a column that may yet prove to be the label. Any error in its cells is for later."""
    try:
        return names_rows(column, interpret(column), from_file)
    except InputError:
        return False


def report_left_out(columns: Sequence[Column]) -> None:
    if names := listed(column.name for column in columns):
        log.warning("Left out as clock, counter, date or identifier: %s. --field COLUMN=number keeps one.", names)


def doubt_about(column: Column, port: Ports, targets: Indices, whole: bool) -> str | None:
    """Why a column, given as its port integers, could be a clock or an identifier as well as a measurement."""
    name, top = _in_words(column.name), np.sort(port[:1000])
    spread = np.count_nonzero(top[1:] != top[:-1]) > len(top) / 2
    if whole and spread and len(port) >= MANY and _DOUBTFUL_NAME.fullmatch(name):
        return "is named like an identifier"
    if len(port) >= MANY and top[-1] > 2 and names_groups(column.name):
        return "is named like a group of related rows"
    ordered = (port[1:] >= port[:-1]).all() or (port[1:] <= port[:-1]).all()
    shuffled = spread and (_COUNTER_NAME.fullmatch(name) or int(port.max()) - int(port.min()) == len(port) - 1)
    if len(port) < MANY or not (ordered or shuffled):
        return None
    order = np.argsort(port, kind="stable")
    values, classes = port[order].astype(np.float64), len(np.unique(targets))
    steps, changes = np.diff(values) > 0, np.diff(targets[order]) != 0
    if steps.mean() < _MOSTLY:
        runs = np.diff(np.flatnonzero(changes))  # of one class; on the axis of a grid, they are shorter than a step
        slow = not (changes & ~steps).any() or (len(runs) >= classes and np.median(runs) * steps.mean() > 1)
        numbers_runs = slow and steps.sum() + 1 >= 3 * classes and steps.mean() < 0.2
        return "numbers runs of rows that each have one class, or nearly" if numbers_runs else None
    # The middle 80% of the rows span about 80% of a clock's range, but only half that of a sorted bell curve.
    steady = np.ptp(np.quantile(values, [0.1, 0.9])) > 0.65 * np.ptp(values)
    return "is spread evenly, like a clock, and the classes follow it" if steady and changes.mean() < 0.1 else None


def gives_label_away(port: Ports, targets: Indices) -> bool:
    """Whether each of a column's few values, or one range of it for each class, holds a single class."""
    for rows in slice(None, None, 1 + len(port) // 256), slice(None):  # nearly every column fails on the sample
        order = np.argsort(port[rows], kind="stable")
        steps, changes = port[rows][order][1:] != port[rows][order][:-1], np.diff(targets[rows][order]) != 0
        if (changes & ~steps).any() or (changes.sum() > targets.max() and steps.mean() > 0.2):
            return False
    return len(port) >= MANY


def doubt_about_source(column: Column, port: Ports, data: Dataset) -> str | None:
    """Why a column could say who or what the rows came from, which a model would learn in place of the class."""
    groups, named = data.groups, names_things(column.name) and lies_in_runs(port)
    gathers = groups is not None and 2 * groups.max() < len(port) and is_constant_in(groups, port)
    one_class = gives_label_away(port, data.targets)
    if not (gathers or one_class or named):
        return None
    values, firsts, places = np.unique(port, return_index=True, return_inverse=True)
    count, classes = len(values), len(data.classes)
    one_class = one_class and is_constant_in(places, data.targets)
    if count == 1 or (one_class and count <= classes):  # which is the label in other words
        return None
    if groups is None:
        if named:
            return "is named like a source of related rows"
        scattered = np.count_nonzero(np.diff(data.targets[firsts])) >= classes  # a measurement has a range a class
        many = 2 * max(_FEWEST_SOURCES - 1, classes) <= count <= len(port) / 2
        return "has one class for each value, as a subject would" if one_class and scattered and many else None
    if not gathers or count > len(np.unique(groups)) / 2:
        return None
    group = (data.reading and data.reading.group) or ""
    unexplained = count >= _FEWEST_SOURCES and not _names_source(group)
    likely = one_class or unexplained or _names_source(column.name)
    return "gathers several groups, as a subject would" if likely else None


def ask(column: Column, doubt: str, kind: str, from_file: bool = True) -> None:
    """Ask about a column that may not be a measurement. Whoever builds an array has chosen, and is only told."""
    keep = f"{column.name}={CATEGORY if kind == CATEGORY else NUMERIC}"
    ways = f"if it is a measurement give --field {keep!r}, and otherwise --ignore or --group {column.name!r}"
    if from_file:
        raise InputError(f"column {column.name!r} {doubt}; {ways}")
    log.warning("The column %r %s; %s.", column.name, doubt, ways)


def review(column: Column, port: Ports, data: Dataset, kind: str, from_file: bool) -> None:
    """Ask or warn about a feature, given as its port integers for the labelled rows of `data`."""
    if doubt := doubt_about(column, port, data.targets, kind == "integer") or doubt_about_source(column, port, data):
        ask(column, doubt, kind, from_file)
    elif gives_label_away(port, data.targets):
        log.warning("Column %r alone gives the label away; if new rows lack it, --group or --ignore it.", column.name)
