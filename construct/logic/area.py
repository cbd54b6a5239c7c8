"""How many LUTs a model will take, without synthesis."""

from collections import Counter
from typing import NamedTuple

from popgate.construct.logic.plan import plan
from popgate.construct.model import Model


class Estimate(NamedTuple):
    """Estimated LUTs of the combinational core, by part."""

    encoder: int
    units: int
    counting: int
    decision: int

    @property
    def total(self) -> int:
        return sum(self)


def estimate_luts(model: Model, lut_size: int = 6) -> Estimate:
    parts = Counter(gate.part for gate in plan(model, lut_size).gates.values())
    return Estimate(parts["encoder"], parts["units"], parts["counting"], parts["decision"])
