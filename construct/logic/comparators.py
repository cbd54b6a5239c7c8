"""The encoder's tests on the port's fields."""

from collections.abc import Sequence
from functools import cache

from ..model import Encoder, Field
from .netlist import Netlist, Operand


@cache
def _from_row(size: int, row: int) -> int:
    """The table that is 1 from `row` on."""
    return (1 << (1 << size)) - (1 << row)


def _reaches(net: Netlist, word: Sequence[int], cut: int, gate_size: int) -> int:
    """``word >= cut``, unsigned. Bits below the cut's lowest 1 cannot matter, so round cuts are cheap."""
    if cut == 0:
        return 1
    zeros = (cut & -cut).bit_length() - 1
    word, cut = word[zeros:], cut >> zeros
    if len(word) <= gate_size:
        return net.gate(word, _from_row(len(word), cut))
    split = len(word) - gate_size + 1
    below = _reaches(net, word[:split], cut & (1 << split) - 1, gate_size)
    return net.gate([below, *word[split:]], _from_row(gate_size, 2 * (cut >> split) + 1))


def unsigned(field: Field, word: Sequence[int]) -> Sequence[int]:
    """The bits of ``field - field.low``, which for a signed field are its own with the sign inverted."""
    return [*word[:-1], word[-1] ^ field.signed]


def compare(net: Netlist, field: Field, word: Sequence[int], test: str, value: int, bitwise: bool = False) -> int:
    """The literal for one test on a field whose bits, lowest first, are `word`.

    A `bitwise` comparison is a chain of two-input gates, which the mapper is free to cut anywhere.
    """
    word, value = unsigned(field, word), value - field.low
    if test == "==":
        return net.all_of(literal ^ (~value >> k & 1) for k, literal in enumerate(word))
    return _reaches(net, word, value, 2 if bitwise else net.lut_size)


def _whole(field: Field, word: Sequence[int], value: int) -> Operand:
    """``field - value``."""
    return Operand(tuple((bit, 1 << place) for place, bit in enumerate(unsigned(field, word))), field.low - value)


def encode(net: Netlist, encoder: Encoder, port: Sequence[int], bitwise: bool = False) -> list[int | Operand]:
    """For each of the encoder's bits, the literal of its test, or the whole field that it passes on."""
    words = [port[lsb : lsb + field.width] for field, lsb in encoder.layout()]
    return [
        _whole(encoder.fields[bit.field], words[bit.field], bit.value)
        if bit.test == "analogue"
        else compare(net, encoder.fields[bit.field], words[bit.field], bit.test, bit.value, bitwise)
        for bit in encoder.bits
    ]


def comparator_luts(encoder: Encoder, lut_size: int) -> list[int]:
    """The LUTs that each of the encoder's bits takes by itself: what both trainers charge to its first reader."""
    net = Netlist(encoder.width, lut_size)
    return [len(net.cone([bit])) if isinstance(bit, int) else 0 for bit in encode(net, encoder, net.inputs)]
