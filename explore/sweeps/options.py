"""What a sweep is asked: its grid, how far to measure, and the constraints that pick a point."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ...construct.model import Arch, Method
from ...construct.support.errors import InputError
from ...construct.support.files import StrPath
from ...construct.support.wording import listed
from ...construct.trainers.options import TrainOptions
from ...hdl.options import HardwareOptions, Target

Level = Literal["estimate", "synthesise", "route"]
Count = Annotated[int, Meta(ge=1)]
Auto = Literal["auto"]

AXES = ("luts", "method", "arch", "fan_in", "cuts", "pipeline", "lanes", "target", "seeds")
MAX_POINTS = 10_000
_DEFAULT_BUDGETS = 5
_BASE_BUDGET = 12.5  # doubles to the round numbers 25, 50, 100 and so on
_LEAST_LUTS_A_CLASS = 3
_LEAST_WINDOW_LUTS = 40  # a signal's control, and a few sliding units with their counters


class Variant(NamedTuple):
    """One way to build each model. If it is `searched`, the sweep chooses each point's stages."""

    hardware: HardwareOptions
    searched: bool


class SweepOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The keys of a sweep's TOML file. Each tuple is one axis of the grid; ``auto`` leaves a choice to training.

    Attributes:
        luts: Budgets. By default five that double, from a start that suits the number of classes.
        pipeline: With ``auto``, the fewest stages that route at `min_mhz`, or else the most within `max_latency`.
        lut_size: What budgets count. By default 4 if every target has 4-input LUTs, and else 6.
        level: How far to measure the points of the fronts, or with `every_point` all of them.
        min_accuracy: On validation rows, as a share. With it the smallest point is picked, else the most accurate.
        max_latency: In clocks.
    """

    luts: tuple[Count | Auto, ...] | None = None
    method: tuple[Method, ...] | None = None
    arch: tuple[Arch, ...] = ("single",)
    fan_in: tuple[Count | Literal["all", "auto"], ...] = ("auto",)
    cuts: tuple[Count | Auto, ...] = ("auto",)
    pipeline: tuple[int | Auto, ...] = (0,)
    lanes: tuple[int, ...] = (0,)
    target: tuple[Target, ...] = ("generic",)
    seeds: tuple[int, ...] = (0,)
    lut_size: Literal[4, 6] | None = None
    effort: float = 1.0
    prune: bool = True
    balance: bool = False
    level: Level = "synthesise"
    every_point: bool = False
    min_accuracy: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_luts: Count | None = None
    max_latency: Annotated[int, Meta(ge=0)] | None = None
    min_mhz: Annotated[float, Meta(gt=0, le=1e6)] | None = None

    def __post_init__(self) -> None:
        if empty := [axis for axis in AXES if getattr(self, axis) == ()]:
            raise InputError(f"{empty[0]} needs at least one value")
        if "auto" in self.pipeline and not (self.searches and (self.min_mhz or self.max_latency is not None)):
            raise InputError("--pipeline auto stands alone, and needs --min-mhz or --max-latency to go by")
        if self.min_mhz and self.level != "route":
            raise InputError("a clock rate is known only after routing; use --level route")

    @property
    def searches(self) -> bool:
        return self.pipeline == ("auto",)

    @property
    def constrained(self) -> bool:
        return any(limit is not None for limit in (self.min_accuracy, self.max_luts, self.max_latency, self.min_mhz))

    @property
    def budget_lut_size(self) -> int:
        return self.lut_size or max(HardwareOptions(target=target).lut_size for target in self.target)

    def recipes(self, classes: int, signal: bool = False) -> list[TrainOptions]:
        """What to train, before seeds. Vote growth makes only a single layer, so its other wirings are left out."""
        if signal and (any(self.lanes) or "switch" in (self.method or ()) or set(self.arch) != {"single"}):
            raise InputError(
                "a signal's core is one unrolled layer by vote growth; leave out --method, --arch and --lanes"
            )
        axes = self.method or (None,), self.arch, self.fan_in, self.cuts, self.luts or default_budgets(classes, signal)
        size = math.prod(map(len, (*axes, self.pipeline, self.lanes, self.target, self.seeds)))
        if size > MAX_POINTS:
            raise InputError(f"the grid has {size:,} points, and the limit is {MAX_POINTS:,}; split it")
        recipes = []
        for method, arch, *limits in product(*axes):
            fan_in, cuts, luts = (None if limit == "auto" else limit for limit in limits)
            method = method or ("vote" if arch == "single" else "switch")
            if method == "switch" or arch == "single":
                chosen: dict[str, Any] = {"method": method, "arch": arch, "fan_in": fan_in, "cuts": cuts, "luts": luts}
                recipes.append(
                    TrainOptions(**chosen, lut_size=self.budget_lut_size, effort=self.effort, prune=self.prune)
                )
        if not recipes:
            raise InputError("vote growth makes only a single layer; a cascade or a tree needs --method switch")
        return [*dict.fromkeys(recipes)]

    def variants(self) -> list[Variant]:
        """How to build each model. A folded core has a stream interface and a pipeline of its own."""
        variants = (
            Variant(
                HardwareOptions(
                    target=target,
                    generic_lut_size=self.budget_lut_size if target == "generic" else 6,
                    lanes=lanes,
                    pipeline=0 if lanes or pipeline == "auto" else pipeline,
                    interface="stream" if lanes else "plain",
                ),
                pipeline == "auto" and not lanes,
            )
            for target, lanes, pipeline in product(self.target, self.lanes, self.pipeline)
        )
        return [*dict.fromkeys(variants)]


def default_budgets(classes: int, signal: bool = False) -> tuple[int, ...]:
    """Budgets that double, from the least that gives each class a few LUTs."""
    least = _LEAST_LUTS_A_CLASS * classes + _LEAST_WINDOW_LUTS * signal
    first = max(0, math.ceil(math.log2(least / _BASE_BUDGET)))
    return tuple(int(_BASE_BUDGET * 2**doublings) for doublings in range(first, first + _DEFAULT_BUDGETS))


def _plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """An axis may be one value or any iterable, NumPy's included."""
    tidy = {}
    for name, value in values.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        if name in AXES:
            items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            value = [item.tolist() if hasattr(item, "tolist") else item for item in items]
        tidy[name] = value
    return tidy


def sweep_options(config: StrPath | None = None, **given: Any) -> SweepOptions:
    """The options in a TOML file, overridden by those given that are not None.

    A clock rate implies routing, and either it or a latency implies a search for the stages.
    """
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot read {config}: {error.strerror}") from error
        except ValueError as error:
            raise InputError(f"{config} is not TOML: {error}") from error
    values.update((name, value) for name, value in given.items() if value is not None)
    if "min_mhz" in values:
        values.setdefault("level", "route")
    if values.keys() & {"min_mhz", "max_latency"}:
        values.setdefault("pipeline", "auto")
    known = SweepOptions.__struct_fields__
    if unknown := [name for name in values if name not in known]:
        raise InputError(f"a sweep has no option {listed(unknown)}; it has {', '.join(known)}")
    try:
        return msgspec.convert(_plain_values(values), SweepOptions)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        name = place.rstrip("`").partition("[")[0]
        raise InputError(f"{name} cannot be {values[name]!r}: {problem}" if place else problem) from error
