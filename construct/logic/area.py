"""How many LUTs a model will take, without synthesis."""

from collections import Counter
from typing import NamedTuple

from popgate.construct.logic.netlist import Part
from popgate.construct.logic.plan import plan
from popgate.construct.model import Model

# What a planned gate comes to after Yosys, by LUT size, part and number of inputs.
_SHARES: dict[int, dict[Part, tuple[float, ...]]] = {
    6: {
        "encoder": (0, 0, 0.7, 0.8, 0.9, 1, 1),
        "units": (0, 0, 0.7, 0.8, 0.9, 1, 1),
        "counting": (0, 0, 0.3, 0.5, 0.7, 1.0, 1.17),
        "decision": (0, 0, 0.35, 0.45, 0.7),
    },
    4: {
        "encoder": (0, 0, 0.7, 0.9, 1),
        "units": (0, 0, 0.7, 0.9, 1),
        "counting": (0, 0, 0.6, 1, 1),
        "decision": (0, 0, 0.5, 0.9, 1),
    },
}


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
    gates = Counter((gate.part, len(gate.inputs)) for gate in plan(model, lut_size).gates.values())
    shares = _SHARES[lut_size]
    return Estimate(**{part: round(sum(share * gates[part, size] for size, share in enumerate(shares[part]))) for part in shares})
