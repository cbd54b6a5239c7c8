"""An Amaranth design as self-contained Verilog-2005."""

from collections.abc import Sequence

from amaranth import Elaboratable, Fragment, Signal
from amaranth.back import rtlil

from ...construct.support.runtime import no_garbage_collection, progress
from ..library import render
from ..options import HardwareOptions
from ..tools import run_yosys

# `proc` removes the always @* blocks, which start as x in Icarus. Flattening leaves one-bit wires, which simulators
# run far faster than the components' wide ports; hiding those ports lets bitK and unitK name their own nets.
_FLATTEN = """
read_rtlil design.il
proc -norom -noopt
flatten -noscopeinfo -separator _
hierarchy -top {top}
delete -port w:first_port
{commands}
rename -hide w:*$* w:*_x w:*_x__* w:*bits w:*bits__* w:*_fired w:fired w:*counts w:*enables w:wiring_y x:* %d a:keep %d
"""
# Yosys would give a register its first value in its declaration, of which Verilator's lint warns.
_REGISTERS = """
opt_expr
opt_dff -nosdff
memory_collect
opt_clean -purge
rename -wire -suffix _reg t:$dff t:$dffe
techmap -map registers.v t:$dff t:$dffe
"""
_WRITE = """
opt_clean -purge
setattr -unset keep -unset hdlname -unset src -unset module_not_derived
setattr -mod -unset generator -unset top
write_verilog design.v
"""


class _Export:
    """The platform of an export, which only collects the files that the design needs beside it."""

    generic = True

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def add_file(self, name: str, content: str) -> None:
        self.files[name] = content


def convert(
    top: Elaboratable, name: str, ports: Sequence[Signal], options: HardwareOptions, clocked: bool, commands: str = ""
) -> str:
    """The flat module `name`, after the small modules that it uses. Yosys runs `commands` on it once it is flat."""
    platform = _Export()
    with progress("Converting", 3, " steps") as bar, no_garbage_collection():
        fragment = Fragment.get(top, platform)
        bar.update()
        # Yosys moves the port that Amaranth numbers 0 to the end, so that place is given to one that is deleted.
        design = rtlil.convert(fragment, name, ports=[Signal(name="first_port"), *ports], emit_src=False)
        bar.update()
        files, script = {"design.il": design}, _FLATTEN.format(top=name, commands=commands)
        if clocked:
            files["registers.v"], script = render("register_map.v", options), script + _REGISTERS
        (text,) = run_yosys(script + _WRITE, files, ["design.v"])
    if f"{options.name}__reg " in text:
        platform.add_file(f"{options.name}__reg.v", render("register.v", options))
    return "\n".join([*(platform.files[file] for file in sorted(platform.files)), text])
