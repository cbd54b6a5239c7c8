"""A sweep's charts as files for papers."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator

from ..pages import Axis
from ..plots import COLOURS, new_figure, render
from .report import Chart, charts
from .results import Sweep
from .store import PLOTS

_SHAPES = "os^Dv<>p"  # so that series stay apart in grey print


def _figure(chart: Chart, sweep: Sweep) -> Figure:
    figure, (panel,) = new_figure(size=(5.6, 4.2))
    span = Axis.around((mark.x for mark in chart.marks), 0, 1e6, log=True)
    panel.set(xscale="log", xlim=(span.low, span.high), xlabel=chart.title, ylabel=f"Validation {sweep.merit.noun}, %")
    if sweep.merit.meaning:
        panel.set_title(sweep.merit.name.capitalize(), fontsize=10)
    ticks = [text for _, text in span.ticks(1)]
    panel.xaxis.set_major_locator(FixedLocator([float(text.replace(",", "")) for text in ticks]))
    panel.xaxis.set_minor_locator(NullLocator())
    panel.set_xticklabels(ticks)
    for place, steps in enumerate(chart.fronts):
        xs, ys = [max(x, span.low) for x, _ in steps], [y for _, y in steps]
        panel.plot(xs, ys, color="#555555", linewidth=1, label=None if place else "front")
    for baseline, dashes in zip(sweep.baselines, ("--", ":"), strict=False):
        height = 100 * baseline.validation_merit
        panel.axhline(height, color="#888888", linewidth=1, linestyle=dashes, label=baseline.name)
    keys = panel.get_legend_handles_labels()[0]
    for series, name in enumerate(chart.series):
        colour, shape = COLOURS[series % len(COLOURS)], _SHAPES[series % len(_SHAPES)]
        if marks := [mark for mark in chart.marks if mark.series == series]:
            xs = [max(mark.x, span.low) for mark in marks]
            panel.vlines(xs, [mark.low for mark in marks], [mark.high for mark in marks], colour, linewidth=1)
            faces, sizes = [colour if m.measured else "white" for m in marks], [42 if m.on_front else 18 for m in marks]
            panel.scatter(xs, [m.y for m in marks], sizes, marker=shape, facecolors=faces, edgecolors=colour, zorder=3)
            keys.append(Line2D([], [], color=colour, marker=shape, linestyle="", label=name))
    if not all(mark.measured for mark in chart.marks):
        keys.append(
            Line2D([], [], color="#555555", marker="o", mfc="white", linestyle="", label="hollow: not synthesised")
        )
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def plot_files(sweep: Sweep) -> dict[str, bytes]:
    """The content of each plot, by its path in the sweep's folder."""
    by_luts, by_latency = (_figure(chart, sweep) for chart in charts(sweep))
    return {name: render(by_luts if "luts" in name else by_latency, Path(name).suffix[1:], dpi=200) for name in PLOTS}
