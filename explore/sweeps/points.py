"""One place in a sweep's grid: the steps it has taken, the next one, and the row that they make."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

from msgspec.structs import replace

from ...construct.model.file import model_id
from ...construct.trainers.options import TrainOptions
from ...hdl.options import HardwareOptions
from .jobs import Estimated, Measure, Outcome, Result, Routed, Synthesised, Trained
from .options import Level
from .results import Point

_STEPS = ("training", "estimation", "synthesis", "routing")


@dataclass(eq=False)
class PendingPoint:
    """A point while it is measured.

    Attributes:
        searched: Whether its stages are still to be chosen.
        outcomes: Training's and then each level's, up to the first that failed.
    """

    number: int
    design: int
    recipe: TrainOptions
    hardware: HardwareOptions
    searched: bool
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def trained(self) -> Trained | None:
        result = self.outcomes[0].result
        return result if isinstance(result, Trained) else None

    @cached_property
    def model_path(self) -> str:
        """Named by its content too, so that a later sweep never puts another model under the same name."""
        recipe, identity = self.recipe, model_id(self.trained.model)[:12] if self.trained else ""
        return f"models/{recipe.method}-{recipe.arch}-{recipe.luts or 'auto'}-seed{recipe.seed}-{identity}.json"

    def next_job(self, level: Level) -> Measure | None:
        """The job of a level, if it is this point's next step."""
        due = len(self.outcomes) == get_args(Level).index(level) + 1 and self.outcomes[-1].status == "ok"
        return Measure(level, self.trained.model, self.hardware) if due and self.trained else None

    @property
    def open_depth(self) -> int | None:
        """The levels of logic to divide into stages, if that is this point's next step."""
        result = self.outcomes[-1].result
        return result.area[3] if self.searched and isinstance(result, Estimated) else None

    def most_stages(self, latency: int) -> int:
        """The stages that fit in a latency. A signal's counters take a clock of it."""
        return max(latency - bool(self.trained and self.trained.model.window), 0)

    def route_job(self, stages: int) -> Measure:
        """The job of routing this point's model with some number of stages."""
        assert self.trained
        return Measure("route", self.trained.model, replace(self.hardware, pipeline=stages))

    def settle(self, stages: int) -> None:
        """Take this many stages, and forget what was measured without them."""
        self.hardware, self.searched = replace(self.hardware, pipeline=stages), False
        del self.outcomes[1:]

    def _export(self) -> str:
        """The command that exports this point."""
        hardware, usual = self.hardware, HardwareOptions()
        flags = {"target": "target", "pipeline": "pipeline", "lanes": "lanes"}
        given = [
            f"--{flag} {v}" for name, flag in flags.items() if (v := getattr(hardware, name)) != getattr(usual, name)
        ]
        return " ".join(["popgate export", self.model_path, f"-o point-{self.number}", *given])

    def _columns(self, result: Result | None) -> dict[str, Any]:
        """The columns of results.csv that one step fills."""
        if isinstance(result, Trained):
            names = "training_accuracy", "validation_accuracy", "test_accuracy"
            sizes = {"units": len(result.model.units), "weights": result.model.weight_count}
            accuracies = {name: round(getattr(result, name), 6) for name in names}
            return {**accuracies, **sizes, "model": self.model_path, "export": self._export()}
        if isinstance(result, Estimated):
            parts = {f"estimated_{part}_luts": luts for part, luts in result.parts.items()}
            timing = {"latency_clocks": result.latency, "interval_clocks": result.interval}
            return {**_area("estimated", result.area), **parts, **timing, "estimated_depth": result.area[3]}
        if isinstance(result, Synthesised):
            return {**_area("synthesised", result.area), "checked_rows": result.checked_rows}
        if isinstance(result, Routed):
            return {
                "level": "routed",
                "routed_scope": "core",
                "routed_device": result.device,
                "routed_luts": result.luts,
                "routed_mhz": result.mhz,
            }
        return {}

    def point(self) -> Point:
        """The row of results.csv, as far as it is known. A later step's figures replace an earlier one's."""
        recipe, hardware, last = self.recipe, self.hardware, self.outcomes[-1]
        columns = {name: value for step in self.outcomes for name, value in self._columns(step.result).items()}
        if "depth" in columns:
            clocks = max(columns["latency_clocks"], 1)
            columns["latency_levels"] = clocks * columns["depth"]
            if columns.get("routed_mhz"):
                columns["routed_latency_ns"] = round(1000 * clocks / columns["routed_mhz"], 2)
        if last.status != "ok":
            columns.update(status=last.status, reason=f"{_STEPS[len(self.outcomes) - 1]}: {last.reason}")
        return Point(
            point=self.number,
            design=self.design,
            budget=recipe.luts,
            method=recipe.trainer,
            arch=recipe.arch,
            fan_in=recipe.fan_in,
            cuts=recipe.cuts,
            pipeline=hardware.pipeline,
            lanes=hardware.lanes,
            target=hardware.target,
            lut_size=hardware.lut_size,
            seed=recipe.seed,
            **columns,
        )


def _area(level: str, area: tuple[int, int, int, int]) -> dict[str, Any]:
    figures = dict(zip(("luts", "registers", "block_rams", "depth"), area, strict=True))
    return {**figures, "level": level, f"{level}_luts": area[0]}
