"""What `train` prints of a trigger."""

import numpy as np
from numpy.typing import NDArray

from ....construct.model import Model
from ....construct.support.wording import listed, percent
from ..layout import line
from .classes import ClassesText


class TriggerText(ClassesText):
    def unseen_lines(self, model: Model, confusion: NDArray[np.intp], commonest: int | None = None) -> list[str]:
        """The true and false positives."""
        positive, sizes = model.head.positive, confusion.sum(axis=1)
        found, passed = confusion[positive, positive], confusion[:, positive].sum() - confusion[positive, positive]
        signal, others = max(sizes[positive], 1), max(sizes.sum() - sizes[positive], 1)
        kept = f"{percent(found / signal)} of {listed([model.classes[positive]])} found"
        return [line("", f"{kept}, at {percent(passed / others)} false positives ({passed:,} of {others:,})")]
