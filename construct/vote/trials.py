"""Choosing the noise, the fan-in and the size, by growing networks in short steps and scoring them on held-out rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..evaluation.calibration import best_scale, softmax
from ..evaluation.sizing import aic
from ..support.arrays import Float64s
from ..support.runtime import in_parallel, progress
from ..trainers.grown import SizeCurve
from ..trainers.options import TrainOptions
from .annealing import grow
from .network import VoteNetwork
from .settings import Settings
from .source import Source, SourceMaker

_FOLDS = 6
_ENOUGH_HELD = 400  # further folds are held out in turn until so many independent rows have been
_MOST_HELD = 30_000
_MOST_JUDGING = 20_000  # training rows that judge the trials when none are held out
_MOST_LUTS = 8000  # where growth without a budget stops in any case
_SIZE_STEP = 1.6  # the ratio between the sizes tried without a budget; with one, it is squared
_PATIENCE = 3  # sizes in a row that may fail to gain
_LONG_LADDER = 8  # sizes after which each is slow to grow, so that one fewer may fail
_EVEN_GUESS = 0.5  # the Brier score of guessing between two equally common classes
_BISECTIONS = 2  # between the last size that is shallow enough and the first that is not
_PLAIN_ADVANTAGE = 0.75  # a short trial flatters rows without noise, which must therefore cut the loss to this share

# Leads of one trial over another, in standard errors
_SLIGHT, _NOTABLE, _BEYOND_LUCK = 0.5, 1.0, 2.5


class Fold:
    """Rows to fit, as bits that were chosen from them alone, and the rows that judge the fit."""

    def __init__(self, source: Source, held: Dataset) -> None:
        self.source, self.held, self.held_bits = source, held, source.rows(held)

    def brier_scores(self, network: VoteNetwork) -> tuple[Float64s, NDArray[np.bool_], float]:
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
    losses: Float64s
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

    def __init__(self, data: Dataset, options: TrainOptions, settings: Settings, sources: SourceMaker) -> None:
        self.data, self.options, self.settings = data.for_tuning(), options, settings
        self.source_of = lambda rows: sources(rows, options, settings)
        splits = _splits(self.data, options.seed, settings.most_folds) if options.holds_out else []
        self.holds_out = bool(splits)
        splits = splits or [(data, data.sample(_MOST_JUDGING, options.seed))]
        self.folds = [Fold(self.source_of(kept), held) for kept, held in splits]
        weights = np.concatenate([np.ones(len(held)) if held.weights is None else held.weights for _, held in splits])
        self.weights = weights / weights.sum()
        blocks = [held.find_blocks().ids for _, held in splits] if self.holds_out else [np.arange(len(weights))]
        self._blocks = np.unique(np.concatenate(blocks), return_inverse=True)[1]
        self._guessing = self._judged(0, 0, self._empty(1))
        self._seeks_knee = self.holds_out and not options.luts

    def error_rate(self, trial: Trial) -> float:
        return float(self.weights[~trial.right].sum())

    def _lead(self, trial: Trial, other: Trial, by_blocks: bool = True) -> float:
        """How far one trial is ahead of another, in standard errors of their difference on the same blocks or rows."""
        lead = other.loss - trial.loss
        if self.options.size_by == "aic":
            return lead
        deviations, blocks = self.weights * (other.losses - trial.losses - lead), self._blocks.max() + 1
        variance = (deviations**2).sum()
        if by_blocks:
            variance = max(variance, (np.bincount(self._blocks, deviations) ** 2).sum() * blocks / max(blocks - 1, 1))
        return lead / (float(np.sqrt(variance)) + 1e-12)

    def _judged(self, noise: float, luts: float, networks: list[VoteNetwork]) -> Trial:
        results = [fold.brier_scores(network) for fold, network in zip(self.folds, networks, strict=True)]
        right = np.concatenate([result[1] for result in results])
        losses = np.concatenate([result[0] for result in results]) if self.holds_out else 1.0 - right
        loss = aic(networks[0].model(), self.data) if self.options.size_by == "aic" else (self.weights * losses).sum()
        return Trial(noise, luts, networks, losses, right, float(loss))

    def _empty(self, fan_in: int) -> list[VoteNetwork]:
        return [fold.source.network(fan_in) for fold in self.folds]

    def sizes(self, largest: float, step: float = _SIZE_STEP**2) -> list[float]:
        """From one LUT a class up to the `largest`."""
        smallest = max(len(self.data.classes), self.folds[0].source.smallest)
        count = max(round(np.log(largest / smallest) / np.log(step)), 0) + 1
        return np.geomspace(largest, min(smallest, largest), count)[::-1].tolist()

    def _priced(self, trial: Trial) -> float:
        """A trial's loss plus a price for its area. The knee of the curve is where this is least."""
        to_learn = min(self._guessing.loss / _EVEN_GUESS, 1)  # a rare class is worth as much area as a common one
        return trial.loss + self.settings.area_price * to_learn * trial.luts**0.5

    def _gains(self, trial: Trial, earlier: list[Trial]) -> bool:
        """Whether a trial is notably better than all smaller ones and, without a budget, worth its area."""
        if self._lead(trial, min(earlier, key=lambda other: other.loss)) <= _NOTABLE:
            return False
        return not self._seeks_knee or self._priced(trial) < min(map(self._priced, earlier))

    def _ladder(self, fewest_luts: float, tick: Callable[[], object], recipe: tuple[float, int]) -> list[Trial]:
        """Grow size by size, until held-out rows stop gaining or the circuit gets too deep."""
        (noise, fan_in), budget = recipe, self.options.luts
        sizes = self.sizes(budget) if budget else self.sizes(_MOST_LUTS, _SIZE_STEP)
        networks, trials = self._empty(fan_in), list[Trial]()
        pools = [fold.source.pool(noise, budget or 0) for fold in self.folds]
        idle, halvings = 0, 0
        while sizes:
            luts = sizes.pop(0)
            grown = [network.copy() for network in networks]
            for network, pool in zip(grown, pools, strict=True):
                grow(network, pool, luts, self.settings.trial_rounds * (1 if trials else 2), tick)
            if self.options.depth and trials and grown[0].measure()[1] > self.options.depth:
                halvings += 1
                sizes = [(trials[-1].luts * luts) ** 0.5] if halvings <= _BISECTIONS else []
                continue
            trial, networks = self._judged(noise, luts, grown), grown
            idle = idle + 1 if trials and not self._gains(trial, trials) else 0
            trials.append(trial)
            patience = _PATIENCE if len(trials) < _LONG_LADDER else _PATIENCE - 1
            if (idle >= patience and luts >= fewest_luts) or (trial.right.all() and not (budget and noise)):
                break
        return trials

    def _size(self, ladder: list[Trial]) -> Trial:
        """Without a budget, the knee of the curve; with one, the last size that is not clearly worse than the best.

        A short table cannot show what is worse, so it gets one size more than is enough at most. If nothing was
        learned, the smallest. That is judged row by row, as a few blocks could not show even a good model to be one.
        """
        best = min(ladder, key=lambda trial: trial.loss)
        if self.holds_out and self._lead(best, self._guessing, by_blocks=False) < _BEYOND_LUCK:
            return ladder[0]
        if self._seeks_knee:
            knee = min(ladder, key=self._priced)
            return next(trial for trial in ladder if self._lead(knee, trial) < self.settings.knee_slack)
        if self.options.luts and self.options.size_by != "aic":
            if self.holds_out and self.data.independent_rows < self.settings.short_table:
                enough = next(trial for trial in ladder if self._lead(best, trial) < _SLIGHT)
                ladder = ladder[: [trial.luts for trial in ladder].index(enough.luts) + 2]
                best = min(ladder, key=lambda trial: trial.loss)
            return next(trial for trial in reversed(ladder) if self._lead(best, trial) < _BEYOND_LUCK)
        return next(trial for trial in ladder if self._lead(best, trial) < _NOTABLE)

    def _best_ladder(self, ladder_of: Callable[[tuple[float, int]], list[Trial]]) -> list[Trial]:
        """That with noise and full fan-in, unless another recipe does notably better."""
        options, settings = self.options, self.settings
        widest = options.lut_inputs if options.fan_in in (None, "all") else int(min(options.lut_inputs, options.fan_in))
        long = len(self.data) > settings.most_rows_for_noise and not options.shape
        if long or not (self.holds_out and settings.noise_level):
            return ladder_of((0.0, widest))
        ladders = in_parallel(ladder_of, [(settings.noise_level, widest), (0.0, widest)])
        plain = ladders[1][-1]
        if self.data.independent_rows < settings.short_table and not plain.right.all():
            recipes = [recipe for recipe in [(settings.noise_level, 2), (0.0, 3)] if recipe[1] < widest]
            ladders += in_parallel(ladder_of, recipes)
        bests = [min(ladder, key=lambda trial: trial.loss) for ladder in ladders]
        chosen = 0
        for rival in range(1, len(ladders)):
            limit = bests[chosen].loss * (1 if bests[rival].noise else _PLAIN_ADVANTAGE)
            if self._lead(bests[rival], bests[chosen]) > _NOTABLE and bests[rival].loss < limit:
                chosen = rival
        return [plain] if plain.right.all() and plain.luts <= bests[chosen].luts else ladders[chosen]

    def best(self, fewest_luts: float = 0) -> tuple[Trial, SizeCurve | None]:
        """The trial to go on from, and if its size is the knee of a curve, that curve.

        It has at least `fewest_luts`, unless a limit forbids that or a smaller one makes no mistake.
        """
        with progress("growing", unit=" rounds") as bar:
            ladder = self._best_ladder(partial(self._ladder, fewest_luts, bar.update))
        sizes = [trial.luts for trial in ladder]
        chosen = sizes.index(self._size(ladder).luts)
        while sizes[chosen] < fewest_luts and chosen + 1 < len(sizes):
            chosen += 1
        accuracies = tuple(1 - self.error_rate(trial) for trial in ladder)
        return ladder[chosen], SizeCurve(tuple(map(round, sizes)), accuracies, chosen) if self._seeks_knee else None
