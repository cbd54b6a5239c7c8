"""What popgate needs to know of a board, and where boards are found."""

import logging
import pkgutil
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args

from ..construct.support.errors import InputError
from ..construct.support.wording import shell_command
from . import catalogue
from .bridge import Bridge
from .extra import require_extra

Family = Literal["ice40", "ecp5", "gowin"]


@dataclass(frozen=True)
class Board:
    """A development board.

    Attributes:
        name: What ``--board`` takes, and part of the name of each file that is built.
        platform: An Amaranth platform class with a default clock and the resources ``uart`` and ``led``.
        luts: The device's LUTs; `registers` and `block_rams` likewise.
        programmer: The command that loads a bitstream, less the file's name.
        install: How to get that command.
        bridge: The USB serial chip, if it cannot make every rate that the design can.
        held_high: Pins to drive high, each as the name of a resource numbered 0 and of its subsignal.
    """

    name: str
    platform: Any
    family: Family
    luts: int
    registers: int
    block_rams: int
    programmer: tuple[str, ...]
    install: str
    bridge: Bridge | None = None
    held_high: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if self.family not in get_args(Family):
            raise InputError(f"a board's family is one of {', '.join(get_args(Family))}, not {self.family!r}")
        if not {"uart", "led"} <= {resource.name for resource in self.platform.resources if resource.number == 0}:
            raise InputError(f"the platform of {self.name} needs the resources uart and led, each numbered 0")

    @property
    def clock(self) -> float:
        return self.platform().default_clk_frequency

    @property
    def device(self) -> str:
        return self.platform.part if self.family == "gowin" else self.platform.device

    def load_command(self, bitstream: Path) -> list[str]:
        return [*self.programmer, str(bitstream.absolute())]

    def program(self, bitstream: Path) -> None:
        """Load a bitstream with the board's usual programmer, whose output goes to standard error."""
        command = self.load_command(bitstream)
        if shutil.which(command[0]) is None:
            raise InputError(
                f"{command[0]} is not installed ({self.install}); install it and run {shell_command(*command)}"
            )
        logging.getLogger("popgate").info("Running %s", shell_command(*command))
        if subprocess.run(command, stdout=sys.__stderr__).returncode:
            raise InputError(
                f"{command[0]} failed; check the cable and your USB permissions, and run {shell_command(*command)}"
            )


def _boards_in(names: dict[str, Any]) -> list[Board]:
    return [value for value in names.values() if isinstance(value, Board)]


def known_boards() -> dict[str, Board]:
    """Every `Board` in the catalogue."""
    require_extra("amaranth_boards")
    modules = (
        import_module(found.name) for found in pkgutil.iter_modules(catalogue.__path__, f"{catalogue.__name__}.")
    )
    return {board.name: board for module in modules for board in _boards_in(vars(module))}


def find_board(name: str) -> Board:
    """A board by name, or the one that a Python file of the user's defines."""
    boards = known_boards()
    if name.endswith(".py"):
        try:
            found = _boards_in(runpy.run_path(name))
        except Exception as error:
            raise InputError(f"cannot load the board in {name}: {error}") from error
        if len(found) != 1:
            raise InputError(f"{name} must define one Board, not {len(found)}")
        return found[0]
    if name.lower() not in boards:
        raise InputError(f"there is no board {name!r}; choose from {', '.join(boards)}, or give a board's .py file")
    return boards[name.lower()]
