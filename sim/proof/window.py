"""That a window's planned gates and registers count as the model's window does.

The tests and the sliding units are claims for the solver. The rest is an induction over the samples of a window:

1. The control registers step through the places 0 to ``length - 1``, and at each they give the model's `read`, `clear`
   and `ends`. Power-up, a restart and the end of a window all lead to place 0.
2. A tap is its test, through as many registers as its delay, each of which moves on `read` alone. The model lets no
   delay reach back past the lead-in, so what they held before the window is never counted.
3. A counter's registers are 0 after `clear`, move only on a sample that is read and at which its unit fires, or for
   a counter of misses does not, and after n such samples each flag says whether n has reached its cut.

Steps 1 and 3 try every place and every count. The values that the plan says its shift registers pass through are an
untrusted certificate: they are the invariant, and the gates must be seen to keep it.
"""

from collections.abc import Callable, Mapping, Sequence

from ...construct.logic.counters import Cycle, FlagCounter, traces
from ...construct.logic.netlist import substitute
from ...construct.logic.window import WindowPlan
from ...construct.model import Encoder, Window
from . import reference
from .claims import UnitClaims, field_word
from .reference import linear
from .sat import Claim, Unproved

Traces = dict[int, int]
"""For each node, a number whose bit n is its value in case n."""


def _cycled(bits: Sequence[int], cycle: Cycle, cases: int) -> Traces:
    repeats = -(-cases // max(cycle.period, 1))
    texts = (f"{trace:0{cycle.period}b}" * repeats for trace in traces(cycle))
    return {bit >> 1: int(text[-cases:], 2) for bit, text in zip(bits, texts, strict=True)}


def _counting(counter: FlagCounter, cases: int) -> Traces:
    """A counter's registers after each number of steps. What a flag must be comes from its cut alone."""
    flags = {flag >> 1: ((1 << cases) - 1) >> cut << cut for cut, flag in counter.flags.items()}
    return _cycled(counter.bits, counter.cycle, cases) | flags


class WindowClaims(UnitClaims):
    """Raises `Unproved` if the induction fails, and else holds the `claims` that are left for the solver."""

    def __init__(self, window: Window, plan: WindowPlan) -> None:
        super().__init__()
        self.window, self.plan, self.net = window, plan, plan.net
        self._control()
        self._tests()
        for index, counter in plan.counters.items():
            unit, name = window.units[index], f"sliding unit {index}"
            values = {tap: linear([(self._tap(tap), 2)], -1) for tap in unit.inputs}
            self.unit(name, unit, values, plan.units[index])
            inputs = [plan.units[index].literal ^ (index in plan.misses), plan.control.read]
            self.claims.append(Claim(name, inputs, [counter.enable], "assign ok = o[0] == (i[0] && i[1]);"))
            self._counter(f"the counter of {name}", counter)

    def _require(self, holds: bool, part: str) -> None:
        if not holds:
            raise Unproved(f"{part} does not follow the model's window")

    def _reader(self, known: Mapping[int, int], ones: int, part: str) -> Callable[[int], int]:
        """The trace of any literal that depends on the `known` nodes alone."""
        found = {0: 0, **known}

        def trace(literal: int) -> int:
            if (node := literal >> 1) not in found:
                self._require(node in self.net.gates, part)
                gate = self.net.gates[node]
                found[node] = substitute(gate.table, [trace(2 * source) for source in gate.inputs], ones)
            return found[node] ^ ones * (literal & 1)

        return trace

    def _loaded(self, node: int, trace: Callable[[int], int]) -> int:
        """What a register holds after a clock on which it is not cleared."""
        state = self.net.states[node]
        return trace(state.enable) & trace(state.data) | ~trace(state.enable) & trace(2 * node)

    def _control(self) -> None:
        window, control, part = self.window, self.plan.control, "the control"
        ones, take, restart = (1 << window.length) - 1, window.sample_width + 1, window.sample_width + 2
        phase = _cycled(control.phase, Cycle(len(control.phase), True), window.length)
        places = _counting(control.position, window.length) | phase
        self._require(not any(trace & 1 for trace in places.values()), part)
        wanted = (
            int("".join("01"[place % window.stride == 0] for place in reversed(range(window.length))), 2),
            (1 << window.lead_in * window.stride) - 1,
            1 << window.length - 1,
        )
        for taking, restarting in (0, 0), (0, 1), (1, 0), (1, 1):
            trace = self._reader(places | {take: ones * taking, restart: ones * restarting}, ones, part)
            found = tuple(map(trace, (control.read, control.clear, control.ends)))
            self._require(found == tuple(value * taking for value in wanted), part)
            for node, now in places.items():
                after = self._loaded(node, trace) & ~trace(self.net.states[node].clear)
                self._require(after == (0 if restarting else now >> taking), part)

    def _delayed(self, literal: int, source: int, delay: int, part: str) -> None:
        """Require that a literal is what `source` was, so many samples that were read ago. A constant stays so."""
        for _ in range(delay if source > 1 else 0):
            state = self.net.states.get(literal >> 1)
            self._require(state is not None and (state.enable, state.clear) == (self.plan.control.read, 0), part)
            literal = self.net.states[literal >> 1].data ^ literal & 1
        self._require(literal == source, part)

    def _tap(self, index: int) -> int:
        (bit, delay), literal = self.window.taps[index], self.plan.taps[index]
        self._delayed(literal, self.plan.tests[bit], delay, f"the delay line of test {bit}")
        return literal

    def _tests(self) -> None:
        window, channels = self.window, list(Encoder(self.window.channels, ()).layout())
        for index, literal in self.plan.tests.items():
            if (bit := window.bits[index]).field < len(channels):
                inputs, statement = [*field_word(*channels[bit.field])], reference.passes(channels[bit.field][0], bit)
            else:
                channel, shift = window.steps[step := bit.field - len(channels)]
                now, before = field_word(*channels[channel])[shift:], self.plan.before[step]
                for earlier, later in zip(before, now, strict=True):
                    self._delayed(earlier, later, 1, f"the step of channel {channel}")
                inputs, statement = [*now, *before], reference.step_passes(len(now), channels[channel][0].signed, bit)
            self.claims.append(Claim(f"test {index}", inputs, [literal], statement))

    def _counter(self, part: str, counter: FlagCounter) -> None:
        cases, enable = self.window.counted + 1, counter.enable
        ones, counts = (1 << cases) - 1, _counting(counter, cases)
        cleared = all(self.net.states[node].clear == self.plan.control.clear for node in counts)
        self._require(cleared and not any(trace & 1 for trace in counts.values()), part)
        for firing in [enable] if enable < 2 else [0, 1]:
            known = counts | ({enable >> 1: ones * (firing ^ enable & 1)} if enable > 1 else {})
            trace = self._reader(known, ones, part)
            for node, now in counts.items():
                self._require(not (self._loaded(node, trace) ^ now >> firing) & ones >> firing, part)
