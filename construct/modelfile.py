"""The model file: versioned JSON with a checksum, validated on load."""

import hashlib
from pathlib import Path

import msgspec

from popgate.construct.errors import InputError
from popgate.construct.files import StrPath, write_files
from popgate.construct.model import Frozen, Model

FORMAT = "popgate-model"
VERSION = 1


class _Header(msgspec.Struct):
    format: str
    version: int


class _File(Frozen, frozen=True):
    format: str
    version: int
    sha256: str
    model: Model


def model_id(model: Model) -> str:
    """The SHA-256 of the model's compact JSON, in hexadecimal. Manifests and boards name their model by it."""
    return hashlib.sha256(msgspec.json.encode(model)).hexdigest()


def model_bytes(model: Model) -> bytes:
    return msgspec.json.encode(_File(FORMAT, VERSION, model_id(model), model)) + b"\n"


def save_model(model: Model, path: StrPath) -> None:
    write_files({Path(path): model_bytes(model)})


def parse_model(content: bytes, source: StrPath) -> Model:
    """The model in a file's content; `source` names the file in errors."""
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"{source} is not a popgate model: its format is {header.format!r}")
        if header.version != VERSION:
            raise InputError(
                f"{source} has format version {header.version}, and this popgate reads {VERSION}; upgrade popgate"
            )
        file = msgspec.json.decode(content, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not a whole popgate model: {error}") from error
    if file.sha256 != model_id(file.model):
        raise InputError(f"{source} was edited or damaged: its checksum does not match")
    return file.model


def load_model(path: StrPath) -> Model:
    try:
        return parse_model(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
