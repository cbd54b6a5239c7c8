"""Counters that say only whether a count has reached each of a few cuts.

Such a counter need not count in binary, which takes a LUT a bit. It is a feedback shift register, which takes one LUT
at any size, and a *flag* for each cut: a register that is set as the shift register leaves the right state. A flag
takes its value from the flag before it, so the shift register need only be long enough for the widest gap between cuts.

With k cuts whose widest gap, the first being from 0, is g, that makes ``k + ceil(log2(g))`` registers and about
``k + 1`` LUT6. Cuts that are evenly spaced share one LUT, and those from 1 with no gap need none, so it can pay to add
flags that nothing reads.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

from .netlist import truth_table
from .sequential import Sequential

# For each size, the bits, counted from 1, whose XNOR gives a linear-feedback shift register its longest period.
_TAPS = {1: (1,), 2: (2, 1), 3: (3, 2), 4: (4, 3), 5: (5, 3), 6: (6, 5), 7: (7, 6), 8: (8, 6, 5, 4), 9: (9, 5)}
_TAPS |= {10: (10, 7), 11: (11, 9), 12: (12, 6, 4, 1), 13: (13, 4, 3, 1), 14: (14, 5, 3, 1), 15: (15, 14)}
_TAPS |= {16: (16, 15, 13, 4), 17: (17, 14)}
MOST_BITS = max(_TAPS)


class Cycle(NamedTuple):
    """The states of a shift register of `size` bits, from 0 until it is 0 again.

    If `full`, it also passes through all ones, and so through every state: it is then a de Bruijn counter.
    """

    size: int
    full: bool

    @property
    def period(self) -> int:
        return (1 << self.size) - (not self.full)


class FlagCounter(NamedTuple):
    """The literals of a counter's shift register, which follows `cycle`, and of the flag of each cut."""

    enable: int
    cycle: Cycle
    bits: tuple[int, ...]
    flags: Mapping[int, int]


def _feedback(cycle: Cycle, *bits: int) -> int:
    detour = cycle.full and cycle.size > 1 and all(bits[:-1])
    return (1 + sum(bits[tap - 1] for tap in _TAPS[cycle.size]) + detour) % 2


@cache
def traces(cycle: Cycle) -> tuple[int, ...]:
    """For each bit of the shift register, its value in every state: bit t of the number is for state t."""
    bits, history = [0] * cycle.size, []
    for _ in range(cycle.period if cycle.size else 0):
        history.append(bits[0])
        bits = [_feedback(cycle, *bits), *bits[:-1]]
    newest = "".join(map(str, reversed(history)))
    return tuple(int(newest[delay:] + newest[:delay], 2) for delay in range(cycle.size))


@cache
def _telling_bits(cycle: Cycle, first: int, last: int, most: int) -> tuple[tuple[int, int], ...]:
    """Few bits, each with its value, that tell the state at count `last` from those at the counts from `first` on.

    They are the fewest if `most` are enough; past that, a bit is dropped whenever the others will do.
    """
    period, between = cycle.period, (1 << last - first) - 1
    values = [trace >> last % period & 1 for trace in traces(cycle)]
    twice = [(trace | trace << period) >> first % period for trace in traces(cycle)]
    agree = [(trace if value else ~trace) & between for trace, value in zip(twice, values, strict=True)]

    def enough(bits: Sequence[int]) -> bool:
        confused = between
        for bit in bits:
            confused &= agree[bit]
        return not confused

    few = (bits for size in range(most + 1) for bits in combinations(range(cycle.size), size) if enough(bits))
    if (chosen := next(few, None)) is None:
        chosen = tuple(range(cycle.size))
        for bit in range(cycle.size):
            if enough(others := tuple(other for other in chosen if other != bit)):
                chosen = others
    return tuple((bit, values[bit]) for bit in chosen)


@cache
def _feedback_table(cycle: Cycle) -> int:
    return truth_table(cycle.size, lambda *bits: _feedback(cycle, *bits))


@cache
def _xnor(size: int) -> int:
    return truth_table(size, lambda *bits: sum(bits) % 2 == 0)


def shift_register(net: Sequential, name: str, cycle: Cycle, enable: int, clear: int) -> tuple[int, ...]:
    """The literals of a register that takes one step through a cycle on each `enable`."""
    bits: list[int] = []
    for place in range(cycle.size):
        bits.append(net.register(f"{name}_{place}", bits[-1] if bits else 0, enable, clear))
    if not bits:
        return ()
    if cycle.size <= net.lut_size:
        feedback = net.gate(bits, _feedback_table(cycle))
    else:
        feedback = net.gate([bits[tap - 1] for tap in _TAPS[cycle.size]], _xnor(len(_TAPS[cycle.size])))
        feedback = net.gate([feedback, net.all_of(bits[:-1]) if cycle.full else 0], _xnor(2)) ^ 1
    net.change(bits[0], data=feedback)
    return tuple(bits)


def cycle_for(cuts: Sequence[int], lut_size: int) -> Cycle:
    """The shortest that spans each gap between rising cuts. It is full if its feedback then still fits one LUT."""
    widest = max((cut - before for before, cut in pairwise([0, *cuts])), default=1)
    size = (widest - 1).bit_length()
    return Cycle(size, True) if size <= lut_size else Cycle(widest.bit_length(), False)


def is_state(net: Sequential, cycle: Cycle, bits: Sequence[int], first: int, count: int, enable: int) -> int:
    """Whether a shift register that has taken from `first` to `count` steps is at `count`, and is enabled."""
    state = [bits[bit] ^ 1 ^ value for bit, value in _telling_bits(cycle, first, count, net.lut_size - 1)]
    return net.all_of([*state, enable])


def _evened(cuts: Sequence[int]) -> list[int]:
    """The cuts, with every multiple of a power of two below them, if that saves a LUT for each further register."""
    for spacing in 1, 2, 4, 8:
        even = sorted({*range(spacing, cuts[-1], spacing), *cuts})
        saved = len(cuts) + 1 if spacing == 1 else sum(cut % spacing == 0 for cut in cuts) - 1
        shorter = cycle_for(cuts, MOST_BITS).size - cycle_for(even, MOST_BITS).size
        if saved > 0 and len(even) - len(cuts) - shorter <= saved:
            return even
    return list(cuts)


def counter(
    net: Sequential, name: str, cuts: Sequence[int], enable: int, clear: int, inverted: bool = False
) -> FlagCounter:
    """Count the clocks since `clear` on which `enable` was 1. The `cuts` rise from 1 or more, to 131,071 at most.

    If `inverted`, each flag's register holds its opposite.
    """
    cuts = _evened(cuts) if cuts else cuts
    cycle = cycle_for(cuts, net.lut_size)
    bits, flags = shift_register(net, name, cycle, enable, clear), {0: 1}
    for before, cut in pairwise([0, *cuts]):
        reached = is_state(net, cycle, bits, before, cut - 1, enable)
        stored = net.register(f"{name}_{'lt' if inverted else 'ge'}{cut}", flags[before] ^ inverted, reached, clear)
        net.change(stored, rest=int(inverted))
        flags[cut] = stored ^ inverted
    return FlagCounter(enable, cycle, bits, {cut: flags[cut] for cut in cuts})
