"""The valid/ready and AXI4-Stream handshakes around a core's logic.

The proof in `popgate.sim` finds this module's registers and enables by their names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks import Fence, port
from ..folded.engine import FoldedEngine
from ..manifest import Manifest
from .signals import Sampling, named, one_hot

if TYPE_CHECKING:
    from ..core import Core


def members(manifest: Manifest) -> dict[str, wiring.Member]:
    """The ports of a `Core`."""
    ports = {"threshold": In(signed(manifest.threshold_width))} if manifest.threshold_width else {}
    answer = {"y": manifest.y_width, **({"scores": manifest.scores_width} if manifest.score_width else {})}
    if manifest.options.interface == "plain":
        return ports | {"x": port(In, manifest.width), **{name: Out(width) for name, width in answer.items()}}
    row: Any = manifest.width
    if manifest.options.interface == "axis":
        row = data.StructLayout({"data": manifest.beat_width, "last": 1})
        answer.update(last=1, short=1)
    return ports | {"rows": In(stream.Signature(row)), "answers": Out(stream.Signature(data.StructLayout(answer)))}


class _Intake(NamedTuple):
    """The bus, one enable for each beat of a row, whether a row ends on this clock, and that row's flags."""

    bus: Value
    load: Value
    ends: Value
    flags: Value


def _intake(m: Module, core: Core, free: Value) -> _Intake:
    """Take beats while `free`. A beat's registers follow the bus until it is taken, so they need not wait for valid."""
    rows, beats = core.rows, core.manifest.beats
    taken = rows.valid & rows.ready
    m.d.comb += rows.ready.eq(free & ~ResetSignal(allow_reset_less=True))
    if core.manifest.options.interface == "stream":
        return _Intake(rows.payload, free, taken, Cat())
    if beats == 1:
        return _Intake(rows.payload.data, free, taken, Cat(rows.payload.last, Const(0, 1)))
    beat, final, load = named("beat", range(beats)), named("final_beat"), named("load", beats)
    ends = final | rows.payload.last
    with m.If(taken):
        m.d.sync += [beat.eq(Mux(ends, 0, beat + 1)), final.eq(~ends & (beat == beats - 2))]
    m.d.comb += load.eq(one_hot(m, beat, beats, free))
    return _Intake(rows.payload.data, load, taken & ends, Cat(rows.payload.last, ~final))


def _offer(m: Module, core: Core, valid: Value, answer: Value) -> None:
    m.d.comb += core.answers.valid.eq(valid & ~ResetSignal(allow_reset_less=True))
    m.d.comb += core.answers.payload.eq(answer)


def unrolled(m: Module, core: Core) -> None:
    """The whole pipeline moves or waits as one.

    An answer that is not taken moves to a spare register, and only that stops the pipeline. So the input's ready
    comes from a register, and waiting costs no latency.
    """
    moving = named("moving", init=1)
    bus, load, valid, flags = _intake(m, core, moving)
    sampling = None
    if core.manifest.window:  # the intake's rows are samples, and one that TLAST cuts short is dropped
        last, short = flags if len(flags) else (0, Const(0, 1))
        sampling = Sampling.of(m, valid & ~short, valid & last)
        valid, flags = sampling.ends, Cat(last, Const(0, 1))[: len(flags)]
    result = core.logic(m, bus, moving, load, sampling=sampling)
    if sampling:  # a signal's budget counts the handshake, so its LUTs must stay as they were counted
        m.submodules.fence = fence = Fence(len(result), core.manifest.options)
        m.d.comb += fence.i.eq(result)
        result = fence.o
    for stage in range(1, core.manifest.latency + 1):
        before = Cat(valid, flags)
        valid, flags = named(f"valid_s{stage}"), named(f"flags_s{stage}", len(flags))
        with m.If(moving):
            m.d.sync += Cat(valid, flags).eq(before)
    spare = Signal(len(result) + len(flags), name="spare", reset_less=True)
    with m.If(moving):
        m.d.sync += spare.eq(Cat(result, flags))
    m.d.sync += moving.eq(core.answers.ready | moving & ~valid)
    _offer(m, core, valid | ~moving, Mux(moving, Cat(result, flags), spare))


def folded(m: Module, core: Core) -> None:
    """One row at a time: the next is taken once this one's answer has been."""
    m.submodules.engine = engine = FoldedEngine(core.design.program, core.manifest.options)
    idle, answered = named("idle", init=1), named("answered")
    bus, load, start, flags = _intake(m, core, idle)
    row_flags = named("row_flags", len(flags))
    bits, begins, done = named("encoded", len(engine.bits)), named("start"), named("done")
    result = named("result", len(engine.y) + len(engine.scores))
    m.d.comb += [bits.eq(core.logic(m, bus, load=load)), begins.eq(start)]
    m.d.comb += [
        engine.bits.eq(bits),
        engine.start.eq(begins),
        done.eq(engine.done),
        result.eq(Cat(engine.y, engine.scores)),
    ]
    with m.If(start):
        m.d.sync += [idle.eq(0), row_flags.eq(flags)]
    with m.If(done):
        m.d.sync += answered.eq(1)
    with m.If(answered & core.answers.ready):
        m.d.sync += [answered.eq(0), idle.eq(1)]
    _offer(m, core, answered, Cat(result, row_flags))
