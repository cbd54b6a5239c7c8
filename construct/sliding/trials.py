"""Short trials, which choose how a scan is read before it is learned."""

from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..support.errors import InputError
from ..trainers.options import TrainOptions
from ..vote.annealing import grow
from ..vote.network import VoteNetwork
from ..vote.source import Source
from ..vote.trials import Fold
from .candidates import Packed


def tuning_rows(data: Dataset, options: TrainOptions, share: float, most: int) -> tuple[Dataset, Dataset]:
    """The examples to fit, and at `most` so many to judge by: a held-out `share`, or failing that the same ones."""
    kept, held = data.for_tuning().split(share, options.seed) if options.holds_out else (data, data)
    return kept, (held or kept).sample(most, options.seed)


def trial_network(
    source: Source[Packed], options: TrainOptions, sizes: Sequence[int], rounds: int
) -> VoteNetwork[Packed]:
    """One that is grown to each of some sizes in turn."""
    network = source.network(options.lut_inputs)
    if options.depth and network.measure()[1] > options.depth:
        example = source.data.front.nouns.example
        raise InputError(f"a {example}'s control alone is deeper than --depth {options.depth}; raise it")
    pool = source.pool(network.settings.noise_level, 0)
    for luts in sizes:
        grow(network, pool, min(luts, options.luts or luts), rounds)
    return network


def held_loss(fold: Fold[Packed], network: VoteNetwork[Packed]) -> float:
    return float(np.average(fold.brier_scores(network)[0], weights=fold.held.weights))
