"""The two-dimensional example of Kemp, MacAulay and Palcic (1997): their Table 1 and decision boundaries."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ...construct.data.dataset import Dataset
from ...construct.model import Field
from ...construct.model.evaluator import classify
from ...construct.support.arrays import Ports
from ...construct.support.runtime import progress
from ...construct.support.wording import percent
from ...construct.trainers.options import TrainOptions
from ...construct.training import train
from ..baselines import Answers, fit_baselines
from ..plots import COLOURS, new_figure
from .report import (
    Draw,
    Published,
    Reproduction,
    Row,
    baseline_trial,
    generators,
    measure,
    network_trial,
)

RADII = (0.3, 1.0), (0.8, 1.5)
"""Of each class's quarter ring. The paper gives none."""

_PORT_SCALE = 1 << 10  # the port integer of 1.0
_FIELDS = tuple(Field(name, "real", 11, fraction_bits=10) for name in ("feature 1", "feature 2"))
_ITERATIONS = {2: 200, 5: 10_000}  # of training, by a sigmoid network's hidden units
_TABLE_1 = [
    Published(test, training=training) for training, test in ((81.5, 83.7), (85.5, 86.9), (89.0, 88.1), (92.5, 86.0))
]
_POPGATE_OPTIONS = {
    "analogue cascade": TrainOptions(arch="cascade", analogue=True, prune=False),
    "analogue cascade, pruned": TrainOptions(arch="cascade", analogue=True),
    "±1 tree, pruned": TrainOptions(arch="tree"),
    "±1 vote growth": TrainOptions(),
}


def _points(rng: np.random.Generator, count: int) -> Dataset:
    targets = np.arange(count) % 2
    radius, angle = rng.uniform(*np.array(RADII)[targets].T), rng.uniform(0, np.pi / 2, count)
    ports = np.rint(_PORT_SCALE * radius * np.array([np.cos(angle), np.sin(angle)])).astype(np.int64).T
    return Dataset(_FIELDS, ports, ("0", "1"), targets)


def annulus(rng: np.random.Generator) -> Draw:
    """200 training and 1,000 test points, half from each of two overlapping rings, even in radius and angle."""
    return _points(rng, 200), _points(rng, 1000)


def _boundaries(classifiers: dict[str, Callable[[Ports], Answers]], fit: Dataset, rows: list[Row]) -> Figure:
    """Each classifier's regions on the first draw, under its training points."""
    figure, panels = new_figure(2, 4, size=(10.4, 6.0))
    edge = 1.05 * RADII[1][1]
    axis = np.linspace(0, edge, 400)
    grid = np.rint(_PORT_SCALE * np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)).astype(np.int64)
    for panel, row in zip(panels, rows, strict=True):
        answers = classifiers[row.name](grid).reshape(len(axis), -1)
        shades = ListedColormap(COLOURS[:2])
        panel.imshow(answers, shades, vmin=0, vmax=1, alpha=0.14, origin="lower", extent=(0, edge, 0, edge))
        if np.ptp(answers):
            panel.contour(axis, axis, answers, [0.5], colors="black", linewidths=0.9)
        for target, marker in enumerate("o^"):
            across, up = fit.ports[fit.targets == target].T / _PORT_SCALE
            panel.scatter(across, up, s=7, marker=marker, label=f"class {target}")
        first = row.trials[0]
        training, test = percent(first.training / 100, 1), percent(first.test / 100, 1)
        panel.set_title(f"{row.name}\ntrain {training}, test {test}", fontsize=10)
        panel.set(xlabel=_FIELDS[0].name, ylabel=_FIELDS[1].name, xticks=(0, 0.5, 1, 1.5), yticks=(0, 0.5, 1, 1.5))
        panel.grid(False)
        panel.label_outer()
    panels[0].legend(loc="upper right", frameon=False, fontsize=9, handletextpad=0, markerscale=1.8)
    return figure


def reproduce_annulus(draws: int = 30, seed: int = 0) -> Reproduction:
    """Table 1 as means over many draws, with popgate's networks beside the paper's four classifiers."""
    problems = list(map(annulus, generators(draws, seed)))
    fitted = []
    with progress("discriminants and sigmoid networks", draws, "draw") as bar:
        for number, (fit, _) in enumerate(problems):
            fitted.append(fit_baselines(fit, seed + number, _ITERATIONS))
            bar.update()
    rows = [
        Row(kind[0].name, tuple(baseline_trial(one, *draw) for one, draw in zip(kind, problems, strict=True)), paper)
        for kind, paper in zip(zip(*fitted, strict=True), _TABLE_1, strict=True)
    ]
    rows += [measure(name, network_trial(options), problems) for name, options in _POPGATE_OPTIONS.items()]
    first = problems[0][0]
    classifiers: dict[str, Callable[[Ports], Answers]] = {baseline.name: baseline.classify for baseline in fitted[0]}
    classifiers |= {name: partial(classify, train(first, options).model) for name, options in _POPGATE_OPTIONS.items()}
    title = "Two overlapping rings: 200 training points, 1,000 test points"
    return Reproduction("annulus", title, tuple(rows), _boundaries(classifiers, first, rows))
