"""The parts of a core. On every port 1 stands for +1 and 0 for -1.

Made by itself, each is combinational and has the ports that its docstring gives. In a `Core`, each also holds its
pipeline registers, and its ports carry the wires that cross its boundary once the whole has been mapped to LUTs.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar

from ..construct.logic.comparators import encode
from ..construct.logic.luts import map_luts
from ..construct.logic.netlist import Netlist
from ..construct.logic.scoring import Goal, plan_decision
from ..construct.logic.units import plan_units
from ..construct.model import Arch, Encoder, Output, Unit
from ..construct.support.errors import InputError
from .blocks import Block, Cells
from .options import HardwareOptions
from .schedule import schedule


def planned(width: int, lut_size: int, planner: Callable[[Netlist], Sequence[int]]) -> Cells:
    """The cells that compute what `planner` makes of `width` inputs."""
    net = Netlist(width, HardwareOptions(generic_lut_size=lut_size).lut_size)
    logic = schedule(map_luts(net, planner(net)))
    return Cells([f"x{index}" for index in range(width)], logic.outputs, logic.luts)


class InputEncoder(Block):
    """From ``x``, the fields side by side with the first lowest, to ``bits``, whose bit K is the encoder's test K."""

    ports = "x", "bits"

    def __init__(self, encoder: Encoder, lut_size: int = 6) -> None:
        if any(bit.test == "analogue" for bit in encoder.bits):
            raise InputError("this encoder passes on whole fields, which are no single bits; use Core")

        def tests(net: Netlist) -> list[int]:
            return [bit for bit in encode(net, encoder, net.inputs) if isinstance(bit, int)]

        super().__init__(planned(encoder.width, lut_size, tests))


class ThresholdUnit(Block):
    """XNOR, popcount and compare: ``fired`` is 1 when ``sum(w * x) >= threshold``, where bit K of ``bits`` is x[K]."""

    ports = "bits", "fired"

    def __init__(self, weights: Sequence[int], threshold: int, lut_size: int = 6) -> None:
        unit = Unit(tuple(range(len(weights))), tuple(weights), threshold)
        if not unit.binary:
            raise InputError("a unit in hardware needs weights of +1 or -1 and a whole threshold")
        super().__init__(planned(len(weights), lut_size, lambda net: [plan_units(net, [unit], net.inputs)[0].literal]))


class SharedCounts(Block):
    """The popcounts that several dense units have in common."""

    ports = "bits", "counts"


class Steps(Block):
    """Of a signal: each channel's last sample, and the tests on the difference from it."""

    ports = "bits", "step_bits"


class DelayLines(Block):
    """Of a signal: one shift register for each test, which all its taps share."""

    ports = "bits", "delayed_bits"


class SlidingUnit(Block):
    """Of a signal: a threshold unit on taps of the delay lines, which enables its counter when a sample is read."""

    ports = "bits", "fired"


class FiringCounter(Block):
    """Of a signal: a feedback shift register that steps when a sliding unit fires, and a flag for each cut."""

    ports = "bits", "counts"


class WindowControl(Block):
    """Of a signal: the place in the window, and so whether a sample is read, is in the lead-in or is the last."""

    ports = "bits", "control_bits"


class Wiring(Block):
    """From ``fired``, whose bit K is unit K, to ``y``, the first class with the highest score."""

    ports = "fired", "y"
    arch: ClassVar[Arch]

    def __init__(self, outputs: Sequence[Output], units: int, lut_size: int = 6) -> None:
        if len(outputs) < 2 or not all(0 <= unit < units for output in outputs for unit in output.units):
            raise InputError(f"a wiring needs two or more classes that read only its {units} units")
        if any(output.pairs if self.arch == "single" else output.votes for output in outputs):
            raise InputError("a single layer is wired with votes, and a cascade or a tree with pairs")
        super().__init__(
            planned(units, lut_size, lambda net: plan_decision(net, self.arch, outputs, net.inputs, Goal()).y)
        )


class SingleLayer(Wiring):
    """Counts each class's votes."""

    arch = "single"


class Cascade(Wiring):
    """A chain of adders for each class, one for each pair of units."""

    arch = "cascade"


class Tree(Wiring):
    """The function of `Cascade`, as majority gates of logarithmic depth."""

    arch = "tree"


WIRINGS: dict[Arch, type[Wiring]] = {kind.arch: kind for kind in (SingleLayer, Cascade, Tree)}
