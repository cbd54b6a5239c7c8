"""The model: its parts, its file, its evaluator and its rules in words."""

from .network import Model
from .parts import (
    MAX_FIELD_WIDTH,
    MAX_FRACTION_BITS,
    MAX_SCORE,
    MAX_WHOLE_FIELD_WIDTH,
    Arch,
    Bit,
    Encoder,
    Field,
    Frozen,
    Method,
    Output,
    Pair,
    Unit,
    Vote,
)
from .reading import Reading
from .scoring import Calibration, RocPoint, ScoreFormat, WorkingPoint
from .window import MAX_CHANNELS, MAX_WINDOW, Step, Tap, Window

__all__ = [
    "MAX_CHANNELS",
    "MAX_FIELD_WIDTH",
    "MAX_FRACTION_BITS",
    "MAX_SCORE",
    "MAX_WHOLE_FIELD_WIDTH",
    "MAX_WINDOW",
    "Arch",
    "Bit",
    "Calibration",
    "Encoder",
    "Field",
    "Frozen",
    "Method",
    "Model",
    "Output",
    "Pair",
    "Reading",
    "RocPoint",
    "ScoreFormat",
    "Step",
    "Tap",
    "Unit",
    "Vote",
    "Window",
    "WorkingPoint",
]
