"""That a Verilog file is made of the scheduled cells, and that those cells compute the plan's gates.

The schedule is an untrusted certificate, as the plan is: it only says which wires to compare.
"""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from ...construct.logic.luts import Luts
from ...construct.logic.netlist import Netlist
from ...hdl.design import Design
from ...hdl.manifest import WORD_BYTES
from ...hdl.schedule import ADVANCE, Lut, Register, StateBit, Tap
from ...hdl.sliding import RESTART, TAKE, flag_wires, window_wires
from ..dut import Branch, DeviceUnderTest
from ..netlist.circuit import Circuit, Graph
from .sat import Claim, Unproved, equality

_DATA = {"axis": "s_axis_tdata", "axi-lite": "s_axil_wdata", "wishbone": "wb_dat_i"}
_NAMED = {"bit": "input bit", "unit": "unit", "test": "test", "sliding": "sliding unit"}
_OWNERS = {"u": "unit", "s": "sliding unit", "c": "the counter of sliding unit"}


def _describe(cell: Lut | Register) -> str:
    number = cell.name.lstrip(ascii_lowercase)
    if number and (kind := _NAMED.get(cell.name.removesuffix(number))):
        return f"{kind} {number}"
    return f"{_OWNERS[cell.owner[0]]} {cell.owner[1:]}" if cell.owner[1:].isdigit() else f"the {cell.owner}"


class FileCells:
    """The `claims` that each LUT and register in a file does what the schedule says, given the wires before it.

    A wire that is found by name is then read as the schedule's, so a file that popgate wrote needs no claim at all.

    Attributes:
        wires: The literal in `circuit` of each of the schedule's wires.
        cuts: The nodes of those wires.
        sampling: For a signal, the literals of the wires between its window and its handshake.
    """

    def __init__(self, dut: DeviceUnderTest, branch: Branch) -> None:
        self.branch, self.circuit, schedule = branch, Circuit(branch.cells), dut.design.schedule
        self.claims: list[Claim] = []
        manifest, options = dut.manifest, dut.manifest.options
        self.bus = self.port(_DATA.get(options.interface, "x"))
        self.threshold = self.inner("threshold", manifest.threshold_width) if options.mapped else self.port("threshold")
        self.wires = {"0": 0, "1": 1} | {f"x{k}": literal for k, literal in enumerate(self.bus)}
        self.wires |= {f"t{k}": literal for k, literal in enumerate(self.threshold)}
        self.wires |= {stored.name: self.inner(schedule.flat_name(stored))[0] for stored in schedule.flip_flops}
        self.wires |= {name: self.inner(name)[0] for name in (TAKE, RESTART) if manifest.window}
        self.cuts = {literal >> 1 for literal in self.wires.values()}
        for lut in schedule.luts:
            self._compare_lut(lut, schedule.flat_name(lut))
        self.outputs = [self.wires[wire] for wire in schedule.outputs]
        self.sampling = {name: self.wires[name] for name in (TAKE, RESTART) if manifest.window}
        self.sampling |= {"ends": self.wires[schedule.ends]} if manifest.window else {}
        self.loads: list[int] = []
        if options.mapped:
            self.loads = self.inner("load", WORD_BYTES * manifest.beats)
        elif options.interface != "plain":
            (self.wires[ADVANCE],) = self.inner("idle" if options.lanes else "moving")
            self.loads = self.inner("load", manifest.beats) if manifest.beats > 1 else [self.wires[ADVANCE]]
        self.wires |= {f"load{index}": literal for index, literal in enumerate(self.loads)}
        found = {2 * register.node: register for register in self.circuit.registers}
        for register in schedule.flip_flops:
            stored, source = self.wires[register.name], self.wires[register.source]
            if stored not in found or found[stored].first != 0:
                raise Unproved(f"{schedule.flat_name(register)} is not a register that starts at 0")
            wanted = self.circuit.mux(self.wires[register.enable or "1"], source, stored)
            if isinstance(register, StateBit):
                wanted = self.circuit.mux(self.wires[register.clear], 0, wanted)
            self.require(
                f"the register {schedule.flat_name(register)}", [self.circuit.net(found[stored].data)], [wanted]
            )

    def port(self, name: str) -> list[int]:
        cells = self.branch.cells
        return self.circuit.nets(cells.inputs.get(name) or cells.outputs.get(name, ()))

    def _nets(self, name: str, width: int) -> list[str]:
        nets = self.branch.nets(name, width)
        if missing := [net for net in nets if net not in self.branch.cells.drivers]:
            raise Unproved(f"the Verilog has no wire {missing[0]}")
        return nets

    def inner(self, name: str, width: int = 1) -> list[int]:
        """The literals of one of the core's own wires."""
        return self.circuit.nets(self._nets(name, width))

    def cut(self, name: str, width: int = 1) -> list[int]:
        """Take a wire off its driver, so that it may hold anything. Nothing that reads it may have been built yet."""
        roots = [self.branch.cells.driven(net) for net in self._nets(name, width)]
        return [self.circuit.known.setdefault(root, self.circuit.source()) for root in roots]

    def require(self, name: str, found: Sequence[int], wanted: Sequence[int]) -> None:
        for first, second in zip(found, wanted, strict=True):
            self.claims += equality(self.circuit, name, first, second, self.cuts)

    def _compare_lut(self, lut: Lut, name: str) -> None:
        circuit, cells = self.circuit, self.branch.cells
        wanted = self.wires[lut.name] = circuit.lookup([self.wires[wire] for wire in lut.inputs], lut.table)
        if (net := self.branch.scope + name) in cells.drivers:
            root = cells.driven(net)
            self.require(_describe(lut), [circuit.net(root)], [wanted])
            circuit.known[root] = self.wires[lut.name] = circuit.buffer(wanted)
            self.cuts.add(self.wires[lut.name] >> 1)


class Section(NamedTuple):
    """A netlist without registers, and where the schedule says that it is computed.

    Attributes:
        outputs: Literals of `net`, each with the wire that must carry it, and when.
        row: How many of the netlist's first inputs are the bits of a row or a sample.
        given: The wire of each other input that has one, and its time.
    """

    net: Netlist
    luts: Luts
    taps: Mapping[int, Tap]
    outputs: Sequence[tuple[int, Tap]]
    row: int
    given: Mapping[int, Tap]


def sections(design: Design) -> list[Section]:
    """The logic that gives the answers and, for a signal, then that which gives its window's next state."""
    schedule, manifest, lanes = design.schedule, design.manifest, design.options.lanes
    now = int(bool(lanes) or design.options.mapped)
    if lanes:
        net, _, literals = design.encoder_plan
    else:
        net, literals = design.plan.net, design.plan.outputs
    last = now + (0 if lanes else manifest.stages) + bool(manifest.window)
    outputs = [(literal, Tap(wire, last)) for literal, wire in zip(literals, schedule.outputs, strict=True)]
    first = net.width - manifest.threshold_width + 1
    given = {first + place: Tap(f"t{place}", now) for place in range(manifest.threshold_width)}
    if not (manifest.window and (window := design.plan.window)):
        return [Section(net, design.luts, schedule.taps, outputs, manifest.width, given)]
    given |= {node: Tap(wire, now + 1) for node, wire in flag_wires(design.plan, window).items()}
    inputs, states = window_wires(window), {state.name: state for state in schedule.states}
    if len(states) != len(window.states):
        raise Unproved("the window's registers are not those of its plan")
    wires = [schedule.ends, *(wire for node in window.states for wire in states[inputs[node]].reads)]
    reads = [(literal, Tap(wire, now)) for literal, wire in zip(window.outputs, wires, strict=True)]
    stored = {node: Tap(wire, now) for node, wire in inputs.items()}
    return [
        Section(net, design.luts, schedule.taps, outputs, 0, given),
        Section(window.net, window.luts, schedule.window_taps, reads, manifest.width, stored),
    ]


class ScheduledLogic:
    """The `claims` that the schedule computes a section's outputs, for the row that went in before them.

    Each wire is followed back to the port through time. That is sound if the registers have the schedule's enables,
    and those move as the handshake's proof shows.
    """

    def __init__(self, design: Design, section: Section) -> None:
        self.graph, schedule, (net, luts, taps, outputs, row, given) = Graph(), design.schedule, section
        self._cells = {lut.name: lut for lut in schedule.luts} | {cell.name: cell for cell in schedule.registers}
        self._manifest, self._whole_row = design.manifest, int(bool(design.options.lanes) or design.options.mapped)
        gates = {0: 0} | {node: self.graph.source() for node in range(1, net.width + 1)}
        self._values: dict[tuple[str, int], int] = {tap: gates[node] for node, tap in given.items()}
        self._row = [gates[node] for node in range(1, row + 1)]
        self.cuts: set[int] = set()
        self.claims: list[Claim] = []

        def planned(node: int, known: dict[int, int]) -> int:
            if node not in known:
                gate = net.gates[node]
                known[node] = self.graph.lookup([planned(source, known) for source in gate.inputs], gate.table)
            return known[node]

        for node, cut in luts.cuts.items():
            gates[node] = planned(node, {leaf: gates[leaf] for leaf in cut})
            if (literal := luts.carried.get(node)) is not None:
                mapped = self._value(*taps[literal >> 1]) ^ literal & 1
                self.claims += equality(self.graph, "the mapping", gates[node], mapped, self.cuts)
                gates[node] = mapped
        for literal, tap in outputs:
            value = self._value(*tap)
            self.claims += equality(self.graph, "the mapping", gates[literal >> 1] ^ literal & 1, value, self.cuts)

    def _beat(self, register: Register) -> int:
        """The beat that a register stores. If it is loaded with one byte of a word, it must depend on that alone."""
        number = int((register.enable or "").removeprefix("load"))
        if not self._manifest.options.mapped:
            return number
        wires = [register.source]
        for wire in wires:
            if isinstance(cell := self._cells.get(wire), Lut):
                wires += set(cell.inputs).difference(wires)
            elif wire[0] != "x" or int(wire[1:]) // 8 != number % WORD_BYTES:
                raise Unproved(f"{register.name} is loaded with one byte of the row and depends on another")
        return number // WORD_BYTES

    def _value(self, wire: str, time: int) -> int:
        """What a wire holds at a time, as in a `Tap`, in terms of the row."""
        manifest = self._manifest
        while isinstance(cell := self._cells.get(wire), Register):
            stored = (cell.enable or "").startswith("load")
            earlier = self._beat(cell) + 1 - manifest.beats if stored else time - 1
            if not (earlier < time == self._whole_row if stored else earlier >= self._whole_row):
                raise Unproved(f"{wire} is read when it holds no value of the row")
            wire, time = cell.source, earlier
        if wire in ("0", "1"):
            return int(wire)
        if isinstance(cell, Lut) and (wire, time) not in self._values:
            value = self.graph.lookup([self._value(source, time) for source in cell.inputs], cell.table)
            self._values[wire, time] = self.graph.buffer(value)
            self.cuts.add(self._values[wire, time] >> 1)
        if (wire, time) in self._values:
            return self._values[wire, time]
        place = int(wire[1:]) + (manifest.beats - 1 + time) * manifest.beat_width if wire[0] == "x" else -1
        if not time <= 0 <= place < len(self._row):
            raise Unproved(f"{wire} is read when it carries no part of the row")
        return self._row[place]
