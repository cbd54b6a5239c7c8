"""Refitting one unit: what it gains on the training rows, less the price of its LUTs, is made as high as can be."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..logic.comparators import comparator_luts
from ..model import Encoder, Field, Unit
from ..support.arrays import Flags, Float64s, Indices
from ..trainers.options import TrainOptions
from .branches import ALWAYS, NEVER, Branch
from .climb import Prices, climb
from .inputs import EncodedRows

_SAMPLE_ROWS = 2048  # that one climb looks at
_TEMPERATURE = 0.35  # in matches; low, since the climb starts from a unit that already works
_WIRING_LUTS = 1.0  # LUTs that wiring one more unit takes
_LUTS_AN_INPUT = 1 / 64  # makes the smaller fan-in the cheaper where both fit the same LUTs


class Refitter:
    """Keeps count of the network's rough size, in which a comparator is paid for once however many units read it."""

    def __init__(
        self, inputs: EncodedRows, fields: tuple[Field, ...], units: Sequence[Unit], fan_in: int, options: TrainOptions
    ) -> None:
        self.inputs, self.lut_size = inputs, options.lut_inputs
        self.rng = np.random.default_rng(options.seed)
        counts = np.arange(fan_in + 1.0)
        if inputs.real:
            self.luts_by_fan_in, self.comparator_sizes = counts + _WIRING_LUTS, np.zeros(len(inputs.bits))
        else:
            counter_luts = counts - 2 if options.lut_inputs == 6 else 2 * counts - 5
            unit_luts = np.where(counts <= options.lut_inputs, counts > 1, counter_luts)
            self.luts_by_fan_in = unit_luts + _WIRING_LUTS + counts * _LUTS_AN_INPUT
            self.comparator_sizes = np.array(comparator_luts(Encoder(fields, inputs.bits), self.lut_size), np.float64)
        self.luts_by_fan_in[0] = 0
        self.readers, self.fan_ins = np.zeros(len(inputs.bits), np.intp), np.zeros(fan_in + 1, np.intp)
        for unit in units:
            self._count(unit, 1)

    @property
    def size(self) -> float:
        return float((self.luts_by_fan_in * self.fan_ins).sum() + self.comparator_sizes[self.readers > 0].sum())

    def _count(self, unit: Unit, change: int) -> None:
        self.readers[list(unit.inputs)] += change
        self.fan_ins[len(unit.inputs)] += change

    def recount(self, before: Branch, after: Branch) -> None:
        """Bring the size up to date when one branch replaces another."""
        for branch, change in ((before, -1), (after, 1)):
            for stage in branch.stages:
                for unit in stage:
                    self._count(unit, change)

    def refit(self, unit: Unit, fired: Flags, gains: Float64s, price: float) -> tuple[Unit, Flags]:
        """The best unit found to take this one's place, given what each row gains if it fires, and where it fires."""
        self._count(unit, -1)
        prices = Prices(price * self.luts_by_fan_in, np.where(self.readers, 0, price * self.comparator_sizes))

        def net_gain(choice: tuple[Unit, Flags]) -> float:
            inputs = list(choice[0].inputs)
            return (gains * choice[1]).sum() - prices.fan_ins[len(inputs)] - prices.inputs[inputs].sum()

        choices = [(NEVER, np.zeros_like(fired)), (ALWAYS, np.ones_like(fired)), (unit, fired)]
        if min(gains[gains > 0].sum(), -gains[gains < 0].sum()) > price * _WIRING_LUTS:
            weights = self.inputs.weights(unit)
            candidates = self._thinned(weights) if self.inputs.real else self._climbed(weights, gains, prices)
            choices += [self._with_best_threshold(weights, gains) for weights in candidates if weights.any()]
        unit, fired = max(choices, key=net_gain)
        self._count(unit, 1)
        return unit, fired

    def _with_best_threshold(self, weights: Float64s, gains: Float64s) -> tuple[Unit, Flags]:
        """The unit with these weights and the threshold that gains most."""
        sums = self.inputs.sums(weights)
        if self.inputs.real:
            levels, level = np.unique(sums, return_inverse=True)
        else:
            levels, level = np.arange(sums.min(), sums.max() + 1, 2), (sums - sums.min()) >> 1
        if len(levels) < 2:
            return NEVER, np.zeros(len(sums), np.bool_)
        below = np.bincount(level, gains).cumsum()[:-1].argmin()
        threshold = (levels[below] + levels[below + 1]) / 2
        return self.inputs.unit(weights, threshold), sums >= threshold

    def _thinned(self, weights: Float64s) -> Iterator[Float64s]:
        """Real weights without the weakest of them."""
        used = np.flatnonzero(weights)
        scales = self.inputs.scales[used]
        weakest = used[np.argsort(abs(weights[used]) / np.where(scales, scales, 1), kind="stable")]
        for dropped in sorted({0, 1, len(used) // 8, len(used) // 4, len(used) // 2}):
            thinner = weights.copy()
            thinner[weakest[:dropped]] = 0
            yield thinner

    def _climbed(self, weights: Float64s, gains: Float64s, prices: Prices) -> Iterator[Float64s]:
        """±1 weights searched for from the present ones, and afresh for a unit that is one LUT."""
        rows, gains = self._sample(gains)
        flags = self.inputs.flags(rows)
        if weights.any():
            yield climb(flags, gains, weights, _TEMPERATURE, prices, strict=False)[0]
        small = prices._replace(fan_ins=np.minimum(prices.fan_ins[: self.lut_size + 1], prices.fan_ins[1]))
        yield climb(flags, gains, np.zeros(len(weights)), _TEMPERATURE, small, strict=False)[0]

    def _sample(self, gains: Float64s) -> tuple[Indices, Float64s]:
        """Rows drawn in proportion to the magnitude of their gain, with gains that stand for those of all rows."""
        cumulative = abs(gains).cumsum()
        step = cumulative[-1] / _SAMPLE_ROWS
        draws = np.diff(np.floor(cumulative / step + self.rng.random()), prepend=0)
        rows = np.flatnonzero(draws)
        return rows, np.copysign(np.maximum(abs(gains[rows]), step), gains[rows])
