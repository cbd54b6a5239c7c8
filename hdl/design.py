"""A model and its hardware options, worked out once for every back end."""

import hashlib
import re
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..construct.logic.comparators import encode
from ..construct.logic.luts import Luts, Name, map_luts
from ..construct.logic.netlist import Netlist
from ..construct.logic.plan import plan
from ..construct.logic.row import Plan
from ..construct.model import Encoder, Model
from ..construct.model.file import model_id
from ..construct.model.rules import describe_bit, describe_sliding_unit, describe_unit
from ..construct.support.errors import InputError
from .manifest import FORMAT, MAPPED_CLOCKS, VERSION, WORD_BITS, WORD_BYTES, Input, Manifest, register_map
from .options import MAX_SIGNAL, HardwareOptions
from .schedule import Beats, Schedule, schedule
from .sliding import signal_schedule

if TYPE_CHECKING:
    from .folded.program import Program

MAX_BEATS = 32_768
_RULE_INPUTS = 24  # that a unit's rule names in the Verilog
_UNSAFE = re.compile(
    r"""[^ -~]|[\\`"]|(?<=[/(])\*|(?<=[*/])/|(?<=\*)\)"""
    r"""|v(?=erilator)|s(?=yn(?:thesis|opsys))|p(?=ragma)|t(?=ranslate.o)""",
    re.IGNORECASE,
)


def inert(text: str) -> str:
    """Users' text as printable ASCII that cannot end a string or a comment, continue a line or address a tool."""
    return _UNSAFE.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def _check_sizes(manifest: Manifest, folded_bits: int) -> None:
    row = manifest.beat_width * (manifest.options.interface != "plain")
    for size, limit, what, advice in (
        (row, MAX_SIGNAL, "bits in a row", "use --interface axis"),
        (manifest.beats, MAX_BEATS, "beats in a row", "give a larger --bus-width"),
        (manifest.beats * manifest.options.mapped, MAX_SIGNAL // WORD_BYTES, "words in a row", "use --interface axis"),
        (manifest.threshold_width * manifest.options.mapped, WORD_BITS, "bits of threshold", "use --interface axis"),
        (manifest.scores_width, MAX_SIGNAL, "bits of scores", "leave out --scores"),
        (folded_bits, MAX_SIGNAL, "encoder bits to fold", "train a smaller model"),
    ):
        if size > limit:
            raise InputError(f"this core has {size:,} {what}, and the limit is {limit:,}; {advice}")


def _by_bytes(cells: Schedule) -> Schedule:
    """The same cells with an enable ``loadK`` for each byte K of the row, in place of one for each word."""
    byte = {f"x{place}": place // 8 for place in range(WORD_BITS)}
    for lut in cells.luts:
        if lut.inputs[0] in byte:
            byte[lut.name] = byte[lut.inputs[0]]
    for index, register in enumerate(cells.registers):
        if register.enable:
            word = int(register.enable.removeprefix("load"))
            cells.registers[index] = register._replace(enable=f"load{WORD_BYTES * word + byte[register.source]}")
    return cells


class Design:
    """The plan, the place of every register and the manifest of one circuit.

    A folded design follows `program` instead of `plan`, and its LUTs are only the encoder. A signal needs a handshake,
    so the default interface, ``plain``, stands for ``stream`` there.

    Attributes:
        port: The fields that are sent together: a table's row, or one sample of a signal.
    """

    def __init__(self, model: Model, options: HardwareOptions | None = None) -> None:
        model.require_buildable()
        self.model = model
        options = options or HardwareOptions()
        self.options = replace(options, generic_lut_size=options.generic_lut_size or model.lut_size)
        self.port = Encoder(model.columns, ()) if model.window else model.encoder
        if model.window and self.options.lanes:
            raise InputError("a signal's core takes a sample a clock, and cannot be folded; leave out --lanes")
        if model.window and self.options.interface == "plain":
            self.options = replace(self.options, interface="stream")
        if self.options.threshold_port and len(model.outputs) != 2:
            raise InputError(f"a threshold port needs a model of two classes, not {len(model.outputs)}; see --positive")

    @cached_property
    def thresholds(self) -> range:
        """The values of the threshold port that can make a difference, from always positive to never."""
        low, high = self.model.lead_range if self.options.threshold_port else (0, -2)
        return range(low, high + 2)

    @property
    def threshold_width(self) -> int:
        return self.model.threshold_width * self.options.threshold_port

    @cached_property
    def plan(self) -> Plan:
        return plan(self.model, self.options.lut_size, self.options.scores, self.threshold_width)

    @cached_property
    def program(self) -> "Program":
        """The tables of a folded design."""
        from .folded.program import fold

        return fold(self.model, self.options.lanes)

    @property
    def stages(self) -> int:
        """Of a signal's core, only the voting logic is cut into stages."""
        levels = self.options.levels_per_stage
        return -(-self.plan.luts.depth // levels) if levels else self.options.pipeline

    @property
    def depth(self) -> int:
        """The levels of LUTs before pipelining."""
        return self.luts.depth if self.options.lanes else self.plan.depth

    @cached_property
    def encoder_plan(self) -> tuple[Netlist, list[int | None], list[int]]:
        """The gates of a folded design, the literal of each test as in a `Plan`, and those that the engine is given."""
        net = Netlist(self.model.encoder.width, self.options.lut_size)
        encoded = encode(net, self.model.encoder, net.inputs)
        given = [encoded[bit] for bit, _ in self.program.inputs]
        inputs = [
            x if isinstance(x, int) else x.terms[place or 0][0]
            for x, (_, place) in zip(given, self.program.inputs, strict=True)
        ]
        return net, [x if isinstance(x, int) else None for x in encoded], inputs

    @cached_property
    def luts(self) -> Luts:
        if not self.options.lanes:
            return self.plan.luts
        net, tests, inputs = self.encoder_plan
        return map_luts(net, inputs, {Name("bit", index): test for index, test in enumerate(tests) if test is not None})

    @cached_property
    def schedule(self) -> Schedule:
        """An unrolled core reads a row's last beat as it passes; a folded one must store that too.

        Registers store every word. Any byte may be written alone, so what is tested as it passes lies within one.
        """
        options = self.options
        fields = [index for index, field in enumerate(self.port.fields) for _ in range(field.width)]
        if options.mapped:
            pieces = [field + place // 8 for place, field in enumerate(fields)]
            beats = Beats(WORD_BITS, -(-len(fields) // WORD_BITS), pieces)
        else:
            bus_width = options.bus_width if options.interface == "axis" else len(fields)
            beats = Beats(bus_width, -(-len(fields) // bus_width) - (not options.lanes), fields)
        if self.model.window and (window := self.plan.window):
            cells = signal_schedule(self.plan, window, self.stages, beats, options.mapped)
        else:
            cells = schedule(self.luts, self.stages, beats, waits=options.interface in ("stream", "axis"))
        return _by_bytes(cells) if options.mapped else cells

    @cached_property
    def rules(self) -> dict[str, str]:
        """What each named wire means, as text that is safe in Verilog."""
        model, named = self.model, self.schedule.named
        rules = {
            name: describe_bit(model.encoder, bit)
            for k, bit in enumerate(model.encoder.bits)
            if (name := f"bit{k}") in named
        }
        for index, unit in enumerate(model.units):
            if (name := f"unit{index}") in named:
                rules[name] = describe_unit(model.encoder, unit, _RULE_INPUTS)
        if window := model.window:
            tested = window.encoder
            rules |= {f"test{k}": describe_bit(tested, bit) for k, bit in enumerate(window.bits) if f"test{k}" in named}
            for index, unit in enumerate(window.units):
                if (name := f"sliding{index}") in named:
                    rules[name] = describe_sliding_unit(window, unit, _RULE_INPUTS)
        return {name: inert(rule) for name, rule in rules.items()}

    @cached_property
    def manifest(self) -> Manifest:
        model, options, window = self.model, self.options, self.model.window
        inputs = tuple(
            Input(f.name, lsb, f.width, f.signed, f.kind, f.fraction_bits, f.categories, f.missing, f.reserves_missing)
            for f, lsb in self.port.layout()
        )
        beats = -(-self.port.width // options.bus_width) if options.in_beats else 1
        if options.lanes:
            timing = self.program.latency, self.program.latency + beats
            scoring = self.program.score_width, self.program.offset
        else:
            timing = self.stages + bool(window), beats
            scoring = max(map(len, self.plan.scores), default=0), self.plan.decision.offset
        if options.mapped:  # a write takes two clocks, and the next row's first can be taken just after the answer
            latency = timing[0] + MAPPED_CLOCKS * (not options.lanes)
            timing = latency, latency + 2 * beats - 1
        timing = timing[0], timing[1] * (window.length if window else 1)
        scoring = scoring if options.scores else (0, 0)
        cells = repr([self.schedule.luts, self.schedule.registers, self.schedule.named, *self.schedule.states]).encode()
        manifest = Manifest(
            *(FORMAT, VERSION, model_id(model), options, *timing, *scoring, model.classes, inputs),
            threshold_width=self.threshold_width,
            logic_id=hashlib.sha256(cells).hexdigest()[:16],
            positive=model.head.positive,
            tkeep=options.interface == "axis",
            registers=register_map(options, beats, len(model.classes), bool(window)),
            window=window.length if window else 0,
            stride=window.stride if window else 0,
            lead_in=window.lead_in if window else 0,
        )
        _check_sizes(manifest, len(self.program.inputs) if options.lanes else 0)
        return manifest
