"""A core as a CPU's peripheral: one block of registers, behind AXI4-Lite or Wishbone.

The proof in `popgate.sim` finds this module's registers and enables by their names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value

from ..folded.engine import FoldedEngine
from ..manifest import MAPPED_CLOCKS, WORD_BITS, WORD_BYTES, Manifest
from .signals import Sampling, named, one_hot

if TYPE_CHECKING:
    from ..core import Core

_OKAY = 0


class _Access(NamedTuple):
    """What a bus asks of the registers: a write if `writes`, and always a read. Addresses count words."""

    writes: Value
    write_address: Value
    data: Value
    strobes: Value
    read_address: Value


def _axi_lite(m: Module, core: Core, busy: Value, word: Value) -> _Access:
    """A write's address and data are taken together, the clock after both are offered. No input reaches an output."""
    running = ~ResetSignal(allow_reset_less=True)
    granted, responding, reading = named("granted"), named("responding"), named("reading")
    address = core.s_axil_awaddr[2:]
    waits = granted | responding & ~core.s_axil_bready | busy & address[-1]
    m.d.sync += [
        granted.eq(core.s_axil_awvalid & core.s_axil_wvalid & ~waits),
        responding.eq(granted | responding & ~core.s_axil_bready),
        reading.eq(Mux(reading, ~core.s_axil_rready, core.s_axil_arvalid)),
    ]
    read_data = Signal(WORD_BITS, reset_less=True)
    with m.If(~reading):
        m.d.sync += read_data.eq(word)
    m.d.comb += [
        core.s_axil_awready.eq(granted & running),
        core.s_axil_wready.eq(core.s_axil_awready),
        core.s_axil_bvalid.eq(responding & running),
        Cat(core.s_axil_bresp, core.s_axil_rresp).eq(_OKAY),
        core.s_axil_arready.eq(~reading & running),
        core.s_axil_rvalid.eq(reading & running),
        core.s_axil_rdata.eq(read_data),
    ]
    return _Access(core.s_axil_awready, address, core.s_axil_wdata, core.s_axil_wstrb, core.s_axil_araddr[2:])


def _wishbone(m: Module, core: Core, busy: Value, word: Value) -> _Access:
    """A classic cycle is acknowledged on its second clock, unless the master has given it up by then."""
    granted, address, requested = named("granted"), core.wb_adr_i[2:], core.wb_cyc_i & core.wb_stb_i
    waits = granted | core.wb_we_i & busy & address[-1]
    read_data = Signal(WORD_BITS, reset_less=True)
    m.d.sync += [granted.eq(requested & ~waits), read_data.eq(word)]
    m.d.comb += [
        core.wb_ack_o.eq(granted & requested & ~ResetSignal(allow_reset_less=True)),
        core.wb_dat_o.eq(read_data),
    ]
    return _Access(core.wb_ack_o & core.wb_we_i, address, core.wb_dat_i, core.wb_sel_i, address)


def _compute(
    m: Module, core: Core, data: Value, load: Value, start: Value, threshold: Value, sampling: Sampling | None
) -> tuple[Value, Value]:
    """A pulse when the row that began at `start` is answered, and the result, which holds from the next clock."""
    manifest = core.manifest
    outputs = core.logic(m, data, load=load, threshold=threshold, sampling=sampling)
    result, done = named("result", manifest.y_width + manifest.scores_width, reset_less=True), named("done")
    if manifest.options.lanes:
        m.submodules.engine = engine = FoldedEngine(core.design.program, manifest.options)
        bits = named("encoded", len(engine.bits))
        m.d.comb += [bits.eq(outputs), engine.bits.eq(bits), engine.start.eq(start)]
        m.d.comb += [done.eq(engine.done), result.eq(Cat(engine.y, engine.scores))]
    else:
        progress = named("progress", manifest.latency - MAPPED_CLOCKS + 1)
        m.d.sync += progress.eq(Cat(start, progress[:-1]))
        m.d.comb += done.eq(progress[-1])
        with m.If(done):
            m.d.sync += result.eq(outputs)
    return done, result


def _select(m: Module, manifest: Manifest, address: Value, readable: dict[str, Value], result: Value) -> Value:
    """The word at an address, which is 0 where there is no register."""
    word = Signal(WORD_BITS, name="word")
    offsets = {name: offset // WORD_BYTES for name, offset in manifest.registers.items()}
    chosen = [Mux(address == offsets[name], value, 0) for name, value in readable.items()]
    if width := manifest.score_width:
        size = manifest.y_width
        scores = [result[size + k * width :][:width] for k in range(len(manifest.classes))]
        scores += [Const(0, width)] * ((1 << size) - len(scores))
        for choice in address[:size]:
            scores = [Mux(choice, odd, even) for even, odd in zip(scores[::2], scores[1::2], strict=True)]
        chosen.append(Mux(readable["status"][0] & (address[size:] == offsets["scores"] >> size), scores[0], 0))
    merged = chosen[0]
    for value in chosen[1:]:
        merged |= value
    m.d.comb += word.eq(merged)
    return word


def peripheral(m: Module, core: Core) -> None:
    """One row at a time. Each byte of the row is stored as it is written, and a write to its last word starts.

    The row stays still while the core is busy, because the bus makes a write to it wait: it has the upper half of the
    addresses to itself. A signal's row is one sample, which its window takes on the next clock. Each takes as long as
    the last of a window, which alone gives an answer.
    """
    manifest, word = core.manifest, Signal(WORD_BITS, name="read_word")
    busy, answered, enabled = named("busy"), named("answered"), named("interrupt_enabled")
    bus = (_axi_lite if manifest.options.interface == "axi-lite" else _wishbone)(m, core, busy, word)

    def written(name: str, index: int = 0) -> Value:
        return bus.writes & (bus.write_address == manifest.registers[name] // WORD_BYTES + index)

    start, load = named("start"), named("load", WORD_BYTES * manifest.beats)
    size = (manifest.beats - 1).bit_length()
    in_row = bus.writes & (bus.write_address[size:] == manifest.registers["row"] // WORD_BYTES >> size)
    words = Signal(manifest.beats)
    m.d.comb += words.eq(one_hot(m, bus.write_address[:size], manifest.beats, in_row) if size else in_row)
    m.d.comb += load.eq(Cat(Mux(chosen, bus.strobes, 0) for chosen in words))
    m.d.comb += start.eq(written("row", manifest.beats - 1))
    threshold = named("threshold", manifest.threshold_width, init=manifest.positive * bool(manifest.threshold_width))
    for byte in range(-(-len(threshold) // 8)):
        with m.If(written("threshold") & bus.strobes[byte]):
            m.d.sync += threshold[8 * byte :][:8].eq(bus.data.word_select(byte, 8))
    with m.If(written("interrupt") & bus.strobes[0]):
        m.d.sync += enabled.eq(bus.data[0])

    sampling = None
    if manifest.window:
        stored, complete = named("stored"), named("complete")
        sampling = Sampling.of(m, stored, written("restart"))
        m.d.sync += [stored.eq(start), complete.eq(Mux(stored, sampling.ends, complete))]
    done, result = _compute(m, core, bus.data, load, start, threshold, sampling)
    m.d.sync += [
        busy.eq(start | busy & ~done),
        answered.eq(~start & (answered | (done & complete if sampling else done))),
    ]
    m.d.comb += core.irq.eq(answered & enabled)
    readable = {
        "id": Const(manifest.short_id, WORD_BITS),
        "status": Cat(answered, busy),
        "answer": Mux(answered, result[: manifest.y_width], 0),
        "interrupt": enabled,
    }
    if len(threshold):
        readable["threshold"] = Cat(threshold, threshold[-1].replicate(WORD_BITS - len(threshold)))
    m.d.comb += word.eq(_select(m, manifest, bus.read_address, readable, result))
