"""Choosing the noise, the fan-in and the size, by growing networks in short steps and scoring them on held-out rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calibration import best_scale, softmax
from ..dataset import Dataset
from ..model.evaluator import confusion
from ..options import TrainOptions
from ..runtime import in_parallel
from ..sizing import aic
from .annealing import anneal, grow
from .arrays import Reals
from .network import VoteNetwork
from .settings import Settings
from .source import Source, SourceMaker

_FOLDS = 6
_ENOUGH_HELD = 400  # further folds are held out in turn until so many independent rows have been
_MOST_HELD = 30_000
_MOST_JUDGING = 20_000  # training rows that judge the trials when none are held out
_MOST_LUTS = 8000  # where growth without a budget stops in any case
_SIZE_STEP = 1.6  # the ratio between the sizes tried without a budget; with one, it is squared
_PATIENCE = 3  # sizes in a row that may fail to gain, or one fewer once a ladder without a budget is long and slow
_LONG_LADDER = 8
_BISECTIONS = 2  # between the last size that is shallow enough and the first that is not
_PLAIN_ADVANTAGE = 0.75  # a short trial flatters rows without noise, which must therefore cut the loss to this share

# Leads of one trial over another, in standard errors
_SLIGHT, _NOTABLE, _BEYOND_LUCK = 0.5, 1.0, 2.5


class Fold:
    """Rows to fit, as bits that were chosen from them alone, and the rows that judge the fit."""

    def __init__(self, source: Source, held: Dataset) -> None:
        self.source, self.held, self.held_bits = source, held, source.rows(held)

    def brier_scores(self, network: VoteNetwork) -> tuple[Reals, NDArray[np.bool_], float]:
        """For each held-out row, the squared error of its probabilities and whether its answer is right; and the
        scale that was fitted to those rows to get the probabilities.
        """
        table = network.scores(self.held_bits)
        scale = best_scale(table, self.held)
        errors = softmax(scale * table)
        errors[np.arange(len(errors)), self.held.targets] -= 1
        return (errors**2).sum(axis=1), table.argmax(axis=1) == self.held.targets, scale


class Trial(NamedTuple):
    """One noise and fan-in at one size: a network for each fold, and how they did on each held-out row."""

    noise: float
    luts: float
    networks: list[VoteNetwork]
    losses: Reals
    right: NDArray[np.bool_]
    loss: float
    """The weighted mean of `losses`, or Akaike's criterion if that is what chooses."""


def _splits(data: Dataset, seed: int, most: int) -> list[tuple[Dataset, Dataset]]:
    splits: list[tuple[Dataset, Dataset]] = []
    for fold in range(most):
        so_far = [held for _, held in splits]
        if sum(held.independent_rows for held in so_far) < _ENOUGH_HELD and 2 * sum(map(len, so_far)) < _MOST_HELD:
            kept, held = data.split(min(1 / _FOLDS, _MOST_HELD / len(data)), seed, fold)
            splits += [(kept, held)] if len(held) else []
    return splits


class Trials:
    """The folds of one table, and the trials run on them. With no rows held out, the training rows judge."""

    def __init__(
        self, data: Dataset, options: TrainOptions, settings: Settings, sources: SourceMaker, tick: Callable[[], object]
    ) -> None:
        self.data, self.options, self.settings, self.tick = data, options, settings, tick
        splits = _splits(data, options.seed, settings.most_folds) if options.holds_out else []
        self.holds_out = bool(splits)
        splits = splits or [(data, data.sample(_MOST_JUDGING, options.seed))]
        self.folds = [Fold(sources(kept, options, settings), held) for kept, held in splits]
        weights = np.concatenate([np.ones(len(held)) if held.weights is None else held.weights for _, held in splits])
        self.weights = weights / weights.sum()
        blocks = [held.find_blocks().ids for _, held in splits] if self.holds_out else [np.arange(len(weights))]
        self._blocks = np.unique(np.concatenate(blocks), return_inverse=True)[1]

    def error_rate(self, trial: Trial) -> float:
        return float(self.weights[~trial.right].sum())

    def _lead(self, trial: Trial, other: Trial) -> float:
        """How far one trial is ahead of another, in standard errors of their difference on the same blocks of rows."""
        if self.options.size_by == "aic":
            return other.loss - trial.loss
        lead = other.loss - trial.loss
        deviations, blocks = self.weights * (other.losses - trial.losses - lead), self._blocks.max() + 1
        by_block = (np.bincount(self._blocks, deviations) ** 2).sum() * blocks / max(blocks - 1, 1)
        return lead / (float(np.sqrt(max(by_block, (deviations**2).sum()))) + 1e-12)

    def _judged(self, noise: float, luts: float, networks: list[VoteNetwork]) -> Trial:
        results = [fold.brier_scores(network) for fold, network in zip(self.folds, networks, strict=True)]
        right = np.concatenate([result[1] for result in results])
        losses = np.concatenate([result[0] for result in results]) if self.holds_out else 1.0 - right
        loss = aic(networks[0].model(), self.data) if self.options.size_by == "aic" else (self.weights * losses).sum()
        return Trial(noise, luts, networks, losses, right, float(loss))

    def _empty(self, fan_in: int) -> list[VoteNetwork]:
        return [fold.source.network(fan_in) for fold in self.folds]

    def _sizes(self) -> list[float]:
        """From one LUT a class up to the budget."""
        smallest, budget = max(len(self.data.classes), self.folds[0].source.smallest), self.options.luts
        largest, step = budget or _MOST_LUTS, _SIZE_STEP ** (2 if budget else 1)
        count = max(round(np.log(largest / smallest) / np.log(step)), 0) + 1
        return np.geomspace(largest, min(smallest, largest), count)[::-1].tolist()

    def _ladder(self, recipe: tuple[float, int]) -> list[Trial]:
        """Grow size by size, until held-out rows stop gaining or the circuit gets too deep."""
        noise, fan_in = recipe
        sizes, networks, trials = self._sizes(), self._empty(fan_in), list[Trial]()
        pools = [fold.source.pool(noise, self.options.luts or 0) for fold in self.folds]
        idle, halvings = 0, 0
        while sizes and idle < _PATIENCE - (not self.options.luts and len(trials) >= _LONG_LADDER):
            luts = sizes.pop(0)
            grown = [network.copy() for network in networks]
            for network, pool in zip(grown, pools, strict=True):
                grow(network, pool, luts, self.settings.trial_rounds * (1 if trials else 2), self.tick)
            if self.options.depth and trials and grown[0].measure()[1] > self.options.depth:
                halvings += 1
                sizes = [(trials[-1].luts * luts) ** 0.5] * (halvings <= _BISECTIONS)
                continue
            trial, networks = self._judged(noise, luts, grown), grown
            idle = (
                0 if not trials or self._lead(trial, min(trials, key=lambda other: other.loss)) > _NOTABLE else idle + 1
            )
            trials.append(trial)
            if trial.right.all() and not (self.options.luts and noise):
                break
        return trials

    def _size(self, ladder: list[Trial]) -> Trial:
        """Without a budget, the first size that is about as good as the best; with one, the last that is not clearly
        worse. A short table cannot show what is worse, so it gets one size more than is enough at most. If nothing was
        learned, the smallest.
        """
        best = min(ladder, key=lambda trial: trial.loss)
        if self.holds_out and self._lead(best, self._judged(0, 0, self._empty(1))) < _BEYOND_LUCK:
            return ladder[0]
        if self.options.luts and self.options.size_by != "aic":
            if self.holds_out and self.data.independent_rows < self.settings.short_table:
                enough = next(trial for trial in ladder if self._lead(best, trial) < _SLIGHT)
                ladder = ladder[: [trial.luts for trial in ladder].index(enough.luts) + 2]
                best = min(ladder, key=lambda trial: trial.loss)
            return next(trial for trial in reversed(ladder) if self._lead(best, trial) < _BEYOND_LUCK)
        return next(trial for trial in ladder if self._lead(best, trial) < _NOTABLE)

    def best(self) -> Trial:
        """The trial to go on from: noise and full fan-in, unless another recipe does notably better."""
        options, settings = self.options, self.settings
        widest = options.lut_size if options.fan_in in (None, "all") else int(min(options.lut_size, options.fan_in))
        long = len(self.data) > settings.most_rows_for_noise and not options.shape
        if long or not (self.holds_out and settings.noise_level):
            return self._size(self._ladder((0.0, widest)))
        recipes = [(settings.noise_level, widest), (0.0, widest)]
        ladders = in_parallel(self._ladder, recipes)
        if self.data.independent_rows < settings.short_table and not ladders[1][-1].right.all():
            recipes = [recipe for recipe in [(settings.noise_level, 2), (0.0, 3)] if recipe[1] < widest]
            ladders += in_parallel(self._ladder, recipes)
        bests = [min(ladder, key=lambda trial: trial.loss) for ladder in ladders]
        chosen = 0
        for rival in range(1, len(ladders)):
            limit = bests[chosen].loss * (1 if bests[rival].noise else _PLAIN_ADVANTAGE)
            if self._lead(bests[rival], bests[chosen]) > _NOTABLE and bests[rival].loss < limit:
                chosen = rival
        if ladders[1][-1].right.all() and ladders[1][-1].luts <= bests[chosen].luts:
            return ladders[1][-1]
        return self._size(ladders[chosen])

    def assess(self, trial: Trial, noise: float, rounds: int) -> tuple[NDArray[np.intp], float]:
        """Anneal each fold's network briefly, to learn how the final one will do on new rows.

        Returns the confusion matrix over all folds, and the ratio of the scale that suits held-out rows to the scale
        that was fitted in training.
        """
        matrices, ratios = [], []
        for fold, start in zip(self.folds, trial.networks, strict=True):
            network, pool = start.copy(), fold.source.pool(noise, trial.luts)
            anneal(network, pool, trial.luts, max(rounds // len(self.folds), 4), lambda network: None)
            matrices.append(confusion(network.model(), fold.held))
            ratios.append(fold.brier_scores(network)[2] / network.scale)
        return np.sum(matrices, axis=0), float(np.median(ratios))
