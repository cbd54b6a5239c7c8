"""popgate sweep"""

from pathlib import Path
from typing import Any

import click

from .table_options import accuracy_share, column_options, table_options

_PATH = click.Path(path_type=Path)


def _values(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[int | str] | None:
    words = [word.strip() for text in given for word in text.split(",")]
    return [int(word) if word.isdecimal() else word for word in words] or None


def _axis(name: str, metavar: str, text: str) -> Any:
    return click.option(name, metavar=f"{metavar},...", multiple=True, callback=_values, help=text)


@click.command()
@click.argument("data", type=_PATH)
@click.option("-o", "--output", required=True, type=_PATH, metavar="DIR", help="The folder; a sweep resumes there.")
@click.option("--test", type=_PATH, metavar="DATA", help="Rows to report on.  [default: 15% of DATA]")
@click.option("--validation", type=_PATH, metavar="DATA", help="Rows to choose by.  [default: 15% of DATA]")
@click.option("--config", type=_PATH, metavar="FILE.toml", help="The grid, level and constraints; options override it.")
@_axis("--luts", "N", "Budgets, or auto for none.  [default: five that double]")
@_axis("--method", "NAME", "vote, switch.  [default: vote for a single layer]")
@_axis("--arch", "NAME", "single, cascade, tree.  [default: single]")
@_axis("--fan-in", "K", "The most inputs of a unit, all or auto.  [default: auto]")
@_axis("--cuts", "N", "The most cuts in one column, or auto.  [default: auto]")
@_axis("--pipeline", "N", "Register stages, or auto.  [default: auto with --min-mhz or --max-latency; else 0]")
@_axis("--lanes", "N", "Lanes to fold onto; 0 unrolls.  [default: 0]")
@_axis("--target", "FAMILY", "generic, xc7, ice40, ecp5, gowin.  [default: generic]")
@_axis("--seeds", "N", "The seeds to train with, such as 0,1,2.  [default: 0]")
@click.option("--lut-size", type=click.Choice([6, 4]), help="What budgets count.  [default: by the targets]")
@click.option("--effort", type=float, help="Scales the time spent refitting.  [default: 1]")
@click.option("--prune/--no-prune", default=None, help="Without pruning, nothing that was grown is dropped.")
@click.option("--balance", is_flag=True, default=None, help="Every class counts the same, in training and accuracy.")
@click.option(
    "--level",
    type=click.Choice(["estimate", "synthesise", "route"]),
    help="How far to measure the Pareto-optimal designs.  [default: synthesise; route with --min-mhz]",
)
@click.option("--every-point", is_flag=True, default=None, help="Measure every design that far, not only those.")
@click.option("--min-accuracy", metavar="95%", callback=accuracy_share, help="Pick the smallest point this accurate.")
@click.option("--max-luts", type=int, metavar="N", help="Pick a point no larger.")
@click.option("--max-latency", type=int, metavar="CLOCKS", help="Pick a point no slower, and pipeline within it.")
@click.option("--min-mhz", type=float, metavar="MHZ", help="Pick a point that routes this fast, and find its stages.")
@click.option("-j", "--jobs", type=int, metavar="N", help="Local processes.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--timeout", type=float, default=3600, show_default=True, metavar="SECONDS", help="For each step.")
@click.option("--retry", is_flag=True, help="Try the points that failed before again.")
@column_options
@table_options
def sweep(data: Path, output: Path, **arguments: Any) -> None:
    """Trace accuracy against area and latency over a grid of designs."""
    from ..explore.sweeps.running import run_sweep
    from .text.sweep import summary_lines

    finished = run_sweep(data, output, **arguments)
    click.echo("\n".join(summary_lines(finished, output)))
    finished.require_success()
