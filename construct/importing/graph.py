"""An ONNX file as one chain of nodes from its input to its output, with everything else reduced to constants."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from ..data.tables.options import MAX_COLUMNS
from ..support.arrays import Float64s, Indices
from ..support.errors import InputError
from ..support.files import StrPath
from ..support.runtime import progress
from .nodes import ARITHMETIC, DENSE, ENDINGS, RESHAPING, Link, attribute, chain, needed, refusal
from .runtime import QUANTISERS, Session

_OLDEST_OPSET = 9  # the first with Sign and Where
_SQUASHING = ("Sigmoid", "Tanh")
_SATURATING = 1e30  # an input at which they reach their ends
_BATCH_ROWS = 1024  # run at once, where the graph leaves the number open


class Stage(NamedTuple):
    """A matrix product and the elementwise steps up to the next one. The first stage has only the steps."""

    dense: Link | None
    steps: list[Link]


class Elementwise(NamedTuple):
    """A stage's steps as a function of an array of shape (rows, values). Value i ends at place ``places[i]``."""

    function: Callable[[Float64s], Float64s]
    places: Indices


def _load(path: StrPath) -> onnx.ModelProto:
    try:
        source = onnx.load(path, format="protobuf")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} is not a whole ONNX file: {' '.join(str(error).split())}") from error
    versions = [opset.version for opset in source.opset_import if opset.domain in ("", "ai.onnx")]
    if not (source.graph.node and versions):
        raise InputError(f"{path} is not a whole ONNX file: it holds no graph")
    names = [name for node in source.graph.node for name in (node.name, node.op_type, *node.input, *node.output)]
    names += [value.name for value in (*source.graph.initializer, *source.graph.input, *source.graph.output)]
    if not all(isinstance(name, str) for name in names):  # protobuf gives bytes for what is not UTF-8
        raise InputError(f"{path} is not a whole ONNX file: a name in it is damaged")
    if versions[0] < _OLDEST_OPSET:
        raise InputError(f"{path} uses opset {versions[0]}; export it again with opset {_OLDEST_OPSET} or later")
    return source


class Graph:
    """A fully connected network in an ONNX or QONNX file. A graph of any other form is refused, naming a node.

    Attributes:
        stages: The chain, divided at each matrix product.
        ending: The Softmax, LogSoftmax or ArgMax steps that follow the last stage.
        tensors: Every constant, and an example of each value on the chain, from a run on one batch of zeros.
        width: The number of input values in a row.
        classes: The number of outputs, or 2 if there is one.
    """

    def __init__(self, path: StrPath) -> None:
        self._source = _load(path)
        graph = self._source.graph
        try:
            self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is not a whole ONNX file: a constant is damaged ({error})") from error
        inputs = [value for value in graph.input if value.name not in self._constants]
        if (len(inputs), len(graph.output)) != (1, 1):
            raise InputError(f"the network needs one input and one output, not {len(inputs)} and {len(graph.output)}")
        self._output, self._nodes = graph.output[0].name, needed(graph.node, graph.output[0].name)
        self._read_input(inputs[0])
        self._check_quantisers()
        steps = chain(self._nodes, self._feed[0], self._output)
        if not (products := [step for step in steps if step.node.op_type in DENSE]):
            raise InputError(f"{path} has no MatMul or Gemm between its input and its output")
        self.tensors = self._trace(steps)
        for step in steps:
            self._check(step)
            self._share_constants(step)
        self._divide(steps)
        self.classes = max(2, len(self.weights(products[-1])))

    def _read_input(self, value: onnx.ValueInfoProto) -> None:
        tensor = value.type.tensor_type
        sizes = [dimension.dim_value for dimension in tensor.shape.dim]
        if len(sizes) < 2 or min(sizes[1:]) < 1 or tensor.elem_type not in helper.get_all_tensor_dtypes():
            raise InputError(f"the input {value.name!r} needs a batch axis and then axes of fixed size, like (N, 784)")
        self._fixed_batch, self._row_shape = max(sizes[0], 0), sizes[1:]
        self._feed = value.name, np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        self.width = math.prod(self._row_shape)
        if self.width > MAX_COLUMNS:
            raise InputError(f"the network has {self.width:,} inputs, and the limit is {MAX_COLUMNS:,}")

    def _check_quantisers(self) -> None:
        literals = {
            node.output[0]: attribute(node, "value", None) for node in self._nodes if node.op_type == "Constant"
        }
        for node in self._nodes:
            if node.op_type in QUANTISERS and len(node.input) != (2 if node.op_type == "BipolarQuant" else 4):
                raise refusal(node, "it does not have the operands that QONNX gives it")
            if node.op_type in ("Quant", "IntQuant"):
                literal = literals.get(node.input[3])
                bits = numpy_helper.to_array(literal) if literal else self._constants.get(node.input[3], np.nan)
                if np.any(bits != 1) or not attribute(node, "signed", 1):
                    kind = f"{np.max(bits):g}-bit" if np.max(bits) > 1 else "other"
                    raise refusal(node, f"it gives {kind} values, and weights and activations must be ±1")

    def _trace(self, steps: Sequence[Link]) -> dict[str, NDArray[Any]]:
        zeros = np.zeros((self._fixed_batch or 1, *self._row_shape), self._feed[1])
        known = {**self._constants, self._feed[0]: zeros}
        names = sorted({name for step in steps for name in (*step.node.input, step.output)} - {"", *known})
        values = Session(self._source, self._nodes, self._constants, self._feed, names)(zeros)
        return known | dict(zip(names, values, strict=True))

    def _check(self, step: Link) -> None:
        """Refuse a node that mixes rows or values, or whose arithmetic is not monotonic."""
        node, before, after = step.node, self.tensors[step.input], self.tensors[step.output]
        if node.op_type in ENDINGS:
            axis = attribute(node, "axis", 0 if node.op_type == "ArgMax" else 1)
            along_classes = before.ndim == 2 and axis in (1, -1) and before.shape[1] > 1
            if not along_classes or attribute(node, "select_last_index", 0):
                raise refusal(node, "it must run along the classes, and give a tie to the first")
        elif node.op_type in DENSE:
            weights = self.tensors[node.input[1]]
            if weights.ndim != 2 or attribute(node, "transA", 0) or before[0].size != before.shape[-1]:
                raise refusal(node, "it must multiply each whole row by one matrix")
        elif after.size != before.size or after.shape[:1] != before.shape[:1] or self._permutation(step)[0]:
            raise refusal(node, "it must keep the batch axis first, and the number of values in a row")
        if node.op_type in (*ARITHMETIC, *DENSE) and after.dtype.kind != "f":
            raise refusal(node, f"it computes in {after.dtype}, and only floating point can be imported")
        in_training = node.op_type == "Dropout" and any(name and self.tensors[name] for name in node.input[2:])
        if in_training or attribute(node, "training_mode", 0):
            raise refusal(node, "it is in training mode; export the network for inference")

    def _share_constants(self, step: Link) -> None:
        """Keep one row of each constant that has a copy for every row of a fixed batch, as `ones_like` makes."""
        node = step.node
        for name in filter(None, node.input[2:] if node.op_type in DENSE else node.input):
            value = self.tensors[name]
            if name != step.input and value.ndim == self.tensors[step.output].ndim > 1 and len(value) > 1:
                if (value != value[:1]).any():
                    raise refusal(node, "it treats the rows of a batch differently")
                self.tensors[name] = value[:1]

    def _permutation(self, step: Link) -> list[int]:
        axes = [*range(self.tensors[step.input].ndim)]
        return attribute(step.node, "perm", axes[::-1]) if step.node.op_type == "Transpose" else axes

    def _divide(self, steps: Sequence[Link]) -> None:
        self.stages, self.ending = [Stage(None, [])], list[Link]()
        for step in steps:
            if step.node.op_type in ENDINGS:
                self.ending.append(step)
            elif self.ending:
                if step.node.op_type not in RESHAPING:
                    raise refusal(self.ending[0].node, "it can only come last")
            elif step.node.op_type in DENSE:
                self.stages.append(Stage(step, []))
            else:
                self.stages[-1].steps.append(step)

    def weights(self, dense: Link) -> NDArray[np.floating]:
        """The matrix of a MatMul or a Gemm, with shape (units, inputs)."""
        matrix = self.tensors[dense.node.input[1]]
        return matrix if attribute(dense.node, "transB", 0) else matrix.T

    def epsilon(self, step: Link) -> float:
        """The machine epsilon of the floating-point type that a step reads."""
        return float(np.finfo(self.tensors[step.input].dtype).eps)

    def elementwise(self, stage: Stage, bare: bool = False) -> Elementwise:
        """What a stage makes of its weighted sums, or the first stage of the inputs, computed by the source's nodes.

        If `bare`, it is what the steps alone make of the output of `stage.dense`, which may then be any step.
        """
        origin = start = stage.dense.output if stage.dense else self._feed[0]
        example, constants, nodes = self.tensors[start], dict(self.tensors), []
        if stage.dense and stage.dense.node.op_type == "Gemm" and not bare:  # an identity matrix, for alpha and bias
            nodes.append(gemm := NodeProto())
            gemm.CopyFrom(stage.dense.node)
            gemm.input[:2] = start, _ = f"{start}/sums", f"{start}/identity"
            constants[gemm.input[1]] = np.eye(example.shape[1], dtype=example.dtype)
        order = np.arange(example[0].size).reshape(1, *example.shape[1:])
        for step in stage.steps:
            shape = self.tensors[step.output].shape[1:]
            order = order.transpose(self._permutation(step)).reshape(1, *shape)
            if step.node.op_type in RESHAPING:  # the file's own shape may allow only one batch size
                constants[f"{step.output}/shape"] = np.array([-1, *shape], np.int64)
                nodes.append(helper.make_node("Reshape", [step.input, f"{step.output}/shape"], [step.output]))
            else:
                nodes.append(step.node)
        nodes.append(helper.make_node("Identity", [nodes[-1].output[0] if nodes else start], [f"{start}/result"]))
        fixed = {name for node in nodes for name in node.input} - {"", start, *(node.output[0] for node in nodes)}
        session = Session(
            self._source, nodes, {name: constants[name] for name in fixed}, (start, example.dtype), nodes[-1].output
        )
        places = np.argsort(order.ravel())

        def function(values: Float64s) -> Float64s:
            (results,) = session(values.reshape(-1, *example.shape[1:]))
            if not np.isfinite(results).all():
                raise InputError(f"cannot import the network: the nodes after {origin!r} give NaN or infinity")
            return results.reshape(values.shape)[:, places].astype(np.float64)

        return Elementwise(function, places)

    @cached_property
    def single_output_cut(self) -> float:
        """A network with one output chooses its second class when the output is above this.

        It is 0, or after a Sigmoid or a Tanh, what the remaining nodes make of a logit of 0: 50 for a percentage.
        """
        dense, steps = self.stages[-1]
        first = next((place for place, step in enumerate(steps) if step.node.op_type in _SQUASHING), None)
        if first is None:
            return 0.0
        from_logit = self.elementwise(Stage(steps[first - 1] if first else dense, steps[first:]), bare=True).function
        low, middle, high = np.sort(from_logit(np.array([[-_SATURATING], [0], [_SATURATING]]))[:, 0])
        if low < 0 < high and middle not in (low, 0, high):
            raise refusal(steps[-1].node, f"the classes could part at an output of 0 or of {middle:g}; remove it")
        return middle if middle < high else low

    def answers(self, rows: Float64s) -> Indices:
        """The class that the whole graph gives each row: the first of its highest outputs."""
        session = Session(self._source, self._nodes, self._constants, self._feed, [self._output])
        size, batches = self._fixed_batch or _BATCH_ROWS, []
        with progress("running the source", len(rows), "row") as bar:
            for first in range(0, len(rows), size):
                batch = rows[first : first + size]
                filled = np.resize(batch, (self._fixed_batch or len(batch), *self._row_shape))
                batches.append(session(filled)[0].reshape(len(filled), -1)[: len(batch)])
                bar.update(len(batch))
        outputs = np.concatenate(batches)
        if any(step.node.op_type == "ArgMax" for step in self.ending):
            return outputs[:, 0].astype(np.intp)
        if outputs.shape[1] == 1:
            return (outputs[:, 0] > self.single_output_cut).astype(np.intp)
        return outputs.argmax(axis=1)
