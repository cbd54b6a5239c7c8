"""The folded engine: a few XNOR-popcount lanes that take the units in turn, then one adder that takes the votes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...construct.logic.counting import add_up
from ...construct.logic.luts import map_luts
from ...construct.logic.netlist import Netlist
from ..luts import place_luts
from ..options import HardwareOptions
from ..schedule import schedule
from ..wires import Wire
from . import memories
from .program import BLOCK_DEPTH, Program, Rom

Reader = Callable[[str, Rom, Value], Any]


def _delay(m: Module, name: str, value: Any, reset: bool = False) -> Signal:
    register = Signal(Value.cast(value).shape(), name=name, reset_less=not reset)
    m.d.sync += register.eq(value)
    return register


def _counter(m: Module, name: str, count: int, advance: Value) -> tuple[Signal, Value]:
    """A counter that wraps after `count` values, and whether it wraps on this clock."""
    value = Signal(range(max(count, 2)), name=name)
    with m.If(advance):
        m.d.sync += value.eq(Mux(value == count - 1, 0, value + 1))
    return value, advance & (value == count - 1)


def _choose(values: Sequence[int], index: Value) -> Value:
    width = max(*values, 1).bit_length()
    return Cat(Const(value, width) for value in values).word_select(index, width)


def _walk(m: Module, read: Reader, name: str, table: Rom, start: Value) -> tuple[Any, Signal]:
    """Each word of a table once, from the second clock after `start`, and whether there is one."""
    running = Signal(name=f"{name}_running")
    address, ending = _counter(m, f"{name}_address", len(table.words), running)
    m.d.sync += running.eq(start | running & ~ending)
    return read(name, table, address), _delay(m, f"{name}_valid", running, reset=True)


class _Popcount(wiring.Component):
    """``total`` is the number of ``bits`` that are 1, in mapped LUTs."""

    def __init__(self, width: int, options: HardwareOptions) -> None:
        net, self._options = Netlist(width, options.lut_size), options
        self._cells = schedule(map_luts(net, add_up(net, [(bit, 1) for bit in net.inputs]).bits))
        super().__init__({"bits": In(width), "total": Out(len(self._cells.outputs))})

    def elaborate(self, platform: Any) -> Module:
        m, wires = Module(), {Wire("bus", k): bit for k, bit in enumerate(self.bits)}
        wires |= {lut.wire: Signal(name=str(lut.wire)) for lut in self._cells.luts}
        place_luts(m, platform, self._options, self._cells.luts, wires)
        m.d.comb += self.total.eq(Cat(wires[wire] for wire in self._cells.outputs))
        return m


class FoldedEngine(wiring.Component):
    """Runs a `Program` on ``bits``, which are its `inputs`, the first lowest.

    Pulse ``start``, and keep ``bits`` still from the next clock until ``done``, which pulses ``program.latency - 1``
    clocks after ``start``. From the clock after that, ``y`` and ``scores`` hold until the next ``start``.
    """

    def __init__(self, program: Program, options: HardwareOptions) -> None:
        self.program, self.options = program, options
        classes = len(program.biases.words)
        members = {"bits": In(len(program.inputs)), "start": In(1), "done": Out(1), "y": Out(range(classes))}
        super().__init__({**members, "scores": Out(classes * program.score_width * options.scores)})

    def _sweep(self, m: Module, valid: Value) -> tuple[Value, Value]:
        """The address that every lane reads, and whether it ends a turn."""
        layers = self.program.layers
        if len(layers) == 1:
            return _counter(m, "sweep", len(layers[0].addresses), valid)
        address, layer = (
            Signal(range(len(self.program.banks[0])), init=layers[0].addresses[0]),
            Signal(range(len(layers))),
        )
        last = valid & (address == _choose([swept[-1] for _, _, swept in layers], layer))
        turn, wraps = _counter(m, "sweep_turn", layers[-1].turns.stop, last)
        starts = [swept[0] for _, _, swept in layers]
        with m.If(last & (turn == _choose([turns[-1] for turns, _, _ in layers], layer))):
            m.d.sync += [layer.eq(Mux(wraps, 0, layer + 1)), address.eq(_choose([*starts[1:], starts[0]], layer))]
        with m.Elif(valid):
            m.d.sync += address.eq(Mux(last, _choose(starts, layer), address + 1))
        return address, last

    def _matches(self, m: Module, sources: Sequence[Value]) -> tuple[Value, Any, Value, Value]:
        """Whether each lane's bit agrees with its weight; the step; if there is one; and if it ends a turn."""
        banks = self.program.banks
        step, valid = _walk(m, self._read, "steps", self.program.steps, self.start)
        if "addresses" in self.program.steps.columns:
            size = len(step.addresses) // len(banks)
            addresses, last = [step.addresses.word_select(k, size) for k in range(len(banks))], valid & step.last
        else:
            address, last = self._sweep(m, valid)
            addresses = [address] * len(banks)
        held = [
            Cat(*(Const(0, 1) if source is None else sources[source] for source in bank), Const(0, 1)) for bank in banks
        ]
        matches = (
            Cat(bank.bit_select(address, 1) for bank, address in zip(held, addresses, strict=True)) ^ step.negative
        )
        return matches & step.used if "used" in self.program.steps.columns else matches, step, valid, last

    def _units(self, m: Module, fired: Memory) -> Value:
        """Write each unit's output into `fired`; the result pulses with the last.

        The outputs of each layer but the last also shift into a register, from which the lanes read them.
        """
        thresholds, hidden = self.program.thresholds, self.program.layers[:-1]
        outputs = [
            Signal(len(turns) - idle, name=f"layer{k}", reset_less=True) for k, (turns, idle, _) in enumerate(hidden)
        ]
        matches, step, valid, last = self._matches(m, [*self.bits, *(bit for layer in outputs for bit in layer)])
        m.submodules.popcount = popcount = _Popcount(len(matches), self.options)
        m.d.comb += popcount.bits.eq(_delay(m, "matches", matches))
        count: Value = _delay(m, "count", popcount.total)
        if "shift" in self.program.steps.columns:
            count <<= _delay(m, "count_shift", _delay(m, "matches_shift", step.shift))
        valid = _delay(m, "count_valid", _delay(m, "matches_valid", valid, reset=True), reset=True)
        last = _delay(m, "count_last", _delay(m, "matches_last", last, reset=True), reset=True)

        total = Signal(thresholds.width)
        whole = _delay(m, "total_whole", last, reset=True)
        m.d.sync += total.eq(Mux(whole, 0, total) + Mux(valid, count, 0))
        unit, ending = _counter(m, "unit", len(thresholds.words), last)
        needed = self._read("thresholds", thresholds, unit).matches
        port = fired.write_port()
        m.d.comb += [port.addr.eq(_delay(m, "total_unit", unit)), port.data.eq(total >= needed), port.en.eq(whole)]
        for register, (turns, _, _) in zip(outputs, hidden, strict=True):
            begun = port.addr >= turns[0] if turns[0] else 1  # lint objects to a comparison that always holds
            with m.If(whole & begun & (port.addr <= turns[-1])):
                m.d.sync += register.eq(Cat(register[1:], port.data))
        return _delay(m, "units_done", ending, reset=True)

    def _change(self, m: Module, on: Value, weight: Value, valid: Value, last: Value) -> Value:
        """What one link adds to its class's score."""
        if not self.program.paired:
            return Mux(valid & on, weight.as_signed(), 0)
        decided = Signal()
        decides = valid & weight & ~decided & (on == _delay(m, "partner", on))
        m.d.sync += decided.eq((decided | decides) & ~last)
        return Mux(decides, Mux(on, 1, -1), 0)

    def _decide(self, m: Module, fired: Memory, start: Value) -> None:
        program = self.program
        link, valid = _walk(m, self._read, "links", program.links, start)
        port = fired.read_port()
        m.d.comb += port.addr.eq(link.unit)
        index, _ = _counter(m, "scoring", len(program.biases.words), valid & link.last)
        bias = self._read("biases", program.biases, index).bias
        weight, last = _delay(m, "vote", link.weight), _delay(m, "vote_last", valid & link.last, reset=True)
        valid = _delay(m, "vote_valid", valid, reset=True)

        score = Signal(program.score_width)
        partial = _delay(m, "score_partial", valid & ~last, reset=True)
        m.d.sync += score.eq(Mux(partial, score, bias) + self._change(m, port.data, weight, valid, last))

        best = Signal(program.score_width)
        whole = _delay(m, "score_whole", last, reset=True)
        candidate, ending = _counter(m, "candidate", len(program.biases.words), whole)
        with m.If(whole):
            m.d.sync += self.scores.eq(Cat(self.scores[program.score_width :], score))
            with m.If((candidate == 0) | (score > best)):
                m.d.sync += [best.eq(score), self.y.eq(candidate)]
        m.d.comb += self.done.eq(ending)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._read: Reader = partial(memories.read, m, platform, self.options)
        depth = max(len(self.program.thresholds.words), 2)
        attrs = {"ram_style": "block"} if depth >= BLOCK_DEPTH else {}
        m.submodules.fired = fired = Memory(shape=1, depth=depth, init=[], attrs=attrs)
        self._decide(m, fired, self._units(m, fired))
        return m
