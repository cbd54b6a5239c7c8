"""What a sweep ranks models by, if they choose a class."""

from dataclasses import dataclass

import numpy as np

from ...construct.data.dataset import Dataset
from ...construct.support.arrays import Float64s
from ...construct.trainers.options import TrainOptions


@dataclass(frozen=True)
class Accuracy:
    """A *merit*: a share from 0 to 1, of which more is better. A model with more of it is more `adjective`."""

    options: TrainOptions
    noun = "accuracy"
    adjective = "accurate"

    @property
    def name(self) -> str:
        """In results.csv, so it has none of the user's text."""
        return self.noun

    @property
    def meaning(self) -> str:
        """What the figures are, if a reader could not guess."""
        return ""

    def counted(self, rows: Dataset) -> Dataset:
        """The rows that the merit is a share of. It raises `InputError` if it cannot be measured on these."""
        return rows

    def of_scores(self, scores: Float64s, rows: Dataset) -> float:
        """The merit of a baseline's scores, of shape (rows, classes)."""
        return float(np.average(scores.argmax(axis=1) == rows.targets, weights=rows.weights))

    def of_model(self, scores: Float64s, rows: Dataset) -> dict[str, float]:
        """The ``merit`` of a model's scores, and any other columns of results.csv, less the name of the rows."""
        return {"merit": self.of_scores(scores, rows)}
