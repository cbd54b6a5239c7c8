"""The LUTs that a circuit is made of: a cover of the gates, with every inversion inside a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from .mapping import Cover, Cut
from .netlist import Gate, Netlist, substitute, variables

NameKind = Literal["bit", "unit", "test", "sliding"]


class Name(NamedTuple):
    """A signal that has a meaning in the model: an input bit, a unit, or a scan's test or sliding unit."""

    kind: NameKind
    number: int

    def __str__(self) -> str:
        return f"{self.kind}{self.number}"


class Probe(NamedTuple):
    """A named signal that no LUT puts out: `table` of the `inputs` of the LUT `host`, or of one node by itself."""

    host: int
    inputs: tuple[int, ...]
    table: int


@dataclass(frozen=True)
class Luts:
    """Nodes are numbered as in a `Netlist`: 0 is the constant, 1 to `width` are the inputs, and the LUTs follow.

    Attributes:
        gates: One for each LUT, each after its inputs. No two are equal, and each depends on all its inputs.
        outputs: Literals, which are inverted only if they are the constant 1.
        carried: For each of the netlist's gates that is not absorbed, the literal here that equals it.
        cuts: For each of those gates, the netlist's nodes that its LUT reads.
        levels: For each node, the LUTs on the longest path to it.
        names: The nodes that carry a named literal.
        probes: The other named literals that the outputs depend on. They are for watching, and cost nothing.
    """

    width: int
    gates: Mapping[int, Gate]
    outputs: Sequence[int]
    carried: Mapping[int, int]
    cuts: Mapping[int, Cut]
    levels: Mapping[int, int]
    names: Mapping[int, Name]
    probes: Mapping[Name, Probe]

    @property
    def depth(self) -> int:
        return max((self.levels[literal >> 1] for literal in self.outputs), default=0)


@cache
def _inverted(table: int, size: int, inputs: int, output: int) -> int:
    """The table of the same gate when the inputs in a mask, and perhaps the output, are inverted."""
    ones = (1 << (1 << size)) - 1
    return (
        substitute(table, [rows ^ ones * (inputs >> k & 1) for k, rows in enumerate(variables(size))], ones)
        ^ ones * output
    )


def _tables(net: Netlist, root: int, leaves: Sequence[int]) -> dict[int, int]:
    """The table, over `leaves`, of each gate between them and `root`."""
    ones, known = (1 << (1 << len(leaves))) - 1, dict(zip(leaves, variables(len(leaves)), strict=True))
    waiting, inside = [root], set()
    while waiting:
        if (node := waiting.pop()) not in known and node not in inside:
            inside.add(node)
            waiting += net.gates[node].inputs
    for node in sorted(inside):
        known[node] = substitute(net.gates[node].table, [known[source] for source in net.gates[node].inputs], ones)
    return {node: known[node] for node in inside}


def _collapse(net: Netlist, cuts: Mapping[int, Cut]) -> tuple[Netlist, dict[int, int], dict[int, Probe]]:
    """One gate for each cut, the new literal of each old node that is kept, and a probe for each that is absorbed."""
    packed, absorbed = Netlist(net.width, net.lut_size), {}
    moved = {node: 2 * node for node in range(net.width + 1)}
    for root, cut in cuts.items():
        gate = net.gates[root]
        packed.part, packed.unit = gate.part, gate.unit
        leaves = gate.inputs if cut == set(gate.inputs) else sorted(cut)
        tables = {root: gate.table} if leaves is gate.inputs else _tables(net, root, leaves)
        literals = tuple([moved[leaf] for leaf in leaves])
        moved[root] = packed.gate(literals, tables.pop(root))
        absorbed.update({node: Probe(moved[root] >> 1, literals, table) for node, table in tables.items()})
    return packed, moved, absorbed


def map_luts(net: Netlist, outputs: Sequence[int], named: Mapping[Name, int] | None = None) -> Luts:
    """Cover the gates behind `outputs`. A LUT puts out the sense that an output needs, or else that its name means."""
    cuts = Cover(net, outputs).luts
    packed, moved, absorbed = _collapse(net, cuts)
    named = named or {}
    kept = {name: moved[literal >> 1] ^ literal & 1 for name, literal in named.items() if literal >> 1 in moved}
    wanted = [moved[literal >> 1] ^ literal & 1 for literal in outputs]
    live = packed.cone(wanted)
    sense = {literal >> 1: literal & 1 for literal in reversed([*wanted, *kept.values()]) if literal >> 1 in live}

    def rewired(literals: Sequence[int], table: int, inverted: int) -> tuple[tuple[int, ...], int]:
        mask = sum((literal & 1 ^ sense.get(literal >> 1, 0)) << k for k, literal in enumerate(literals))
        return tuple([literal >> 1 for literal in literals]), _inverted(table, len(literals), mask, inverted)

    gates = {
        node: Gate(*rewired([2 * source for source in gate.inputs], gate.table, sense.get(node, 0)), *gate[2:])
        for node, gate in live.items()
    }
    carried = {old: new ^ sense.get(new >> 1, 0) for old, new in moved.items() if new >> 1 in live}
    levels = dict(enumerate(packed.levels))
    opposite: dict[int, int] = {}
    for literal in wanted:  # an output that is the inverse of an input or of another output takes a LUT of its own
        if (node := literal >> 1) and literal & 1 != sense.get(node, 0) and literal not in opposite:
            twin, gate = len(levels), gates.get(node, Gate((node,), 0b10, "decision"))
            gates[twin] = gate._replace(table=_inverted(gate.table, len(gate.inputs), 0, 1))
            opposite[literal], levels[twin] = 2 * twin, max(levels[node], 1)
    ends = [literal if literal < 2 else opposite.get(literal, literal & ~1) for literal in wanted]

    used = {0, *gates, *(literal >> 1 for literal in ends), *(node for gate in gates.values() for node in gate.inputs)}
    names: dict[int, Name] = {}
    probes: dict[Name, Probe] = {}
    for name, literal in named.items():
        if (node := kept.get(name, -1) >> 1) in used:
            if node and node not in names and kept[name] & 1 == sense.get(node, 0):
                names[node] = name
            else:
                probes[name] = Probe(node, *rewired([kept[name]], 0b10, 0))
        elif (probe := absorbed.get(literal >> 1)) and probe.host in gates:
            inputs, table = rewired(probe.inputs, probe.table, literal & 1)
            if set(inputs) <= set(gates[probe.host].inputs):
                probes[name] = Probe(probe.host, inputs, table)
    return Luts(net.width, gates, ends, carried, cuts, levels, names, probes)
