"""popgate import"""

import csv
from pathlib import Path
from typing import Any

import click

from .. import construct
from ..construct.support.files import guard_outputs
from ..construct.support.wording import percent, plural
from .arguments import PATH, output_option
from .table_options import TableOptions, field_option, table_options
from .text.layout import line


def _scale(ctx: click.Context, param: click.Parameter, text: str) -> float:
    numerator, slash, denominator = text.partition("/")
    try:
        return float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError) as error:
        raise click.BadParameter("write a number or a fraction, such as 0.5 or 1/255") from error


def _classes(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for row in csv.reader(text.splitlines()) for name in row]


@click.command("import")
@click.argument("network", type=PATH)
@click.option("--columns", required=True, type=PATH, metavar="DATA", help="A table of the network's inputs, in order.")
@output_option("MODEL", "The model file to write.")
@click.option("--scale", default="1", callback=_scale, metavar="X", help="What multiplies each value, such as 1/255.")
@click.option("--classes", callback=_classes, metavar="A,B,...", help="The outputs' labels.  [default: 0,1,...]")
@click.option("--label", metavar="COLUMN", help="The label's name or position, if DATA has one.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out.")
@field_option
@click.option("--allow-rounding", is_flag=True, help="Accept answers that differ from the source's through rounding.")
@table_options
def import_(network: Path, columns: Path, output: Path, table: TableOptions, **choices: Any) -> None:
    """Make a model from a binarised network in ONNX or QONNX.

    The model is compared with the network, run by onnxruntime, on every row of DATA. If a row differs, nothing is
    written and the exit status is 1.
    """
    from ..construct.model.file import MODEL_FILE

    guard_outputs([output], MODEL_FILE, [network, columns])
    model, rows, agreeing, accuracy = construct.import_onnx(network, columns, options=table, **choices)
    construct.save_model(model, output)
    sizes = (max(model.unit_layers) + 1, "layer"), (len(model.units), "unit"), (model.weight_count, "weight")
    click.echo(line("Network", ", ".join(plural(*size) for size in sizes) + f", and {len(model.classes):,} classes"))
    click.echo(line("Compared", f"{agreeing:,} of {rows:,} rows agree with the source graph in onnxruntime"))
    if accuracy is not None:
        click.echo(line("Accuracy", f"{percent(accuracy)} on the labelled rows"))
    click.echo(f"Wrote {output}")
