"""A kernel that edits a window's samples until the counts of some sliding units lie in given ranges."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...construct.model import Window
from ...construct.support.arrays import Integers

Samples = NDArray[np.integer]
"""(samples that are read, channels)."""

_TRIES = 24  # edits for each counted sample of a window
_NO_STEP = -1


class Taps(NamedTuple):
    """The sliding units as arrays.

    Attributes:
        inputs: (inputs, 8): the channel, the shift of its step or `_NO_STEP`, the delay, the cut, whether the test is
            for equality, whether it must hold for the input to match, and the channel's lowest and highest values.
        starts: (units + 1,): where each unit's `inputs` begin.
        matches: (units,): how many make each fire.
    """

    inputs: Integers
    starts: Integers
    matches: Integers

    @classmethod
    def of(cls, window: Window) -> "Taps":
        sources = [*((channel, _NO_STEP) for channel in range(len(window.channels))), *window.steps]
        inputs = []
        for unit in window.units:
            for tap, weight in zip(unit.inputs, unit.weights, strict=True):
                bit, delay = window.bits[window.taps[tap].bit], window.taps[tap].delay
                channel, shift = sources[bit.field]
                field = window.channels[channel]
                inputs.append((channel, shift, delay, bit.value, bit.test == "==", weight > 0, field.low, field.high))
        return cls(
            np.array(inputs, np.int64).reshape(-1, 8),
            np.cumsum([0, *(len(unit.inputs) for unit in window.units)], dtype=np.int64),
            np.array([unit.matches for unit in window.units], np.int64),
        )


@njit(cache=True, nogil=True)
def _fires(inputs: Integers, matches: int, samples: Samples, time: int) -> bool:
    """Whether the unit that has these `inputs` fires at a sample."""
    for k in range(len(inputs)):
        channel, shift, then = inputs[k, 0], inputs[k, 1], time - inputs[k, 2]
        value = samples[then, channel]
        if shift != _NO_STEP:
            value = (value >> shift) - (samples[then - 1, channel] >> shift)
        matches -= (value == inputs[k, 3] if inputs[k, 4] else value >= inputs[k, 3]) == inputs[k, 5]
    return matches <= 0


@njit(cache=True, nogil=True)
def _recount(
    taps: Taps, goals: Integers, samples: Samples, lead_in: int, fired: Integers, counts: Integers, edited: int
) -> int:
    """Bring `fired` and `counts` up to date with one edited sample, and return how far they are from the goals."""
    distance = 0
    for goal in range(len(goals)):
        unit = goals[goal, 0]
        inputs = taps.inputs[taps.starts[unit] : taps.starts[unit + 1]]
        for k in range(len(inputs)):
            first = edited + inputs[k, 2]
            for time in range(max(first, lead_in), min(first + 1 + (inputs[k, 1] != _NO_STEP), len(samples))):
                now = _fires(inputs, taps.matches[unit], samples, time)
                counts[goal] += now - fired[goal, time]
                fired[goal, time] = now
        distance += max(goals[goal, 1] - counts[goal], counts[goal] - goals[goal, 2], 0)
    return distance


@njit(cache=True, nogil=True)
def steer_counts(taps: Taps, goals: Integers, samples: Samples, lead_in: int, dice: Integers) -> None:
    """Edit `samples` in place towards `goals` (goals, 3): each a unit, and the least and the most for its count.

    An edit takes one input of a unit, at a time when the unit is not as its goal needs, to just the other side of its
    cut. It is undone if it takes the counts further from their goals. `dice` (1,) is the state of a linear
    congruential generator.
    """
    fired, counts = np.zeros((len(goals), len(samples)), np.int64), np.zeros(len(goals), np.int64)
    for goal in range(len(goals)):
        unit = goals[goal, 0]
        inputs = taps.inputs[taps.starts[unit] : taps.starts[unit + 1]]
        for time in range(lead_in, len(samples)):
            fired[goal, time] = _fires(inputs, taps.matches[unit], samples, time)
            counts[goal] += fired[goal, time]
    distance = _recount(taps, goals, samples, lead_in, fired, counts, len(samples))
    for attempt in range(_TRIES * (len(samples) - lead_in) * len(goals)):
        if distance == 0:
            break
        dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
        goal, time = attempt % len(goals), lead_in + (dice[0] >> 40 & 0xFFFFFF) % (len(samples) - lead_in)
        first, last = taps.starts[goals[goal, 0]], taps.starts[goals[goal, 0] + 1]
        more = counts[goal] < goals[goal, 1]
        if first == last or fired[goal, time] == more or (not more and counts[goal] <= goals[goal, 2]):
            continue
        channel, shift, delay, value, _, holds, low, high = taps.inputs[
            first + (dice[0] >> 24 & 0xFFFF) % (last - first)
        ]
        time, value = time - delay, value - (holds != more)
        if shift != _NO_STEP and dice[0] >> 23 & 1:
            value = (samples[time - 1, channel] >> shift) + value << shift
        elif shift != _NO_STEP:
            time, value = time - 1, (samples[time, channel] >> shift) - value << shift
        old, samples[time, channel] = samples[time, channel], min(max(value, low), high)
        found = _recount(taps, goals, samples, lead_in, fired, counts, time)
        if found > distance:
            samples[time, channel] = old
            found = _recount(taps, goals, samples, lead_in, fired, counts, time)
        distance = found
