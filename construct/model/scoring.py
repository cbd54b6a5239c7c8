"""What a model says about its scores: their probabilities and their format."""

import math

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


class ScoreFormat(Frozen, frozen=True):
    """A core puts out each score less `offset` in `width` bits, and takes a threshold in `threshold_width`."""

    width: int
    offset: int
    threshold_width: int = 0

    def __post_init__(self) -> None:
        store(self, **{name: whole(getattr(self, name), f"a score format's {name}") for name in self.__struct_fields__})
        sizes = 1 <= self.width <= 32 and 0 <= self.threshold_width <= 40
        require(sizes and abs(self.offset) <= MAX_SCORE, "a score format is out of range")
