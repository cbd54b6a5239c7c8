"""The exported folder, which stands without popgate."""

import logging
import re
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from ...construct.errors import InputError
from ...construct.files import StrPath, write_files
from ...construct.model.fitted import as_model
from ...construct.wording import listed
from ..area import design_area
from ..design import Design
from ..library import render
from ..manifest import FORMAT, Manifest, load_manifest, manifest_bytes
from ..options import SYNTHESIS, HardwareOptions
from .software import c_files
from .toplevel import design_verilog

log = logging.getLogger("popgate")

SUFFIXES = (".v", ".json", ".md", ".tb.v", ".vectors.hex", ".core", ".h", ".c")
_MARKED = re.compile(rb'(// |<!-- |CAPI=2:\s+# |\{\s*"format":\s*")' + FORMAT.encode())
_LISTED = 48  # fields and categories on a data sheet
_WIDEST_DMA = 1024  # bits


def verilog(model: Any, options: HardwareOptions | None = None) -> str:
    """Self-contained Verilog-2005 whose top module is ``options.name``."""
    return design_verilog(Design(as_model(model), options))


def _refuse_foreign(path: Path) -> None:
    """Every exported file begins with a mark, and only such a file may be replaced."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if not _MARKED.match(start):
        raise InputError(f"{path} exists and is not from an earlier export; choose another --name or folder")


def _differing(old: Iterable[tuple[Any, ...]], new: Iterable[tuple[Any, ...]]) -> list[str]:
    """The names, which come first, of what is not alike in both."""
    old, new = list(old), list(new)
    differing = set(old) ^ set(new)
    return list(dict.fromkeys(item[0] for item in (*new, *old) if item in differing))


def _changes(path: Path, new: Manifest) -> list[str]:
    """What a system that was built around an earlier export would find changed."""
    try:
        old = load_manifest(path)
    except InputError:
        return []
    named = {
        "ports": _differing(old.ports, new.ports),
        "fields": _differing(map(astuple, old.inputs), map(astuple, new.inputs)),
        "registers": _differing(old.registers.items(), new.registers.items()),
        "class numbers": [label for k, label in enumerate(old.classes) if new.classes[k : k + 1] != (label,)],
    }
    changes = [f"its {what} ({listed(names, 4)})" for what, names in named.items() if names]
    for what, keys in (
        ("scores' format", ("score_width", "score_offset")),
        ("threshold", ("threshold_width", "positive")),
        ("window's length", ("samples", "window")),
    ):
        before, after = attrgetter(*keys)(old), attrgetter(*keys)(new)
        changes += [f"its {what}"] * (before != after and before[0] > 0)
    if old.options.interface == new.options.interface == "plain" and old.latency != new.latency:
        changes.append(f"its latency, which was {old.latency}")
    return changes


def export_design(design: Design, folder: StrPath) -> None:
    from .vectors import answer_bits, bench_vectors  # brings in the compiled evaluator

    paths = [Path(folder, design.options.name + suffix) for suffix in SUFFIXES]
    for path in paths:
        _refuse_foreign(path)
    vectors = bench_vectors(design)
    facts = {
        "marker": FORMAT,
        "design": design,
        "model": design.model,
        "manifest": design.manifest,
        "rows": len(vectors) // design.manifest.samples,
    }
    sheet = {"area": design_area(design), "synthesis": SYNTHESIS, "listed": _LISTED}
    contents: list[str | bytes] = [
        design_verilog(design),
        manifest_bytes(design.manifest),
        render("sheet.md", design.options, **sheet, **facts),
        render("bench.v", design.options, answer_bits=answer_bits(design.manifest), **facts),
        "\n".join([f"// {FORMAT}: the expected answer above each row", *vectors, ""]),
        render("fusesoc.core", design.options, **facts),
        *c_files(design).values(),
    ]
    changes = _changes(Path(folder, f"{design.options.name}.json"), design.manifest)
    write_files(dict(zip(paths, contents, strict=True)))
    if changes:
        log.warning("This replaces a design that differs in %s; update what uses it.", "; in ".join(changes))
    if (levels := design.options.levels_per_stage) and (area := design_area(design)).depth > levels:
        log.warning("Only the voting logic is pipelined, and a sample still passes %d levels of LUTs.", area.depth)
    if design.options.interface == "axis":
        widths = design.manifest.beat_width, design.manifest.answer_width
        if any(width > _WIDEST_DMA or width.bit_count() > 1 for width in widths):
            log.warning("These streams have %d and %d bits; Xilinx's DMA takes powers of two up to 1,024.", *widths)


def export(model: Any, folder: StrPath, options: HardwareOptions | None = None) -> Manifest:
    """Write NAME.v with its manifest, data sheet, test bench and FuseSoC core file, and the C model NAME.c and NAME.h.

    `model` is a `Model` or a fitted `PopgateClassifier`.
    An earlier export of that name is replaced, with a warning if its ports, fields or classes differ. Any other file
    in the way is an error, and nothing is written.
    """
    design = Design(as_model(model), options)
    export_design(design, folder)
    return design.manifest
