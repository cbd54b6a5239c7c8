"""A model's head: what its scores mean.

| Kind | Answer | Trained for |
| --- | --- | --- |
| `Classes` | The class with the highest score | Accuracy |
| `Trigger` | The same, of two classes, whose biases hold a threshold | The most positives at a rate of false alarms |

Both decide alike, so they share one plan and one circuit. Training, calibration and reports find what differs in one
table each, by `Head.kind`.
"""

from typing import ClassVar, Literal, NamedTuple, Protocol

HeadKind = Literal["classes", "trigger"]


class RocPoint(NamedTuple):
    """The rates on held-out rows of answering positive when ``score[positive] - score[other] >= lead``."""

    lead: int
    false_positive_rate: float
    true_positive_rate: float


class Head(Protocol):
    kind: ClassVar[HeadKind]

    @property
    def positive(self) -> int:
        """Of two classes, the one that a threshold on the scores is about."""

    @property
    def curve(self) -> tuple[RocPoint, ...]:
        """What each such threshold gave on held-out rows, if that was measured."""

    def require_classes(self, count: int) -> None:
        """Raise `InputError` unless this head can have so many classes."""
