"""A model from the weight matrices and thresholds of a fully connected network."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..data.tables.fields import declared_field
from ..model import MAX_SCORE, Bit, Encoder, Field, Model, Output, Unit, Vote
from ..support.arrays import Integers
from ..support.errors import InputError


class Layer(NamedTuple):
    """Unit u fires when ``weights[u] @ x >= thresholds[u]``. Weights are +1, -1, or 0 for no connection."""

    weights: Integers
    thresholds: Sequence[int]


class Scores(NamedTuple):
    """The classes' scores are ``votes @ fired + biases``, where `votes` is (classes, units of the last layer)."""

    votes: Integers
    biases: Integers


def _class_names(classes: Sequence[Any] | None, count: int) -> tuple[str, ...]:
    names = tuple(map(str, range(count) if classes is None else classes))
    if len(names) != count:
        raise InputError(f"the network has {count} classes, but {len(names)} are named")
    if any(len(name.splitlines()) != 1 for name in names):
        raise InputError("each class needs a name, on one line")
    return names


def layered_model(
    encoder: Encoder, layers: Sequence[Layer], scores: Scores, classes: Sequence[Any] | None, label: str
) -> Model:
    """The model in which each layer reads the one before. With no layers, the scores read the encoder's bits."""
    names = _class_names(classes, len(scores.votes))
    if not layers and any(bit.test == "analogue" for bit in encoder.bits):
        raise InputError("classes cannot add up whole fields directly: the network needs a hidden layer")
    units = [] if layers else [Unit((bit,), (1,), 1) for bit in range(len(encoder.bits))]
    first_input = last_layer = 0
    for weights, thresholds in layers:
        last_layer = len(units)
        for row, threshold in zip(weights, thresholds, strict=True):
            connected = np.flatnonzero(row)
            units.append(Unit(tuple((first_input + connected).tolist()), tuple(row[connected].tolist()), threshold))
        first_input = len(encoder.bits) + last_layer
    outputs = (
        Output(name, bias, tuple(Vote(last_layer + unit, vote) for unit, vote in enumerate(row) if vote))
        for name, row, bias in zip(names, scores.votes.tolist(), scores.biases.tolist(), strict=True)
    )
    return Model(encoder, tuple(units), "single", tuple(outputs), label)


def _numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array, but its rows differ in length") from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold integers or floats, not {array.dtype}")
    if np.isnan(array).any():
        raise InputError(f"{name} holds NaN")
    return array


def _integers(array: NDArray[Any], name: str, largest: int) -> Integers:
    real = array.astype(np.float64)
    if (wrong := (real != np.rint(real)) | (np.abs(real) > largest)).any():
        allowed = "+1, -1 or 0" if largest == 1 else f"whole numbers up to {largest:,} in size"
        raise InputError(f"{name} must hold {allowed}, but holds {array[wrong][0]}")
    return real.astype(np.int64)


def _vector(values: ArrayLike, name: str, length: int) -> NDArray[Any]:
    """One number for each of `length` things, from so many or from one for all."""
    array = _numbers(values, name)
    if array.shape not in ((), (length,)):
        raise InputError(f"{name} must have shape ({length},), not {array.shape}")
    return np.broadcast_to(array, length)


def _matrices(weights: Sequence[ArrayLike]) -> list[Integers]:
    matrices: list[Integers] = []
    for index, values in enumerate(weights):
        array = _numbers(values, name := f"weights[{index}]")
        if array.ndim != 2 or (matrices and array.shape[1] != len(matrices[-1])):
            inputs = len(matrices[-1]) if matrices else "inputs"
            raise InputError(f"{name} must have shape (units, {inputs}), not {array.shape}")
        matrices.append(_integers(array, name, MAX_SCORE if index == len(weights) - 1 else 1))
    return matrices


def _ceilings(values: NDArray[Any]) -> list[int]:
    """An integer reaches t exactly when it reaches ``ceil(t)``. An infinite t becomes one that no sum comes near."""
    return [math.ceil(min(max(value, -(2**63)), 2**63 - 1)) for value in values.tolist()]


def _encoder(fields: str | Sequence[Field] | None, cuts: ArrayLike | None, count: int) -> Encoder:
    if fields is None or isinstance(fields, str):
        names = [f"x{index}" for index in range(count)]
        fields = [declared_field(name, fields) if fields else Field(name, "sign", 1) for name in names]
    if len(fields) != count or not all(isinstance(field, Field) and field.kind != "category" for field in fields):
        raise InputError(
            f"weights[0] reads {count} inputs, so fields must be {count} numeric Fields, or a type like u8"
        )
    if cuts is None:
        bits = [Bit(at, ">=", 1) if f.kind == "sign" else Bit(at, "analogue", 0) for at, f in enumerate(fields)]
    else:
        bits = [Bit(at, ">=", cut) for at, cut in enumerate(_ceilings(_vector(cuts, "cuts", count)))]
    return Encoder(tuple(fields), tuple(bits))


def from_arrays(
    weights: Sequence[ArrayLike],
    thresholds: Sequence[ArrayLike],
    *,
    biases: ArrayLike = 0,
    fields: str | Sequence[Field] | None = None,
    cuts: ArrayLike | None = None,
    classes: Sequence[Any] | None = None,
    label: str = "label",
) -> Model:
    """The model of a fully connected binarised network.

    Hidden layer k gives ``where(weights[k] @ x >= thresholds[k], 1, -1)``, and the classes' scores are
    ``weights[-1] @ x + biases``. Arrays may be of any integer or float type.

    Args:
        weights: A matrix of shape (units, inputs) for each layer. Hidden layers hold +1, -1, or 0 for no connection;
            the last holds any whole numbers.
        thresholds: For each hidden layer, a real number for each unit.
        biases: A whole number for each class.
        fields: The inputs. By default they are ±1 and named x0, x1 and so on. A type such as ``u8``, or one `Field`
            for each, makes the first layer add up the integers on the port.
        cuts: With these, an input is instead +1 when its integer on the port is at least its cut, and else -1.
        classes: The classes' labels; by default 0, 1 and so on.
    """
    if len(weights) != len(thresholds) + 1:
        raise InputError(
            f"give thresholds for every layer but the last, which scores the classes and takes biases; "
            f"weights has {len(weights)} and thresholds has {len(thresholds)}"
        )
    *hidden, last = matrices = _matrices(weights)
    layers = [
        Layer(matrix, _ceilings(_vector(values, f"thresholds[{index}]", len(matrix))))
        for index, (matrix, values) in enumerate(zip(hidden, thresholds, strict=True))
    ]
    offsets = _integers(_vector(biases, "biases", len(last)), "biases", MAX_SCORE) - last.sum(axis=1)
    encoder = _encoder(fields, cuts, matrices[0].shape[1])
    return layered_model(encoder, layers, Scores(2 * last, offsets), classes, label)
