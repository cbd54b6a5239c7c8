"""Images as the results of every candidate test, and the warps that make new ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset
from ...support.arrays import Float32s, Indices, Integers
from ...support.runtime import in_parallel
from ...support.simd import LANES, kernel
from ...vote.augmentation import resample
from ...vote.pool import scaled_weights
from ..candidates import Candidates, Packed
from ..counting import WORD, Blocks, word_of

_CHUNK = 16 * LANES  # images for one thread at a time


class _Tests(NamedTuple):
    """Test k is ``value[fields[k]] > cuts[k]``, where the values are the channels and then the `steps`."""

    steps: Integers
    """(steps, 4): the channel, the shift, the delay and the other channel."""
    fields: Integers
    cuts: Float32s
    span: int


@kernel
def _pack(images: NDArray[Any], tests: _Tests, blocks: Blocks) -> None:
    """Fill `blocks` from `images` (rows, lines, width, channels), of which every pixel is read."""
    steps, fields, cuts, span = tests
    lines, width, channels = images.shape[1:]
    size = lines * width
    values = np.zeros((channels + len(steps), size + 2 * WORD), np.float32)
    for row in range(len(images)):
        pixels = images[row].reshape(size, channels)
        for c in range(channels):
            for k in range(size):
                values[c, k] = pixels[k, c]
        for s, (channel, shift, delay, other) in enumerate(steps):
            now, before, step = values[channel, delay:], values[other], values[channels + s, delay:]
            scale = np.float32(0.5**shift)
            for k in range(size - delay):
                step[k] = np.floor(now[k] * scale) - np.floor(before[k] * scale)
        block, lane = blocks[row // LANES], row % LANES
        for test in range(len(cuts)):
            for word in range(block.shape[1]):
                for line in range(lines):
                    block[test, word, line, lane] = word_of(
                        values, fields[test], line * width + word * span, cuts[test]
                    )


def pack(data: Dataset, rows: Indices, candidates: Candidates, maps: Float32s | None = None) -> Packed:
    """Some images, as they are unless there are `maps`, as for `resample`."""
    frame, blocks = candidates.window, candidates.blank_blocks(len(rows))
    images = data.ports.reshape(len(data), *frame.shape, len(frame.channels))
    steps = np.array([(step.channel, step.shift, step.delay, step.other) for step in frame.steps]).reshape(-1, 4)
    cuts = np.array([bit.value - 0.5 for bit in frame.bits], np.float32)
    tests = _Tests(steps, candidates.fields, cuts, WORD + 1 - candidates.patch[1])

    def fill(first: int) -> None:
        part = slice(first, first + _CHUNK)
        if maps is None:
            read = np.ascontiguousarray(images[rows[part], :: frame.stride, :: frame.stride])
        else:
            read = np.empty((len(rows[part]), *frame.grid, images.shape[3]), images.dtype)
            resample(images, rows[part], maps[part], read)
        _pack(read, tests, blocks[first // LANES :])

    in_parallel(fill, range(0, len(rows), _CHUNK))
    return Packed(blocks, data.targets[rows], scaled_weights(data, rows))
