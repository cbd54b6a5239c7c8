"""Rows that are near one another, by the number of input bits in which they differ."""

from collections.abc import Iterator

import numpy as np

from ..support.arrays import Indices, Integers, Words
from ..support.bitwise import popcount
from ..support.runtime import in_parallel
from ..support.simd import kernel

_CELL = 4096  # rows that are all compared with each other; a bound keeps the whole search close to linear


@kernel
def _nearest(words: Words, count: int) -> Integers:
    """The `count` nearest others (rows, count) of each row, given the rows' bits as `words` (words, rows)."""
    rows = words.shape[1]
    found, distances, gaps = np.zeros((rows, count), np.int64), np.empty(rows, np.int64), np.empty(count, np.int64)
    for row in range(rows):
        for other in range(rows):
            distances[other] = 0
        for k in range(len(words)):
            line, own = words[k], words[k, row]
            for other in range(rows):
                distances[other] += popcount(line[other] ^ own)
        for place in range(count):
            found[row, place], gaps[place] = row, 1 << 40
        for step in range(1, rows):  # starting next door spreads the ties
            other = row + step if row + step < rows else row + step - rows
            place, distance = count - 1, distances[np.uint64(other)]
            if distance < gaps[place]:
                while place and gaps[place - 1] > distance:
                    found[row, place], gaps[place] = found[row, place - 1], gaps[place - 1]
                    place -= 1
                found[row, place], gaps[place] = other, distance
    return found


def _cells(packed: Words, rows: Indices) -> Iterator[Indices]:
    """Halve the rows, by which of two far-apart rows they are nearer, until the parts are small."""
    if len(rows) <= _CELL:
        yield rows
        return
    words = packed[rows]
    first = np.bitwise_count(words ^ words[0]).sum(axis=1, dtype=np.int32)
    second = np.bitwise_count(words ^ words[first.argmax()]).sum(axis=1, dtype=np.int32)
    nearer = np.zeros(len(rows), bool)
    nearer[np.argsort(first - second, kind="stable")[: len(rows) // 2]] = True
    yield from _cells(packed, rows[nearer])
    yield from _cells(packed, rows[~nearer])


def neighbours(packed: Words, count: int) -> Indices:
    """For each row, about its `count` nearest rows, with itself in place of any that are lacking."""
    found = np.empty((len(packed), count), np.intp)

    def search(cell: Indices) -> None:
        found[cell] = cell[_nearest(np.ascontiguousarray(packed[cell].T), count)]

    in_parallel(search, _cells(packed, np.arange(len(packed))))
    return found
