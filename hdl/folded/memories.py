"""A table of the folded engine as read-only memory that any synthesis tool keeps.

Synplify ignores the ``initial`` block that would fill an array, so the Verilog has a ``case`` statement instead. That
always takes a power of two of words, so a table is cut into banks of such sizes.
"""

from typing import Any

from amaranth import ClockSignal, Instance, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ..library import render
from ..luts import is_export
from ..options import HardwareOptions, Target
from ..ram import block_shapes
from .program import BLOCK_DEPTH, Rom

_DEEPEST = 4096  # words in a bank; a simulator tries the cases in turn


def banks(table: Rom, target: Target) -> list[range]:
    """The addresses of each bank, largest first. Only the last is less deep than a block that its words would fill."""
    shapes, words = block_shapes(target), max(len(table.words), 2)
    step = min(max((deep for deep, wide in shapes if wide >= table.width), default=shapes[0][0]), _DEEPEST)
    found, start = list[range](), 0
    while (left := words - start) > 0:
        size = 1 << (left - 1).bit_length()
        size = min(size if size - left < step else size // 2, _DEEPEST)
        found.append(range(start, start := start + max(size, BLOCK_DEPTH * bool(found))))
    return found


def read(m: Module, platform: Any, options: HardwareOptions, name: str, table: Rom, address: Value) -> Any:
    """The columns of a table's word, one clock after its address. Only an export has the ``case`` statements."""
    word: Any = None
    for index, bank in enumerate(spans := banks(table, options.target)):
        size, own = len(bank).bit_length() - 1, Signal(table.width, name=f"{name}{index}_word")
        chosen = address[size:] == bank.start >> size if len(spans) > 1 else Value.cast(1)
        words, style = table.words[bank.start : bank.stop], {"rom_style": "block"} if len(bank) >= BLOCK_DEPTH else {}
        if is_export(platform):
            module = f"{options.name}__{name}{index}"
            text = render("rom.v", options, module=module, size=size, width=table.width, words=words, block=style)
            platform.add_file(f"{module}.v", text)
            m.d.comb += (place := Signal(size, name=f"{name}{index}_place")).eq(address)
            m.submodules[f"{name}{index}"] = Instance(module, i_clk=ClockSignal(), i_en=chosen, i_a=place, o_q=own)
        else:
            m.submodules[f"{name}{index}"] = memory = Memory(
                shape=table.width, depth=len(bank), init=words, attrs=style
            )
            port = memory.read_port()
            m.d.comb += [port.addr.eq(address), port.en.eq(chosen), own.eq(port.data)]
        if index:
            m.d.sync += (was_chosen := Signal(name=f"{name}{index}_chosen", reset_less=True)).eq(chosen)
        word = Mux(was_chosen, own, word) if index else own
    return data.View(data.StructLayout(table.columns), word)
