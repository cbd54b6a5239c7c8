"""The rows as units see them: which input bits there are, and each row's value on them."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..model import Bit, Unit
from ..model.evaluator import encode, real_inputs
from ..support.arrays import Flags, Float64s, Indices, Ports, Words
from ..support.bitwise import popcount
from ..support.errors import InputError
from ..support.simd import kernel
from ..trainers.cuts import candidate_bits, roundest
from ..trainers.options import TrainOptions

_WANTED_BITS = 256  # shared among the columns
_MOST_CUTS = 15  # of one column, before refining
_MOST_REAL_CELLS = 10**8  # rows times inputs, held as float64
_MOST_REFINING_CELLS = 2 * 10**8  # rows times added cuts
_CLASHES_A_CUT = 256  # pairs of clashing rows on which each added cut is chosen


@kernel
def _add_mismatches(words: Words, pattern: Words, mask: Words, counts: NDArray[np.int32]) -> None:
    """Add to each row's count the bits under `mask` in which it differs from `pattern`.

    `words` has shape (words, rows), `pattern` and `mask` (words,), and `counts` (rows,).
    """
    for w in range(len(mask)):
        if mask[w]:
            word, wanted, read = words[w], pattern[w], mask[w]
            for r in range(len(counts)):
                counts[r] += np.int32(popcount((word[r] ^ wanted) & read))


def _pack(flags: Flags) -> Words:
    """Up to 64 flags a word along the last axis."""
    packed = np.zeros((*flags.shape[:-1], 8 * max(1, -(-flags.shape[-1] // 64))), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def _packed_bits(bits: tuple[Bit, ...], ports: Ports) -> Words:
    """One row for each 64 bits, one column for each row of `ports`."""
    return np.stack([_pack(encode(bits[at : at + 64], ports).T)[:, 0] for at in range(0, max(len(bits), 1), 64)])


def _group_numbers(rows: NDArray[Any]) -> Indices:
    """A number for each row, the same for equal rows."""
    whole = np.ascontiguousarray(rows).view(np.dtype((np.void, rows.shape[1] * rows.itemsize)))
    return np.unique(whole[:, 0], return_inverse=True)[1]


def row_weights_of(data: Dataset) -> Float64s:
    """Row weights with a mean of one."""
    return np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()


def _majorities(groups: Indices, targets: Indices, row_weights: Float64s) -> tuple[Indices, Float64s]:
    """One row of each group's heaviest class, in table order, and the weight of that class in the group."""
    _, first, kind = np.unique(groups * (targets.max() + 1) + targets, return_index=True, return_inverse=True)
    totals = np.bincount(kind, row_weights).astype(np.float64)
    order = np.lexsort((-totals, groups[first]))
    winners = order[np.diff(groups[first][order], prepend=-1) > 0]
    winners = winners[np.argsort(first[winners])]
    return first[winners], totals[winners]


def _clashes(groups: Indices, targets: Indices) -> tuple[Indices, Flags]:
    """Where neighbours in one group differ in class, and which rows lie in such groups. Groups are contiguous."""
    clashes = np.flatnonzero((groups[1:] == groups[:-1]) & (targets[1:] != targets[:-1]))
    return clashes, np.bincount(groups[clashes], minlength=groups.max(initial=0) + 1)[groups] > 0


def _refine(data: Dataset, bits: tuple[Bit, ...], options: TrainOptions) -> tuple[Bit, ...]:
    """Add cuts until rows with equal bits have one class, leaving aside rows that an equal row outvotes."""
    groups = _group_numbers(_packed_bits(bits, data.ports).T)
    rows = np.argsort(groups, kind="stable")
    rows = rows[_clashes(groups[rows], data.targets[rows])[1]]
    if not len(rows):
        return bits
    rows = rows[_majorities(_group_numbers(data.ports[rows]), data.targets[rows], row_weights_of(data)[rows])[0]]
    added: list[Bit] = []
    groups, made = groups[rows], Counter(bit.field for bit in bits)
    while True:
        clashes, mixed = _clashes(groups, data.targets[rows])
        if not len(clashes):
            return bits + tuple(added)
        clashes = clashes[:: len(clashes) // _CLASHES_A_CUT + 1]
        low, high = np.sort([data.ports[rows[clashes]], data.ports[rows[clashes + 1]]], axis=0)
        cuts = [
            Bit(field, ">=", roundest(int(low[0, field]) + 1, int(high[0, field]), data.fields[field].low))
            for field in np.flatnonzero(low[0] < high[0]).tolist()
            if options.cuts is None or made[field] < options.cuts
        ]
        if not cuts:
            raise InputError(
                f"with --cuts {options.cuts}, rows of different classes have equal input bits and cannot all be "
                "stored; raise or drop --cuts, or drop --no-prune"
            )
        if len(added) * len(data) > _MOST_REFINING_CELLS:
            raise InputError(
                f"the classes overlap so much that {len(added):,} more cuts do not tell the rows apart; "
                "drop --no-prune, or train on fewer rows"
            )
        cut = cuts[(encode(cuts, high) > encode(cuts, low)).sum(axis=1).argmax()]
        added.append(cut)
        made[cut.field] += 1
        rows, groups = rows[mixed], groups[mixed]
        above = data.ports[rows, cut.field] >= cut.value
        order = np.argsort(above, kind="stable")
        rows, groups = rows[order], np.cumsum(np.diff((2 * groups + above)[order], prepend=-1) != 0)


def choose_bits(data: Dataset, options: TrainOptions) -> tuple[Bit, ...]:
    """The inputs on offer. Without pruning, they tell apart all rows that differ in both values and class."""
    bits = candidate_bits(data, options.cuts or min(max(_WANTED_BITS // len(data.fields), 1), _MOST_CUTS))
    if not options.prune:
        bits = _refine(data, bits, options)
    if options.analogue:
        for index in sorted({bit.field for bit in bits if bit.test == ">="}):
            column = data.ports[:, index]
            centre = min(max(round(column.mean(dtype=np.float64)), int(column.min())), int(column.max()))
            bits += (Bit(index, "analogue", centre),)
    return bits


class EncodedRows:
    """Rows encoded once, for units to be tried on them. `real` units have real weights, and the others ±1."""

    def __init__(self, bits: tuple[Bit, ...], ports: Ports, real: bool) -> None:
        if real and len(bits) * len(ports) > _MOST_REAL_CELLS:
            raise InputError(
                f"real weights can store at most {_MOST_REAL_CELLS // len(bits):,} rows of {len(bits):,} inputs; "
                "drop --no-prune, or train on fewer rows"
            )
        self.bits, self.real, self._ports = bits, real, ports
        self.analogue = np.array([bit.test == "analogue" for bit in bits], np.bool_)
        self._packed_bits = _packed_bits(bits, ports)

    def __len__(self) -> int:
        return len(self._ports)

    @cached_property
    def _values(self) -> Float64s:
        return real_inputs(self.bits, self._ports)

    @cached_property
    def scales(self) -> Float64s:
        """What brings each input to unit size. A cut has 0 if its column is there as an analogue input."""
        scales = np.array([bit.test != ">=" or not self.analogue.any() for bit in self.bits], np.float64)
        if self.analogue.any():
            scales[self.analogue] = 1 / np.maximum(np.sqrt(np.square(self._values[self.analogue]).mean(axis=1)), 0.5)
        return scales

    def flags(self, rows: Indices) -> NDArray[np.uint8]:
        """Each bit of some rows, as 0 or 1, with shape (rows, bits)."""
        packed = np.ascontiguousarray(self._packed_bits.take(rows, axis=1).T).view(np.uint8)
        return np.unpackbits(packed, axis=1, count=len(self.bits), bitorder="little")

    def flag(self, bit: int, rows: Indices) -> Flags:
        """One bit of some rows."""
        return self._packed_bits[bit // 64, rows] >> np.uint64(bit % 64) & np.uint64(1) > 0

    def vectors(self, rows: Indices) -> Float64s:
        """Some rows, scaled, on the inputs whose scale is not 0."""
        if not self.real:
            return 2.0 * self.flags(rows) - 1
        used = np.flatnonzero(self.scales)
        return np.ascontiguousarray(self._values[np.ix_(used, rows)].T * self.scales[used])

    def unscaled(self, weights: Float64s) -> Float64s:
        """Weights on `vectors` as weights on every input."""
        spread = self.scales.copy()
        spread[spread > 0] *= weights
        return spread

    def weights(self, unit: Unit) -> Float64s:
        """A unit's weight on every input, 0 where it has no connection."""
        weights = np.zeros(len(self.bits))
        weights[list(unit.inputs)] = unit.weights
        return weights

    def unit(self, weights: Float64s, threshold: float) -> Unit:
        """The unit that connects the inputs whose weight is not 0."""
        used = np.flatnonzero(weights)
        if self.real:
            return Unit(tuple(used.tolist()), tuple(weights[used].tolist()), float(threshold))
        return Unit(tuple(used.tolist()), tuple(weights[used].astype(int).tolist()), int(threshold))

    def sums(self, weights: Float64s) -> NDArray[Any]:
        """Every row's weighted sum. Real sums add in the order that the software model does, so they round alike."""
        if self.real:
            return sum((weights[bit] * self._values[bit] for bit in np.flatnonzero(weights)), np.zeros(len(self)))
        counts = np.zeros(len(self), np.int32)
        _add_mismatches(self._packed_bits, _pack(weights > 0), _pack(weights != 0), counts)
        return int(np.count_nonzero(weights)) - 2 * counts

    def fires(self, unit: Unit) -> Flags:
        return self.sums(self.weights(unit)) >= unit.threshold

    def distinct(self, data: Dataset) -> tuple[Indices, Float64s]:
        """One row for each set of rows that look the same, from its heaviest class, and that class's weight."""
        seen = self._packed_bits.T
        if self.analogue.any():
            seen = np.hstack([seen, self._values[self.analogue].T.view(np.uint64)])
        return _majorities(_group_numbers(seen), data.targets, row_weights_of(data))
