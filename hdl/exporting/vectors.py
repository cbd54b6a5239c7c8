"""The rows that go with an exported test bench, and the software model's answers to them."""

from itertools import islice

import numpy as np

from ...construct.model import Model, evaluator
from ...construct.support.arrays import Ports
from ..design import Design
from ..manifest import Manifest
from ..packing import pack_words
from .windows import varied_windows

_CANDIDATES = 2048
_CANDIDATE_VALUES = 1 << 20  # of a signal, in all the windows to choose among
_WORK = 400_000  # gates and clocks in all, which keeps the bench to seconds


def _candidates(model: Model, least: int) -> Ports:
    """Values on and beside each cut, at the ends of each field and at random."""
    rng = np.random.default_rng(0)
    if model.window:
        count = min(max(_CANDIDATE_VALUES // len(model.row_fields), least), _CANDIDATES)
        return varied_windows(model.window, count, rng)
    fields = model.encoder.fields
    values = [[field.low, field.high] for field in fields]
    for bit in model.encoder.bits:
        values[bit.field] += [bit.value, max(bit.value - 1, fields[bit.field].low)]
    ports = np.empty((len(fields), _CANDIDATES), np.int64)
    for column, field, edges in zip(ports, fields, values, strict=True):
        anywhere = rng.integers(field.low, field.high, _CANDIDATES, endpoint=True)
        column[:] = np.where(rng.random(_CANDIDATES) < 0.7, rng.choice(edges, _CANDIDATES), anywhere)
    return ports.T


def _rows(model: Model, count: int) -> Ports:
    """The classes take turns."""
    ports = _candidates(model, count)
    ports[0] = 0
    answers = evaluator.classify(model, ports)
    order = np.argsort(answers, kind="stable")
    turn = np.arange(len(ports)) - np.searchsorted(answers[order], answers[order])
    return ports[np.sort(order[np.argsort(turn, kind="stable")[:count]])]


def answer_bits(manifest: Manifest) -> int:
    return manifest.answer_width if manifest.options.interface == "axis" else manifest.y_width + manifest.scores_width


def bench_vectors(design: Design) -> list[str]:
    """Hexadecimal words, each an answer above a row of whole beats. The first row is all zeros.

    A signal has one for each sample, under the answer to that sample's window.
    """
    model, manifest = design.model, design.manifest
    work = len(design.schedule.luts) + 4 * manifest.interval + manifest.beats * manifest.width // 128
    if manifest.window:  # about a tenth of the LUTs switch on a sample
        work += len(design.schedule.luts) * manifest.window // 10
    ports = _rows(model, min(max(_WORK // work, 2 if manifest.window else 16), 256))
    rows = iter(pack_words(manifest.inputs, ports.reshape(-1, len(manifest.inputs))))
    row_bits = manifest.beats * manifest.beat_width
    scores_lsb = manifest.scores_lsb if manifest.options.interface == "axis" else manifest.y_width
    words = []
    for scores in evaluator.scores(model, ports).tolist():
        answer = scores.index(max(scores))
        for index, score in enumerate(scores if manifest.score_width else ()):
            answer |= score - manifest.score_offset << scores_lsb + index * manifest.score_width
        digits = -(-(row_bits + answer_bits(manifest)) // 4)
        words += [f"{answer << row_bits | row:0{digits}x}" for row in islice(rows, manifest.samples)]
    return words
