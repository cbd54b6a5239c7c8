"""popgate info"""

import json
from pathlib import Path

import click

from .. import construct
from .arguments import model_argument


@click.command()
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--lut-size", type=click.Choice([6, 4]), help="The inputs of one LUT.  [default: the model's]")
def info(model: Path, as_json: bool, lut_size: int | None) -> None:
    """Show a model's size, LUTs, depth and port."""
    from .text.model import model_lines

    loaded = construct.load_model(model)
    facts = construct.describe(loaded, lut_size)
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(model_lines(loaded, facts)))
