"""A real serial port."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..construct.support.errors import InputError
from ..construct.support.wording import listed
from .extra import require_extra
from .protocol import BYTE_BITS, DEFAULT_BAUD

_READ_SECONDS = 0.02
_WRITE_SECONDS = 5.0
_ADVICE = {
    errno.EACCES: "permission denied; on Linux, join the group that owns it (often dialout) and log in again",
    errno.EBUSY: "another program has it open",
    errno.EAGAIN: "another program has it open",
}


class SerialLine:
    """A pyserial port, as the driver uses it."""

    def __init__(self, port: Any) -> None:
        self._port, self.name, self.baud = port, f"the board on {port.name}", port.baudrate

    def now(self) -> float:
        return time.perf_counter()

    def send(self, octets: bytes) -> None:
        chunk = int(self.baud / BYTE_BITS)  # a second's worth, so that only a stuck port times out
        for first in range(0, len(octets), chunk):
            self._port.write(octets[first : first + chunk])

    def receive(self) -> bytes:
        return self._port.read(self._port.in_waiting or 1)


def _cause(error: Exception) -> str:
    """Why a port did not open, with what to do about it."""
    if (code := getattr(error, "errno", None)) == errno.ENOENT:
        from serial.tools.list_ports import comports

        found = sorted(port.device for port in comports() if port.vid)
        return "there is no such port; " + (
            f"the USB ports are {listed(found)}" if found else "is the board plugged in?"
        )
    return _ADVICE.get(code or 0, str(error))


@contextmanager
def open_port(device: str, baud: int = DEFAULT_BAUD) -> Iterator[SerialLine]:
    """Hold a serial port, such as ``/dev/ttyUSB1`` or ``COM4``, for this process alone."""
    require_extra("serial")
    import serial

    try:
        port = serial.Serial(device, baud, timeout=_READ_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True)
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"cannot open {device}: {_cause(error)}") from error
    with port:
        try:
            yield SerialLine(port)
        except OSError as error:
            raise InputError(f"lost {device}: {error}; check the cable, and run again") from error
