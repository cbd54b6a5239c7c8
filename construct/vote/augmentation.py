"""Making new training rows from the given ones, since a search this thorough would otherwise fit their noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..support.arrays import Float32s, Indices
from ..support.runtime import in_parallel
from ..support.simd import kernel
from .settings import Settings

Columns = Callable[[int], NDArray[Any]]
"""Gives one field's values, for each of the rows that are being made."""
Augmentation = Callable[[Indices, np.random.Generator], Columns]
"""Makes a new row, of the same class, from each of the rows at some indices."""

_EXACT_IN_FLOAT32, _EXACT_IN_FLOAT64 = 20, 52  # field widths


def unchanged(data: Dataset) -> Augmentation:
    return lambda rows, rng: lambda field: data.ports[:, field].take(rows)


def jittered(data: Dataset, neighbours: Indices, strength: float, settings: Settings) -> Augmentation:
    """Noise that follows the shape of the data. `neighbours` (rows, k) lists the rows near each row.

    A row takes some of its cells from one neighbour, and its numbers move by part of the difference between two others.
    """

    def augment(rows: Indices, rng: np.random.Generator) -> Columns:
        donor, ahead, behind = neighbours[rows, rng.integers(neighbours.shape[1], size=(3, len(rows)))]
        strengths = np.where(rng.random(len(rows)) < settings.plain_share, 0, strength).astype(np.float32)
        swap_chances, shares = strengths * np.float32(settings.swap_share), strengths * np.float32(settings.shift_share)
        # Each column reads its own stretch of one list of random numbers, as drawing them afresh is slow.
        uniform, starts = rng.random(2 * len(rows), np.float32), rng.integers(len(rows), size=len(data.fields))
        to_donor = donor - rows

        def column(index: int) -> NDArray[Any]:
            source, field = data.ports[:, index], data.fields[index]
            values = source.take(rows + to_donor * (uniform[starts[index] :][: len(rows)] < swap_chances))
            if field.kind == "category" or field.width == 1 or field.width > _EXACT_IN_FLOAT64:
                return values
            kind = np.float32 if field.width < _EXACT_IN_FLOAT32 else np.float64
            ends = source.take(ahead), source.take(behind)
            moved = values + np.rint(shares * np.subtract(*ends, dtype=kind))
            if field.reserves_missing:  # that code is no number, so it neither moves nor is reached
                known = np.maximum(np.maximum(*ends), values) < field.missing
                return np.where(known, np.minimum(moved, field.highest_value), values)
            return moved

        return column

    return augment


@kernel
def _resample(images: NDArray[Any], rows: Indices, maps: Float32s, out: NDArray[Any]) -> None:
    """Warp images by bilinear interpolation, with the edge pixels continued outwards.

    `images` is (all rows, height, width, channels), and `out` (rows, height, width, channels). `maps` (rows, 2, 3)
    takes a pixel's (y, x, 1) to the place that it is read from.
    """
    height, width, channels = images.shape[1:]
    lowest, bottom, right = np.float32(0), np.float32(height - 1.001), np.float32(width - 1.001)
    places, downs, acrosses = np.empty(width, np.uint32), np.empty(width, np.float32), np.empty(width, np.float32)
    next_x, next_y = np.uint32(channels if width > 1 else 0), np.uint32(channels * width if height > 1 else 0)
    for k in range(len(rows)):
        image, result = images[rows[k]].reshape(-1), out[k].reshape(-1)
        for y in range(height):
            y0, x0 = maps[k, 0, 0] * np.float32(y) + maps[k, 0, 2], maps[k, 1, 0] * np.float32(y) + maps[k, 1, 2]
            dy, dx = maps[k, 0, 1], maps[k, 1, 1]
            for x in range(width):
                from_y = max(min(y0 + dy * np.float32(x), bottom), lowest)
                from_x = max(min(x0 + dx * np.float32(x), right), lowest)
                top, left = np.int32(from_y), np.int32(from_x)
                places[x] = (top * width + left) * channels
                downs[x], acrosses[x] = from_y - np.float32(top), from_x - np.float32(left)
            for channel in range(channels):
                for x in range(width):
                    at = places[x] + np.uint32(channel)
                    a, b = np.float32(image[at]), np.float32(image[at + next_x])
                    c, d = np.float32(image[at + next_y]), np.float32(image[at + next_y + next_x])
                    upper, lower = a + (b - a) * acrosses[x], c + (d - c) * acrosses[x]
                    place = np.uint64((y * width + x) * channels + channel)
                    result[place] = np.rint(upper + (lower - upper) * downs[x])


def warped(data: Dataset, shape: Sequence[int], strength: float, settings: Settings) -> Augmentation:
    """Small random affine maps about the centre of images whose columns run by line, then pixel, then channel."""
    steps = np.array([2.0**-field.fraction_bits for field in data.fields], np.float32)
    alike = (steps == steps[0]).all()  # otherwise the pixels are put in the finest of their scales
    factors = steps / steps.min()
    images = np.ascontiguousarray(data.ports if alike else data.ports * factors).reshape(len(data), *shape[:2], -1)
    centre = (np.array(shape[:2]) - 1) / 2

    def augment(rows: Indices, rng: np.random.Generator) -> Columns:
        strengths = np.where(rng.random((len(rows), 1, 1)) < settings.plain_share, 0, strength)
        linear = np.eye(2) + strengths * rng.normal(0, settings.warp_linear, (len(rows), 2, 2))
        shifts = strengths * rng.normal(0, settings.warp_shift, (len(rows), 2, 1)) * (np.array(shape[:2]) / 28)[:, None]
        offsets = shifts + (centre - (linear * centre).sum(axis=2))[..., None]
        maps = np.concatenate([linear, offsets], axis=2).astype(np.float32)
        columns = np.empty((len(data.fields), len(rows)), images.dtype)

        def fill(first: int) -> None:
            part = slice(first, first + 512)
            out = np.empty((len(rows[part]), *images.shape[1:]), images.dtype)
            _resample(images, rows[part], maps[part], out)
            columns[:, part] = out.reshape(len(out), -1).T

        in_parallel(fill, range(0, len(rows), 512))
        return columns.__getitem__ if alike else lambda field: np.rint(columns[field] / factors[field])

    return augment
