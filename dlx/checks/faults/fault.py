"""A fault in the data, and the sentence that tells of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...config.yaml12 import flow
from ...data.columns import Column
from ...errors import listing
from .sighting import Kind, Sighting, written
from .stand_ins import as_date

_MEANINGS: dict[Kind, str] = {
    "stand-in": "That looks like a stand-in for unknown",
    "fill": "Those cells look filled in",
    "sign": "Their signs look flipped",
    "units": "The units look mixed",
    "scale": "That looks like a mistake",
    "cap": "The target looks capped",
}
_CAPPED = "The model cannot learn how much higher those rows really are, so it will predict too little for their like."


@dataclass(frozen=True)
class DataFault:
    """As diagnosis.json holds it."""

    columns: list[str]
    rows: int  # outside the test part
    sentence: str


@dataclass(frozen=True, eq=False)
class Fault:
    """The same thing, wrong with the same rows, in one column or in several."""

    seen: list[tuple[Column, Sighting]]
    marked: np.ndarray  # for each row that was looked at
    in_target: bool = False

    @property
    def kind(self) -> Kind:
        return self.seen[0][1].kind

    @property
    def columns(self) -> list[str]:
        return [column.name for column, _ in self.seen]

    @property
    def missing(self) -> dict[str, list[float | str]]:
        """What to add to data.missing, if that could help."""
        return {
            column.name: [as_date(value) if column.kind == "date" else written(value) for value in sighting.unknowns]
            for column, sighting in self.seen
            if sighting.unknowns and not self.in_target
        }

    @property
    def described(self) -> DataFault:
        return DataFault(self.columns, int(self.marked.sum()), self.sentence)

    @property
    def sentence(self) -> str:
        (first, sighting), rows = self.seen[0], int(self.marked.sum())
        why = sighting.why if len(self.seen) == 1 else f"in {first.name!r}, {sighting.why}"
        found = f"{rows:,} rows ({self.marked.mean():.1%}) have {self._cells}."
        return f"{found} {_MEANINGS[self.kind]}: {why}. {self._advice}"

    @property
    def _cells(self) -> str:
        if len({sighting.what for _, sighting in self.seen}) == 1:
            return f"{self.seen[0][1].what} in {_and(list(map(repr, self.columns)))}"
        return _and([f"{sighting.what} in {column.name!r}" for column, sighting in self.seen])

    @property
    def _advice(self) -> str:
        if self.kind == "cap":
            return _CAPPED
        if missing := self.missing:
            return f"If so, add {flow(missing)} to data.missing."
        return f"If so, {'empty' if self.seen[0][1].unknowns else 'correct'} those cells in the data."


def _and(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if 1 < len(parts) <= 8 else listing(parts)
