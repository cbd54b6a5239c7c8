"""Choosing, with the labels, the input bits among which vote growth searches.

Each numeric column is split again and again as a decision tree would split it, and each category is a bit. A cut's
merit is its Gini gain within the interval that it splits, so a column's later cuts count only for what they add. The
cuts of highest merit over all columns are kept, which gives informative columns many and idle ones few.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..model import Bit
from ..support.arrays import Float64s, Integers
from ..support.runtime import in_parallel, thread_count
from ..support.simd import VECTOR_BITS, kernel, subroutine
from ..trainers.cuts import candidate_bits, roundest
from ..trainers.grown import weights_of
from ..trainers.options import TrainOptions
from .settings import Settings

_SAMPLE_CELLS = 8_000_000  # rows times columns that are looked at, which bounds the time for a large table
_FEWEST_ROWS = 4000


@subroutine
def _best_split(
    labels: Integers, weights: Float64s, discounts: Float64s, classes: int, evenness: float, start: int, end: int
) -> tuple[int, float]:
    """The first row above the best cut among the sorted rows from `start` to `end`, and its merit; 0 if none.

    With L and R the weights on either side, and l and r those of one class, the merit is
    ``discount * (sum(l^2) / L + sum(r^2) / R - sum((l + r)^2) / (L + R) + evenness * L R / (L + R))``.
    """
    left, right = np.zeros(classes), np.zeros(classes)
    for row in range(start, end):
        right[labels[row]] += weights[row]
    whole = left_total = left_squares = right_squares = 0.0
    for c in range(classes):
        whole += right[c]
        right_squares += right[c] ** 2
    before, place, best = right_squares / whole, 0, 0.0
    for row in range(start, end - 1):
        c, weight = labels[row], weights[row]
        left_squares += weight * (2 * left[c] + weight)
        right_squares -= weight * (2 * right[c] - weight)
        left[c], right[c], left_total = left[c] + weight, right[c] - weight, left_total + weight
        rest = whole - left_total
        if discounts[row + 1] and rest > 1e-9 * whole:
            gain = left_squares / left_total + right_squares / rest - before + evenness * left_total * rest / whole
            if gain * discounts[row + 1] > best:
                place, best = row + 1, gain * discounts[row + 1]
    return place, best


@kernel
def _splits(
    labels: Integers, weights: Float64s, discounts: Float64s, classes: int, evenness: float, most: int
) -> tuple[Integers, Float64s]:
    """Up to `most` cuts of one column's sorted rows, the best first: the row above each, and its merit."""
    intervals, merits = np.zeros((most + 1, 3), np.int64), np.zeros(most + 1)  # an interval is start, cut, end
    places, values = np.zeros(most, np.int64), np.zeros(most)
    intervals[0, 2], count, chosen = len(labels), 0, 0
    while count < most:
        for k in chosen, count:
            intervals[k, 1], merits[k] = _best_split(
                labels, weights, discounts, classes, evenness, intervals[k, 0], intervals[k, 2]
            )
        for k in range(count + 1):
            chosen = k if merits[k] > merits[chosen] else chosen
        if merits[chosen] <= 0:
            break
        places[count], values[count] = intervals[chosen, 1], merits[chosen]
        count += 1
        intervals[count, 0], intervals[count, 2] = intervals[chosen, 1], intervals[chosen, 2]
        intervals[chosen, 2] = intervals[chosen, 1]
    return places[:count], values[:count]


def _discounts(offsets: NDArray[np.uint64], width: int, lut_size: int, settings: Settings) -> Float64s:
    """The factor on the merit of a cut just below each sorted value, for the port bits that its comparator reads."""
    rows = np.flatnonzero(offsets[1:] != offsets[:-1]) + 1
    read = np.maximum(width + 1 - np.frexp((offsets[rows] ^ offsets[rows - 1]).astype(np.float64))[1], 1)
    discounts = np.zeros(len(offsets))
    discounts[rows] = settings.discount_a_bit**read * settings.discount_a_lut ** np.ceil((read - 1) / (lut_size - 1))
    return discounts


def _category_merits(
    column: NDArray[np.integer], data: Dataset, weights: Float64s, evenness: float
) -> tuple[Integers, Float64s]:
    """The codes worth testing for, and the merit of parting each from the rest."""
    codes, index = np.unique(column, return_inverse=True)
    classes = len(data.classes)
    inside = np.bincount(index * classes + data.targets, weights, len(codes) * classes).reshape(-1, classes)
    sizes, whole = inside.sum(axis=1), weights.sum()
    surplus = inside - np.outer(sizes, inside.sum(axis=0) / whole)
    balance = sizes * (whole - sizes) / whole + 1e-12
    first = int(len(codes) < 3)
    return codes[first:].astype(np.int64), ((surplus**2).sum(axis=1) / balance + evenness * balance)[first:]


def informative_bits(data: Dataset, options: TrainOptions, settings: Settings) -> tuple[Bit, ...]:
    """The bits of highest merit, the best first, with at most `options.cuts` in a numeric column."""
    cuts, lut_size, seed = options.cuts, options.lut_inputs, options.seed
    columns, classes = len(data.fields), len(data.classes)
    room = min(math.ceil(settings.bits_a_column * columns / VECTOR_BITS) * VECTOR_BITS, settings.most_bits)
    # A short table gets fewer cuts, but enough for one column to tell all the classes apart.
    by_rows = max(min(2 * math.isqrt(len(data)) // 3, settings.cuts_a_column[1]), classes)
    most = cuts or min(by_rows, max(3 * room // columns, classes // 2, settings.cuts_a_column[0]))
    if not settings.label_cuts:
        return candidate_bits(data, max(min(most, room // columns), 1))
    data = data.sample(max(_SAMPLE_CELLS // max(columns, 100), _FEWEST_ROWS), seed)
    weights = weights_of(data)
    weights = weights / np.sqrt(np.bincount(data.targets, weights)[data.targets])  # so that rare classes get cuts too
    weights /= weights.mean()
    labels = data.targets.astype(np.int64)

    def ranked(index: int) -> list[tuple[float, Bit]]:
        field, column = data.fields[index], data.ports[:, index]
        if field.kind == "category":
            codes, merits = _category_merits(column, data, weights, settings.evenness)
            return [(merit, Bit(index, "==", int(code))) for code, merit in zip(codes, merits.tolist(), strict=True)]
        order = np.argsort(column, kind="stable")
        values = column[order].astype(np.int64)
        discounts = _discounts(values.view(np.uint64) + np.uint64(-field.low), field.width, lut_size, settings)
        rows, merits = _splits(labels[order], weights[order], discounts, classes, settings.evenness, most)
        found = [roundest(int(values[row - 1]) + 1, int(values[row]), field.low) for row in rows]
        return [(merit, Bit(index, ">=", cut)) for merit, cut in zip(merits.tolist(), found, strict=True)]

    parts = np.array_split(np.arange(columns), thread_count())
    offers = in_parallel(lambda part: [offer for index in part.tolist() for offer in ranked(index)], parts)
    best = sorted((offer for part in offers for offer in part), key=lambda offer: -offer[0])
    return tuple(bit for _, bit in best[: max(room, columns * (cuts or 0))])
