"""Vote growth on a signal: short trials choose the stride, and the rest is as for a table."""

from functools import partial

import numpy as np

from ...data.dataset import Dataset
from ...data.recordings import FEWEST_LUTS
from ...support.errors import InputError
from ...support.runtime import in_parallel
from ...trainers.grown import Grown
from ...trainers.options import TrainOptions
from ...vote import annealing
from ...vote.source import SourceMaker
from ...vote.trainer import HEADS
from ...vote.trials import Fold
from ..candidates import Packed
from .candidates import SignalCandidates
from .settings import VOTE_SETTINGS, SignalSettings
from .source import SignalSource


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    if options.trainer != "vote" or options.shape:
        raise InputError("a signal is learned by vote growth alone; leave out --shape and target switching's options")
    if options.luts is not None and options.luts < FEWEST_LUTS:
        raise InputError(f"a signal's control takes about 20 LUTs, so give a budget of at least {FEWEST_LUTS}")


def prepare(data: Dataset, options: TrainOptions) -> Dataset:
    return data


def _best_stride(data: Dataset, options: TrainOptions, own: SignalSettings) -> SourceMaker[Packed]:
    """The sources for the stride that does best on held-out windows.

    A longer stride sees further back with the same delay lines and has shorter counters, but misses what is brief.
    """
    kept, held = data.for_tuning().split(own.held_share, options.seed) if options.holds_out else (data, data)
    held = (held or kept).sample(own.shard_rows, options.seed)
    strides = [1 << power for power in range(max((data.front.length // own.fewest_read).bit_length(), 1))]

    def trial(stride: int) -> tuple[float, SourceMaker[Packed]]:
        sources = partial(SignalSource, SignalCandidates(data, stride, options, own), own)
        fold = Fold(sources(kept, options, VOTE_SETTINGS), held)
        network, pool = fold.source.network(options.lut_inputs), fold.source.pool(VOTE_SETTINGS.noise_level, 0)
        if options.depth and network.measure()[1] > options.depth:
            raise InputError(f"a window's control alone is deeper than --depth {options.depth}; raise it")
        for luts in own.trial_sizes:
            annealing.grow(network, pool, min(luts, options.luts or luts), own.trial_rounds)
        return float(np.average(fold.brier_scores(network)[0], weights=held.weights)), sources

    return min(in_parallel(trial, strides), key=lambda result: result[0])[1]


def grow(data: Dataset, options: TrainOptions) -> Grown:
    return HEADS[options.head].grow(data, options, VOTE_SETTINGS, _best_stride(data, options, SignalSettings()))
