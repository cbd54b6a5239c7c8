"""popgate explain"""

from pathlib import Path
from typing import Any

import click

from .table_options import TableOptions, table_options

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("model", type=_PATH)
@click.argument("data", type=_PATH, required=False)
@click.option("-o", "--output", required=True, type=_PATH, metavar="FILE.html", help="The page to write.")
@click.option(
    "--columns", nargs=2, metavar="X Y", help="For the decision regions.  [default: the two that matter most]"
)
@click.option("--row", type=int, metavar="N", help="The row or window to explain, from 1.  [default: the nearest tie]")
@click.option("--group", metavar="COLUMN", help="For a signal, each sample's recording.  [default: as in training]")
@table_options
def explain(model: Path, data: Path | None, output: Path, table: TableOptions, **choices: Any) -> None:
    """Write a page that shows what a model has learned."""
    from .. import construct, explore
    from ..construct.support.files import guard_outputs
    from ..explore.outputs import EXPLANATION

    guard_outputs([output], EXPLANATION, [model, data])
    explore.explain(construct.load_model(model), data, output, options=table, **choices)
    click.echo(f"Wrote {output}")
