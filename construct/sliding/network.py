"""A voting network whose input bits are cuts on the counts of sliding units, which it searches for as it grows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..logic.plan import plan
from ..model import Bit, Encoder, Field, Model
from ..support.arrays import Float64s, Integers
from ..support.simd import LANES
from ..trainers.options import TrainOptions
from ..vote.arrays import Costs
from ..vote.network import VoteNetwork
from ..vote.pool import Shard, blank_sets, shard_of
from ..vote.settings import Settings
from .area import CUT_AREA, counter_areas
from .candidates import Candidates
from .climbing import LITERALS, MOST_TAPS, count, literals_of
from .packing import Packed
from .search import Search
from .settings import SignalSettings

_CONTROL = 25.0, 16.0  # about the LUTs and the registers of the control and the argmax, until they are measured
_REGISTER_COSTS = 0.3, 2.5  # the range within which that is steered


class SignalNetwork(VoteNetwork):
    """Field k of the encoder is the count of `sliding[k]`. Each round offers new sliding units and new cuts.

    A budget holds for LUTs and for registers alike, so the network's area is whichever it has more of.
    """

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
        """What a register is charged, in LUTs. It is steered so that both use up the budget."""
        self._shares, self._shared_cost, self._errors = np.zeros(0), 0.0, np.array(_CONTROL)
        super().__init__(data, (), fan_in, options, settings)

    def held(self, rows: Packed) -> NDArray[np.bool_]:
        """(bits, rows): whether each input bit holds."""
        counts = count(self.candidates.windows(rows.words), self.sliding).astype(np.uint16)
        held = np.empty((len(self.encoder.bits), len(rows.targets)), np.bool_)
        for out, bit in zip(held, self.encoder.bits, strict=True):
            np.greater_equal(counts[bit.field], bit.value, out=out)
        return held

    def inputs(self, rows: Any) -> Shard:
        packed = np.packbits(self.held(rows), axis=1, bitorder="little")
        sets = blank_sets(len(packed), len(rows.targets))
        sets[: len(packed), : packed.shape[1]] = packed
        return shard_of(sets, rows.targets, rows.weights)

    def _costs_of_bits(self) -> Float64s:
        return CUT_AREA @ (1, self.register_cost) + self._shares[[bit.field for bit in self.encoder.bits]]

    def costs(self) -> tuple[Costs, float]:
        costs, total = super().costs()
        return costs, total + self._shared_cost

    def _set(self, sliding: Integers, bits: Sequence[Bit]) -> None:
        width = self.candidates.window.counted.bit_length()
        fields = tuple(Field(f"count{k}", "integer", width) for k in range(max(len(sliding), 1)))
        self.sliding, self.encoder = sliding, Encoder(fields, tuple(bits))

    def _drop_unread(self) -> None:
        self.offer(())
        bits = self.encoder.bits
        kept = {field: place for place, field in enumerate(sorted({bit.field for bit in bits}))}
        self._shares = self._shares[list(kept)]
        self._set(self.sliding[list(kept)], [Bit(kept[bit.field], ">=", bit.value) for bit in bits])

    def _tap_costs(self, sliding: Integers) -> Float64s:
        return self.candidates.tap_costs(literals_of(sliding), self.register_cost)

    def explore(self, rows: Any, searches: float) -> None:
        """Improve some of the sliding units in use, offer new ones, and bring the prices up to date."""
        self._drop_unread()
        search, settings, sliding, bits = (
            Search(self, rows),
            self.signal_settings,
            self.sliding.copy(),
            [*self.encoder.bits],
        )
        for k in self.rng.permutation(len(sliding))[: round(settings.revisits * searches)].tolist():
            own = [index for _, index in sorted((bit.value, index) for index, bit in enumerate(bits) if bit.field == k)]
            if len(own) <= LANES:
                readers = np.flatnonzero((np.isin(self.units.literals >> 1, own) & self._inputs()).any(axis=1))
                sliding[k], cuts = search.revisit(sliding[k], own, readers, self._tap_costs(np.delete(sliding, k, 0)))
                for index, cut in zip(own, cuts.tolist(), strict=True):
                    bits[index] = Bit(k, ">=", cut)
        self._set(sliding, bits)
        self._offer_new(search, round(settings.proposals * searches))
        luts, registers = self._area()
        self.overhead = max(luts, registers) - self.costs()[1]
        self.register_cost = float(
            np.clip(self.register_cost * (registers / luts) ** settings.steering, *_REGISTER_COSTS)
        )

    def _offer_new(self, search: Search, proposals: int) -> None:
        """Offer new sliding units, and further cuts on a random half of those in use.

        Vote growth charges each input bit to its first reader. So a cut on a new unit costs all that the unit adds. The
        cuts on the other half share their unit's cost, so that a unit which is not worth it loses its readers.
        """
        old, bits, literals = len(self.sliding), self.encoder.bits, literals_of(self.sliding)
        found, shared = search.propose(proposals, self._tap_costs(self.sliding)), self.candidates.area(literals)
        sliding = np.vstack([self.sliding, *(unit for unit, _ in found)])
        offers = [*bits, *(Bit(old + k, ">=", int(cuts[0])) for k, (_, cuts) in enumerate(found))]
        areas = self._counter_areas(sliding, offers)
        for k in range(old, len(sliding)):
            areas[k] += self.candidates.area(np.append(literals, literals_of(sliding[[k]]))) - shared
        costs, opened = areas @ (1, self.register_cost), np.flatnonzero(self.rng.random(old) < 0.5)
        self._shares = costs / np.bincount([bit.field for bit in offers])
        self._shares[opened], self._shared_cost = 0, shared @ (1, self.register_cost) + costs[opened].sum()
        cuts = search.other_cuts(sliding)
        offers += [Bit(k, ">=", cut) for k in [*opened.tolist(), *range(old, len(sliding))] for cut in sorted(cuts[k])]
        self._set(sliding, bits)
        self.offer(offers)

    def _counter_areas(self, sliding: Integers, bits: Sequence[Bit]) -> Float64s:
        return counter_areas(sliding, bits, self.candidates.window.counted, self.options.lut_inputs)

    def _area(self) -> Float64s:
        """About the circuit's LUTs and registers, corrected by the errors that were last measured."""
        costs, total = super().costs()
        read = np.flatnonzero(costs.readers)
        bits = [self.encoder.bits[bit] for bit in read]
        front = self._counter_areas(self.sliding, bits).sum(axis=0) + CUT_AREA * len(bits)
        front += self.candidates.area(literals_of(self.sliding[sorted({bit.field for bit in bits})]))
        return front + self._errors + (total - costs.bits[read].sum(), 0)

    def measure(self) -> tuple[int, int]:
        planned = plan(self.model(), self.options.lut_inputs)
        sizes = planned.lut_count.total, planned.registers
        self._errors = self._errors + sizes - self._area()
        self.overhead = max(sizes) - self.costs()[1]
        return max(sizes), planned.depth

    def model(self) -> Model:
        twin = cast(SignalNetwork, self.copy())
        twin._drop_unread()
        return replace(VoteNetwork.model(twin), window=self.candidates.window_of(twin.sliding))
