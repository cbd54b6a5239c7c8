"""A whole model as one Amaranth component."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from popgate.construct.model import Model
from popgate.hdl.design import Design
from popgate.hdl.lowering import lower
from popgate.hdl.manifest import Manifest
from popgate.hdl.options import HardwareOptions


def _members(manifest: Manifest) -> dict[str, wiring.Member]:
    answer = {"y": manifest.y_width, **({"scores": manifest.scores_width} if manifest.score_width else {})}
    if manifest.options.interface == "plain":
        return {"x": In(manifest.width), **{name: Out(width) for name, width in answer.items()}}
    row: Any = manifest.width
    if manifest.options.interface == "axis":
        row = data.StructLayout({"data": manifest.beat_width, "last": 1})
        answer.update(last=1, short=1)
    return {"rows": In(stream.Signature(row)), "answers": Out(stream.Signature(data.StructLayout(answer)))}


class Core(wiring.Component):
    """A model's circuit, in the ``sync`` domain, with that domain's reset.

    A row is the fields side by side, the first in the lowest bits. ``y`` indexes the model's classes. ``scores``
    exists if the options ask for it, and is laid out as `manifest` says. Latency is ``manifest.latency`` clocks.

    plain
        ``x`` in; ``y`` and ``scores`` out. Combinational unless pipelined.
    stream
        ``rows`` is a stream of whole rows, and ``answers`` a stream of ``y`` and ``scores``.
    axis
        ``rows`` is a stream of beats with ``data`` and ``last``, lowest bits first. A row ends after
        ``manifest.beats`` beats or at ``last``, whichever comes first, and gives one answer. The answer also has
        ``last``, copied from that beat, and ``short``, set if the row ended early; ``y`` then means nothing.
    """

    def __init__(self, model: Model, options: HardwareOptions | None = None) -> None:
        self.design = Design(model, options)
        self.manifest = self.design.manifest
        super().__init__(_members(self.manifest))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        outputs = [self.y, self.scores] if self.manifest.score_width else [self.y]
        m.d.comb += Cat(outputs).eq(lower(m, self.design.schedule, self.x))
        return m
