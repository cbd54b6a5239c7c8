"""The hardware of a scan, which takes a sample at a time and answers once a window."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from amaranth import Cat, Const, Module, Mux, ResetSignal, Value

from ...construct.logic.luts import Name
from ...construct.logic.row import Plan
from ...construct.logic.scan import ScanPlan
from ...construct.model import Window
from ...construct.model.rules import describe_bit, describe_sliding_unit
from ...construct.support.arrays import Ports
from ..interfaces.signals import named
from ..ports import Logic, aliases
from ..schedule import Beats, Register, Schedule, StateBit, schedule
from ..sliding import Scan
from ..wires import ADVANCE, ONE, RESTART, TAKE, Timed, Wire
from .row import RowHardware
from .scan_c import Sliding, voting_model
from .scan_rows import varied_windows

_BENCH_VALUES = 1 << 20  # in all the windows that a bench chooses among


def window_wires(plan: ScanPlan) -> dict[int, Wire]:
    """The wire of each of the window's input nodes that follow the sample."""
    ports = {plan.window.net.ports - 1: TAKE, plan.window.net.ports: RESTART}
    return ports | {node: Wire("state", state.name) for node, state in plan.window.states.items()}


def flag_wires(plan: ScanPlan) -> dict[int, Wire]:
    """The wire of each of the voting logic's input nodes that is a flag, if it is built."""
    built, wires = plan.window.flags, window_wires(plan)
    return {node: wires[built[flag] >> 1] for node, flag in enumerate(plan.flags, 1) if flag in built}


def at_time(wires: Mapping[int, Wire], time: int) -> dict[int, Timed]:
    return {node: Timed(wire, time) for node, wire in wires.items()}


def _drive(m: Module, logic: Logic, take: Value, restart: Value) -> None:
    """Reset restarts the window too. The proof finds these wires by their names."""
    wires = named("take"), named("restart"), named("ends")
    m.d.comb += Cat(wires).eq(Cat(take, restart | ResetSignal(allow_reset_less=True), logic.ends))
    m.d.comb += [logic.take.eq(wires[0]), logic.restart.eq(wires[1])]


class ScanHardware(RowHardware):
    interfaces = "stream", "axis", "axi-lite", "wishbone"
    foldable = answers_short = False
    bus_area = 3, 2  # the restart register's address, a longer wait, and whether a sample ended a window

    @property
    def window(self) -> Window:
        return cast(Window, self.model.front)

    def manifest_keys(self) -> dict[str, int]:
        return {"window": self.window.length, "stride": self.window.stride, "lead_in": self.window.lead_in}

    def rules(self, most_inputs: int) -> dict[Name, str]:
        window, tested = self.window, self.window.encoder
        tests = {Name("test", k): describe_bit(tested, bit) for k, bit in enumerate(window.bits)}
        units = {Name("sliding", k): describe_sliding_unit(window, u, most_inputs) for k, u in enumerate(window.units)}
        return tests | units

    def schedule(self, plan: Plan, stages: int, beats: Beats, waits: bool) -> Schedule:
        """The window's cells, and after them those of the voting logic, which reads the counters' flags.

        The flags are complete a clock after the last sample, so the threshold waits a clock too.
        """
        plan, start = cast(ScanPlan, plan), beats.whole_at
        inputs = window_wires(plan)
        front = schedule(plan.window.luts, 0, beats, given=at_time(inputs, start), kind="scan_lut")
        ends, *reads = front.outputs
        states = [StateBit(inputs[node], *reads[3 * k : 3 * k + 3]) for k, node in enumerate(plan.window.states)]
        thresholds = [Wire("threshold", place) for place in range(len(plan.threshold))]
        late = [Register(bit._replace(held=True), bit, ADVANCE if waits else ONE) for bit in thresholds]
        given = flag_wires(plan) | {bit >> 1: held.wire for bit, held in zip(plan.threshold, late, strict=True)}
        voting = schedule(plan.luts, stages, None, waits, at_time(given, start + 1))
        return Schedule(
            luts=[*front.luts, *voting.luts],
            probes=[*front.probes, *voting.probes],
            registers=[*front.registers, *late, *voting.registers],
            outputs=voting.outputs,
            nodes=voting.nodes,
            named=front.named | voting.named,
            states=states,
            ends=ends,
            scan_nodes=front.nodes,
            fenced=waits,  # a scan's budget counts the stream's handshake, whose LUTs must stay as they were counted
        )

    def add_rtl(self, m: Module, logic: Logic, point: list[Value], rules: Mapping[Name, str]) -> list[Value]:
        m.submodules.scan = scan = Scan(self.window, self.model.encoder, rules)
        m.submodules += aliases(scan.sample, point)
        m.d.comb += [scan.take.eq(logic.take), scan.restart.eq(logic.restart), logic.ends.eq(scan.ends)]
        return [scan.counts]

    def stream_answers(self, m: Module, logic: Logic, whole: Value, flags: Value) -> tuple[Value, Value]:
        """A sample that TLAST cuts short is dropped."""
        last, short = flags if len(flags) else (Const(0, 1), Const(0, 1))
        _drive(m, logic, whole & ~short, whole & last)
        return logic.ends, Cat(last, Const(0, 1))[: len(flags)]

    def register_answers(self, m: Module, logic: Logic, start: Value, written: Callable[[str], Value]) -> Value:
        """The window takes a sample on the clock after it is stored. Each takes as long as the last, which answers."""
        stored, complete = named("stored"), named("complete")
        _drive(m, logic, stored, written("restart"))
        m.d.sync += [stored.eq(start), complete.eq(Mux(stored, logic.ends, complete))]
        return complete

    def bench_rows(self, count: int, rng: np.random.Generator) -> Ports:
        return varied_windows(self.window, min(max(_BENCH_VALUES // len(self.model.row_fields), 16), count), rng)

    def c_facts(self) -> dict[str, Any]:
        model = self.model.trimmed()
        return {"model": voting_model(model), "sliding": Sliding(self.window, model.encoder)}
