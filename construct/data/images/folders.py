"""Finding image files. The class of each is the name of the folder that it lies in."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ...support.errors import InputError
from ...support.wording import log, plural, printable

_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")  # of file managers, beside what starts with a dot
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


class ImageFile(NamedTuple):
    path: str
    label: str


class _Listing(NamedTuple):
    """The paths in a folder, each list in the order of their names."""

    images: list[str]
    folders: list[str]
    others: list[str]


def holds_images(path: str) -> bool:
    return os.path.isdir(path) or path.lower().endswith(_SUFFIXES)


def _listing(folder: str) -> _Listing:
    found = _Listing([], [], [])
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot read {printable(folder)}: {error.strerror}") from error
    for entry in entries:
        name = entry.name.lower()
        if not (name.startswith(".") or name in _LITTER):
            kind = found.folders if entry.is_dir() else found.images if name.endswith(_SUFFIXES) else found.others
            kind.append(entry.path)
    return found


def _name(folder: str) -> str:
    return printable(os.path.basename(os.path.abspath(folder)))


def _require_classes(folder: str, parts: dict[str, _Listing]) -> None:
    """Stop unless the sub-folders are classes. Those of a split would pass for them, and train well enough."""
    splits = [part for part in parts if _name(part).lower() in _SPLITS]
    nested = [inner for own in parts.values() for inner in own.folders]
    if len(splits) > 1 or (splits and nested):
        raise InputError(
            f"{printable(folder)} is split into {', '.join(map(printable, splits))}; "
            "give one of them as DATA, and others as --test or --validation"
        )
    if nested:
        raise InputError(f"{printable(nested[0])} is a folder within a class; keep each class's images side by side")


def _in_folder(folder: str, labelled: bool) -> list[ImageFile]:
    top = _listing(folder)
    parts = {part: _listing(part) for part in top.folders}
    _require_classes(folder, parts)
    files = [ImageFile(path, label) for part, own in parts.items() for label in [_name(part)] for path in own.images]
    if files and top.images and labelled:
        raise InputError(f"{printable(top.images[0])} lies beside the classes' folders; move it into one, or remove it")
    if not (files or top.images):
        raise InputError(f"cannot read {printable(folder)}: it is a folder, and holds no PNG or JPEG files")
    if others := [path for own in (top, *parts.values()) for path in own.others]:
        count = plural(len(others), "file")
        log.warning("Passed over %s not named as PNG or JPEG, such as %s.", count, printable(others[0]))
    for part in (part for part, own in parts.items() if files and not own.images):
        log.warning("Passed over %s, which holds no images.", printable(part))
    label = _name(folder)
    return [*(ImageFile(path, label) for path in top.images), *files]


def find_images(paths: Sequence[str], labelled: bool) -> list[ImageFile]:
    """The given files, and those in the given folders and their sub-folders. If `labelled`, each must have a class."""
    files = []
    for path in paths:
        if not holds_images(path):
            raise InputError(f"{printable(path)} is not named as PNG or JPEG; give images or tables, but not both")
        files += _in_folder(path, labelled) if os.path.isdir(path) else [ImageFile(path, _name(os.path.dirname(path)))]
    return files
