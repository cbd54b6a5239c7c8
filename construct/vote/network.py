"""A voting network under construction, and one round of changes to it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from popgate.construct.dataset import Dataset
from popgate.construct.logic.area import estimate_luts
from popgate.construct.logic.comparators import encode
from popgate.construct.logic.netlist import Netlist
from popgate.construct.model import Bit, Encoder, Model, Output, Unit, Vote
from popgate.construct.runtime import in_parallel, thread_count
from popgate.construct.vote import loss, moves
from popgate.construct.vote.bitwise import gather
from popgate.construct.vote.pool import Pool, Shard, pad_rows
from popgate.construct.vote.state import Batch, K, Prices, Rules, Units

Floats = NDArray[np.float32]

_SLACK = 0.4  # how far a bias that will be rounded may pass its limit


class Round(NamedTuple):
    """What one round aims for."""

    luts: float
    heat: float
    """From 1, when setbacks are freely taken, down to 0."""
    focus: float
    """From 0, for plain likelihood, up to 1, when rows that are far wrong count for less."""
    settled: bool
    """Whether the biases are kept to whole numbers."""
    care: float = 1.0
    """Scales the number of rows that each search looks at."""


class Network:
    """Sparse units whose votes, with a bias, make each class's score; a softmax of the scores is fitted to the rows."""

    def __init__(self, data: Dataset, bits: Sequence[Bit], fan_in: int, lut_size: int, seed: int, width: int | None = None) -> None:
        """With a `width`, every score is kept within that many bits, which bounds the area of the argmax."""
        self.fields, self.classes, self.label, self.lut_size = data.fields, data.classes, data.label, lut_size
        self.fan_in = fan_in
        self.use_bits(bits)
        self.units = Units.empty(0, fan_in, len(self.classes))
        prior = np.bincount(data.targets, data.weights, len(self.classes))
        self.scale = K["scale"]
        self.biases = np.log(prior / prior.max() + 0.5 / len(data))
        self.area = 0
        self._ceiling = np.inf if width is None else 2.0**width - 1
        if width is not None:
            self.biases += self._ceiling / 2
            self._confine(_SLACK)
        self._ties = -np.arange(len(self.classes)) / len(self.classes) * K["tie"]  # the first class wins a tie
        self._rng = np.random.default_rng(seed)
        self._thrift = 0.3  # the price of a LUT, as a share of the loss for each LUT
        self._rounds = 0

    def use_bits(self, bits: Sequence[Bit]) -> None:
        """Choose among these bits from now on; they must begin with the bits used so far."""
        self.encoder = Encoder(self.fields, tuple(bits))
        net = Netlist(self.encoder.width, self.lut_size)
        self._bit_costs = np.array([net.level(literal) for literal in encode(net, self.encoder, net.inputs)], float)

    def copy(self) -> Network:
        twin = copy.copy(self)
        twin.units, twin.biases, twin._rng = copy.deepcopy((self.units, self.biases, self._rng))
        return twin

    def model(self) -> Model:
        """The network as it stands, with its weightiest units first."""
        slots, units = self._slots(), []
        for slot in slots:
            literals = sorted(self.units.literals[slot, : self.units.sizes[slot]].tolist())
            inputs, weights = tuple(lit >> 1 for lit in literals), tuple(1 - 2 * (lit & 1) for lit in literals)
            units.append(Unit.at_least(int(self.units.needed[slot]), inputs, weights))
        biases = self._whole_biases()
        outputs = tuple(
            Output(label, int(bias), tuple(Vote(int(unit), int(votes[unit])) for unit in np.flatnonzero(votes)))
            for label, bias, votes in zip(self.classes, biases - biases[0], self.units.votes[slots].T, strict=True)
        )
        return Model(self.encoder, tuple(units), "single", outputs, self.label).trimmed()

    def drop_lightest(self) -> None:
        """Remove a tenth of the units outright, those with the least votes."""
        slots = self._slots()
        dropped = slots[int(0.9 * len(slots)) :]
        self.units.sizes[dropped] = self.units.votes[dropped] = 0
        self.area = estimate_luts(self.model(), self.lut_size).total

    def _slots(self) -> NDArray[np.intp]:
        slots = np.flatnonzero(self.units.sizes)
        return slots[np.argsort(-np.abs(self.units.votes[slots]).sum(axis=1), kind="stable")]

    def readers(self) -> NDArray[np.int64]:
        """How many units read each bit."""
        prices = self._prices()
        moves.total_cost(prices, self.units)
        return prices.readers

    def _whole_biases(self) -> NDArray[np.float64]:
        """The whole numbers nearest to the biases, after the common shift that brings them closest."""
        shift = np.angle(np.exp(2j * np.pi * self.biases).sum()) / (2 * np.pi)
        return np.clip(np.rint(self.biases - shift), *self._bias_limits(0))

    def _bias_limits(self, slack: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        lowest = -np.minimum(self.units.votes, 0).sum(axis=0) - (slack if self._ceiling < np.inf else np.inf)
        return lowest, self._ceiling + slack - np.maximum(self.units.votes, 0).sum(axis=0)

    def _confine(self, slack: float) -> NDArray[np.float64]:
        """Bring the biases within their limits, and return how far each may then fall and rise."""
        lowest, highest = self._bias_limits(slack)
        self.biases = np.clip(self.biases, lowest, highest)
        return np.minimum(np.column_stack([self.biases - lowest, highest - self.biases]), 1e9)

    def _totals(self, votes: Floats) -> Floats:
        return votes + (self.biases + self._ties)[:, None].astype(np.float32)

    def _beliefs(self, votes: Floats) -> Floats:
        logits = self._totals(votes) * np.float32(self.scale)
        logits -= logits.max(axis=0)
        np.exp(np.maximum(logits, -40, out=logits), out=logits)
        logits /= logits.sum(axis=0)
        return logits

    def _batch(self, shard: Shard, aim: Round) -> tuple[Batch, Floats]:
        """A shard's rows and their votes. Of a long shard, the easy rows are thinned and the rest weighed up."""
        votes = loss.scores(shard.columns, self.units)
        beliefs = self._beliefs(votes)
        rows = np.arange(len(shard.weights))
        right = beliefs[shard.targets, rows]
        weights = shard.weights * (right + np.float32(0.01)) ** np.float32(K["q"] * aim.focus)
        packed, columns, most = shard.packed, shard.columns, K["rows"] * aim.care
        if len(rows) > most:
            chance = np.sqrt(np.maximum(1 - right, 1e-5)) * weights + np.float32(1e-20)
            for _ in range(4):
                chance = np.minimum(chance * (most / chance.sum()), 1)
            rows = np.flatnonzero(self._rng.random(len(rows), np.float32) < chance)
            weights, rows = pad_rows(weights[rows] / chance[rows]), pad_rows(rows)
            packed, columns = packed[rows], gather(packed, rows)
            votes, beliefs = votes.take(rows, axis=1), beliefs.take(rows, axis=1)
        targets = np.zeros_like(beliefs)
        targets[shard.targets[rows], np.arange(len(rows))] = weights
        return Batch(packed, columns, weights, targets, beliefs, np.ones_like(weights)), votes

    def _calibrate(self, batch: Batch, votes: Floats, aim: Round) -> None:
        """A damped Newton step on the biases, and one on the scale."""
        expected = batch.odds * batch.weights
        if not aim.settled:
            slope, curvature = (batch.targets - expected).sum(axis=1), (expected * (1 - batch.odds)).sum(axis=1)
            self.biases += 0.5 * np.clip(slope / (curvature + 1), -1, 1) / self.scale
        if aim.focus:
            totals = self._totals(votes)
            totals -= (batch.odds * totals).sum(axis=0)
            step = float((batch.targets * totals).sum() / ((expected * totals * totals).sum() + 1e-6))
            self.scale = float(np.clip(np.clip(self.scale + step, 0.8 * self.scale, 1.2 * self.scale), 0.1, max(K["cap"], 6 / self._ceiling)))

    def _prices(self) -> Prices:
        """A vote takes about one LUT6, or two LUT4, to count; a heavier one also widens its class's score."""
        scores = len(self.classes) if len(self.classes) > 2 else 1
        reach = np.abs(self.units.votes).sum() / scores
        vote = float(np.interp(np.count_nonzero(self.units.votes) / scores, [2, 10], [0.5, 1.15])) * (1 if self.lut_size > 4 else 1.7)
        readers = np.zeros(len(self._bit_costs), np.int64)
        return Prices(self._bit_costs, readers, K["conn"], vote, float(vote * K["wcost"] / (reach + 4) * (self._ceiling == np.inf or K.get("wc", 0.5))))

    def _jobs(self, cost: float, goal: float, rows: int) -> list[NDArray[np.int64]]:
        """Groups of changes to try, each a kind, a slot and a seed, with no slot twice in a group."""
        visits = int(np.clip(goal * (1 if rows < 4000 else K.get("vg", 2)), 32, K["visits"] + goal / 8))
        live = self._rng.permutation(np.flatnonzero(self.units.sizes))
        births = int(visits * (K["birth"] + 0.6 * np.clip(3 * (goal - cost) / goal, 0, 1)))
        if len(self.units.sizes) < len(live) + births:
            spare = Units.empty(births, self.fan_in, len(self.classes))
            self.units = Units(*map(np.concatenate, zip(self.units, spare, strict=True)))
        slots = {moves.BIRTH: np.flatnonzero(self.units.sizes == 0)[:births]}
        if len(live):
            slots[moves.REWIRE] = np.resize(live, visits - births)
            slots[moves.REVOTE] = np.resize(live[::-1], int(visits * K["revote"]))
        kinds = np.repeat(list(slots), [len(chosen) for chosen in slots.values()])
        jobs = np.column_stack(
            [kinds, np.concatenate(list(slots.values())), self._rng.integers(2**31, size=len(kinds))]
        )
        jobs = self._rng.permutation(jobs)
        groups = np.arange(len(jobs)) // K["jobs"]
        kept = np.sort(np.unique(groups * len(self.units.sizes) + jobs[:, 1], return_index=True)[1])
        return np.split(jobs[kept], np.flatnonzero(np.diff(groups[kept])) + 1)

    def refit(self, pool: Pool, aim: Round) -> None:
        """Try a round of new units, new inputs and new votes, and keep those that are worth their area."""
        if aim.settled:
            self.biases = self._whole_biases()
        self._rounds += 1
        batch, votes = self._batch(pool.shard(self._rounds), aim)
        self._calibrate(batch, votes, aim)
        room = self._confine(0 if aim.settled else _SLACK)
        batch.odds[:] = self._beliefs(votes)
        self.loss = -float(
            (
                batch.weights * np.log((batch.targets * batch.odds).sum(axis=0) / (batch.weights + 1e-30) + 1e-30)
            ).sum()
        )
        prices = self._prices()
        cost = moves.total_cost(prices, self.units)
        goal = aim.luts * (cost + 10) / (self.area + 10)
        rules = Rules(
            scale=self.scale,
            price=max(self._thrift * (self.loss + 0.1) / (goal + 2), K["floor"]),
            goal=goal,
            temperature=K["temp"] * aim.heat,
            sample_words=8 * max(1, int(min(K["words"] * aim.care, len(batch.weights) / 32)) // 8),
            heaviest=K["heaviest"],
            whole_biases=aim.settled,
            room=room,
            restart=K["restart"],
        )
        drafts = Units.empty(K["jobs"], self.fan_in, len(self.classes))
        shifts = np.zeros(drafts.votes.shape)
        threads = min(thread_count(), K["jobs"]) if len(batch.weights) > 4000 else 1
        for jobs in self._jobs(cost, goal, len(batch.weights)):
            draft = partial(moves.propose, batch, self.units, prices, rules, cost, jobs, drafts, shifts, threads)
            in_parallel(draft, range(threads))
            cost = moves.commit(batch, self.units, self.biases, prices, rules, cost, jobs, drafts, shifts)
        excess = np.clip((cost - goal) / (0.02 * goal + 2), -1, 1)
        self._thrift = float(np.clip(self._thrift * np.exp(0.4 * excess), 0.02, 1e4))
        self.area = estimate_luts(self.model(), self.lut_size).total
