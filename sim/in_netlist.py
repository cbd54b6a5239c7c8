"""The back end that runs the Verilog's gates, as Yosys reads them, on thousands of rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from popgate.construct.dataset import Ports
from popgate.sim.bitsim import Planes, Simulator, from_planes, to_planes
from popgate.sim.circuit import Circuit
from popgate.sim.observed import Observed, Probe
from popgate.sim.protocol import Exchange, Fault, pins
from popgate.sim.subject import Subject

_STATE_WORDS = 1 << 24  # bounds the memory of one simulator


def _numbers(planes: Planes, width: int, count: int) -> NDArray[np.int64]:
    """Each group of `width` planes as unsigned numbers."""
    bits = from_planes(planes, count).reshape(len(planes) // width, width, count)
    return np.einsum("gwr,w->gr", bits, 1 << np.arange(width))


class InNetlist:
    """Answers are read at the ports, clock by clock. Bits and units are read from the logic without its registers."""

    def __init__(self, subject: Subject) -> None:
        self.manifest = manifest = subject.manifest
        self._pins = pins(manifest)
        self._ports = Simulator(Circuit(subject.cells) if manifest.clocked else subject.logic)
        bits, units = subject.design.bits, () if manifest.options.lanes else subject.model.units
        probes = [Probe("bit", k) for k in range(len(bits))] + [Probe("unit", k) for k in range(len(units))]
        wires = {probe: f"{subject.scope}{probe.name}" for probe in probes}
        wires = {probe: net for probe, net in wires.items() if net in subject.cells.drivers}
        self._probes = list(wires)
        inputs = {"x": subject.logic_port("x", manifest.width)}
        self._inside = Simulator(subject.logic, inputs, {"probes": list(wires.values())})
        self.largest = 64 * max(_STATE_WORDS // max(self._ports.size, self._inside.size), 1)
        places = [(index, k) for index, field in enumerate(manifest.inputs) for k in range(field.width)]
        self._fields, self._shifts = np.array(places).T

    def _row_planes(self, ports: Ports, words: int) -> Planes:
        planes = np.zeros((self.manifest.beats * self.manifest.beat_width, words), np.uint64)
        columns = np.ascontiguousarray(ports.T)
        for shift in range(self._shifts.max() + 1):
            places = np.flatnonzero(self._shifts == shift)
            chosen = columns if len(places) == len(columns) else columns[self._fields[places]]
            planes[places] = to_planes((chosen & np.array(1 << shift, np.uint64).astype(chosen.dtype)) != 0, words)
        return planes

    def _read(self, name: str) -> Any:
        if name == "probes":
            return None
        pin = self._pins[name]
        planes = self._ports.planes(pin.port)[pin.lsb : pin.lsb + pin.width]
        if name in ("y", "scores"):
            return planes
        if planes.any() and (~planes).any():
            raise Fault(f"{pin.port} is unknown, or depends on the values in the rows")
        return int(planes[0, 0] & np.uint64(1))

    def run(self, ports: Ports, seed: int) -> Observed:
        manifest, simulator = self.manifest, self._ports
        depth = min(manifest.latency // manifest.interval + 8, 40) if manifest.clocked else 1
        depth = min(depth, 3) if manifest.options.lanes else depth
        words = -(-len(ports) // (64 * depth))
        planes = self._row_planes(ports, words * depth)
        rows = planes.reshape(manifest.beats, manifest.beat_width, depth, words).transpose(2, 0, 1, 3)
        exchange = Exchange(manifest, [list(row) for row in rows], seed)
        simulator.power_up(words)
        for clock, inputs in enumerate(exchange.run(self._read)):
            if clock:
                simulator.tick()
            for name, value in inputs.items():
                pin = self._pins[name]
                simulator.set(pin.port, value ^ 1 if pin.inverted else value)
            simulator.settle()
        count = min(len(ports), 64 * words * len(exchange.answered))

        def answers(name: str, width: int) -> NDArray[np.int64]:
            nothing = np.zeros((self._pins[name].width, 0), np.uint64)
            return _numbers(np.hstack([nothing, *(exchange.cycles[c][name] for c in exchange.answered)]), width, count)

        scores = answers("scores", manifest.score_width) + manifest.score_offset if manifest.score_width else None
        self._inside.power_up(words * depth)
        self._inside.set("x", planes[: manifest.width])
        self._inside.settle()
        wires = self._inside.planes("probes")
        return Observed(exchange, answers("y", self._pins["y"].width)[0], scores, self._probes, wires, 64 * words)
