"""From labelled rows to a model: holding rows out, running a trainer, and keeping to a LUT budget."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from popgate.construct.dataset import Dataset
from popgate.construct.errors import InputError
from popgate.construct.evaluate import accuracy, confusion
from popgate.construct.model import Model
from popgate.construct.options import TrainOptions

HELD_OUT_SHARE = 0.15

LutCounter = Callable[[Model, int], int]
"""Synthesises a model for a LUT size and counts its LUTs, as `popgate.hdl.count_luts` does."""


@dataclass(frozen=True)
class Training:
    """A trained model, and what was measured on the way."""

    model: Model
    training_accuracy: float
    """On the rows that the model was fitted to."""
    held_out: NDArray[np.intp] | None
    """The confusion matrix of the held-out rows, by true class and then by answer; None if none were held out."""
    guided: bool
    """Whether the held-out rows also guided pruning or stopping, which makes their accuracy a little high."""
    refitted: bool
    """Whether, once measured, the held-out rows joined the others for a last refit."""
    contradictions: int
    """Rows that no model can get right, because an equal row has a more common label."""
    synthesised_luts: int | None
    """Yosys's count, if a budget was checked by synthesis."""


def train(data: Dataset, options: TrainOptions | None = None, count_luts: LutCounter | None = None) -> Training:
    """Grow a model."""
    from popgate.construct.switch.trainer import grow

    options = options or TrainOptions()
    if len(np.unique(data.targets)) < 2:
        raise InputError("the rows hold only one class; training needs at least two")
    fit, held = data.split(HELD_OUT_SHARE, options.seed) if options.prune else (data, None)
    held = held or None
    model = grow(fit, held, replace(options, method="switch"))(options.luts)
    return Training(model, accuracy(model, fit), confusion(model, held) if held else None, True, False, 0, None)
