"""How many LUTs and registers a model takes."""

from collections import Counter
from typing import NamedTuple

from ..model import Model
from .luts import Luts
from .plan import Plan, plan

_HANDSHAKE_LUTS = 4  # x_ready, y_valid, whether a sample is taken, and whether an answer must wait
_HANDSHAKE_REGISTERS = 2  # whether the counts are complete, and whether an answer is waiting


class LutCount(NamedTuple):
    """The LUTs of the combinational core, by part. One that spans two parts counts in the later."""

    encoder: int
    units: int
    counting: int
    decision: int

    @classmethod
    def of(cls, luts: Luts) -> "LutCount":
        parts = Counter[str](gate.part for gate in luts.gates.values())
        return cls(*(parts[part] for part in cls._fields))

    @property
    def total(self) -> int:
        return sum(self)


class SignalLutCount(NamedTuple):
    """The LUTs of a signal's core on the stream interface, by part, likewise.

    Attributes:
        encoder: The tests on the channels. Those on the `steps` count there, and those on the counts in `counters`.
        control: The place in the window, and the handshake.
    """

    encoder: int
    steps: int
    sliding: int
    counters: int
    control: int
    units: int
    counting: int
    decision: int

    @property
    def total(self) -> int:
        return sum(self)


def planned_luts(planned: Plan) -> LutCount | SignalLutCount:
    if planned.window is None:
        return LutCount.of(planned.luts)
    parts = Counter[str](gate.part for luts in (planned.window.luts, planned.luts) for gate in luts.gates.values())
    parts["control"] += _HANDSHAKE_LUTS + len(planned.outputs)  # a multiplexer a bit, for an answer that waits
    return SignalLutCount(*(parts[part] for part in SignalLutCount._fields))


def planned_registers(planned: Plan) -> int:
    return len(planned.window.states) + _HANDSHAKE_REGISTERS + len(planned.outputs) if planned.window else 0


def estimate_luts(model: Model, lut_size: int | None = None) -> LutCount | SignalLutCount:
    """The LUTs of the default export, which are exactly those that synthesis keeps, by default in its own size."""
    return planned_luts(plan(model, lut_size or model.lut_size))


def estimate_registers(model: Model, lut_size: int | None = None) -> int:
    """The registers of the default export: those of a signal's window and its handshake, and none for a table."""
    return planned_registers(plan(model, lut_size or model.lut_size))
