"""PNG and JPEG files as one array of (images, height, width, channels), each as a viewer would show it."""

import os
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ...model import MAX_FRAME
from ...support.arrays import Ports
from ...support.errors import InputError
from ...support.runtime import in_parallel, progress
from ...support.wording import log, plural, printable
from ..tables.options import MAX_CELLS

MAX_PHOTO = 64_000_000
"""The pixels of a file that is scaled down. A thread holds one at a time, at 4 bytes a pixel."""
_CHUNK = 64  # files given to a thread at a time
_DRAFT = 3  # a JPEG is decoded at no less than this many times the wanted size, which looks the same and is quicker
_DAMAGED = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)  # as Pillow raises them


class Wanted(NamedTuple):
    """What files are to become. What the `shape` does not say comes from the files."""

    shape: tuple[int, ...] = ()
    """Nothing, the height and the width, or the channels too."""
    resizes: bool = False
    """Whether files of another size are scaled to the shape, and not refused."""


def _flattened(image: Image.Image) -> Image.Image:
    """The image in Pillow's mode L, I or RGB. What is transparent lies on white, whatever colour is stored there."""
    if image.mode.startswith("I"):
        return image.convert("I")
    gray = image.mode in ("1", "L", "LA")
    if image.mode == "P":
        used = np.asarray(image.convert("RGB"))
        gray = bool((used == used[..., :1]).all())
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    mode = "L" if gray else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _require_small(image: Image.Image, wanted: Wanted) -> None:
    most = MAX_PHOTO if wanted.resizes else MAX_FRAME
    if image.width * image.height > most:
        advice = "scale it down" + ("" if wanted.resizes else ", or train with a --shape to which files are resized")
        raise InputError(f"it is {image.height}x{image.width}, and the limit is {most:,} pixels; {advice}")


def _decode(path: str, wanted: Wanted) -> Ports:
    """(height, width, 1 or 3), upright, in 8 bits or for a gray file of 16 in those."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError("it is not a plain file")
        with Image.open(path, formats=("JPEG", "PNG")) as file:
            _require_small(file, wanted)
            if wanted.resizes:
                file.draft(None, (_DRAFT * max(wanted.shape[:2]),) * 2)
            file.load()
            ImageOps.exif_transpose(file, in_place=True)
            image = _flattened(file)
            if wanted.resizes:
                image = image.resize((wanted.shape[1], wanted.shape[0]), Image.Resampling.BILINEAR)
            pixels: Ports = np.asarray(image, np.uint16 if image.mode == "I" else np.uint8)
    except UnidentifiedImageError:
        raise InputError(f"cannot read {printable(path)}: it is not a PNG or JPEG image") from None
    except _DAMAGED as error:
        raise InputError(f"cannot read {printable(path)}: {getattr(error, 'strerror', None) or error}") from error
    return pixels.reshape(*pixels.shape[:2], -1)


def _give_notice(paths: Sequence[str], chosen: Sequence[bool], change: str) -> None:
    if any(chosen):
        log.warning("%s, such as %s: %s.", plural(sum(chosen), "file"), printable(paths[chosen.index(True)]), change)


def _stacked(paths: Sequence[str], images: list[Ports], channels: int) -> Ports:
    """The images with the same channels and bits. Each is dropped from the list as it is copied."""
    wide = [image.dtype == np.uint16 for image in images]
    all_wide = all(wide)
    if not all_wide:
        _give_notice(paths, wide, "16 bits among files of 8, so the top 8 are read")
    change = "colour, which is read as gray" if channels == 1 else "gray, which is read as three equal channels"
    _give_notice(paths, [image.shape[2] != channels for image in images], change)
    stack = np.empty((len(images), *images[0].shape[:2], channels), np.uint16 if all_wide else np.uint8)
    for out in stack[::-1]:
        image = images.pop()
        if image.shape[2] > channels:
            image = np.asarray(Image.fromarray(image).convert("L"))[..., None]
        out[:] = image if image.dtype == stack.dtype else image >> 8
    return stack


def _decode_all(paths: Sequence[str], wanted: Wanted) -> list[Ports]:
    size = wanted.shape[:2] or _decode(paths[0], wanted).shape[:2]
    if (pixels := size[0] * size[1]) > MAX_FRAME:
        raise InputError(f"an image has at most {MAX_FRAME:,} pixels, and {size[0]}x{size[1]} is {pixels:,}")
    if len(paths) * pixels > MAX_CELLS:
        fault = f"{len(paths):,} images of {size[0]}x{size[1]} pass the limit of {MAX_CELLS:,} pixels"
        raise InputError(f"{fault}; use a part of them, or a smaller --shape")

    def decode(path: str) -> Ports:
        image = _decode(path, wanted)
        if image.shape[:2] != size:
            other = "the model's images are" if wanted.shape else f"{printable(paths[0])} is"
            raise InputError(
                f"{printable(path)} is {image.shape[0]}x{image.shape[1]}, but {other} {size[0]}x{size[1]}; "
                "make them one size, or train with a --shape to which files are resized"
            )
        bar.update()
        return image

    with progress("Reading", len(paths), "image") as bar:
        chunks = (paths[first : first + _CHUNK] for first in range(0, len(paths), _CHUNK))
        return [image for chunk in in_parallel(lambda chunk: list(map(decode, chunk)), chunks) for image in chunk]


def decode_images(paths: Sequence[str], wanted: Wanted) -> Ports:
    if wanted.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"PNG and JPEG files give 1 or 3 channels, not {wanted.shape[2]}; give an array")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of odd EXIF tags, and of sizes that are then refused
        images = _decode_all(paths, wanted)
    return _stacked(paths, images, wanted.shape[2] if wanted.shape[2:] else max(image.shape[2] for image in images))
