"""What the commands say about a table, a training run and a model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from popgate.construct.dataset import Dataset
from popgate.construct.logic.area import estimate_luts
from popgate.construct.model import Field, Model
from popgate.construct.modelfile import VERSION, model_id
from popgate.construct.wording import listed, plural, printable

_KINDS = {"integer": "whole-number", "real": "real", "sign": "-1/+1", "category": "categorical"}
_WIRINGS = {"single": "single layer", "cascade": "cascade", "tree": "tree"}
_MOST_CLASS_LINES = 30
_MOST_FIELD_LINES = 40


def line(topic: str, text: str) -> str:
    return f"{topic:<11} {text}"


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """An indented table whose first column is set left and the others right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        line("", "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])).rstrip() for row in cells
    ]


def _label_line(label: str, classes: Sequence[str]) -> str:
    return line("Label", f"{listed([label])}, with {len(classes)} classes: {listed(classes, 10)}")


def table_lines(data: Dataset) -> Iterator[str]:
    """What was understood of a training table."""
    yield line("Rows", f"{len(data):,}" + ("" if data.weights is None else ", weighted"))
    yield _label_line(data.label, data.classes)
    for index, kind in enumerate(Counter(field.kind for field in data.fields)):
        names = [field.name for field in data.fields if field.kind == kind]
        yield line("" if index else "Columns", f"{len(names):,} {_KINDS[kind]}: {listed(names, 4)}")


def describe(model: Model, lut_size: int = 6) -> dict[str, Any]:
    """A model's size and ports, as `popgate info --json` prints them. LUTs are None if it cannot be built."""
    estimate = estimate_luts(model, lut_size) if model.buildable else None
    return {
        "id": model_id(model),
        "format_version": VERSION,
        "arch": model.arch,
        "buildable": model.buildable,
        "label": model.label,
        "classes": list(model.classes),
        "units": len(model.units),
        "weights": model.weight_count,
        "max_fan_in": max((len(unit.inputs) for unit in model.units), default=0),
        "input_bits": len(model.encoder.bits),
        "columns_used": len({bit.field for bit in model.encoder.bits}),
        "port_width": model.encoder.width,
        "lut_size": lut_size,
        "estimated_luts": estimate.total if estimate else None,
        "estimated_luts_by_part": estimate._asdict() if estimate else None,
        "inputs": [{**msgspec.structs.asdict(field), "lsb": lsb} for field, lsb in model.encoder.layout()],
    }


def size_lines(model: Model, lut_size: int) -> Iterator[str]:
    facts = describe(model, lut_size)
    yield line(
        "Network",
        f"{_WIRINGS[model.arch]}, {plural(facts['units'], 'unit')}, {plural(facts['weights'], 'weight')}, "
        f"fan-in up to {facts['max_fan_in']}, on {plural(facts['input_bits'], 'input bit')} "
        f"from {facts['columns_used']:,} of {plural(len(model.encoder.fields), 'column')}",
    )
    if parts := facts["estimated_luts_by_part"]:
        split = ", ".join(f"{part} {luts:,}" for part, luts in parts.items())
        yield line("Area", f"{facts['estimated_luts']:,} LUT{lut_size}, estimated ({split})")
    else:
        yield line("Area", "none: real weights and analogue inputs exist in software only")


def _field_type(field: Field) -> str:
    if field.kind in ("category", "sign"):
        return f"{len(field.categories):,} categories" if field.kind == "category" else _KINDS["sign"]
    return f"{'s' if field.signed else 'u'}{field.width}" + (f".{field.fraction_bits}" if field.fraction_bits else "")


def model_lines(model: Model, lut_size: int = 6) -> Iterator[str]:
    yield line("Model", model_id(model)[:16])
    yield _label_line(model.label, model.classes)
    yield from size_lines(model, lut_size)
    yield line("Port", f"{plural(model.encoder.width, 'bit')}, in {plural(len(model.encoder.fields), 'field')}")
    tests = Counter(bit.field for bit in model.encoder.bits)
    rows = [
        (field.name, f"{lsb + field.width - 1}:{lsb}", _field_type(field), tests[index] or "")
        for index, (field, lsb) in enumerate(model.encoder.layout())
    ]
    yield from aligned([("column", "bits", "type", "tests"), *rows[:_MOST_FIELD_LINES]])
    if len(rows) > _MOST_FIELD_LINES:
        yield line("", f"and {len(rows) - _MOST_FIELD_LINES:,} more, which --json lists")


def score_lines(
    topic: str, source: str, classes: Sequence[str], rows: NDArray[np.intp], right: NDArray[np.intp]
) -> Iterator[str]:
    """Accuracy, and each class's errors; of very many classes, those with the most."""
    yield line(topic, f"{right.sum() / rows.sum():.2%} accuracy: {right.sum():,} of {rows.sum():,} {source}")
    wrong = rows - right
    shown = np.sort(np.argsort(-wrong, kind="stable")[:_MOST_CLASS_LINES])
    table = [
        (classes[c], f"{rows[c]:,}", f"{wrong[c]:,}", f"{wrong[c] / rows[c]:.1%}" if rows[c] else "") for c in shown
    ]
    yield from aligned([("class", "rows", "errors", "rate"), *table])
    if len(shown) < len(classes):
        yield line("", f"and {len(classes) - len(shown):,} classes with fewer errors")
