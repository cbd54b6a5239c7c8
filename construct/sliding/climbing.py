"""Counting a sliding unit's firings, and improving the unit by random changes.

Here a unit is a row of integers: its size, the matches that it needs, and then its literals; see `Candidates`.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Float32s, Float64s, Integers, Words
from ..support.bitwise import popcount
from ..support.simd import LANES, aligned, inlined, kernel, load, store, subroutine

MOST_TAPS = 6
SIZE, NEEDED, LITERALS = 0, 1, 2
_DROP_TAP, _NUDGE_THRESHOLD, _NUDGE_CUT, _NUDGE_DELAY, _ANY_DELAY, _ADD_TAP, _REPLACE_TAP = range(7)


class Scanned(NamedTuple):
    """The `words` of some `Packed` examples, and the parts of their `Candidates` that kernels read."""

    words: Words
    masks: Words
    fields: Integers
    levels: Integers
    delays: int


class Stakes(NamedTuple):
    """What a unit and the cuts on its count are worth, in loss."""

    gains: Float32s
    """(rows, 16): what each row gains if its count reaches each cut, the lowest first."""
    cuts: int
    tap_fees: Float64s
    unit_fees: Float64s
    """By the number of taps."""
    level_fees: Float64s
    """(levels,): the registers of a counter whose first cut is at each."""


class Variation(NamedTuple):
    """How a search changes a unit."""

    changes: int
    bounds: Float64s
    """The running total of the shares of each kind of change."""
    other_field_share: float
    most_taps: int


def literals_of(units: Integers) -> Integers:
    """The literals of some units, all in one array."""
    return units[:, LITERALS:][np.arange(MOST_TAPS) < units[:, [SIZE]]]


@inlined
def _tap(scanned: Scanned, unit: Integers, j: int, word: int) -> tuple[Words, np.uint64, np.uint64, np.uint64]:
    """Literal j as its test's words, a shift, a mask to invert by, and a mask that is 0 if there is no literal j."""
    literal = unit[LITERALS + j] if j < unit[SIZE] else 0
    test, delay = divmod(literal >> 1, scanned.delays)
    return scanned.words[test, word], np.uint64(delay), np.uint64(-(literal & 1)), np.uint64(-(j < unit[SIZE]))


@subroutine
def _count(scanned: Scanned, unit: Integers, counts: Integers) -> None:
    """Count in the first ``len(counts)`` examples. The unit fires where ``matches + 8 - needed`` carries past 7."""
    start = 8 - unit[NEEDED]
    k0, k1, k2 = np.uint64(-(start & 1)), np.uint64(-(start >> 1 & 1)), np.uint64(-(start >> 2 & 1))
    for row in range(len(counts)):
        counts[row] = 0
    for word in range(len(scanned.masks)):
        mask = scanned.masks[word]
        t0, d0, i0, m0 = _tap(scanned, unit, 0, word)
        t1, d1, i1, m1 = _tap(scanned, unit, 1, word)
        t2, d2, i2, m2 = _tap(scanned, unit, 2, word)
        t3, d3, i3, m3 = _tap(scanned, unit, 3, word)
        t4, d4, i4, m4 = _tap(scanned, unit, 4, word)
        t5, d5, i5, m5 = _tap(scanned, unit, 5, word)
        for row in range(len(counts)):
            a, b, c = (t0[row] << d0 ^ i0) & m0, (t1[row] << d1 ^ i1) & m1, (t2[row] << d2 ^ i2) & m2
            d, e, f = (t3[row] << d3 ^ i3) & m3, (t4[row] << d4 ^ i4) & m4, (t5[row] << d5 ^ i5) & m5
            one, two = a ^ b ^ c, a & b | (a ^ b) & c
            other_one, other_two = d ^ e ^ f, d & e | (d ^ e) & f
            carry = one & other_one | (one ^ other_one) & k0
            twos, four = two ^ other_two ^ carry, two & other_two | (two ^ other_two) & carry
            counts[row] += popcount((four & k2 | (four ^ k2) & twos & k1) & mask)


@kernel
def count(scanned: Scanned, units: Integers) -> Integers:
    """Each unit's count in each example: (units, rows)."""
    counts = np.empty((len(units), scanned.words.shape[2]), np.int64)
    for k in range(len(units)):
        _count(scanned, units[k], counts[k])
    return counts


@subroutine
def _worth(
    scanned: Scanned, stakes: Stakes, unit: Integers, counts: Integers, totals: Float32s, cuts: Integers
) -> float:
    """A unit's gain less its fees, with the best `cuts`, judged on as many rows as `counts` has room for.

    The gain is a sum over the cuts, which only have to rise, so dynamic programming finds them.
    """
    _count(scanned, unit, counts)
    levels, scale = len(stakes.level_fees), len(stakes.gains) / len(counts)
    totals.fill(0)
    for row in range(len(counts)):  # two tables in turn, as neighbours that add to one entry would wait for each other
        place = (2 * scanned.levels[counts[row]] + (row & 1), 0)
        store(totals, place, load(totals, place) + load(stakes.gains, (row, 0)))
    for entry in range(2 * levels - 2, -1, -1):
        store(totals, (entry, 0), load(totals, (entry, 0)) + load(totals, (entry + 1, 0)))
    best, chosen = np.zeros(levels), np.zeros((stakes.cuts, levels), np.int64)  # with the last cut at or below a level
    for k in range(stakes.cuts):
        below, best[0] = best[0], -np.inf
        for level in range(1, levels):
            value = below + scale * totals[2 * level, k] - (stakes.level_fees[level] if k == 0 else 0.0)
            below, higher = best[level], value > best[level - 1]
            best[level], chosen[k, level] = (value, level) if higher else (best[level - 1], chosen[k, level - 1])
    level, worth = levels, best[-1]
    for k in range(stakes.cuts - 1, -1, -1):
        level = cuts[k] = chosen[k, level - 1]
    worth -= stakes.unit_fees[unit[SIZE]]
    for j in range(unit[SIZE]):
        worth -= stakes.tap_fees[unit[LITERALS + j] >> 1]
    return worth


@subroutine
def _change(scanned: Scanned, variation: Variation, unit: Integers) -> bool:
    """Change a unit at random, and say whether it is still sound."""
    delays, tests, choice, kind = scanned.delays, len(scanned.fields), np.random.random(), _DROP_TAP
    while kind < _REPLACE_TAP and choice >= variation.bounds[kind]:
        kind += 1
    j = LITERALS + np.random.randint(unit[SIZE])
    (test, delay), inverted = divmod(unit[j] >> 1, delays), unit[j] & 1
    field, nudge = scanned.fields[test], (1 + np.random.randint(3) // 2) * (2 * np.random.randint(2) - 1)
    if kind == _DROP_TAP:
        unit[SIZE], unit[NEEDED] = unit[SIZE] - 1, unit[NEEDED] - np.random.randint(2)
        unit[j] = unit[LITERALS + unit[SIZE]]
        return 1 <= unit[NEEDED] <= unit[SIZE]
    if kind == _NUDGE_THRESHOLD:
        unit[NEEDED] += np.sign(nudge)
        return 1 <= unit[NEEDED] <= unit[SIZE]
    if kind == _NUDGE_CUT:
        test += nudge
        if not 0 <= test < tests or scanned.fields[test] != field:
            return False
    elif kind == _NUDGE_DELAY:
        delay += nudge
    elif kind == _ANY_DELAY:
        delay = np.random.randint(delays)
    else:
        if kind == _ADD_TAP and unit[SIZE] < variation.most_taps:
            j = LITERALS + unit[SIZE]
            unit[SIZE], unit[NEEDED] = unit[SIZE] + 1, unit[NEEDED] + np.random.randint(2)
        elsewhere, test = np.random.random() < variation.other_field_share, np.random.randint(tests)
        while not elsewhere and scanned.fields[test] != field:
            test = np.random.randint(tests)
        delay, inverted = int(delays * np.random.random() ** 2), np.random.randint(2)
    for other in range(LITERALS, LITERALS + unit[SIZE]):
        if not 0 <= delay < delays or (unit[other] >> 1 == test * delays + delay and other != j):
            return False
    unit[j] = 2 * (test * delays + delay) + inverted
    return True


@kernel
def climb(
    scanned: Scanned, stakes: Stakes, variation: Variation, start: Integers, seed: int
) -> tuple[Integers, Integers]:
    """The best unit that random changes to `start` find, and the levels of its cuts.

    Changes are judged on the first half of the rows. The result is kept only if it is the better on all of them.
    """
    np.random.seed(seed)
    counts, cuts = np.empty(len(stakes.gains), np.int64), np.empty(stakes.cuts, np.int64)
    totals = aligned(2 * len(stakes.level_fees) * LANES, np.float32).reshape(-1, LANES)
    half, unit = counts[: (len(counts) + 1) // 2], start.copy()
    best = _worth(scanned, stakes, unit, half, totals, cuts)
    for _ in range(variation.changes):
        trial = unit.copy()
        if _change(scanned, variation, trial):
            worth = _worth(scanned, stakes, trial, half, totals, cuts)
            if worth > best:
                best, unit = worth, trial
    former = cuts.copy()
    if _worth(scanned, stakes, unit, counts, totals, cuts) > _worth(scanned, stakes, start, counts, totals, former):
        return unit, cuts
    return start.copy(), former
