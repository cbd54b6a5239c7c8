"""A netlist with registers. To the gates and the mapper, a register's value is one more input."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .netlist import Netlist, Part


class State(NamedTuple):
    """One register, which starts at `rest`. On a clock it returns there if `clear` is 1, or else may take `data`.

    It does so if `enable` is 1. All three are literals. An FPGA's flip-flop has both controls built in, so they take no
    LUT. With a `length` above 1, it stands for so many registers in a row, which are kept in RAM and have no `clear`.
    """

    name: str
    part: Part
    unit: int | None
    data: int
    enable: int
    clear: int
    length: int = 1
    rest: int = 0

    @property
    def reads(self) -> tuple[int, int, int]:
        return self.data, self.enable, self.clear


class Sequential(Netlist):
    """The first `ports` inputs come from outside, and up to `most` more are the registers in `states`, by node."""

    def __init__(self, ports: int, most: int, lut_size: int) -> None:
        super().__init__(ports + most, lut_size)
        self.ports = ports
        self.states: dict[int, State] = {}
        self._delays: dict[tuple[int, int, int], int] = {}

    def register(self, name: str, data: int, enable: int, clear: int = 0, length: int = 1) -> int:
        """The literal of a new register."""
        node = self.ports + len(self.states) + 1
        self.states[node] = State(name, self.part, self.unit, data, enable, clear, length)
        return 2 * node

    def change(self, register: int, **changes: Any) -> None:
        """Give the register of a literal other inputs, which may depend on it."""
        self.states[register >> 1] = self.states[register >> 1]._replace(**changes)

    def delayed(self, name: str, literal: int, enable: int, length: int = 1) -> int:
        """What a literal was when `enable` was last 1, or `length` such clocks ago. Its inverse shares the register."""
        if literal < 2:
            return literal
        if (key := (literal & ~1, enable, length)) not in self._delays:
            self._delays[key] = self.register(name, literal & ~1, enable, length=length)
        return self._delays[key] | literal & 1

    def states_behind(self, outputs: Iterable[int]) -> dict[int, State]:
        """The registers on which some literals depend, now or on any later clock."""
        waiting, needed = [literal >> 1 for literal in outputs], set()
        while waiting:
            if (node := waiting.pop()) not in needed:
                needed.add(node)
                if node in self.states:
                    waiting += [literal >> 1 for literal in self.states[node].reads]
                elif node in self.gates:
                    waiting += self.gates[node].inputs
        return {node: state for node, state in self.states.items() if node in needed}
