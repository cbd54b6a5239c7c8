"""A signal's cells: those of its window, and after them those of the voting logic, which reads the counters' flags.

Beside the wires of any schedule there are `TAKE` and `RESTART`, the window's LUTs ``wN``, ``testK`` and ``slidingK``,
and its registers under their names in the plan.
"""

from collections.abc import Mapping

from ..construct.logic.row import Plan
from ..construct.logic.window import WindowPlan
from .schedule import ADVANCE, WIRING, Beats, Register, Schedule, StateBit, Tap, owner_of, schedule

TAKE, RESTART = "take", "restart"
"""The wires that are 1 on a clock that has a whole sample, and on one after which a new window starts."""


def window_wires(window: WindowPlan) -> dict[int, str]:
    """The wire of each of the window's input nodes that follow the sample."""
    ports = {window.net.ports - 1: TAKE, window.net.ports: RESTART}
    return ports | {node: state.name for node, state in window.states.items()}


def flag_wires(plan: Plan, window: WindowPlan) -> dict[int, str]:
    """The wire of each of the voting logic's input nodes that is a flag, if it is built."""
    built = window.flags
    return {node: window.states[built[flag] >> 1].name for node, flag in enumerate(plan.flags, 1) if flag in built}


def _taps(wires: Mapping[int, str], time: int) -> dict[int, Tap]:
    return {node: Tap(wire, time) for node, wire in wires.items()}


def signal_schedule(plan: Plan, window: WindowPlan, stages: int, beats: Beats, mapped: bool) -> Schedule:
    """The flags are complete a clock after the last sample, so the threshold waits a clock too.

    Among registers, a sample is stored whole before it is taken, which is one more clock, and nothing ever waits.
    """
    front = schedule(window.luts, 0, beats, given=_taps(window_wires(window), mapped), prefix="w")
    ends, *reads = front.outputs
    states = [
        StateBit(state.name, data, enable, clear, owner_of(state))
        for state, data, enable, clear in zip(window.states.values(), reads[::3], reads[1::3], reads[2::3], strict=True)
    ]
    late = [
        Register(f"t{place}_late", f"t{place}", None if mapped else ADVANCE, WIRING)
        for place in range(len(plan.threshold))
    ]
    wires = flag_wires(plan, window) | {bit >> 1: held.name for bit, held in zip(plan.threshold, late, strict=True)}
    voting = schedule(plan.luts, stages, None, not mapped, _taps(wires, 1 + mapped))
    return Schedule(
        stages,
        [*front.luts, *voting.luts],
        [*front.probes, *voting.probes],
        [*front.registers, *late, *voting.registers],
        voting.outputs,
        voting.taps,
        front.named | voting.named,
        states,
        ends,
        front.taps,
    )
