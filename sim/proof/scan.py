"""What must be shown of a scan: its window counts as the model's does, and the voting logic reads those counts."""

from collections.abc import Iterator
from typing import cast

from ...construct.logic.scan import ScanPlan
from ...construct.logic.window import Flag
from ...construct.model import Model, Window
from ...construct.support.wording import plural
from ...hdl.fronts.scan import at_time, flag_wires, window_wires
from ...hdl.wires import RESTART, TAKE, Timed, Wire
from .cells import FileCells, Section
from .claims import Claims
from .obligations import Obligations, Signals
from .sat import Claim, Unproved
from .window import WindowClaims


def count_claims(model: Model, plan: ScanPlan) -> Iterator[Claim]:
    """A signal's tests, given that the plan's first inputs say whether each count has reached each cut.

    A unit fires at least n times just when it misses no more than all but n of the samples that are counted.
    """
    window = cast(Window, model.front)
    flags = dict(zip(plan.flags, plan.net.inputs, strict=False))

    def reaches(index: int, cut: int) -> int:
        most = min(window.counted, model.encoder.fields[index].high)
        if not 0 < cut <= most:
            return int(cut <= 0)
        return flags.get(Flag(index, cut)) or flags[Flag(index, window.counted - cut + 1, misses=True)] ^ 1

    for index, (bit, literal) in enumerate(zip(model.encoder.bits, plan.bits, strict=True)):
        inputs = [reaches(bit.field, bit.value), reaches(bit.field, bit.value + 1) if bit.test == "==" else 0]
        yield Claim(f"input bit {index}", inputs, [literal or 0], "assign ok = o[0] == (i[0] && !i[1]);")


class ScanObligations(Obligations):
    monitor, bus_is_example = "scan", False

    @property
    def plan(self) -> ScanPlan:
        return cast(ScanPlan, self.datapath.plan)

    def _next_state(self) -> Section:
        """The logic that gives what each of the window's registers reads."""
        schedule, window, inputs = self.datapath.schedule, self.plan.window, window_wires(self.plan)
        states = {state.wire: state for state in schedule.states}
        if len(states) != len(window.states):
            raise Unproved("the window's registers are not those of its plan")
        wires = [schedule.ends, *(wire for node in window.states for wire in states[inputs[node]].reads)]
        reads = [(literal, Timed(wire, self.whole_at)) for literal, wire in zip(window.outputs, wires, strict=True)]
        given = at_time(inputs, self.whole_at)
        return Section(window.net, window.luts, schedule.scan_nodes, reads, self.manifest.width, given)

    def parts(self) -> list[tuple[Section, list[Claim]]]:
        plan, counted = self.plan, self.whole_at + 1
        voting = self.section(plan.net, plan.outputs, counted + self.manifest.stages, row=0)
        voting = voting._replace(given={**voting.given, **at_time(flag_wires(plan), counted)})
        return [
            (voting, [*count_claims(self.model, plan), *Claims(self.model, plan).claims]),
            (self._next_state(), WindowClaims(cast(Window, self.model.front), plan.window).claims),
        ]

    def controls(self) -> dict[Wire, str]:
        return super().controls() | {TAKE: "take", RESTART: "restart"}

    def control_signals(self, cells: FileCells) -> Signals:
        wires = {"take": TAKE, "restart": RESTART, "ends": self.datapath.schedule.ends}
        return {name: [cells.wires[wire]] for name, wire in wires.items()}

    def state(self) -> dict[str, int]:
        return super().state() | ({"stored": 1, "complete": 1} if self.options.memory_mapped else {})

    def account(self, paths: str = "every path from the counts") -> tuple[list[str], list[str]]:
        window, (voting, simulated) = self.plan.window, super().account(paths)
        parts = f"{plural(len(window.before), 'step')}, {plural(len(window.tests), 'test')}, the delay lines, "
        parts += f"{plural(len(window.counters), 'sliding unit')}, the counters and the control"
        counts = f"each window's counts pass the tests that the model's do, whatever came before ({parts})"
        return [counts, *voting], simulated
