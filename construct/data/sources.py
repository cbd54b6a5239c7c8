"""Opening whatever is given as data: an array or a data frame, the files of one table, or image files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..support.errors import InputError
from ..support.wording import listed
from .images.decoding import Wanted, decode_images
from .images.folders import find_images, holds_images
from .tables.cells import as_text
from .tables.formats import read_table
from .tables.layout import Expected
from .tables.options import TableOptions
from .tables.table import Column, RawTable, as_table


def paths_in(source: Any) -> list[str]:
    """The files and folders that a source names, if it is a path or a list of them."""
    items = source if isinstance(source, list | tuple) else [source]
    return list(map(os.fspath, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def _read_images(paths: Sequence[str], expected: Expected, wanted: Wanted) -> RawTable:
    files, labels = zip(*find_images(paths, labelled=not expected.every_row), strict=True)
    if not expected.names and len(set(labels)) < 2:  # before the work of decoding them
        raise InputError(
            f"all the images lie in one folder, {listed(labels[:1])}; give a folder with a sub-folder for each class"
        )
    return RawTable((Column(expected.label, pa.array(labels)),), stack=decode_images(files, wanted), files=files)


def _joined_column(parts: Sequence[Column]) -> Column:
    if len(marks := {part.decimal for part in parts} - {None}) > 1:
        raise InputError("the files differ in their decimal mark; save them alike")
    if all(isinstance(part.cells, np.ndarray) for part in parts):
        cells = np.concatenate([part.cells for part in parts])
    else:
        cells = pa.concat_arrays([as_text(part) for part in parts])
    return replace(parts[0], cells=cells, decimal=next(iter(marks), None), matrix=None)


def _joined(paths: Sequence[str], tables: Sequence[RawTable]) -> RawTable:
    """The rows of all the tables. Their columns are matched by name."""
    first = tables[0]
    shapes = [() if table.stack is None else table.stack.shape[1:] for table in tables]
    for path, table, shape in zip(paths, tables, shapes, strict=True):
        if shape != shapes[0]:
            raise InputError(f"the arrays in {paths[0]} and {path} differ in shape")
        if odd := [name for name in (*first.names, *table.names) if not (first.find(name) and table.find(name))]:
            raise InputError(f"only one of {paths[0]} and {path} has the column(s) {listed(odd)}")
    columns = tuple(_joined_column([table.column(name) for table in tables]) for name in first.names)
    stack = np.concatenate([table.stack for table in tables]) if shapes[0] else None
    return replace(first, columns=columns, stack=stack, parts=len(tables))


def open_source(
    source: Any, options: TableOptions | None, expected: Expected | None = None, wanted: Wanted | None = None
) -> RawTable:
    """The examples in a path, a list of paths, or anything that `as_table` takes."""
    paths, expected = paths_in(source), expected or Expected()
    if not paths:
        return as_table(source).with_options(options)
    if any(map(holds_images, paths)):
        return _read_images(paths, expected, wanted or Wanted())
    tables = [read_table(path, options, expected) for path in paths]
    return _joined(paths, tables) if tables[1:] else tables[0]
