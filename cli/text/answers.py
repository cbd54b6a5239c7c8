"""What `predict` prints."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...construct.answers import predict
from ...construct.calibration import probabilities
from ...construct.model import Model
from ...construct.model.evaluator import scores
from ...construct.tables.matching import used_ports
from ...construct.tables.options import TableOptions

_ROWS_AT_ONCE = 1 << 17


def answer_lines(
    model: Model,
    X: Any,
    options: TableOptions | None,
    with_scores: bool,
    with_probabilities: bool = False,
    group: str | None = None,
) -> Iterator[str]:
    """Blocks of text: one label a line or, with scores or probabilities, a CSV table."""
    kinds = ["score"] * with_scores + ["probability"] * with_probabilities
    if not kinds:
        yield "\n".join(predict(model, X, options, group=group).tolist()) + "\n"
        return
    ports, labels = used_ports(model, X, options, group), np.array(model.classes, object)
    header = [[model.label, *(f"{kind}_{label}" for kind in kinds for label in model.classes)]]
    for first in range(0, len(ports), _ROWS_AT_ONCE):
        totals = scores(model, ports[first : first + _ROWS_AT_ONCE])
        columns = [labels[totals.argmax(axis=1)].tolist(), *(totals.T.tolist() if with_scores else ())]
        if with_probabilities:
            columns += [map("{:.6g}".format, column) for column in probabilities(model, totals).T.tolist()]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*header, *zip(*columns, strict=True)])
        yield text.getvalue()
        header = []
