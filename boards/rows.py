"""What a row carries on the line: only the port bits that some comparator reads."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..construct.model import Bit, Encoder, Field, Model, Step
from ..construct.support.arrays import Ports
from ..construct.support.errors import InputError
from ..hdl.packing import pack_bytes


class Slot(NamedTuple):
    """The top `width` bits of a model's field, which start at bit `lsb` of the row."""

    field: int
    lsb: int
    width: int


def _unread(field: Field, bit: Bit) -> int:
    """How many of a field's low bits cannot change a test."""
    if bit.test != ">=":
        return 0
    return (bit.value & -bit.value).bit_length() - 1 if bit.value else field.width - 1


def _needs(model: Model) -> list[tuple[int, int]]:
    """For each test and each step, the column that it reads and how many of its low bits it does not."""
    fields, window = model.columns, model.window
    bits = [bit for bit in (window or model.encoder).bits if bit.field < len(fields)]
    return [*((bit.field, _unread(fields[bit.field], bit)) for bit in bits), *(window.steps if window else ())]


class RowFormat:
    """The fields that a model reads, in its order, each without the low bits that lie below all its cuts.

    A field of up to eight bits never crosses into the next byte. The core can then compare it as the byte passes,
    and store only the results. A signal's row is a window: each sample that is read, in whole bytes.

    Attributes:
        narrowed: The same function as the model's, on a port that is the row.
    """

    def __init__(self, model: Model) -> None:
        model.require_buildable()
        self._fields = model.columns
        self._samples, self._stride = (model.window.length, model.window.stride) if model.window else (1, 1)
        self._sent = -(-self._samples // self._stride)
        model = model.trimmed()
        dropped: dict[int, int] = {}
        for index, low in _needs(model):
            dropped[index] = min(dropped.get(index, low), low)

        self.slots: list[Slot] = []
        self._places: dict[int, int] = {}
        fields: list[Field] = []
        lsb = 0
        for index, low in sorted(dropped.items()):
            width, spare = self._fields[index].width - low, -lsb % 8
            if 0 < spare < width <= 8:
                fields.append(Field(f"gap{index}", "integer", spare))
                lsb += spare
            self._places[index] = len(fields)
            self.slots.append(Slot(index, lsb, width))
            fields.append(Field(f"field{index}", "integer", width, self._fields[index].signed))
            lsb += width
        port = tuple(fields) or (Field("gap", "integer", 1),)

        def moved(bit: Bit) -> Bit:
            if bit.field >= len(self._fields):  # a step, which is numbered after the channels
                return replace(bit, field=bit.field - len(self._fields) + len(port))
            return Bit(self._places[bit.field], bit.test, bit.value >> dropped[bit.field])

        if window := model.window:
            steps = tuple(Step(self._places[channel], shift - dropped[channel]) for channel, shift in window.steps)
            bits = tuple(map(moved, window.bits))
            window = replace(window, length=self._sent, stride=1, channels=port, steps=steps, bits=bits)
            self.narrowed = replace(model, window=window)
        else:
            self.narrowed = replace(model, encoder=Encoder(port, tuple(map(moved, model.encoder.bits))))

    @property
    def size(self) -> int:
        """Bytes in a row."""
        return -(-sum(field.width for field in self.narrowed.columns) // 8) * self._sent

    def pack(self, ports: Ports) -> NDArray[np.uint8]:
        """Rows of the model's own port, as bytes."""
        count = len(self._fields) * self._samples
        if ports.ndim != 2 or ports.shape[1] != count or ports.dtype.kind not in "iu":
            raise InputError(f"expected rows of {count} port integers, not {ports.dtype}{ports.shape}")
        fields, windows = self.narrowed.columns, ports.reshape(len(ports), self._samples, len(self._fields))
        samples = windows[:, :: self._stride].reshape(-1, len(self._fields))
        narrow = np.zeros((len(fields), len(samples)), ports.dtype)
        for slot in self.slots:
            narrow[self._places[slot.field]] = samples[:, slot.field] >> self._fields[slot.field].width - slot.width
        return pack_bytes(fields, narrow.T).reshape(len(ports), self.size)
