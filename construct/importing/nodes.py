"""The kinds of ONNX node that can be imported, and the chain that they must form."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from onnx import NodeProto, helper

from ..support.errors import InputError
from ..support.wording import printable
from .runtime import QUANTISERS

DENSE = ("MatMul", "Gemm")
ENDINGS = ("Softmax", "LogSoftmax", "ArgMax")
RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout")
ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization", "Cast")
AFFINE = (*RESHAPING, "Transpose", *ARITHMETIC)
_COMPARISONS = ("Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_MONOTONIC = (*AFFINE, *QUANTISERS, *_COMPARISONS, "Not", "Where", "Sign", "Clip", "Relu", "Tanh", "Sigmoid")
"""Each output is a function of one input value that never changes direction, even as floating point rounds it."""
_EITHER_OPERAND = ("Add", "Sub", "Mul", *_COMPARISONS)


def mention(node: NodeProto) -> str:
    """A node as messages name it: by its name, or else by its output."""
    where = repr(node.name) if node.name else f"that gives {node.output[0]!r}"
    return f"the {printable(node.op_type)} node {where}"


def refusal(node: NodeProto, reason: str) -> InputError:
    return InputError(f"cannot import {mention(node)}: {reason}")


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(found) for found in node.attribute if found.name == name), default)


class Link(NamedTuple):
    """A node on the chain, and the name of its one input that depends on the row."""

    node: NodeProto
    input: str

    @property
    def output(self) -> str:
        return self.node.output[0]


def needed(nodes: Sequence[NodeProto], output: str) -> list[NodeProto]:
    """The nodes on which an output depends, in their order."""
    wanted, kept = {output}, []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            wanted.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


def _steps(nodes: Sequence[NodeProto], start: str) -> Iterator[Link]:
    """The nodes that depend on the input's values, and not merely on its shape. Those of other kinds are refused."""
    varying = {start}
    for node in nodes:
        operands = [place for place, name in enumerate(node.input) if name in varying]
        if not operands or node.op_type in ("Shape", "Size"):
            continue
        if node.op_type not in (*DENSE, *_MONOTONIC, *ENDINGS):
            raise refusal(node, "only fully connected layers with binary activations can be imported")
        if len(operands) > 1:
            raise refusal(node, "it joins two computed values, and only a plain chain of layers can be imported")
        if operands[0] and node.op_type not in _EITHER_OPERAND:
            raise refusal(node, "only its first operand may depend on the network's input")
        varying.update(filter(None, node.output))
        yield Link(node, node.input[operands[0]])


def _without_straight_through(nodes: Sequence[NodeProto]) -> Iterator[NodeProto]:
    """The nodes, with ``(sign(x) - y) + y`` as ``sign(x)`` where y is x or x clipped.

    That is how PyTorch code writes a straight-through estimator. As y has the sign of x, floating point gives exactly
    ±1 for it too, while y is below 2**24.
    """
    makers = {node.output[0]: node for node in nodes}

    def operands(name: str, operator: str) -> Sequence[str]:
        return makers[name].input if name in makers and makers[name].op_type == operator else ()

    def sign_in(difference: str, y: str) -> str | None:
        sign, subtracted = operands(difference, "Sub") or ("", "")
        x = next(iter(operands(sign, "Sign")), None)
        is_x_or_clipped = x in (y, *operands(y, "Clip")[:1])
        return sign if subtracted == y and is_x_or_clipped else None

    for node in nodes:
        sign = node.op_type == "Add" and len(node.input) == 2 and (sign_in(*node.input) or sign_in(*node.input[::-1]))
        yield helper.make_node("Identity", [sign], node.output, node.name) if sign else node


def chain(nodes: Sequence[NodeProto], start: str, end: str) -> list[Link]:
    """The steps from the input `start` to the output `end`, each of which reads the one before."""
    steps = list(_steps(needed([*_without_straight_through(nodes)], end), start))
    for earlier, step in pairwise(steps):
        if step.input != earlier.output:
            raise refusal(step.node, "it starts a branch, and only a plain chain of layers can be imported")
    return steps
