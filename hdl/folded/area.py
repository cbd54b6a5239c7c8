"""About what the folded engine takes on a device."""

import math

from ..interfaces.area import Area
from ..options import HardwareOptions, Target
from ..ram import fewest_blocks
from .memories import banks
from .program import BLOCK_DEPTH, Program

_WORTH_A_BLOCK = {"ice40": 1024, "ecp5": 2048, "gowin": 2048}  # bits
_ENGINE_CONTROL = 16  # the engine's one-bit registers, each with about one LUT


def _block_rams(words: int, width: int, target: Target) -> int:
    """The blocks that one memory takes in their best shape, or 0 if Yosys would find it cheaper in LUTs."""
    blocks = fewest_blocks(words, width, target)
    return blocks if words >= BLOCK_DEPTH or words * width >= blocks * _WORTH_A_BLOCK.get(target, math.inf) else 0


def engine_area(program: Program, options: HardwareOptions) -> Area:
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
