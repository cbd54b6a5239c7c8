"""popgate demo"""

from pathlib import Path

import click

from .arguments import output_option
from .export import export
from .text.layout import command_line
from .train import train
from .verify import verify


@click.command()
@output_option("DIR", "The folder.", default="popgate-demo")
@click.pass_context
def demo(ctx: click.Context, output: Path) -> None:
    """Train, export and verify on real data.

    The table is scikit-learn's breast cancer set. No system tool is needed.
    """
    from .demo_data import write_demo_tables

    click.echo("The first run compiles the trainer and Yosys, which can take a minute or two.", err=True)
    training, test = write_demo_tables(output.absolute() if str(output).startswith("-") else output)
    model = training.with_name("model.json")
    steps = {
        train: (training, "-o", model, "--test", test),
        export: (model, "-o", model.parent),
        verify: (model, test, "--design", model.with_name("popgate_core.json")),
    }
    for command, words in steps.items():
        click.secho(f"\n$ {command_line(command.name, *words)}", bold=True)
        with command.make_context(command.name, list(map(str, words)), ctx) as step:
            command.invoke(step)
    click.echo(f"\nNow with your own table: {command_line('train', 'DATA.csv', '-o', 'model.json')}")
