"""What a model says about its scores: their probabilities, their working point and their format."""

import math
from typing import NamedTuple

from .parts import MAX_SCORE, Frozen
from .values import require, store, whole


class Calibration(Frozen, frozen=True):
    """Turns scores into probabilities: ``softmax(scale * score + offsets)``, with one offset for each class."""

    scale: float
    offsets: tuple[float, ...]

    def __post_init__(self) -> None:
        store(self, scale=float(self.scale), offsets=tuple(map(float, self.offsets)))
        finite = all(map(math.isfinite, (self.scale, *self.offsets)))
        require(finite and self.scale > 0, "a calibration needs a positive scale and finite offsets")


class RocPoint(NamedTuple):
    """The rates on held-out rows of answering positive when ``score[positive] - score[other] >= lead``."""

    lead: int
    false_positive_rate: float
    true_positive_rate: float


class WorkingPoint(Frozen, frozen=True):
    """The `false_positive_rate` that a model of two classes was trained for, and what each other threshold gives.

    `positive` indexes the classes. `curve` is in order of rising lead, and its scores include the biases. As a tie
    goes to the first class, the model's own answers are those of lead 0 if `positive` is 0, and else of lead 1.
    """

    positive: int
    false_positive_rate: float
    curve: tuple[RocPoint, ...]

    def __post_init__(self) -> None:
        store(
            self,
            positive=whole(self.positive, "the positive class"),
            false_positive_rate=float(self.false_positive_rate),
            curve=tuple(RocPoint(whole(lead, "a lead"), *map(float, rates)) for lead, *rates in self.curve),
        )
        require(self.positive in (0, 1), "the positive class of a working point must be 0 or 1")
        rates = [self.false_positive_rate, *(rate for _, *rates in self.curve for rate in rates)]
        require(all(0 <= rate <= 1 for rate in rates), "the rates of a working point must be from 0 to 1")


class ScoreFormat(Frozen, frozen=True):
    """A core puts out each score less `offset` in `width` bits, and takes a threshold in `threshold_width`."""

    width: int
    offset: int
    threshold_width: int = 0

    def __post_init__(self) -> None:
        store(self, **{name: whole(getattr(self, name), f"a score format's {name}") for name in self.__struct_fields__})
        sizes = 1 <= self.width <= 32 and 0 <= self.threshold_width <= 40
        require(sizes and abs(self.offset) <= MAX_SCORE, "a score format is out of range")
