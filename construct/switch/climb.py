"""Hill climbing over a unit's ±1 weights, adding or removing one connection at a time.

Each row has a gain, which is earned if the unit fires on it and is negative where it should not. The exact objective is
``sum(gain * fired) - cost``. The search follows a smoothed one, in which `fired` is a sigmoid of the row's distance
from the threshold, and keeps the weights with the best exact objective in a pocket, as the pocket algorithm does.

A row's *matches* are the connected inputs that have the sign of their weight. Arrays with a first axis of 2 hold the
rows of positive gain and then those of negative gain.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Float32s, Float64s, Integers
from ..support.simd import kernel, subroutine

MOST_INPUTS = 256
_CENTRE = MOST_INPUTS + 32  # where a curve holds the row that just reaches the threshold
_PATIENCE = 4  # steps without progress, after which the search ends
_LEAST_PROGRESS = 1e-3  # as a share of the smoothed gain
_NEGLIGIBLE = 0.004  # of the steepest slope; rows on a flatter part of the curve are skipped
_STRICT_REACH = 8  # temperatures by which a strict search's threshold may lie outside the possible matches
_STRICT_PENALTY = 1e30  # multiplies negative gains, so that firing on one such row outweighs everything

Bits = NDArray[np.uint8]


class Prices(NamedTuple):
    """What a unit costs, in the units of the gains."""

    fan_ins: Float64s
    """Each fan-in that is allowed, from 0."""
    inputs: Float64s
    """(bits,): the further cost of connecting each input."""


@cache
def _curves(temperature: float, strict: bool) -> Float64s:
    """How much a row counts as fired, at ``_CENTRE + matches - needed``. Shape (2, 2 * _CENTRE + 1).

    A strict search must silence every row of negative gain, so their curve is a squared softplus, with no ceiling. A
    row of positive gain far below the threshold has no gradient, just as if its target had been switched.
    """
    distance = (np.arange(-_CENTRE, _CENTRE + 1) + 0.5) / temperature
    fired = (1 + np.tanh(distance / 2)) / 2
    return np.stack([fired, np.logaddexp(0, distance) ** 2 if strict else fired])


@subroutine
def _count_matches(x: Bits, bit: int, weight: float, step: int, matches: Integers) -> None:
    """Add `step` to the matches of each row whose `bit` has the sign of `weight`."""
    for r in range(len(matches)):
        matches[r] += step * (x[r, bit] == (weight > 0))  # a branch here would be mispredicted


@subroutine
def _fill_histogram(gains: Float64s, matches: Integers, fan_in: int, histogram: Float64s) -> None:
    """Set ``histogram[side, m]`` to the total gain of that side's rows with m matches."""
    for m in range(fan_in + 1):
        histogram[0, m] = histogram[1, m] = 0
    for r in range(len(gains)):
        histogram[int(gains[r] < 0), matches[r]] += gains[r]


@subroutine
def _exact_gain(histogram: Float64s, fan_in: int, penalty: float) -> float:
    """The highest total gain of a threshold from 1 to `fan_in` matches, with negative gains times `penalty`."""
    best, total = -np.inf, 0.0
    for m in range(fan_in, 0, -1):
        total += histogram[0, m] + penalty * histogram[1, m]
        best = max(best, total)
    return best


@subroutine
def _smoothed_gain(histogram: Float64s, fan_in: int, curves: Float64s, reach: int) -> tuple[float, int]:
    """The highest smoothed gain of any threshold, and where a row with no matches then lies on the curves."""
    best, best_origin = -np.inf, 0
    for needed in range(1 - reach, max(fan_in, 1) + reach + 1):
        total, origin = 0.0, _CENTRE - needed
        for m in range(fan_in + 1):
            total += histogram[0, m] * curves[0, origin + m] + histogram[1, m] * curves[1, origin + m]
        if total > best:
            best, best_origin = total, origin
    return best, best_origin


@subroutine
def _fill_slopes(histogram: Float64s, fan_in: int, curves: Float64s, origin: int, slopes: Float64s) -> float:
    """Set ``slopes[side, m]`` to the curve's rise from m - 1 matches to m; return the steepest under a gaining row."""
    steepest = 0.0
    for m in range(fan_in + 2):
        for side in range(2):
            slopes[side, m] = curves[side, origin + m] - curves[side, origin + m - 1]
        if m <= fan_in and histogram[0, m] > 0:
            steepest = max(steepest, slopes[0, m])
    return steepest


@subroutine
def _fill_gradients(
    x: Bits, gains: Float64s, matches: Integers, slopes: Float64s, least_slope: float, rise: Float32s, fall: Float32s
) -> tuple[float, float]:
    """The smoothed gain that all rows would add with one more match, and would lose with one fewer.

    `rise` and `fall`, of shape (bits,), are set to the same two sums over only the rows in which each bit is 1.
    """
    total_rise, total_fall = 0.0, 0.0
    for j in range(len(rise)):
        rise[j] = fall[j] = 0
    for r in range(len(gains)):
        side = int(gains[r] < 0)
        above, below = slopes[side, matches[r] + 1], slopes[side, matches[r]]
        if above + below > least_slope:
            up, down = np.float32(gains[r] * above), np.float32(gains[r] * below)
            total_rise += float(up)
            total_fall += float(down)
            for j in range(len(rise)):
                rise[j] += up * np.float32(x[r, j])
                fall[j] += down * np.float32(x[r, j])
    return total_rise, total_fall


@subroutine
def _best_move(
    weights: Float64s,
    rise: Float32s,
    fall: Float32s,
    totals: tuple[float, float],
    fan_in: int,
    prices: Prices,
    barred: int,
) -> tuple[int, int]:
    """The input, other than `barred`, whose change helps most, and its new weight. The input is -1 if none may change.

    A connection comes or goes with the threshold staying or following it, whichever is better.
    """
    total_rise, total_fall = totals
    best, best_input, best_weight = -np.inf, -1, 0
    for j in range(len(weights)):
        if j == barred or not (weights[j] or fan_in + 1 < len(prices.fan_ins)):
            continue
        favour_ones, favour_zeros = max(rise[j], fall[j] - total_fall), max(total_rise - rise[j], -fall[j])
        if weights[j]:
            gain, weight = favour_zeros if weights[j] > 0 else favour_ones, 0
            change = gain + prices.inputs[j] + prices.fan_ins[fan_in] - prices.fan_ins[fan_in - 1]
        else:
            gain, weight = max(favour_ones, favour_zeros), 1 if favour_ones >= favour_zeros else -1
            change = gain - prices.inputs[j] + prices.fan_ins[fan_in] - prices.fan_ins[fan_in + 1]
        if change > best:
            best, best_input, best_weight = change, j, weight
    return best_input, best_weight


@kernel
def _climb(
    x: Bits, gains: Float64s, start: Float64s, curves: Float64s, reach: int, penalty: float, prices: Prices
) -> tuple[Float64s, Float64s]:
    """Change the weights until progress stops. Returns the best that were met, and the last."""
    weights, pocket = start.copy(), start.copy()
    rows, bits = x.shape
    matches, fan_in, inputs_cost = np.zeros(rows, np.int64), 0, 0.0
    for j in range(bits):
        if weights[j]:
            _count_matches(x, j, weights[j], 1, matches)
            fan_in += 1
            inputs_cost += prices.inputs[j]
    histogram, slopes = np.zeros((2, len(prices.fan_ins))), np.zeros((2, len(prices.fan_ins) + 1))
    rise, fall = np.zeros(bits, np.float32), np.zeros(bits, np.float32)
    best_smoothed, best_exact, idle_steps, changed = -np.inf, -np.inf, 0, -1
    while True:
        cost = prices.fan_ins[fan_in] + inputs_cost
        _fill_histogram(gains, matches, fan_in, histogram)
        exact = _exact_gain(histogram, fan_in, penalty) - cost
        if exact > best_exact:
            best_exact, pocket = exact, weights.copy()

        smoothed, origin = _smoothed_gain(histogram, fan_in, curves, reach)
        idle_steps += 1
        if fan_in and smoothed - cost > best_smoothed + _LEAST_PROGRESS * abs(smoothed):
            best_smoothed, idle_steps = smoothed - cost, 0
        if idle_steps >= _PATIENCE:
            return pocket, weights

        steepest = _fill_slopes(histogram, fan_in, curves, origin, slopes)
        totals = _fill_gradients(x, gains, matches, slopes, _NEGLIGIBLE * steepest, rise, fall)
        changed, weight = _best_move(weights, rise, fall, totals, fan_in, prices, changed)
        if changed < 0:
            return pocket, weights
        step = 1 if weight else -1
        _count_matches(x, changed, weight + weights[changed], step, matches)
        fan_in += step
        inputs_cost += step * prices.inputs[changed]
        weights[changed] = weight


def climb(
    x: Bits, gains: Float64s, start: Float64s, temperature: float, prices: Prices, *, strict: bool
) -> tuple[Float64s, Float64s]:
    """Seek weights that fire on rows of positive gain and not on the others; if `strict`, on none of the others.

    Args:
        x: (rows, bits). Each input as 0 or 1.
        gains: (rows,).
        start: (bits,). The first weights: +1, -1, or 0 for no connection.
        temperature: The width of the sigmoid, in matches.

    Returns:
        The best weights met on the way, and those at which the search ended.
    """
    prices = prices._replace(fan_ins=prices.fan_ins[: MOST_INPUTS + 1])
    if np.count_nonzero(start) >= len(prices.fan_ins):
        return start, start
    reach, penalty = (int(_STRICT_REACH * temperature), _STRICT_PENALTY) if strict else (0, 1.0)
    return _climb(x, gains, start, _curves(temperature, strict), reach, penalty, prices)
