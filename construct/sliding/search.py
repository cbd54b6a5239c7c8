"""One round's search for sliding units, on a sample of the examples that the network is least sure of."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Float32s, Float64s, Indices, Integers
from ..support.runtime import in_parallel
from ..support.simd import LANES
from ..vote.arrays import BitSets, Units
from ..vote.loss import vote_totals
from ..vote.network import VoteNetwork
from ..vote.pool import bit_sets
from ..vote.rounds import importance_sample
from .area import counter_registers, unit_luts
from .candidates import Candidates, Packed
from .climbing import LITERALS, MOST_TAPS, Stakes, Variation, climb, count, literals_of
from .settings import SearchSettings


class Found(NamedTuple):
    unit: Integers
    cuts: Integers
    """On its count, in rising order."""


def _log_softmax(logits: Float32s) -> Float32s:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


class SlidingSearch:
    """Keeps the network's input bits and logits for the sample up to date, as its sliding units change.

    `held` (bits, rows) says whether each input bit holds in each of the `rows`.
    """

    def __init__(
        self,
        network: VoteNetwork[Packed],
        rows: Packed,
        held: Flags,
        candidates: Candidates,
        settings: SearchSettings,
        register_cost: float,
    ) -> None:
        self._network, self._candidates, self._settings, self._rng = network, candidates, settings, network.rng
        self._register_cost = register_cost
        logits = self._votes(bit_sets(held), network.units)[:, : len(rows.targets)]
        logits += np.float32(network.scale) * network.offsets()[:, None]
        right = np.exp(_log_softmax(logits)[rows.targets, np.arange(len(rows.targets))])
        chosen, weights = importance_sample(network, rows, right, settings.climb_rows)
        order = self._rng.permutation(len(chosen))  # `climb` takes the first half as a sample of its own
        chosen, self._weights = chosen[order], weights[order].astype(np.float32)
        self._logits, self._targets = logits.take(chosen, 1), rows.targets[chosen]
        self._sets, self._scanned = bit_sets(held.take(chosen, 1)), candidates.scanned(rows.words.take(chosen, 2))
        self._own = self._targets * len(chosen) + np.arange(len(chosen))

    def _votes(self, sets: BitSets, units: Units) -> Float32s:
        """(classes, padded rows): the logits that some voting units add, given the input bits."""
        return np.float32(self._network.scale) * vote_totals(sets, units)

    def _losses(self, logits: Float32s) -> Float32s:
        return -self._weights * _log_softmax(logits).take(self._own)

    def _hard_rows(self, count: int) -> Indices:
        """Some rows, drawn in proportion to their loss."""
        losses = self._losses(self._logits).astype(np.float64) + 1e-9
        return self._rng.choice(len(losses), count, p=losses / losses.sum())

    def _climb(self, gains: Float32s, tap_costs: Float64s, start: Integers, seed: int) -> Found:
        """The best unit found from `start`, for `gains` (cuts, rows) as in `Stakes`."""
        network, settings, cuts = self._network, self._settings, self._candidates.cuts
        lanes = np.zeros((gains.shape[1], LANES), np.float32)
        lanes[:, : len(gains)] = gains.T
        registers = counter_registers(np.minimum(cuts, self._candidates.counted + 1 - cuts))
        costs = tap_costs, unit_luts(network.options.lut_inputs), self._register_cost * registers
        stakes = Stakes(lanes, len(gains), *(network.price * cost for cost in costs))
        bounds = np.cumsum(settings.change_shares)
        variation = Variation(settings.changes, bounds, settings.other_field_share, network.fan_in)
        unit, levels = climb(self._scanned, stakes, variation, start, seed)
        return Found(unit, cuts[levels])

    def revisit(self, sliding: Integers, k: int, bits: list[int]) -> Found:
        """A better version of ``sliding[k]``, for the voting units as they are.

        `bits` are the input bits on its count, by rising cut. An example's loss depends only on how many of those cuts
        it reaches, so each cut's gain is known exactly.
        """
        readers, rows = self._network.readers_of(bits), len(self._targets)
        others, losses = self._logits - self._votes(self._sets, readers)[:, :rows], []
        for reached in range(len(bits) + 1):
            self._sets[bits[:reached]], self._sets[bits[reached:]] = 0xFFFF, 0
            losses.append(self._losses(others + self._votes(self._sets, readers)[:, :rows]))
        tap_costs = self._candidates.tap_costs(literals_of(np.delete(sliding, k, 0)), self._register_cost)
        found = self._climb(-np.diff(losses, axis=0), tap_costs, sliding[k], int(self._rng.integers(2**31)))
        self._sets[bits] = bit_sets(count(self._scanned, found.unit[None]) >= found.cuts[:, None])[: len(bits)]
        self._logits = others + self._votes(self._sets, readers)[:, :rows]
        return found

    def propose(self, sliding: Integers, proposals: int) -> list[Found]:
        """New units, each with one cut that would help the class of a hard example, perhaps against its rival."""
        network, settings, rng, jobs = self._network, self._settings, self._rng, []
        tap_costs = self._candidates.tap_costs(literals_of(sliding), self._register_cost)
        for row in self._hard_rows(proposals).tolist():
            step, label = np.zeros((len(network.classes), 1), np.float32), self._targets[row]
            step[label] = 1
            if rng.integers(2) and len(step) > 2:
                step[np.argmax(np.where(step[:, 0], -np.inf, self._logits[:, row]))] = -1
            step *= rng.choice([-1, 1]) * network.scale * settings.trial_vote
            start = np.zeros(LITERALS + MOST_TAPS, np.int64)
            start[: LITERALS + 1] = 1, 1, self._candidates.random_literal(rng)
            if len(sliding) and rng.random() < settings.variant_share:
                start = sliding[rng.integers(len(sliding))]
            jobs.append((step, np.float32(rng.uniform(*settings.holding_shares)), start, int(rng.integers(2**31))))

        def search(job: tuple[Float32s, np.float32, Integers, int]) -> Found:
            step, centre, start, seed = job
            gains = self._losses(self._logits - centre * step) - self._losses(self._logits + (1 - centre) * step)
            return self._climb(gains[None], tap_costs, start, seed)

        return in_parallel(search, jobs)

    def other_cuts(self, sliding: Integers) -> list[set[int]]:
        """For each unit, cuts that lie just above or below its count in some hard examples."""
        candidates, words = self._candidates, self._scanned.words
        counts = count(candidates.scanned(words.take(self._hard_rows(self._settings.other_cuts), 2)), sliding)
        levels = candidates.levels[counts] + self._rng.integers(2, size=counts.shape)
        return list(map(set, candidates.cuts[np.clip(levels, 1, len(candidates.cuts) - 1)].tolist()))
