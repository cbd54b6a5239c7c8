"""From a training table to a dataset, with fields fitted to its rows."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import Dataset
from ..errors import InputError
from ..files import StrPath
from ..runtime import in_parallel
from ..signals.reading import as_samples, check_length, fit_signal
from ..wording import listed
from . import roles
from .cells import Words, numbers, words
from .fields import CATEGORY, NUMERIC, Fitted, fit_categories, fit_numbers
from .formats import read_table
from .labels import check_classes, check_weights, choose_label, read_groups, read_labels
from .layout import Expected
from .options import TableOptions
from .ports import narrowest_type, report
from .table import Column, RawTable, Spellings, as_cells, as_table

log = logging.getLogger("popgate")

Name = str | int
Declarations = Mapping[Any, str]
"""By column name or position, or ``*`` for every numeric column: ``u8``, ``s12.4``, ``number``, ``category``."""


def _fit_column(column: Column, declared: dict[str, str], optional: bool, leads_unnamed: bool) -> Fitted | None:
    """A column's field and port integers, or None if it only names its rows. Numbers go only if `optional`."""
    own = declared.get(column.name)
    found = words(column) if own == CATEGORY else numbers(column) if own else roles.interpret(column)
    if (optional or isinstance(found, Words)) and not own and roles.names_rows(column, found, leads_unnamed):
        return None
    declaration = own or declared.get("*")
    if not isinstance(found, Words) and declaration != CATEGORY:
        return fit_numbers(column.name, found, None if declaration == NUMERIC else declaration, reserve=True)
    fitted = fit_categories(column, found if isinstance(found, Words) else words(column))
    if alike := Spellings(fitted.field.categories).alike:
        log.warning("In %r, %s are spelled alike, and are kept apart.", column.name, listed(alike, 4))
    return fitted


def _question(column: Column, fitted: Fitted, targets: NDArray[np.intp]) -> str | None:
    """What to ask of a column that may or may not be a measurement."""
    doubt = roles.doubt_about(column, fitted.port, targets, fitted.field.kind == "integer")
    keep = f"{column.name}={CATEGORY if fitted.field.kind == CATEGORY else NUMERIC}"
    return doubt and (
        f"column {column.name!r} {doubt}; if it is a measurement give --field {keep!r}, "
        f"and otherwise --ignore or --group {column.name!r}"
    )


def _dataset(
    table: RawTable,
    columns: list[Column],
    label: Column,
    weights: Any,
    group: Column | None,
    fields: Declarations | None,
    from_file: bool,
    window: int | None,
) -> Dataset:
    declared = {name if name == "*" else table.column(name).name: kind for name, kind in (fields or {}).items()}
    classes, targets = read_labels(label)
    check_classes(label, classes, targets, declared.get(label.name) == CATEGORY or not from_file)
    leading = columns[0].name if from_file and columns and table.leads_unnamed(columns[0]) else None
    if window is not None:
        return fit_signal(
            check_length(window), columns, declared, leading, (label.name, classes, targets), weights, group
        )
    kept = targets >= 0
    if not kept.all():
        log.warning("Left out %d row(s) with no label, from data row %d.", (~kept).sum(), kept.argmin() + 1)
    if weights is not None:
        weights = check_weights(weights, len(targets))
        kept &= weights > 0
    if not kept.all():
        rows = np.flatnonzero(kept)
        targets, weights = targets[rows], None if weights is None else weights[rows]
        columns = [column.take(rows) for column in columns]
    several = len(columns) > 1
    results = in_parallel(lambda column: _fit_column(column, declared, several, column.name == leading), columns)
    if left_out := [column.name for column, result in zip(columns, results, strict=True) if not result]:
        log.warning(
            "Left out as clock, counter, date or identifier: %s. --field COLUMN=number keeps one.", listed(left_out)
        )
    if not (fitted := [result for result in results if result]):
        raise InputError(f"every column but the label {label.name!r} only names its row; keep one by its --field")
    for column, result in zip(columns, results, strict=True):
        if result and several and column.name not in declared:
            if (question := _question(column, result, targets)) and from_file:
                raise InputError(question)
            if question:  # whoever builds X has chosen its columns
                log.warning("The %s.", question)
            elif roles.gives_label_away(result.port, targets):
                log.warning(
                    "Column %r alone gives the label away; if new rows will not have it, --ignore it.", column.name
                )
    report({column.field.name: column.changes for column in fitted})
    encoded = tuple(column.field for column in fitted)
    ports = np.stack([column.port for column in fitted], dtype=narrowest_type(encoded), casting="unsafe").T
    return Dataset(
        encoded,
        ports,
        tuple(classes),
        targets,
        label.name,
        weights,
        None if group is None else read_groups(group)[kept],
    )


def open_table(source: Any, options: TableOptions | None, expected: Expected | None = None) -> RawTable:
    """The table in a file, or in anything that `as_table` takes."""
    if isinstance(source, str | os.PathLike):
        return read_table(source, options, expected)
    return as_table(source).reading(options)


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
) -> Dataset:
    """The training rows in a file or a data frame. Columns are given by name, or by position from 1.

    `group` is the column of recordings, subjects or devices. `shuffle` says that the rows' order means nothing.
    With a `window`, each row is one sample of a signal, and the result has a row for each so many samples.
    """
    if window and shuffle:
        raise InputError("--shuffle says that the rows' order means nothing, but --window reads them in time order")
    table = open_table(source, options)
    aside = [table.column(name) for name in ([ignore] if isinstance(ignore, str) else ignore)]
    weights = None
    if weight is not None:
        aside.append(table.column(weight))
        weights = numbers(aside[-1]).values
    grouping = None if group is None else table.column(group)
    columns = [column for column in table.columns if column not in (*aside, grouping)]
    if len(columns) < 2:
        raise InputError(
            f"training needs a label and another column, but there is only {listed(c.name for c in columns) or 'none'}"
            "; if the file has more, give its --delimiter"
        )
    chosen = choose_label(table, columns) if label is None else table.column(label)
    if chosen not in columns:
        raise InputError(f"column {chosen.name!r} cannot be the label and also a weight, a group or ignored")
    columns.remove(chosen)
    data = _dataset(table, columns, chosen, weights, grouping, fields, True, window)
    return data.with_blocks(ordered=False) if shuffle else data


def make_dataset(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    groups: Any = None,
    fields: Declarations | None = None,
    label: str | None = None,
) -> Dataset:
    """The training rows in an array or a data frame, with one label and perhaps a weight and a group for each.

    An array of shape (windows, samples, channels) is a signal, with those for each window.
    """
    table, window = as_table(as_samples(X)), X.shape[1] if getattr(X, "ndim", 0) == 3 else None
    rows = len(X) if window else len(table)
    name = label or getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "label"
    while table.find(name):
        name += "'"
    chosen = Column(name, as_cells(y))
    grouping = None if groups is None else Column("groups", as_cells(groups))
    for noun, column in ("labels", chosen), ("groups", grouping):
        if column and len(column.cells) != rows:
            raise InputError(f"there are {rows} rows but {len(column.cells)} {noun}")
    return _dataset(table, list(table.columns), chosen, weights, grouping, fields, False, window)
