"""A network while it grows and is pruned: for each class, its own stages of units against all other classes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..data.dataset import Dataset
from ..model import Arch, Bit, Encoder, Model, Output, Pair, Unit, Vote

ALWAYS, NEVER = Unit((), (), -1), Unit((), (), 1)

Stage = tuple[Unit, ...]
"""One voter of a single layer, or one pair of a cascade or a tree. A pair of one unit always agrees."""


class Branch(NamedTuple):
    """All that scores one class."""

    stages: tuple[Stage, ...] = ()
    bias: int = 0


Branches = tuple[Branch, ...]
"""A whole network: one branch for each class."""


def grown_classes(data: Dataset) -> range:
    """The classes that get units. Two classes need only one branch, as in the paper."""
    return range(1 if len(data.classes) == 2 else 0, len(data.classes))


def negated(unit: Unit) -> Unit:
    """The opposite unit. No sum may equal the threshold, which is why ours lie between the sums that occur."""
    return Unit(unit.inputs, tuple(-weight for weight in unit.weights), -unit.threshold)


def simplified(branch: Branch, arch: Arch) -> Branch:
    """The same scores without constant voters, pairs that never agree, or pairs after one that always does."""
    if arch == "single":
        voters = tuple(stage for stage in branch.stages if stage[0].inputs)
        return Branch(voters, branch.bias + branch.stages.count((ALWAYS,)))
    stages = []
    for stage in branch.stages:
        if stage[0] == stage[-1]:
            stages.append(stage[:1])
            break
        if stage[0].inputs or stage[1].inputs:
            stages.append(stage)
    return Branch(tuple(stages), branch.bias)


def to_model(network: Branches, arch: Arch, bits: Sequence[Bit], data: Dataset) -> Model:
    """The model of a network whose units index `bits`. Equal units are shared, and unread bits are dropped."""
    numbers: dict[Unit, int] = {}
    outputs = []
    for label, branch in zip(data.classes, network, strict=True):
        stages = [[numbers.setdefault(unit, len(numbers)) for unit in stage] for stage in branch.stages]
        if arch == "single":
            votes = tuple(Vote(unit, count) for unit, count in Counter(stage[0] for stage in stages).items())
            outputs.append(Output(label, branch.bias, votes=votes))
        else:
            outputs.append(Output(label, branch.bias, pairs=tuple(Pair(stage[0], stage[-1]) for stage in stages)))
    encoder = Encoder(data.fields, tuple(bits))
    return Model(encoder, tuple(numbers), arch, tuple(outputs), data.label, compact=True).trimmed()
