"""Training on a table's rows, by either method."""

import math

import numpy as np

from .data.dataset import Dataset
from .data.tables.images import in_one_format
from .evaluation.calibration import calibrate
from .model import Arch, Encoder, Model, Output
from .support.errors import InputError
from .support.wording import listed
from .switch.trainer import grow_by_switching
from .trainers.grown import Grown
from .trainers.options import TrainOptions
from .vote.trainer import grow_votes


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    if not options.shape:
        return
    name, pixels = "x".join(map(str, options.shape)), math.prod(options.shape)
    if pixels != len(data.fields):
        raise InputError(f"an image of {name} has {pixels:,} columns, but the table has {len(data.fields):,}")
    if others := [field.name for field in data.fields if field.kind == "category" or field.reserves_missing]:
        raise InputError(
            f"every column of an image must have a number in every row, and these do not: {listed(others)}"
        )


def prepare(data: Dataset, options: TrainOptions) -> Dataset:
    """If the rows are images, their pixels get one format."""
    return in_one_format(data) if options.shape and not data.keeps_fields else data


def _constant(data: Dataset, arch: Arch) -> Model:
    """The model that gives the commonest class, for rows that are all alike."""
    commonest = np.bincount(data.targets, data.weights).argmax()
    outputs = tuple(Output(label, int(index == commonest)) for index, label in enumerate(data.classes))
    return Model(Encoder(data.fields, ()), (), arch, outputs, data.label)


def grow(data: Dataset, options: TrainOptions) -> Grown:
    if (data.ports.min(axis=0) == data.ports.max(axis=0)).all():
        return Grown(calibrate(_constant(data, options.arch), data), data)
    return grow_by_switching(data, options) if options.trainer == "switch" else grow_votes(data, options)
