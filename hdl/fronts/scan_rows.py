"""Random windows or frames, so varied that a sliding unit fires often in some and seldom in others."""

import math

import numpy as np
from numpy.typing import NDArray

from ...construct.model import Window

_NOISE = 0.1  # of the windows, which are uniform over the port's bits
_WALKED = 1 << 20  # points at once, each of which takes some 60 bytes meanwhile


def _edges(window: Window, field: int) -> list[int]:
    """The values on and just below the cuts of a channel or a step."""
    return [bit.value - below for bit in window.bits if bit.field == field for below in (0, 1)]


def _channel(window: Window, channel: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """A walk from a level near a cut, by steps near cuts, which now and then jumps to another such level.

    Each window has its own chances of a step and of a jump, from seldom to always.
    """
    field, shape = window.channels[channel], (count, math.prod(window.grid))
    levels = rng.choice([field.low, field.high, 0, *_edges(window, channel) * 2], shape)
    levels = np.where(rng.random(shape) < 0.2, rng.integers(field.low, field.high, shape, endpoint=True), levels)
    sizes = [
        edge << step.shift
        for index, step in enumerate(window.steps, len(window.channels))
        if step.channel == channel
        for edge in _edges(window, index)
    ]
    steps = rng.choice([-1, 1, *sizes, *(-size for size in sizes)], shape)
    walk = (steps * (rng.random(shape) < rng.random((count, 1)) * 1.2)).cumsum(axis=1)
    jumps = rng.random(shape) < rng.random((count, 1)) ** 3
    latest = np.maximum.accumulate(jumps * np.arange(shape[1]), axis=1)
    return np.clip(np.take_along_axis(levels - walk, latest, axis=1) + walk, field.low, field.high)


def varied_windows(window: Window, count: int, rng: np.random.Generator, kind: type = np.int64) -> NDArray[np.integer]:
    """Rows of port integers, one a window. The samples that the stride passes over are noise."""
    samples: NDArray[np.integer] = np.empty((count, *window.shape, len(window.channels)), kind)
    read, at_once = samples[:, :: window.stride, :: window.stride], max(_WALKED // math.prod(window.grid), 1)
    shaped = np.flatnonzero(rng.random(count) >= _NOISE)
    for channel, field in enumerate(window.channels):
        samples[..., channel] = rng.integers(field.low, field.high, samples.shape[:-1], kind, endpoint=True)
        for rows in np.split(shaped, range(at_once, len(shaped), at_once)):
            read[rows, :, :, channel] = _channel(window, channel, len(rows), rng).reshape(-1, *window.grid)
    return samples.reshape(count, window.length * len(window.channels))
