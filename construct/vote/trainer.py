"""Vote growth from rows to a model.

Short trials on part of the rows choose the jitter, the fan-in and the size by how they do on the rest. The winner
is then annealed on all the rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from popgate.construct.cuts import candidate_bits, finer_bits
from popgate.construct.dataset import Dataset
from popgate.construct.evaluate import accuracy, classify, confusion
from popgate.construct.model import Model
from popgate.construct.options import TrainOptions
from popgate.construct.runtime import progress
from popgate.construct.sizing import aic
from popgate.construct.vote.network import Network, Round
from popgate.construct.vote.pool import Pool
from popgate.construct.vote.schedule import annealing, growing, land
from popgate.construct.vote.state import K

_CANDIDATES = 1024  # input bits to choose among, unless there are more columns than this
_MOST_CUTS = 31
_FOLDS = 6
_ENOUGH_HELD = 400  # further folds are held out in turn until so many rows have been
_MOST_HELD = 30_000
_SAMPLE = 100_000  # rows enough to place cuts and to compare near-equal models
_JITTER_BELOW = 300_000  # a longer table has too few accidents to be worth blurring
_RUNG = 1.6  # the ratio between the sizes tried
_MOST_LUTS = 8000  # where growth without a budget stops in any case


@dataclass
class _Trial:
    """One recipe at one size: a network for each fold, and how they did on the rows that they did not see."""

    jitter: float
    luts: float
    networks: list[Network]
    pools: list[Pool]
    right: NDArray[np.bool_]
    score: float


class VoteGrowth:
    """Trains when made; `within` then gives models of about the chosen size."""

    def __init__(self, data: Dataset, options: TrainOptions) -> None:
        self.data, self.options = data, options
        self.sample = data.sample(_SAMPLE, options.seed)
        self.bits = candidate_bits(
            self.sample, options.cuts or max(1, min(_MOST_CUTS, _CANDIDATES // len(data.fields)))
        )
        self.holds_out = options.prune and options.size_by == "held-out"
        self.folds = self._folds() if self.holds_out else []
        if not self.folds:
            self.holds_out, self.folds = False, [(data, self.sample)]
        self.weights = np.concatenate([np.ones(len(h)) if h.weights is None else h.weights for _, h in self.folds])
        self.bar = progress("growing", unit=" rounds")
        with self.bar:
            trial = self._climb(self._choose_recipe())
            self.trial = trial
            models = [network.model() for network in trial.networks]
            self.held_out = sum(map(confusion, models, (held for _, held in self.folds))) if self.holds_out else None
            self._anneal(trial)

    def _folds(self) -> list[tuple[Dataset, Dataset]]:
        share = min(1 / _FOLDS, _MOST_HELD / len(self.data))
        folds: list[tuple[Dataset, Dataset]] = []
        for fold in range(_FOLDS):
            if sum(len(held) for _, held in folds) < _ENOUGH_HELD:
                kept, held = self.data.split_rows(share, self.options.seed, fold)
                folds += [(self.data.take(kept), self.data.take(held))] if len(held) else []
        return folds

    def _rounds(self, usual: float) -> int:
        return max(3, round(usual * self.options.effort))

    def _run(self, network: Network, pool: Pool, rounds: Iterable[Round]) -> None:
        for aim in rounds:
            network.refit(pool, aim)
            self.bar.set_postfix(luts=network.area, refresh=False)
            self.bar.update()

    def _grown(self, networks: list[Network], pools: list[Pool], luts: float) -> _Trial:
        networks = [network.copy() for network in networks]
        right = []
        for network, pool, (_, held) in zip(networks, pools, self.folds, strict=True):
            self._run(network, pool, growing(network.area, luts, 6 if network.area else 10))
            right.append(classify(network.model(), held.ports) == held.targets)
        hits = np.concatenate(right)
        by_aic = self.options.size_by == "aic"
        score = (
            -aic(networks[0].model(), self.data)
            if by_aic
            else float((hits * self.weights).sum() / (self.weights.sum() + 1e-300))
        )
        if K.get("v"):
            print(
                " trial",
                pools[0].jitter,
                networks[0].units.literals.shape[1],
                round(luts),
                networks[0].area,
                f"{score:.4f} sc {networks[0].scale:.2f}",
            )
        return _Trial(pools[0].jitter, luts, networks, pools, hits, score)

    def _lead(self, trial: _Trial, other: _Trial) -> float:
        """How far one trial is ahead of another, in standard errors of their difference on the same rows."""
        if self.options.size_by == "aic":
            return trial.score - other.score
        spread = np.sqrt((self.weights[trial.right != other.right] ** 2).sum()) / (self.weights.sum() + 1e-300)
        return float((trial.score - other.score) / (spread + 1e-12))

    def _choose_recipe(self) -> _Trial:
        """Full jitter and full fan-in, unless less of either does clearly better at a modest size."""
        options = self.options
        widest = min(options.lut_size, options.fan_in if isinstance(options.fan_in, int) else options.lut_size)
        luts = min(options.luts or _MOST_LUTS, 40 + 12 * len(self.data.classes))

        def attempt(pools: list[Pool], fan_in: int) -> _Trial:
            fresh = [Network(fit, self.bits, fan_in, options.lut_size, options.seed) for fit, _ in self.folds]
            return self._grown(fresh, pools, luts)

        usual = float(self.holds_out and len(self.data) < _JITTER_BELOW)
        best = first = attempt([Pool(fit, self.bits, usual, options.seed) for fit, _ in self.folds], widest)
        for jitter in (0.4, 0.0) if usual else ():
            rival = attempt([Pool(pool.data, self.bits, jitter, options.seed, pool) for pool in first.pools], widest)
            best = rival if self._lead(rival, best) > K.get("lead", 1.5) else best
        for fan_in in (3, 2) if self.holds_out and len(self.data) < 2000 else ():
            if fan_in < widest:
                rival = attempt(best.pools, fan_in)
                best = rival if self._lead(rival, best) > 0 else best
        return best

    def _climb(self, first: _Trial) -> _Trial:
        """Grow rung by rung until the held-out rows stop improving, and pick a rung."""
        budget = self.options.luts
        trials, best, idle = [first], first, 0
        while trials[-1].luts < (budget or _MOST_LUTS) and idle < (4 if budget else 2):
            last = trials[-1]
            luts = last.luts * _RUNG
            trials.append(self._grown(last.networks, last.pools, budget if budget and luts * 1.3 > budget else luts))
            idle = 0 if self._lead(trials[-1], best) > 1 else idle + 1
            best = max(best, trials[-1], key=lambda trial: trial.score)
        if budget:
            return next(trial for trial in reversed(trials) if self._lead(best, trial) < 2)
        return next(trial for trial in trials if self._lead(best, trial) < 1)

    def _anneal(self, trial: _Trial) -> None:
        self.network, self.luts = trial.networks[0].copy(), int(trial.luts)
        bits = self.bits if self.options.cuts else finer_bits(self.sample, self.bits, self.network.readers(), K["fine"])
        self.network.use_bits(bits)
        self.pool = Pool(
            self.data, bits, trial.jitter, self.options.seed, Pool(self.data, self.bits, 0, self.options.seed)
        )
        self._run(self.network, self.pool, annealing(self.luts, self._rounds(K["rounds"])))

    def within(self, luts: int | None) -> Model:
        """The best model found whose estimated area is at most `luts`."""
        if luts is None or self.luts != self.options.luts:
            luts = min(luts or self.luts, self.luts)
        return land(self.network.copy(), self.pool, luts, self._rounds(8), partial(accuracy, data=self.sample))
