"""The rows in which a unit fires, as bit sets."""

import numpy as np

from ..support.arrays import Integers
from ..support.simd import LANES, VECTOR_BITS, aligned, load, splat, store, subroutine
from .arrays import BitSets


@subroutine
def match(columns: BitSets, literals: Integers, size: int, needed: int, fired: BitSets, one_short: BitSets) -> None:
    """Mark the rows in which at least `needed` of the first `size` literals hold, and those with exactly one fewer.

    Each row has a three-bit counter that starts at ``8 - needed``, so it overflows just when the unit fires.
    `needed` is from 1 to 8.
    """
    start = 8 - needed
    for item in range(0, len(fired), VECTOR_BITS // LANES):
        ones, twos, fours, overflow = splat(-(start & 1)), splat(-(start >> 1 & 1)), splat(-(start >> 2)), splat(0)
        for j in range(size):
            holds = load(columns, (literals[j] >> 1, item)) ^ -(literals[j] & 1)
            ones, carry = ones ^ holds, ones & holds
            twos, carry = twos ^ carry, twos & carry
            fours, overflow = fours ^ carry, overflow | fours & carry
        store(fired, item, overflow)
        store(one_short, item, ones & twos & fours & (overflow ^ -1))


@subroutine
def firing(columns: BitSets, literals: Integers, size: int, needed: int) -> BitSets:
    """The rows in which a unit fires; none for a free slot."""
    sets = aligned(2 * columns.shape[1], np.uint16).reshape(2, -1)
    match(columns, literals, size, max(needed, 1), sets[0], sets[1])
    return sets[0]
