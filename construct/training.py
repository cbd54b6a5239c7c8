"""From labelled rows to a model: holding rows out, running a trainer, and keeping to a LUT budget."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from .data.copies import distinct_rows
from .data.dataset import Dataset
from .data.tables.images import in_one_format
from .evaluation.calibration import calibrate
from .evaluation.metrics import accuracy
from .model import Arch, Encoder, Model, Output
from .support.errors import InputError
from .support.runtime import in_parallel
from .support.wording import listed
from .trainers.grown import Answers, Grown, SizeCurve
from .trainers.notices import warn_of_failures
from .trainers.options import TrainOptions

HELD_OUT_SHARE = 0.15
FEW_BLOCKS = 100
"""With fewer runs or groups than this, a held-out figure is rough, and choosing by it inflates it."""
_FOLDS = 4
_MOST_SCORED = 30_000  # rows, after which further folds would add more time than precision

LutCounter = Callable[[Model, int], int]
"""Synthesises a model for a LUT size and counts its LUTs, as `popgate.hdl.count_luts` does."""


@dataclass(frozen=True)
class Training:
    """A trained model, and what was measured on the way."""

    model: Model
    training_accuracy: float
    """On the rows that the model was fitted to."""
    held_out: NDArray[np.intp] | None
    """The confusion matrix of the held-out rows, by true class and then by answer.

    None if none were held out, or if `leaky`.
    """
    guided: bool
    """Whether the held-out rows also guided pruning or stopping, which makes their accuracy a little high."""
    refitted: bool
    """Whether, once measured, the held-out rows joined the others for a last refit."""
    contradictions: int
    """Rows that no model can get right, because an equal row has a more common label."""
    synthesised_luts: int | None
    """The count of the finished model by `count_luts`, if one was given."""
    folds: int = 1
    """How many parts of the rows were held out in turn, each from a network of its own."""
    held_out_by: Literal["rows", "runs", "groups", "validation"] = "rows"
    """What was held out: single rows with their copies, runs of a log, the user's groups, or their validation rows."""
    leaky: bool = False
    """Whether there were too few runs or groups for held-out accuracy to tell anything of new rows."""
    blocks: int = 0
    """How many rows, runs or groups the training table has that can be held out apart."""
    fitted_rows: int = 0
    """How many rows the model was fitted to."""
    curve: SizeCurve | None = None
    """If there was no budget, the trials among whose sizes vote growth chose."""


def _prepared(data: Dataset, balance: bool) -> Dataset:
    """The rows that carry weight, with their blocks, in standard order, and with the classes evened out if asked."""
    if data.weights is not None and not data.weights.all():
        data = data.take(np.flatnonzero(data.weights))
    validation = data.validation
    if validation and (validation.fields, validation.classes) != (data.fields, data.classes):
        raise InputError("the validation rows have other fields or classes than the data; read them with load_labelled")
    data = replace(data.in_standard_order(), validation=validation and validation.in_standard_order())
    return data.balanced() if balance else data


def _contradictions(data: Dataset) -> int:
    """The number of rows that are outvoted by equal rows with another label."""
    twins = distinct_rows(data.ports)
    cells, counts = np.unique(twins * len(data.classes) + data.targets, return_counts=True)
    most = np.zeros(len(data), np.intp)
    np.maximum.at(most, cells // len(data.classes), counts)
    return len(data) - int(most.sum())


def _constant(data: Dataset, arch: Arch) -> Model:
    """The model that gives the commonest class, for rows that are all alike."""
    commonest = np.bincount(data.targets, data.weights).argmax()
    outputs = tuple(Output(label, int(index == commonest)) for index, label in enumerate(data.classes))
    return Model(Encoder(data.fields, ()), (), arch, outputs, data.label)


def _switch(data: Dataset, options: TrainOptions) -> Grown:
    """A model by target switching, which is pruned by the held-out rows and never fitted to them."""
    from .switch.trainer import grow

    fit, held = data.for_tuning().split(HELD_OUT_SHARE, options.seed) if options.holds_out else (data, None)
    model = calibrate(grow(fit, held or None, options), held or fit)
    if not held:
        return Grown(model, fit)
    return Grown(model, fit, Answers.of(model, held), repeat=lambda rows: _switch(rows, options).model)


def _grow(data: Dataset, options: TrainOptions) -> Grown:
    """Run the trainer that the options name."""
    if not data.signal and (data.ports.min(axis=0) == data.ports.max(axis=0)).all():
        return Grown(calibrate(_constant(data, options.arch), data), data)
    if options.trainer == "switch" and not data.signal:
        return _switch(data, options)
    from .sliding.trainer import grow_signal
    from .vote.trainer import grow_votes

    return grow_signal(data, options) if data.signal else grow_votes(data, options)


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    """Stop if the rows are not of the kind that the options speak of."""
    if options.shape and not data.signal:
        name, pixels = "x".join(map(str, options.shape)), math.prod(options.shape)
        if pixels != len(data.fields):
            raise InputError(f"an image of {name} has {pixels:,} columns, but the table has {len(data.fields):,}")
        if others := [field.name for field in data.fields if field.kind == "category" or field.reserves_missing]:
            raise InputError(
                f"every column of an image must have a number in every row, and these do not: {listed(others)}"
            )
    if options.positive is not None and len(data.classes) != 2:
        raise InputError(f"a false-positive rate needs two classes, but there are {len(data.classes)}")
    if options.positive is not None and options.positive not in data.classes:
        raise InputError(f"the positive class must be one of {listed(data.classes)}, not {options.positive!r}")


def _cross_validated(repeat: Callable[[Dataset], Model], data: Dataset, seed: int) -> list[Answers]:
    """For each fold, the answers for its blocks of a model that was trained on the others."""
    folds = min(_FOLDS, math.ceil(_FOLDS * _MOST_SCORED / len(data)))
    splits = [(kept, held) for kept, held in (data.split(1 / _FOLDS, seed, fold) for fold in range(folds)) if held]
    return in_parallel(lambda split: Answers.of(repeat(split[0]), split[1]), splits)


def _best_figure(grown: Grown, data: Dataset, seed: int) -> tuple[Answers | None, int, bool]:
    """The held-out answers to report, if any would not mislead; their folds; and whether they also tuned the model.

    The trainer's own serve only if it held out the right blocks, and many of them: the best of several trials scores
    far higher on a handful of runs or groups than on new ones.
    """
    if data.validation:
        return Answers.of(grown.model, data.validation), 1, grown.held_out is not None
    blocks = data.find_blocks()
    if not blocks.honest:
        return None, 1, False
    few = blocks.kind != "rows" and data.independent_rows < FEW_BLOCKS
    if grown.repeat and (few or not blocks.tune_alike):
        folds = _cross_validated(grown.repeat, data, seed)
        return Answers.joined(folds), len(folds), False
    return grown.held_out, grown.folds, grown.held_out is not None


def train(data: Dataset, options: TrainOptions | None = None, count_luts: LutCounter | None = None) -> Training:
    """Grow a model. `count_luts` is an independent count of the result, and changes nothing in it."""
    options = options or TrainOptions()
    if len(np.unique(data.targets if data.weights is None else data.targets[data.weights > 0])) < 2:
        raise InputError("the rows hold only one class; training needs at least two")
    if options.luts is not None and options.luts < len(data.classes):
        raise InputError(
            f"no network of {len(data.classes)} classes fits a budget of {options.luts}; "
            f"allow at least one LUT a class (--luts {len(data.classes)})"
        )
    require_suitable(data, options)
    data = _prepared(data, options.balance)
    if options.shape and not (data.signal or data.keeps_fields):
        data = in_one_format(data)
    data.review_validation()
    grown = _grow(data, options)
    model = structs.replace(grown.model, lut_size=options.lut_inputs, reading=data.reading)
    held_out, folds, guided = _best_figure(grown, data, options.seed)
    warn_of_failures(held_out or grown.held_out or Answers.of(model, data), model, data, options)
    blocks = data.find_blocks()
    return Training(
        model=model,
        training_accuracy=accuracy(model, grown.fitted),
        held_out=held_out.confusion(len(data.classes)) if held_out else None,
        guided=guided,
        refitted=bool(held_out and not data.validation and len(grown.fitted) == len(data)),
        contradictions=_contradictions(data),
        synthesised_luts=count_luts(model, options.lut_inputs) if count_luts else None,
        folds=folds,
        held_out_by="validation" if data.validation else blocks.kind,
        leaky=options.holds_out and not (blocks.honest or data.validation),
        blocks=data.independent_rows,
        fitted_rows=len(grown.fitted),
        curve=grown.curve,
    )
