"""What a design will take on a device, without synthesis."""

import math
from collections import Counter
from typing import NamedTuple

from ..construct.model import Model
from .design import Design
from .folded.memories import banks, block_shapes
from .folded.program import BLOCK_DEPTH, Program
from .options import HardwareOptions, Target

_WORTH_A_BLOCK = {"ice40": 1024, "ecp5": 2048, "gowin": 2048}  # bits
_ENGINE_CONTROL = 16  # the engine's one-bit registers, each with about one LUT
_BUS_CONTROL = 12  # LUT6 in a register block's handshake, status and decoder, as Yosys makes them


class Area(NamedTuple):
    """Block RAMs are of 4 kbit on iCE40 and of 18 kbit elsewhere. `depth` is in LUTs, between registers or ports."""

    luts: int
    registers: int
    block_rams: int
    depth: int


def _block_rams(words: int, width: int, target: Target) -> int:
    """The blocks that one memory takes in their best shape, or 0 if Yosys would find it cheaper in LUTs."""
    blocks = min(math.ceil(math.ceil(words / deep) * width / wide) for deep, wide in block_shapes(target))
    return blocks if words >= BLOCK_DEPTH or words * width >= blocks * _WORTH_A_BLOCK.get(target, math.inf) else 0


def _engine(program: Program, options: HardwareOptions) -> Area:
    """The coefficients are fitted to what Yosys makes of the engine."""
    target, narrow = options.target, options.lut_size == 4
    tables = (program.steps, program.thresholds, program.links, program.biases)
    parts = [(table, bank) for table in tables for bank in banks(table, target)]
    blocks = [_block_rams(len(bank), table.width, target) for table, bank in parts]
    small = [
        table._replace(words=table.words[bank.start : bank.stop])
        for (table, bank), taken in zip(parts, blocks, strict=True)
        if not taken
    ]
    units, classes, lanes = len(program.thresholds.words), len(program.biases.words), len(program.banks)
    fired = max(_block_rams(units, 1, target), target == "ice40" and units > 64)
    fired_registers = 0 if fired or target not in ("ice40", "generic") else units
    counters = sum(len(table.words).bit_length() for table in tables) + units.bit_length() + classes.bit_length()
    sums = program.thresholds.width + 2 * program.score_width + lanes.bit_length()
    multiplexers = sum(map(len, program.banks)) * (0.85 if narrow else 0.36)
    lookups = sum(table.bits for table in small) / (7 if narrow else 24) + 8 * sum(blocks)
    hidden = sum(len(layer.turns) - layer.idle for layer in program.layers[:-1])
    scores = options.scores * program.score_width * classes
    return Area(
        round(multiplexers + lookups + 3 * (lanes + sums) + 2 * (counters + fired_registers) + _ENGINE_CONTROL),
        lanes
        + counters
        + sums
        + _ENGINE_CONTROL
        + sum(table.width for table in small)
        + fired_registers
        + scores
        + hidden,
        sum(blocks) + fired,
        3 + max(map(len, program.banks)).bit_length() // (1 if narrow else 2),
    )


def _loading(design: Design) -> int:
    """LUTs that store beats: an enable for each, or on iCE40 a multiplexer a bit where too few share an enable."""
    if design.manifest.beats == 1:
        return 0
    sizes = Counter(
        register.enable for register in design.schedule.registers if register.name.endswith("_held")
    ).values()
    decoder = 2 * math.isqrt(design.manifest.beats)
    return decoder + sum(size if design.options.target == "ice40" and size < 8 else 1 for size in sizes)


def _peripheral(design: Design) -> tuple[int, int]:
    """The LUTs and registers of a bus and its register block, with an enable for each byte of the row that is kept."""
    manifest, options = design.manifest, design.options
    enables = len({register.enable for register in design.schedule.registers} - {None})
    readable = max(manifest.y_width, manifest.score_width, manifest.threshold_width, 2)
    luts = (
        _BUS_CONTROL + manifest.beats.bit_length() + 2 * readable + manifest.threshold_width + manifest.scores_width / 3
    )
    result = 0 if options.lanes else design.stages + 1 + manifest.y_width + manifest.scores_width
    if manifest.window:  # the restart register's address, a longer wait, and whether a sample ended a window
        luts, result = luts + 3, result + 2
    return enables + round(
        luts * (1.6 if options.lut_size == 4 else 1)
    ), 7 + readable + manifest.threshold_width + result


def design_area(design: Design) -> Area:
    options, schedule = design.options, design.schedule
    luts, registers = len(schedule.luts), len(schedule.flip_flops)
    if options.mapped:
        luts, registers = map(sum, zip((luts, registers), _peripheral(design), strict=True))
    elif options.interface != "plain":
        counter = (design.manifest.beats - 1).bit_length()
        luts += 4 + 3 * counter + _loading(design)
        registers += 2 + counter
    if options.lanes:
        engine = _engine(design.program, options)
        return engine._replace(luts=luts + engine.luts, registers=registers + engine.registers)
    if options.interface in ("stream", "axis"):
        flags = 2 * (options.interface == "axis")
        answer = len(schedule.outputs) + flags
        luts += answer
        registers += answer + schedule.stages * (1 + flags)
    depth, window = -(-design.luts.depth // max(schedule.stages, 1)), getattr(design.plan, "window", None)
    return Area(luts, registers, 0, max(depth, window.luts.depth if window else 0))


def estimate_area(model: Model, options: HardwareOptions | None = None) -> Area:
    """The whole core's area: exact on the plain interface and on a signal's stream, and else estimated."""
    return design_area(Design(model, options))
