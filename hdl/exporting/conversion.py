"""An Amaranth design as self-contained Verilog-2005."""

import re
from collections.abc import Sequence
from functools import partial

from amaranth import Elaboratable, Fragment, Signal
from amaranth.back import rtlil

from ...construct.support.runtime import no_garbage_collection, progress
from ..library import render
from ..options import HardwareOptions
from ..tools import run_yosys

# `proc` removes the always @* blocks, which start as x in Icarus.
_READ = """
read_rtlil design.il
proc -norom -noopt
hierarchy -top {top}
delete -port w:first_port
"""
# Flattening leaves one-bit wires, which simulators run far faster than the components' wide ports. Hiding those ports
# lets bitK and unitK name their own nets.
_FLATTEN = """
flatten -noscopeinfo -separator _
hierarchy -top {top}
rename -hide w:*$* w:*luts_bus* w:*luts_load w:*luts_threshold w:*outputs w:*advance w:*_bits x:* %d a:keep %d
"""
# In a hierarchy, Amaranth numbers the copies of a name, such as each unit's output.
_HIDE_COPIES = """
setattr -unset keep -unset rule w:*$* w:fired x:* %d
rename -hide w:*$* w:fired x:* %d
"""
# Yosys would give a register its first value in its declaration, of which Verilator's lint warns.
_REGISTERS = """
opt_expr t:$xor %n
opt_dff -nosdff
memory_collect
opt_clean -purge
rename -wire -suffix _reg t:$dff t:$dffe
techmap -map registers.v t:$dff t:$dffe
"""
_WRITE = """
opt_clean -purge
chtype -map buffer $buf
setattr -unset keep -unset hdlname -unset src -unset module_not_derived
setattr -mod -unset generator -unset top
write_verilog design.v
"""
_ATTRIBUTES = r"(?:^  \(\* .* \*\)\n)*"
_WIRE = _ATTRIBUTES + r"^  wire (?:\[.*\] )?(?P<name>\w+);\n"
_INSTANCE = _ATTRIBUTES + r"^  \w+ (?:#\(\n(?:    .*\n)*  \) )?(?P<name>\w+) \(\n(?:    .*\n)*  \);\n"


class _Export:
    """The platform of an export, which only collects the files that the design needs beside it."""

    is_export = True

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def add_file(self, name: str, content: str) -> None:
        self.files[name] = content


def _in_numeric_order(text: str) -> str:
    """Yosys writes ``bit10`` before ``bit2``. This sorts each run of wires, and of instances, by their numbers."""

    def key(statement: re.Match[str]) -> list[str]:
        return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", statement["name"])]

    def in_order(statement: re.Pattern[str], run: re.Match[str]) -> str:
        return "".join(found[0] for found in sorted(statement.finditer(run[0]), key=key))

    for statement in _WIRE, _INSTANCE:
        runs = re.compile(f"(?:{statement})+", re.MULTILINE)
        text = runs.sub(partial(in_order, re.compile(statement, re.MULTILINE)), text)
    return text


def convert(
    top: Elaboratable,
    name: str,
    ports: Sequence[Signal],
    options: HardwareOptions,
    commands: str = "",
    flat: bool = True,
) -> str:
    """The module `name`, after the modules that it uses. Yosys runs `commands` on it first."""
    platform = _Export()
    with progress("Converting", 3, " steps") as bar, no_garbage_collection():
        fragment = Fragment.get(top, platform)
        bar.update()
        # Yosys moves the port that Amaranth numbers 0 to the end, so that place is given to one that is deleted.
        design = rtlil.convert(fragment, name, ports=[Signal(name="first_port"), *ports], emit_src=False)
        bar.update()
        script = _READ + commands + (_FLATTEN if flat else _HIDE_COPIES)
        if not flat:  # a dot in a module's name would have to be escaped
            design = re.sub(r"(?m)^ *(module|cell) \\\S+", lambda line: line[0].replace(".", "__"), design)
        if any(port.name == "clk" for port in ports):
            script += _REGISTERS
        files = {"design.il": design, "registers.v": render("register_map.v", options)}
        (text,) = run_yosys((script + _WRITE).replace("{top}", name), files, ["design.v"])
    if f"{options.name}__reg " in text:
        platform.add_file(f"{options.name}__reg.v", render("register.v", options))
    return "\n".join([*(platform.files[file] for file in sorted(platform.files)), _in_numeric_order(text)])
