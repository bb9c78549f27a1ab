"""Building an ONNX graph by arithmetic on its nodes, so that a formula gives its own ONNX form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..errors import InputError, import_extra
from ..version import __version__

USUAL_OPSET, OPSET_WITH_PATTERNS = 17, 20
_IR_VERSIONS, _ML_OPSET = {USUAL_OPSET: 8, OPSET_WITH_PATTERNS: 9}, 3
_ARITHMETIC: dict[Any, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.matmul: "MatMul",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.maximum: "Max",
    np.minimum: "Min",
    np.exp: "Exp",
    np.log: "Log",
    np.tanh: "Tanh",
    np.sin: "Sin",
    np.cos: "Cos",
}
_COMPARISONS = {
    np.equal: "Equal",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
}


@dataclass(eq=False)
class Node(NDArrayOperatorsMixin):
    """A value in the graph. Operators and NumPy's functions on it add to the graph."""

    graph: Graph
    name: str
    dtype: Any

    def astype(self, dtype: Any) -> Node:
        return self.graph("Cast", self, dtype=dtype, to=self.graph.type_of(dtype))

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any) -> Node:
        if function is np.expm1:
            return self.graph("Exp", self) - 1.0
        if function is np.log1p:
            return self.graph("Log", self + 1.0)
        if function is np.isnan:  # some runtimes have it for float32 alone
            return self.graph("IsNaN", self.astype(np.float32), dtype=bool)
        if function in _COMPARISONS:
            return self.graph(_COMPARISONS[function], *_alike(operands), dtype=bool)
        if function in _ARITHMETIC:
            return self.graph(_ARITHMETIC[function], *_alike(operands))
        raise InputError(f"This model uses {function.__name__}, which has no ONNX form. Export it with --format numpy.")

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Node:
        if function is not np.where:
            return NotImplemented
        condition, *choices = arguments
        return self.graph("Where", condition, *_alike(choices))


def _alike(operands: Sequence[Any]) -> list[Any]:
    """ONNX mixes no types, so constants take that of the node beside them."""
    dtype = next((operand.dtype for operand in operands if isinstance(operand, Node)), np.float32)
    return [operand if isinstance(operand, Node) else np.asarray(operand, dtype) for operand in operands]


class Graph:
    def __init__(self, opset: int = USUAL_OPSET) -> None:
        self.opset = opset
        self.onnx = import_extra("onnx", "onnx", "--format onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *arguments: Any, dtype: Any = None, output: str = "", **attributes: Any) -> Node:
        """Add a node. Arguments that are not nodes become constants. Its type is by default that of its last node."""
        if operator.startswith("Reduce") and "axes" in attributes and self.opset >= 18:  # then an input
            arguments = (*arguments, attributes.pop("axes"))
        names = [argument.name if isinstance(argument, Node) else self._constant(argument) for argument in arguments]
        output = output or f"dlx/{operator}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        typed = [each.dtype for each in arguments if isinstance(each, Node) and each.dtype is not bool]
        return Node(self, output, dtype or (typed[-1] if typed else np.float32))

    def join(self, parts: Sequence[Node]) -> Node:
        """Side by side."""
        return parts[0] if len(parts) == 1 else self("Concat", *parts, axis=1)

    def stack(self, parts: Sequence[Node]) -> Node:
        """Along a new first axis."""
        return self("Concat", *(self("Unsqueeze", part, [0]) for part in parts), axis=0)

    def gather(self, cells: Sequence[Node], columns: np.ndarray) -> Node:
        """Like values[:, columns]."""
        distinct, positions = np.unique(columns, return_inverse=True)
        return self("Gather", self.join([cells[index] for index in distinct]), positions, axis=1)

    def look_up(self, keys: Node, codes: Mapping[Any, int], otherwise: int) -> Node:
        """`keys` are texts or whole numbers."""
        kind = "keys_strings" if keys.dtype is object else "keys_int64s"
        table = {kind: list(codes), "values_int64s": list(codes.values()), "default_int64": otherwise}
        return self("LabelEncoder", keys, dtype=np.int64, output="", domain="ai.onnx.ml", **table)

    def input(self, name: str, dtype: Any, *shape: int) -> Node:
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, self.type_of(dtype), ["rows", *shape]))
        return Node(self, name, dtype)

    def output(self, name: str, value: Node, *shape: int) -> None:
        self("Identity", value, output=name)
        self.outputs.append(self.onnx.helper.make_tensor_value_info(name, self.type_of(value.dtype), ["rows", *shape]))

    def type_of(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def serialised(self) -> bytes:
        helper = self.onnx.helper
        return helper.make_model(
            helper.make_graph(self.nodes, "dlx", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", _ML_OPSET)],
            ir_version=_IR_VERSIONS[self.opset],
            producer_name="dlx",
            producer_version=__version__,
        ).SerializeToString()

    def _constant(self, value: Any) -> str:
        name = f"dlx/constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name
