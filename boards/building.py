"""From a model to a bitstream."""

import logging
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..construct.errors import CheckFailed, InputError
from ..construct.files import StrPath, require_folder, write_files
from ..construct.model import Model
from ..construct.model.file import model_id
from .board import Board, find_board
from .fitting import Fitter, capacity, load, option, shortage
from .protocol import DEFAULT_BAUD
from .report import Build, Column
from .toolchain import Toolchain, Usage, bitstream_suffix, require_tools
from .top import System, on_pins

_NEAR = 0.6  # the estimated load from which cells are counted before placement

log = logging.getLogger("popgate")


class _NoRoom(CheckFailed):
    pass


class _TooSlow(CheckFailed):
    def __init__(self, message: str, rate: float) -> None:
        super().__init__(message)
        self.rate = rate


class Outputs(NamedTuple):
    """The files that a build may write."""

    bitstream: Path
    report: Path
    netlist: Path
    yosys_log: Path
    nextpnr_log: Path
    failed_log: Path


def outputs(board: Board, folder: StrPath) -> Outputs:
    suffixes = bitstream_suffix(board), ".report.json", ".netlist.v", ".yosys.log", ".nextpnr.log", ".failed.log"
    return Outputs(*(Path(folder, f"popgate_{board.name}{suffix}") for suffix in suffixes))


def _route(board: Board, system: System, tools: Toolchain, near: bool) -> tuple[Usage, float]:
    design = f"with {option(system)} the model"
    log.info("Synthesising for the %s, with %s", board.name, option(system))
    tools.synthesise()
    if near and load(board, usage := tools.count()) > 1:
        raise _NoRoom(f"{design} does not fit the {board.name}: it needs {shortage(board, usage)}")
    log.info("Placing and routing")
    if (routed := tools.route()) is None:
        raise _NoRoom(f"{design} leaves the {board.name} too full to place and route")
    if (rate := routed[1]) < board.clock:
        raise _TooSlow(f"{design} misses timing: {rate / 1e6:.1f} MHz, where the clock is {board.clock / 1e6:g}", rate)
    return routed


def _attempt(board: Board, system: System, folder: Path, near: bool) -> Build:
    """Only a design that meets timing replaces an earlier build. One that fails leaves its logs beside it."""
    paths = outputs(board, folder)
    with tempfile.TemporaryDirectory(prefix="popgate-") as scratch:
        tools = Toolchain(board, partial(on_pins, board, system), Path(scratch), system.options)
        try:
            usage, rate = _route(board, system, tools, near)
            bitstream = tools.pack()
        except (InputError, CheckFailed):
            write_files({paths.failed_log: "\n".join(tools.logs.values())})
            log.info("The log is in %s", paths.failed_log)
            raise
    fields = system.model.columns
    build = Build(
        bitstream=paths.bitstream,
        board=board.name,
        device=board.device,
        model_id=model_id(system.model),
        pipeline=system.options.pipeline,
        lanes=system.options.lanes,
        used=usage,
        available=capacity(board),
        clock_mhz=board.clock / 1e6,
        routed_mhz=None if tools.untimed else round(rate / 1e6, 2),
        baud=system.baud,
        row_bytes=system.rows.size,
        period=system.period,
        row=tuple(Column(fields[k].name, lsb, width, fields[k].width - width) for k, lsb, width in system.rows.slots),
    )
    contents: list[str | bytes] = [
        bitstream,
        build.to_json(),
        tools.netlist,
        tools.logs["yosys"],
        tools.logs["nextpnr"],
    ]
    write_files(dict(zip(paths, contents, strict=False)))
    return build


def build(
    model: Model,
    board: Board | str,
    folder: StrPath,
    *,
    pipeline: int | None = None,
    lanes: int | None = None,
    baud: int = DEFAULT_BAUD,
) -> Build:
    """Write ``popgate_BOARD`` as a bitstream, with its report, netlist and logs.

    Without `pipeline` or `lanes`, designs are tried until one fits and meets the board's clock. `CheckFailed` says
    that none does, or that the one asked for does not.
    """
    board = find_board(board) if isinstance(board, str) else board
    require_tools(board)
    if board.bridge:
        board.bridge.require(board.clock, baud)
    fitter, told = Fitter(model, board, baud), pipeline is not None or lanes is not None
    choices = iter([fitter.system(pipeline or 0, lanes or 0)]) if told else fitter.choices()
    system = next(choices, None)
    if system is None or not fitter.may_fit(system):
        raise fitter.refuse(system)
    require_folder(Path(folder))
    tried = []
    while True:
        tried.append(system)
        try:
            return _attempt(board, system, Path(folder), fitter.load(system) > _NEAR)
        except _NoRoom as error:
            if (following := next(choices, None)) is None:
                raise fitter.too_large(str(error), tried) from error
            log.info("Trying again, since %s", error)
        except _TooSlow as error:
            deeper = fitter.deeper(system, error.rate)
            deeper = deeper if deeper and fitter.may_fit(deeper) else None
            if (following := None if told else deeper or next(choices, None)) is None:
                advice = option(deeper) if deeper else "another number of --lanes, or a smaller model"
                raise CheckFailed(f"{error}; try {advice}") from error
            log.info("Trying again, since %s", error)
        system = following
