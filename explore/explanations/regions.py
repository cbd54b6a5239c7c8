"""A model's answers over two columns while the others stand still, and each unit's boundary there."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...construct.model import Model
from ...construct.model.evaluator import classify, fire
from ...construct.model.rules import describe_value
from ...construct.support.arrays import Flags, Ports
from ..pages import Axis, runs

_MOST_CELLS = 160  # along one side; the map is exact unless a column has more cuts, or is analogue
_MOST_CATEGORIES = 24
_MOST_DOTS = 1200
_JITTER = 0.35  # of a port step, so that equal rows do not hide each other
_CHUNK_CELLS = 1 << 22  # port integers evaluated at once
_MOST_PATH_CHARACTERS = 2_000_000


class MapAxis:
    """One column along one side of the map, divided into cells within which no input bit changes."""

    def __init__(self, model: Model, index: int, values: NDArray[np.integer], held: int, ends: tuple[int, int]) -> None:
        self.index, self.field = index, model.encoder.fields[index]
        field, bits = self.field, [bit for bit in model.encoder.bits if bit.field == index]
        self.discrete = field.kind in ("category", "sign")
        self.exact = True
        if self.discrete:
            every = range(2 if field.kind == "sign" else len(field.categories))
            self.cells = sorted([*dict.fromkeys([held, *(bit.value for bit in bits), *every])][:_MOST_CATEGORIES])
            self.axis = Axis(-0.5, len(self.cells) - 0.5, *ends)
            self.edges = [self.axis(place - 0.5) for place in range(len(self.cells) + 1)]
            return
        cuts = {bit.value for bit in bits} | {bit.value + 1 for bit in bits if bit.test == "=="}
        landmarks = [
            held,
            *cuts,
            *(map(int, np.quantile(values, [0.002, 0.998], method="nearest")) if len(values) else ()),
        ]
        spare = (max(landmarks) - min(landmarks)) // (30 if len(values) else 6) + 1
        if not len(values) and len(set(landmarks)) < 3:
            spare = max(spare, abs(held) // 2, (field.high - field.low) // 8)
        self.origin, last = max(min(landmarks) - spare, field.low), min(max(landmarks) + spare, field.high)
        if len(cuts) > _MOST_CELLS or any(bit.test == "analogue" for bit in bits):
            cuts = {self.origin + (last - self.origin) * step // _MOST_CELLS for step in range(_MOST_CELLS + 1)}
            self.exact = False
        starts = [*sorted({self.origin, *(cut for cut in cuts if cut <= last)}), last + 1]
        self.cells = [(start + end - 1) // 2 for start, end in pairwise(starts)]
        self.axis = Axis(-0.5, last - self.origin + 0.5, *ends)  # from the origin, so that wide integers stay exact
        self.edges = [self.axis(start - self.origin - 0.5) for start in starts]

    def position(self, value: int, jitter: float = 0) -> float | None:
        """Where a port value lies, if it is on the map."""
        if self.discrete:
            return self.axis(self.cells.index(value) + jitter) if value in self.cells else None
        return self.axis(value - self.origin + jitter) if 0 <= value - self.origin < self.axis.high else None

    def ticks(self) -> list[tuple[float, str]]:
        if self.discrete:
            return [(self.axis(place), describe_value(self.field, code)) for place, code in enumerate(self.cells)]
        if abs(self.origin) > 1e4 * self.axis.high:  # round numbers would all be spelled alike
            steps = (int(share * self.axis.high) for share in (0.1, 0.5, 0.9))
            return [(self.axis(step), describe_value(self.field, self.origin + step)) for step in steps]
        step = 2.0**-self.field.fraction_bits
        low, high = ((self.origin + end) * step for end in (self.axis.low, self.axis.high))
        return Axis(low, high, self.axis.start, self.axis.end).ticks(step)


class Regions(NamedTuple):
    """SVG paths for each class's area and each unit's boundary, and the position and class of some rows.

    `crossing` counts the units that have a boundary here, of which the lesser may be left undrawn.
    """

    x: MapAxis
    y: MapAxis
    areas: dict[int, str]
    boundaries: dict[int, str]
    crossing: int
    dots: list[tuple[float, float, int]]
    marker: tuple[float | None, float | None]


def _area(inside: Flags, xs: Sequence[float], ys: Sequence[float]) -> str:
    """An SVG path that fills the marked cells. `inside` has shape (x cells, y cells); `xs` and `ys` are their edges."""
    return "".join(f"M{xs[i]:g} {ys[a]:g}H{xs[i + 1]:g}V{ys[b]:g}H{xs[i]:g}z" for i, a, b in runs(inside))


def _boundary(on: Flags, xs: Sequence[float], ys: Sequence[float]) -> str:
    """An SVG path along the edges between cells where a unit fires and cells where it does not."""
    upright = "".join(f"M{xs[i + 1]:g} {ys[a]:g}V{ys[b]:g}" for i, a, b in runs(np.diff(on, axis=0)))
    return upright + "".join(f"M{xs[a]:g} {ys[j + 1]:g}H{xs[b]:g}" for j, a, b in runs(np.diff(on.T, axis=0)))


def regions(
    model: Model, columns: Sequence[int], row: Ports, ports: Ports, classes: NDArray[np.intp], order: Sequence[int]
) -> Regions:
    """The map through `row`, with a sample of `ports` coloured by `classes`. `order` lists the units, foremost first.

    A model of one column has it on both sides, and only the first counts.
    """
    x = MapAxis(model, columns[0], ports[:, columns[0]], int(row[columns[0]]), (0, 100))
    y = MapAxis(model, columns[-1], ports[:, columns[-1]], int(row[columns[-1]]), (100, 0))
    answers, fired = [], []
    line = np.tile(row.astype(np.int64), (len(y.cells), 1))
    line[:, y.index] = y.cells
    step = max(1, _CHUNK_CELLS // line.size)
    for first in range(0, len(x.cells), step):
        cells = x.cells[first : first + step]
        grid = np.tile(line, (len(cells), 1))
        grid[:, x.index] = np.repeat(cells, len(line))
        answers.append(classify(model, grid))
        fired.append(fire(model, grid))
    shape = len(x.cells), len(y.cells)
    answer, on = np.concatenate(answers).reshape(shape), np.concatenate(fired)
    crossing = np.ptp(on.view(np.uint8), axis=0)
    boundaries: dict[int, str] = {}
    spare = _MOST_PATH_CHARACTERS
    for unit in order:
        if crossing[unit] and spare > 0:
            boundaries[unit] = _boundary(on[:, unit].reshape(shape), x.edges, y.edges)
            spare -= len(boundaries[unit])

    rng, dots = np.random.default_rng(0), []
    for index in rng.permutation(len(ports))[:_MOST_DOTS]:
        across, up = (side.position(int(ports[index, side.index]), rng.uniform(-_JITTER, _JITTER)) for side in (x, y))
        if across is not None and up is not None:
            dots.append((across, up, int(classes[index])))
    areas = {int(output): _area(answer == output, x.edges, y.edges) for output in np.unique(answer)}
    marker = x.position(int(row[x.index])), y.position(int(row[y.index]))
    return Regions(x, y, areas, boundaries, int(crossing.sum()), dots, marker)
