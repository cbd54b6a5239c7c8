"""Bringing new rows to a model: finding its columns, and carrying them in its fields."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Dataset, Ports
from ..errors import InputError
from ..files import StrPath
from ..model import Field, Model, Window
from ..signals.reading import as_samples, in_windows, recordings, whole_windows
from ..signals.recordings import Signal
from ..wording import listed
from .cells import numbers
from .fitting import open_table
from .labels import are_numbers, check_classes, check_weights, read_groups, read_labels
from .layout import Expected
from .options import TableOptions
from .ports import encode
from .table import Column, RawTable, Spellings, as_cells, normalised

log = logging.getLogger("popgate")


class _Schema(NamedTuple):
    fields: tuple[Field, ...]
    classes: tuple[str, ...]
    label: str
    window: Window | Signal | None


def _schema(model: Model | Dataset) -> _Schema:
    if isinstance(model, Dataset):
        return _Schema(model.fields, model.classes, model.label, model.signal)
    return _Schema(model.columns, model.classes, model.label, model.window)


def _holds_classes(column: Column, classes: Sequence[str]) -> bool:
    """Numbers may be classes by chance, so nearly all must be. One word is enough, and the rest may be new classes."""
    found, targets = read_labels(Column(column.name, column.cells[:1000]))
    spellings = Spellings(classes)
    known = np.array([spellings.find(word) is not None for word in found] + [True])
    return bool(known[targets].mean() >= 0.9 or (known[:-1].any() and not are_numbers(list(classes))))


def _by_position(table: RawTable, schema: _Schema, numbered: bool) -> tuple[list[Column], Column | None]:
    """With no names, the columns are the fields alone, or the training file's, or the fields and a label at one end."""
    columns, count = list(table.columns), len(schema.fields)
    if len(columns) == count:
        return columns, None
    if numbered:
        names = [field.name for field in schema.fields] + [schema.label]
        places = [int(match[0]) for name in names if (match := re.search(r"\d+$", name))]
        places = [place - (0 not in places) for place in places]
        if len(places) > count and max(places) < len(columns) and _holds_classes(columns[places[-1]], schema.classes):
            return [columns[place] for place in places[:-1]], columns[places[-1]]
    if len(columns) == count + 1:
        last, first = (_holds_classes(columns[end], schema.classes) for end in (-1, 0))
        if last and (not first or (numbered and schema.label == "label")):
            return columns[:-1], columns[-1]
        if first and not last:
            return columns[1:], columns[0]
    raise InputError(
        f"cannot tell which of the table's {len(columns)} columns are the model's {count}; "
        f"add a header that names {listed(field.name for field in schema.fields)}, or keep only those columns"
    )


def _open(source: Any, schema: _Schema, options: TableOptions | None, every_row: bool) -> RawTable:
    names = [field.name for field in schema.fields]
    values = [*schema.classes, *(category for field in schema.fields for category in field.categories)]
    return open_table(
        as_samples(source, schema.window.length) if schema.window else source,
        options,
        Expected({*map(normalised, [*names, schema.label])}, {*map(normalised, values)}, every_row),
    )


def _match(table: RawTable, schema: _Schema) -> tuple[list[Column], Column | None]:
    """The column of each field, and the label column if there is one."""
    names = [field.name for field in schema.fields]
    numbered = all(re.fullmatch(r"(column)?\d+", name) for name in names)
    found = [table.find(name) for name in names]
    same_header = all(found) and not names[0].startswith("column") and len(table.columns) > len(names)
    if (not table.named and not same_header) or (numbered and not any(found)):
        if not numbered:
            log.info("The table has no column names, so its columns are taken in the model's order.")
        return _by_position(table, schema, numbered)
    if absent := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(f"the table lacks the model's column(s) {listed(absent)}; it has {listed(table.names)}")
    columns = [column for column in found if column]
    if len(set(columns)) < len(columns):
        raise InputError(f"the table has one column for two of {listed(Spellings(names).alike)}; spell each exactly")
    label = table.find(schema.label)
    return columns, None if label in columns else label


def to_ports(
    model: Model | Dataset,
    X: Any,
    options: TableOptions | None = None,
    *,
    every_row: bool = True,
    group: str | int | None = None,
    needed: Iterable[int] | None = None,
) -> Ports:
    """The port integers for each row of an array, a data frame or a file. Columns are matched by name, if any.

    Without `every_row`, a file's empty rows, units and totals are passed over, as they are in training. Fields that
    are not `needed` are left at zero. For a signal there is a row for each whole window of each recording, which
    `group` names if the column has not the name that it had in training.
    """
    schema = _schema(model)
    table = _open(X, schema, options, every_row and not schema.window)
    columns = _match(table, schema)[0]
    if not schema.window:
        return encode(schema.fields, columns, needed)
    new_recording = recordings(schema.window, table, columns, None if group is None else table.column(group))[0]
    return whole_windows(schema.window, encode(schema.fields, columns), new_recording)


def load_ports(model: Model | Dataset, path: StrPath, options: TableOptions | None = None) -> Ports:
    """The port integers for the rows of a file, which need not have a label column."""
    return to_ports(model, path, options)


def load_labelled(
    model: Model | Dataset,
    source: StrPath | Any,
    options: TableOptions | None = None,
    *,
    new_classes: bool = False,
    group: str | int | None = None,
) -> Dataset:
    """Labelled rows in the fields and classes of a model, or of its training rows.

    A class that the model lacks is refused, or with `new_classes` follows the model's own.
    """
    schema = _schema(model)
    table = _open(source, schema, options, every_row=False)
    columns, label = _match(table, schema)
    if label is None:
        raise InputError(f"the table has no label column {schema.label!r}")
    groups = None if group is None else table.column(group)
    return _labelled(schema, table, columns, label, groups, new_classes=new_classes)


def _labelled(
    schema: _Schema,
    table: RawTable,
    columns: list[Column],
    label: Column,
    group: Column | None,
    weights: Any = None,
    new_classes: bool = True,
    training: bool = False,
) -> Dataset:
    """In `training`, saturation is worth a warning: the new model cannot learn from what lies beyond a field's ends."""
    ports = encode(schema.fields, columns, saturation_level=logging.WARNING if training else logging.INFO)
    found, targets = read_labels(label)
    if not found:
        raise InputError(f"the label column {label.name!r} is empty")
    spellings = Spellings(schema.classes)
    new = [word for word in found if spellings.find(word) is None]
    if len(new) == len(found) or (new and not new_classes):
        raise InputError(f"the table has the label(s) {listed(new)}, and the classes are {listed(schema.classes)}")
    classes = (*schema.classes, *new)
    places = [classes.index(word) if word in new else spellings.find(word) for word in found]
    targets = np.array([*places, -1], np.intp)[targets]
    weights = None if weights is None else check_weights(weights, len(targets))
    groups = None if group is None else read_groups(group)
    data = Dataset(schema.fields, ports, classes, targets, schema.label, weights, groups)
    if training:
        check_classes(label, list(classes), targets, declared=True)
    if schema.window:
        new_recording, groups = recordings(schema.window, table, columns, group, strict=training)
        return in_windows(replace(data, groups=groups), schema.window, new_recording, aligned=training)
    if (targets >= 0).all():
        return data
    log.warning("Left out %d row(s) with no label.", (targets < 0).sum())
    return data.take(np.flatnonzero(targets >= 0))


def load_like(
    old: Model,
    source: StrPath | Any,
    label: str | int | None = None,
    options: TableOptions | None = None,
    *,
    weight: str | int | None = None,
    ignore: Iterable[str | int] = (),
    fields: Any = None,
    group: str | int | None = None,
    shuffle: bool = False,
    window: int | None = None,
) -> Dataset:
    """As `load_dataset`, but in an old model's fields and classes, for `retrain`. New classes follow the old."""
    if fields:
        raise InputError("--like keeps the old model's fields, so --field cannot change them; give one or the other")
    if window not in (None, old.window and old.window.length):
        raise InputError("--like keeps the old model's window, or its lack of one; leave out --window")
    schema = _schema(old)
    table = _open(source, schema, options, every_row=False)
    if label is not None:
        schema = schema._replace(label=table.column(label).name)
    weighing, grouping = (None if name is None else table.column(name) for name in (weight, group))
    aside = [weighing, grouping, *map(table.column, [ignore] if isinstance(ignore, str) else ignore)]
    columns, chosen = _match(table, schema)
    if clash := [column.name for column in columns if column in aside or column.name == schema.label]:
        raise InputError(f"the old model's port carries {listed(clash)}, which must so stay; or train without --like")
    if chosen is None:
        raise InputError(f"the table has no label column {schema.label!r}; name it with --label")
    used = {*columns, chosen, *aside}
    if extra := [column.name for column in table.columns if column not in used]:
        log.warning("Left out, since the old model's port has no field for them: %s.", listed(extra))
    data = _labelled(schema, table, columns, chosen, grouping, weighing and numbers(weighing).values, training=True)
    return data.with_blocks(ordered=False) if shuffle else data


def make_like(old: Model, table: RawTable, y: Any, weights: Any = None, groups: Any = None) -> Dataset:
    """As `make_dataset`, but in an old model's fields and classes."""
    schema, rows = _schema(old), len(table)
    label, grouping = Column(schema.label, as_cells(y)), None if groups is None else Column("groups", as_cells(groups))
    for noun, column in ("labels", label), ("groups", grouping):
        if column and len(column.cells) != rows:
            raise InputError(f"there are {rows} rows but {len(column.cells)} {noun}")
    return _labelled(schema, table, _match(table, schema)[0], label, grouping, weights, training=True)


def used_ports(model: Model, X: Any, options: TableOptions | None = None, group: str | int | None = None) -> Ports:
    """As `to_ports`, but quicker: the fields that the model never reads are left at zero."""
    return to_ports(model, X, options, group=group, needed={bit.field for bit in model.encoder.bits})
