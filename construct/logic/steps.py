"""Tests on a step: the difference between a channel's sample and the one before it."""

from collections.abc import Sequence
from functools import cache

from ..model import Field
from .comparators import compare
from .counting import add_up, threshold_adder
from .netlist import Netlist

Tests = tuple[tuple[str, int], ...]
"""Each is a test, ``>=`` or ``==``, and its value."""


def _by_subtractor(net: Netlist, now: Sequence[int], before: Sequence[int], tests: Tests) -> list[int]:
    """One subtractor gives ``now - before + 2**width``, and each test is a comparator on that."""
    terms = [
        (bit ^ earlier, 1 << place) for earlier, word in enumerate([now, before]) for place, bit in enumerate(word)
    ]
    difference, field = add_up(net, terms, 1).bits, Field("step", "integer", len(now) + 1)
    return [compare(net, field, difference, test, value + (1 << len(now))) for test, value in tests]


def _by_carries(net: Netlist, now: Sequence[int], before: Sequence[int], tests: Tests) -> list[int]:
    """Each test is the sign of a sum of its own, of which only the carries are built."""
    terms = [(bit, sign << place) for sign, word in ((1, now), (-1, before)) for place, bit in enumerate(word)]

    def reaches(value: int) -> int:
        adder = threshold_adder(net, terms, value)
        return adder if isinstance(adder, int) else adder.build(adder.trees[0]).bits[-1]

    return [net.all_of([reaches(value), reaches(value + 1) ^ 1 if test == "==" else 1]) for test, value in tests]


@cache
def _luts(shared: bool, width: int, tests: Tests, lut_size: int) -> int:
    net = Netlist(2 * width, lut_size)
    return len(
        net.cone((_by_subtractor if shared else _by_carries)(net, net.inputs[:width], net.inputs[width:], tests))
    )


def step_tests(net: Netlist, now: Sequence[int], before: Sequence[int], tests: Tests) -> list[int]:
    """The literal of each test on ``now - before``, both unsigned and lowest bit first, in the cheaper of two ways."""
    shared = _luts(True, len(now), tests, net.lut_size) < _luts(False, len(now), tests, net.lut_size)
    return (_by_subtractor if shared else _by_carries)(net, now, before, tests)
