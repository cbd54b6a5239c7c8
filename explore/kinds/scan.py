"""A signal's front, in baselines, in sweeps and on its model's page."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from ...construct.data.dataset import Dataset
from ...construct.model import Model, Window
from ...construct.model.rules import sliding_conditions
from ...construct.support.arrays import Float64s, Indices, Ports
from ...construct.support.errors import InputError
from ..sweeps.options import SweepOptions
from .row import RowFront, Words
from .traces import traces

_CHUNK_CELLS = 1 << 20  # samples of all channels that are turned into reals at once
_CHECKED_SAMPLES, _FEWEST_CHECKED_WINDOWS = 16_384, 8  # the core takes a clock for each sample


class ScanFront(RowFront):
    nouns = Window.nouns
    template = "explain_scan.html"
    parts = ("encoder", "steps", "sliding", "counters", "control", "units", "counting", "decision")
    fixed_luts = 40  # the control, and a few sliding units with their counters
    fixed_clocks = 1  # the counters
    words = Words(
        example_of="windows of {length:,} samples of ",
        latency=" Clocks are counted from a window's last sample.",
        baseline=" on statistics",
        baselines_read=" They read each channel's mean, standard deviation, extremes and mean step over the window.",
        closest_call=", of those in which the most sliding units switch",
        feature_value="count",
        typical="Each channel stays at its training median.",
    )

    def baseline_table(self, ports: Ports, length: int) -> Ports | Float64s:
        """Each channel's mean, standard deviation, extremes and mean absolute step: (windows, 5 * channels).

        A discriminant on the samples themselves would depend on where a window starts.
        """
        parts, step = [], max(_CHUNK_CELLS // ports.shape[1], 1)
        for first in range(0, len(ports), step):
            windows = ports[first : first + step].reshape(-1, length, ports.shape[1] // length)
            values = np.ascontiguousarray(windows.transpose(0, 2, 1), np.float64)
            parts.append(
                np.hstack([values.mean(2), values.std(2), values.min(2), values.max(2), abs(np.diff(values)).mean(2)])
            )
        return np.concatenate(parts)

    def is_category(self, data: Dataset, column: int) -> bool:
        return False

    def require_grid(self, options: SweepOptions) -> None:
        if set(options.lanes) != {0} or "switch" in (options.method or ()) or set(options.arch) != {"single"}:
            raise InputError(
                f"a core that reads {self.nouns.point}s is one unrolled layer by vote growth; "
                "leave out --method, --arch and --lanes"
            )

    def checked_examples(self, length: int, usual: int) -> int:
        return max(_CHECKED_SAMPLES // length, _FEWEST_CHECKED_WINDOWS)

    def regrouped(self, model: Model) -> Model:
        return replace(model, window=replace(cast(Window, model.front), recording=None))

    def label(self, labelled: Dataset, example: Ports) -> int | None:
        """That of the equal windows. One that spans two labels has none."""
        labels = np.unique(labelled.targets[(labelled.ports == example).all(axis=1)])
        return int(labels[0]) if len(labels) == 1 else None

    def cells(self, features: Sequence[int]) -> Sequence[int]:
        return ()

    def interest(self, model: Model, features: Ports) -> Indices:
        """The sliding units that switch. In a signal at rest, each fires throughout or not at all."""
        limits = [min(field.high, cast(Window, model.front).counted) for field in model.encoder.fields]
        return ((features > 0) & (features < limits)).sum(axis=1)

    def page_context(self, model: Model, example: Ports | None) -> dict[str, Any]:
        window = cast(Window, model.front)
        return {
            "sliding_rules": [(unit, sliding_conditions(window, unit)) for unit in window.units],
            "traces": None if example is None else traces(window, example),
        }
