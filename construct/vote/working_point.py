"""Training a model of two classes for the most true positives at a given rate of false positives.

By the Neyman-Pearson lemma, the best such test is the one of least error under some weighting of the two classes.
So the negative class is weighted, and its weight is steered during the anneal until held-out rows show the rate.
"""

from dataclasses import replace

import msgspec
import numpy as np

from ..calibration import best_scale, rounded, softmax, tie_breaks, with_scale
from ..dataset import Dataset
from ..errors import InputError
from ..model import Model, RocPoint, WorkingPoint
from ..model.evaluator import scores
from ..options import TrainOptions
from ..roc import roc_curve
from .annealing import Objective, grow
from .arrays import Reals
from .network import VoteNetwork
from .source import Source
from .trials import Fold

_HELD_SHARES = 0.2, 0.3  # more than usual, and more again where the rate would be judged by few rows
_FEW_FALSE_POSITIVES = 50
_PILOT_LUTS = 60
_GAIN = 0.3  # the power of the ratio of rates by which the weight is corrected after each round
_MOST_STEERING = 30.0  # the furthest that steering may move the weight, either way


def _weights(data: Dataset) -> Reals:
    return np.ones(len(data)) if data.weights is None else data.weights


def split_for_rate(data: Dataset, positive: int, options: TrainOptions) -> tuple[Dataset, Dataset]:
    """The rows to fit, and the rows that judge the rate, which are never fitted to."""
    rate = options.false_positive_rate or 1
    expected = rate * _HELD_SHARES[0] * np.count_nonzero(data.targets != positive)
    kept, held = data.split(_HELD_SHARES[int(expected < _FEW_FALSE_POSITIVES)], options.seed)
    negatives = np.count_nonzero(held.targets != positive)
    if negatives * rate < 1 or negatives == len(held):
        raise InputError(
            f"a false-positive rate of {rate:g} can only be judged on {int(np.ceil(1 / rate)):,} or more held-out "
            f"rows of {data.classes[1 - positive]!r} and some of {data.classes[positive]!r}, but there are "
            f"{negatives:,} and {len(held) - negatives:,}; give more rows or a higher rate"
        )
    return kept, held


def weighted_for_rate(source: Source, held: Dataset, positive: int, options: TrainOptions) -> Dataset:
    """The rows to fit, with `held` as their validation rows, and the negative class of both weighted.

    The first guess at the weight is the odds that a small unweighted network gives at the threshold for that rate.
    """
    fold, network, luts = (
        Fold(source, held),
        source.network(options.lut_size),
        _PILOT_LUTS + source.smallest - Source.smallest,
    )
    grow(network, source.pool(0, luts), min(options.luts or luts, luts), 10, lambda: None)
    table, negative = network.scores(fold.held_bits), held.targets != positive
    logits = fold.brier_scores(network)[2] * (table[:, positive] - table[:, 1 - positive])
    share = 1 - (options.false_positive_rate or 0)
    threshold = np.quantile(logits[negative], share, weights=_weights(held)[negative], method="inverted_cdf")
    if not (logits[~negative] <= threshold).any():  # no signal is lost at this rate, so none is gained by going lower
        threshold = max(threshold, min(logits[~negative].min(), 0))

    def weighted(data: Dataset) -> Dataset:
        return replace(data, weights=_weights(data) * np.exp(np.clip(threshold, -7, 7) * (data.targets != positive)))

    return replace(weighted(source.data), validation=weighted(held))


class RateObjective(Objective):
    """The most true positives in the training rows, with no more than a `rate` of false positives in held-out rows."""

    def __init__(self, source: Source, held: Dataset, positive: int, rate: float) -> None:
        super().__init__(source)
        self._held, self._held_bits, self._positive, self._rate = held, source.rows(held), positive, rate
        self._negative = held.targets != positive

    def _false_positive_rate(self, network: VoteNetwork, whole: bool) -> tuple[float, bool]:
        """The rate on held-out rows, and whether every positive one is found."""
        said = network.scores(self._held_bits, whole).argmax(axis=1) == self._positive
        return float(np.average(said, weights=_weights(self._held) * self._negative)), said[~self._negative].all()

    def steer(self, network: VoteNetwork) -> None:
        rate, complete = self._false_positive_rate(network, whole=False)
        half_row = 0.5 / np.count_nonzero(self._negative)
        ratio = np.clip((rate + half_row) / self._rate, 1 if complete else 0.5, 2)
        weights = network.class_weights.copy()
        weights[1 - self._positive] = np.clip(
            weights[1 - self._positive] * ratio**_GAIN, 1 / _MOST_STEERING, _MOST_STEERING
        )
        network.class_weights = weights

    def candidate(self, network: VoteNetwork) -> VoteNetwork:
        """A copy of the network, with its threshold raised until the rate is met."""
        network = network.copy()
        network.biases = network.whole_biases()
        while self._false_positive_rate(network, whole=True)[0] > self._rate:
            network.biases[self._positive] -= 1
        return network

    def merit(self, network: VoteNetwork) -> tuple[float, ...]:
        signal = self.rows.targets == self._positive
        found = (network.scores(self.rows).argmax(axis=1) == self._positive) * self.rows.weights
        return float(found[signal].sum()), -float(found[~signal].sum())


def with_working_point(model: Model, held: Dataset, positive: int, rate: float) -> Model:
    """The model with its ROC curve on held-out rows, and calibrated for those rows as they are, without the weight."""
    table = scores(model, held.ports)
    curve = roc_curve(table[:, positive] - table[:, 1 - positive], held.targets == positive, held.weights)
    points = tuple(RocPoint(lead, rounded(false), rounded(true)) for lead, false, true in curve.points)
    centred, shift = table - tie_breaks(2), np.zeros(2)
    for _ in range(20):  # Platt's two parameters, fitted in turn; `shift` is in points of score
        scale = best_scale(centred + shift, held)
        p = softmax(scale * (centred + shift))[:, 1]
        slope, curvature = (np.average(values, weights=held.weights) for values in (held.targets - p, p * (1 - p)))
        shift[1] += np.clip(slope / (curvature + 1 / len(held)), -2, 2) / scale
    model = with_scale(model, scale, scale * shift)
    return msgspec.structs.replace(model, working_point=WorkingPoint(positive, rate, points))
