"""Training a model of two classes for the most true positives at a given rate of false positives.

By the Neyman-Pearson lemma, the best such test is the one of least error under some weighting of the two classes.
So the negative class is weighted, and its weight is steered during the anneal until held-out rows show the rate.
A heavy weight leaves few rows that count, so on a short table a plain model that is cut at the rate may do better.
Both are trained, and the one that finds more is kept.
"""

from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from ..data.dataset import Dataset
from ..evaluation.calibration import calibrate, rounded
from ..evaluation.roc import RocCurve, roc_curve
from ..model import Model, RocPoint, Trigger
from ..model.evaluator import scores
from ..support.errors import InputError
from ..support.wording import listed, log
from ..trainers.grown import Answers, Grown, weights_of
from ..trainers.notices import warn_if_nothing_learned
from ..trainers.options import TrainOptions
from . import classes
from .annealing import Objective
from .fitting import Fitting
from .network import VoteNetwork
from .pool import R
from .settings import Settings
from .source import Source, SourceMaker
from .trials import Trials

_MOST_LOG_WEIGHT = 7.0  # bounds the first guess, which a rule without errors would make infinite


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    classes.require_suitable(data, options)
    if len(data.classes) != 2:
        raise InputError(f"a false-positive rate needs two classes, but there are {len(data.classes)}")
    if options.positive not in data.classes:
        raise InputError(f"the positive class must be one of {listed(data.classes)}, not {options.positive!r}")


def inherit(old: Model, data: Dataset, options: TrainOptions) -> TrainOptions:
    """The options, with the old model's false-positive rate unless they give another."""
    if options.false_positive_rate or not old.working_point:
        return options
    positive, rate = old.classes[old.head.positive], old.working_point.false_positive_rate
    if len(data.classes) > 2 or options.trainer != "vote" or not options.holds_out:
        raise InputError(
            f"the old model keeps to a false-positive rate of {rate:g}, which needs two classes, vote growth and "
            "held-out rows; train without --like to give it up"
        )
    log.info("Keeping the false-positive rate of %g for %r.", rate, positive)
    return replace(options, positive=positive, false_positive_rate=rate)


def give_notices(held: Answers, model: Model, data: Dataset, options: TrainOptions) -> None:
    """A trigger may rightly miss most of a class, or be less accurate than a constant answer."""
    warn_if_nothing_learned(held, model, data, options)


def _split(data: Dataset, positive: int, rate: float, seed: int, settings: Settings) -> tuple[Dataset, Dataset]:
    """The rows to fit, and the rows that judge the rate, which are never fitted to."""
    usual, larger = settings.trigger_held_shares
    expected = rate * usual * np.count_nonzero(data.targets != positive)
    kept, held = data.split(larger if expected < settings.few_false_positives else usual, seed)
    negatives = np.count_nonzero(held.targets != positive)
    if negatives * rate < 1 or negatives == len(held):
        raise InputError(
            f"a false-positive rate of {rate:g} can only be judged on {int(np.ceil(1 / rate)):,} or more held-out "
            f"rows of {data.classes[1 - positive]!r} and some of {data.classes[positive]!r}, but there are "
            f"{negatives:,} and {len(held) - negatives:,}; give more rows or a higher rate"
        )
    return replace(kept, validation=data.validation), held


def _weighted(data: Dataset, positive: int, weight: float) -> Dataset:
    """The rows, with the negative class counting `weight` times as much."""
    weights = weights_of(data) * np.where(data.targets == positive, 1, weight)
    return replace(data, weights=weights, validation=data.validation and _weighted(data.validation, positive, weight))


def _threshold(curve: RocCurve, rate: float, own: int) -> int:
    """Of the thresholds that find the most positives within the rate, the nearest to the network's `own`."""
    within = curve.false_positive_rates <= rate
    best = within & (curve.true_positive_rates == curve.true_positive_rates[within].max())
    return int(np.clip(own, curve.leads[~within].max() + 1, curve.leads[best].max()))


class CutAtRate(Objective[R]):
    """The most true positives in the training rows, with no more than a `rate` of false positives in held-out rows."""

    def __init__(self, held: Dataset, positive: int, rate: float, source: Source[R]) -> None:
        super().__init__(source)
        self._held, self._held_bits, self._positive, self._rate = held, source.rows(held), positive, rate
        self._negative = held.targets != positive

    def _false_positive_rate(self, network: VoteNetwork[R], whole: bool) -> tuple[float, bool]:
        """The rate on held-out rows, and whether every positive one is found."""
        said = network.scores(self._held_bits, whole).argmax(axis=1) == self._positive
        return float(np.average(said, weights=weights_of(self._held) * self._negative)), said[~self._negative].all()

    def candidate(self, network: VoteNetwork[R]) -> VoteNetwork[R]:
        """A copy of the network, with its threshold moved to the rate."""
        table = network.scores(self._held_bits)
        leads = np.floor(table[:, self._positive] - table[:, 1 - self._positive]).astype(np.int64)  # it fires from 0
        threshold = _threshold(roc_curve(leads, ~self._negative, self._held.weights), self._rate, own=0)
        network = network.copy()
        network.handicap(self._positive, threshold)
        return network

    def merit(self, network: VoteNetwork[R]) -> tuple[float, ...]:
        if self._false_positive_rate(network, whole=True)[0] > self._rate:  # a kept score format had no room for it
            return (-np.inf,)
        signal = self.rows.targets == self._positive
        found = (network.scores(self.rows).argmax(axis=1) == self._positive) * self.rows.weights
        return float(found[signal].sum()), -float(found[~signal].sum())


class SteerToRate(CutAtRate[R]):
    """Also corrects the weight of the negative class after each round."""

    def steer(self, network: VoteNetwork[R]) -> None:
        rate, complete = self._false_positive_rate(network, whole=False)
        half_row = 0.5 / np.count_nonzero(self._negative)
        ratio = np.clip((rate + half_row) / self._rate, 1 if complete else 0.5, 2)
        weights, negative = network.class_weights.copy(), 1 - self._positive
        gain, most = network.settings.steering_gain, network.settings.most_steering
        weights[negative] = np.clip(weights[negative] * ratio**gain, 1 / most, most)
        network.class_weights = weights


def _with_working_point(model: Model, held: Dataset, positive: int, rate: float) -> Model:
    """The model with its ROC curve on held-out rows, and calibrated for those rows."""
    table = scores(model, held.ports)
    curve = roc_curve(table[:, positive] - table[:, 1 - positive], held.targets == positive, held.weights)
    points = tuple(RocPoint(lead, rounded(false), rounded(true)) for lead, false, true in curve.points)
    return calibrate(msgspec.structs.replace(model, working_point=Trigger(positive, rate, points)), held)


def _share_found(model: Model, held: Dataset, positive: int, rate: float) -> float:
    """The share of the held-out positives that a model finds, or 0 if it passes the rate."""
    said = scores(model, held.ports).argmax(axis=1) == positive
    false, true = (np.average(said, weights=weights_of(held) * (held.targets == c)) for c in (1 - positive, positive))
    return float(true) if false <= rate else 0.0


def grow(data: Dataset, options: TrainOptions, settings: Settings, sources: SourceMaker[R]) -> Grown:
    positive, rate = data.classes.index(str(options.positive)), float(options.false_positive_rate or 1)
    kept, held = _split(data, positive, rate, options.seed, settings)

    def fitted(rows: Dataset, settings: Settings, objective: type[CutAtRate[R]], fewest_luts: int) -> Model:
        trials = Trials(rows, options, settings, sources)
        network = Fitting(trials, trials.best(fewest_luts)[0]).final(partial(objective, held, positive, rate))
        return _with_working_point(network.model(), held, positive, rate)

    plain = fitted(kept, settings, CutAtRate, settings.trigger_luts)
    # The first guess at the weight is the odds that the plain model gives at its threshold, where both scores tie.
    offsets = plain.calibration.offsets if plain.calibration else (0, 0)
    weight = np.exp(np.clip(offsets[positive] - offsets[1 - positive], -_MOST_LOG_WEIGHT, _MOST_LOG_WEIGHT))
    larger_batches = settings._replace(batch_rows=settings.batch_rows * settings.trigger_rows)
    steered = fitted(_weighted(kept, positive, weight), larger_batches, SteerToRate, 0)
    model = max(steered, plain, key=lambda model: _share_found(model, held, positive, rate))
    if not _share_found(model, held, positive, rate):
        limits = ", or raise --luts or --depth" if options.luts or options.depth else ""
        raise InputError(
            f"no network was found that detects any held-out row of {data.classes[positive]!r} at a false-positive "
            f"rate of {rate:g}; give more rows or a higher rate{limits}"
        )
    return Grown(model, kept, Answers.of(model, held))
