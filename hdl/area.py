"""What a design will take on a device, without synthesis."""

import math
from typing import NamedTuple

from popgate.construct.model import Model
from popgate.hdl.design import Design
from popgate.hdl.options import HardwareOptions, Target
from popgate.hdl.program import BLOCK_DEPTH, Program

_SHAPES_18K = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
_SHAPES_4K = ((256, 16), (512, 8), (1024, 4), (2048, 2))
_WORTH_A_BLOCK = {"ice40": 1000, "ecp5": 2048, "gowin": 2048}  # bits
_ENGINE_CONTROL = 16  # the engine's one-bit registers, each with about one LUT


class Area(NamedTuple):
    """Block RAMs are of 4 kbit on iCE40 and of 18 kbit elsewhere. `depth` is in LUTs, between registers or ports."""

    luts: int
    registers: int
    block_rams: int
    depth: int


def block_rams(words: int, width: int, target: Target) -> int:
    """The blocks that one memory takes in their best shape, or 0 if Yosys would find it cheaper in LUTs."""
    shapes = _SHAPES_4K if target == "ice40" else _SHAPES_18K
    blocks = min(-(-words // deep) * -(-width // wide) for deep, wide in shapes)
    return blocks if words >= BLOCK_DEPTH or words * width >= blocks * _WORTH_A_BLOCK.get(target, math.inf) else 0


def _own_gates(design: Design) -> int:
    """Gates, counting once those that test the same bits of the bus on different beats."""
    schedule, bus = design.schedule, design.manifest.beat_width
    kinds: dict[tuple[int, ...], int] = {}
    same: dict[int, int] = {}
    for node in sorted(schedule.early):
        gate = schedule.gates[node]
        key = (gate.table, *(same.get(source, -1 - (source - 1) % bus) for source in gate.inputs))
        same[node] = kinds.setdefault(key, len(kinds))
    return len(schedule.gates) - len(schedule.early) + len(kinds)


def _engine(program: Program, options: HardwareOptions) -> Area:
    tables = (program.steps, program.thresholds, program.links, program.biases)
    memories = [(len(table.words), table.width) for table in tables] + [(len(program.thresholds.words), 1)]
    small = [(words, width) for words, width in memories if not block_rams(words, width, options.target)]
    lanes, bank = len(program.banks), max(map(len, program.banks))
    counters = sum(words.bit_length() for words, _ in memories) + 2 * len(program.biases.words).bit_length()
    sums = program.thresholds.width + 2 * program.score_width + lanes.bit_length()
    multiplexers = sum(map(len, program.banks)) * (0.85 if options.lut_size == 4 else 0.36)
    lookups = sum(width * words for words, width in small) / (10 if options.lut_size == 4 else 48)
    fired = len(program.thresholds.words) * (len(program.thresholds.words) < BLOCK_DEPTH and options.target == "ice40")
    scores = options.scores * program.score_width * len(program.biases.words)
    return Area(
        round(multiplexers + lookups + 3 * lanes + 2 * counters + 3 * sums + _ENGINE_CONTROL + 2 * fired),
        lanes + counters + sums + _ENGINE_CONTROL + sum(width for _, width in small) + fired + scores,
        sum(block_rams(words, width, options.target) for words, width in memories),
        2 + bank.bit_length() // (1 if options.lut_size == 4 else 2),
    )


def design_area(design: Design) -> Area:
    options, manifest, schedule = design.options, design.manifest, design.schedule
    luts, registers = _own_gates(design), schedule.registers
    if options.interface != "plain":
        counter = (manifest.beats - 1).bit_length()
        loads = len(set(schedule.held.values())) * (manifest.beats > 1)
        luts += 4 + 3 * counter + loads
        registers += 2 + counter
    if options.lanes:
        engine = _engine(design.program, options)
        return Area(luts + engine.luts, registers + engine.registers, engine.block_rams, engine.depth)
    if options.interface != "plain":
        flags = 2 * (options.interface == "axis")
        answer = len(schedule.outputs) + flags
        luts += answer
        registers += answer + schedule.stages * (1 + flags)
    return Area(luts, registers, 0, -(-design.plan.depth // max(schedule.stages, 1)))


def estimate_area(model: Model, options: HardwareOptions | None = None) -> Area:
    """A quick estimate for the whole core, interface included."""
    return design_area(Design(model, options))
