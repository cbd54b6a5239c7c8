"""Weighted softmax cross-entropy, and how it changes when one unit does.

A row's loss is ``weight * (log sum(exp(logits)) - logits[label])``, where ``logits = scale * scores``.
"""

import numpy as np

from ..support.arrays import Float32s, Float64s, Indices, Integers
from ..support.simd import (
    LANES,
    Vector,
    aligned,
    exp,
    inlined,
    kernel,
    load,
    log,
    maximum,
    minimum,
    splat,
    store,
    subroutine,
    total,
    where,
)
from .arrays import BitSets, Minibatch, Units
from .firing import firing

_DRIFT = 32.0  # a row's odds are summed afresh once their total is this far from 1, before rounding errors can grow


@kernel
def vote_totals(columns: BitSets, units: Units) -> Float32s:
    """Each class's score without its bias: (classes, rows)."""
    classes, items = units.votes.shape[1], columns.shape[1]
    totals = aligned(classes * items * LANES, np.float32).reshape(classes, -1)
    totals.fill(0)
    for slot in range(len(units.sizes)):
        if units.sizes[slot]:
            fired = firing(columns, units.literals[slot], units.sizes[slot], units.needed[slot])
            for c in range(classes):
                vote = units.votes[slot, c]
                if vote:
                    for item in range(items):
                        place = c, LANES * item
                        store(totals, place, load(totals, place) + where(fired[item], vote, 0))
    return totals


@kernel
def row_losses(logits: Float32s, targets: Indices, weights: Float32s) -> Float32s:
    """The loss of each row of `logits` (classes, padded rows), and then zeros up to a multiple of 16."""
    losses = np.zeros(-(-len(targets) // LANES) * LANES, np.float32)
    for row in range(0, len(losses), LANES):
        highest, odds = load(logits, (0, row)), splat(0.0)
        for c in range(1, len(logits)):
            highest = maximum(highest, load(logits, (c, row)))
        for c in range(len(logits)):
            odds += exp(maximum(load(logits, (c, row)) - highest, -80.0))
        store(losses, row, log(odds) + highest)
    for row in range(len(targets)):
        losses[row] = weights[row] * (losses[row] - logits[targets[row], row])
    losses[len(targets) :] = 0
    return losses


@inlined
def _growth(extra_odds: Vector, norms: Vector) -> Vector:
    """The factor by which rows' total odds grow."""
    return maximum(extra_odds * norms + 1.0, 1e-6)


@subroutine
def row_gains(batch: Minibatch, old: BitSets, moved: Integers, steps: Float32s, gains: Float32s) -> None:
    """Set `gains` (rows,) to the loss that each row saves if a unit's new version fires in it rather than not.

    The old version fires in the rows `old`, and `logit_steps` describes the change.
    """
    odds, members, norms, weights = batch.odds, batch.members, batch.norms, batch.weights
    for item in range(len(old)):
        row, was = LANES * item, old[item]
        off = on = label_step = splat(0.0)
        for k in range(len(moved)):
            own = load(odds, (moved[k], row))
            off += own * where(was, steps[k, 5], steps[k, 4])
            on += own * where(was, steps[k, 7], steps[k, 6])
            label_step = where(members[moved[k], item], steps[k, 2] - steps[k, 0], label_step)
        norm = load(norms, row)
        store(gains, row, (label_step - log(_growth(on, norm) / _growth(off, norm))) * load(weights, row))


@subroutine
def logit_steps(old_votes: Integers, new_votes: Integers, shifts: Float64s, scale: float) -> tuple[Integers, Float32s]:
    """The classes that a change moves, and for each (moved, 8): the step in its logit, then ``exp(step) - 1``, for rows
    in which neither version of the unit fires, only the old, only the new, and both.
    """
    moved, steps, count = np.empty(len(shifts), np.int64), np.empty((len(shifts), 8), np.float32), 0
    for c in range(len(shifts)):
        if old_votes[c] or new_votes[c] or shifts[c]:
            for case in range(4):
                step = scale * (shifts[c] - (case & 1) * old_votes[c] + (case >> 1) * new_votes[c])
                steps[count, case], steps[count, 4 + case] = step, np.exp(step) - 1
            moved[count] = c
            count += 1
    return moved[:count], steps


@inlined
def _by_case(old: int, new: int, table: Float32s, k: int, first: int) -> Vector:
    if_new = where(old, table[k, first + 3], table[k, first + 2])
    return where(new, if_new, where(old, table[k, first + 1], table[k, first]))


@subroutine
def added_loss(batch: Minibatch, old: BitSets, new: BitSets, moved: Integers, steps: Float32s) -> tuple[float, float]:
    """The loss added by a change that `logit_steps` describes, and its standard error if the rows are a sample."""
    odds, members, norms, weights = batch.odds, batch.members, batch.norms, batch.weights
    added = squares = splat(0.0)
    for item in range(len(old)):
        row, was, now = LANES * item, old[item], new[item]
        extra = label_step = splat(0.0)
        for k in range(len(moved)):
            extra += load(odds, (moved[k], row)) * _by_case(was, now, steps, k, 4)
            label_step = where(members[moved[k], item], _by_case(was, now, steps, k, 0), label_step)
        loss = (log(_growth(extra, load(norms, row))) - label_step) * load(weights, row)
        added, squares = added + loss, squares + loss * loss
    return total(added), np.sqrt(total(squares))


@subroutine
def apply_change(batch: Minibatch, old: BitSets, new: BitSets, moved: Integers, steps: Float32s) -> None:
    """Bring the odds and norms up to date with a change that `logit_steps` describes."""
    odds, norms = batch.odds, batch.norms
    for item in range(len(old)):
        row, extra = LANES * item, splat(0.0)
        for k in range(len(moved)):
            before = load(odds, (moved[k], row))
            after = maximum(before * (_by_case(old[item], new[item], steps, k, 4) + 1.0), 1e-20)
            store(odds, (moved[k], row), after)
            extra += after - before
        norm = load(norms, row)
        norm /= _growth(extra, norm)
        if (norm > _DRIFT) | (splat(1 / _DRIFT) > norm):
            summed, norm = splat(0.0), splat(1.0)
            for c in range(len(odds)):
                summed += load(odds, (c, row))
            for c in range(len(odds)):
                store(odds, (c, row), maximum(load(odds, (c, row)) / summed, 1e-20))
        store(norms, row, norm)


@subroutine
def summarise(batch: Minibatch, fired: BitSets, c: int, out: Float64s) -> None:
    """Model the loss as a function of a step t in class c's logit, for rows where a unit is off (0) and on (1).

    With p the class's probability, rows with p < 1/2 are treated as n1 equal rows at p = q1, and the others as n2
    equal rows at p = 1 - q2, chosen to give the true gradient and curvature. The added loss is then
    ``a t + n1 log(1 + q1 (e^t - 1)) + n2 log(1 + q2 (e^-t - 1))``. `out` (2, 5) gets a, n1, q1, n2 and q2.
    """
    odds, members, norms, weights = batch.odds, batch.members, batch.norms, batch.weights
    for state in range(2):
        slope = low = low_squares = high = high_squares = splat(0.0)
        for item in range(len(fired)):
            row = LANES * item
            weight = where(fired[item] ^ (state - 1), load(weights, row), 0)
            p = minimum(load(odds, (c, row)) * load(norms, row), 1.0)
            likely, q = p > 0.5, minimum(p, splat(1.0) - p)
            first = weight * q
            second = first * q
            slope += where(likely, weight, 0) - where(members[c, item], weight, 0)
            low, low_squares = where(likely, low, low + first), where(likely, low_squares, low_squares + second)
            high, high_squares = where(likely, high + first, high), where(likely, high_squares + second, high_squares)
        out[state, 0] = total(slope)
        out[state, 2] = (total(low_squares) + 1e-9) / (total(low) + 1e-6)
        out[state, 4] = (total(high_squares) + 1e-9) / (total(high) + 1e-6)
        out[state, 1], out[state, 3] = total(low) / out[state, 2], total(high) / out[state, 4]


@subroutine
def best_shift(summary: Float64s, extra: int, scale: float, whole: bool, down: float, up: float) -> tuple[float, float]:
    """The shift of a class's bias, from `-down` to `up`, that best goes with `extra` more votes from the summarised
    unit, by Newton's method; and the loss that the two add.
    """
    shift, added, on_lift = -extra / 2, 0.0, np.exp(scale * extra)
    for _ in range(3):
        gradient, curvature, lift = 0.0, 1e-9, np.exp(scale * shift)
        for state in range(2):
            n1, q1, n2, q2 = summary[state, 1], summary[state, 2], summary[state, 3], summary[state, 4]
            low, high = q1 * lift / (1 + q1 * (lift - 1)), q2 / (lift + q2 * (1 - lift))
            gradient += summary[state, 0] + n1 * low - n2 * high
            curvature += n1 * low * (1 - low) + n2 * high * (1 - high)
            lift *= on_lift
        shift -= min(max(gradient / curvature, -1.0), 1.0) / scale
    shift = min(max(np.rint(shift) if whole else shift, -down), up)
    for state in range(2):
        step = scale * (shift + state * extra)
        lift = np.exp(step)
        added += summary[state, 0] * step + summary[state, 1] * np.log(1 + summary[state, 2] * (lift - 1))
        added += summary[state, 3] * np.log(1 + summary[state, 4] * (1 / lift - 1))
    return shift, added


@kernel
def probabilities(votes: Float32s, offsets: Float32s, scale: float) -> Float32s:
    """``softmax(scale * (votes + offsets))`` over the classes of `votes` (classes, rows), padded rows included."""
    result = aligned(votes.size, np.float32).reshape(votes.shape)
    for row in range(0, votes.shape[1], LANES):
        highest, summed = splat(-1e30), splat(0.0)
        for c in range(len(votes)):
            highest = maximum(highest, load(votes, (c, row)) + offsets[c])
        for c in range(len(votes)):
            odds = exp(maximum((load(votes, (c, row)) + offsets[c] - highest) * scale, -40.0))
            store(result, (c, row), odds)
            summed += odds
        norm = splat(1.0) / summed
        for c in range(len(votes)):
            store(result, (c, row), load(result, (c, row)) * norm)
    return result


@kernel
def newton_steps(
    votes: Float32s, offsets: Float32s, odds: Float32s, members: BitSets, weights: Float32s
) -> tuple[Float64s, float]:
    """Minus the gradient of the loss over its curvature: in each class's logit (classes,), and in the scale."""
    classes = len(votes)
    steps = np.empty(classes)
    for c in range(classes):
        slope = curvature = splat(0.0)
        for item in range(members.shape[1]):
            p, weight = load(odds, (c, LANES * item)), load(weights, LANES * item)
            slope += where(members[c, item], weight, 0) - weight * p
            curvature += weight * (p - p * p)
        steps[c] = total(slope) / (total(curvature) + 1)
    slope = curvature = splat(0.0)
    for item in range(members.shape[1]):
        row = LANES * item
        mean = own = variance = splat(0.0)
        for c in range(classes):
            mean += load(odds, (c, row)) * (load(votes, (c, row)) + offsets[c])
        for c in range(classes):
            lead = load(votes, (c, row)) + offsets[c] - mean
            own, variance = where(members[c, item], lead, own), variance + load(odds, (c, row)) * lead * lead
        slope, curvature = slope + own * load(weights, row), curvature + variance * load(weights, row)
    return steps, total(slope) / (total(curvature) + 1e-6)
