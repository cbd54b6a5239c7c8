"""The arrays that the kernels of vote growth work on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Units(NamedTuple):
    """Slots for units. A literal is ``2 * bit + inverted``; a slot of size 0 is free."""

    literals: NDArray[np.int64]
    sizes: NDArray[np.int64]
    needed: NDArray[np.int64]
    votes: NDArray[np.int64]

    @classmethod
    def empty(cls, slots: int, fan_in: int, classes: int) -> "Units":
        shapes: list[Any] = [(slots, fan_in), slots, slots, (slots, classes)]
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))


class Batch(NamedTuple):
    """The rows being fitted. `targets` and `odds` have one row a class, and `targets` sum to `weights`.

    A class's probability is its `odds` times `norms`, so a change need touch only the classes that it moves.
    """

    packed: NDArray[np.uint64]
    columns: NDArray[np.uint64]
    weights: Floats
    targets: Floats
    odds: Floats
    norms: Floats


class Prices(NamedTuple):
    """What things cost, in LUTs, and how many units read each bit, since only its first reader pays."""

    bits: NDArray[np.float64]
    readers: NDArray[np.int64]
    vote: float
    weight: float


class Rules(NamedTuple):
    """How one round of changes is proposed and judged."""

    scale: float
    """Logits for each point of score."""
    price: float
    """The loss that one LUT must save when the network is at its goal."""
    goal: float
    """The cost, in LUTs, to steer towards."""
    temperature: float
    """The typical setback, in LUTs, that a change may bring and still be taken."""
    doubt: float
    """The standard errors by which new inputs must beat the old."""
    sample_words: int
    whole_biases: bool
    room: NDArray[np.float64]
    """For each class, how far its lowest score may still fall and its highest may still rise."""
