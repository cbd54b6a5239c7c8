"""Vote growth from rows to a model: short trials choose a recipe and a size, and the best is annealed on all rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calibration import with_scale
from ..dataset import Dataset
from ..errors import InputError
from ..model import Model
from ..model.evaluator import confusion
from ..options import TrainOptions
from ..runtime import in_background, progress
from .annealing import Objective, anneal, settle, shrink
from .network import VoteNetwork
from .settings import IMAGE_SETTINGS, Settings
from .source import SourceMaker, table_source
from .trials import Trial, Trials
from .working_point import RateObjective, split_for_rate, weighted_for_rate, with_working_point

_SMALL = 60  # LUTs below which a network needs fewer rounds
_RULE_ERRORS = 0.03  # with fewer held-out errors than this and no noise, the labels may follow a rule


class Grown(NamedTuple):
    model: Model
    fitted: Dataset
    """The rows that the model was fitted to."""
    held_out: NDArray[np.intp] | None
    """The confusion matrix of the held-out rows, over all `folds`."""
    folds: int


def _final_noise(trials: Trials, trial: Trial) -> float:
    """The trial's noise, or less for a network that has few LUTs beside its mistakes, and so cannot overfit much."""
    mistakes = trials.error_rate(trial) * len(trials.data) + 1
    return trial.noise * min(1.0, (trials.settings.capacity * trial.luts / mistakes) ** 0.5)


def _rounds(luts: float, classes: int, options: TrainOptions, settings: Settings) -> int:
    """The length of the anneal. It gains most where units must find classes to share."""
    difficulty = min(luts / _SMALL, 1) ** 0.5 * min(max(classes / 5, 1), 2)
    return max(round(settings.rounds * options.effort * difficulty), 4)


def _grow(
    data: Dataset, options: TrainOptions, settings: Settings, sources: SourceMaker, positive: int | None = None
) -> Grown:
    with progress("growing", unit=" rounds") as bar:
        trials = Trials(data, options, settings, sources, bar.update)
        trial = trials.best()
    noise, network = _final_noise(trials, trial), trial.networks[0].copy()
    rounds = _rounds(trial.luts, len(data.classes), options, settings)
    assessment = in_background(lambda: trials.assess(trial, noise, rounds // 4)) if trials.holds_out else None

    source = trials.folds[0].source
    if len(source.data) < len(data):
        source = source.widened(data, network)
    pool = source.pool(noise, trial.luts, rounds)
    objective = Objective(source)
    if positive is not None and data.validation and options.false_positive_rate:
        objective = RateObjective(source, data.validation, positive, options.false_positive_rate)
    with progress("annealing", rounds, " rounds") as bar:

        def after_round(network: VoteNetwork) -> None:
            objective.steer(network)
            bar.update()

        anneal(network, pool, trial.luts, rounds, after_round)
    network = settle(network, pool, round(trial.luts), objective)
    if not noise and trials.error_rate(trial) < _RULE_ERRORS:
        network = shrink(network, pool, objective)
    if options.depth and not network.units.sizes.any() and any(other.units.sizes.any() for other in trial.networks):
        raise InputError(
            f"no network of {len(data.classes)} classes was found within --depth {options.depth}; raise it"
        )
    held_out, ratio = assessment() if assessment else (None, 1.0)
    return Grown(with_scale(network.model(), network.scale * ratio), data, held_out, len(trials.folds))


def grow_votes(
    data: Dataset, options: TrainOptions, settings: Settings | None = None, sources: SourceMaker = table_source
) -> Grown:
    settings = settings or (IMAGE_SETTINGS if options.shape else Settings())
    if options.positive is None or options.false_positive_rate is None:
        return _grow(data, options, settings, sources)
    positive = data.classes.index(options.positive)
    settings = settings._replace(batch_rows=settings.batch_rows * settings.trigger_rows)
    kept, held = split_for_rate(data, positive, options)
    weighted = weighted_for_rate(sources(kept, options, settings), held, positive, options)
    model = _grow(weighted, options, settings, sources, positive).model
    return Grown(
        with_working_point(model, held, positive, options.false_positive_rate), kept, confusion(model, held), 1
    )
