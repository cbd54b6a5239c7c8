"""What the search knows of a scan: the tests among which sliding units choose, and what each would cost."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..model import Window
from ..support.arrays import Float32s, Float64s, Indices, Integers, Words
from .climbing import Scanned


class Packed(NamedTuple):
    """Examples as the results of every test, with labels and weights as in a `Shard`."""

    words: Words
    """(tests, words, rows), with a bit for each point. Words overlap by the longest delay, so a delay is a shift."""
    targets: Indices
    weights: Float32s


class Candidates(ABC):
    """A *tap* is ``test * delays + delay``, and a *literal* is ``2 * tap + inverted``.

    Attributes:
        fields: (tests,). The field that each test reads. A field's tests are adjacent, in order of cut.
        masks: (words,). The places in each word of a `Packed` example at which firings are counted.
        counted: The number of those places.
        cuts: The counts with which a comparator may compare: those of at most `cut_bits` significant bits.
        levels: (counted + 1,). For each count, the index of the highest of `cuts` that it reaches.
    """

    def __init__(self, fields: Integers, masks: Words, delays: int, cut_bits: int) -> None:
        self.fields, self.masks, self.delays, self.counted = fields, masks, delays, int(np.bitwise_count(masks).sum())
        counts = np.arange(self.counted + 1)
        spare = np.maximum(np.frexp(counts)[1] - cut_bits, 0)
        self.cuts, self.levels = np.unique(counts >> spare << spare, return_inverse=True)

    def scanned(self, words: Words) -> Scanned:
        return Scanned(words, self.masks, self.fields, self.levels, self.delays)

    def random_literal(self, rng: np.random.Generator) -> int:
        """One with no delay."""
        return int(2 * self.delays * rng.integers(len(self.fields)) + rng.integers(2))

    @abstractmethod
    def area(self, literals: Integers) -> Float64s:
        """About the LUTs, and the registers, of all that lies between the port and some literals."""

    @abstractmethod
    def tap_costs(self, literals: Integers, register_cost: float) -> Float64s:
        """(taps,): the cost that each tap would add to that of `literals`. Infinite if it is forbidden."""

    @abstractmethod
    def front_of(self, sliding: Integers) -> Window:
        """The front with some sliding units, and only the tests and taps that they read."""
