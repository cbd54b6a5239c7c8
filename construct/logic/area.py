"""How many LUTs a model will take, without synthesis."""

from typing import NamedTuple

from popgate.construct.logic.netlist import Gate, Part
from popgate.construct.logic.plan import plan
from popgate.construct.model import Model

# The LUTs that a planned gate comes to after Yosys, by LUT size, part and number of inputs: a least-squares fit to
# trained networks. Small gates are packed together, and some large ones are copied to shorten a path.
_SHARES: dict[int, dict[Part, tuple[float, ...]]] = {
    6: {
        "encoder": (0, 0, 0.75, 0.75, 0.75, 1.07, 1.07),
        "units": (0, 0, 0.8, 0.8, 0.8, 1.19, 1.19),
        "counting": (0, 0, 0.5, 0.5, 0.55, 0.55, 1.05),
        "decision": (0, 0, 0.62, 0.15, 1.02),
    },
    4: {
        "encoder": (0, 0, 1.0, 1.05, 1.05),
        "units": (0, 0, 0.3, 0.6, 1.0),
        "counting": (0, 0, 0.55, 1.05, 1.05),
        "decision": (0, 0, 0.7, 0.2, 1.3),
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


def lut_share(gate: Gate, lut_size: int) -> float:
    return _SHARES[lut_size][gate.part][len(gate.inputs)]


def estimate_luts(model: Model, lut_size: int = 6) -> Estimate:
    parts = dict.fromkeys(Estimate._fields, 0.0)
    for gate in plan(model, lut_size).gates.values():
        parts[gate.part] += lut_share(gate, lut_size)
    return Estimate(*map(round, parts.values()))
