"""Which rows must stay together in a split, and the draw that each gets from what it holds."""

from typing import NamedTuple

import numpy as np

from .dataset import Dataset
from .identity import CODES, CellHashes, mixed, occurrences, uniform
from .near_copies import near_copies

_MANY_ROWS = 1000  # from here on, the parts' sizes and class shares matter more than keeping a common row together
_ALWAYS_TOGETHER = 5  # copies


class Draws(NamedTuple):
    """For each own row, its unit's."""

    chance: np.ndarray  # from [0, 1)
    label: np.ndarray


def copies(dataset: Dataset, cells: CellHashes, rows: np.ndarray, smallest_share: float) -> np.ndarray:
    """A number for each of these rows, shared by copies: rows alike but for an ID, or nearly the same picture.

    A repeat is natural, and no copy, if chance would give it or if it is too common to keep in one part.
    """
    many = len(rows) >= _MANY_ROWS
    largest = max(_ALWAYS_TOGETHER, len(rows) * (smallest_share / 20 if many else 0.1))
    names = [name for name in cells.inputs if not cells.is_id(name)] or cells.inputs
    alike = near_copies(dataset.values, rows, int(largest)) if dataset.inputs.image else cells.keys(names)[rows]
    _, first, units, sizes = np.unique(alike, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == len(rows):
        return units

    natural = sizes > largest
    if many and dataset.target.classes:
        natural |= _crowds_a_class(units, dataset.y[rows], smallest_share)
    if not dataset.inputs.image:
        repeated = np.flatnonzero(sizes > 1)
        expected = _expected_copies(cells, names, rows[first[repeated]])
        natural[repeated] |= expected >= np.minimum(1, (sizes[repeated] - 1) / 4)
    return np.where(natural[units], len(sizes) + np.arange(len(rows)), units)


def _crowds_a_class(units: np.ndarray, y: np.ndarray, smallest_share: float) -> np.ndarray:
    """For each unit: whether it alone could take a part's share of some class a fifth off."""
    pairs, counts = np.unique(units * (y.max() + 1) + y, return_counts=True)
    unit, label = np.divmod(pairs, y.max() + 1)
    crowds = counts > np.maximum(_ALWAYS_TOGETHER, 0.3 * smallest_share * np.bincount(y)[label])
    return np.bincount(unit, crowds) > 0


def _expected_copies(cells: CellHashes, names: list[str], rows: np.ndarray) -> np.ndarray:
    """Of each of these rows, if the columns were independent."""
    others = len(cells.columns[cells.label]) - 1
    expected = np.full(len(rows), float(others))
    for name in names:
        column = cells.columns[name]
        expected *= (np.bincount(column)[column[rows]] - 1) / others
        if expected.max() < 0.01:
            break
    return expected


def draws(dataset: Dataset, cells: CellHashes, units: np.ndarray, group: str | None, seed: int) -> Draws:
    """They depend on a unit's own rows alone, so no edit elsewhere in the file changes them."""
    keys, units, y = cells.keys(cells.inputs), units[: dataset.own_rows], dataset.y[: dataset.own_rows]
    chance = uniform(keys, seed)
    if (np.diff(np.sort(keys)) == 0).any():
        # Natural repeats cannot be told apart, so they are spread evenly over the range.
        labelled = mixed(keys + cells.columns[cells.label])
        before, total = occurrences(labelled)
        spread = (before + uniform(labelled, seed)) / total
        chance = np.where((occurrences(keys)[1] > 1) & (np.bincount(units)[units] == 1), spread, chance)
    if (units == np.arange(len(units))).all():
        return Draws(chance, y)

    order = np.lexsort((cells.columns[cells.label], keys, units))
    leaders = order[np.flatnonzero(np.diff(units[order], prepend=-1))]
    leader_of = np.empty(len(units), np.intp)
    leader_of[units[leaders]] = leaders
    chance = chance[leader_of[units]]
    if group:  # by its name, so that it stays put as it gains rows
        by_name = (uniform(cells.columns[group].astype(np.uint64), seed) + chance / CODES**2) % 1
        chance = np.where(np.bincount(units)[units] > 1, by_name, chance)
    return Draws(chance, y[leader_of[units]])
