"""The table that gives an imported network its fields: which columns are inputs, and the format of each."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import Ports
from ..errors import InputError
from ..model import MAX_FIELD_WIDTH, Field
from ..tables import roles
from ..tables.cells import Numbers
from ..tables.fields import CATEGORY, NUMERIC, finite, fit_numbers, is_whole
from ..tables.fitting import Declarations, Name
from ..tables.labels import read_labels
from ..tables.layout import LABEL_NAMES
from ..tables.ports import narrowest_type, report
from ..tables.table import Column, RawTable
from ..wording import listed, plural

_COMPARED_BITS = 24  # significant bits of a real column that is only compared with a cut, as in a float32
_WIDEST = MAX_FIELD_WIDTH - 2  # leaves room for a sign, and for rounding up
_ADDED_REAL_WIDTH = 16  # of real columns that are added up; 256 of them still sum exactly in a float32


class Inputs(NamedTuple):
    """The table's rows as the port carries them, and as it spells them, with NaN for a missing value."""

    fields: tuple[Field, ...]
    ports: Ports
    values: NDArray[np.float64]


def _guess_label(table: RawTable, columns: Sequence[Column], classes: int) -> Column:
    """The spare column, if it is named like a label or is plainly the last. A wrong guess would shift every input."""
    if named := [column for column in map(table.find, LABEL_NAMES) if column and column in columns]:
        return named[0]
    first, last = (len(read_labels(column)[0]) for column in (columns[0], columns[-1]))
    if 2 <= last <= classes and (table.named or not last < first <= classes):
        return columns[-1]
    raise InputError("the table has one column more than the network has inputs; name it with --label or --ignore")


def choose_columns(
    table: RawTable, inputs: int, classes: int, label: Name | None, ignore: Iterable[Name]
) -> tuple[list[Column], Column | None]:
    """The columns that are the network's inputs, in order, and the label column if there is one."""
    ignored = [table.column(name) for name in ([ignore] if isinstance(ignore, str) else ignore)]
    columns = [column for column in table.columns if column not in ignored]
    if label is not None:
        chosen: Column | None = table.column(label)
    else:
        chosen = _guess_label(table, columns, classes) if len(columns) == inputs + 1 else table.find(LABEL_NAMES[0])
    columns = [column for column in columns if column is not chosen]
    if len(columns) != inputs:
        besides = f" besides the label {chosen.name!r}" if chosen else ""
        advice = "; leave out the others with --ignore" * (len(columns) > inputs)
        found = f"{plural(len(columns), 'column')}{besides}"
        raise InputError(f"the network has {plural(inputs, 'input')}, and the table has {found}{advice}")
    return columns, chosen


def _exponent(values: NDArray[np.float64]) -> int:
    """The least e for which every magnitude is below ``2**e``."""
    return math.frexp(np.abs(values).max(initial=0))[1]


def _types(columns: Sequence[Numbers], added: bool) -> list[str]:
    """A type such as ``u8.0`` for each column.

    All share one range, so that a pixel which is dark in every given row still gets all its bits. Columns that are
    `added` share the coarsest resolution that holds every value, and others each have their own.
    """
    distinct = [np.unique(finite(column)).astype(np.float64) for column in columns]
    every = np.unique(np.concatenate([np.zeros(1), *distinct]))
    signed, exponent = bool(every[0] < 0), _exponent(every)
    if added or is_whole(every):
        finest = max(0, _ADDED_REAL_WIDTH - signed - exponent)
        resolutions = [next((bits for bits in range(finest) if is_whole(np.ldexp(every, bits))), finest)] * len(columns)
    else:
        finest = _WIDEST - exponent
        resolutions = [
            0 if own.any() and is_whole(own) else min(_COMPARED_BITS - _exponent(own if own.any() else every), finest)
            for own in distinct
        ]

    def spelled(fraction_bits: int) -> str:
        low, high = (round(math.ldexp(end, fraction_bits)) for end in every[[0, -1]])
        return f"{'s' if signed else 'u'}{max(1, signed + max(high, ~low).bit_length())}.{fraction_bits}"

    return [*map(spelled, resolutions)]


def fit_inputs(table: RawTable, columns: Sequence[Column], declarations: Declarations | None, added: bool) -> Inputs:
    """Fields for the input columns. `added` says that the first layer adds them up."""
    given = {name if name == "*" else table.column(name).name: kind for name, kind in (declarations or {}).items()}
    found = {column.name: roles.interpret(column) for column in columns}
    numeric = {name: values for name, values in found.items() if isinstance(values, Numbers)}
    if worded := [name for name in found if name not in numeric]:
        raise InputError(f"a network reads only numbers, and {listed(worded)} holds words")
    declared = {name: given.get(name, given.get("*")) for name in numeric}
    if CATEGORY in declared.values():
        raise InputError("a network reads only numbers, so none of its columns can be declared a category")
    free = [name for name in numeric if declared[name] in (None, NUMERIC)]
    declared.update(zip(free, _types([numeric[name] for name in free], added), strict=True))
    signs = len(free) == len(numeric) and all((np.abs(finite(values)) == 1).all() for values in numeric.values())
    fitted = [fit_numbers(name, values, declared[name]) for name, values in numeric.items()]
    fields = tuple(column.field for column in fitted)
    report(fields, [column.changes for column in fitted])
    ports = np.stack([column.port for column in fitted], axis=1, dtype=narrowest_type(fields), casting="unsafe")
    if signs and fields[0].signed:
        fields, ports = (
            tuple(Field(f.name, "sign", 1, missing=f.missing > 0) for f in fields),
            (ports > 0).astype(np.uint8),
        )
    return Inputs(fields, ports, np.stack([column.values for column in numeric.values()], axis=1, dtype=np.float64))
