"""One round's search for sliding units, on a sample of the windows that the network is least sure of."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Float32s, Float64s, Integers
from ..support.runtime import in_parallel
from ..support.simd import LANES
from ..vote.rounds import importance_sample
from .area import counter_registers, unit_luts
from .climbing import LITERALS, MOST_TAPS, Goal, climb, count
from .packing import Packed

if TYPE_CHECKING:
    from .network import SignalNetwork

Found = tuple[Integers, Integers]
"""A sliding unit, and the cuts on its count in rising order."""

_CENTRES = 0.2, 0.8  # the range of the share of windows in which a new cut is expected to hold


def _log_softmax(logits: Float32s) -> Float32s:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


class Search:
    """Keeps the network's input bits and logits for the sample up to date, as its sliding units change."""

    def __init__(self, network: SignalNetwork, rows: Packed) -> None:
        self._network, self._settings, self._rng = network, network.signal_settings, network.rng
        held, scale = network.held(rows), np.float32(network.scale)
        logits = self._votes(held, np.flatnonzero(network.units.sizes)) + scale * network.offsets()[:, None]
        right = np.exp(_log_softmax(logits)[rows.targets, np.arange(len(rows.targets))])
        chosen, weights = importance_sample(network, rows, right, self._settings.climb_rows)
        order = self._rng.permutation(len(chosen))  # `climb` takes the first half as a sample of its own
        chosen, self._weights = chosen[order], weights[order].astype(np.float32)
        self._held, self._logits, self._targets = held.take(chosen, 1), logits.take(chosen, 1), rows.targets[chosen]
        self._windows = network.candidates.windows(rows.words.take(chosen, 2))
        self._own = self._targets * len(chosen) + np.arange(len(chosen))

    def _votes(self, held: NDArray[np.bool_], slots: NDArray[np.intp]) -> Float32s:
        """(classes, rows): the logits that the voting units in some `slots` add, given the input bits."""
        units, logits = self._network.units, np.zeros((len(self._network.classes), held.shape[1]), np.int16)
        for slot in slots.tolist():
            matches = np.zeros(held.shape[1], np.uint8)
            for literal in units.literals[slot, : units.sizes[slot]].tolist():
                matches += (~held[literal >> 1] if literal & 1 else held[literal >> 1]).view(np.uint8)
            fired = (matches >= int(units.needed[slot])).view(np.int8)
            for c in np.flatnonzero(units.votes[slot]).tolist():
                logits[c] += int(units.votes[slot, c]) * fired
        return np.float32(self._network.scale) * logits

    def _losses(self, logits: Float32s) -> Float32s:
        return -self._weights * _log_softmax(logits).take(self._own)

    def _hard_rows(self, count: int) -> NDArray[np.intp]:
        """Some rows, drawn in proportion to their loss."""
        losses = self._losses(self._logits).astype(np.float64) + 1e-9
        return self._rng.choice(len(losses), count, p=losses / losses.sum())

    def _climb(self, gains: Float32s, tap_costs: Float64s, start: Integers, seed: int) -> Found:
        """The best unit found from `start`, for `gains` (cuts, rows) as in a `Goal`."""
        network, cuts = self._network, self._network.candidates.cuts
        lanes = np.zeros((gains.shape[1], LANES), np.float32)
        lanes[:, : len(gains)] = gains.T
        registers = counter_registers(np.minimum(cuts, network.candidates.window.counted + 1 - cuts))
        costs = tap_costs, unit_luts(network.options.lut_inputs), network.register_cost * registers
        tap_fees, unit_fees, level_fees = (network.price * cost for cost in costs)
        goal = Goal(lanes, len(gains), tap_fees, unit_fees, level_fees, network.fan_in)
        unit, levels = climb(self._windows, goal, start, self._settings.changes, seed)
        return unit, cuts[levels]

    def revisit(self, unit: Integers, bits: list[int], readers: NDArray[np.intp], tap_costs: Float64s) -> Found:
        """A better version of a unit in use, for the voting units as they are.

        `bits` are the input bits on its count, by rising cut, and `readers` the slots of the voting units that read
        them. A window's loss depends only on how many of those cuts it reaches, so each cut's gain is known exactly.
        """
        others, losses = self._logits - self._votes(self._held, readers), []
        for reached in range(len(bits) + 1):
            self._held[bits] = (np.arange(len(bits)) < reached)[:, None]
            losses.append(self._losses(others + self._votes(self._held, readers)))
        unit, cuts = self._climb(-np.diff(losses, axis=0), tap_costs, unit, int(self._rng.integers(2**31)))
        self._held[bits] = count(self._windows, unit[None]) >= cuts[:, None]
        self._logits = others + self._votes(self._held, readers)
        return unit, cuts

    def propose(self, proposals: int, tap_costs: Float64s) -> list[Found]:
        """New units, each with one cut that would help the class of a hard window, perhaps against its rival."""
        network, rng, jobs = self._network, self._rng, []
        for row in self._hard_rows(proposals).tolist():
            step, label = np.zeros((len(network.classes), 1), np.float32), self._targets[row]
            rival = np.argmax(np.where(np.arange(len(step)) == label, -np.inf, self._logits[:, row]))
            step[label], step[rival] = 1, -rng.integers(2) * (len(step) > 2)
            step *= rng.choice([-1, 1]) * network.scale * self._settings.trial_vote
            start = np.zeros(LITERALS + MOST_TAPS, np.int64)
            start[: LITERALS + 1] = 1, 1, network.candidates.random_literal(rng)
            if len(network.sliding) and rng.random() < self._settings.variant_share:
                start = network.sliding[rng.integers(len(network.sliding))]
            jobs.append((step, np.float32(rng.uniform(*_CENTRES)), start, int(rng.integers(2**31))))

        def search(job: tuple[Float32s, np.float32, Integers, int]) -> Found:
            step, centre, start, seed = job
            gains = self._losses(self._logits - centre * step) - self._losses(self._logits + (1 - centre) * step)
            return self._climb(gains[None], tap_costs, start, seed)

        return in_parallel(search, jobs)

    def other_cuts(self, sliding: Integers) -> list[set[int]]:
        """For each unit, cuts that lie just above or below its count in some hard windows."""
        candidates, words = self._network.candidates, self._windows.words
        counts = count(candidates.windows(words.take(self._hard_rows(self._settings.other_cuts), 2)), sliding)
        levels = candidates.levels[counts] + self._rng.integers(2, size=counts.shape)
        return list(map(set, candidates.cuts[np.clip(levels, 1, len(candidates.cuts) - 1)].tolist()))
