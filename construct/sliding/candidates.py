"""The tests among which sliding units choose, and what each would cost."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..logic.comparators import comparator_luts
from ..model import Bit, Step, Tap, Unit, Window
from ..model.sliding import tested_values
from ..trainers.cuts import roundest
from ..trainers.options import TrainOptions
from .climbing import NEEDED, Windows, literals_of
from .settings import SignalSettings

_SAMPLE_CELLS = 1_000_000  # samples times channels from which quantiles are taken
_LUTS_A_STEP_BIT = 1.0  # of its subtractor


def _cuts(values: NDArray[np.integer], origin: int, most: int, rarest: float) -> list[int]:
    """Up to `most` cuts, each the roundest near its quantile.

    The quantiles are evenly spaced in the middle, and crowd towards the ends, down to a share of `rarest`: a pulse or a
    heartbeat takes up few samples of its window.
    """
    ordered, shares = np.sort(values, axis=None), 1 / (1 + np.geomspace(1 / rarest, rarest, 999))
    scale = shares + np.linspace(0, 0.6, len(shares))
    edges = np.interp(np.linspace(scale[0], scale[-1], most + 1), scale, shares)
    ends = ordered[(edges * len(ordered)).astype(np.intp)].tolist()
    top = int(ordered[-1])
    return sorted({roundest(a + 1, max(b, a + 1), origin) for a, b in pairwise(ends) if a < top})


class Candidates:
    """Tests on every channel and on its step, for windows that are read at one stride. Labels play no part.

    A *literal* is ``2 * (test * (lead_in + 1) + delay) + inverted``.

    Attributes:
        window: Its `bits` are the tests, in order of field and then of cut. It has no taps or units.
        fields: (tests,). Each test's field in `window.encoder`.
        origins: (channels,). A middling value of each, whose bits below its step's shift are 0.
        masks: (words,). The places in each word of `pack` at which firings are counted.
        cuts: The counts with which a comparator may compare: those of at most `cut_bits` significant bits.
        levels: (counted + 1,). For each count, the index of the highest of `cuts` that it reaches.
    """

    def __init__(self, data: Dataset, stride: int, options: TrainOptions, settings: SignalSettings) -> None:
        signal = data.require_signal()
        channels, read = len(data.fields), -(-signal.length // stride)
        lead_in = min(max(read // 6, 2), settings.longest_delay, read - 1)
        steps = tuple(map(Step, range(channels)))
        window = Window(signal.length, data.fields, steps, (), (), (), lead_in, stride, signal.recording, signal.clock)
        window = replace(window, period=signal.period)
        count = min(len(signal.samples) // signal.length, max(_SAMPLE_CELLS // signal.length // channels, 32))
        starts = np.linspace(0, len(signal.samples) // signal.length - 1, count).astype(np.intp) * signal.length
        sample = signal.windows(starts)
        # A step need not have bits below those that part its quietest samples.
        quiet = [np.quantile(np.abs(step[:, 1:]), 0.3) for step in tested_values(window, sample)[channels:]]
        window = replace(window, steps=tuple(Step(k, max(int(q).bit_length() - 2, 0)) for k, q in enumerate(quiet)))
        medians = np.median(sample.reshape(-1, channels), axis=0).astype(np.int64)
        self.origins = np.array(
            [median >> shift << shift for median, (_, shift) in zip(medians, window.steps, strict=True)]
        )
        most, fields = (
            min(max(2 * settings.tests // 3 // channels, 4), options.cuts or settings.most_cuts),
            window.encoder.fields,
        )
        bits = tuple(
            Bit(index, ">=", cut)
            for index, (field, values) in enumerate(zip(fields, tested_values(window, sample), strict=True))
            for cut in _cuts(values, field.low, most if index < channels else -(-most // 2), 0.5 / read)
        )
        self.window = replace(window, bits=bits or (Bit(0, ">=", fields[0].high),))
        self.fields = np.array([bit.field for bit in self.window.bits])
        self._test_luts = np.array(comparator_luts(self.window.encoder, options.lut_inputs), np.float64)
        self._step_widths = np.array([0] * channels + [field.width - 1 for field in fields[channels:]])

        span = 64 - lead_in
        sizes = [min(span, self.window.counted - first) for first in range(0, self.window.counted, span)]
        self.masks = np.array([(1 << size) - 1 << lead_in for size in sizes], np.uint64)
        counts = np.arange(self.window.counted + 1)
        spare = np.maximum(np.frexp(counts)[1] - settings.cut_bits, 0)
        self.cuts, self.levels = np.unique(counts >> spare << spare, return_inverse=True)

    def windows(self, words: NDArray[np.uint64]) -> Windows:
        return Windows(words, self.masks, self.fields, self.levels, self.window.lead_in)

    def random_literal(self, rng: np.random.Generator) -> int:
        """One with no delay."""
        return int(2 * (self.window.lead_in + 1) * rng.integers(len(self.fields)) + rng.integers(2))

    def taps(self, literals: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The test and the delay of each literal."""
        return np.divmod(literals >> 1, self.window.lead_in + 1)

    def _used(self, literals: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.int64]]:
        """Whether some literals read each test and each field, and the length of each test's delay line."""
        (tests, delays), lengths = self.taps(literals), np.full(len(self.fields), -1)
        np.maximum.at(lengths, tests, delays)
        return (
            lengths >= 0,
            np.bincount(self.fields[tests], minlength=len(self._step_widths)) > 0,
            np.maximum(lengths, 0),
        )

    def area(self, literals: NDArray[np.int64]) -> NDArray[np.float64]:
        """About the LUTs, and the registers, of the steps, tests and delay lines behind some literals."""
        tests, fields, lengths = self._used(literals)
        step_bits = self._step_widths[fields].sum()
        return np.array([self._test_luts[tests].sum() + _LUTS_A_STEP_BIT * step_bits, lengths.sum() + step_bits])

    def tap_costs(self, literals: NDArray[np.int64], register_cost: float) -> NDArray[np.float64]:
        """(tests * (lead_in + 1),): the cost that each tap would add to that of `literals`. Infinite if forbidden."""
        (tests, fields, lengths), lead_in = self._used(literals), self.window.lead_in
        first = self._test_luts * ~tests + (self._step_widths * ~fields)[self.fields] * (
            _LUTS_A_STEP_BIT + register_cost
        )
        costs = first[:, None] + register_cost * np.maximum(np.arange(lead_in + 1) - lengths[:, None], 0)
        costs[self.fields >= len(self.window.channels), lead_in] = np.inf
        return costs.reshape(-1)

    def window_of(self, sliding: NDArray[np.int64]) -> Window:
        """The window with some sliding units, and only the steps, tests and taps that they read."""
        window, channels, taps = self.window, len(self.window.channels), np.unique(literals_of(sliding) >> 1)
        tests, delays = self.taps(2 * taps)
        kept, places = np.unique(tests, return_inverse=True)
        fields = sorted({*range(channels), *self.fields[kept].tolist()})
        units = []
        for unit in sliding:
            literals = np.sort(literals_of(unit[None]))
            inputs, weights = np.searchsorted(taps, literals >> 1), 1 - 2 * (literals & 1)
            units.append(Unit.at_least(unit[NEEDED], tuple(inputs), tuple(weights)))
        return replace(
            window,
            steps=tuple(window.steps[field - channels] for field in fields[channels:]),
            bits=tuple(replace(window.bits[test], field=fields.index(self.fields[test])) for test in kept),
            taps=tuple(map(Tap, places, delays)),
            units=tuple(units) or (Unit((), (), 1),),  # an encoder needs a field
        )
