"""A serial port of eight data bits, lowest first, with no parity and one stop bit."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ..construct.support.errors import InputError
from .protocol import BYTE_BITS, MIN_BAUD

MIN_DIVISOR = 8
_RATE_TOLERANCE = 0.01  # of the bit rate; the rest of what a receiver bears is left to the other end


def clocks_per_bit(clock: float, baud: int) -> int:
    """The divisor that makes `baud` from a clock in hertz. A rate that it cannot make closely is refused."""
    divisor = round(clock / baud) if baud >= MIN_BAUD else 0
    if divisor < MIN_DIVISOR or abs(clock / divisor / baud - 1) > _RATE_TOLERANCE:
        raise InputError(
            f"a {clock / 1e6:g} MHz clock cannot make {baud:,} baud; give a --baud from {MIN_BAUD} that is within "
            f"{_RATE_TOLERANCE:.0%} of the clock divided by a whole number from {MIN_DIVISOR}, such as 115200"
        )
    return divisor


class Receiver(wiring.Component):
    """Samples ``rx`` in the middle of each bit, and offers the byte for one clock in the middle of its stop bit.

    A byte with no stop bit is dropped, and so is a start bit shorter than half a bit.
    """

    rx: In(1, init=1)  # type: ignore[valid-type]
    octets: Out(stream.Signature(8, always_ready=True))  # type: ignore[valid-type]

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, previous = Signal(init=1), Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        timer, bits_left = Signal(range(self.divisor)), Signal(range(BYTE_BITS + 1))
        m.d.sync += [previous.eq(line), self.octets.valid.eq(0)]
        with m.If(bits_left == 0):
            m.d.sync += timer.eq(self.divisor // 2 - 1)
            with m.If(previous & ~line):
                m.d.sync += bits_left.eq(BYTE_BITS)
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self.divisor - 1), bits_left.eq(bits_left - 1)]
            with m.If(bits_left == 1):
                m.d.sync += self.octets.valid.eq(line)
            with m.Elif((bits_left == BYTE_BITS) & line):
                m.d.sync += bits_left.eq(0)
            with m.Else():
                m.d.sync += self.octets.payload.eq(Cat(self.octets.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Starts a byte on ``tx`` the clock after taking it, and takes one every ``10 * divisor + 1`` clocks."""

    octets: In(stream.Signature(8))  # type: ignore[valid-type]
    tx: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer, bits_left, bits = Signal(range(self.divisor)), Signal(range(BYTE_BITS + 1)), Signal(8)
        with m.If(bits_left == 0):
            m.d.comb += self.octets.ready.eq(1)
            m.d.sync += timer.eq(self.divisor - 1)
            with m.If(self.octets.valid):
                m.d.sync += [self.tx.eq(0), bits.eq(self.octets.payload), bits_left.eq(BYTE_BITS)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [
                timer.eq(self.divisor - 1),
                bits_left.eq(bits_left - 1),
                Cat(self.tx, bits).eq(Cat(bits, Const(1))),
            ]
        return m
