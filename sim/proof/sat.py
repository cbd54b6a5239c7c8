"""Statements in plain Verilog about small parts of a circuit, decided by Yosys's SAT solver."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from ...construct.logic.netlist import variables
from ...construct.support.errors import CheckFailed
from ...hdl.tools import OutOfTime, run_yosys
from ..netlist.circuit import Graph

_TABLE_INPUTS = 10
# Each claim is a design of its own, because every command takes time in proportion to the whole design.
_SCRIPT = """
design -reset
read_verilog <<END
{}
END
tee -q -a verdicts.txt sat -prove ok 1 -show v
"""


class Unproved(CheckFailed):
    """Part of the Verilog is wrong, or could not be shown to be right. It goes wrong on `rows`, if any were found."""

    def __init__(self, reason: str, rows: Sequence[Sequence[int]] = ()) -> None:
        super().__init__(f"the proof failed: {reason}")
        self.rows = rows


class Claim(NamedTuple):
    """`statement` is Verilog that assigns ``ok`` from ``i[k]`` and ``o[k]``: the literals `inputs` and `outputs`."""

    name: str
    inputs: Sequence[int]
    outputs: Sequence[int]
    statement: str


class Cone(NamedTuple):
    """A claim's gates, each after its inputs, and the nodes behind them that are taken to be anything at all."""

    claim: Claim
    free: list[int]
    gates: list[int]


def cone(graph: Graph, claim: Claim, cuts: Collection[int] | None) -> Cone:
    """Follow a claim back to its inputs and to other `cuts`, or, given None, all the way to the sources."""
    outputs, inputs = ([literal >> 1 for literal in side if literal > 1] for side in (claim.outputs, claim.inputs))
    free = {} if cuts is None else dict.fromkeys(inputs)
    waiting, gates, own = outputs + inputs, set(), set(outputs)
    while waiting:
        node = waiting.pop()
        if node and node not in gates and node not in free:
            gate = graph.nodes[node]
            if gate is None or (cuts is not None and node in cuts and node not in own):
                free[node] = None
            else:
                gates.add(node)
                waiting += (gate[0] >> 1, gate[1] >> 1, gate[2] >> 1)
    return Cone(claim, list(free), sorted(gates))


def _tables(graph: Graph, part: Cone) -> dict[int, int]:
    """The truth table of each literal in a cone, over its free nodes, each in the sense in which the claim reads it."""
    ones = (1 << (1 << len(part.free))) - 1
    inverted = {literal >> 1 for literal in part.claim.inputs if literal & 1}
    tables = {0: 0, 1: ones}
    for node, table in zip(part.free, variables(len(part.free)), strict=True):
        tables[2 * node + (node in inverted)], tables[2 * node + (node not in inverted)] = table, table ^ ones
    for node in part.gates:
        select, high, low = graph.nodes[node]  # type: ignore[misc]
        table = tables[select] & tables[high] | tables[select ^ 1] & tables[low]
        tables[2 * node], tables[2 * node + 1] = table, table ^ ones
    return tables


def equality(graph: Graph, name: str, first: int, second: int, cuts: Collection[int]) -> list[Claim]:
    """The claim that two literals are equal, or no claim if their truth tables over the nearest `cuts` show it."""
    if first == second:
        return []
    part = cone(graph, Claim(name, [], [first, second], "assign ok = o[0] == o[1];"), cuts)
    if len(part.free) <= _TABLE_INPUTS and (tables := _tables(graph, part))[first] == tables[second]:
        return []
    return [part.claim]


def _identity(graph: Graph, part: Cone) -> Hashable:
    """Equal for small claims that make the same statement about the same truth tables, so one proof serves all."""
    if len(part.free) > _TABLE_INPUTS:
        return id(part)
    tables = _tables(graph, part)
    sides = (tuple(tables[literal] for literal in side) for side in (part.claim.inputs, part.claim.outputs))
    return part.claim.statement, len(part.free), *sides


def signal(literal: int) -> str:
    """A literal in the Verilog that `gate_lines` writes, in which each free node must be declared as ``gN``."""
    return "~" * (literal & 1) + (f"g{literal >> 1}" if literal > 1 else "1'b0")


def bus(literals: Sequence[int]) -> str:
    """Literals side by side, the first lowest, under a spare 0."""
    return "{" + ", ".join(map(signal, [0, *reversed(literals)])) + "}"


def gate_lines(graph: Graph, gates: Sequence[int]) -> list[str]:
    return ["wire g{} = {} ? {} : {};".format(node, *map(signal, graph.nodes[node] or ())) for node in gates]


def _module(graph: Graph, part: Cone) -> str:
    lines = [f"module claim(input [{len(part.free)}:0] v, output ok);"]
    lines += [f"wire g{node} = v[{k}];" for k, node in enumerate(part.free)] + gate_lines(graph, part.gates)
    for name, literals in (("i", part.claim.inputs), ("o", part.claim.outputs)):
        lines.append(f"wire [{len(literals)}:0] {name} = {bus(literals)};")
    return "\n".join([*lines, part.claim.statement, "endmodule"])


def _solve(graph: Graph, parts: Sequence[Cone], seconds: float) -> list[Mapping[int, int] | None]:
    """For each part, None if its statement always holds, or else values of its free nodes that break it."""
    script = "".join(_SCRIPT.format(_module(graph, part)) for part in parts)
    (log,) = run_yosys(script, {}, ["verdicts.txt"], seconds)
    results: list[Mapping[int, int] | None] = []
    for part, verdict in zip(parts, log.split("SAT proof finished")[1:], strict=True):
        if verdict.startswith(" - no model found: SUCCESS!"):
            results.append(None)
        else:
            bits = re.findall(r"\\v +\S+ +\S+ +([01]+)", verdict)[0]
            results.append(dict(zip(part.free, map(int, reversed(bits)), strict=False)))
    return results


class Verdicts(NamedTuple):
    """The claims that were not proved: those with a counterexample on their free nodes, and those out of time."""

    refuted: list[tuple[Claim, Mapping[int, int]]]
    undecided: list[Claim]


def decide(
    graph: Graph,
    parts: Sequence[Cone],
    seconds: float,
    done: Callable[[int], object] = lambda count: None,
    retry: bool = True,
) -> Verdicts:
    """Decide all parts in one run of Yosys. If that is too slow, `retry` the small ones together, the rest alone."""
    alike: dict[Hashable, list[Cone]] = {}
    for part in parts:
        alike.setdefault(_identity(graph, part), []).append(part)
    verdicts = Verdicts([], [])

    def attempt(groups: Sequence[list[Cone]], allowed: float) -> bool:
        try:
            results = _solve(graph, [group[0] for group in groups], allowed) if groups else []
        except OutOfTime:
            return False
        for group, result in zip(groups, results, strict=True):
            if result is not None:
                verdicts.refuted.extend((part.claim, result if part is group[0] else {}) for part in group)
            done(len(group))
        return True

    small = [group for group in alike.values() if len(group[0].free) <= _TABLE_INPUTS]
    large = [group for group in alike.values() if len(group[0].free) > _TABLE_INPUTS]
    if not attempt(small + large, seconds + len(alike) / 4):
        for groups in (small, *([group] for group in large)):
            if not (retry and attempt(groups, seconds + len(groups) / 4)):
                verdicts.undecided.extend(part.claim for group in groups for part in group)
    return verdicts
