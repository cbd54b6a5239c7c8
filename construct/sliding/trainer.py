"""Vote growth on a signal: short trials choose the stride, and the rest is as for a table."""

from functools import partial

import numpy as np

from ..data.dataset import Dataset
from ..support.errors import InputError
from ..support.runtime import in_parallel
from ..trainers.grown import Grown
from ..trainers.options import TrainOptions
from ..vote.annealing import grow
from ..vote.settings import Settings
from ..vote.source import SourceMaker
from ..vote.trainer import grow_votes
from ..vote.trials import Fold
from .candidates import Candidates
from .settings import VOTE_SETTINGS, SignalSettings
from .source import SignalSource

_FEWEST_READ = 16  # samples of a window that a stride must leave
_TRIAL_SIZES = 80, 200  # the LUTs to which a stride's trial grows, in turn
_TRIAL_ROUNDS = 6
_HELD_SHARE = 0.25


def _require_suitable(options: TrainOptions) -> None:
    if options.trainer != "vote" or options.shape:
        raise InputError("a signal is learned by vote growth alone; leave out --shape and target switching's options")
    if options.luts is not None and options.luts < SignalSource.smallest:
        raise InputError(
            f"a signal's control takes about 20 LUTs, so give a budget of at least {SignalSource.smallest}"
        )


def _best_stride(data: Dataset, options: TrainOptions, settings: Settings, own: SignalSettings) -> SourceMaker:
    """The sources for the stride that does best on held-out windows.

    A longer stride sees further back with the same delay lines and has shorter counters, but misses what is brief.
    """
    kept, held = data.for_tuning().split(_HELD_SHARE, options.seed) if options.holds_out else (data, data)
    held = (held or kept).sample(own.shard_rows, options.seed)
    strides = [1 << power for power in range(max((data.require_signal().length // _FEWEST_READ).bit_length(), 1))]

    def trial(stride: int) -> tuple[float, SourceMaker]:
        sources = partial(SignalSource, Candidates(data, stride, options, own), own)
        fold = Fold(sources(kept, options, settings), held)
        network, pool = fold.source.network(options.lut_inputs), fold.source.pool(settings.noise_level, 0)
        if options.depth and network.measure()[1] > options.depth:
            raise InputError(f"a window's control alone is deeper than --depth {options.depth}; raise it")
        for luts in _TRIAL_SIZES:
            grow(network, pool, min(luts, options.luts or luts), _TRIAL_ROUNDS, lambda: None)
        return float(np.average(fold.brier_scores(network)[0], weights=held.weights)), sources

    return min(in_parallel(trial, strides), key=lambda result: result[0])[1]


def grow_signal(
    data: Dataset, options: TrainOptions, settings: Settings = VOTE_SETTINGS, own: SignalSettings | None = None
) -> Grown:
    _require_suitable(options)
    return grow_votes(data, options, settings, _best_stride(data, options, settings, own or SignalSettings()))
