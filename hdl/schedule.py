"""A plan's LUTs with their registers: pipeline stages, and what is stored of a row's earlier beats.

Wires have names. ``xK`` is bit K of the bus and ``tK`` of the threshold, and ``0`` and ``1`` are the constants.
``bitK`` and ``unitK`` are the model's, any other LUT is ``n`` and its node, and ``pK`` is bit K of the row.
``NAME_sS`` is a wire's register for stage S, and ``NAME_held`` its register from an earlier beat.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..construct.logic.luts import Luts
from ..construct.logic.netlist import Gate
from ..construct.logic.sequential import State

ADVANCE = "advance"
"""The wire that is 1 on the clocks on which a pipeline that can wait moves. ``loadK`` is 1 to store beat K."""


ENCODER, COUNTS, WIRING = "encoder", "shared", "wiring"
STEPS, DELAYS, CONTROL = "steps", "delays", "control"
"""The components that own cells, with ``uK`` for unit K, ``sK`` for sliding unit K and ``cK`` for its counter."""


class Lut(NamedTuple):
    """`table` is as in a `Gate`."""

    name: str
    inputs: tuple[str, ...]
    table: int
    owner: str
    level: int


class Register(NamedTuple):
    """One bit, which starts at 0 and takes `source` on each clock on which `enable`, if it has one, is 1."""

    name: str
    source: str
    enable: str | None
    owner: str


class StateBit(NamedTuple):
    """One bit of a signal's window. It is as a `Register`, except that `clear` makes it 0 whatever its `enable`."""

    name: str
    source: str
    enable: str
    clear: str
    owner: str

    @property
    def reads(self) -> tuple[str, str, str]:
        return self.source, self.enable, self.clear


class Tap(NamedTuple):
    """A wire, and when it holds a row's value: the stage, or before that the beats still to come, negated.

    In a folded core, what is computed from the stored row has time 1, and holds until the answer is taken.
    """

    wire: str
    time: int


class Beats(NamedTuple):
    """How a row arrives: `bus_width` bits at a time, of which the first `stored` beats must be kept.

    `fields` has the number of the field that each bit of the row is in.
    """

    bus_width: int
    stored: int
    fields: Sequence[int]


@dataclass
class Schedule:
    """Every cell of a circuit's logic.

    Attributes:
        luts: Each after its inputs.
        probes: LUTs that nothing reads, which show a bit or a unit that mapping absorbed. Synthesis removes them.
        taps: Where each node of the plan's LUTs is computed.
        named: The same for each ``bitK`` and ``unitK``.
        states: The registers of a signal's window.
        ends: The wire that is 1 on the clock that has a window's last sample.
        window_taps: Where each node of the window's LUTs is computed.
    """

    stages: int
    luts: list[Lut] = field(default_factory=list)
    probes: list[Lut] = field(default_factory=list)
    registers: list[Register] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    taps: dict[int, Tap] = field(default_factory=dict)
    named: dict[str, Tap] = field(default_factory=dict)
    states: list[StateBit] = field(default_factory=list)
    ends: str = "0"
    window_taps: dict[int, Tap] = field(default_factory=dict)

    @property
    def flip_flops(self) -> list[Register | StateBit]:
        return [*self.registers, *self.states]

    @property
    def cells(self) -> list[Lut | Register | StateBit]:
        return [*self.luts, *self.flip_flops]

    def flat_name(self, cell: Lut | Register | StateBit) -> str:
        """What the exported Verilog calls a cell's wire."""
        return cell.name if cell.name in self.named else f"{cell.owner}_{cell.name}"


def owner_of(cell: Gate | State) -> str:
    if letter := {"units": "u", "sliding": "s", "counters": "c"}.get(cell.part):
        return COUNTS if cell.unit is None else f"{letter}{cell.unit}"
    if cell.part == "encoder":
        return DELAYS if isinstance(cell, State) else ENCODER
    return cell.part if cell.part in (STEPS, CONTROL) else WIRING


def _stages(luts: Luts, stages: int) -> tuple[dict[int, int], dict[int, int]]:
    """For each node in use, in order, the stage in which it is computed and the last in which it is read.

    The stages' depths differ by at most one level, and the last registers are on the outputs.
    """
    ends, depth = {literal >> 1 for literal in luts.outputs if literal > 1}, luts.depth
    read = ends.union(*(gate.inputs for gate in luts.gates.values()))
    first = {node: 0 for node in sorted(read) if node <= luts.width}
    first |= {node: (luts.levels[node] - 1) * stages // depth for node in luts.gates}
    last = dict(first)
    for node, gate in luts.gates.items() if stages else ():
        for source in gate.inputs:
            last[source] = max(last[source], first[node])
    return first, last | dict.fromkeys(ends, stages)


def _stored(luts: Luts, first: Mapping[int, int], beats: Beats) -> tuple[dict[int, int], dict[int, int]]:
    """The beat on which each stored node is taken, and the beat of each LUT that works on one as it passes.

    Each field keeps either the port bits that are read or the results of its tests, whichever are fewer.
    """
    home: dict[int, tuple[int, int]] = {}
    for node, stage in first.items():
        if node <= len(beats.fields):
            if (beat := (node - 1) // beats.bus_width) < beats.stored:
                home[node] = beat, beats.fields[node - 1]
        elif stage == 0 and node in luts.gates:
            homes = {home.get(source) for source in luts.gates[node].inputs}
            if len(homes) == 1 and (only := homes.pop()):
                home[node] = only
    needed = {literal >> 1 for literal in luts.outputs}
    needed.update(source for node, gate in luts.gates.items() if node not in home for source in gate.inputs)
    groups = defaultdict(list)
    for node, place in home.items():
        groups[place].append(node)
    held: dict[int, int] = {}
    early: dict[int, int] = {}
    for (beat, _), nodes in groups.items():
        kept, results = [node for node in nodes if node <= luts.width], [node for node in nodes if node in needed]
        if len(results) <= len(kept):
            early |= dict.fromkeys(nodes[len(kept) :], beat)
            kept = results
        held |= dict.fromkeys(kept, beat)
    return held, early


def schedule(
    luts: Luts,
    stages: int = 0,
    beats: Beats | None = None,
    waits: bool = False,
    given: Mapping[int, Tap] | None = None,
    prefix: str = "n",
) -> Schedule:
    """Cut the LUTs into `stages`, which move only on `ADVANCE` if the pipeline `waits`.

    Input nodes past the row of `beats` are the threshold, unless they are `given` wires, which all have the time of
    the first stage. Beats that take turns on the bus share their comparators. `prefix` starts the names of LUTs.
    """
    beats = beats or Beats(max(luts.width, 1), 0, [0] * luts.width)
    first, last = _stages(luts, stages)
    held, early = _stored(luts, first, beats) if beats.stored else ({}, {})
    result, row = Schedule(stages, taps={0: Tap("0", 0)}), len(beats.fields)
    last_beat, given = (row - 1) // beats.bus_width, given or {}
    start = next((tap.time for tap in given.values()), int(beats.stored > last_beat))
    copies: dict[int, list[str]] = {}
    owners: dict[int, str] = {}
    made: dict[tuple[tuple[str, ...], int], str] = {}

    def inputs(host: int, sources: Sequence[int]) -> tuple[str, ...]:
        if host in early or host not in luts.gates:
            return tuple([result.taps[source].wire for source in sources])
        return tuple([copies[source][first[host] - first[source]] for source in sources])

    for node, stage in first.items():
        name = str(luts.names.get(node) or "") or (f"{prefix}{node}" if node in luts.gates else f"p{node - 1}")
        if gate := luts.gates.get(node):
            owner = owners[node] = owner_of(gate)
            lut = Lut(name, inputs(node, gate.inputs), gate.table, owner, luts.levels[node])
            if (wire := made.setdefault((lut.inputs, lut.table), name)) == name:
                result.luts.append(lut)
            time = early[node] - last_beat if node in early else stage + start
        elif node in given:
            owner = owners[node] = WIRING
            wire, time = given[node]
        elif node <= row:
            beat, place = divmod(node - 1, beats.bus_width)
            owner, wire, time = ENCODER, f"x{place}", beat - last_beat
        else:
            owner, wire, time = WIRING, f"t{node - 1 - row}", 0
        result.taps[node], copies[node] = Tap(wire, time), [wire]
        if node in luts.names:
            result.named[name] = result.taps[node]
        if node in held:
            result.registers.append(Register(f"{name}_held", wire, f"load{held[node]}", owner))
            copies[node] = [f"{name}_held"]
        for later in range(stage + 1, last[node] + 1):
            result.registers.append(Register(f"{name}_s{later}", copies[node][-1], ADVANCE if waits else None, owner))
            copies[node].append(f"{name}_s{later}")

    for probed, (host, sources, table) in luts.probes.items():
        name = str(probed)
        wires = (result.taps[host].wire,) if sources == (host,) else inputs(host, sources)
        result.probes.append(Lut(name, wires, table, owners.get(host, ENCODER), luts.levels[host] + 1))
        result.named[name] = Tap(name, result.taps[host].time)
    result.outputs = [copies[literal >> 1][-1] if literal > 1 else str(literal) for literal in luts.outputs]
    return result
