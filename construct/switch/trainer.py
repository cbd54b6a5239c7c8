"""Target switching from rows to a model: grow, prune, and choose a network that fits."""

from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from ..data.dataset import Dataset
from ..evaluation.calibration import calibrate
from ..evaluation.metrics import accuracy
from ..evaluation.sizing import aic
from ..logic.plan import plan
from ..model import Model
from ..model.evaluator import classify
from ..support.errors import InputError
from ..support.wording import log
from ..trainers.grown import HELD_OUT_SHARE, Answers, Grown
from ..trainers.options import TrainOptions
from .branches import Branches, to_model
from .growth import grow_network
from .inputs import EncodedRows, choose_bits
from .pruning import Pruner

_MOST_ROWS = 60_000  # a network that will be pruned learns from a sample of a longer table
_MOST_HELD_ROWS = 20_000
_TRAINING_SAMPLE_ROWS = 2000  # on which a candidate's training accuracy is measured
_TRAINING_WEIGHT = 16  # training accuracy counts as this many held-out rows, to steady the choice when they are few
_TOLERANCE = 0.25  # standard errors of held-out accuracy that the default network gives up to be smaller
_SIZE_ERROR = 2  # the pruner's idea of a size is taken to be within this factor of the plan's
_SLACK_LUTS = 8  # added to a budget before that factor, as small networks are misjudged most
_ALWAYS_TRIED = 8  # the smallest candidates are counted whatever their rough size


class _Pruned(NamedTuple):
    """A pruned network. Higher `quality` is better, and `rough_size` is the pruner's own count of LUTs."""

    quality: float
    rough_size: float
    model: Model


def _size(model: Model, lut_size: int) -> tuple[int, int]:
    """LUTs and depth."""
    luts = plan(model, lut_size).luts
    return len(luts.gates), luts.depth


class _Trainer:
    """Grows a network at once, and prunes it into candidates only if they are needed."""

    def __init__(self, fit: Dataset, held: Dataset | None, options: TrainOptions) -> None:
        if fit.weights is not None and not fit.weights.all():
            fit = fit.take(np.flatnonzero(fit.weights))
        has_weight = held and (held.weights is None or held.weights.any())
        self.fit = fit.sample(_MOST_ROWS, options.seed) if options.prune else fit
        self.held, self.options = held.sample(_MOST_HELD_ROWS, options.seed) if held and has_weight else None, options
        self.training_sample = self.fit.sample(_TRAINING_SAMPLE_ROWS, options.seed)
        real = options.real_weights or options.analogue
        self.inputs = EncodedRows(choose_bits(self.fit, options), self.fit.ports, real)
        self.fan_in = len(self.inputs.bits)
        if options.fan_in is not None and options.fan_in != "all":
            self.fan_in = min(self.fan_in, int(options.fan_in))
        self.network, rows = grow_network(self.inputs, self.fit, options, self.fan_in)
        self.grown = self._model(self.network)
        self.size = cache(lambda model: _size(model, options.lut_inputs))
        if not options.prune and (missed := np.sum((classify(self.grown, fit.ports) != fit.targets)[rows])):
            raise InputError(
                f"no units of fan-in {self.fan_in} were found that store the last {missed:,} of {len(fit):,} rows; "
                "raise --fan-in, or drop --no-prune"
            )

    def _model(self, network: Branches) -> Model:
        model = to_model(network, self.options.arch, self.inputs.bits, self.fit)
        return msgspec.structs.replace(model, max_depth=self.options.depth)

    def _quality(self, model: Model) -> float:
        """Held-out accuracy with a little training accuracy mixed in; with no held-out rows, as `size_by` says."""
        if self.held is None:
            return -aic(model, self.fit) if self.options.size_by == "aic" else accuracy(model, self.fit)
        accuracies = accuracy(model, self.held), accuracy(model, self.training_sample)
        return float(np.average(accuracies, weights=(len(self.held), _TRAINING_WEIGHT)))

    def _path(self, network: Branches, fan_in: int) -> list[_Pruned]:
        path = Pruner(network, self.inputs, self.fit, self.options, fan_in).path()
        return [_Pruned(self._quality(model := self._model(pruned)), size, model) for pruned, size in path]

    @cached_property
    def pruned(self) -> list[_Pruned]:
        return self._path(self.network, self.fan_in)

    @cached_property
    def sparse(self) -> list[_Pruned]:
        """A second path, from units that were grown to be one LUT each."""
        size = self.options.lut_inputs
        if self.fan_in <= size or self.inputs.real:
            return []
        options = replace(self.options, prune=True, search="fast")
        return self._path(grow_network(self.inputs, self.fit, options, size)[0], self.fan_in)

    def _default(self) -> Model:
        """The smallest network that is about as good as the best."""
        dense = self.options.fan_in == "all" or self.options.search == "paper"
        candidates = self.pruned if dense else self.pruned + self.sparse
        least = max(candidate.quality for candidate in candidates)
        if self.held:
            least -= _TOLERANCE * (max(least * (1 - least), 0) / len(self.held)) ** 0.5
        good = [candidate for candidate in candidates if candidate.quality >= least]
        return min(good, key=lambda candidate: candidate.rough_size).model

    def _fits(self, model: Model, luts: int | None) -> bool:
        depth, kept = self.options.depth, self.options.score_format
        if kept and not model.fits(kept):
            return False
        return (luts is None or self.size(model)[0] <= luts) and (depth is None or self.size(model)[1] <= depth)

    def best(self) -> Model:
        """The best candidate within the budget and the limit on depth. With no budget, the default if that fits."""
        luts = self.options.luts
        if not self.options.prune:
            if self._fits(self.grown, luts):
                return self.grown
            log.warning("Storing every row takes too much logic, so the network is pruned.")
        if luts is None and self._fits(default := self._default(), None):
            return default
        candidates = sorted(self.pruned + self.sparse, key=lambda candidate: candidate.rough_size)
        # A constant answer is no network.
        candidates = [candidate for candidate in candidates if candidate.rough_size] or candidates
        smallest = candidates[:_ALWAYS_TRIED]
        largest = _SIZE_ERROR * ((luts or self.size(default)[0]) + _SLACK_LUTS)
        candidates = smallest + [other for other in candidates[_ALWAYS_TRIED:] if other.rough_size <= largest]
        for candidate in sorted(candidates, key=lambda candidate: -candidate.quality):
            if self._fits(candidate.model, luts):
                return candidate.model
        if shallow := [self.size(other.model)[0] for other in candidates if self._fits(other.model, None)]:
            raise InputError(f"no network fits in {luts} LUTs; the smallest budget that works is --luts {min(shallow)}")
        if (kept := self.options.score_format) and not any(other.model.fits(kept) for other in candidates):
            raise InputError(
                f"no network was found whose scores fit the old model's {kept.width} bit(s); "
                "train with the old model's --method and --arch, or give --free-scores"
            )
        least = min(self.size(candidate.model)[1] for candidate in candidates)
        raise InputError(f"no network fits in a depth of {self.options.depth}; the least found is --depth {least}")


def grow(fit: Dataset, held: Dataset | None, options: TrainOptions) -> Model:
    """Grow a network on `fit`. Unless the options say not to, prune it to the size that `held` favours."""
    return _Trainer(fit, held, options).best()


def grow_by_switching(data: Dataset, options: TrainOptions) -> Grown:
    """A model that is pruned by the held-out rows, and never fitted to them."""
    fit, held = data.for_tuning().split(HELD_OUT_SHARE, options.seed) if options.holds_out else (data, None)
    model = calibrate(grow(fit, held or None, options), held or fit)
    if not held:
        return Grown(model, fit)
    return Grown(model, fit, Answers.of(model, held), repeat=lambda rows: grow_by_switching(rows, options).model)
