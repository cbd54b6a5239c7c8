"""One frame as a picture, with the patch that each sliding unit reads, and where it fires."""

import base64
from collections import defaultdict
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...construct.model import Window
from ...construct.model.sliding import slide
from ...construct.support.arrays import Ports

_FIRED = (255, 122, 0, 190)  # red, green, blue and alpha: an orange that shows on black and on white


class Patches(NamedTuple):
    """The least rectangle of read pixels that holds every unit's taps. The newest pixel is at its bottom right.

    `taps` gives for each unit the numbers of its conditions, from 1, by their line and their place in it.
    """

    height: int
    width: int
    taps: list[dict[tuple[int, int], list[int]]]


def patches(frame: Window) -> Patches:
    offsets = [divmod(tap.delay, frame.grid[1]) for tap in frame.taps]
    height, width = (1 + max((offset[axis] for offset in offsets), default=0) for axis in (0, 1))
    taps: list[dict[tuple[int, int], list[int]]] = [defaultdict(list) for _ in frame.units]
    for unit, own in zip(frame.units, taps, strict=True):
        for number, (up, back) in enumerate((offsets[tap] for tap in unit.inputs), 1):
            own[height - 1 - up, width - 1 - back].append(number)
    return Patches(height, width, taps)


def _as_address(image: Image.Image) -> str:
    image.save(file := BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def picture(frame: Window, row: Ports) -> str:
    """Bytes are shown as they are, and other pixels from their least to their greatest. Three channels are colour."""
    pixels = row.reshape(*frame.shape, -1).astype(np.float64)
    if (frame.channels[0].low, frame.channels[0].high) != (0, 255):
        pixels = 255 * (pixels - pixels.min()) / max(np.ptp(pixels), 1)
    shown = pixels if pixels.shape[2] == 3 else pixels.mean(axis=2)
    return _as_address(Image.fromarray(np.rint(shown).astype(np.uint8)))


def firing_maps(frame: Window, row: Ports) -> list[str]:
    """For each sliding unit, a picture of its region that is clear wherever it does not fire."""
    maps = []
    for index, fired in enumerate(slide(frame, row[None])):
        region = frame.region(index)
        image = Image.fromarray(fired.reshape(region.bottom - region.top, -1).astype(np.uint8))
        image.putpalette([0, 0, 0, 0, *_FIRED], "RGBA")
        maps.append(_as_address(image))
    return maps
