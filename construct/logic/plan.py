"""A whole model as lookup tables. The plan is the mapping: its LUTs are those that are exported and synthesised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..model import Model
from .comparators import encode
from .luts import Luts, map_luts
from .netlist import Netlist
from .scoring import Decision, Goal, plan_decision
from .units import Threshold, plan_units
from .window import Flag, WindowPlan, count_flags, count_tests, plan_window

_SMALL = 128  # gates; below this one LUT counts, and a second try at the comparators is quick


@dataclass(frozen=True)
class Plan:
    """The combinational core of a model: its gates, the literal of every signal that has a meaning, and its LUTs.

    `bits` has the literal of each of the encoder's tests, and None for each whole field.

    For a signal, this is the voting logic. Its inputs are then the counters' `flags`, which `window` puts out.
    """

    model: Model
    net: Netlist
    bits: Sequence[int | None]
    units: Sequence[Threshold]
    decision: Decision
    with_scores: bool
    score_width: int = 0
    flags: Sequence[Flag] = ()

    @property
    def threshold(self) -> range:
        """The literals of the threshold port, if there is one."""
        return self.net.inputs[len(self.flags) if self.model.window else self.model.encoder.width :]

    @property
    def scores(self) -> list[list[int]]:
        """Each class's score as it is put out: in `score_width` bits if the model sets that, and else as added up."""
        width = self.score_width
        return [[*word, *[0] * width][: width or None] for word in self.decision.scores]

    @property
    def outputs(self) -> list[int]:
        """The literals that leave the core: the class index, then the scores if they were asked for."""
        return self.decision.y + [bit for word in self.scores if self.with_scores for bit in word]

    @property
    def named(self) -> dict[str, int]:
        """The literals of the wires ``bitK`` and ``unitK``."""
        bits = {f"bit{index}": literal for index, literal in enumerate(self.bits) if literal is not None}
        return bits | {f"unit{index}": unit.literal for index, unit in enumerate(self.units)}

    @cached_property
    def luts(self) -> Luts:
        return map_luts(self.net, self.outputs, self.named)

    @cached_property
    def window(self) -> WindowPlan | None:
        """The logic from a signal's samples to those of the `flags` that the LUTs read."""
        if self.model.window is None:
            return None
        read = {literal >> 1 for literal in self.luts.outputs}.union(*(g.inputs for g in self.luts.gates.values()))
        flags = [flag for node, flag in enumerate(self.flags, 1) if node in read]
        return plan_window(self.model.window, flags, self.net.lut_size)

    @property
    def depth(self) -> int:
        """The LUTs on the longest path between registers or ports."""
        return max(self.luts.depth, self.window.luts.depth if self.window else 0)


def _plan(model: Model, lut_size: int, scores: bool, threshold_width: int, bitwise: bool) -> Plan:
    flags = count_flags(model)
    width = len(flags) if model.window else model.encoder.width
    net = Netlist(width + threshold_width, lut_size)
    encoder, window = model.encoder, model.window
    inputs = count_tests(net, window, encoder, flags) if window else encode(net, encoder, net.inputs, bitwise)
    units = plan_units(net, model.units, inputs)
    kept = model.score_format if scores else None
    goal = Goal(
        scores,
        model.max_depth,
        model.compact,
        net.inputs[width:],
        model.positive,
        kept.offset if kept else None,
    )
    decision = plan_decision(net, model.arch, model.outputs, [unit.literal for unit in units], goal)
    bits = [x if isinstance(x, int) else None for x in inputs]
    return Plan(model, net, bits, units, decision, scores, kept.width if kept else 0, flags)


def plan(model: Model, lut_size: int = 6, scores: bool = False, threshold_width: int = 0) -> Plan:
    """With a `threshold_width`, that many more input bits follow the row; see `plan_decision`."""
    model.require_buildable()
    usual = _plan(model, lut_size, scores, threshold_width, bitwise=False)
    if len(usual.net.gates) > _SMALL or not any(gate.part == "encoder" for gate in usual.net.gates.values()):
        return usual
    other = _plan(model, lut_size, scores, threshold_width, bitwise=True)
    better = other.depth <= usual.depth and (len(other.luts.gates), other.depth) < (len(usual.luts.gates), usual.depth)
    return other if better else usual
