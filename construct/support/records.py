"""JSON files that begin with their format and version: models, manifests and sweeps."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from .errors import InputError
from .files import StrPath

T = TypeVar("T")


class Header(msgspec.Struct):
    format: str
    version: int


def record_mark(name: str) -> bytes:
    """How a file of this format starts, as a mark of an `OutputKind`."""
    return rb'\s*\{\s*"format"\s*:\s*"%s"' % name.encode()


class RecordFormat(NamedTuple):
    """`noun` is what errors call such a file."""

    name: str
    version: int
    noun: str

    def parse(self, content: bytes, kind: type[T], source: StrPath) -> T:
        """The header is checked first, so that a newer file is called newer and not damaged."""
        try:
            header = msgspec.json.decode(content, type=Header)
            if header.format != self.name:
                raise InputError(f"{source} is not a {self.noun}: its format is {header.format!r}")
            if not 1 <= header.version <= self.version:
                raise InputError(
                    f"{source} has format version {header.version}, and this popgate reads up to {self.version}; "
                    "upgrade popgate"
                )
            return msgspec.json.decode(content, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{source} is not a whole {self.noun}: {' '.join(str(error).split())}") from error

    def load(self, path: StrPath, kind: type[T]) -> T:
        return self.parse(read_file(path), kind, path)


def read_file(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
