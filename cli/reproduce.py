"""popgate reproduce"""

from pathlib import Path

import click

from .. import construct, explore
from ..construct.support.errors import InputError
from ..construct.support.files import guard_outputs
from ..explore.outputs import FIGURE
from .arguments import PATH, given, output_option
from .table_options import TableOptions, table_options
from .text.layout import aligned, echo


@click.command()
@click.argument("name", type=click.Choice(["mirror", "shift", "sonar", "annulus"]))
@click.argument("file", required=False, type=PATH)
@output_option("DIR", "The folder for the figure.", default="popgate-figures")
@click.option(
    "--draws",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="How many times to draw the rows. [default: 200, or 5 for sonar and 30 for annulus]",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The same seed gives the same draws.")
@table_options
def reproduce(name: str, file: Path | None, output: Path, draws: int | None, seed: int, table: TableOptions) -> None:
    """Run an experiment from the papers.

    Mirror, shift and sonar are Campbell and Perez Vicente's; annulus is Kemp, MacAulay and Palcic's. Only sonar
    takes a FILE: sonar.all-data, from the UCI Machine Learning Repository.
    """
    if name == "sonar" and not file:
        raise InputError("sonar needs its table: popgate reproduce sonar FILE")
    if name != "sonar" and file:
        raise InputError(f"{name} draws its own rows and takes no file")
    from ..explore.papers.report import figure_paths

    guard_outputs(figure_paths(output, name), FIGURE, [file])
    rows = [construct.load_dataset(file, options=table)] if file else []
    result = getattr(explore, f"reproduce_{name}")(*rows, seed=seed, **given(draws=draws))
    cells = [row.cells() for row in result.rows]
    heads = [head for head in cells[0] if any(row[head] for row in cells)]
    echo([result.title, *aligned([heads, *([row[head] for head in heads] for row in cells)])])
    click.echo(f"Figure: {', '.join(map(str, result.save(output)))}")
