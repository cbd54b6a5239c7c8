"""A truth table as a Verilog expression, in the form that synthesis most often keeps as one LUT.

Yosys dissolves every expression into two-input gates and maps those afresh. It finds the planned LUT again when the
expression is one chain that the latest inputs enter first, since no other cut is then as fast. A threshold is written
as a chain of choices and a count as a chain of full adders; balanced forms cost about an eighth more LUTs.
"""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.bool_]
"""One axis for each input."""


def _choices(table: Table, names: list[str]) -> str:
    if table.all() or not table.any():
        return f"1'b{int(table.all())}"
    low, high, top = table[..., 0], table[..., 1], names[-1]
    off, on = _chosen(low, names[:-1]), _chosen(high, names[:-1])
    if off == on:
        return off
    if not low.any():
        return top if high.all() else f"({top} & {on})"
    if not high.any():
        return f"~{top}" if low.all() else f"(~{top} & {off})"
    if low.all() or high.all():
        return f"(~{top} | {on})" if low.all() else f"({top} | {off})"
    if (low <= high).all() or (high <= low).all():
        return f"({off} | {top} & {on})" if (low <= high).all() else f"({on} | ~{top} & {off})"
    return f"({top} ^ {off})" if (low != high).all() else f"({top} ? {on} : {off})"


def _chosen(table: Table, names: list[str]) -> str:
    return _template(table.tobytes(), table.ndim, False).format(*names)


def _monotone(table: Table) -> bool:
    steps = (np.diff(table.astype(np.int8), axis=axis) for axis in range(table.ndim))
    return all(step.min() >= 0 or step.max() <= 0 for step in steps)


def _adders(table: Table, names: list[str]) -> str:
    """Replace the first three inputs that the table only counts by their sum and carry, and go on with those."""
    for trio in combinations(range(table.ndim), 3):
        for flipped in (), (0,), (1,), (2,):
            part = np.flip(np.moveaxis(table, trio, (0, 1, 2)), flipped)
            if (part == part.swapaxes(0, 1)).all() and (part == part.swapaxes(1, 2)).all():
                a, b, c = ("~" * (k in flipped) + names[axis] for k, axis in enumerate(trio))
                rest = [name for axis, name in enumerate(names) if axis not in trio]
                smaller = np.array([[part[0, 0, 0], part[1, 1, 0]], [part[1, 0, 0], part[1, 1, 1]]])
                added = [f"({a} ^ {b} ^ {c})", f"({a} & {b} | {c} & ({a} ^ {b}))", *rest]
                return _template(smaller.tobytes(), smaller.ndim, True).format(*added)
    return _chosen(table, names)


@cache
def _template(cells: bytes, size: int, counted: bool) -> str:
    table = np.frombuffer(cells, np.bool_).reshape((2,) * size)
    return (_adders if counted else _choices)(table, [f"{{{k}}}" for k in range(size)])


@cache
def expression(table: int, size: int) -> str:
    """A format string over ``{0}``, ``{1}``, ..., which stand for a gate's inputs."""
    cells = np.array([table >> row & 1 for row in range(1 << size)], np.bool_).reshape((2,) * size).T
    return _template(cells.tobytes(), size, not _monotone(cells))
