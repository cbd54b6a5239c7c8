"""The steps of a sweep that take time. Each is a function of its job and the rows, so it can be cached or sent away."""

from __future__ import annotations

from typing import Literal, NamedTuple

from msgspec import Struct

from ...construct.data.dataset import Dataset
from ...construct.model import Model
from ...construct.support.errors import CheckFailed, InputError
from ...construct.trainers.options import TrainOptions
from ...hdl.options import HardwareOptions
from .options import Level

Status = Literal["ok", "failed", "timed out", "mismatch"]

_CHECKED_ROWS = 2048  # of the validation rows, and as many again made to sit on thresholds and cuts
_CHECKED_ROWS_FOLDED = 256
_CHECKED_SAMPLES, _FEWEST_CHECKED_WINDOWS = 16_384, 8  # of a signal, whose core takes a clock for each sample


class Rows(NamedTuple):
    """A sweep's three splits of the table."""

    training: Dataset
    validation: Dataset
    test: Dataset


class Record(Struct, frozen=True, tag=True):
    """Base of jobs and their results, which are stored as JSON."""


class Trained(Record, frozen=True):
    model: Model
    training_accuracy: float
    validation_accuracy: float
    test_accuracy: float


class Estimated(Record, frozen=True):
    """`area` is LUTs, registers, block RAMs and depth. It is exact for an unrolled core, whose LUTs `parts` divides."""

    area: tuple[int, int, int, int]
    parts: dict[str, int]
    latency: int
    interval: int


class Synthesised(Record, frozen=True):
    area: tuple[int, int, int, int]
    checked_rows: int


class Routed(Record, frozen=True):
    """Of the core alone, between registers. `mhz` is None where nextpnr left paths out of it."""

    device: str
    luts: int
    mhz: float | None


class Discriminant(Struct, frozen=True):
    name: str
    parameters: int
    validation_accuracy: float
    test_accuracy: float


class Compared(Record, frozen=True):
    baselines: tuple[Discriminant, ...]


Result = Trained | Estimated | Synthesised | Routed | Compared


class Outcome(Struct, frozen=True):
    """A job's result, or why it has none. `lasting` failures would recur; `limit` is the time that ran out."""

    result: Result | None = None
    status: Status = "ok"
    reason: str = ""
    lasting: bool = True
    limit: float | None = None


class Train(Record, frozen=True):
    """The job of training one model and scoring it on each split."""

    options: TrainOptions

    def __call__(self, rows: Rows) -> Result:
        from ...construct.evaluation.metrics import accuracy
        from ...construct.training import train

        model = train(rows.training, self.options).model
        return Trained(model, *(accuracy(model, part) for part in rows))


class Compare(Record, frozen=True):
    """The job of fitting the discriminant baselines."""

    def __call__(self, rows: Rows) -> Result:
        from ..baselines import fit_baselines

        fitted = fit_baselines(rows.training, networks={})
        return Compared(
            tuple(
                Discriminant(b.name, b.parameters, b.accuracy(rows.validation), b.accuracy(rows.test)) for b in fitted
            )
        )


class Measure(Record, frozen=True):
    """The job of measuring one model's circuit at one level."""

    level: Level
    model: Model
    hardware: HardwareOptions

    def __call__(self, rows: Rows) -> Result:
        if self.level == "synthesise":
            return self._synthesise(rows.validation)
        return self._estimate() if self.level == "estimate" else self._route()

    def _estimate(self) -> Estimated:
        from ...hdl.design import Design

        design = Design(self.model, self.hardware)
        parts = (
            {}
            if self.hardware.lanes
            else {part: getattr(design.datapath.plan.lut_count, part) for part in design.datapath.plan.parts}
        )
        return Estimated(design.area, parts, design.manifest.latency, design.manifest.interval)

    def _synthesise(self, validation: Dataset) -> Synthesised:
        from ...hdl import synthesise
        from ...sim import verify

        count = _CHECKED_ROWS_FOLDED if self.hardware.lanes else _CHECKED_ROWS
        if self.model.window:
            count = max(_CHECKED_SAMPLES // self.model.window.length, _FEWEST_CHECKED_WINDOWS)
        report = verify(self.model, validation.sample(count, 0).ports, self.hardware, sim="netlist", rows=count)
        return Synthesised(synthesise(self.model, self.hardware), report.rows)

    def _route(self) -> Routed:
        from ...boards.timing import route_core

        timing = route_core(self.model, self.hardware)
        return Routed(timing.device, timing.used.luts, timing.mhz)


Job = Train | Compare | Measure


def failure(error: BaseException | str, status: Status = "failed", lasting: bool = False) -> Outcome:
    """The outcome of a job that failed, with its reason on one line."""
    expected = isinstance(error, str | InputError | CheckFailed)
    reason = str(error) if expected else f"{type(error).__name__}: {error}"
    return Outcome(None, status, " ".join(reason.encode(errors="backslashreplace").decode().split())[:500], lasting)


def perform(job: Job, rows: Rows) -> Outcome:
    """Run a job. Whatever goes wrong becomes its outcome, so that the other points go on."""
    try:
        return Outcome(job(rows))
    except CheckFailed as error:
        checking = isinstance(job, Measure) and job.level == "synthesise"
        return failure(error, "mismatch" if checking else "failed", lasting=True)
    except Exception as error:
        # From a later step, InputError may mean a tool that is missing or was killed, which can be mended.
        return failure(error, lasting=isinstance(error, InputError) and isinstance(job, Train))
