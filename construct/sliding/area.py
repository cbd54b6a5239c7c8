"""About what sliding units and their counters take. `construct.logic` has the exact figures, but is slower."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..model import Bit
from ..support.arrays import Float64s, Integers
from .climbing import MOST_TAPS, SIZE

CUT_AREA = np.array([1.4, 1.0])
"""The LUTs and the registers of each cut on a count."""


def unit_luts(lut_size: int) -> Float64s:
    """The LUTs of a sliding unit, by its number of taps. It also reads whether there is a sample."""
    return np.where(np.arange(MOST_TAPS + 1) < lut_size, 1.0, 2.0)


def counter_registers(gaps: Integers) -> Float64s:
    """``ceil(log2(gap))``, for counters that must bridge such gaps between their cuts."""
    return np.frexp(np.maximum(gaps - 1, 0))[1].astype(np.float64)


def counter_areas(sliding: Integers, bits: Sequence[Bit], counted: int, lut_size: int) -> Float64s:
    """(units, 2): the LUTs and the registers of each sliding unit and its counter, or 0 if none of `bits` reads it.

    A counter starts from 0 or from `counted`, whichever is nearer to a cut.
    """
    cuts: list[list[int]] = [[] for _ in sliding]
    for field, cut in sorted((bit.field, bit.value) for bit in bits):
        cuts[field].append(cut)
    gaps = np.zeros(len(sliding), np.int64)
    for k, own in enumerate(cuts):
        if own:
            gaps[k] = max([min(own[0], counted + 1 - own[-1]), *(b - a for a, b in pairwise(own))])
    luts = unit_luts(lut_size)[sliding[:, SIZE]] + (gaps > 1)
    return np.where(gaps[:, None] > 0, np.column_stack([luts, counter_registers(gaps)]), 0)
