"""What `train` prints of a model that chooses a class."""

import numpy as np
from numpy.typing import NDArray

from ....construct.model import Model
from ....construct.support.wording import percent
from ..layout import line


class ClassesText:
    def unseen_lines(self, model: Model, confusion: NDArray[np.intp], commonest: int | None = None) -> list[str]:
        """What follows an accuracy on held-out or test rows. It should beat always answering the class `commonest`."""
        if commonest is None or confusion.trace() >= confusion[commonest].sum():
            return []
        share = percent(confusion[commonest].sum() / confusion.sum())
        return [line("", f"always answering the commonest class would be better, at {share}")]
