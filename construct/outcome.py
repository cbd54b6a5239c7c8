"""What `train` says at the end: accuracy, where it was measured, and size."""

from collections.abc import Iterator

import numpy as np

from popgate.construct.dataset import Dataset
from popgate.construct.evaluate import classify
from popgate.construct.options import TrainOptions
from popgate.construct.sizing import ADVISED_ROWS_PER_WEIGHT, aic, rows_per_weight, shrinkage
from popgate.construct.summary import line, score_lines, size_lines
from popgate.construct.training import Training
from popgate.construct.wording import plural


def outcome_lines(run: Training, data: Dataset, options: TrainOptions, test: Dataset | None = None) -> Iterator[str]:
    model, fitted, unseen = run.model, len(data), None
    if run.held_out is not None and not run.refitted:
        fitted -= int(run.held_out.sum())
    weighted = "weighted " if data.weights is not None or options.balance else ""
    yield line("Training", f"{run.training_accuracy:.2%} {weighted}accuracy on the {fitted:,} rows it was fitted to")
    if run.contradictions:
        yield line("", f"{plural(run.contradictions, 'row')} cannot be right: an equal row has a more common label")
    if run.held_out is not None:
        rows, right = run.held_out.sum(axis=1), run.held_out.diagonal()
        unseen = "held-out", right.sum() / rows.sum()
        source = "rows set aside from the training table" + f", in {run.folds} turns" * (run.folds > 1)
        headline, *by_class = score_lines("Held out", source, data.classes, rows, right)
        yield headline
        if run.guided:
            yield line("", "they also guided pruning, so this figure may be a little high")
        else:
            yield line("", "they did not guide pruning")
        if run.refitted:
            yield line("", "once measured, they joined the other rows for a last refit")
        yield from () if test else by_class
    elif not test:
        yield line("Held out", "no rows, so accuracy on new rows is unknown; --test DATA measures it")
    if test:
        targets, size = test.targets, len(test.classes)
        rows = np.bincount(targets, minlength=size)
        right = np.bincount(targets[classify(model, test.ports) == targets], minlength=size)
        unseen = "test", right.sum() / rows.sum()
        yield from score_lines("Test", "rows of the test table, which guided nothing", test.classes, rows, right)
    yield from size_lines(model, options.lut_size)
    if run.synthesised_luts is not None:
        yield line("", f"{run.synthesised_luts:,} LUT{options.lut_size} synthesised, for a budget of {options.luts:,}")
    facts = [f"{rows_per_weight(model, fitted):,.1f} rows a weight (aim for {ADVISED_ROWS_PER_WEIGHT})"]
    if unseen and not weighted:
        facts.insert(
            0, f"shrinkage {100 * shrinkage(run.training_accuracy, unseen[1]):z.1f} points to {unseen[0]} rows"
        )
    yield line("Fit", ", ".join([*facts, f"AIC {aic(model, data):,.0f}"]))
