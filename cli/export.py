"""popgate export"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..construct.support.wording import shell_command
from .hardware_options import hardware_options, refuse_other_interface

if TYPE_CHECKING:
    from ..hdl import HardwareOptions


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder.")
@hardware_options
@click.option("--mhz", type=float, metavar="F", help="Use the fewest stages that route at F MHz on --target.")
def export(model: Path, output: Path, hardware: HardwareOptions, mhz: float | None) -> None:
    """Write a model as Verilog, with its manifest, data sheet, test bench, C and FuseSoC core file."""
    from .. import construct, hdl
    from ..hdl.exporting.folder import export_design, export_paths
    from .text.export import clock_line, folding_lines, size_lines

    loaded, timing = construct.load_model(model), None
    refuse_other_interface(loaded)
    export_paths(output, hardware.name)  # refuses before the long work
    if mhz is not None:
        from ..boards.timing import meet_clock

        timing = meet_clock(loaded, hardware, mhz)
    design = hdl.Design(loaded, timing.options if timing else hardware)
    export_design(design, output)
    manifest, stem = design.manifest, output / hardware.name
    click.echo(f"Wrote {stem}.v, with its manifest, data sheet, test bench, C and FuseSoC core file")
    for line in size_lines(design):
        click.echo(line)
    if timing and mhz:
        click.echo(clock_line(timing, manifest.latency, mhz))
    for line in folding_lines(design):
        click.echo(line)
    click.echo(f"Next: {shell_command('popgate', 'verify', model, '--design', Path(f'{stem}.json'))}")
