"""About what counters take. `construct.logic` has the exact figures, but is slower."""

from collections.abc import Sequence

import numpy as np

from ..model import Bit
from ..support.arrays import Float64s, Integers

_UNARY = 6
"""A counter up to so many is a chain of flags, which takes no LUT."""


def _bits_for(gaps: Integers) -> Float64s:
    """``ceil(log2(gap))``"""
    return np.frexp(np.maximum(gaps - 1, 0))[1].astype(np.float64)


def cut_areas(cuts: Integers, cut_luts: float) -> Float64s:
    """(cuts, 2): the LUTs and the registers of the flag of each cut."""
    return np.column_stack([np.where(cuts > _UNARY, cut_luts, 0), np.ones(len(cuts))])


def lone_areas(cuts: Integers, cut_luts: float) -> Float64s:
    """The same, with all of a counter that has no other cut."""
    counter = np.column_stack([cuts > _UNARY, np.where(cuts > _UNARY, _bits_for(cuts), cuts - 1)])
    return counter + cut_areas(cuts, cut_luts)


def counter_areas(sizes: Integers, bits: Sequence[Bit]) -> Float64s:
    """(units, 2): the LUTs and the registers of each unit's counter, less those of its cuts among `bits`.

    A counter starts from 0 or from the size of its region, whichever is nearer to a cut.
    """
    fields, cuts = np.array(sorted((bit.field, bit.value) for bit in bits), np.int64).reshape(-1, 2).T
    lowest, highest, gaps = np.full(len(sizes), sizes.max(initial=0) + 1), *np.zeros((2, len(sizes)), np.int64)
    np.minimum.at(lowest, fields, cuts)
    np.maximum.at(highest, fields, cuts)
    np.maximum.at(gaps, fields[1:], np.diff(cuts) * (np.diff(fields) == 0))
    gaps = np.maximum(gaps, np.minimum(lowest, sizes + 1 - highest))
    chain = highest - np.bincount(fields, minlength=len(sizes))
    return np.column_stack([(highest > _UNARY) & (gaps > 1), np.where(highest > _UNARY, _bits_for(gaps), chain)])
