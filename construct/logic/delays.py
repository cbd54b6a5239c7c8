"""A scan's delay lines: shift registers along a line, and line buffers from one line to the next."""

from typing import NamedTuple

from .counters import Cycle, cycle_for, is_state, shift_register
from .sequential import Sequential

LONG_LINE = 16
"""From so many points, a line buffer is RAM, whose addresses take about the registers of one such line."""


class Addresses(NamedTuple):
    """Those of the one RAM that holds all line buffers, each of which is a bit of its words.

    On each point that is read, the RAM's output takes the word at `reading`, and its input goes to `writing`, which is
    the address that was read before. `reading` goes round the first `length` states of `cycle`. So the output is the
    input of `length` points ago, and no word is read as it is written.
    """

    length: int
    cycle: Cycle
    reading: tuple[int, ...]
    writing: tuple[int, ...]


class Delays:
    """Earlier values of any literal, in a grid of some `width`. Everything moves on `read`, and is shared."""

    def __init__(self, net: Sequential, width: int, read: int) -> None:
        self._net, self._width, self._read = net, width, read

    def earlier(self, name: str, literal: int, delay: int) -> int:
        """The value of so many points ago.

        A line in RAM starts with one register, so the first word that is written, to no known place, is never used.
        """
        net, done = self._net, 0
        for _ in range(delay // self._width if self._width >= LONG_LINE else 0):
            literal = net.delayed(f"{name}_d{done + 1}", literal, self._read)
            done += self._width
            literal = net.delayed(f"{name}_d{done}", literal, self._read, self._width - 1)
        for step in range(done + 1, delay + 1):
            literal = net.delayed(f"{name}_d{step}", literal, self._read)
        return literal

    def addresses(self) -> Addresses:
        """Build them."""
        net, length = self._net, self._width - 1
        net.part, net.unit, cycle = "control", None, cycle_for([length], net.lut_size)
        reading = shift_register(net, "reading", cycle, self._read, 0)
        if length < cycle.period:
            again = is_state(net, cycle, reading, 0, length - 1, self._read)
            for bit in reading:
                net.change(bit, clear=again)
        writing = tuple(net.register(f"writing_{k}", bit, self._read) for k, bit in enumerate(reading))
        return Addresses(length, cycle, reading, writing)
