"""Formulas checked against a table's columns, and put in the order in which they can be worked out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from ...config.formulas import FormulaError, Term, parse
from ...errors import InputError, suggest
from ..columns import Formula, Inputs
from ..parsing.cells import match_name

_KIND_NAMES = {"number": "a number", "date": "a date", "category": "a category", "text": "free text", "tags": "tags"}
_USES = {
    "number": "To use its values as codes, list it in data.categorical.",
    "date": "One date less another gives days, and dates can do nothing else.",
    "category": "Categories can only go into pair(a, b).",
}


@dataclass(frozen=True)
class Step:
    """One derived column. Its term spells each name just as that column does."""

    name: str
    term: Term

    @property
    def kind(self) -> str:
        return "category" if self.term.text == "pair" and self.term.operands else "number"

    @property
    def sources(self) -> list[str]:
        return [name.text for name in self.term.names()]


def steps_of(inputs: Inputs) -> tuple[Step, ...]:
    return _steps(inputs.formulas, tuple((column.name, column.kind) for column in inputs.columns))


@contextmanager
def locating(formula: Formula) -> Iterator[None]:
    """Shows the formula in a complaint about a part of it."""
    try:
        yield
    except FormulaError as error:
        raise InputError(f"data.derived {error.pointing_into(formula.name, formula.text)}") from None


def no_such_column(name: Term, choices: Sequence[str]) -> FormulaError:
    return FormulaError(name, f"There is no column {name.text!r}. {suggest(name.text, choices)}")


@lru_cache(maxsize=256)
def _steps(formulas: tuple[Formula, ...], columns: tuple[tuple[str, str], ...]) -> tuple[Step, ...]:
    kinds, by_name = dict(columns), {formula.name: formula for formula in formulas}
    names, terms = [*kinds, *by_name], {}
    for formula in formulas:
        with locating(formula):
            terms[formula.name] = _with_exact_names(parse(formula.text), names)
    steps = []
    for name in _in_order(terms):
        with locating(by_name[name]):
            steps.append(step := Step(name, _checked(terms[name], kinds)))
        kinds[name] = step.kind
    return tuple(steps)


def _with_exact_names(term: Term, names: Sequence[str]) -> Term:
    if term.kind == "name":
        if (found := match_name(term.text, names)) is None:
            raise no_such_column(term, names)
        return replace(term, text=found)
    return replace(term, operands=tuple(_with_exact_names(operand, names) for operand in term.operands))


def _in_order(terms: Mapping[str, Term]) -> list[str]:
    """Each comes after those that it names."""
    needs = {name: [each.text for each in term.names() if each.text in terms] for name, term in terms.items()}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " needs ".join(map(repr, reversed(error.args[1])))
        raise InputError(
            f"data.derived goes round in a circle: {circle}. Write one of them from the columns."
        ) from None


def _checked(term: Term, kinds: Mapping[str, str]) -> Term:
    if not (term.operands and term.text == "pair"):
        return _arithmetic(term, kinds)
    for operand in term.operands:
        if operand.kind != "name":
            raise FormulaError(operand, "pair takes the names of two categories, or of other pairs.")
        _require_kind(operand, kinds, "category")
    return term


def _arithmetic(term: Term, kinds: Mapping[str, str]) -> Term:
    if term.kind == "name":
        _require_kind(term, kinds, "number")
    elif term.text == "pair":
        raise FormulaError(term, "pair gives a category, so it must be the whole formula.")
    elif term.text == "-" and all(each.kind == "name" and kinds[each.text] == "date" for each in term.operands):
        return replace(term, text="days")
    return replace(term, operands=tuple(_arithmetic(operand, kinds) for operand in term.operands))


def _require_kind(name: Term, kinds: Mapping[str, str], wanted: str) -> None:
    if (kind := kinds[name.text]) != wanted:
        use = _USES.get(kind, "A formula can use numbers, dates and categories.")
        raise FormulaError(name, f"{name.text!r} is {_KIND_NAMES[kind]}, where {_KIND_NAMES[wanted]} is needed. {use}")
