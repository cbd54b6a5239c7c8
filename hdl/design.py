"""A model and its hardware options, worked out once for every back end."""

from dataclasses import replace
from functools import cached_property

from popgate.construct.logic.plan import Plan, plan
from popgate.construct.model import Model
from popgate.construct.modelfile import model_id
from popgate.hdl.manifest import FORMAT, VERSION, Input, Manifest
from popgate.hdl.names import Names
from popgate.hdl.options import HardwareOptions
from popgate.hdl.schedule import Schedule, gather, pipeline


class Design:
    """The plan, the place of every register, the wires' names and the manifest of one circuit.

    The gates are in the module `logic_module`, whose ports are ``x`` (always the whole row), ``y``, ``scores`` if
    asked for, and, where it has registers, ``clk``, ``en`` (the pipeline moves; absent on the plain interface) and
    ``load`` (bit K stores what is needed of AXI beat K). A folded design has no such plan: its module of gates is
    only the encoder.
    """

    def __init__(self, model: Model, options: HardwareOptions | None = None) -> None:
        model.require_buildable()
        self.model = model
        self.options = options or HardwareOptions()

    @property
    def logic_module(self) -> str:
        return self.options.name + ("" if self.options.interface == "plain" else "__logic")

    @cached_property
    def plan(self) -> Plan:
        return plan(self.model, self.options.lut_size, self.options.scores)

    @property
    def stages(self) -> int:
        levels = self.options.levels_per_stage
        return -(-self.plan.depth // levels) if levels else self.options.pipeline

    @cached_property
    def schedule(self) -> Schedule:
        schedule = pipeline(self.plan.net, self.plan.outputs, self.stages)
        if self.manifest.beats == 1:
            return schedule
        held, early = gather(schedule, self.model.encoder, self.manifest.beat_width, self.manifest.beats - 1)
        return replace(schedule, held=held, early=early)

    @cached_property
    def names(self) -> Names:
        return Names(self.schedule, self.plan.bits, self.plan.units.literals)

    @cached_property
    def manifest(self) -> Manifest:
        inputs = tuple(
            Input(f.name, lsb, f.width, f.signed, f.kind, f.fraction_bits, f.categories, f.missing)
            for f, lsb in self.model.encoder.layout()
        )
        beats = -(-self.model.encoder.width // self.options.bus_width) if self.options.interface == "axis" else 1
        decision = self.plan.decision
        scoring = (len(decision.scores[0]), decision.offset) if self.options.scores else (0, 0)
        identity = model_id(self.model)
        return Manifest(
            FORMAT, VERSION, identity, self.options, self.stages, beats, *scoring, self.model.classes, inputs
        )
