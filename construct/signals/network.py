"""A voting network whose input bits are cuts on the counts of sliding units, which it searches for as it grows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..dataset import Dataset
from ..logic.area import planned_luts, planned_registers
from ..logic.plan import plan
from ..model import Bit, Encoder, Field, Model, Tap, Unit
from ..options import TrainOptions
from ..runtime import in_parallel
from ..vote.arrays import Costs, Floats, Integers
from ..vote.network import VoteNetwork
from ..vote.pool import Shard, blank_sets, shard_of
from ..vote.rounds import importance_sample
from ..vote.settings import Settings
from ..vote.simd import LANES
from .candidates import Candidates
from .climbing import LITERALS, MOST_TAPS, NEEDED, SIZE, Goal, Windows, climb, count
from .packing import Packed
from .settings import SignalSettings

_OTHER_CUTS = 10  # offered on a count in use, at quantiles of the windows that the network gets wrong
_CUT_LUTS = 1.4  # of a flag on a counter
_CONTROL = 25.0, 16.0  # about the LUTs and registers of the control and the argmax, until they are measured


class SignalNetwork(VoteNetwork):
    """Field k of the encoder is the count of `sliding[k]`. Each round offers new sliding units and new cuts."""

    def __init__(
        self,
        data: Dataset,
        candidates: Candidates,
        fan_in: int,
        options: TrainOptions,
        settings: Settings,
        signal_settings: SignalSettings,
    ) -> None:
        self.candidates, self.signal_settings = candidates, signal_settings
        self.sliding = np.zeros((0, LITERALS + MOST_TAPS), np.int64)
        """One row for each unit, as `climbing` has them. It is replaced and never changed, as copies share it."""
        self.register_cost = signal_settings.register_cost
        """What a register is charged, in LUTs. It is steered so that the budget is used up by both alike."""
        self._fixed_cost, self._errors = 0.0, np.array(_CONTROL)
        super().__init__(data, (), fan_in, options, settings)

    def _windows(self, words: NDArray[np.uint64]) -> Windows:
        found = self.candidates
        return Windows(words, found.masks, found.fields, found.levels, found.window.lead_in)

    def _held(self, rows: Packed) -> NDArray[np.bool_]:
        """(bits, rows): whether each input bit holds."""
        counts = count(self._windows(rows.words), self.sliding).astype(np.uint16)
        held = np.empty((len(self.encoder.bits), len(rows.targets)), np.bool_)
        for out, bit in zip(held, self.encoder.bits, strict=True):
            np.greater_equal(counts[bit.field], bit.value, out=out)
        return held

    def inputs(self, rows: Any) -> Shard:
        packed, sets = (
            np.packbits(self._held(rows), axis=1, bitorder="little"),
            blank_sets(len(self.encoder.bits), len(rows.targets)),
        )
        sets[: len(packed), : packed.shape[1]] = packed
        return shard_of(sets, rows.targets, rows.weights)

    def _literals(self, without: Any = ()) -> Integers:
        """The literals of the sliding units, all in one array."""
        used = np.arange(MOST_TAPS) < self.sliding[:, [SIZE]]
        return self.sliding[:, LITERALS:][used & ~np.isin(np.arange(len(used)), without)[:, None]]

    def _set(self, sliding: Integers, bits: list[Bit]) -> None:
        width = self.candidates.window.counted.bit_length()
        fields = tuple(Field(f"count{k}", "integer", width) for k in range(max(len(sliding), 1)))
        self.sliding, self.encoder = sliding, Encoder(fields, tuple(bits))

    def _drop_unread(self) -> None:
        self.offer(())
        read = np.unique(self.units.literals[self._inputs()] >> 1)
        bits = [self.encoder.bits[bit] for bit in read]
        kept = sorted({bit.field for bit in bits})
        self._set(self.sliding[kept], [Bit(kept.index(bit.field), ">=", bit.value) for bit in bits])

    def _logits(self, held: NDArray[np.bool_], slots: NDArray[np.intp]) -> Floats:
        """(classes, rows): what the voting units in some `slots` add."""
        literals, used = self.units.literals[slots], self._inputs()[slots]
        holds = (held[(literals >> 1) * used] ^ (literals & 1).astype(np.bool_)[..., None]) & used[..., None]
        fired = holds.sum(axis=1, dtype=np.uint8) >= self.units.needed[slots, None]
        return np.float32(self.scale) * (self.units.votes[slots].T.astype(np.float32) @ fired.astype(np.float32))

    def explore(self, rows: Any, searches: float) -> None:
        """Improve some of the sliding units in use, and offer new ones."""
        self._drop_unread()
        settings, rng, held = self.signal_settings, self.rng, self._held(rows)
        logits = self._logits(held, np.flatnonzero(self.units.sizes)) + np.float32(self.scale) * self.offsets()[:, None]
        right = np.exp(_log_softmax(logits)[rows.targets, np.arange(len(rows.targets))])
        chosen, weights = importance_sample(self, rows, right, settings.climb_rows, self.settings.focal_power)
        order = rng.permutation(len(chosen))
        chosen, weights = chosen[order], weights[order].astype(np.float32)
        search = _Search(self, rows.words.take(chosen, axis=2), rows.targets[chosen], weights)
        search.held, search.logits = held[:, chosen], logits[:, chosen]
        for k in rng.permutation(len(self.sliding))[: round(settings.revisits * searches)].tolist():
            self._revisit(search, k)
        self._offer_new(search, round(settings.proposals * searches))

    def _revisit(self, search: _Search, k: int) -> None:
        """Search for a better sliding unit k, and better cuts on its count, for the voting units as they are."""
        bits = list(self.encoder.bits)
        own = sorted((index for index, bit in enumerate(bits) if bit.field == k), key=lambda index: bits[index].value)
        if len(own) > LANES:
            return
        readers = np.flatnonzero((np.isin(self.units.literals >> 1, own) & self._inputs()).any(axis=1))
        others, losses = search.logits - self._logits(search.held, readers), []
        for reached in range(len(own) + 1):
            search.held[own] = (np.arange(len(own)) < reached)[:, None]
            losses.append(search.losses(others + self._logits(search.held, readers)))
        fees = self.candidates.fees(self._literals(without=k), self.register_cost)
        unit, cuts = search.climb(-np.diff(losses, axis=0), fees, self.sliding[k], int(self.rng.integers(2**31)))
        search.held[own] = count(search.windows, unit[None]) >= cuts[:, None]
        search.logits = others + self._logits(search.held, readers)
        for index, cut in zip(own, cuts.tolist(), strict=True):
            bits[index] = Bit(k, ">=", cut)
        self.sliding = np.vstack([self.sliding[:k], unit, self.sliding[k + 1 :]])
        self.encoder = Encoder(self.encoder.fields, tuple(bits))

    def _offer_new(self, search: _Search, proposals: int) -> None:
        """Offer sliding units that would help a class against its rival, and further cuts on half of those in use.

        The cuts in use on the other half share their counter's cost, so that a counter which is not worth it goes.
        """
        rng, candidates, old, literals = self.rng, self.candidates, len(self.sliding), self._literals()
        fees, losses = candidates.fees(literals, self.register_cost), search.losses(search.logits)
        jobs = []
        for row in rng.choice(len(losses), proposals, p=(losses + 1e-9) / (losses + 1e-9).sum()).tolist():
            step, label = np.zeros((len(self.classes), 1), np.float32), search.targets[row]
            rival = np.argmax(np.where(np.arange(len(step)) == label, -np.inf, search.logits[:, row]))
            step[label], step[rival] = 1, -rng.integers(2) * (len(step) > 2)
            step *= rng.choice([-1, 1]) * self.scale * self.signal_settings.new_share
            start = np.zeros(LITERALS + MOST_TAPS, np.int64)
            start[: LITERALS + 1] = 1, 1, 2 * (candidates.window.lead_in + 1) * rng.integers(len(candidates.fields))
            start[LITERALS] += rng.integers(2)
            start = self.sliding[rng.integers(old)] if old and rng.random() < 0.3 else start
            jobs.append((step, np.float32(rng.uniform(0.2, 0.8)), start, int(rng.integers(2**31))))

        def propose(job: tuple[Floats, np.float32, Integers, int]) -> tuple[Integers, Integers]:
            step, share, start, seed = job
            gains = search.losses(search.logits - share * step) - search.losses(search.logits + (1 - share) * step)
            return search.climb(gains[None], fees, start, seed)

        found, bits = in_parallel(propose, jobs), list(self.encoder.bits)
        sliding = np.vstack([self.sliding, *(unit for unit, _ in found)])
        offers = [Bit(old + k, ">=", int(cuts[0])) for k, (_, cuts) in enumerate(found)]
        prices, shared = np.array([1, self.register_cost]), candidates.area(literals)
        areas = self._counter_areas(sliding, bits + offers)
        for area, (unit, _) in zip(areas[old:], found, strict=True):
            area += candidates.area(np.append(literals, unit[LITERALS:][: unit[SIZE]])) - shared
        counters = areas @ prices
        shares = counters / np.bincount([bit.field for bit in bits + offers], minlength=len(sliding))
        opened = np.flatnonzero(rng.random(old) < 0.5)
        self._fixed_cost, shares[opened] = shared @ prices + counters[opened].sum(), 0
        wrong = rng.choice(len(losses), _OTHER_CUTS, p=(losses + 1e-9) / (losses + 1e-9).sum())
        seen = count(search.windows._replace(words=search.windows.words.take(wrong, axis=2)), sliding)
        levels = np.clip(candidates.levels[seen] + rng.integers(2, size=seen.shape), 1, len(candidates.cuts) - 1)
        for k in [*opened.tolist(), *range(old, len(sliding))]:
            offers += [Bit(k, ">=", cut) for cut in set(candidates.cuts[levels[k]].tolist())]
        self._set(sliding, bits)
        self.offer(bits + offers)
        fields = [bit.field for bit in self.encoder.bits]
        self._bit_costs[: len(fields)] = _CUT_LUTS + self.register_cost + shares[fields]
        luts, registers = self._area()
        self.overhead = max(luts, registers) - self.costs()[1]
        steered = self.register_cost * (registers / luts) ** self.signal_settings.steering
        self.register_cost = float(np.clip(steered, 0.1, 3))

    def _counter_areas(self, sliding: Integers, bits: Sequence[Bit]) -> NDArray[np.float64]:
        """(units, 2): about the LUTs and the registers of each sliding unit and its counter, less the flags.

        A counter has one LUT, and registers for the widest gap between its cuts.
        """
        gaps, last = np.zeros(len(sliding), np.int64), np.zeros(len(sliding), np.int64)
        for field, cut in sorted((bit.field, bit.value) for bit in bits):
            gaps[field], last[field] = max(gaps[field], cut - last[field]), cut
        luts = _unit_luts(self.options.lut_size)[sliding[:, SIZE]] + (gaps > 1)
        return np.column_stack([luts, _counter_registers(gaps)]) * (gaps > 0)[:, None]

    def _area(self) -> NDArray[np.float64]:
        """About the circuit's LUTs and registers, corrected by the errors that were last measured."""
        costs, total = super().costs()
        read = np.flatnonzero(costs.readers)
        bits = [self.encoder.bits[bit] for bit in read]
        unread = np.setdiff1d(np.arange(len(self.sliding)), [bit.field for bit in bits])
        front = self._counter_areas(self.sliding, bits).sum(axis=0) + self.candidates.area(self._literals(unread))
        return front + self._errors + [total - costs.bits[read].sum() + _CUT_LUTS * len(read), len(read)]

    def costs(self) -> tuple[Costs, float]:
        costs, total = super().costs()
        return costs, total + self._fixed_cost

    def model(self) -> Model:
        """The model, with only the tests, taps and counts that it reads."""
        twin = cast(SignalNetwork, self.copy())
        twin._drop_unread()
        model, window, candidates = VoteNetwork.model(twin), self.candidates.window, self.candidates
        taps = np.unique(twin._literals() >> 1)
        tests, delays = candidates.taps(2 * taps)
        kept, places = np.unique(tests, return_inverse=True)
        channels = len(window.channels)
        stepped = sorted({field for field in candidates.fields[kept].tolist() if field >= channels})
        moved = dict(enumerate(range(channels))) | {field: channels + k for k, field in enumerate(stepped)}
        units = []
        for unit in twin.sliding:
            literals = np.sort(unit[LITERALS:][: unit[SIZE]])
            inputs, weights = np.searchsorted(taps, literals >> 1), 1 - 2 * (literals & 1)
            units.append(Unit.at_least(unit[NEEDED], tuple(inputs), tuple(weights)))
        window = replace(
            window,
            steps=tuple(window.steps[field - channels] for field in stepped),
            bits=tuple(replace(window.bits[test], field=moved[window.bits[test].field]) for test in kept),
            taps=tuple(map(Tap, places, delays)),
            units=tuple(units) or (Unit((), (), 1),),
        )
        return replace(model, window=window)

    def measure(self) -> tuple[int, int]:
        """As for a table, but the area is the registers if they are more than the LUTs: a budget holds for both."""
        planned = plan(self.model(), self.options.lut_size)
        sizes = planned_luts(planned).total, planned_registers(planned)
        self._errors = self._errors + sizes - self._area()
        self.overhead = max(sizes) - self.costs()[1]
        return max(sizes), planned.depth


def _counter_registers(gaps: Integers) -> NDArray[np.float64]:
    """``ceil(log2(gap))``"""
    return np.frexp(np.maximum(gaps - 1, 0))[1].astype(np.float64)


def _unit_luts(lut_size: int) -> NDArray[np.float64]:
    """The LUTs of a sliding unit, by its number of taps. It also reads whether there is a sample."""
    return np.where(np.arange(MOST_TAPS + 1) < lut_size, 1.0, 2.0)


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


class _Search:
    """The windows on which one round searches, and the network's present opinion of them."""

    held: NDArray[np.bool_]
    logits: Floats

    def __init__(
        self, network: SignalNetwork, words: NDArray[np.uint64], targets: NDArray[np.intp], weights: Floats
    ) -> None:
        self.windows, self.targets, self._weights, self._price = (
            network._windows(words),
            targets,
            weights,
            network.price,
        )
        self._cuts, self._changes = network.candidates.cuts, network.signal_settings.changes
        self._most_taps = min(network.fan_in, network.signal_settings.fan_in)
        registers = network.register_cost * _counter_registers(self._cuts)
        self._fees = self._price * _unit_luts(network.options.lut_size), self._price * registers
        self._own = targets * len(targets) + np.arange(len(targets))

    def losses(self, logits: Floats) -> Floats:
        return -self._weights * _log_softmax(logits).take(self._own)

    def climb(self, gains: Floats, fees: NDArray[np.float64], start: Integers, seed: int) -> tuple[Integers, Integers]:
        """The best unit found from `start` for the `gains` (cuts, rows), and its cuts."""
        lanes = np.zeros((len(self.targets), LANES), np.float32)
        lanes[:, : len(gains)] = gains.T
        goal = Goal(lanes, len(gains), self._price * fees, *self._fees, self._most_taps)
        unit, levels = climb(self.windows, goal, start, self._changes, seed)
        return unit, self._cuts[levels]
