"""A table as a source of input bits: which bits there are, and pools of rows with more or less noise."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..model import Bit
from ..trainers.options import TrainOptions
from .augmentation import jittered, unchanged, warped
from .candidates import informative_bits
from .neighbours import neighbours
from .network import VoteNetwork
from .pool import Pool, PoolSizes, Rows, Shard, make_shard, whole_shard
from .settings import Settings

_FEWEST_ROWS = 4000  # in a minibatch of noisy rows, unless the table is tiny
_COPIES = 8, 24  # the most noisy copies of each row in a minibatch, and in a shard
_SHARD_CELLS = 1 << 22  # rows times classes
_MOST_SHARDS = 6  # that are kept at once, unless the table needs more
_SETTLING = 15  # about the most rounds that follow an anneal


class Source:
    """Growth sees rows only through a source and its networks, so another kind of input bit needs only a subclass."""

    smallest = 4
    """The LUTs from which growth starts, unless there are more classes."""

    def __init__(self, data: Dataset, bits: Sequence[Bit], options: TrainOptions, settings: Settings) -> None:
        self.data, self.bits, self._options, self._settings = data, bits, options, settings

    def network(self, fan_in: int) -> VoteNetwork:
        return VoteNetwork(self.data, self.bits, fan_in, self._options, self._settings)

    def rows(self, data: Dataset) -> Rows:
        """Other rows, as this source's networks read them."""
        return whole_shard(data, self.bits)

    def widened(self, data: Dataset, network: VoteNetwork) -> Source:
        """The source for a larger table, on which a network goes on. It is offered the bits that those rows choose."""
        if not self._options.cuts:  # a column's old and new cuts together could pass that limit
            network.offer(informative_bits(data, self._options, self._settings))
        return Source(data, network.encoder.bits, self._options, self._settings)

    @cached_property
    def whole(self) -> Any:
        return self.rows(self.data)

    @cached_property
    def _neighbours(self) -> NDArray[np.intp]:
        order = np.random.default_rng(self._options.seed).permutation(len(self.data))
        found = np.empty((len(order), self._settings.neighbours), np.intp)
        found[order] = order[neighbours(self.whole.packed[order], self._settings.neighbours)]
        return found

    def _sizes(self, noisy: bool, luts: float, rounds: int | None) -> PoolSizes:
        """The more units there are, the less each is worth beside the sampling error, so they get more rows."""
        table_rows, settings = len(self.data), self._settings
        share, fewest = 1 if rounds else settings.trial_rows, min(_FEWEST_ROWS, 40 * table_rows)
        batch = share * min(settings.batch_rows * min(max(luts / 600, 0.5), 2), max(_COPIES[0] * table_rows, fewest))
        rows = min(batch * settings.shard_factor, max(_SHARD_CELLS // len(self.data.classes), 2 * batch))
        if not noisy:
            shards = math.ceil(table_rows / rows)
            return PoolSizes(int(batch), math.ceil(table_rows / shards), shards, math.inf)
        rows = int(min(rows, share * max(_COPIES[1] * table_rows, 1.5 * fewest)))
        uses = settings.rounds_a_shard
        shards = max(math.ceil(table_rows / rows), min(round((rounds or 0) / uses), _MOST_SHARDS), 2)
        passes = max(round((rounds or 0) / shards / uses), 1)  # so that no shard is made again just before the end
        return PoolSizes(int(batch), rows, shards, (rounds + _SETTLING) / shards / passes if rounds else math.inf)

    def pool(self, noise: float, luts: float, rounds: int | None = None) -> Pool:
        """Rows with `noise` from 0 to 1, for so many `rounds` of annealing at a size, or else for a trial."""
        data, settings, shape = self.data, self._settings, self._options.shape
        augment = unchanged(data)
        if noise and shape:
            augment = warped(data, shape, noise, settings)
        elif noise:
            noise *= min(len(data) / settings.full_noise_rows, 1)
            augment = jittered(data, self._neighbours, noise, settings)

        def make(rows: NDArray[np.intp], rng: np.random.Generator) -> Shard:
            return make_shard(data, self.bits, rows, augment(rows, rng))

        return Pool(make, len(data), self._sizes(noise > 0, luts, rounds), self._options.seed, noise)


SourceMaker = Callable[[Dataset, TrainOptions, Settings], Source]


def table_source(data: Dataset, options: TrainOptions, settings: Settings) -> Source:
    return Source(data, informative_bits(data, options, settings), options, settings)
