"""popgate info"""

import json
from pathlib import Path

import click


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--lut-size", type=click.Choice([6, 4]), help="The inputs of one LUT.  [default: the model's]")
def info(model: Path, as_json: bool, lut_size: int | None) -> None:
    """Show a model's size, LUTs, depth and port."""
    from ..construct.evaluation.summary import describe
    from ..construct.model.file import load_model
    from .text.model import model_lines

    loaded = load_model(model)
    click.echo(
        json.dumps(describe(loaded, lut_size), indent=2) if as_json else "\n".join(model_lines(loaded, lut_size))
    )
