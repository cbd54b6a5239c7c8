"""Training for the likeliest class: short trials choose a recipe and a size, and the best is annealed on all rows."""

import numpy as np

from ..data.dataset import Dataset
from ..evaluation.calibration import with_scale
from ..model import Model
from ..model.evaluator import classify
from ..support.errors import InputError
from ..support.runtime import in_background
from ..trainers.grown import Answers, Grown, weights_of
from ..trainers.notices import warn_if_nothing_learned, warn_of_imbalance
from ..trainers.options import TrainOptions
from .fitting import Fitting
from .pool import R
from .settings import Settings
from .source import SourceMaker
from .trials import MOST_JUDGING, Trials


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    if len(np.unique(data.targets[weights_of(data) > 0])) < 2:
        raise InputError("the rows hold only one class; training needs at least two")
    if options.luts is not None and options.luts < len(data.classes):
        raise InputError(
            f"no network of {len(data.classes)} classes fits a budget of {options.luts}; "
            f"allow at least one LUT a class (--luts {len(data.classes)})"
        )


def inherit(old: Model, data: Dataset, options: TrainOptions) -> TrainOptions:
    """A plain classifier has no aim to pass on."""
    return options


def give_notices(held: Answers, model: Model, data: Dataset, options: TrainOptions) -> None:
    learned = warn_if_nothing_learned(held, model, data, options)
    if data.weights is None:
        warn_of_imbalance(held, data, learned)


def no_worse_than(final: Model, earlier: list[Model], data: Dataset, lead: float) -> Model:
    """The final model, unless one that was fitted to fewer of these rows has a `lead` of so many standard errors."""
    rows = data.sample(MOST_JUDGING, seed=0)
    best, best_hits = final, weights_of(rows) * (classify(final, rows.ports) == rows.targets)
    for model in earlier:
        hits = weights_of(rows) * (classify(model, rows.ports) == rows.targets)
        if np.sum(hits - best_hits) > lead * np.linalg.norm(hits - best_hits):
            best, best_hits = model, hits
    return best


def grow(data: Dataset, options: TrainOptions, settings: Settings, sources: SourceMaker[R]) -> Grown:
    trials = Trials(data, options, settings, sources)
    trial, curve = trials.best()
    fitting = Fitting(trials, trial)
    if not trials.holds_out:
        network = fitting.final()
        return Grown(with_scale(network.model(), network.scale), data)
    assessing = in_background(fitting.assess)
    network, assessment = fitting.final(), assessing()
    final = with_scale(network.model(), network.scale * assessment.scale_ratio)
    model = no_worse_than(final, assessment.models, data, settings.final_lead)
    return Grown(model, data, assessment.answers, len(trials.folds), fitting.repeat, curve)
