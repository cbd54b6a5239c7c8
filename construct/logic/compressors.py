"""The shape of a compressor tree: which bits each counter takes, given when they arrive.

A *counter* adds up to one LUT's worth of bits, from one column or a few neighbouring ones, and takes one LUT for
each bit of its sum. With six inputs, a counter that takes six bits and gives three removes one bit for each LUT, and
no counter does better. Smaller counters waste LUTs, but need not wait for more bits to arrive.
"""

from bisect import bisect_left, insort
from functools import lru_cache
from typing import NamedTuple

Arrivals = tuple[tuple[int, ...], ...]
"""For each column, lowest first, the level at which each of its bits arrives, in rising order."""


class Compressor(NamedTuple):
    """Adds `constant` and ``inputs``, each a bit's number and its weight, in multiples of ``2**column``."""

    column: int
    inputs: tuple[tuple[int, int], ...]
    constant: int


class Tree(NamedTuple):
    """Bits are numbered from 2: those that arrive, column by column, and then each counter's outputs in turn.

    `bits` is the sum, lowest first, in which 0 and 1 are constants, and `levels` is when each of them arrives.
    """

    luts: int
    depth: int
    counters: tuple[Compressor, ...]
    bits: tuple[int, ...]
    levels: tuple[int, ...]


class _Builder:
    """Works level by level. The lowest column that still holds several bits is finished as soon as they fit a LUT."""

    def __init__(self, arrivals: Arrivals, constant: int, lut_size: int, top_only: bool) -> None:
        self.constant, self.lut_size, self.top_only = constant, lut_size, top_only
        self.columns: list[list[tuple[int, int]]] = []
        self.numbered = 2
        for levels in arrivals:
            self.columns.append([(level, self.numbered + k) for k, level in enumerate(levels)])
            self.numbered += len(levels)
        self.counters: list[Compressor] = []
        self.luts = self.level = self.lowest = 0

    def _ready(self, column: int) -> int:
        return bisect_left(self.columns[column], (self.level + 1, 0)) if column < len(self.columns) else 0

    def _count(self, column: int, heights: list[int], constant: int) -> None:
        """Add a counter on the earliest bits of some columns. A single bit needs no LUT, whatever is added to it."""
        taken = [(*bit, 1 << k) for k, height in enumerate(heights) for bit in self.columns[column + k][:height]]
        for k, height in enumerate(heights):
            del self.columns[column + k][:height]
        self.constant -= constant << column
        outputs = (constant + sum(weight for _, _, weight in taken)).bit_length()
        self.counters.append(Compressor(column, tuple([(bit, weight) for _, bit, weight in taken]), constant))
        level, final = max(taken)[0] + (len(taken) > 1), column == self.lowest
        for place in range(column, min(column + outputs, len(self.columns))):
            final = final and not self.columns[place] and not self.constant >> place & 1
            unread = final and self.top_only and place < len(self.columns) - 1
            self.luts += len(taken) > 1 and not unread
            insort(self.columns[place], (level, self.numbered + place - column))
        self.numbered += outputs

    def _widen(self, column: int, height: int, finishing: bool) -> None:
        """Count `height` bits of a column, with bits of higher columns that make the sum no wider.

        A `finishing` counter also takes whole columns, which saves a level for each.
        """
        heights, largest, constant = [height], height, 0
        for k in range(len(self.columns) - column):
            extra = (self.constant >> column + k & 1) << k
            if k:
                room, ready = self.lut_size - sum(heights), self._ready(column + k)
                finishing = finishing and ready == len(self.columns[column + k]) <= room
                spare = (1 << largest.bit_length()) - 1 - largest >> k
                heights.append(ready if finishing else min(ready, room, spare))
                largest += heights[-1] << k
            if finishing or (largest + extra).bit_length() == largest.bit_length():
                largest, constant = largest + extra, constant + extra
            if not finishing and largest >> k + 1 == 0:
                break
        self._count(column, heights, constant)

    def build(self, least: int) -> Tree:
        """`least` is the fewest bits of a higher column that are worth a counter at once."""
        full = self.lut_size if self.lut_size > 4 else 3
        while self.lowest < len(self.columns):
            waiting, constant = self.columns[self.lowest], self.constant >> self.lowest & 1
            if len(waiting) + constant <= 1:
                self.lowest += 1
            elif len(waiting) == 1 and not self.top_only:
                self._count(self.lowest, [1], 1)
            elif self._ready(self.lowest) == len(waiting) <= self.lut_size:
                self._widen(self.lowest, len(waiting), True)
            else:
                for column in range(self.lowest, len(self.columns)):
                    while (ready := self._ready(column)) >= least:
                        self._widen(column, min(ready, full), False)
                self.level += 1
        ends = [bits[0] if bits else (0, self.constant >> k & 1) for k, bits in enumerate(self.columns)]
        levels, bits = tuple(level for level, _ in ends), tuple(bit for _, bit in ends)
        return Tree(self.luts, max(levels, default=0), tuple(self.counters), bits, levels)


@lru_cache(maxsize=4096)
def trees(arrivals: Arrivals, constant: int, lut_size: int, top_only: bool = False) -> list[Tree]:
    """Trees for one sum, from the smallest to the shallowest. With `top_only`, only its top bit will be read."""
    waits = (6, 5, 4, 3) if lut_size > 4 else (3,)
    built = (_Builder(arrivals, constant, lut_size, top_only).build(least) for least in waits)
    front: list[Tree] = []
    for tree in sorted(built, key=lambda tree: tree[:2]):
        if not front or tree.depth < front[-1].depth:
            front.append(tree)
    return front
