"""Counting sliding units' firings, in 32 points of 16 examples at once.

Here a unit is a row of integers: its size, the matches that it needs, the edges of its region, and then its literals.
An edge is an index into the `Layout`'s. A *tap* is ``test * delays + delay``, with ``delay = up * patch_width + back``,
and a *literal* is ``2 * tap + inverted``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Indices, Integers
from ..support.simd import LANES, Vector, inlined, kernel, load, ones, splat, store, subroutine, to_floats
from ..vote.arrays import BitSets

MOST_TAPS = 6
WORD = 32
SIZE, NEEDED, TOP, LEFT, BOTTOM, RIGHT, LITERALS = range(7)

Blocks = NDArray[np.uint32]
"""(blocks, tests, words, lines, 16): the result of each test at each point, for 16 examples in each block.

Bit p of word w is at point ``w * (33 - patch_width) + p`` of its line. So words overlap, and looking back is a shift.
"""
Counts = NDArray[np.int32]


class Layout(NamedTuple):
    """What the kernels know of a scan. A signal lies along one line."""

    tops: Integers
    """The line of each edge that a region's top or bottom may have."""
    masks: NDArray[np.int32]
    """(edges, words): for each edge that its left or right may have, the points from there on that a word counts."""
    fields: Integers
    """(tests,): the field that each test reads. A field's tests are adjacent, in order of cut."""
    levels: Integers
    """For each count, the index of the highest cut that it reaches."""
    patch_width: int
    delays: int


def literals_of(units: Integers) -> Integers:
    """The literals of some units, all in one array."""
    return units[:, LITERALS:][np.arange(MOST_TAPS) < units[:, [SIZE]]]


@subroutine
def tap_table(blocks: Blocks, layout: Layout, unit: Integers, table: Counts) -> None:
    """Fill (6, 4) with each literal's offset in a block, its shift, a mask to invert by, and -1 if it is in use."""
    for j in range(MOST_TAPS):
        literal = unit[LITERALS + (j if j < unit[SIZE] else 0)]
        test, delay = divmod(literal >> 1, layout.delays)
        up, back = divmod(delay, layout.patch_width)
        table[j, 0] = (test * blocks.shape[2] * blocks.shape[3] - up) * LANES
        table[j, 1], table[j, 2], table[j, 3] = back, -(literal & 1), -(j < unit[SIZE])


@inlined
def _literal(flat: NDArray[np.uint32], at: int, table: Counts, j: int) -> Vector:
    return (load(flat, at + table[j, 0]) << table[j, 1] ^ table[j, 2]) & table[j, 3]


@inlined
def _block_counts(
    flat: NDArray[np.uint32], start: int, lines: int, layout: Layout, unit: Integers, table: Counts
) -> Vector:
    """Those of the block that begins at `start`. The unit fires where ``matches + 8 - needed`` carries past 7."""
    first, counts = 8 - unit[NEEDED], splat(0)
    k0, k1, k2 = -(first & 1), -(first >> 1 & 1), -(first >> 2 & 1)
    for word in range(layout.masks.shape[1]):
        mask = layout.masks[unit[LEFT], word] & ~layout.masks[unit[RIGHT], word]
        for line in range(layout.tops[unit[TOP]], layout.tops[unit[BOTTOM]] if mask else 0):
            at = start + (word * lines + line) * LANES
            a, b, c = _literal(flat, at, table, 0), _literal(flat, at, table, 1), _literal(flat, at, table, 2)
            d, e, f = _literal(flat, at, table, 3), _literal(flat, at, table, 4), _literal(flat, at, table, 5)
            one, two = a ^ b ^ c, a & b | (a ^ b) & c
            other_one, other_two = d ^ e ^ f, d & e | (d ^ e) & f
            carry = one & other_one | (one ^ other_one) & k0
            twos, four = two ^ other_two ^ carry, two & other_two | (two ^ other_two) & carry
            counts += ones((four & k2 | (four ^ k2) & twos & k1) & mask)
    return counts


@subroutine
def count_into(blocks: Blocks, layout: Layout, unit: Integers, table: Counts, counts: Counts) -> None:
    """A unit's count in as many whole blocks as `counts` has room for. `table` is scratch for `tap_table`."""
    tap_table(blocks, layout, unit, table)
    flat, size = blocks.reshape(-1), blocks[0].size
    for block in range(len(counts) // LANES):
        store(counts, block * LANES, _block_counts(flat, block * size, blocks.shape[3], layout, unit, table))


@kernel
def count(blocks: Blocks, layout: Layout, units: Integers) -> Counts:
    """Each unit's count in each example: (units, 16 * blocks)."""
    counts, table = np.empty((len(units), LANES * len(blocks)), np.int32), np.empty((MOST_TAPS, 4), np.int32)
    for k in range(len(units)):
        count_into(blocks, layout, units[k], table, counts[k])
    return counts


@kernel
def fill_sets(
    blocks: Blocks, layout: Layout, units: Integers, bits: Integers, sets: BitSets, span: tuple[int, int]
) -> None:
    """For a `span` of blocks, put in ``sets[k]`` whether the count of unit ``bits[k, 0]`` reaches ``bits[k, 1]``."""
    tables, counts = np.empty((len(units), MOST_TAPS, 4), np.int32), np.empty((len(units), LANES), np.float32)
    for k in range(len(units)):
        tap_table(blocks, layout, units[k], tables[k])
    flat, size = blocks.reshape(-1), blocks[0].size
    for block in range(span[0], span[1]):
        for k in range(len(units)):
            found = _block_counts(flat, block * size, blocks.shape[3], layout, units[k], tables[k])
            store(counts, (k, 0), to_floats(found))
        for k in range(len(bits)):
            sets[k, block] = load(counts, (bits[k, 0], 0)) > bits[k, 1] - 0.5


@kernel
def take(blocks: Blocks, rows: Indices, taken: Blocks) -> None:
    """Copy some examples into the first lanes of `taken`."""
    source, target = blocks.reshape(len(blocks), -1, LANES), taken.reshape(len(taken), -1, LANES)
    for k in range(len(rows)):
        (block, lane), (new_block, new_lane) = divmod(rows[k], LANES), divmod(k, LANES)
        words, new_words = source[block], target[new_block]
        for place in range(len(words)):
            new_words[place, new_lane] = words[place, lane]


@inlined
def word_of(values: NDArray[np.float32], field: int, at: int, cut: float) -> int:
    """Whether each of 32 values of a field, from `at` on, is above a cut."""
    return (load(values, (field, at)) > cut) | (load(values, (field, at + LANES)) > cut) << LANES
