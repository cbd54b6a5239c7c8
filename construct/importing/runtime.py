"""Running ONNX nodes in onnxruntime, each as it is written, with QONNX's quantisers spelled as standard nodes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from ..support.errors import InputError

QUANTISERS = ("BipolarQuant", "Quant", "IntQuant")
"""QONNX's operators. `Quant` and `IntQuant` are run only with one signed bit, when they too give two values."""

_FATAL_ONLY = 4  # onnxruntime's log level; its errors reach us as exceptions


def _standard_nodes(node: NodeProto) -> list[NodeProto]:
    """A quantiser by QONNX's definition, in which ``x >= 0`` gives +1. Any other node as it is."""
    if node.op_type not in QUANTISERS:
        return [node]
    nodes: list[NodeProto] = []

    def apply(operator: str, *inputs: str) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{node.output[0]}/popgate{len(nodes)}"]))
        return nodes[-1].output[0]

    x, scale = node.input[:2]
    zero, one = apply("Sub", scale, scale), apply("Div", scale, scale)
    if node.op_type != "BipolarQuant":
        x = apply("Add", apply("Div", x, scale), node.input[2])
    signs = apply("Where", apply("Less", x, zero), apply("Neg", one), one)
    apply("Mul", signs if node.op_type == "BipolarQuant" else apply("Sub", signs, node.input[2]), scale)
    nodes[-1].output[0] = node.output[0]
    return nodes


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's exceptions share no other base
        raise InputError(f"onnxruntime cannot run the network: {' '.join(str(error).split())[:400]}") from error


class Session:
    """Some nodes as a function of one input.

    Optimisation is off, because fusing a batch normalisation into its weights changes how ties round.
    """

    def __init__(
        self,
        source: onnx.ModelProto,
        nodes: Iterable[NodeProto],
        constants: Mapping[str, NDArray[Any]],
        feed: tuple[str, np.dtype[Any]],
        outputs: Sequence[str],
    ) -> None:
        """`source` gives the operators' versions, and `feed` the name and the type of the input."""
        self._input, self._dtype = feed
        graph = helper.make_graph(
            [standard for node in nodes for standard in _standard_nodes(node)],
            "network",
            [helper.make_tensor_value_info(self._input, helper.np_dtype_to_tensor_dtype(self._dtype), None)],
            [onnx.ValueInfoProto(name=name) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = [opset for opset in source.opset_import if opset.domain in ("", "ai.onnx")]
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        with _reported():
            # From IR version 4, constants need not be listed among the inputs.
            version = max(helper.find_min_ir_version_for(opsets), 4)
            content = helper.make_model(graph, opset_imports=opsets, ir_version=version).SerializeToString()
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def __call__(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """The outputs, for values that are first rounded to the input's type, saturating at its ends."""
        if self._dtype.kind == "f":
            largest = float(np.finfo(self._dtype).max)
            values = np.clip(values, -largest, largest)
        elif self._dtype.kind in "iu":
            values = np.clip(np.rint(values), np.iinfo(self._dtype).min, np.iinfo(self._dtype).max)
        with _reported():
            return self._session.run(None, {self._input: values.astype(self._dtype)})
