"""How the data of a run with no schema was read and split. Its schema is found again by the rules of its time."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...config.config import Config
from ...data.columns import Column
from ...data.dataset import Dataset
from ...data.loading.inference import Found, Inference
from ...data.loading.schema import Schema
from ...data.loading.spellings import SpellingGroups, alphabet
from ...data.parsing.cells import Text
from ...data.parsing.dates import ParsedDates, is_compact
from ...data.rules import ReadingRules
from ...data.splitting.copies import repeats_are_natural
from ...data.splitting.identity import hashes_of
from ...data.splitting.splits import Split, split_rows
from ...tasks.task import labelled

FIRST_RELEASE = "0.1.0"
FORMAT_3_RULES: dict[str, Any] = {
    "time_spellings": "basic",
    "long_texts": "cut",
    "part_order": "alphabetical",
    "partition_values": "typed",
    "part_columns": "of the first",
    "refuses_logged_tables": False,
    "photograph_fit": "crop",
    "heeds_pooling": False,
    "heeds_weights": False,
}
FORMAT_1_RULES: dict[str, Any] = FORMAT_3_RULES | {
    "leaves_out_totals": False,
    "inherits_decimal_mark": False,
    "pools_lone_levels": False,
    "heeds_frame_metadata": False,
    "duration_unit": "ticks",
    "sheet_choice": "the first",
    "image_types": "common",
    "part_folders": "plain names",
}
_SAMPLE = 200


class _Format3Inference(Inference):
    spellings = "basic"

    def last_year(self, dates: ParsedDates) -> int:
        return dates.last_year


class _Format2Inference(_Format3Inference):
    def classes_apart(self, text: Text, from_folders: bool) -> set[str]:
        return set(text.values) if from_folders else alphabet(text.values)


class _Format1Inference(_Format2Inference):
    checks_header = False

    def dates(self, name: str, text: Text, date_order: str, year: int) -> Found | None:
        return None if any(map(is_compact, text.values[:_SAMPLE])) else super().dates(name, text, date_order, year=0)

    def times(self, name: str, text: Text) -> None:
        return None

    def category(self, name: str, apart: Collection[str]) -> Column:
        return Column(name, "category", padding_matters=True)

    def levels_apart(self, text: Text, groups: SpellingGroups, y: np.ndarray) -> set[str]:
        return set()

    def classes_apart(self, text: Text, from_folders: bool) -> set[str]:
        return set()

    def are_deep(self, paths: Sequence[str]) -> bool:
        return False


class _Format3Schema(Schema):
    inference = _Format3Inference()


class _Format2Schema(Schema):
    inference = _Format2Inference()


class _Format1Schema(Schema):
    inference = _Format1Inference()


def open_schema(stored: Mapping[str, Any] | None) -> Schema:
    """With all but its rules left open. They were `stored` in split.npz, from format 2 on."""
    if not stored or stored.get("format_1"):
        return _Format1Schema(ReadingRules(**FORMAT_1_RULES))
    rules = ReadingRules(year=stored["year"], **FORMAT_3_RULES)
    return _Format2Schema(rules) if stored.get("format_2", True) else _Format3Schema(rules)


def split_by_position(dataset: Dataset, config: Config, supplied: Sequence[str]) -> Split:
    """Format 1 stored its split only once a training had finished."""
    together = dataset.groups
    if together is None:
        rows = np.flatnonzero(labelled(dataset.y[: dataset.own_rows]))
        _, units, counts = np.unique(hashes_of(dataset, rows), return_inverse=True, return_counts=True)
        if (twins := float(counts @ (counts - 1)) / len(rows)) and not repeats_are_natural(dataset, rows, twins):
            together = np.zeros(dataset.own_rows, np.intp)
            together[rows] = units
    return split_rows(dataset, config.split, supplied, together=together)
