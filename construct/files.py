"""Writing outputs so that an interruption or a full disk leaves earlier ones whole."""

import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its destination, and move them into place only when all are complete."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            require_file(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid.uuid4().hex}.part")
            with staged[path].open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, part in staged.items():
            part.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for part in staged.values():
            part.unlink(missing_ok=True)


def refuse_overwrite(outputs: Iterable[StrPath], inputs: Iterable[StrPath | None]) -> None:
    """Stop if an output is one of the inputs, under any spelling or link."""
    sources = [source for source in inputs if source is not None and os.path.exists(source)]
    for output in outputs:
        if os.path.exists(output) and any(os.path.samefile(output, source) for source in sources):
            raise InputError(f"the output {output} is also an input; choose another output path")


def _nearest(folder: Path) -> Path:
    return next((path for path in [folder, *folder.parents] if os.path.lexists(path)), folder)


def can_write_in(folder: Path) -> bool:
    """Whether the folder can be written in, or made. Nothing is created."""
    return os.path.isdir(_nearest(folder)) and os.access(_nearest(folder), os.W_OK | os.X_OK)


def require_folder(folder: Path) -> None:
    """Stop before long work if the folder cannot be made or written in."""
    if not can_write_in(folder):
        raise InputError(f"cannot write in {folder}: {_nearest(folder)} is not a folder that can be written to")


def require_file(path: Path) -> None:
    """Stop if a plain file cannot be written at this path."""
    if os.path.exists(path) and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a plain file")
    require_folder(path.parent)
