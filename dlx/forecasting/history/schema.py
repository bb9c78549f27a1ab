"""How a forecast's data is read: its schema.json. It is settled at the first reading, and only applied after that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...data.columns import Column
from ...data.readers.table import Dialect
from ...data.rules import ReadingRules
from .grid import Grid
from .times import TimePart

_ROLES = ("keys", "descriptors", "known", "past")


@dataclass(frozen=True)
class SeriesSchema:
    FILE: ClassVar[str] = "schema.json"

    target: Column
    time_parts: tuple[TimePart, ...]
    grid: Grid
    keys: tuple[Column, ...] = ()  # that tell series apart
    descriptors: tuple[Column, ...] = ()  # that are fixed within a series
    known: tuple[Column, ...] = ()  # whose future values are given
    past: tuple[Column, ...] = ()  # that are known only up to the origin
    rules: ReadingRules = field(default_factory=ReadingRules)
    dialects: dict[str, Dialect] = field(default_factory=dict)  # of the training file, under `train`

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> SeriesSchema:
        """For new files, so without the training file's dialect."""
        parts = tuple(TimePart(Column(**part["column"]), part["unit"]) for part in described["time_parts"])
        by_role: dict[str, Any] = {role: tuple(Column(**column) for column in described[role]) for role in _ROLES}
        rules = ReadingRules(**described["rules"])
        return cls(Column(**described["target"]), parts, Grid(**described["grid"]), rules=rules, **by_role)

    @property
    def index(self) -> tuple[Column, ...]:
        """The columns that say which series and time a row is of."""
        return *(part.column for part in self.time_parts), *self.keys

    @property
    def of_the_future(self) -> tuple[Column, ...]:
        """What a file of future values must have."""
        return *(part.column for part in self.time_parts), *self.known

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.index, self.target, *self.descriptors, *self.known, *self.past
