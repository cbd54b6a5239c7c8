"""From labelled rows to a model: holding rows out, running a trainer, and keeping to a LUT budget."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from .calibration import calibrate
from .dataset import Dataset
from .errors import InputError
from .model import Arch, Encoder, Model, Output
from .model.evaluator import accuracy, confusion
from .notices import warn_of_failures
from .options import TrainOptions
from .splitting import distinct_rows
from .tables.images import in_one_format
from .wording import listed

HELD_OUT_SHARE = 0.15
FEW_BLOCKS = 100
"""With fewer runs or groups than this, a held-out figure is rough, and choosing by it inflates it."""
_OUTER_FOLDS = 4
_OUTER_EFFORT = 0.25  # so that the four anneals together take as long as the final one
_MOST_ROWS_TO_RETRAIN = 20_000  # above this, four more trainings would take too long for a better figure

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


def _switch(data: Dataset, options: TrainOptions) -> tuple[Model, Dataset, Dataset | None]:
    """A model by target switching, the rows it was fitted to, and the rows that guided its pruning."""
    from .switch.trainer import grow

    fit, held = data.split(HELD_OUT_SHARE, options.seed) if options.holds_out else (data, None)
    return grow(fit, held or None, options), fit, held or None


def _cross_validated(run: Training, data: Dataset, options: TrainOptions) -> Training:
    """The run with a figure from nested cross-validation, in which every run or group is scored and guides nothing.

    Either trainer picks among many networks by its held-out rows. Where those are a handful of runs, the pick scores
    far higher on them than on new ones.
    """
    folds = [data.split(1 / _OUTER_FOLDS, options.seed, fold) for fold in range(_OUTER_FOLDS)]
    brief = replace(options, effort=min(options.effort, _OUTER_EFFORT))
    matrices = [confusion(_grow(kept, brief).model, held) for kept, held in folds if held]
    return replace(run, held_out=np.sum(matrices, axis=0), guided=False, folds=len(matrices))


def _grow(data: Dataset, options: TrainOptions) -> Training:
    """Run the trainer that the options name, which holds rows out through `Dataset.split`."""
    fit, held_out, folds, refitted = data, None, 1, False
    if not data.signal and (data.ports.min(axis=0) == data.ports.max(axis=0)).all():
        model = calibrate(_constant(data, options.arch), data)
    elif options.trainer == "vote" or data.signal:
        from .signals.trainer import grow_signal
        from .vote.trainer import grow_votes

        model, fit, held_out, folds = grow_signal(data, options) if data.signal else grow_votes(data, options)
        refitted = held_out is not None and len(fit) == len(data)
    else:
        model, fit, held = _switch(data, options)
        model, held_out = calibrate(model, held or fit), confusion(model, held) if held else None
    guided, contradictions = held_out is not None, _contradictions(data)
    return Training(
        model, accuracy(model, fit), held_out, guided, refitted, contradictions, None, folds, fitted_rows=len(fit)
    )


def _require_suitable(data: Dataset, options: TrainOptions) -> None:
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


def _honestly_scored(run: Training, data: Dataset, options: TrainOptions) -> Training:
    """The run with the best held-out figure that these rows allow, or with none if any would mislead."""
    if data.validation:
        held_out = confusion(run.model, data.validation)
        return replace(run, held_out=held_out, refitted=False, held_out_by="validation")
    blocks = data.find_blocks()
    few = blocks.kind != "rows" and blocks.honest and data.independent_rows < FEW_BLOCKS
    if few and run.guided and options.positive is None and len(data) <= _MOST_ROWS_TO_RETRAIN and not data.signal:
        run = _cross_validated(run, data, options)
    leaky = options.holds_out and not blocks.honest
    return replace(
        run,
        held_out=None if leaky else run.held_out,
        held_out_by=blocks.kind,
        blocks=data.independent_rows,
        leaky=leaky,
    )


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
    _require_suitable(data, options)
    data = _prepared(data, options.balance)
    if options.shape and not (data.signal or data.keeps_fields):
        data = in_one_format(data)
    run = _grow(data, options)
    run = replace(run, model=structs.replace(run.model, lut_size=options.lut_size, reading=data.reading))
    if count_luts:
        run = replace(run, synthesised_luts=count_luts(run.model, options.lut_size))
    run = _honestly_scored(run, data, options)
    warn_of_failures(confusion(run.model, data) if run.held_out is None else run.held_out, run.model, data, options)
    return run
