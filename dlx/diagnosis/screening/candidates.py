"""The derived inputs that could be made from some columns, each with its name and its meaning."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...data.deriving.arithmetic import OPERATIONS
from ...data.parsing.cells import fold
from .bins import equal_bins
from .sources import Source

_BINS, _ROWS_A_BIN = 16, 25
_LONGEST_WORD = 32


class _Form(NamedTuple):
    formula: str
    name: str
    meaning: str


_FORMS = {
    "-": _Form("{} - {}", "{}_less_{}", "The difference between {} and {}"),
    "/": _Form("{} / {}", "{}_per_{}", "The ratio of {} to {}"),
    "*": _Form("{} * {}", "{}_times_{}", "The product of {} and {}"),
    "days": _Form("{} - {}", "days_from_{1}_to_{0}", "The number of days from {1} to {0}"),
    "pair": _Form("pair({}, {})", "{}_with_{}", "Which {} goes with which {}"),
    "distance": _Form(
        "distance({}, {}, {}, {})", "km", "The columns {}, {}, {} and {} look like two places, and their distance"
    ),
}


@dataclass(frozen=True, eq=False)
class Candidate:
    operation: str
    sources: tuple[Source, ...]

    @property
    def formula(self) -> str:
        return _FORMS[self.operation].formula.format(*(source.term for source in self.sources))

    @property
    def meaning(self) -> str:
        """The subject of a sentence."""
        return _FORMS[self.operation].meaning.format(*(repr(source.name) for source in self.sources))

    @property
    def levels(self) -> int:
        """Of a pair, among the screened rows."""
        return int(self.bins().max()) + 1 if self.operation == "pair" else 0

    def name(self, taken: Collection[str]) -> str:
        words = (_as_a_word(source.name) for source in self.sources)
        name, taken = _FORMS[self.operation].name.format(*words), set(map(fold, taken))
        numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
        return next(each for each in (name, *numbered) if fold(each) not in taken)

    def bins(self, rows: int | None = None) -> np.ndarray:
        """Of the first rows, or of all."""
        if self.operation == "pair":
            first, second = (source.bins[:rows] for source in self.sources)
            return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
        with np.errstate(all="ignore"):
            values = OPERATIONS[self.operation](*(source.values[:rows] for source in self.sources))
        values[np.isinf(values)] = np.nan
        return equal_bins(values, max(4, min(_BINS, len(values) // _ROWS_A_BIN)))


def _as_a_word(name: str) -> str:
    """Without what is in brackets, which is usually a unit."""
    words = re.findall(r"\w+", re.sub(r"\([^()]*\)", " ", name)) or re.findall(r"\w+", name)
    return "_".join(words)[:_LONGEST_WORD].strip("_") or "column"


def of_two(first: Source, second: Source) -> Iterator[Candidate]:
    """The two are of one kind. One way round is enough, since bins do not mind a change of sign or an inverse."""
    if first.kind == "category":
        yield Candidate("pair", (first, second))
        return
    larger, smaller = sorted((first, second), key=lambda source: -source.typical_size)
    if first.kind == "date":
        yield Candidate("days", (first, second) if first.mean > second.mean else (second, first))
        return
    yield Candidate("-", (larger, smaller))
    yield Candidate("*", (first, second))
    # A divisor that is often 0 would leave the ratio missing, and one that changes sign would make it wild.
    if divisor := next((source for source in (smaller, larger) if source.is_a_divisor), None):
        yield Candidate("/", (larger if divisor is smaller else smaller, divisor))
