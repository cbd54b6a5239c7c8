"""A whole model as one Amaranth component."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..construct.model import Model
from .blocks import CONSTANTS, Block, bit, copy, divide, drive
from .components import (
    WIRINGS,
    DelayLines,
    FiringCounter,
    InputEncoder,
    SharedCounts,
    SlidingUnit,
    Steps,
    ThresholdUnit,
    WindowControl,
)
from .design import Design
from .interfaces import registers, streams
from .interfaces.signals import Sampling
from .options import HardwareOptions
from .schedule import ADVANCE, CONTROL, COUNTS, DELAYS, ENCODER, STEPS, WIRING
from .sliding import RESTART, TAKE

_NUMBERED: dict[str, type[Block]] = {"u": ThresholdUnit, "s": SlidingUnit, "c": FiringCounter}


class Core(wiring.Component):
    """A model's circuit, in the ``sync`` domain, with that domain's reset.

    It is made of an `InputEncoder` named ``encoder``, a `ThresholdUnit` ``uK`` for each unit K that takes LUTs of its
    own, and a `SingleLayer`, `Cascade` or `Tree` named ``wiring``. Folded, it is the encoder and a `FoldedEngine`.

    A row is the fields side by side, the first in the lowest bits. ``y`` indexes the model's classes. ``scores`` and
    ``threshold`` exist if the options ask for them, as `manifest` says. Latency is ``manifest.latency`` clocks.

    plain
        ``x`` in; ``y`` and ``scores`` out. Combinational unless pipelined.
    stream
        ``rows`` is a stream of whole rows, and ``answers`` a stream of ``y`` and ``scores``.
    axis
        ``rows`` is a stream of beats with ``data`` and ``last``, lowest bits first. A row ends after
        ``manifest.beats`` beats or at ``last``, whichever comes first, and gives one answer. The answer also has
        ``last``, copied from that beat, and ``short``, set if the row ended early; ``y`` then means nothing.
    axi-lite, wishbone
        The bus's signals and ``irq``, under the names that they have in the Verilog. The rest are registers.

    For a signal, `Steps`, `DelayLines`, `WindowControl`, and a `SlidingUnit` ``sK`` and a `FiringCounter` ``cK`` for
    each count come before the units. ``rows`` then carries samples, and each whole window gives one answer. Reset
    and ``last`` start a new window, and one that is unfinished gives no answer.

    Attributes:
        named: The signals ``bitK``, ``unitK``, ``testK`` and ``slidingK``, with their rules in the attribute ``rule``.
    """

    def __init__(self, model: Model | Design, options: HardwareOptions | None = None) -> None:
        self.design = model if isinstance(model, Design) else Design(model, options)
        self.manifest = self.design.manifest
        self.named = {
            name: Signal(name=name, attrs={"rule": rule, "keep": 1}) for name, rule in self.design.rules.items()
        }
        if self.manifest.options.mapped:
            ports = [port for port in self.manifest.ports if port[0] not in ("clk", self.manifest.reset_port)]
            super().__init__({name: (In if flow == "input" else Out)(width) for name, flow, width in ports})
        else:
            super().__init__(streams.members(self.manifest))

    def logic(
        self,
        m: Module,
        bus: Any,
        advance: Value | None = None,
        load: Value | None = None,
        threshold: Any = None,
        sampling: Sampling | None = None,
    ) -> Value:
        """Add the encoder, the units and the wiring to `m`, and return their outputs side by side.

        `bus` carries each beat of a row in turn. The pipeline moves on `advance`, and bit K of `load` stores beat K, or
        among registers byte K. `threshold` stands in for the port of that name. A signal needs `sampling`.
        """
        schedule, manifest = self.design.schedule, self.manifest
        parts = divide(schedule, [f"x{index}" for index in range(manifest.beat_width)])
        wires: dict[str, Any] = {**CONSTANTS, ADVANCE: advance}
        if manifest.threshold_width:
            wires |= {f"t{k}": signal for k, signal in enumerate(self.threshold if threshold is None else threshold)}
        wires |= {f"load{index}": signal for index, signal in enumerate([] if load is None else load)}
        wires |= {TAKE: sampling.take, RESTART: sampling.restart} if sampling else {}
        kinds: dict[str, type[Block]] = {
            ENCODER: InputEncoder,
            STEPS: Steps,
            DELAYS: DelayLines,
            CONTROL: WindowControl,
            COUNTS: SharedCounts,
            WIRING: WIRINGS[self.design.model.arch],
        }
        blocks = {}
        for owner, cells in parts.items():
            kind = kinds.get(owner) or _NUMBERED[owner[0]]
            m.submodules[owner] = block = blocks[owner] = kind.of(cells, manifest.options, self.named)
            wires |= block.wires
            sink = getattr(block, kind.ports[1])
            wires |= {wire: bit(sink, index) for index, wire in enumerate(cells.outputs)}
        for owner, cells in parts.items():
            source = getattr(blocks[owner], blocks[owner].ports[0])
            if owner == ENCODER:
                m.d.comb += copy(source, bus)
            else:
                m.d.comb += drive(source, [wires[wire] for wire in cells.inputs])
            if enables := cells.enables:
                m.d.comb += blocks[owner].enables.eq(Cat(wires[wire] for wire in enables))
        for name, signal in self.named.items():
            wire = schedule.named[name].wire
            m.d.comb += signal.eq(wires[wire] if wire in wires else bit(bus, int(wire.removeprefix("x"))))
        if sampling:
            m.d.comb += sampling.ends.eq(wires[schedule.ends])
        return Cat(wires[wire] for wire in schedule.outputs)

    def elaborate(self, platform: Any) -> Module:
        m, options = Module(), self.manifest.options
        if options.interface == "plain":
            outputs = [self.y, self.scores] if options.scores else [self.y]
            m.d.comb += Cat(outputs).eq(self.logic(m, self.x))
        elif options.mapped:
            registers.peripheral(m, self)
        else:
            (streams.folded if options.lanes else streams.unrolled)(m, self)
        return m
