"""The front whose points arrive one at a time: sliding units, whose firings are counted over a window."""

from __future__ import annotations

from collections import Counter
from typing import Any, ClassVar, NamedTuple

from .front import FrontKind, Nouns
from .parts import MAX_WHOLE_FIELD_WIDTH, Bit, Encoder, Field, Frozen, Unit
from .values import number, require, store, whole, wholes

MAX_WINDOW = 65_536
MAX_CHANNELS = 256


class Step(NamedTuple):
    """A channel's change since the last sample that was read: ``(now >> shift) - (before >> shift)``."""

    channel: int
    shift: int = 0


class Tap(NamedTuple):
    """The value that one of the window's `bits` had `delay` read samples ago."""

    bit: int
    delay: int


class Window(Frozen, frozen=True):
    """A `Front` that turns `length` samples of the `channels` into one count for each of `units`.

    Samples 0, `stride`, 2 `stride` and so on are *read*, and the others are passed over. The first `lead_in` of those
    only fill the delay lines. Count k is the number of later ones at which unit k fires, up to the most that the
    model's field k can hold. No delay reaches back past the lead-in, so a window's answer depends on it alone.

    Attributes:
        bits: Tests on the channels and then the `steps`, which `encoder` numbers together.
        units: Their inputs index `taps`.
        recording: The column that names each sample's recording, if the training table had one.
        clock: The column in which a gap shows that samples are missing, likewise.
        period: The time from one sample to the next in training, in that clock's units.
    """

    kind: ClassVar[FrontKind] = "scan"
    nouns: ClassVar[Nouns] = Nouns(example="window", point="sample", column="channel", feature="count")

    length: int
    channels: tuple[Field, ...]
    steps: tuple[Step, ...]
    bits: tuple[Bit, ...]
    taps: tuple[Tap, ...]
    units: tuple[Unit, ...]
    lead_in: int = 1
    stride: int = 1
    recording: str | None = None
    clock: str | None = None
    period: float | None = None

    def __post_init__(self) -> None:
        store(
            self,
            **{name: whole(getattr(self, name), f"a window's {name}") for name in ("length", "lead_in", "stride")},
            **{name: tuple(getattr(self, name)) for name in ("channels", "bits", "units")},
            steps=tuple(Step(*wholes(step, "a step's channel or shift")) for step in self.steps),
            taps=tuple(Tap(*wholes(tap, "a tap's bit or delay")) for tap in self.taps),
            period=None if self.period is None else float(number(self.period, "a window's period")),
        )
        require(self.period is None or self.period > 0, "a window's period must be above 0")
        require(2 <= self.length <= MAX_WINDOW, f"a window has 2 to {MAX_WINDOW:,} samples, not {self.length:,}")
        require(len(self.channels) <= MAX_CHANNELS, f"a signal has at most {MAX_CHANNELS} channels")
        for field in self.channels:
            narrow = field.width <= MAX_WHOLE_FIELD_WIDTH
            require(narrow, f"channel {field.name!r} is wider than {MAX_WHOLE_FIELD_WIDTH} bits")
        require(self.stride >= 1 and self.stride.bit_count() == 1, "a window's stride must be a power of two")
        require(self.lead_in >= 1 and self.counted >= 1, "a window needs a lead-in, and a sample to count after it")
        for channel, shift in self.steps:
            known = 0 <= channel < len(self.channels) and 0 <= shift < self.channels[channel].width
            require(known, "a step reads a channel or bits that do not exist")
        require(all(bit.test != "analogue" for bit in self.encoder.bits), "a sliding unit cannot read a whole field")
        for bit, delay in self.taps:
            require(0 <= bit < len(self.bits), "a tap reads a bit that does not exist")
            reach = delay + (self.bits[bit].field >= len(self.channels))
            require(delay >= 0 and reach <= self.lead_in, "a tap reaches back past the window's lead-in")
        for unit in self.units:
            require(unit.binary, "a sliding unit needs weights of +1 or -1 and a whole threshold")
            require(all(0 <= tap < len(self.taps) for tap in unit.inputs), "a sliding unit reads a missing tap")

    @property
    def columns(self) -> tuple[Field, ...]:
        return self.channels

    def require_features(self, encoder: Encoder) -> None:
        require(len(encoder.fields) == len(self.units), "a window needs one field for each sliding unit's count")
        require(all(f.kind == "integer" and not f.signed for f in encoder.fields), "a count is an unsigned integer")

    def column_tests(self, encoder: Encoder) -> Counter[int]:
        """Those on a channel's step count too."""
        channels = [*range(len(self.channels)), *(step.channel for step in self.steps)]
        return Counter(channels[bit.field] for bit in self.bits)

    def summary(self) -> dict[str, Any]:
        sizes = {"length": self.length, "stride": self.stride, "lead_in": self.lead_in}
        sizes |= {"sliding_units": len(self.units), "tests": len(self.bits)}
        return {**sizes, "clock": self.clock, "period": self.period}

    @property
    def counted(self) -> int:
        """The samples of a window at which firings are counted."""
        return -(-self.length // self.stride) - self.lead_in

    @property
    def sample_width(self) -> int:
        return sum(field.width for field in self.channels)

    @property
    def encoder(self) -> Encoder:
        """The `bits`, on the channels and then on a field for each step, such as ``step(ax)``."""
        names = {field.name for field in self.channels}
        steps = []
        for channel, shift in self.steps:
            field = self.channels[channel]
            name = f"step({field.name})"
            while name in names:
                name += "'"
            names.add(name)
            scale = field.fraction_bits - shift
            steps.append(Field(name, "real" if scale else "integer", field.width - shift + 1, True, scale))
        return Encoder((*self.channels, *steps), self.bits)
