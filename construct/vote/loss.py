"""Softmax cross-entropy, and how it answers to a change in one unit."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from popgate.construct.vote.bitwise import fires, kernel

f32 = np.float32


@intrinsic
def _float_bits(context: Any, value: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(types.int32))

    return types.int32(types.float32), cast


@intrinsic
def _from_bits(context: Any, value: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(types.float32))

    return types.float32(types.int32), cast


@kernel
def _log(value: Any) -> Any:
    """The logarithm to single precision, in a form that vectorises as the library's does not."""
    bits = _float_bits(max(value, f32(1e-30)))
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    mantissa = _from_bits(np.int32(bits - (exponent << 23)))
    z = (mantissa - f32(1)) / (mantissa + f32(1))
    square = z * z
    return f32(exponent) * f32(0.69314718) + z * (f32(2) + square * (f32(2 / 3) + square * f32(0.41)))


@kernel
def scores(columns: Any, units: Any) -> Any:
    """Each class's votes, one row a class."""
    totals = np.zeros((units.votes.shape[1], 64 * columns.shape[2]), np.float32)
    for slot in range(len(units.sizes)):
        if units.sizes[slot]:
            fired = fires(columns, units.literals[slot], units.sizes[slot], units.needed[slot])
            for c in range(len(totals)):
                if units.votes[slot, c]:
                    total, vote = totals[c], f32(units.votes[slot, c])
                    for r in range(len(fired)):
                        total[r] += vote * f32(fired[r])
    return totals


@kernel
def row_gains(batch: Any, fired: Any, votes: Any, lead: float, scale: float) -> Any:
    """The loss that each row saves if a unit fires in it rather than not.

    The unit now fires as in `fired`, and the biases are to give up `lead` times its votes.
    """
    rows = len(fired)
    off, on, gains = np.ones(rows, np.float32), np.ones(rows, np.float32), np.zeros(rows, np.float32)
    for c in range(len(votes)):
        if votes[c]:
            step = scale * votes[c]
            idle, active, lift = f32(np.exp(-lead * step)), f32(np.exp(-(1 + lead) * step)), f32(np.exp(step))
            belief, target = batch.beliefs[c], batch.targets[c]
            for r in range(rows):
                factor = active if fired[r] else idle
                off[r] += belief[r] * (factor - f32(1))
                on[r] += belief[r] * (factor * lift - f32(1))
                gains[r] += f32(step) * target[r]
    weights = batch.weights
    for r in range(rows):
        gains[r] -= weights[r] * _log(max(on[r], f32(1e-7)) / max(off[r], f32(1e-7)))
    return gains


@kernel
def change(
    batch: Any, old: Any, new: Any, old_votes: Any, new_votes: Any, shifts: Any, scale: float, limit: float
) -> bool:
    """Swap one unit's firing and votes and shift the biases, if that adds less than `limit` to the loss."""
    rows, classes = len(old), len(shifts)
    total, saved = np.ones(rows, np.float32), np.zeros(rows, np.float32)
    factors = np.ones((classes, 3), np.float32)
    for c in range(classes):
        if old_votes[c] or new_votes[c] or shifts[c]:
            base, gone, come = f32(scale * shifts[c]), f32(-scale * old_votes[c]), f32(scale * new_votes[c])
            factors[c, 0], factors[c, 1], factors[c, 2] = always, if_old, if_new = (
                np.exp(base),
                np.exp(gone),
                np.exp(come),
            )
            belief, target = batch.beliefs[c], batch.targets[c]
            for r in range(rows):
                factor = always * (if_old if old[r] else f32(1)) * (if_new if new[r] else f32(1))
                total[r] += belief[r] * (factor - f32(1))
                saved[r] += target[r] * (base + gone * f32(old[r]) + come * f32(new[r]))
    added, weights = f32(0), batch.weights
    for r in range(rows):
        added += weights[r] * _log(max(total[r], f32(1e-7))) - saved[r]
    if added >= limit:
        return False
    for r in range(rows):
        total[r] = 0
    for c in range(classes):
        belief, always, if_old, if_new = batch.beliefs[c], factors[c, 0], factors[c, 1], factors[c, 2]
        for r in range(rows):
            factor = always * (if_old if old[r] else f32(1)) * (if_new if new[r] else f32(1))
            belief[r] = max(belief[r] * factor, f32(1e-20))
            total[r] += belief[r]
    for r in range(rows):
        total[r] = f32(1) / total[r]
    for c in range(classes):
        belief = batch.beliefs[c]
        for r in range(rows):
            belief[r] *= total[r]
    return True


@kernel
def summarise(batch: Any, fired: Any, c: int, cells: Any) -> None:
    """Describe how the loss answers to class `c`'s logit, apart for the rows where a unit is off and on.

    Rows that lean against the class and rows that lean towards it are each treated as so many equal rows with
    their mean doubt and curvature. A cell holds its slope, then that count and doubt for either leaning.
    """
    belief, target, weights = batch.beliefs[c], batch.targets[c], batch.weights
    for state in range(2):
        slope = against = against_squared = towards = towards_squared = f32(0)
        for r in range(len(fired)):
            inside, p = f32(fired[r] == state), belief[r]
            weight = inside * weights[r]
            low, high = p if p < f32(0.5) else f32(0), f32(0) if p < f32(0.5) else f32(1) - p
            slope += (f32(0) if p < f32(0.5) else weight) - inside * target[r]
            against += weight * low
            against_squared += weight * low * low
            towards += weight * high
            towards_squared += weight * high * high
        low_doubt, high_doubt = (against_squared + 1e-9) / (against + 1e-6), (towards_squared + 1e-9) / (towards + 1e-6)
        cell = cells[state]
        cell[0], cell[1], cell[2], cell[3], cell[4] = (
            slope,
            against / low_doubt,
            low_doubt,
            towards / high_doubt,
            high_doubt,
        )


@kernel
def _response(cell: Any, step: float) -> tuple[float, float, float]:
    """The loss added by moving a cell's logit, and its first two derivatives."""
    lift = np.exp(step)
    up, down = 1 + cell[2] * (lift - 1), 1 + cell[4] * (1 / lift - 1)
    low, high = cell[2] * lift / up, cell[4] / lift / down
    loss = cell[0] * step + cell[1] * np.log(up) + cell[3] * np.log(down)
    return loss, cell[0] + cell[1] * low - cell[3] * high, cell[1] * low * (1 - low) + cell[3] * high * (1 - high)


@kernel
def best_shift(cells: Any, extra: int, scale: float, whole: bool) -> tuple[float, float]:
    """The bias shift that best goes with `extra` more votes from the summarised unit, and the loss that both add."""
    shift = -extra / 2
    for _ in range(3):
        off, on = _response(cells[0], scale * shift), _response(cells[1], scale * (shift + extra))
        shift -= min(max((off[1] + on[1]) / (off[2] + on[2] + 1e-9), -1.0), 1.0) / scale
    if whole:
        shift = np.rint(shift)
    return shift, _response(cells[0], scale * shift)[0] + _response(cells[1], scale * (shift + extra))[0]
