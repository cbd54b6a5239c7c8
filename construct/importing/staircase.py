"""Finding where an activation switches, given only a way to evaluate it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Float64s, Indices, Integers
from .sums import Values


class Staircase(NamedTuple):
    """A function of at most three levels for each of some values.

    `levels` has shape (3, values). `edges` has shape (2, values), and holds the first position of the second level and
    of the third. Where there are fewer levels, the last is repeated.
    """

    levels: Float64s
    edges: Integers

    def signals(self, places: Indices, equal: bool) -> tuple[Indices, Integers, Values]:
        """A ±1 signal for each jump, which is +1 from its edge on: the index of its value, its edge, and their total.

        `Sign` gives 0 at 0, which makes two jumps of half the height. If the next layer needs weights of `equal`
        size, every whole jump then gets two signals.
        """
        heights = np.diff(self.levels, axis=0).T
        least = np.abs(heights[heights != 0]).min(initial=np.inf)
        copies = np.select([heights == 0, equal & (np.abs(heights) == 2 * least)], [0, 2], 1)
        owners, jumps = np.divmod(np.repeat(np.arange(copies.size), copies.ravel()), 2)
        centres = np.empty(len(places))
        centres[places] = (self.levels[0] + self.levels[2]) / 2
        steps = heights[owners, jumps] / (2 * copies[owners, jumps])
        return owners, self.edges[jumps, owners], Values(centres, places[owners], steps)


def find_staircase(function: Callable[[Integers], Float64s], low: Integers, high: Integers) -> Staircase | None:
    """The steps of a monotonic function between two positions, by bisection; None if it has over three levels."""

    def first_change(start: Integers) -> Integers:
        """The first position with another level than at `start`, or `high` if there is none."""
        level, below, above = function(start[None])[0], start, high
        while (below < above).any():
            middle = (below >> 1) + (above >> 1) + (below & above & 1)  # their mean, which cannot overflow
            changed = (function(middle[None])[0] != level) | (below == above)
            below, above = np.where(changed, below, middle + 1), np.where(changed, middle, above)
        return above

    second = first_change(low)
    third = first_change(second)
    levels = function(np.stack([low, second, third, high]))
    return Staircase(levels[:3], np.stack([second, third])) if (levels[2] == levels[3]).all() else None
