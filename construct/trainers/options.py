"""What a user can ask of training."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from ..model import Arch, Method, ScoreFormat
from ..model.head import HeadKind
from ..support.errors import InputError


class Unset(int):
    """A default that serves as its number, and that `retrain` can tell from a user's choice of the same number."""


@dataclass(frozen=True)
class TrainOptions:
    """Everything left at None is chosen from the training rows."""

    method: Method | None = None
    """Vote growth, unless an option that only target switching has is set."""
    arch: Arch = "single"
    luts: int | None = None
    """The most LUTs that the combinational core may take."""
    lut_size: int = Unset(6)
    """In `retrain`, the default is the old model's."""
    fan_in: int | Literal["all"] | None = None
    """The most inputs that a unit may have."""
    cuts: int | None = None
    """The most cuts that the encoder may make in one column."""
    prune: bool = True
    """False holds no rows out and drops nothing."""
    size_by: Literal["held-out", "aic"] = "held-out"
    """What chooses the number of units: accuracy on held-out rows, or Akaike's criterion on all rows."""
    balance: bool = False
    """Weigh rows so that every class counts the same."""
    effort: float = 1.0
    """Scales the time that vote growth spends refitting."""
    search: Literal["auto", "paper", "fast"] = "auto"
    """How target switching finds a dichotomy."""
    real_weights: bool = False
    analogue: bool = False
    seed: int = 0
    depth: int | None = None
    """The most levels of LUTs between the core's input and its output."""
    shape: tuple[int, ...] | None = None
    """Says that the columns are an image of this height, width and perhaps number of channels, in row-major order."""
    positive: str | None = None
    false_positive_rate: float | None = None
    """With two classes: find the most rows of the class `positive`, while at most this share of the others pass."""
    score_format: ScoreFormat | None = None
    """A format that the scores must fit. `retrain` sets it to the old model's."""

    def __post_init__(self) -> None:
        choices = {
            "method": (None, *get_args(Method)),
            "arch": get_args(Arch),
            "lut_size": (4, 6),
            "size_by": ("held-out", "aic"),
            "search": ("auto", "paper", "fast"),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(map(str, allowed))}, not {getattr(self, name)!r}")
        for name, least in {"luts": 1, "fan_in": 1, "cuts": 1, "depth": 1, "seed": 0}.items():
            value = getattr(self, name)
            unset = (value is None and name != "seed") or (name, value) == ("fan_in", "all")
            if not unset and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
        if not (isinstance(self.effort, Real) and 0 < self.effort <= 1000):
            raise InputError(f"effort must be above 0 and at most 1000, not {self.effort!r}")
        if self.method == "vote" and self._needs_switching:
            raise InputError(
                "vote growth makes a single layer of ±1 weights; "
                "a cascade, a tree, --search, --real-weights and --analogue need --method switch"
            )
        if (self.luts or self.depth) and (self.real_weights or self.analogue):
            limit = "a LUT budget" if self.luts else "a limit on depth"
            raise InputError(f"{limit} needs hardware, which real weights and analogue inputs cannot give")
        self._check_shape()
        self._check_working_point()

    def _check_shape(self) -> None:
        if self.shape is None:
            return
        sides = tuple(self.shape) if isinstance(self.shape, tuple | list) else ()
        if len(sides) not in (2, 3) or not all(isinstance(side, Integral) and int(side) >= 1 for side in sides):
            raise InputError(f"shape must be a height, a width and perhaps a number of channels, not {self.shape!r}")
        if self.trainer != "vote":
            raise InputError("--shape needs vote growth, as target switching does not warp images")
        object.__setattr__(self, "shape", tuple(map(int, sides)))

    def _check_working_point(self) -> None:
        rate = self.false_positive_rate
        if (self.positive is None) != (rate is None):
            raise InputError("--positive and --false-positive-rate go together; give both or neither")
        if rate is None:
            return
        if not (isinstance(rate, Real) and 0 < rate < 1):
            raise InputError(f"false_positive_rate must be above 0 and below 1, such as 0.01 for 1%, not {rate!r}")
        if self.trainer != "vote" or not self.holds_out:
            raise InputError("--false-positive-rate needs vote growth, and held-out rows to judge the rate on")
        object.__setattr__(self, "positive", str(self.positive))
        object.__setattr__(self, "false_positive_rate", float(rate))

    @property
    def _needs_switching(self) -> bool:
        return self.arch != "single" or self.search != "auto" or self.real_weights or self.analogue

    @property
    def holds_out(self) -> bool:
        return self.prune and self.size_by == "held-out"

    @property
    def trainer(self) -> Method:
        return self.method or ("switch" if self._needs_switching else "vote")

    @property
    def head(self) -> HeadKind:
        """The kind of head that is asked for."""
        return "classes" if self.positive is None else "trigger"
