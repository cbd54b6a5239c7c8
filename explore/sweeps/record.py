"""A sweep's file ``sweep.json``, and the migration of its older versions."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple, replace

from ...construct.support.errors import InputError
from ...construct.support.files import StrPath
from ...construct.support.records import Header, RecordFormat
from ...construct.support.wording import log
from .jobs import Discriminant
from .results import Data, Sweep

RECORD = "sweep.json"
FORMAT = RecordFormat("popgate-sweep", 3, "popgate sweep")


class _File(Header):
    sweep: Sweep | None = None


class _OldData(Data, frozen=True):
    validation_blocks: int = 0
    window: int | None = None


class _OldDiscriminant(Discriminant, frozen=True):
    validation_merit: float = msgspec.field(name="validation_accuracy")
    test_merit: float = msgspec.field(name="test_accuracy")


class _OldSweep(Sweep, frozen=True):
    data: _OldData
    baselines: tuple[_OldDiscriminant, ...]


class _OldFile(Header):
    sweep: _OldSweep | None = None


def _migrated(old: _OldSweep, version: int, folder: StrPath) -> Sweep:
    """Versions 1 and 2 always ranked by accuracy, and took every validation row for a block of its own.

    Version 1 also routed each core inside a board's serial link, and had no column ``routed_scope`` to say so.
    """
    facts: dict[str, Any] = asdict(old.data) | {"validation_blocks": old.data.rows[1]}
    if window := facts.pop("window"):
        facts |= {"front": "scan", "length": window}
    points = [replace(p, validation_merit=p.validation_accuracy, test_merit=p.test_accuracy) for p in old.points]
    if version == 1 and any(point.routed_device for point in points):
        log.warning(
            "The routed figures in %s include a board's serial link; run the sweep again for the core's own.", folder
        )
        points = [replace(p, routed_scope="core and link") if p.routed_device else p for p in points]
    baselines = tuple(Discriminant(*astuple(baseline)) for baseline in old.baselines)
    return Sweep(Data(**facts), old.options, old.versions, baselines, tuple(points))


def record_bytes(sweep: Sweep | None) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_File(FORMAT.name, FORMAT.version, sweep)), indent=1) + b"\n"


def load_sweep(folder: StrPath) -> Sweep:
    """The last sweep that finished in a folder."""
    path = Path(folder, RECORD)
    version = FORMAT.load(path, Header).version
    if version == FORMAT.version:
        sweep = FORMAT.load(path, _File).sweep
    else:
        old = FORMAT.load(path, _OldFile).sweep
        sweep = old and _migrated(old, version, folder)
    if sweep is None:
        raise InputError(f"the sweep in {folder} has not finished; run it again to resume")
    return sweep
