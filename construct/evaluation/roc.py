"""The receiver operating characteristic (ROC) of a test that has a threshold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model import Model, RocPoint


class RocCurve(NamedTuple):
    """The rates of answering positive when a row's lead is at least each of `leads`.

    `leads` rise from the lowest that any row has, where both rates are 1, to one past the highest, where both are 0.
    """

    leads: NDArray[np.int64]
    false_positive_rates: NDArray[np.float64]
    true_positive_rates: NDArray[np.float64]

    @property
    def points(self) -> list[RocPoint]:
        return [RocPoint(*point) for point in zip(*(values.tolist() for values in self), strict=True)]

    @property
    def area(self) -> float:
        """The chance that a positive row has a higher lead than a negative one, with a tie counting half."""
        return -float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))


def roc_curve(
    leads: NDArray[np.integer], positive: NDArray[np.bool_], weights: NDArray[np.float64] | None = None
) -> RocCurve:
    """The curve for each row's lead and whether it is truly positive. There must be rows of both kinds."""
    values, places = np.unique(leads, return_inverse=True)
    counts = np.bincount(2 * places + positive, weights, 2 * len(values) + 2).reshape(-1, 2)
    at_least = counts[::-1].cumsum(axis=0)[::-1]
    return RocCurve(np.append(values, values[-1] + 1).astype(np.int64), *(at_least / at_least[0]).T)


def roc_curves(model: Model, scores: NDArray[np.integer], targets: NDArray[np.intp]) -> dict[str, RocCurve]:
    """Each class's curve against the rest, by label, where its lead is its score less the highest other score.

    A model of two classes has only that of its positive class. A class that no row or every row has gets none.
    """
    runner_up, highest = np.partition(scores, -2, axis=1)[:, -2:].T
    sizes, curves = np.bincount(targets, minlength=len(model.outputs)), {}
    for c in [model.head.positive] if len(model.outputs) == 2 else range(len(model.outputs)):
        if 0 < sizes[c] < len(targets):
            leads = scores[:, c] - np.where(scores[:, c] == highest, runner_up, highest)
            curves[model.outputs[c].label] = roc_curve(leads, targets == c)
    return curves
