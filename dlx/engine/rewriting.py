"""Carrying a plain formula over to other functions: Numba's for one number at a time, or NumPy's quickest."""

from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any


def rebuilt(function: Any, translate: Callable[[Any], Any]) -> Any:
    """A copy of the function in which each constant, and each outside name's value, is `translate` of it."""
    code = function.__code__
    names = {name: translate(value) for name, value in outside_names(function).items()}
    cells = tuple(CellType(translate(value)) for value in closed_over(function))
    constants = tuple(map(translate, code.co_consts))
    return FunctionType(code.replace(co_consts=constants), function.__globals__ | names, closure=cells)


def with_stand_ins(value: Any, stand_in: Callable[[Any], Any]) -> Any:
    """A copy of a formula, and of each that it calls, that uses `stand_in` of NumPy's functions."""
    if isinstance(value, FunctionType):
        return rebuilt(value, lambda inner: with_stand_ins(inner, stand_in))
    return stand_in(value)


def outside_names(function: Any) -> dict[str, Any]:
    return {name: function.__globals__[name] for name in function.__code__.co_names if name in function.__globals__}


def closed_over(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]
