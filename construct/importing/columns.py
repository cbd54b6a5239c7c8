"""The table that gives an imported network its fields: which columns are inputs, and the format of each."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..data.requests import Request
from ..data.tables import roles
from ..data.tables.cells import Numbers
from ..data.tables.fields import (
    CATEGORY,
    NUMERIC,
    WIDEST_REAL,
    declaration_of,
    finite,
    fit_numbers,
    is_whole,
    side_by_side,
)
from ..data.tables.labels import choose_label, named_like_labels, read_labels
from ..data.tables.table import Column, RawTable
from ..model import Field
from ..support.arrays import Float64s, Ports
from ..support.errors import InputError
from ..support.wording import listed, plural
from .graph import Graph

_COMPARED_BITS = 24  # significant bits of a real column that is only compared with a cut, as in a float32
_ADDED_REAL_WIDTH = 16  # of real columns that are added up; 256 of them still sum exactly in a float32


class Inputs(NamedTuple):
    """The table's rows as the port carries them, and as it spells them, with NaN for a missing value."""

    fields: tuple[Field, ...]
    ports: Ports
    values: Float64s


def _spare_label(table: RawTable, columns: list[Column], classes: int) -> Column:
    """The label that training would choose, if it could be the network's. A wrong guess would shift every input."""
    chosen = choose_label(table, columns)
    first, own = (len(read_labels(column)[0]) for column in (columns[0], chosen))
    plausible = 2 <= own <= classes and (table.named or not own < first <= classes)
    if plausible or chosen in named_like_labels(table, columns):
        return chosen
    raise InputError("the table has one column more than the network has inputs; name it with --label or --ignore")


def choose_columns(
    table: RawTable, graph: Graph, request: Request, chosen: Column | None, ignored: Collection[Column]
) -> tuple[list[Column], Column | None]:
    """The columns that are the network's inputs, in order, and the label column: the `chosen` one, or else any.

    As in training, clocks, counters and identifiers are left out. A column that is declared is always an input.
    """
    columns = [column for column in table.columns if column not in ignored and column is not chosen]
    undeclared = [column for column in columns if column.name not in request.declared]
    named_labels = named_like_labels(table, undeclared)
    suspects = [column for column in undeclared if len(columns) > 1 and column not in named_labels]
    left_out = [column for column in suspects if roles.only_names_rows(column, request.from_file)]
    roles.report_left_out(left_out)
    columns = [column for column in columns if column not in left_out]
    candidates = [column for column in undeclared if column not in left_out]
    if not chosen and candidates and (named_labels or len(columns) == graph.width + 1):
        chosen = _spare_label(table, candidates, graph.classes)
        columns.remove(chosen)
    if len(columns) != graph.width:
        aside = listed(column.name for column in [*left_out, chosen] if column)
        found = plural(len(columns), "column") + (f" besides {aside}" if aside else "")
        if len(columns) > graph.width:
            found += "; leave out the others with --ignore"
        elif aside:
            found += "; if one of those is an input, give --field COLUMN=number"
        raise InputError(f"the network has {plural(graph.width, 'input')}, and the table has {found}")
    return columns, chosen


def refuse_doubtful(inputs: Inputs, columns: Sequence[Column], label: Column, declared: Collection[str]) -> None:
    """Ask what training would ask. If an input is really an identifier, the `label` that was guessed is an input."""
    targets = read_labels(label)[1]
    for column, field, port in zip(columns, inputs.fields, inputs.ports.T, strict=True):
        if column.name not in declared and (doubt := roles.doubt_about(column, port, targets, field.kind == "integer")):
            raise InputError(
                f"column {column.name!r} {doubt}; if it is an input give --field {column.name + '=number'!r}, "
                f"and otherwise --ignore {column.name!r}"
            )


def _exponent(values: Float64s) -> int:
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
        finest = WIDEST_REAL - exponent
        resolutions = [
            0 if own.any() and is_whole(own) else min(_COMPARED_BITS - _exponent(own if own.any() else every), finest)
            for own in distinct
        ]

    def spelled(fraction_bits: int) -> str:
        low, high = (round(math.ldexp(end, fraction_bits)) for end in every[[0, -1]])
        return f"{'s' if signed else 'u'}{max(1, signed + max(high, ~low).bit_length())}.{fraction_bits}"

    return [*map(spelled, resolutions)]


def fit_inputs(columns: Sequence[Column], given: Mapping[str, str], added: bool) -> Inputs:
    """Fields for the input columns, of any types that are `given`. `added` says that the first layer adds them up."""
    found = {column.name: roles.interpret(column) for column in columns}
    numeric = {name: values for name, values in found.items() if isinstance(values, Numbers)}
    if worded := [name for name in found if name not in numeric]:
        raise InputError(f"a network reads only numbers, and {listed(worded)} holds words")
    declared = {column.name: declaration_of(column, given) for column in columns}
    if CATEGORY in declared.values():
        raise InputError("a network reads only numbers, so none of its columns can be declared a category")
    free = [name for name in numeric if declared[name] == NUMERIC]
    declared.update(zip(free, _types([numeric[name] for name in free], added), strict=True))
    signs = len(free) == len(numeric) and all((np.abs(finite(values)) == 1).all() for values in numeric.values())
    fields, ports = side_by_side([fit_numbers(name, numeric[name], declared[name]) for name in numeric], order="C")
    if signs and fields[0].signed:
        fields = tuple(Field(field.name, "sign", 1, missing=field.missing > 0) for field in fields)
        ports = (ports > 0).astype(np.uint8)
    return Inputs(fields, ports, np.stack([column.values for column in numeric.values()], axis=1, dtype=np.float64))
