"""Windows as the results of every candidate test, with time packed into words, and the noise that is added to them."""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset
from ...data.recordings import Signal
from ...support.arrays import Float32s, Indices, Integers, Words
from ...support.runtime import in_parallel
from ...support.simd import kernel, load
from ...vote.pool import scaled_weights
from ..candidates import Packed
from .candidates import SignalCandidates
from .settings import SignalSettings

_BLOCK = 32  # windows whose words are made together, so that whole cache lines are written
_CHUNK = 32 * _BLOCK  # windows for one thread at a time


class _Tests(NamedTuple):
    """Test k is ``value[fields[k]] > cuts[k]``, where the values are the channels and then their steps.

    A channel's value is counted from its origin, so that a large offset costs a float none of its precision.
    """

    origins: Integers
    shifts: Integers
    fields: Integers
    cuts: Float32s
    stride: int
    lead_in: int
    counted: int


class Distortions(NamedTuple):
    """How to make each window: channel c is ``gains * c + leaks * partner + offsets``, from sample `starts` on."""

    starts: Integers
    """(rows,)"""
    partners: Integers
    gains: Float32s
    leaks: Float32s
    offsets: Float32s
    """(rows, channels)"""


@kernel
def _pack(samples: NDArray[Any], distortions: Distortions, tests: _Tests, words: Words, first: int) -> None:
    """Fill `_CHUNK` rows of `words` from `first`."""
    origins, shifts, fields, cuts, stride, lead_in, counted = tests
    starts, partners, gains, leaks, offsets = distortions
    read, span = lead_in + counted, 64 - lead_in
    channels, count = samples.shape[1], words.shape[1]
    raw, values = np.zeros((channels, read), np.float32), np.zeros((2 * channels, count * span + 64), np.float32)
    block = np.empty((_BLOCK, len(cuts), count), np.uint64)
    for low in range(first, min(first + _CHUNK, words.shape[2]), _BLOCK):
        size = min(_BLOCK, words.shape[2] - low)
        for row in range(low, low + size):
            for t in range(read):
                sample = samples[starts[row] + t * stride]
                for c in range(channels):
                    raw[c, t] = sample[c] - origins[c]
            for c in range(channels):
                own, other, level, step = raw[c], raw[partners[row, c]], values[c], values[channels + c]
                gain, leak, offset = gains[row, c], leaks[row, c], offsets[row, c]
                scale = np.float32(0.5 ** shifts[c])
                for t in range(read):
                    level[t] = np.rint(gain * own[t] + leak * other[t] + offset)
                for t in range(read - 1):
                    step[t + 1] = np.floor(level[t + 1] * scale) - np.floor(level[t] * scale)
            for test in range(len(cuts)):
                field, cut = fields[test], cuts[test]
                for word in range(count):
                    at = word * span
                    early = (load(values, (field, at)) > cut) | (load(values, (field, at + 16)) > cut) << 16
                    late = (load(values, (field, at + 32)) > cut) | (load(values, (field, at + 48)) > cut) << 16
                    block[row - low, test, word] = early | late << 32
        for test in range(len(cuts)):
            for word in range(count):
                out = words[test, word, low:]
                for row in range(size):
                    out[row] = block[row, test, word]


def pack(data: Dataset, rows: Indices, candidates: SignalCandidates, distortions: Distortions | None = None) -> Packed:
    """Some of a signal's windows, as they are unless there are `distortions`."""
    window, signal = candidates.window, cast(Signal, data.front)
    if distortions is None:
        zeros = np.zeros((len(rows), len(window.channels)), np.float32)
        distortions = Distortions(signal.starts[rows], zeros.astype(np.int64), zeros + 1, zeros, zeros)
    words = np.empty((len(window.bits), len(candidates.masks), len(rows)), np.uint64)
    shifts = np.array([step.shift for step in window.steps])
    origins = np.append(candidates.origins, np.zeros_like(shifts))
    cuts = np.array([bit.value - origins[bit.field] - 0.5 for bit in window.bits], np.float32)
    tests = _Tests(origins, shifts, candidates.fields, cuts, window.stride, window.lead_in, window.counted)
    in_parallel(partial(_pack, signal.samples, distortions, tests, words), range(0, len(rows), _CHUNK))
    return Packed(words, data.targets[rows], scaled_weights(data, rows))


class Noise:
    """Makes new windows of the same class: a later start, and the level and swing of other windows of that class."""

    def __init__(self, data: Dataset, candidates: SignalCandidates, settings: SignalSettings) -> None:
        signal = cast(Signal, data.front)
        self._signal, self._settings, self._room, self._targets = signal, settings, signal.room(), data.targets
        means, self._swings = signal.moments()
        self._means = means - candidates.origins
        self._by_class, self._sizes = np.argsort(data.targets, kind="stable"), np.bincount(data.targets)

    def distortions(self, rows: Indices, strengths: Float32s, rng: np.random.Generator) -> Distortions:
        """`strengths` (rows,) are from 0 to 1."""
        settings, targets, shape = self._settings, self._targets[rows], (len(rows), self._means.shape[1])
        firsts, share = np.cumsum(self._sizes) - self._sizes, strengths[:, None]
        ahead, behind = self._by_class[firsts[targets] + rng.integers(self._sizes[targets], size=(2, len(rows)))]
        crosstalk = settings.crosstalk if shape[1] > 1 else 0
        means, swings = self._means[rows], self._swings + 0.5  # half a step, so that a flat channel has a ratio
        gains = (swings[ahead] / swings[behind]) ** (settings.gain_share * share)
        partners = (np.arange(shape[1]) + rng.integers(1, max(shape[1], 2), shape)) % shape[1]
        leaks = rng.normal(0, crosstalk, shape) * share
        leaks *= gains * self._swings[rows] / np.take_along_axis(swings[rows], partners, 1)
        gains /= np.sqrt(1 + (crosstalk * share) ** 2)
        offsets = means * (1 - gains) - leaks * np.take_along_axis(means, partners, 1)
        offsets += settings.offset_share * share * (self._means[ahead] - self._means[behind])
        starts = self._signal.starts[rows] + rng.integers(1 + np.where(strengths > 0, self._room[rows], 0))
        floats = (part.astype(np.float32) for part in (gains, leaks, offsets))
        return Distortions(starts, partners, *floats)
