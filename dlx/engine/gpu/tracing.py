"""From a formula to lines of C, by running it on stand-ins that write down what is done to them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_OPERATORS = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.bitwise_and: "&",
    np.bitwise_xor: "^",
    np.right_shift: ">>",
    np.equal: "==",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
}
_NAMED_ALIKE = (np.sqrt, np.exp, np.expm1, np.log, np.log1p, np.tanh, np.sin, np.cos, np.floor)
IN_C: dict[Any, str] = {
    **{function: f"{{0}} {operator} {{1}}" for function, operator in _OPERATORS.items()},
    **{function: f"{function.__name__}({{0}})" for function in _NAMED_ALIKE},
    np.divide: "(real){0} / {1}",
    np.negative: "-{0}",
    np.absolute: "fabs({0})",
    # NaN on the left gets through, since that is how divergence is found.
    np.maximum: "{0} < {1} ? {1} : {0}",
    np.minimum: "{0} > {1} ? {1} : {0}",
    np.where: "{0} ? {1} : {2}",
}
C_TYPES = {
    "float32": "float",
    "float64": "double",
    "uint8": "unsigned char",
    "uint32": "unsigned",
    "int32": "int",
    "int64": "long long",
}


class Reduction(NamedTuple):
    combine: np.ufunc  # np.add or np.maximum
    term: str
    axis: int
    out: Argument


@dataclass
class Trace:
    """What a formula does at one place of its arrays. C works out the types, and `real` is that of the floats."""

    lines: list[str] = field(default_factory=list)
    reductions: list[Reduction] = field(default_factory=list)

    def value(self, template: str, *operands: Any) -> Traced:
        name = f"v{len(self.lines)}"
        self.lines.append(f"auto {name} = {template.format(*map(_in_c, operands))};")
        return Traced(self, name)


def _in_c(operand: Any) -> str:
    if isinstance(operand, Traced):
        return operand.name
    if isinstance(operand, float):
        return f"(real)({float(operand)!r})"
    return f"({operand:#x})"  # in hexadecimal, C lets a number of 32 bits be unsigned


class Traced(NDArrayOperatorsMixin):
    """A value in a kernel. Like an array, it can be written to in place."""

    def __init__(self, trace: Trace, name: str) -> None:
        self.trace, self.name = trace, name

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, out: Any = None) -> Traced:
        result = self.trace.value(IN_C[function], *operands)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Traced:
        return self.trace.value(IN_C[function], *arguments)

    def __setitem__(self, everywhere: Any, value: Any) -> None:
        self.name = self.trace.value("{0}", value).name

    def astype(self, dtype: Any) -> Traced:
        return self.trace.value(f"({C_TYPES[np.dtype(dtype).name]}){{0}}", self)

    def sum(self, axis: int, keepdims: bool, out: Argument) -> None:
        """The total is known only once the kernel has ended, so it must go to an array."""
        self.trace.reductions.append(Reduction(np.add, self.name, axis, out))

    def max(self, axis: int, keepdims: bool, out: Argument) -> None:
        self.trace.reductions.append(Reduction(np.maximum, self.name, axis, out))


class Argument(Traced):
    """One of the kernel's arrays. One that is indexed is a table, which is read anywhere and is not broadcast."""

    def __init__(self, trace: Trace, number: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.number, self.shape, self.dtype, self.is_table = number, shape, dtype, False
        self.pointer, self.loaded = f"array{number}", f"a{number}"
        super().__init__(trace, self.loaded)

    @property
    def written(self) -> bool:
        return self.name != self.loaded

    @property
    def indices(self) -> list[Traced]:
        """Where the kernel is, along each axis. This array must have all of them."""
        return [Traced(self.trace, f"i{axis}") for axis in range(len(self.shape))]

    def stride(self, axis: int) -> str:
        return f"stride{self.number}_{axis}"

    def __getitem__(self, index: Any) -> Traced:
        if index is Ellipsis:
            return self
        self.is_table = True
        offset = " + ".join(f"(place){{{axis}}} * {self.stride(axis)}" for axis in range(len(self.shape)))
        return self.trace.value(f"{self.pointer}[{offset}]", *index)
