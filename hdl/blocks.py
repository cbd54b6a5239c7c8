"""Scheduled cells as an Amaranth component."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any, ClassVar, Self

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .library import lut_files, state_files
from .options import MAX_SIGNAL, HardwareOptions
from .schedule import ENCODER, Lut, Register, Schedule, StateBit

_INNER_SLICE = MAX_SIGNAL // 5  # Amaranth's simulator drives signals of at most 14,284 bits
CONSTANTS = {"0": Const(0, 1), "1": Const(1, 1)}


def port(flow: Any, width: int, most: int = MAX_SIGNAL) -> wiring.Member:
    """A port of any width. One of more than `most` bits is an array of slices, lowest first."""
    return flow(width) if width <= most else flow(most).array(-(-width // most))


def slices(signal: Any) -> list[Value]:
    return signal if isinstance(signal, list) else [signal]


def bit(signal: Any, index: int) -> Value:
    """One bit of a `port`."""
    part, place = divmod(index, len(slices(signal)[0]))
    return slices(signal)[part][place]


def drive(signal: Any, bits: Sequence[Value]) -> list[Any]:
    """The statements that put some bits on a `port`."""
    return [part.eq(Cat(bits[k * len(part) : (k + 1) * len(part)])) for k, part in enumerate(slices(signal))]


def copy(signal: Any, source: Any) -> list[Any]:
    """The statements that put one `port` on another, whose slices divide its own."""
    size = len(slices(signal)[0])
    pieces = [part[first : first + size] for part in slices(source) for first in range(0, len(part), size)]
    return [part.eq(piece) for part, piece in zip(slices(signal), pieces, strict=False)]


@dataclass
class Cells:
    """The cells of one component, with the wires that enter and leave it, in the order of its ports' bits."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    luts: list[Lut] = field(default_factory=list)
    registers: list[Register] = field(default_factory=list)
    states: list[StateBit] = field(default_factory=list)

    @property
    def enables(self) -> list[str]:
        return list(dict.fromkeys(register.enable for register in self.registers if register.enable))

    def reads(self) -> Iterator[str]:
        yield from (source for lut in self.luts for source in lut.inputs)
        yield from (register.source for register in self.registers)
        yield from (wire for state in self.states for wire in state.reads)


def divide(schedule: Schedule, bus: Sequence[str]) -> dict[str, Cells]:
    """Each component's cells. The `bus` enters the encoder, which passes on the bits that others read."""
    parts = defaultdict(Cells, {ENCODER: Cells(list(bus))})
    home = dict.fromkeys(bus, ENCODER)
    for lut in *schedule.luts, *schedule.probes:
        parts[lut.owner].luts.append(lut)
        home[lut.name] = lut.owner
    for register in schedule.registers:
        parts[register.owner].registers.append(register)
        home[register.name] = register.owner
    for state in schedule.states:
        parts[state.owner].states.append(state)
        home[state.name] = state.owner
    leaving = dict.fromkeys([*schedule.outputs, schedule.ends])
    for owner, cells in parts.items():
        foreign = [wire for wire in dict.fromkeys(cells.reads()) if home.get(wire) != owner and wire not in CONSTANTS]
        cells.inputs += foreign
        leaving |= dict.fromkeys(foreign)
    for wire in leaving:
        if wire in home:
            parts[home[wire]].outputs.append(wire)
    return parts


@cache
def _table(table: int, size: int) -> Const:
    return Const(table, 1 << size)


class Block(wiring.Component):
    """LUTs and registers between two ports, and a port ``enables`` if its registers have any.

    Without a platform, as in Amaranth's simulator, a LUT is a lookup in a constant. On a platform that keeps LUTs
    whole, it is an instance of a module from `lut_files`.

    Attributes:
        wires: Each signal inside, by its name in the schedule.
    """

    _most_bits = MAX_SIGNAL
    ports: ClassVar[tuple[str, str]] = "inputs", "outputs"

    def __init__(self, cells: Cells, options: HardwareOptions | None = None, hidden: Container[str] = ()) -> None:
        self._cells, self._options = cells, options or HardwareOptions()
        members = {
            self.ports[0]: port(In, len(cells.inputs), self._most_bits),
            self.ports[1]: port(Out, len(cells.outputs), _INNER_SLICE),
        }
        if enables := cells.enables:
            members["enables"] = In(len(enables))
        super().__init__(members)
        self.wires: dict[str, Value] = {
            lut.name: Signal(name="" if lut.name in hidden else lut.name) for lut in cells.luts
        }
        stored = [register.name for register in cells.registers] + [state.name for state in cells.states]
        self.wires |= {name: Signal(name=name, reset_less=True, attrs={"keep": 1}) for name in stored}

    @classmethod
    def of(cls, cells: Cells, options: HardwareOptions, hidden: Container[str] = ()) -> Self:
        """The component as a part of a larger plan, whose ports carry just the wires that cross its boundary.

        The wires in `hidden` get their names from the parent.
        """
        block = cls.__new__(cls)
        block._most_bits = _INNER_SLICE
        Block.__init__(block, cells, options, hidden)
        return block

    def elaborate(self, platform: Any) -> Module:
        m, cells, wires = Module(), self._cells, {**CONSTANTS, **self.wires}
        source, sink = (getattr(self, name) for name in self.ports)
        read = {*cells.reads(), *cells.outputs}
        wires |= {name: bit(source, index) for index, name in enumerate(cells.inputs) if name in read}
        if _keeps_luts(platform, self._options):
            for size in {len(lut.inputs) for lut in cells.luts}:
                for file, text in lut_files(self._options, size).items():
                    platform.add_file(file, text)
            for name, inputs, table, _, _ in cells.luts:
                module, table_bits = f"{self._options.name}__lut{len(inputs)}", _table(table, len(inputs))
                lookup = Instance(module, p_TABLE=table_bits, i_i=Cat([wires[k] for k in inputs]), o_o=wires[name])
                m.submodules[f"{name}_lut"] = lookup
        else:  # a module for each level, so that the simulator evaluates a LUT about once for each change
            for level, luts in groupby(sorted(cells.luts, key=lambda lut: lut.level), lambda lut: lut.level):
                m.submodules[f"level{level}"] = gates = Module()
                for name, inputs, table, _, _ in luts:
                    gates.d.comb += wires[name].eq(
                        _table(table, len(inputs)).bit_select(Cat(wires[k] for k in inputs), 1)
                    )
        enables = {name: self.enables[index] for index, name in enumerate(cells.enables)}
        for name, data, enable, _ in cells.registers:
            m.d.sync += wires[name].eq(Mux(enables[enable], wires[data], wires[name]) if enable else wires[data])
        for state in cells.states:
            self._store(m, platform, state.name, *(wires[wire] for wire in state.reads))
        m.d.comb += drive(sink, [wires[name] for name in cells.outputs])
        return m

    def _store(self, m: Module, platform: Any, name: str, data: Value, enable: Value, clear: Value) -> None:
        """Beside LUTs that are kept, a module of its own keeps the form that synthesis knows for one flip-flop."""
        stored = self.wires[name]
        if _keeps_luts(platform, self._options):
            for file, text in state_files(self._options).items():
                platform.add_file(file, text)
            m.submodules[f"{name}_reg"] = Instance(
                f"{self._options.name}__state", i_clk=ClockSignal(), i_clear=clear, i_en=enable, i_d=data, o_q=stored
            )
        else:
            m.d.sync += stored.eq(Mux(clear, 0, Mux(enable, data, stored)))


class Fence(wiring.Component):
    """Wires from ``i`` to ``o``, across which synthesis does not merge a kept LUT with the logic that reads it."""

    def __init__(self, width: int, options: HardwareOptions) -> None:
        self._options = options
        super().__init__({"i": In(width), "o": Out(width)})

    def elaborate(self, platform: Any) -> Module:
        m, options = Module(), self._options
        if options.target == "generic" and _keeps_luts(platform, options):
            platform.add_file(file := f"{options.name}__keep.v", lut_files(options, 1)[file])
            m.submodules.keep = Instance(f"{options.name}__keep", p_WIDTH=len(self.i), i_i=self.i, o_o=self.o)
        else:
            m.d.comb += self.o.eq(self.i)
        return m


def _keeps_luts(platform: Any, options: HardwareOptions) -> bool:
    """On a family's platform, a generic plan is left as plain logic, since its LUTs may be the wrong size."""
    return platform is not None and (options.target != "generic" or getattr(platform, "generic", False))
