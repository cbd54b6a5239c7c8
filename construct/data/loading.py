"""From a training table to a dataset, with fields fitted to its rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..model import Model
from ..support.errors import InputError
from ..support.files import StrPath
from ..support.runtime import in_parallel
from ..support.wording import listed, log
from .dataset import Dataset
from .gaps import fill_random_gaps
from .matching import in_terms_of, match_columns, open_table, remembered_group
from .signals.reading import as_samples, fit_signal
from .tables import roles
from .tables.cells import Words, numbers, words
from .tables.fields import CATEGORY, NUMERIC, Fitted, fit_categories, fit_numbers
from .tables.groups import with_sources
from .tables.images import fit_pixels
from .tables.labels import check_classes, choose_label, kept_rows, labelled
from .tables.options import TableOptions
from .tables.ports import narrowest_type, report
from .tables.table import Column, RawTable, Spellings, as_cells, as_table

Name = str | int
Declarations = Mapping[Any, str]
"""By column name or position, or ``*`` for every numeric column: ``u8``, ``s12.4``, ``number``, ``category``."""


def _fit_column(column: Column, declared: dict[str, str], optional: bool, from_file: bool) -> Fitted | None:
    """A column's field and port integers, or None if it only names its rows. Numbers go only if `optional`."""
    own = declared.get(column.name)
    found = words(column) if own == CATEGORY else numbers(column) if own else roles.interpret(column)
    if (optional or isinstance(found, Words)) and not own and roles.names_rows(column, found, from_file):
        return None
    declaration = own or declared.get("*")
    if not isinstance(found, Words) and declaration != CATEGORY:
        return fit_numbers(column.name, found, None if declaration == NUMERIC else declaration, reserve=True)
    fitted = fit_categories(column, found if isinstance(found, Words) else words(column))
    if alike := Spellings(fitted.field.categories).alike:
        log.warning("In %r, %s are spelled alike, and are kept apart.", column.name, listed(alike, 4))
    return fitted


def _pixels(columns: list[Column], declared: dict[str, str], count: int, from_file: bool) -> list[Column]:
    """An image's columns. Clocks and identifiers are looked for only if there are too many. None if they do not fit."""
    if len(columns) > count:
        columns = [c for c in columns if c.name in declared or not roles.names_rows(c, roles.interpret(c), from_file)]
    return columns if len(columns) == count else []


def _fit(
    columns: list[Column], data: Dataset, declared: dict[str, str], shape: Sequence[int] | None, from_file: bool = True
) -> Dataset:
    """`labelled` rows, with a field for each column that is a feature."""
    columns, data = kept_rows(columns, data)
    several = len(columns) > 1
    if pixels := shape and _pixels(columns, declared, math.prod(shape), from_file):
        fitted = dict(zip(pixels, fit_pixels(pixels, declared), strict=True))
    else:
        results = in_parallel(lambda column: _fit_column(column, declared, several, from_file), columns)
        fitted = {column: result for column, result in zip(columns, results, strict=True) if result}
    left_out = [column for column in columns if column not in fitted]
    roles.report_left_out(left_out)
    if not fitted:
        raise InputError(f"every column but the label {data.label!r} only names its row; keep one by its --field")
    data = with_sources(data, left_out, from_file)
    for column, result in fitted.items():
        if several and not pixels and column.name not in declared:
            roles.review(column, result.port, data, result.field.kind, from_file)
    encoded, ports, changes = zip(*fitted.values(), strict=True)
    report(encoded, changes)
    stacked = np.stack(ports, dtype=narrowest_type(encoded), casting="unsafe").T
    return fill_random_gaps(replace(data, fields=encoded, ports=stacked))


def declared_by_name(table: RawTable, fields: Declarations | None) -> dict[str, str]:
    return {name if name == "*" else table.column(name).name: kind for name, kind in (fields or {}).items()}


def _old_group(old: Model, table: RawTable, aside: set[Column | None], independent: bool) -> Column | None:
    """The column of the old model's groups. Without it the figure would be too high, so the user must let it go."""
    found = remembered_group(table, old)
    if old.reading and old.reading.group and not (found or independent):
        raise InputError(
            f"the old model's groups were in a column {old.reading.group!r}, which this table lacks; add it, name "
            "another with --group, or if no two rows of a table are related, give --shuffle"
        )
    return None if found in aside else found


def load_dataset(
    source: StrPath | Any,
    label: Name | None = None,
    options: TableOptions | None = None,
    *,
    weight: Name | None = None,
    ignore: Iterable[Name] = (),
    fields: Declarations | None = None,
    group: Name | None = None,
    shuffle: bool = False,
    window: int | None = None,
    like: Model | None = None,
    shape: Sequence[int] | None = None,
) -> Dataset:
    """The training rows in a file or a data frame. Columns are given by name, or by position from 1.

    `group` is the column of recordings, subjects or devices. `shuffle` says that the rows' order means nothing.
    With a `window`, each row is one sample of a signal, and the result has a row for each so many samples.
    With `like`, the rows are in that model's fields, groups and classes, and new classes follow the old.
    With a `shape`, as in `TrainOptions`, the columns are pixels, and all have one format.
    """
    if window and shuffle:
        raise InputError("--shuffle says that the rows' order means nothing, but --window reads them in time order")
    if like and (fields or window not in (None, like.window and like.window.length)):
        raise InputError("--like keeps the old model's fields and window, so --field cannot change them, nor --window")
    table = open_table(source, options, like)
    chosen, weighing, grouping = (None if name is None else table.column(name) for name in (label, weight, group))
    aside = {weighing, *map(table.column, [ignore] if isinstance(ignore, str) else ignore)}
    if like and not grouping:
        grouping = _old_group(like, table, aside, shuffle)
    aside.add(grouping)
    columns = [column for column in table.columns if column not in aside]
    if len(columns) < 2:
        names = listed(column.name for column in columns) or "none"
        raise InputError(f"training needs two columns, and has {names}; if the file has more, give its --delimiter")
    used, found = match_columns(table, like) if like else (columns, chosen or choose_label(table, columns))
    if not (chosen := chosen or found):
        raise InputError("the table does not have the old model's label column; name it with --label")
    if chosen in aside:
        raise InputError(f"column {chosen.name!r} cannot be the label and also a weight, a group or ignored")
    if like and (clash := [column.name for column in used if column in aside or column is chosen]):
        raise InputError(f"the old model's port carries {listed(clash)}, which must so stay; or train without --like")
    named = (like.window.recording, like.window.clock) if like and like.window else ()
    read = {*used, chosen, *map(table.find, named)}
    if extra := [column for column in columns if like and column not in read]:
        log.warning("Left out, since the old model's port has no field for them: %s.", listed(c.name for c in extra))
    used, declared = [column for column in used if column is not chosen], declared_by_name(table, fields)
    data = labelled(len(table), chosen, grouping, weighing and numbers(weighing).values)
    if like:
        data = in_terms_of(like, table, used, with_sources(data, extra), grouping, training=True)
    else:
        check_classes(data, declared.get(chosen.name) == CATEGORY)
        if window is None:
            data = _fit(used, data, declared, shape)
        else:
            data = fit_signal(window, used, declared, data, grouping)
    return data.with_blocks(ordered=False) if shuffle else data


def load_like(old: Model, source: StrPath | Any, *more: Any, **keywords: Any) -> Dataset:
    """The rows for `retrain`. After the old model come the arguments of `load_dataset`."""
    return load_dataset(source, *more, like=old, **keywords)


def make_dataset(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    groups: Any = None,
    fields: Declarations | None = None,
    label: str | None = None,
    shape: Sequence[int] | None = None,
) -> Dataset:
    """The training rows in an array or a data frame, with one label and perhaps a weight and a group for each.

    An array of shape (windows, samples, channels) is a signal, with those for each window.
    `shape` is as for `load_dataset`.
    """
    table, window = as_table(as_samples(X)), X.shape[1] if getattr(X, "ndim", 0) == 3 else None
    name = next(name for name in (label, getattr(y, "name", None), "label") if name and isinstance(name, str))
    while table.find(name):
        name += "'"
    data = labelled(len(X) if window else len(table), Column(name, as_cells(y)), groups, weights)
    check_classes(data, declared=True)
    columns, declared = list(table.columns), declared_by_name(table, fields)
    if window is None:
        return _fit(columns, data, declared, shape, from_file=False)
    return fit_signal(window, columns, declared, data)


def make_like(old: Model, table: RawTable, y: Any, weights: Any = None, groups: Any = None) -> Dataset:
    """As `make_dataset`, but in an old model's fields and classes."""
    table = open_table(table, None, old)
    groups = remembered_group(table, old) if groups is None else groups
    if groups is None and old.reading and old.reading.group:
        log.warning(
            "The old model's groups were those of %r; without them the figure may be too high.", old.reading.group
        )
    data = labelled(len(table), Column(old.label, as_cells(y), missing=table.columns[0].missing), groups, weights)
    return in_terms_of(old, table, match_columns(table, old)[0], data, None, training=True)
