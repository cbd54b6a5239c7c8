"""popgate train"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..construct.data.tables.options import COLUMN_KEYWORDS
from ..construct.support.errors import InputError
from ..construct.support.wording import shell_command
from .table_options import TableOptions, column_options, share, table_options

_PATH = click.Path(path_type=Path)


def _fan_in(ctx: click.Context, param: click.Parameter, value: str | None) -> int | str | None:
    return int(value) if value and value.isdecimal() else value


def _shape(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    if value is not None and not re.fullmatch(r"[0-9]{1,9}([xX×][0-9]{1,9}){1,2}", value):
        raise InputError(f"--shape must be HxW or HxWxC, such as 28x28, not {value!r}")
    return None if value is None else tuple(map(int, re.split("[xX×]", value)))


def command_line(*words: object) -> str:
    """A popgate command to paste into a shell."""
    return shell_command("popgate", *words)


@click.command()
@click.argument("data", type=_PATH)
@click.option("-o", "--output", required=True, type=_PATH, metavar="MODEL", help="The model file to write.")
@click.option("--test", type=_PATH, metavar="DATA", help="Report accuracy on these rows, which training never sees.")
@click.option(
    "--validation", type=_PATH, metavar="DATA", help="Use these as the held-out rows, and fit to all of DATA."
)
@click.option(
    "--like", type=_PATH, metavar="MODEL", help="Keep this model's input layout, class numbers and score format."
)
@click.option("--free-scores", is_flag=True, help="With --like, let the scores and the threshold take any width.")
@click.option(
    "--luts", type=int, metavar="N", help="The most LUTs that the core may take; for a signal, registers too."
)
@click.option("--depth", type=int, metavar="N", help="The most levels of LUTs that it may have.")
@click.option("--lut-size", type=click.Choice([6, 4]), help="The inputs of one LUT.  [default: 6, or as in --like]")
@click.option("--method", type=click.Choice(["vote", "switch"]), help="Vote growth (the default) or target switching.")
@click.option(
    "--arch",
    type=click.Choice(["single", "cascade", "tree"]),
    default="single",
    help="How units combine into scores. A cascade or a tree selects target switching.",
)
@click.option("--fan-in", metavar="K|all", callback=_fan_in, help="The most inputs to a unit. [default: chosen]")
@click.option("--cuts", type=int, metavar="N", help="The most comparator constants for one column.")
@click.option("--prune/--no-prune", default=True, help="Without pruning, no rows are held out and nothing is dropped.")
@click.option(
    "--size-by",
    type=click.Choice(["held-out", "aic"]),
    default="held-out",
    show_default=True,
    help="What chooses the number of units.",
)
@click.option("--balance", is_flag=True, help="Weigh rows so that every class counts the same.")
@click.option("--shape", metavar="HxW[xC]", callback=_shape, help="The columns are an image, line by line.")
@click.option("--positive", metavar="LABEL", help="Of two classes, the one to detect.")
@click.option("--false-positive-rate", metavar="R", callback=share, help="The highest allowed, such as 1% or 0.01.")
@click.option("--effort", type=float, default=1.0, show_default=True, help="Scales the training time.")
@click.option(
    "--search",
    type=click.Choice(["auto", "paper", "fast"]),
    default="auto",
    help="How target switching finds each unit.",
)
@click.option("--real-weights", is_flag=True, help="Target switching with real weights, in software only.")
@click.option("--analogue", is_flag=True, help="Target switching on the values themselves, in software only.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="The same seed gives the same model.")
@click.option("--compare", is_flag=True, help="Also fit plain discriminants and small sigmoid networks.")
@column_options
@table_options
def train(
    data: Path,
    output: Path,
    test: Path | None,
    validation: Path | None,
    like: Path | None,
    free_scores: bool,
    compare: bool,
    table: TableOptions,
    **choices: Any,
) -> None:
    """Grow a network from a table of labelled rows, or with --window from a recorded signal."""
    from .. import construct
    from ..construct.model.file import MODEL_FILE
    from ..construct.support.files import guard_outputs
    from .text.layout import line
    from .text.training import table_lines

    columns = {name: choices.pop(name) for name in COLUMN_KEYWORDS}
    options = construct.TrainOptions(**{name: value for name, value in choices.items() if value is not None})
    guard_outputs([output], MODEL_FILE, [data, test, validation, like])
    old = None if like is None else construct.load_model(like)
    rows = (partial(construct.load_like, old) if old else construct.load_dataset)(
        data, options=table, shape=options.shape, **columns
    )
    click.echo("\n".join(table_lines(rows)))
    if validation is not None:
        rows = replace(rows, validation=construct.load_labelled(rows, validation, table))
    test_rows = None if test is None else construct.load_labelled(rows, test, table, new_classes=True)
    if test_rows:
        rows.warn_of_copies(test_rows, "test")
    run = construct.retrain(old, rows, options, free_scores=free_scores) if old else construct.train(rows, options)
    construct.save_model(run.model, output)

    from .text.training import outcome_lines

    click.echo("\n".join(outcome_lines(run, rows, options, test_rows)))
    if compare:
        from .text.training import comparison_lines

        click.echo("\n".join(comparison_lines(rows, options, test_rows)))
    click.echo(line("Saved", str(output)))
    if run.model.buildable:
        click.echo(line("Next", command_line("export", output, "-o", output.with_name(f"{output.stem}-core"))))
    else:
        click.echo(line("Next", command_line("predict", output, test or data)))
