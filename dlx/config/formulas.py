"""The formulas of data.derived, from text to a tree. They are only ever parsed, and never run as Python."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from .. import limits
from ..errors import InputError, printable, suggest

# With what each takes.
FUNCTIONS = {
    "log": ("number",),
    "abs": ("number",),
    "distance": ("latitude", "longitude", "latitude", "longitude"),
    "pair": ("category", "category"),
}
_PLAIN_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?(?![\w.]))|(?P<name>{_PLAIN_NAME})"
    r"|(?P<quoted>`([^`]|``)+`)|(?P<symbol>[-+*/(),])|(?P<other>[\w.]+|\S)"
)
_BACKTICKS = "A name with spaces or signs in it, or that starts with a digit, goes in backticks: `floor area`."
_SHOWN = 40  # characters, either side of a fault


@dataclass(frozen=True)
class Term:
    """A number, a column's name, or an operation on other terms."""

    kind: str  # number | name | operation
    text: str  # the number, the name, or the operator or function
    start: int  # where it lies in the formula
    stop: int
    operands: tuple[Term, ...] = ()

    def names(self) -> Iterator[Term]:
        if self.kind == "name":
            yield self
        for operand in self.operands:
            yield from operand.names()


class FormulaError(InputError):
    """A fault at a place in a formula. Whoever knows the formula shows it, by `pointing_into`."""

    def __init__(self, place: Term, problem: str) -> None:
        super().__init__(problem)
        self.place = place

    def pointing_into(self, name: str, formula: str) -> str:
        """What follows the words `data.derived` in a message."""
        start, stop = self.place.start, min(self.place.stop, self.place.start + _SHOWN)
        before = "..." * (start > _SHOWN) + printable(formula[max(0, start - _SHOWN) : start])
        fault = printable(formula[start:stop])
        after = printable(formula[stop : stop + _SHOWN]) + "..." * (len(formula) > stop + _SHOWN)
        shown = f"    {before}{fault}{after}\n    {' ' * len(before)}{'^' * max(1, len(fault))}"
        return f"cannot work out {name!r}. {self}\n{shown}"


@lru_cache(maxsize=4096)
def parse(formula: str) -> Term:
    if len(formula) > limits.FORMULA_CHARACTERS:
        excess = Term("other", "", limits.FORMULA_CHARACTERS, len(formula))
        raise FormulaError(
            excess, f"It is past the limit of {limits.FORMULA_CHARACTERS:,} characters. Give its parts names."
        )
    return _Parser(formula).whole()


def spelt(name: str) -> str:
    """A column's name as a formula must write it."""
    return name if re.fullmatch(_PLAIN_NAME, name) else f"`{name.replace('`', '``')}`"


class _Parser:
    """By recursive descent. A sum is made of products, and a product of factors."""

    def __init__(self, formula: str) -> None:
        tokens = [Term(match.lastgroup or "", match[0], *match.span()) for match in _TOKEN.finditer(formula)]
        self.waiting = [Term("end", "", len(formula), len(formula)), *reversed(tokens)]
        self.depth = 0

    def whole(self) -> Term:
        term = self._sum()
        if self.waiting[-1].kind != "end":
            raise self._unexpected("one of + - * /")
        if not any(term.names()):
            raise FormulaError(term, "It names no column, so it would be the same in every row.")
        return term

    def _sum(self) -> Term:
        return self._chain(("+", "-"), self._product)

    def _product(self) -> Term:
        return self._chain(("*", "/"), self._factor)

    def _chain(self, operators: tuple[str, ...], operand: Callable[[], Term]) -> Term:
        term, depth = operand(), self.depth
        while operator := self._take(*operators):
            self._go_deeper(operator)  # each one puts all before it a level further down the tree
            right = operand()
            term = Term("operation", operator.text, term.start, right.stop, (term, right))
        self.depth = depth
        return term

    def _factor(self) -> Term:
        self._go_deeper(token := self.waiting[-1])
        if self._take("-"):
            operand = self._factor()
            term = Term("operation", "negative", token.start, operand.stop, (operand,))
        elif self._take("("):
            inner = self._sum()
            term = Term(inner.kind, inner.text, token.start, self._close().stop, inner.operands)
        elif token.kind in ("number", "name", "quoted"):
            term = self._value(self.waiting.pop())
        else:
            raise self._unexpected("a column, a number or a bracket")
        self.depth -= 1
        return term

    def _value(self, token: Term) -> Term:
        if token.kind == "quoted":
            return Term("name", token.text[1:-1].replace("``", "`"), token.start, token.stop)
        if token.kind == "number" and math.isinf(float(token.text)):
            raise FormulaError(token, "That number is too large.")
        return self._call(token) if token.kind == "name" and self._take("(") else token

    def _call(self, function: Term) -> Term:
        if function.text not in FUNCTIONS:
            raise FormulaError(function, f"There is no function {function.text!r}. {suggest(function.text, FUNCTIONS)}")
        operands = [self._sum()]
        while self._take(","):
            operands.append(self._sum())
        call = Term("operation", function.text, function.start, self._close().stop, tuple(operands))
        if len(operands) != len(wanted := FUNCTIONS[function.text]):
            raise FormulaError(call, f"Write {function.text}({', '.join(wanted)}). It was given {len(operands)}.")
        return call

    def _take(self, *symbols: str) -> Term | None:
        return self.waiting.pop() if self.waiting[-1].kind == "symbol" and self.waiting[-1].text in symbols else None

    def _close(self) -> Term:
        if not (bracket := self._take(")")):
            raise self._unexpected("a closing bracket")
        return bracket

    def _go_deeper(self, token: Term) -> None:
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            raise FormulaError(
                token, f"It is past the limit of {limits.FORMULA_DEPTH} steps deep. Give its parts names."
            )

    def _unexpected(self, wanted: str) -> FormulaError:
        token = self.waiting[-1]
        if token.kind == "end":
            return FormulaError(token, f"It ends where {wanted} should come.")
        could_be_a_name = token.kind != "symbol" and (token.text[0].isalnum() or token.text in "`'\"")
        hint = _BACKTICKS if could_be_a_name else f"A formula has + - * /, brackets, and {', '.join(FUNCTIONS)}."
        return FormulaError(token, f"It has {token.text[:_SHOWN]!r} where {wanted} should come. {hint}")
