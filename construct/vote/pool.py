"""The rows that vote growth learns from, as matrices of input bits. Nothing past this point sees a column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..model import Bit
from ..support.arrays import Float32s, Words
from ..support.bitwise import transposed
from ..support.runtime import in_parallel, thread_count
from ..support.simd import VECTOR_BITS, aligned
from .arrays import BitSets
from .augmentation import Columns


class Rows(Protocol):
    """Labelled rows in the form that a source keeps them. A network's `inputs` makes a `Shard` of them."""

    @property
    def targets(self) -> NDArray[np.intp]: ...

    @property
    def weights(self) -> Float32s: ...


class Shard(NamedTuple):
    """Some rows as input bits. The bit matrices are padded with zeros to multiples of 512 in both directions."""

    packed: Words
    """(padded rows, bits / 64)"""
    columns: BitSets
    """(bits, padded rows / 16)"""
    targets: NDArray[np.intp]
    """(rows,)"""
    weights: Float32s
    """(rows,), adding up to the number of rows in the whole table."""


ShardMaker = Callable[[NDArray[np.intp], np.random.Generator], Rows]
"""Makes the shard for the rows at some indices."""


class PoolSizes(NamedTuple):
    batch_rows: int
    """The usual size of a minibatch."""
    shard_rows: int
    shards: int
    uses: float
    """The rounds after which a shard is made again, with new noise."""


def padded(count: int) -> int:
    """The next multiple of 512 above a count of rows, so that there is always a row to spare."""
    return count + VECTOR_BITS - count % VECTOR_BITS


def blank_sets(bits: int, rows: int) -> NDArray[np.uint8]:
    """Zeroed bit sets for so many input bits, with the padding that a shard needs."""
    height = padded(max(bits - 1, 0))
    sets = aligned(height * padded(rows) // 8, np.uint8).reshape(height, -1)
    sets.fill(0)
    return sets


def _encode(bits: Sequence[Bit], rows: int, column: Columns) -> NDArray[np.uint8]:
    """One padded bit set for each input bit."""
    by_field, sets = defaultdict(list), blank_sets(len(bits), rows)
    for index, bit in enumerate(bits):
        by_field[bit.field].append(index)

    def fill(fields: list[int]) -> None:
        for field in fields:
            values = column(field)
            for index in by_field[field]:
                sets[index, : -(-rows // 8)] = np.packbits(bits[index].holds(values), bitorder="little")

    threads = thread_count() if rows > 16384 else 1
    in_parallel(fill, [list(by_field)[thread::threads] for thread in range(threads)])
    return sets


def scaled_weights(data: Dataset, rows: NDArray[np.intp]) -> Float32s:
    """The weights of some rows, scaled to stand for the whole table."""
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    return (weights * (len(data) / max(weights.sum(), 1e-300))).astype(np.float32)


def shard_of(sets: NDArray[np.uint8], targets: NDArray[np.intp], weights: Float32s) -> Shard:
    return Shard(transposed(sets.view(np.uint64)), sets.view(np.uint16), targets, weights)


def make_shard(data: Dataset, bits: Sequence[Bit], rows: NDArray[np.intp], column: Columns) -> Shard:
    """The shard of some of a table's `rows`, whose values `column` gives."""
    return shard_of(_encode(bits, len(rows), column), data.targets[rows], scaled_weights(data, rows))


def whole_shard(data: Dataset, bits: Sequence[Bit]) -> Shard:
    """All of a table's rows, as they are."""
    return make_shard(data, bits, np.arange(len(data)), lambda field: data.ports[:, field])


class Pool:
    """Shards that the rounds take in turn, each made when it is first needed. Together they hold every row."""

    def __init__(self, make: ShardMaker, table_rows: int, sizes: PoolSizes, seed: int, noise: float = 0) -> None:
        self.noise = noise
        """How much noise the rows have, from 0 to 1, for the margin that goes with it."""
        self._table_rows, self.sizes, self._make, self._seed = table_rows, sizes, make, seed
        self._order = np.random.default_rng(seed).permutation(table_rows)
        self._shards: dict[int, tuple[Rows, int]] = {}
        self._made = 0

    def shard(self, turn: int) -> Rows:
        place, rows = turn % self.sizes.shards, self.sizes.shard_rows
        shard, uses = self._shards.get(place, (None, 0))
        if shard is None or uses >= self.sizes.uses:
            chosen = np.sort(self._order[(place * rows + np.arange(rows)) % self._table_rows])
            shard, uses = self._make(chosen, np.random.default_rng([self._seed, self._made])), 0
            self._made += 1
        self._shards[place] = shard, uses + 1
        return shard
