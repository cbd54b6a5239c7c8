"""A scan's parts as plain RTL: the place in the window, steps, delay lines, sliding units and counters.

Nothing changes on a clock without a sample. The registers have no reset: each window's lead-in fills the delay lines
and clears the counters.
"""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..construct.logic.luts import Name
from ..construct.model import Encoder, Field, Window
from .components import InputEncoder, ThresholdUnit
from .ports import Alias, aliases, bits_of, named_wire, slices


class WindowControl(wiring.Component):
    """Counts the samples of a window, each of which comes with ``take``. After ``restart`` the next is the first.

    ``read`` says that the stride does not pass over this sample, ``clear`` that it is in the lead-in, and ``ends``
    that it is the last.
    """

    def __init__(self, window: Window) -> None:
        self._window = window
        super().__init__({"take": In(1), "restart": In(1), "read": Out(1), "clear": Out(1), "ends": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m, window = Module(), self._window
        position = Signal(range(window.length), reset_less=True)
        m.d.comb += [
            self.read.eq(self.take & (position & window.stride - 1 == 0)),
            self.clear.eq(self.take & (position < window.lead_in * window.stride)),
            self.ends.eq(self.take & (position == window.length - 1)),
        ]
        m.d.sync += position.eq(Mux(self.restart | self.ends, 0, position + self.take))
        return m


class DelayLine(wiring.Component):
    """A shift register that moves on ``read``. ``taps[d]`` is what ``now`` was d samples ago, up to the `longest`."""

    def __init__(self, shape: Any, longest: int) -> None:
        super().__init__({"now": In(shape), "read": In(1), "taps": Out(shape).array(longest + 1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += self.taps[0].eq(self.now)
        for newer, older in zip(self.taps, self.taps[1:], strict=False):
            stored = Signal.like(older, name=f"{older.name}_stored", reset_less=True)
            m.d.sync += stored.eq(Mux(self.read, newer, stored))
            m.d.comb += older.eq(stored)
        return m


class FiringCounter(wiring.Component):
    """``count`` is the number of clocks since ``clear`` on which ``fired`` was 1, up to the most that it can hold."""

    def __init__(self, field: Field) -> None:
        super().__init__({"fired": In(1), "clear": In(1), "count": Out(field.width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = Signal.like(self.count, reset_less=True)
        m.d.sync += total.eq(Mux(self.clear, 0, total + (self.fired & ~total.all())))
        m.d.comb += self.count.eq(total)
        return m


class Scan(wiring.Component):
    """From each ``sample`` of a window to ``counts``, the `encoder`'s fields side by side.

    The counts are complete from the clock after ``ends`` until the next sample. The other ports are `WindowControl`'s.
    `rules` says what each sliding unit means.
    """

    def __init__(self, window: Window, encoder: Encoder, rules: Mapping[Name, str]) -> None:
        self._window, self._fields, self._rules = window, encoder.fields, rules
        members = {"sample": In(window.sample_width), "take": In(1), "restart": In(1)}
        super().__init__(members | {"ends": Out(1), "counts": Out(encoder.width)})

    def _delayed(self, m: Module, name: str, value: Value, longest: int, read: Value) -> list[Value]:
        m.submodules[name] = line = DelayLine(value.shape(), longest)
        m.submodules += Alias(line.now, value)
        m.d.comb += line.read.eq(read)
        return list(line.taps)

    def _steps(self, m: Module, read: Value) -> list[Value]:
        """Each step: the top bits of a channel, less those of the last sample that was read."""
        layout, steps = list(Encoder(self._window.channels, ()).layout()), []
        for index, (channel, shift) in enumerate(self._window.steps):
            field, lsb = layout[channel]
            top = bits_of(slices(self.sample), lsb + shift, field.width - shift)
            now, before = self._delayed(m, f"before{index}", top.as_signed() if field.signed else top, 1, read)
            steps.append(now - before)
        return steps

    def elaborate(self, platform: Any) -> Module:
        m, window = Module(), self._window
        m.submodules.control = control = WindowControl(window)
        m.d.comb += [control.take.eq(self.take), control.restart.eq(self.restart), self.ends.eq(control.ends)]

        m.submodules.tests = tests = InputEncoder(window.encoder)
        m.submodules += aliases(tests.x, [Cat(self.sample, *self._steps(m, control.read))])
        longest = dict(sorted(window.taps))
        lines = {k: self._delayed(m, f"line{k}", tests.bits[k], delay, control.read) for k, delay in longest.items()}
        taps = [lines[bit][delay] for bit, delay in window.taps]

        counts = []
        for index, (unit, field) in enumerate(zip(window.units, self._fields, strict=True)):
            m.submodules[f"s{index}"] = sliding = ThresholdUnit(list(map(int, unit.weights)), int(unit.threshold))
            m.submodules[f"c{index}"] = counter = FiringCounter(field)
            m.submodules += Alias(sliding.bits, Cat(taps[tap] for tap in unit.inputs))
            fired = named_wire(Name("sliding", index), self._rules)
            m.d.comb += fired.eq(sliding.fired)
            m.d.comb += [counter.fired.eq(fired & control.read), counter.clear.eq(control.clear)]
            counts.append(counter.count)
        m.submodules += Alias(self.counts, Cat(counts))
        return m
