"""A model's size and port."""

from collections.abc import Iterator, Sequence

from ...construct.evaluation.summary import describe
from ...construct.model import Encoder, Field, Model, Reading
from ...construct.model.file import model_id
from ...construct.support.wording import listed, plural
from .layout import aligned, line

KINDS = {"integer": "whole-number", "real": "real", "sign": "-1/+1", "category": "categorical"}
_WIRINGS = {"single": "single layer", "cascade": "cascade", "tree": "tree"}
_MOST_FIELD_LINES = 40


def label_line(label: str, classes: Sequence[str]) -> str:
    return line("Label", f"{listed([label])}, with {len(classes)} classes: {listed(classes, 10)}")


def size_lines(model: Model, lut_size: int | None = None) -> Iterator[str]:
    facts = describe(model, lut_size)
    wiring = _WIRINGS[model.arch]
    if facts["layers"] > 1:
        wiring = f"{facts['layers']} layers" + ("" if model.arch == "single" else f" into a {wiring}")
    tests, whole = facts["input_bits"] - facts["whole_fields"], facts["whole_fields"]
    inputs = [plural(tests, "input bit")] * bool(tests or not whole) + [plural(whole, "whole field")] * bool(whole)
    source = f"{facts['columns_used']:,} of {plural(len(model.columns), 'channel' if model.window else 'column')}"
    if window := model.window:
        read = "every one read" if window.stride == 1 else f"one in {window.stride} read"
        sliding = f"{plural(len(window.units), 'sliding unit')} on {plural(len(window.bits), 'test')} of {source}"
        yield line("Window", f"{window.length:,} samples, {read}; {sliding}")
        source = "their counts"
    yield line(
        "Network",
        f"{wiring}, {plural(facts['units'], 'unit')}, {plural(facts['weights'], 'weight')}, "
        f"fan-in up to {facts['max_fan_in']}, on {' and '.join(inputs)} "
        f"from {source}",
    )
    if parts := facts["estimated_luts_by_part"]:
        split = ", ".join(f"{part} {luts:,}" for part, luts in parts.items())
        registers = f" and {plural(facts['registers'], 'register')}" * bool(model.window)
        luts = f"{facts['luts']:,} LUT{facts['lut_size']}"
        yield line("Area", f"{luts}{registers} in {plural(facts['depth'], 'level')} ({split})")
    else:
        yield line("Area", "none: real weights exist in software only")


def _field_type(field: Field) -> str:
    if field.kind in ("category", "sign"):
        return f"{len(field.categories):,} categories" if field.kind == "category" else KINDS["sign"]
    return f"{'s' if field.signed else 'u'}{field.width}" + (f".{field.fraction_bits}" if field.fraction_bits else "")


def _reading_lines(model: Model) -> Iterator[str]:
    reading, window = model.reading or Reading(), model.window
    if reading.group:
        yield line("Groups", f"those of {listed([reading.group])}")
    if reading.missing:
        yield line("Missing", f"also written {listed(reading.missing)}")
    if window and window.clock and window.period:
        yield line("Rate", f"a sample every {window.period:g} of {listed([window.clock])}")


def model_lines(model: Model, lut_size: int | None = None) -> Iterator[str]:
    yield line("Model", model_id(model)[:16])
    yield label_line(model.label, model.classes)
    yield from _reading_lines(model)
    yield from size_lines(model, lut_size)
    port, tests = Encoder(model.columns, ()), model.front.column_tests(model.encoder)
    yield line("Port", f"{plural(port.width, 'bit')}, in {plural(len(port.fields), 'field')}")
    rows = [
        (field.name, f"{lsb + field.width - 1}:{lsb}", _field_type(field), tests[index] or "")
        for index, (field, lsb) in enumerate(port.layout())
    ]
    yield from aligned([("column", "bits", "type", "tests"), *rows[:_MOST_FIELD_LINES]])
    if len(rows) > _MOST_FIELD_LINES:
        yield line("", f"and {len(rows) - _MOST_FIELD_LINES:,} more, which --json lists")
