"""The bit rates of the chips that join a board's serial pins to USB."""

from typing import NamedTuple

from ..construct.support.errors import InputError
from .uart import clocks_per_bit

_REFERENCE = 24_000_000  # FTDI's drivers divide 3 MHz by a number in eighths
_EXTRA_DIVISORS = (8, 12)  # 3 and 2 Mbaud have codes of their own
_TOLERANCE = 0.02  # between the two ends: a fifth of a bit by the stop bit
_USUAL_RATES = (115_200, 1_000_000, 1_500_000, 3_000_000)


class Bridge(NamedTuple):
    """A USB serial bridge that FTDI's drivers control, and that so runs at 24 MHz over a whole divisor.

    A driver does not refuse other rates: Linux takes the nearest, or 9,600 baud for one above 3 Mbaud.

    Attributes:
        least_divisor: Below it, there are only 2 and 3 Mbaud.
        reserved: Rates to which the bridge gives another meaning.
    """

    name: str
    least_divisor: int
    reserved: tuple[range, ...] = ()

    def _matches(self, clock: float, baud: int) -> bool:
        own, divisor = clock / clocks_per_bit(clock, baud), round(_REFERENCE / baud)
        if baud > _REFERENCE / _EXTRA_DIVISORS[0] or (divisor < self.least_divisor and divisor not in _EXTRA_DIVISORS):
            return False
        rate = _REFERENCE // divisor
        return abs(rate / own - 1) <= _TOLERANCE and not any(rate in rates for rates in self.reserved)

    def require(self, clock: float, baud: int) -> None:
        """Refuse a rate at which the bridge would not understand a design whose clock is in hertz."""
        if not self._matches(clock, baud):
            usual = [str(rate) for rate in _USUAL_RATES if clock % rate == 0 or rate == _USUAL_RATES[0]]
            raise InputError(
                f"the board's USB bridge, the {self.name}, cannot run at {baud:,} baud; try --baud {' or '.join(usual)}"
            )


FT231X = Bridge("FT231X", least_divisor=16)
# Sipeed's firmware ignores a request for 1,200 baud, and takes those from 10,000 to 12,000 as codes for high rates.
BL702 = Bridge("BL702", least_divisor=13, reserved=(range(1200, 1201), range(10_001, 12_000)))
