"""The tests on an image's pixels, the regions of its sliding units, and what they and their line buffers cost."""

from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...data.dataset import Dataset
from ...data.front import Frames
from ...logic.comparators import comparator_luts
from ...logic.delays import LONG_LINE
from ...model import Bit, Frame, Region, Step
from ...model.sliding import tested_values
from ...support.arrays import Float64s, Integers
from ...trainers.cuts import even_cuts, roundest
from ...trainers.options import TrainOptions
from ..candidates import Candidates
from ..counting import BOTTOM, LEFT, LITERALS, MOST_TAPS, RIGHT, SIZE, TOP, literals_of
from .settings import ImageSettings

_SAMPLE_PIXELS = 400_000  # from which quantiles are taken
_LUTS_A_STEP_BIT = 1.0  # of its subtractor


class View(NamedTuple):
    """How frames are read."""

    stride: int
    """One pixel in so many, each way."""
    reach: int
    """How many of those a unit may look up and back."""
    outlines: bool
    """Whether the only test is one cut on brightness. That is enough for a drawing, and far cheaper."""


def _level_cuts(values: NDArray[np.integer], origin: int, most: int) -> list[int]:
    """Round cuts, spread half by the values' quantiles and half by their range, as a background must not take all."""
    low, high = int(values.min()), int(values.max())
    shares = np.linspace(0, 1, most + 2)[:-1] + 0.5 / (most + 1)
    ends = np.rint((np.quantile(values, shares) + low + (high - low) * shares) / 2).astype(int).tolist()
    return sorted({roundest(a + 1, max(b, a + 1), origin) for a, b in pairwise(ends) if a < high})


def _step_cuts(values: NDArray[np.integer], shares: tuple[float, ...]) -> list[int]:
    """Rises and falls of the sizes that such shares of the steps stay below. Flat parts do not count."""
    sizes = np.abs(values[values != 0])
    rises = {int(size) for size in np.quantile(sizes, shares)} if len(sizes) else set()
    return sorted({*rises, *(1 - rise for rise in rises)})


def _tested_frame(data: Dataset, view: View, options: TrainOptions, settings: ImageSettings) -> Frame:
    """The frame with its candidate tests. Those on levels and steps read the middle channel, green, for brightness."""
    shape, main = cast(Frames, data.front), len(data.fields) // 2
    frame = Frame(shape.length, data.fields, (), (), (), (), stride=view.stride, width=shape.width)
    sample = data.ports[:: max(len(data) * frame.counted // _SAMPLE_PIXELS, 1)]
    shift = max(int(np.ptp(sample)).bit_length() - settings.step_bits, 0)
    colours = [Step(channel, shift, 0, main) for channel in range(len(data.fields)) if channel != main]
    frame = replace(frame, steps=(Step(main, shift), Step(main, shift, frame.grid[1]), *colours))
    values, fields, first = tested_values(frame, sample), frame.encoder.fields, len(data.fields)
    levels = 1 if view.outlines else options.cuts or settings.levels
    cuts = {main: _level_cuts(values[main], fields[main].low, levels)}
    if not view.outlines:
        cuts |= {k: _step_cuts(values[k][:, frame.grid[1] :], settings.step_shares) for k in (first, first + 1)}
        cuts |= {k: even_cuts(values[k].ravel(), 0, settings.colour_cuts) for k in range(first + 2, len(fields))}
    bits = tuple(Bit(field, ">=", cut) for field, own in cuts.items() for cut in own if cut > fields[field].low)
    return replace(frame, bits=bits or (Bit(main, ">=", fields[main].high),))


def _edges(reach: int, size: int, most: int) -> list[int]:
    """Where regions may begin and end along one side. Steps of a power of two take the fewest LUTs to count."""
    return [*range(min(reach, size // 2), size, 1 << ((size - 1) // most).bit_length()), size]


class ImageCandidates(Candidates):
    """Tests on a pixel's level, on its steps across and down, and on the differences of its colours."""

    def __init__(self, data: Dataset, view: View, options: TrainOptions, settings: ImageSettings) -> None:
        frame = _tested_frame(data, view, options, settings)
        self._settings, self._lut_size, self._width = settings, options.lut_inputs, frame.grid[1]
        self._test_luts = np.array(comparator_luts(frame.encoder, self._lut_size), np.float64)
        # The registers of one line buffer, and what its RAM is charged.
        self._line = 1 + settings.line_cost if self._width >= LONG_LINE else self._width
        self._step_areas = np.zeros((len(frame.encoder.fields), 2))
        for index, step in enumerate(frame.steps, len(frame.channels)):
            registers = self._line if step.delay > 1 else step.delay
            self._step_areas[index] = (frame.channels[0].width - step.shift) * np.array([_LUTS_A_STEP_BIT, registers])
        tops, lefts = (_edges(view.reach, size, settings.most_edges) for size in frame.grid)
        super().__init__(frame, tops, lefts, (tops[0] + 1, lefts[0] + 1), settings.search.cut_bits)
        steps = [frame.step_of(bit) for bit in frame.bits]
        self._reaches = np.array([divmod(step.delay if step else 0, self._width) for step in steps])

    def random_unit(self, rng: np.random.Generator) -> Integers:
        """One tap near the middle of the patch, in a random region."""
        unit = super().random_unit(rng)
        unit[LITERALS] += 2 * (self.patch[0] // 2 * self.patch[1] + self.patch[1] // 2)
        unit[[TOP, BOTTOM]] = np.sort(rng.choice(len(self.tops), 2, replace=False))
        unit[[LEFT, RIGHT]] = np.sort(rng.choice(len(self.lefts), 2, replace=False))
        return unit

    def _longest(self, units: Integers) -> Integers:
        """(tests, lines of the patch): the furthest back that some units read, or -1."""
        lines, backs = np.divmod(literals_of(units) >> 1, self.patch[1])
        longest = np.full(len(self.fields) * self.patch[0], -1)
        np.maximum.at(longest, lines, backs)
        return longest.reshape(len(self.fields), -1)

    def _lines(self, longest: Integers) -> Integers:
        """(tests,): how many lines of each are read, or passed on the way to one."""
        return ((longest >= 0) * np.arange(1, self.patch[0] + 1)).max(axis=1)

    def _gates(self, units: Integers) -> tuple[Integers, Integers]:
        """How many units share the gate for each left and right, and that for each left, right and bottom.

        A unit's LUT has an input to spare for the second, or two for the first and the bottom.
        """
        spare, (top_edges, left_edges) = self._lut_size - units[:, SIZE], (len(self.tops), len(self.lefts))
        sides, boxes = (
            np.zeros((left_edges, left_edges), np.int64),
            np.zeros((left_edges, left_edges, top_edges), np.int64),
        )
        np.add.at(sides, tuple(units[spare > 1][:, [LEFT, RIGHT]].T), 1)
        np.add.at(boxes, tuple(units[spare == 1][:, [LEFT, RIGHT, BOTTOM]].T), 1)
        return sides, boxes

    def area(self, units: Integers) -> Float64s:
        """Those of the steps, the tests, the line buffers and the regions' gates."""
        longest = self._longest(units)
        lines = self._lines(longest)
        steps = self._step_areas[np.unique(self.fields[lines > 0])].sum(axis=0)
        registers = self._line * np.maximum(lines - 1, 0).sum() + np.maximum(longest, 0).sum()
        gates = sum(map(np.count_nonzero, self._gates(units)))
        return steps + np.array([self._test_luts[lines > 0].sum() + gates, registers])

    def tap_costs(self, units: Integers, register_cost: float) -> Float64s:
        longest, (ups, backs) = self._longest(units), np.indices(self.patch)
        lines = self._lines(longest)
        step_costs = self._step_areas @ (1, register_cost)
        step_costs[self.fields[lines > 0]] = 0
        first = np.where(lines > 0, 0, self._test_luts) + step_costs[self.fields]
        registers = self._line * np.maximum(ups + 1 - np.maximum(lines, 1)[:, None, None], 0)
        registers = registers + np.maximum(backs - np.maximum(longest, 0)[..., None], 0)
        up, back = self._reaches.T[..., None, None]  # a step itself reaches further
        inside = (ups + up < self.patch[0]) & (backs + back < self.patch[1])
        return np.where(inside, first[:, None, None] + register_cost * registers, np.inf).reshape(-1)

    def own_luts(self, sizes: Integers) -> Float64s:
        return np.where(sizes < self._lut_size, 1.0, 2.0)

    def unit_luts(self, units: Integers) -> Float64s:
        """A gate is charged a little even if it is there already, so that units gather on few."""
        sides, boxes = ((1.0 + users) ** -self._settings.sharing for users in self._gates(units))
        luts = np.zeros((MOST_TAPS + 1, *boxes.shape)) + self.own_luts(np.arange(MOST_TAPS + 1))[:, None, None, None]
        luts[: self._lut_size - 1] += sides[..., None]
        luts[self._lut_size - 1] += boxes
        return luts

    def _model_delays(self, delays: Integers) -> Integers:
        up, back = np.divmod(delays, self.patch[1])
        return up * self._width + back

    def _regions(self, sliding: Integers) -> tuple[Region, ...]:
        edges = self.tops[sliding[:, TOP]], self.lefts[sliding[:, LEFT]], self.tops[sliding[:, BOTTOM]]
        return tuple(map(Region, *edges, self.lefts[sliding[:, RIGHT]]))
