"""What `export` says of a core's size and clock rate, and of folding."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...construct.support.errors import InputError
from ...construct.support.wording import plural
from ...hdl.area import design_area
from ...hdl.design import Design

if TYPE_CHECKING:
    from ...boards.timing import Timing

_TRIAL_LANES = 8
_WORTH_TRYING = 400  # LUTs: an engine and its tables are never half of fewer
_WORTH_SAYING = 0.5  # of the unrolled core's LUTs
_MOST_WEIGHTS_A_LUT = 8  # unrolled, even with shared counts; it spares a huge network being planned only to compare


def size_lines(design: Design) -> Iterator[str]:
    """A signal's budget covers its handshake, so its figures are those of the whole core."""
    manifest, options, schedule = design.manifest, design.options, design.schedule
    sent = f"sample, {manifest.window:,} samples a window" if manifest.window else "row"
    yield f"Interface {options.interface}, {manifest.width} bits a {sent}, latency {plural(manifest.latency, 'clock')}"
    part, luts, registers, depth = "Logic", len(schedule.luts), len(schedule.registers), design.depth
    if manifest.window:
        luts, registers, _, depth = design_area(design)
        part = "Core" if options.interface == "stream" and options.target == "generic" else "Core, estimated,"
    yield (
        f"{'Encoder' if options.lanes else part} {luts:,} LUT{options.lut_size} in {plural(depth, 'level')}, "
        f"{plural(registers, 'register')}"
    )


def clock_line(timing: Timing, latency: int, mhz: float) -> str:
    """A combinational core takes one clock from the register before it to the one after."""
    return (
        f"Clock {timing.mhz:.1f} MHz, routed between registers on the {timing.device}; "
        f"latency {1000 * max(latency, 1) / mhz:,.1f} ns at {mhz:g} MHz"
    )


def folding_lines(design: Design) -> Iterator[str]:
    """Say so if an unrolled core would be much smaller folded, and warn if a folded one is no smaller than unrolled."""
    model, options, luts = design.model, design.options, design_area(design).luts
    try:
        if options.lanes and luts * _MOST_WEIGHTS_A_LUT > model.weight_count:
            if (unrolled := design_area(Design(model, replace(options, lanes=0))).luts) <= luts:
                logging.getLogger("popgate").warning(
                    "Folding makes this core larger as well as slower: about %d LUTs, against %d without --lanes.",
                    luts,
                    unrolled,
                )
        elif not options.lanes and luts >= _WORTH_TRYING:
            interface = "stream" if options.interface == "plain" else options.interface
            other = replace(options, lanes=_TRIAL_LANES, interface=interface, pipeline=0, levels_per_stage=None)
            if (area := design_area(folded := Design(model, other))).luts <= _WORTH_SAYING * luts:
                yield (
                    f"Folding pays here: --lanes {_TRIAL_LANES} would take about {area.luts:,} LUTs and "
                    f"{plural(area.block_rams, 'block RAM')}, at {folded.manifest.interval:,} clocks a row"
                )
    except InputError:
        return  # the other form cannot be built, so there is nothing to compare
