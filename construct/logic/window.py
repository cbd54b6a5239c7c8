"""A signal's window as LUTs and registers: steps, tests, delay lines, sliding units, counters and control.

Beside the sample there are two inputs. `take` is 1 on each clock that has a sample, and `restart` makes the next sample
the first of a window. Nothing else changes on a clock without a sample. So the counters' flags are complete on the
clock after a window's last sample, and stay so until the next sample, with which the lead-in starts to clear them.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..model import Encoder, Unit, Window
from .comparators import compare, unsigned
from .counters import MOST_BITS, Cycle, FlagCounter, counter, shift_register
from .luts import Luts, Name, map_luts
from .sequential import Sequential, State
from .steps import step_tests
from .units import Threshold, plan_units

_NEVER = Unit((), (), 1)


class Flag(NamedTuple):
    """Whether sliding unit `unit` has fired at least `cut` times in the window, or if `misses` has failed to."""

    unit: int
    cut: int
    misses: bool = False

    def mirrored(self, window: Window) -> "Flag":
        """The flag that, once a window is complete, is 1 just when this one is not."""
        return Flag(self.unit, window.counted + 1 - self.cut, not self.misses)


class Control(NamedTuple):
    """The place in the window, and the literals that say what to do on this clock.

    Attributes:
        position: Counts the window's samples, and `phase` is the same modulo the stride.
        read: There is a sample, and the stride does not pass over it.
        clear: There is a sample, and it is in the lead-in.
        ends: There is a sample, and it is the window's last.
    """

    position: FlagCounter
    phase: tuple[int, ...]
    read: int
    clear: int
    ends: int


@dataclass(frozen=True)
class WindowPlan:
    """The inputs of `net` are the sample, `take` and `restart`. The rest gives the literal of what has a meaning.

    Attributes:
        before: For each step, the bits of the last sample that was read, from the step's shift up.
        tests: For each of the window's bits that is built. The `taps` and the `counters` are likewise.
        misses: The units whose counters count the samples at which they do not fire.
    """

    net: Sequential
    control: Control
    before: Mapping[int, Sequence[int]]
    tests: Mapping[int, int]
    taps: Mapping[int, int]
    units: Sequence[Threshold]
    counters: Mapping[int, FlagCounter]
    misses: Container[int]

    @property
    def flags(self) -> dict[Flag, int]:
        return {
            Flag(unit, cut, unit in self.misses): flag
            for unit, count in self.counters.items()
            for cut, flag in count.flags.items()
        }

    @cached_property
    def states(self) -> dict[int, State]:
        """The registers that are built, by node."""
        return self.net.states_behind([self.control.ends, *self.flags.values()])

    @property
    def outputs(self) -> list[int]:
        """`control.ends`, and then what each register reads."""
        return [self.control.ends, *(literal for state in self.states.values() for literal in state.reads)]

    @cached_property
    def luts(self) -> Luts:
        tests = {Name("test", index): literal for index, literal in self.tests.items()}
        units = {Name("sliding", index): self.units[index].literal for index in self.counters}
        return map_luts(self.net, self.outputs, tests | units)


def _control(net: Sequential, window: Window) -> Control:
    net.part, (take, restart) = "control", net.inputs[window.sample_width : net.ports]
    counting, last = window.lead_in * window.stride, window.length - 1
    position = counter(net, "position", sorted({counting, last}), take, 0)
    phase = shift_register(net, "phase", Cycle(window.stride.bit_length() - 1, True), take, 0)
    again = net.gate([restart, take, position.flags[last]], 0b11101010)
    net.states = {node: state._replace(clear=again) for node, state in net.states.items()}
    read = net.all_of([take, *(bit ^ 1 for bit in phase)])
    clear, ends = net.all_of([take, position.flags[counting] ^ 1]), net.all_of([take, position.flags[last]])
    return Control(position, phase, read, clear, ends)


def _tests(
    net: Sequential, window: Window, bits: Sequence[int], read: int
) -> tuple[dict[int, int], dict[int, list[int]]]:
    """The literal of each of some bits, and the registers of each step that they test."""
    channels = list(Encoder(window.channels, ()).layout())
    words = [net.inputs[lsb : lsb + field.width] for field, lsb in channels]
    tests, before, on_steps = {}, {}, defaultdict(list)
    net.part = "encoder"
    for index in bits:
        if (bit := window.bits[index]).field < len(words):
            tests[index] = compare(net, window.channels[bit.field], words[bit.field], bit.test, bit.value)
        else:
            on_steps[bit.field - len(words)].append(index)
    net.part = "steps"
    for step, indices in on_steps.items():
        channel, shift = window.steps[step]
        field, now = window.channels[channel], words[channel][shift:]
        before[step] = [net.delayed(f"before{(bit >> 1) - 1}", bit, read) for bit in now]
        asked = tuple((window.bits[index].test, window.bits[index].value) for index in indices)
        tests.update(
            zip(indices, step_tests(net, unsigned(field, now), unsigned(field, before[step]), asked), strict=True)
        )
    return tests, before


def plan_window(window: Window, flags: Sequence[Flag], lut_size: int) -> WindowPlan:
    """Just the logic that some flags, given in order, depend on."""
    cuts, misses = defaultdict(list), {flag.unit for flag in flags if flag.misses}
    for unit, cut, _ in flags:
        cuts[unit].append(cut)
    units = [unit if index in cuts else _NEVER for index, unit in enumerate(window.units)]
    read = {tap: window.taps[tap] for unit in units for tap in unit.inputs}
    longest = dict(sorted(read.values()))
    most = window.sample_width + sum(longest.values()) + len(flags) + MOST_BITS * (len(cuts) + 2) + 2
    net = Sequential(window.sample_width + 2, most, lut_size)
    control = _control(net, window)
    tests, before = _tests(net, window, list(longest), control.read)

    net.part, lines = "encoder", {bit: [tests[bit]] for bit in longest}
    for bit, line in lines.items():
        for delay in range(1, longest[bit] + 1):
            line.append(net.delayed(f"test{bit}_d{delay}", line[-1], control.read))
    taps = {index: lines[bit][delay] for index, (bit, delay) in read.items()}
    fired = plan_units(net, units, [taps.get(index, 0) for index in range(len(window.taps))], "sliding")

    counters = {}
    for unit in cuts:
        net.part, net.unit = "sliding", unit
        enable = net.all_of([fired[unit].literal ^ (unit in misses), control.read])
        net.part = "counters"
        counters[unit] = counter(
            net, f"{'misses' if unit in misses else 'count'}{unit}", cuts[unit], enable, control.clear
        )
    return WindowPlan(net, control, before, tests, taps, fired, counters, misses)
