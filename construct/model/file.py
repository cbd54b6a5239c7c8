"""The model file: versioned JSON with a checksum, validated on load."""

import hashlib
from pathlib import Path

import msgspec

from ..support.errors import InputError
from ..support.files import OutputKind, StrPath, write_files
from ..support.records import RecordFormat, read_file, record_mark
from . import Frozen, Model

FORMAT = "popgate-model"
VERSION = 3
"""Each version only adds keys, left out at their defaults. So an older file reads as it is, and keeps its identity."""
_RECORD = RecordFormat(FORMAT, VERSION, "popgate model")
MODEL_FILE = OutputKind("a popgate model", (record_mark(FORMAT),))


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
    file = _RECORD.parse(content, _File, source)
    if file.sha256 != model_id(file.model):
        raise InputError(f"{source} was edited or damaged: its checksum does not match")
    return file.model


def load_model(path: StrPath) -> Model:
    return parse_model(read_file(path), path)
