"""Pipelining of a scan, whose registers are part of its logic, by letting some of its cells run late.

A cell with a *lag* of k does on each clock what it would have done k clocks before. A wire from one cell to another
of a greater lag passes through as many registers as they differ by, which move on every clock. No LUT is added.

The control has no lag, since the handshake reads it, and the counters have the most. Between them each cell is as
late as it can be, because the logic is narrowest near the port.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ..construct.logic.netlist import Part
from .schedule import LineBuffer, Lut, Register, Schedule, StateBit
from .wires import ONE, TAKE, Timed, Wire

_PARTS: tuple[Part, ...] = "counters", "encoder", "steps"
"""Each of these has one lag for all its registers, so that its line buffers share a RAM. Each reads those after it."""
_RAM_LEVELS = 2  # of LUTs, which take about as long as a block RAM's output
_TAKE_LEVELS = 1  # in the handshake


class _Due(NamedTuple):
    """When a wire is needed: so many `stages` before the counters', and with so many `levels` to follow in that one."""

    stages: int = 0
    levels: int = 0


class Retiming:
    """The lags at which no path has more than `levels` LUTs, apart from those within the control or a counter.

    Attributes:
        lag: That of the counters.
    """

    def __init__(self, front: Schedule, levels: int) -> None:
        self._front, self._levels = front, levels
        self._due: dict[Wire, _Due] = {}
        self._early: dict[Wire, int] = {}  # the stages by which each cell that may be late precedes the counters
        self._prompt = self._prompt_wires()
        self._in_counters = {state.wire for state in front.states if state.part == "counters"}
        for lut in front.luts:
            if self._in_counters.intersection(lut.inputs):
                self._in_counters.add(lut.wire)
        for part in _PARTS:
            self._place_registers(part)
            self._place_luts()
        sources = self._due.keys() - self._early.keys()
        self.lag = max((self._stages_before(wire, self._prompt.get(wire, 0)) for wire in sources), default=0)

    def _prompt_wires(self) -> dict[Wire, int]:
        """The LUTs that can have no lag, with the levels up to each: those behind the control and the stored beats."""
        front = self._front
        needed = {front.ends, *(register.source for register in front.registers)}
        needed.update(wire for state in front.states if state.part == "control" for wire in state.reads)
        for lut in reversed(front.luts):
            if lut.wire in needed:
                needed.update(lut.inputs)
        levels = {TAKE: _TAKE_LEVELS}
        for lut in front.luts:
            if lut.wire in needed:
                levels[lut.wire] = 1 + max(levels.get(wire, 0) for wire in lut.inputs)
        return levels

    def _need(self, wires: tuple[Wire, ...], due: _Due) -> None:
        for wire in wires:
            self._due[wire] = max(self._due.get(wire, due), due)

    def _stages_before(self, wire: Wire, levels: int) -> int:
        """The stages by which a wire must precede the counters, if it takes so many levels to compute."""
        due = self._due.get(wire, _Due())
        return due.stages + (due.levels > 0 and due.levels + levels > self._levels)

    def _place_registers(self, part: Part) -> None:
        states = [state for state in self._front.states if state.part == part]
        lines = [line for line in self._front.line_buffers if line.part == part]
        needs = [self._stages_before(state.wire, 0) for state in states]
        stages = max(needs + [self._stages_before(line.wire, _RAM_LEVELS) for line in lines], default=0)
        cells: list[StateBit | LineBuffer] = [*states, *lines]
        for cell in cells:
            self._early[cell.wire] = stages
            self._need(cell.reads, _Due(stages))

    def _place_luts(self) -> None:
        for lut in reversed(self._front.luts):
            if lut.wire in self._due and lut.wire not in self._prompt:
                due = self._due[lut.wire]
                stages = due.stages if lut.wire in self._in_counters else self._stages_before(lut.wire, 1)
                self._early[lut.wire] = stages
                self._need(lut.inputs, _Due(stages, due.levels + 1 if stages == due.stages else 1))

    def applied(self) -> Schedule:
        """The same cells, with the registers between their lags."""
        front, added = self._front, dict[Wire, Register]()
        lags = defaultdict(int, {wire: self.lag - stages for wire, stages in self._early.items()})

        def late(wire: Wire, lag: int) -> Wire:
            copy = wire
            for stage in range(lags[wire] + 1, lag + 1) if wire.kind != "constant" else ():
                source, copy = copy, wire._replace(stage=stage)
                added[copy] = Register(copy, source, ONE)
            return copy

        def moved(lut: Lut) -> Lut:
            return lut._replace(inputs=tuple(late(wire, lags[lut.wire]) for wire in lut.inputs))

        def later(timed: Timed) -> Timed:
            return timed._replace(time=timed.time + lags[timed.wire])

        lags.update({probe.wire: max((lags[wire] for wire in probe.inputs), default=0) for probe in front.probes})
        luts, probes = list(map(moved, front.luts)), list(map(moved, front.probes))
        states = [state.reading([late(wire, lags[state.wire]) for wire in state.reads]) for state in front.states]
        lines = [line.reading([late(wire, lags[line.wire]) for wire in line.reads]) for line in front.line_buffers]
        return replace(
            front,
            luts=luts,
            probes=probes,
            registers=[*front.registers, *added.values()],
            states=states,
            line_buffers=lines,
            nodes={node: later(timed) for node, timed in front.nodes.items()},
            named={name: later(timed) for name, timed in front.named.items()},
            lags={wire: lags[wire] for wire in front.stored_wires},
            lag=self.lag,
        )
