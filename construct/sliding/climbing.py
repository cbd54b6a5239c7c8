"""Improving a sliding unit by random changes. Units are rows of integers, as in `counting`."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Float32s, Float64s, Integers
from ..support.simd import LANES, aligned, inlined, kernel, load, store, subroutine
from .counting import BOTTOM, LEFT, LITERALS, MOST_TAPS, NEEDED, RIGHT, SIZE, TOP, Blocks, Counts, Layout, count_into

_DROP_TAP, _NUDGE_THRESHOLD, _MOVE_EDGE, _MOVE_REGION, _MOVE_TAPS = range(5)
_NUDGE_CUT, _NUDGE_DELAY, _ANY_DELAY, _ADD_TAP, _REPLACE_TAP = range(5, 10)


class Stakes(NamedTuple):
    """What a unit and the cuts on its count are worth, in loss."""

    gains: Float32s
    """(rows, 16): what each row gains if its count reaches each cut, the lowest first. Rows that pad gain nothing."""
    cuts: int
    tap_fees: Float64s
    unit_fees: Float64s
    """By the number of taps, and the left, the right and the bottom of the region."""
    level_fees: Float64s
    """(levels,): a counter whose first cut is at each."""


class Variation(NamedTuple):
    """How a search changes a unit."""

    changes: int
    bounds: Float64s
    """The running total of the shares of each kind of change."""
    other_field_share: float
    spread: float
    """The standard deviation of a new tap's place about an old one's, in points; 0 for one near the newest point."""
    most_taps: int


class _Scratch(NamedTuple):
    counts: Counts
    totals: Float32s
    table: Counts
    best: Float64s
    chosen: Integers


@subroutine
def _worth(
    blocks: Blocks, layout: Layout, stakes: Stakes, unit: Integers, rows: int, scratch: _Scratch, cuts: Integers
) -> float:
    """A unit's gain less its fees, with the best `cuts`, judged on the first so many `rows`.

    The gain is a sum over the cuts, which only have to rise, so dynamic programming finds them.
    """
    counts, totals, table, best, chosen = scratch  # `best` is with the last cut at or below a level
    count_into(blocks, layout, unit, table, counts[:rows])
    levels, scale = len(stakes.level_fees), len(stakes.gains) / rows
    totals.fill(0)
    for row in range(rows):  # four tables in turn, as neighbours that add to one entry would wait for each other
        place = (4 * layout.levels[counts[row]] + (row & 3), 0)
        store(totals, place, load(totals, place) + load(stakes.gains, (row, 0)))
    for entry in range(4 * levels - 2, -1, -1):
        store(totals, (entry, 0), load(totals, (entry, 0)) + load(totals, (entry + 1, 0)))
    best.fill(0)
    for k in range(stakes.cuts):
        below, best[0] = best[0], -np.inf
        for level in range(1, levels):
            value = below + scale * totals[4 * level, k] - (stakes.level_fees[level] if k == 0 else 0.0)
            below, higher = best[level], value > best[level - 1]
            best[level], chosen[k, level] = (value, level) if higher else (best[level - 1], chosen[k, level - 1])
    level, worth = levels, best[-1]
    for k in range(stakes.cuts - 1, -1, -1):
        level = cuts[k] = chosen[k, level - 1]
    worth -= stakes.unit_fees[unit[SIZE], unit[LEFT], unit[RIGHT], unit[BOTTOM]]
    for j in range(unit[SIZE]):
        worth -= stakes.tap_fees[unit[LITERALS + j] >> 1]
    return worth


@inlined
def _nudge() -> int:
    """Mostly 1 or -1, and else 2 or -2."""
    return (1 + np.random.randint(3) // 2) * (2 * np.random.randint(2) - 1)


@inlined
def _moved(layout: Layout, delay: int, up: int, back: int) -> int:
    """A delay so many lines and points further away, or -1 if that is outside the patch."""
    line, point = divmod(delay, layout.patch_width)
    inside = 0 <= line + up < layout.delays // layout.patch_width and 0 <= point + back < layout.patch_width
    return delay + up * layout.patch_width + back if inside else -1


@inlined
def _nudged(layout: Layout, delay: int, nudge: int, upwards: int) -> int:
    return _moved(layout, delay, nudge * upwards, nudge * (1 - upwards))


@subroutine
def _change_tap(layout: Layout, variation: Variation, unit: Integers, kind: int, j: int) -> bool:
    delays, tests = layout.delays, len(layout.fields)
    (test, delay), inverted = divmod(unit[j] >> 1, delays), unit[j] & 1
    field = layout.fields[test]
    if kind == _NUDGE_CUT:
        test += _nudge()
        if not 0 <= test < tests or layout.fields[test] != field:
            return False
    elif kind == _NUDGE_DELAY:
        delay = _nudged(layout, delay, _nudge(), np.random.randint(2) if delays > layout.patch_width else 0)
    elif kind == _ANY_DELAY:
        delay = np.random.randint(delays)
    else:
        if kind == _ADD_TAP and unit[SIZE] < variation.most_taps:
            j = LITERALS + unit[SIZE]
            unit[SIZE], unit[NEEDED] = unit[SIZE] + 1, unit[NEEDED] + np.random.randint(2)
        elsewhere, test = np.random.random() < variation.other_field_share, np.random.randint(tests)
        while not elsewhere and layout.fields[test] != field:
            test = np.random.randint(tests)
        up, back = round(np.random.normal(0, variation.spread)), round(np.random.normal(0, variation.spread))
        delay = _moved(layout, delay, up, back) if variation.spread else int(delays * np.random.random() ** 2)
        inverted = np.random.randint(2)
    for other in range(LITERALS, LITERALS + unit[SIZE]):
        if delay < 0 or (unit[other] >> 1 == test * delays + delay and other != j):
            return False
    unit[j] = 2 * (test * delays + delay) + inverted
    return True


@subroutine
def _change(layout: Layout, variation: Variation, unit: Integers) -> bool:
    """Change a unit at random, and say whether it is still sound."""
    choice, kind, j = np.random.random(), _DROP_TAP, LITERALS + np.random.randint(unit[SIZE])
    while kind < _REPLACE_TAP and choice >= variation.bounds[kind]:
        kind += 1
    sign, upwards = 2 * np.random.randint(2) - 1, np.random.randint(2)
    if kind == _DROP_TAP:
        unit[SIZE], unit[NEEDED] = unit[SIZE] - 1, unit[NEEDED] - np.random.randint(2)
        unit[j] = unit[LITERALS + unit[SIZE]]
    elif kind == _NUDGE_THRESHOLD:
        unit[NEEDED] += sign
    elif kind == _MOVE_EDGE:
        unit[TOP + np.random.randint(4)] += _nudge()
    elif kind == _MOVE_REGION:
        unit[LEFT - upwards] += sign
        unit[RIGHT - upwards] += sign
    elif kind == _MOVE_TAPS:
        for j in range(LITERALS, LITERALS + unit[SIZE]):
            delay = (unit[j] >> 1) % layout.delays
            moved = _nudged(layout, delay, sign, upwards)
            if moved < 0:
                return False
            unit[j] += 2 * (moved - delay)
    else:
        return _change_tap(layout, variation, unit, kind, j)
    inside = 0 <= unit[TOP] < unit[BOTTOM] < len(layout.tops) and 0 <= unit[LEFT] < unit[RIGHT] < len(layout.masks)
    return inside and 1 <= unit[NEEDED] <= unit[SIZE]


@kernel
def climb(
    blocks: Blocks, layout: Layout, stakes: Stakes, variation: Variation, start: Integers, seed: int
) -> tuple[Integers, Integers]:
    """The best unit that random changes to `start` find, and the levels of its cuts.

    Changes are judged on the first half of the rows. The result is kept only if it is the better on all of them.
    """
    np.random.seed(seed)
    rows, levels, cuts = len(stakes.gains), len(stakes.level_fees), np.empty(stakes.cuts, np.int64)
    scratch = _Scratch(
        aligned(rows, np.int32),
        aligned(4 * levels * LANES, np.float32).reshape(-1, LANES),
        np.empty((MOST_TAPS, 4), np.int32),
        np.empty(levels),
        np.zeros((stakes.cuts, levels), np.int64),
    )
    half, unit = (len(blocks) + 1) // 2 * LANES, start.copy()
    best = _worth(blocks, layout, stakes, unit, half, scratch, cuts)
    for _ in range(variation.changes):
        trial = unit.copy()
        if _change(layout, variation, trial):
            worth = _worth(blocks, layout, stakes, trial, half, scratch, cuts)
            if worth > best:
                best, unit = worth, trial
    former = cuts.copy()
    gain = _worth(blocks, layout, stakes, unit, rows, scratch, cuts)
    if gain > _worth(blocks, layout, stakes, start, rows, scratch, former):
        return unit, cuts
    return start.copy(), former
