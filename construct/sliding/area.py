"""What counters take, without planning a whole circuit."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..logic.counters import MOST_BITS, counter
from ..logic.scan import counts_misses
from ..logic.sequential import Sequential
from ..model import Bit
from ..support.arrays import Float64s, Integers

_UNARY = 6
"""A counter up to so many is a chain of flags, which takes no LUT."""


def cut_areas(cuts: Integers, cut_luts: float) -> Float64s:
    """(cuts, 2): about the LUTs and the registers of the flag of each cut."""
    return np.column_stack([np.where(cuts > _UNARY, cut_luts, 0), np.ones(len(cuts))])


def highest_cut_areas(cuts: Integers, cut_luts: float) -> Float64s:
    """The same, with the counter that it takes to reach each."""
    counter_bits = np.frexp(np.maximum(cuts - 1, 0))[1]
    return cut_areas(cuts, cut_luts) + np.column_stack([cuts > _UNARY, np.where(cuts > _UNARY, counter_bits, cuts - 1)])


@lru_cache(maxsize=1 << 16)
def _counter_area(cuts: tuple[int, ...], lut_size: int) -> tuple[int, int]:
    net = Sequential(2, 3 * len(cuts) + 2 * MOST_BITS, lut_size)
    counter(net, "", cuts, *net.inputs[:2])
    return len(net.cone(literal for state in net.states.values() for literal in state.reads)), len(net.states)


def counter_areas(sizes: Integers, bits: Sequence[Bit], lut_size: int) -> Float64s:
    """(units, 2): the LUTs and the registers of each unit's counter, with its cuts among `bits`.

    `sizes` are those of the units' regions.
    """
    cuts: list[list[int]] = [[] for _ in sizes]
    for bit in bits:
        if bit.value <= sizes[bit.field]:
            cuts[bit.field].append(bit.value)
    areas = np.zeros((len(sizes), 2))
    for k, (own, size) in enumerate(zip(cuts, sizes.tolist(), strict=True)):
        if own:
            counted = [size + 1 - cut for cut in own] if counts_misses(own, size) else own
            areas[k] = _counter_area(tuple(sorted(set(counted))), lut_size)
    return areas
