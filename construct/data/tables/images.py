"""An image's pixels, which all have one format, so that a camera's bytes can go straight to the port."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from ...model import Field
from ...support.arrays import Ports
from ...support.errors import InputError
from ...support.runtime import in_parallel
from ..dataset import Dataset
from .cells import Numbers, numbers
from .fields import NUMERIC, Fitted, declaration_of, declared_field, fit_numbers, natural_field
from .ports import encode
from .table import Column

_DIM_WIDTHS = (6, 7)  # pixels that need so many bits are taken for bytes that happen never to be bright


def fit_pixels(columns: Sequence[Column], declared: Mapping[str, str]) -> list[Fitted]:
    """Each column in the declared format, or else in the narrowest that holds them all."""
    formats = {declaration_of(column, declared) for column in columns}
    if len(formats) > 1:
        raise InputError("an image's pixels share one format; declare it for all of them, as in --field '*=u8'")
    found, (declaration,) = dict(zip(columns, in_parallel(numbers, columns), strict=True)), formats
    if declaration == NUMERIC:
        values = in_parallel(lambda column: np.unique(found[column].values), columns)
        shared = natural_field(columns[0].name, Numbers(np.concatenate(values), {}))
        if shared.kind == "integer" and not shared.signed and shared.width in _DIM_WIDTHS:
            shared = structs.replace(shared, width=8)
    else:
        shared = declared_field(columns[0].name, declaration)
    fitted = in_parallel(lambda column: fit_numbers(column.name, found[column], shared), columns)
    if gaps := [pixel.field.name for pixel in fitted if pixel.alterations.missing]:
        raise InputError(f"every pixel of an image must have a number in every row, and {gaps[0]!r} does not")
    return fitted


def _as_columns(data: Dataset) -> list[Column]:
    """The numbers that the port integers stand for."""

    def column(field: Field, port: Ports) -> Column:
        if field.kind == "sign":
            return Column(field.name, np.where(port, 1, -1))
        return Column(field.name, port * 2.0**-field.fraction_bits if field.fraction_bits else port)

    return list(map(column, data.fields, data.ports.T))


def in_one_format(data: Dataset) -> Dataset:
    """Images that were read as a plain table, as if they had been read with their shape."""
    if len({(field.kind, field.width, field.signed, field.fraction_bits) for field in data.fields}) == 1:
        return data
    fields = tuple(pixel.field for pixel in fit_pixels(_as_columns(data), {}))

    def converted(rows: Dataset) -> Dataset:
        return replace(rows, fields=fields, ports=encode(fields, _as_columns(rows)))

    return replace(converted(data), validation=data.validation and converted(data.validation))
