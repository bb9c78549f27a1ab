"""data.missing and data.derived, checked against the columns that there are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...config.formulas import FormulaError, parse
from ...config.sections import Data
from ...errors import InputError, suggest
from ..columns import Column, Formula, Inputs
from ..parsing.cells import Text, category_key, fold, match_name
from ..parsing.stand_ins import wordy_markers
from .steps import locating, no_such_column, steps_of


def dropped_sources(settings: Data) -> list[str]:
    """The columns in data.drop that formulas use. They are read, but are not inputs."""
    used = {fold(name.text) for formula in settings.derived.values() for name in parse(formula).names()}
    return [name for name in settings.drop if fold(name) in used]


def check_names(settings: Data, names: Sequence[str], barred: Mapping[str, str]) -> None:
    """`names` are the table's. `barred` says what each column is that cannot be used, such as the target."""
    for name in settings.missing:
        if (found := match_name(name, names)) is None:
            raise InputError(f"data.missing: there is no column {name!r}. {suggest(name, names)}")
        if found in barred:
            raise InputError(f"data.missing is for inputs, and {found!r} is {barred[found]}. Empty its cells instead.")
    for formula in _formulas(settings):
        if found := match_name(formula.name, names):
            raise InputError(f"data.derived: there is a column called {found!r} already. Choose another name.")
        with locating(formula):
            for term in parse(formula.text).names():
                if (found := match_name(term.text, [*names, *settings.derived])) is None:
                    others = [name for name in (*names, *settings.derived) if name not in (*barred, formula.name)]
                    raise no_such_column(term, others)
                if found in barred:
                    raise FormulaError(term, f"{found!r} is {barred[found]}, which no input can be made from.")


def with_settings(inputs: Inputs, settings: Data, target: str | None = None) -> Inputs:
    """The inputs with these stand-ins and formulas. Those of a model that trains on keep the ones that they have."""
    if not (settings.missing or settings.derived):
        return inputs
    if inputs.image:
        raise InputError(f"data.{'derived' if settings.derived else 'missing'} is for tables, and these are images.")
    columns, target = {column.name: column for column in inputs.columns}, target or settings.target
    barred = {target: "the target"} if target else {}
    check_names(settings, list(dict.fromkeys([*columns, *settings.drop, *barred])), barred)
    for name, listed in settings.missing.items():
        if found := match_name(name, list(columns)):  # or else it is dropped
            columns[found] = _with_stand_ins(columns[found], listed, settings.known_date_order)
    inputs = replace(inputs, columns=tuple(columns.values()), formulas=_formulas(settings) or inputs.formulas)
    steps_of(inputs)  # which checks them
    return inputs


def _formulas(settings: Data) -> tuple[Formula, ...]:
    return tuple(Formula(name, text) for name, text in settings.derived.items())


def _with_stand_ins(column: Column, listed: Sequence[float | str], date_order: str) -> Column:
    if column.slots:
        raise InputError(f"data.missing is for numbers, dates and categories, and {column.name!r} is {column.kind}.")
    if column.kind == "category":
        return replace(column, markers=_joined(column.markers, [category_key(str(value)) for value in listed]))
    numbers = [_as_read(column, value, date_order) for value in listed if not wordy_markers([value])]
    stand_ins = _joined(column.stand_ins, [number for number in numbers if not np.isnan(number)])
    return replace(column, stand_ins=stand_ins, markers=_joined(column.markers, wordy_markers(listed)))


def _as_read(column: Column, value: float | str, date_order: str) -> float:
    if column.kind == "number" and not isinstance(value, str):
        return float(value)
    style = column.style or (date_order if column.kind == "date" else "")
    try:
        return float(replace(column, style=style).parsed(Text.of([value]))[0])
    except InputError:
        raise InputError(
            f"data.missing: {column.name!r} holds {column.kind}s, and {value!r} is not one. Write it as the file does."
        ) from None


def _joined[T](known: Collection[T], more: Collection[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys([*known, *more]))
