"""Vote growth from rows to a model: short trials choose a recipe and a size, and the best is annealed on all rows."""

import numpy as np

from ..data.dataset import Dataset
from ..evaluation.calibration import with_scale
from ..model import Model
from ..model.evaluator import classify
from ..support.runtime import in_background
from ..trainers.grown import Grown
from ..trainers.options import TrainOptions
from .fitting import Fitting
from .settings import IMAGE_SETTINGS, Settings
from .source import SourceMaker, table_source
from .trials import Trials
from .trigger import grow_trigger

_MOST_COMPARED = 20_000  # rows on which the final network is compared with those of its trial
_CLEARLY = 2.0  # standard errors


def no_worse_than(final: Model, earlier: list[Model], data: Dataset) -> Model:
    """The final model, unless one that was fitted to fewer of these rows answers them clearly better."""
    rows = data.sample(_MOST_COMPARED, seed=0)
    weights = 1.0 if rows.weights is None else rows.weights
    best, best_hits = final, weights * (classify(final, rows.ports) == rows.targets)
    for model in earlier:
        hits = weights * (classify(model, rows.ports) == rows.targets)
        if np.sum(hits - best_hits) > _CLEARLY * np.linalg.norm(hits - best_hits):
            best, best_hits = model, hits
    return best


def grow_votes(
    data: Dataset, options: TrainOptions, settings: Settings | None = None, sources: SourceMaker = table_source
) -> Grown:
    settings = settings or (IMAGE_SETTINGS if options.shape else Settings())
    if options.positive is not None:
        return grow_trigger(data, options, settings, sources)
    trials = Trials(data, options, settings, sources)
    trial, curve = trials.best()
    fitting = Fitting(trials, trial)
    if not trials.holds_out:
        network = fitting.final()
        return Grown(with_scale(network.model(), network.scale), data)
    assessing = in_background(fitting.assess)
    network, assessment = fitting.final(), assessing()
    final = with_scale(network.model(), network.scale * assessment.scale_ratio)
    model = no_worse_than(final, assessment.models, data)
    return Grown(model, data, assessment.answers, len(trials.folds), fitting.repeat, curve)
