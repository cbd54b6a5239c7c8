"""A design as Verilog, and the folder that stands without popgate."""

from pathlib import Path

from popgate.construct.files import StrPath, write_files
from popgate.construct.model import Model
from popgate.hdl.design import Design
from popgate.hdl.manifest import Manifest, manifest_bytes
from popgate.hdl.options import HardwareOptions
from popgate.hdl.printer import logic_module


def design_verilog(design: Design) -> str:
    return logic_module(design)


def verilog(model: Model, options: HardwareOptions | None = None) -> str:
    """Self-contained Verilog-2005 whose top module is ``options.name``."""
    return design_verilog(Design(model, options))


def export(model: Model, folder: StrPath, options: HardwareOptions | None = None) -> Manifest:
    """Write NAME.v and its manifest NAME.json."""
    design = Design(model, options)
    name = design.options.name
    write_files(
        {
            Path(folder, f"{name}.v"): design_verilog(design),
            Path(folder, f"{name}.json"): manifest_bytes(design.manifest),
        }
    )
    return design.manifest
