"""What a model's inputs are: each column's kind, and how its cells are spelt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import InputError, listing
from ..tasks.task import Task
from .parsing.cells import Text, category_key, level_codes, match_name, unpadded
from .parsing.dates import POSIX_LAST_YEAR, date_cells, dates_in_order
from .parsing.durations import read_durations
from .parsing.numerals import number_cells, numbers_with_mark, require_usable
from .parsing.overflow import Overflow, packed
from .parsing.stand_ins import without_markers
from .parsing.tags import tag_hashes
from .parsing.words import word_hashes
from .rules import ReadingRules

UNSEEN = -1
FIX_CELL = "Correct it, or leave the cell empty."

Describe = Callable[[Sequence[str]], np.ndarray]  # a pretrained model's features (texts, width)


def _forms(value: str) -> tuple[str, str, str]:
    """Under which a value may match a level, the strictest first."""
    key = category_key(value := value.strip())
    return value, key, unpadded(key)


@dataclass(frozen=True)
class Column:
    """Its values are numbers, dates as seconds since 1970, positions in `levels`, or counts of words or of tags."""

    name: str
    kind: str  # number | date | category | text | tags
    levels: tuple[str, ...] = ()
    style: str = ""  # the training file's decimal mark, date order, or unusual separator of tags
    last_year: int = POSIX_LAST_YEAR  # that a year of two digits can be
    seen: tuple[float, float] | None = None  # the least and the greatest value in training
    notation: str = ""  # what 58:10 begins with, `hours` or `minutes`; or `spans` for dates such as 2019-20
    apart: tuple[str, ...] = ()  # spellings that are levels of their own, though they differ only in letter case
    padding_matters: bool = False  # whether 02134 and 2134 are different levels to a new file
    slots: int = 0  # for the hashes of a cell's words or tags
    tags: tuple[str, ...] = ()  # that the training file holds
    stand_ins: tuple[float, ...] = ()  # numbers or times that mean unknown, by data.missing
    markers: tuple[str, ...] = ()  # likewise, the keys of texts that are read as an empty cell
    formulas_only: bool = False  # it is in data.drop, and is read only because a formula uses it

    @classmethod
    def of_target(cls, task: Task) -> Column:
        return cls(task.target, task.label_kind, task.classes)

    @cached_property
    def codes(self) -> dict[str, int]:
        return level_codes(self.levels)

    def parsed(self, text: Text) -> np.ndarray:
        """Each cell's number or time, just as this column says that they are written."""
        text = without_markers(text, self.markers)
        if self.kind == "date":
            dates = dates_in_order(text.values, self.style or "dmy", self.last_year, self.notation)
            return date_cells(text, dates, FIX_CELL)
        values = text.values
        numbers = read_durations(values, self.notation) if self.notation else numbers_with_mark(values, self.style)
        return require_usable(number_cells(text, numbers, FIX_CELL))

    def codes_of(self, values: Sequence[str]) -> np.ndarray:
        return self._codes_by(map(_forms, values))

    def is_marker(self, value: str) -> bool:
        """A config reads 000 as the number 0, so leading zeros do not count."""
        return unpadded(category_key(value)) in map(unpadded, self.markers)

    def renumbering(self, other: Column) -> np.ndarray:
        """The code here of each of the other's levels. A last entry is for a level that is unseen already."""
        return np.append(self._codes_by(other._forms_of_levels), UNSEEN)

    def _codes_by(self, forms: Iterable[tuple[str, str, str]]) -> np.ndarray:
        if self.markers:
            forms = (_forms("") if self.is_marker(each[0]) else each for each in forms)
        exact, by_key, by_number = self._exact.get, self.codes.get, self._unpadded.get
        return np.array([exact(value, by_key(key, by_number(number, UNSEEN))) for value, key, number in forms], np.intp)

    @cached_property
    def _forms_of_levels(self) -> list[tuple[str, str, str]]:
        """Found once, since every fold asks, and the threads that fit them would queue for the interpreter."""
        return list(map(_forms, self.levels))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _unpadded(self) -> dict[str, int]:
        """Codes lose their leading zeros on the way through a spreadsheet, or gain them."""
        return (
            {} if self.padding_matters else {unpadded(key): code for key, code in self.codes.items() if key.isdigit()}
        )


def spellings(levels: Sequence[str]) -> dict[str, int]:
    """ONNX cannot trim or fold text portably, so the usual ways to write each level are listed instead."""
    column = Column("", "category", tuple(levels))
    forms = [
        form
        for text in (*column.levels, *column.codes, "")
        for form in (text, text.upper(), text.title(), text.capitalize())
    ]
    forms += [unpadded(form) for form in forms if form.isdigit()]
    forms += [f"{form}.0" for form in forms if form.isdigit()]
    forms = sorted({padded for form in forms for padded in (form, f" {form}", f"{form} ")})
    return dict(zip(forms, column.codes_of(forms).tolist(), strict=True))


@dataclass(frozen=True)
class Pretrained:
    """The frozen model that describes a table's texts, or the images."""

    digest: str  # SHA-256 of its files
    width: int  # of its features
    side: int = 0  # at which it sees images
    revision: str = ""  # its commit on the Hugging Face Hub, if it came from there


@dataclass(frozen=True)
class Formula:
    """An entry of data.derived."""

    name: str
    text: str


class TextPlace(NamedTuple):
    """Where a text lies in a row of values."""

    words: slice
    features: slice  # the pretrained model's, if there is one


class Written(NamedTuple):
    overflows: list[Overflow]  # to be held for as long as the values are used
    cut: np.ndarray  # the rows whose texts have more words than are read


@dataclass(frozen=True)
class Inputs:
    """Either a table's columns, or images of one (height, width, channels).

    A row of values has one for each column, and after them the `texts` and the `tags`. Under a pretrained model, an
    image's values are its features.
    """

    columns: tuple[Column, ...] = ()
    image: tuple[int, int, int] | None = None
    deep: bool = False  # image files of over 8 bits, whose values are taken as they are
    cropped: bool = False  # rather than stretched, to the size of `image`
    pretrained: Pretrained | None = None
    rules: ReadingRules = field(default_factory=ReadingRules)
    target_notation: str = ""  # as a column's, for a target that is written as a time
    formulas: tuple[Formula, ...] = ()  # of further columns, which the encoder works out from these

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Inputs:
        columns = tuple(Column(**column) for column in described["columns"])
        pretrained = Pretrained(**described["pretrained"]) if described["pretrained"] else None
        formulas = tuple(Formula(**formula) for formula in described.get("formulas", ()))
        parts = {"columns": columns, "pretrained": pretrained, "rules": ReadingRules(**described["rules"])}
        return cls(**{**described, **parts, "formulas": formulas})

    @cached_property
    def texts(self) -> dict[int, TextPlace]:
        """By the position of the column."""
        places, start = {}, len(self.columns)
        for index in self.positions("text").tolist():
            middle = start + self.columns[index].slots
            stop = middle + (self.pretrained.width if self.pretrained else 0)
            places[index], start = TextPlace(slice(start, middle), slice(middle, stop)), stop
        return places

    @cached_property
    def tags(self) -> dict[int, slice]:
        """Where each column's hashes lie, by its position."""
        places, start = {}, max((place.features.stop for place in self.texts.values()), default=len(self.columns))
        for index in self.positions("tags").tolist():
            places[index] = slice(start, start := start + self.columns[index].slots)
        return places

    @property
    def width(self) -> int:
        """Of a table's row of values."""
        features = len(self.texts) * (self.pretrained.width if self.pretrained else 0)
        return len(self.columns) + sum(column.slots for column in self.columns) + features

    def most_words(self, column: Column) -> int:
        """That are read of each of its texts."""
        return limits.TEXT_WORDS if self.rules.long_texts == "whole" else column.slots

    @property
    def pixels(self) -> tuple[int, int, int] | None:
        """The shape of the images, if the network sees them itself."""
        return None if self.pretrained else self.image

    def write_hashes(self, index: int, text: Text, describe: Describe | None, values: np.ndarray) -> Written:
        """Fills the places of one column of text or tags in the values (rows, width)."""
        column = self.columns[index]
        if column.kind == "tags":
            place, hashes, cut = (
                self.tags[index],
                tag_hashes(text.values, column.style),
                np.zeros(len(text.values), bool),
            )
        else:
            place, (hashes, cut) = self.texts[index].words, word_hashes(text.values, self.most_words(column))
        counts, (slots, overflows) = np.array(list(map(len, hashes))), packed(hashes, column.slots)
        values[:, index], values[:, place] = np.where(counts, counts, np.nan)[text.codes], slots[text.codes]
        if describe and column.kind == "text":
            spelt = [" ".join(cell.split()) if count else "" for cell, count in zip(text.values, counts, strict=True)]
            values[:, self.texts[index].features] = describe(spelt)[text.codes]
        return Written(overflows, cut[text.codes])

    def positions(self, *kinds: str) -> np.ndarray:
        """Of the columns of these kinds."""
        return np.flatnonzero(np.isin(self._kinds, kinds))

    def recoder(self, wanted: Inputs) -> Callable[[np.ndarray], np.ndarray]:
        """Renumbers a block's categories in place, as `wanted` numbers them. It may know fewer levels."""
        pairs = enumerate(zip(self.columns, wanted.columns, strict=True))
        tables = {
            index: new.renumbering(old)
            for index, (old, new) in pairs
            if old.kind == "category" and (old.levels, old.markers) != (new.levels, new.markers)
        }

        def recode(block: np.ndarray) -> np.ndarray:
            for index, table in tables.items():
                block[:, index] = table[block[:, index].astype(np.intp)]
            return block

        return recode

    @cached_property
    def _kinds(self) -> np.ndarray:
        return np.array([column.kind for column in self.columns], str)

    def find(self, names: Sequence[str], source: str) -> list[str]:
        """Each column's name in a new table, whatever their order."""
        present = set(names)
        found = [c.name if c.name in present else match_name(c.name, names) for c in self.columns]
        if absent := [repr(column.name) for column, name in zip(self.columns, found, strict=True) if name is None]:
            raise InputError(
                f"{source} lacks columns that the model needs: {listing(absent)}. It has: {listing(names)}."
            )
        return [name for name in found if name is not None]
