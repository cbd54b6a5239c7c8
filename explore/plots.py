"""One look for every figure, and files that are the same bytes each time.

Figures are plain objects, so drawing needs no display and leaves matplotlib's global state alone.
"""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..construct.support.errors import InputError
from ..construct.support.files import StrPath, write_files

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#000000")
"""Okabe and Ito's palette, which readers with colour blindness can tell apart."""

_NO_STAMPS: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "Producer", "CreationDate")),
}


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 4.0)) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches, and its panels row by row."""
    figure = Figure(figsize=size, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e6e6e6", linewidth=0.6)
        panel.set_axisbelow(True)
        panel.tick_params(labelsize=9)
    return figure, panels


def render(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    """The figure as a png, svg or pdf file."""
    if kind not in _NO_STAMPS:
        raise InputError(f"a figure is saved as {', '.join(_NO_STAMPS)}, not {kind!r}")
    file = BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "popgate", "pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=dpi, metadata=_NO_STAMPS[kind])
    return file.getvalue()


def save_figure(figure: Figure, paths: Iterable[StrPath]) -> None:
    """Write the figure to each path, in the format that its suffix names."""
    write_files({path: render(figure, path.suffix[1:].lower()) for path in map(Path, paths)})
