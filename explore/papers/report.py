"""Running a paper's protocol, and setting what came out beside what the paper printed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ...construct.data.dataset import Dataset
from ...construct.evaluation.metrics import accuracy
from ...construct.support.errors import InputError
from ...construct.support.files import StrPath, guard_outputs
from ...construct.support.runtime import progress
from ...construct.support.wording import percent
from ...construct.trainers.options import TrainOptions
from ...construct.training import train
from ..baselines import Baseline
from ..outputs import FIGURE
from ..plots import COLOURS, new_figure, save_figure

Draw = tuple[Dataset, Dataset]
"""Training rows and test rows."""


class Trial(NamedTuple):
    """One classifier on one draw. Accuracies are in percent."""

    training: float
    test: float
    units: int


class Published(NamedTuple):
    """A paper's figures, in percent but for the units."""

    test: float
    spread: float | None = None
    units: float | None = None
    training: float | None = None


@dataclass(frozen=True)
class Row:
    """One line of an experiment's table: a classifier's trials, their means, and the paper's figures for it."""

    name: str
    trials: tuple[Trial, ...]
    paper: Published | None = None

    @property
    def training(self) -> float:
        return float(np.mean([trial.training for trial in self.trials]))

    @property
    def test(self) -> float:
        return float(np.mean([trial.test for trial in self.trials]))

    @property
    def spread(self) -> float:
        """The standard deviation of test accuracy from one trial to the next."""
        return float(np.std([trial.test for trial in self.trials], ddof=1 if len(self.trials) > 1 else 0))

    @property
    def units(self) -> float:
        return float(np.mean([trial.units for trial in self.trials]))

    def cells(self) -> dict[str, str]:
        training_text, test_text = (percent(mean / 100, 1).removesuffix("%") for mean in (self.training, self.test))
        cells = {
            "": self.name,
            "trials": str(len(self.trials)),
            "train %": training_text,
            "test %": f"{test_text} ± {self.spread:4.1f}",
            "units": f"{self.units:.1f}" if self.units else "",
        }
        test, spread, units, training = self.paper or (None, None, None, None)
        return cells | {
            "paper train": f"{training}" if training else "",
            "paper test": f"{test} ± {spread}" if spread else f"{test or ''}",
            "paper units": f"{units}" if units else "",
            "in spread": ("yes" if abs(self.test - test) <= spread else "no") if test and spread else "",
        }


@dataclass(frozen=True, eq=False)
class Reproduction:
    """The outcome of one experiment: a table and a figure."""

    name: str
    title: str
    rows: tuple[Row, ...]
    figure: Figure

    def save(self, folder: StrPath) -> list[Path]:
        """Write the figure for the screen and for print."""
        paths = figure_paths(folder, self.name)
        guard_outputs(paths, FIGURE)
        save_figure(self.figure, paths)
        return paths


def figure_paths(folder: StrPath, name: str) -> list[Path]:
    return [Path(folder, f"{name}.{kind}") for kind in ("png", "pdf")]


def generators(draws: int, seed: int) -> list[np.random.Generator]:
    """One for each draw, so that a shorter run is the start of a longer one."""
    if draws < 1 or seed < 0:
        raise InputError(f"draws must be at least 1 and the seed at least 0, not {draws} and {seed}")
    return [np.random.default_rng([seed, draw]) for draw in range(draws)]


def network_trial(options: TrainOptions) -> Callable[[Dataset, Dataset], Trial]:
    """A function that trains a popgate network on one draw and scores it."""

    def trial(fit: Dataset, test: Dataset) -> Trial:
        model = train(fit, options).model
        return Trial(100 * accuracy(model, fit), 100 * accuracy(model, test), len(model.units))

    return trial


def baseline_trial(baseline: Baseline, fit: Dataset, test: Dataset) -> Trial:
    return Trial(100 * baseline.accuracy(fit), 100 * baseline.accuracy(test), baseline.units)


def measure(
    name: str, trial: Callable[[Dataset, Dataset], Trial], draws: Sequence[Draw], paper: Published | None = None
) -> Row:
    """Run one classifier on every draw."""
    trials = []
    with progress(name, len(draws), "network") as bar:
        for draw in draws:
            trials.append(trial(*draw))
            bar.update()
    return Row(name, tuple(trials), paper)


def accuracy_figure(title: str, rows: Sequence[Row]) -> Figure:
    """Each row's mean and standard deviation, above the paper's."""
    figure, (panel,) = new_figure(size=(7.0, 1.3 + 0.4 * len(rows)))
    ours = [(row.test, place - 0.14 if row.paper else place, row.spread) for place, row in enumerate(rows)]
    theirs = [(row.paper.test, place + 0.14, row.paper.spread or 0) for place, row in enumerate(rows) if row.paper]
    for label, points, colour in (("popgate", ours, COLOURS[0]), ("paper", theirs, COLOURS[1])):
        means, places, spreads = zip(*points, strict=True)
        panel.errorbar(means, places, xerr=spreads, fmt="o", color=colour, capsize=2, label=label)
    panel.set_yticks(range(len(rows)), [row.name for row in rows])
    panel.set(xlabel="test accuracy (%), mean and standard deviation", ylim=(len(rows) - 0.5, -0.5), title=title)
    panel.set_xlim(right=min(panel.get_xlim()[1], 100.5))
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    return figure
