"""The head of a plain classifier."""

from typing import ClassVar

from .head import HeadKind, RocPoint
from .values import require


class Classes:
    """The `Head` that answers with the likeliest class. The model's file has no key for it."""

    kind: ClassVar[HeadKind] = "classes"
    positive = 1
    curve: tuple[RocPoint, ...] = ()

    def require_classes(self, count: int) -> None:
        require(count >= 2, "a model needs at least two classes")
