"""IDs that begin or end with their subject's name, such as 309_1 and 309_2."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..data.columns import Column
from ..data.dataset import Dataset, sample
from ..data.splitting.stems import parts_of, stem_numbers

_TRIMS = (1, 2, 3, -1)
_LOOKED_AT, _MOST_COLUMNS = 2000, 3
_MOST_PARTS = 8  # more are a sentence
_LEAST_STEMS = 6


class Stems(NamedTuple):
    column: str
    trim: int  # as in split.group_trim
    codes: np.ndarray  # of each row
    counts_rows: bool  # whether the parts that are cut off recur, as a visit's number does


def shared_stems(dataset: Dataset, rows: np.ndarray) -> Iterator[Stems]:
    for index, trims in islice(_id_columns(dataset, sample(rows, _LOOKED_AT)), _MOST_COLUMNS):
        column = dataset.inputs.columns[index]
        distinct, codes = np.unique(dataset.read(rows, np.array([index]))[:, 0], return_inverse=True)
        names = list(map(parts_of, _spelt(column, distinct)))
        for trim, counts_rows in trims.items():
            yield Stems(column.name, trim, stem_numbers(names, trim)[codes], counts_rows)


def _id_columns(dataset: Dataset, rows: np.ndarray) -> Iterator[tuple[int, dict[int, bool]]]:
    """With each trim that is worth trying, and whether what it cuts off recurs."""
    for index in dataset.inputs.positions("category", "number"):
        column, distinct = dataset.inputs.columns[index], np.unique(dataset.read(rows, np.array([index])))
        is_id = len(distinct) > 0.9 * len(rows) and (column.kind == "category" or _has_few_endings(distinct))
        if is_id and (trims := _trims(_spelt(column, distinct))):
            yield index, trims


def _has_few_endings(numbers: np.ndarray) -> bool:
    """As 30901 and 309.1 have, unlike a measurement or a running number."""
    endings = (numbers % 1).round(6) if (numbers % 1).any() else numbers % 100
    return len(np.unique(endings)) < min(80, len(numbers) / 3)


def _trims(ids: list[str]) -> dict[int, bool]:
    names, trims = list(map(parts_of, ids)), {}
    if np.mean(list(map(len, names))) > _MOST_PARTS:
        return {}
    for trim in _TRIMS:
        cut_off = {tuple(parts[-trim:] if trim > 0 else parts[:-trim]) for parts in names}
        recurs = len(cut_off) < len(names) / 5
        # Any running number falls into tens and hundreds, so in bare digits only gaps show where the stem ends.
        is_clear = not all(map(str.isdigit, ids)) or (recurs and trim > 0 and len(cut_off) < 0.8 * 10**trim)
        if is_clear and len(cut_off) > 1 and stem_numbers(names, trim).max() + 1 >= _LEAST_STEMS:
            trims[trim] = recurs
    return trims


def _spelt(column: Column, values: np.ndarray) -> list[str]:
    if column.kind == "category":
        return [column.levels[int(code)].casefold() for code in values]
    return [f"{number:.15g}" for number in values]
