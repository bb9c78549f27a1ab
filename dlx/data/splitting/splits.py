"""Cutting rows into train, dev and test: stratified, by group or by time. Also folds and nested subsets."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...config import sections
from ...errors import InputError
from ...tasks.task import labelled
from ..dataset import Dataset
from ..parsing.cells import category_key, match_name
from .copies import Draws, copies, draws
from .identity import CellHashes, text_key, uniform
from .passages import joined_by_passages

PARTS = ("train", "train_dev", "dev", "test")
_FEW_GROUPS = 5
_NONE = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted row numbers. `units` numbers each row of the data set: rows that share a number stay together."""

    train: np.ndarray
    train_dev: np.ndarray
    dev: np.ndarray
    test: np.ndarray
    units: np.ndarray
    fold: np.ndarray | None = None  # under split.folds: each row's fold, for the rows of train and dev

    @cached_property
    def digest(self) -> str:
        """Equal between splits that train and judge on the same rows."""
        arrays = self.train, self.dev, *([] if self.fold is None else [self.fold])
        return hashlib.sha256(b"|".join(rows.astype(np.int64).tobytes() for rows in arrays)).hexdigest()

    @property
    def folds(self) -> int:
        return 1 if self.fold is None else int(self.fold.max()) + 1

    def pooled(self) -> Split:
        """The parts as they are used. Under folds, all rows of train and dev both train and judge."""
        if self.fold is None:
            return self
        pool = np.flatnonzero(self.fold >= 0)
        return replace(self, train=pool, train_dev=_NONE, dev=pool)

    def turn(self, member: int) -> Split:
        """What one member trains and is judged on, of a pooled split."""
        if self.fold is None:
            return self
        number = member % self.folds
        train, dev = self.train[self.fold[self.train] != number], self.dev[self.fold[self.dev] == number]
        if not len(train):
            raise InputError(f"{len(self.train)} training rows are too few for split.folds={self.folds}.")
        return Split(train, _NONE, dev, _NONE, self.units)

    def halves(self) -> np.ndarray:
        """A boolean per dev row that cuts dev in two, with units whole unless there is only one."""
        ranks = _ranks_of(self.units[self.dev])
        return (ranks if ranks.any() else np.arange(len(ranks))) % 2 == 1

    def odd_half(self) -> np.ndarray:
        """The same for a pooled split, in which each fold has its own halves."""
        turns = [self.turn(fold) for fold in range(self.folds)]
        return self.in_dev_order([turn.halves() for turn in turns])

    def in_dev_order(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """From something for each row of each fold."""
        if self.fold is None:
            return by_fold[0]
        return np.concatenate(by_fold)[np.argsort(np.argsort(self.fold[self.dev], kind="stable"))]

    @property
    def rows(self) -> np.ndarray:
        """Of all the parts."""
        in_a_part = np.zeros(len(self.units), bool)
        in_a_part[np.concatenate([*self.parts().values()])] = True
        return np.flatnonzero(in_a_part)

    def parts(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in PARTS}


def resolve_shares(settings: sections.Split, rows: int, supplied: Sequence[str]) -> tuple[list[float], float]:
    """The ratios and the train-dev share, with `auto` worked out for this many rows and these supplied parts."""
    if settings.ratios == "auto":
        dev, test = _auto_shares(rows)
        dev, test = 0.0 if "dev" in supplied else dev, 0.0 if {"dev", "test"} & {*supplied} else test
        ratios = [round(1 - dev - test, 4), dev, test]
    else:
        ratios = list(settings.ratios)
    if settings.train_dev != "auto":
        return ratios, settings.train_dev
    dev_may_differ = "dev" in supplied or settings.time is not None
    return ratios, min(0.1, _auto_shares(rows)[0]) if dev_may_differ and rows >= 20 else 0.0


def split_rows(
    dataset: Dataset,
    settings: sections.Split,
    supplied: Sequence[str],
    cells: CellHashes | None = None,
    together: np.ndarray | None = None,
) -> Split:
    """By what the rows hold, or without `cells` by where they stand. Rows that share a number in `together` stay so."""
    has_label = labelled(dataset.y)
    usable = np.flatnonzero(has_label[: dataset.own_rows])
    if len(usable) < 2:
        raise InputError("data.path has fewer than two rows with a label.")
    ratios, train_dev_share = resolve_shares(settings, len(usable), supplied)
    if ratios[1] == 0 and "dev" not in supplied:
        raise InputError("split.ratios needs a dev share above 0, unless data.dev_path is set.")
    shares = [
        0.0 if part in supplied else share for part, share in zip(("", "dev", "test"), [*ratios, 0], strict=False)
    ]
    smallest_share = min(share for share in shares if share)
    units = _units(dataset, usable, cells, dataset.groups if together is None else together, smallest_share)
    rng, group = np.random.default_rng(settings.seed), None if settings.group_trim else settings.group

    def cut(rows: np.ndarray, shares: Sequence[float], turn: int) -> list[np.ndarray]:
        """Parts with the classes in proportion and units whole. A class's first unit goes to the first part."""
        if cells:
            seed, name = 2 * settings.seed + turn, group and match_name(group, list(cells.columns))
            ranks, firsts = _ranks_by_content(dataset, rows, units, draws(dataset, cells, units, name, seed), seed)
        else:
            ranks, firsts = _spread_ranks(dataset, rows, units, rng)
        return _cut_ordered(rows, ranks, shares, least=firsts)

    if dataset.times is None:
        train, dev, test = cut(usable, shares, 0)
    else:
        train, dev, test = _cut_by_time(dataset, usable, shares)
    train_dev = _NONE
    if train_dev_share:
        train, train_dev = cut(train, [1 - train_dev_share, train_dev_share], 1)
    if "dev" in supplied:
        dev = dataset.own_rows + np.flatnonzero(has_label[dataset.own_rows :])
    if not len(dev):
        what = "groups" if settings.group else "distinct times" if settings.time else "distinct rows in each class"
        raise InputError(f"The dev set would be empty: there are too few {what}. Add data, or set data.dev_path.")
    return Split(train, train_dev, dev, test, units)


def subset(dataset: Dataset, split: Split, size: int, seed: int) -> Split:
    """The split with fewer training rows. For one seed, smaller subsets lie within larger ones."""
    ranks, _ = _spread_ranks(dataset, split.train, split.units, np.random.default_rng(seed))
    return replace(split, train=np.sort(split.train[np.argsort(ranks, kind="stable")[:size]]))


def disjoint_subsets(dataset: Dataset, split: Split, count: int, seed: int) -> list[Split]:
    ranks, _ = _spread_ranks(dataset, split.train, split.units, np.random.default_rng(seed))
    return [replace(split, train=part) for part in _cut_ordered(split.train, ranks, [1] * count)]


def folds(dataset: Dataset, split: Split, count: int, seed: int) -> list[Split]:
    """Cross-validation over train and dev. With a time split, each fold is judged on rows later than it trained on."""
    pool = np.unique(np.concatenate([split.train, split.train_dev, split.dev]))
    if dataset.times is not None:
        first, *later = _cut_ordered(pool, _time_ranks(dataset, pool), [count, *[1] * count])
        pairs = [(np.sort(np.concatenate([first, *later[:index]])), dev) for index, dev in enumerate(later)]
    else:
        ranks, _ = _spread_ranks(dataset, pool, split.units, np.random.default_rng(seed))
        pairs = [(np.setdiff1d(pool, dev), dev) for dev in _cut_ordered(pool, ranks, [1] * count)]
    found = [Split(train, _NONE, dev, _NONE, split.units) for train, dev in pairs if len(dev) and len(train)]
    # A fold that trained on more rows than the run does would understate its variance.
    return [subset(dataset, fold, len(split.train), seed) for fold in found]


def with_folds(dataset: Dataset, split: Split, count: int, seed: int) -> Split:
    """Deals train and dev into folds, with units whole and the classes in proportion."""
    pool = np.sort(np.concatenate([split.train, split.train_dev, split.dev]))
    ranks, _ = _spread_ranks(dataset, pool, split.units, np.random.default_rng([seed, 1]))  # not the order of `subset`
    fold = np.full(len(split.units), -1, np.int16)
    for number, rows in enumerate(_cut_ordered(pool, ranks, [1] * count)):
        fold[rows] = number
    return replace(split, fold=fold)


def group_warnings(dataset: Dataset, split: Split) -> list[str]:
    if dataset.groups is None or split.dev[0] >= dataset.own_rows:
        return []
    if (count := len(np.unique(dataset.groups[split.dev]))) >= _FEW_GROUPS:
        return []
    return [
        f"Dev holds only {'one group' if count == 1 else f'{count} groups'}, which says little about how groups "
        "differ: the error on a new one may lie well outside the interval."
    ]


def _auto_shares(rows: int) -> tuple[float, float]:
    """Dev and test: 20% each up to 20,000 rows, 1% at a million, and 0.4% and 0.1% at ten million."""
    sizes = np.log([2e4, 1e6, 1e7])
    dev, test = (math.exp(np.interp(math.log(rows), sizes, np.log([0.2, 0.01, last]))) for last in (0.004, 0.001))
    return round(dev, 3), round(test, 3)


def _units(
    dataset: Dataset, rows: np.ndarray, cells: CellHashes | None, together: np.ndarray | None, smallest_share: float
) -> np.ndarray:
    units = np.arange(len(dataset.y))
    if together is not None:
        _, first, inverse = np.unique(together[rows], return_index=True, return_inverse=True)
        units[rows] = rows[first][inverse]  # named by their first row
    elif cells:
        units[rows] = joined_by_passages(copies(dataset, cells, rows, smallest_share), rows, cells.passages.values())
    return units


def _ranks_of(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _spread_ranks(
    dataset: Dataset, rows: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """A random rank for each row's unit, with every class spread evenly along the ranks; and how many classes lead."""
    _, first, inverse, sizes = np.unique(units[rows], return_index=True, return_inverse=True, return_counts=True)
    strata = _ranks_of(dataset.task.strata(dataset.y[rows][first]))
    chances = rng.random(len(rows))[first]
    return _interleaved(strata, chances, sizes, rng.random(strata.max() + 1))[inverse], strata.max() + 1


def _ranks_by_content(
    dataset: Dataset, rows: np.ndarray, units: np.ndarray, drawn: Draws, seed: int
) -> tuple[np.ndarray, int]:
    """As `_spread_ranks`, with nothing left to the order of the rows."""
    sizes, classes = np.bincount(units[rows]), dataset.task.classes
    present = np.flatnonzero(sizes)  # a unit is named by one of its rows
    strata = dataset.task.strata(drawn.label[present])
    phases = uniform(np.concatenate([text_key(category_key(name)) for name in classes or ("",)]), seed)
    ranks = np.empty(len(sizes), np.intp)
    ranks[present] = _interleaved(strata, drawn.chance[present], sizes[present], phases)
    return ranks[units[rows]], int(np.count_nonzero(np.bincount(strata)))


def _interleaved(strata: np.ndarray, chances: np.ndarray, sizes: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """The units' ranks: in the order of their chances within each class, and each class's first at the front."""
    order = np.argsort(strata + chances)
    strata, sizes = strata[order], sizes[order]
    totals = np.bincount(strata, sizes)
    before = np.cumsum(sizes) - sizes - (np.cumsum(totals) - totals)[strata]
    position = np.where(before == 0, -1, (before + sizes * phases[strata]) / totals[strata])
    ranks = np.empty(len(order), np.intp)
    ranks[order[np.argsort(position, kind="stable")]] = np.arange(len(order))
    return ranks


def _cut_by_time(dataset: Dataset, rows: np.ndarray, shares: Sequence[float]) -> list[np.ndarray]:
    """The shares are of the rows that have a time. The others can only train."""
    assert dataset.times is not None
    ranks = _time_ranks(dataset, rows)
    timeless = (ranks == 0) & np.isnan(dataset.times[rows][ranks == 0]).all()
    first, *later = _cut_ordered(rows[~timeless], _ranks_of(ranks[~timeless]), shares)
    return [np.union1d(first, rows[timeless]), *later]


def _time_ranks(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Rows of one moment share a rank. A group takes the time of its latest row. Rows with no time come first."""
    assert dataset.times is not None
    times = np.nan_to_num(dataset.times[rows], nan=-np.inf)
    if dataset.groups is not None:
        groups = _ranks_of(dataset.groups[rows])
        latest = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(latest, groups, times)
        times = latest[groups]
    return _ranks_of(times)


def _cut_ordered(rows: np.ndarray, ranks: np.ndarray, shares: Sequence[float], least: int = 1) -> list[np.ndarray]:
    """Cut between ranks, near the shares. The first part gets `least` ranks, and the others one if possible."""
    sizes = np.bincount(ranks)
    ideal = np.searchsorted(np.cumsum(sizes) - sizes / 2, np.cumsum(shares) / sum(shares) * len(rows))
    ends: list[int] = []
    for index, share in enumerate(shares):
        start, still_to_fill = ends[-1] if ends else 0, np.count_nonzero(shares[index + 1 :])
        end = max(min(int(ideal[index]), len(sizes) - int(still_to_fill)), start + (1 if ends else least))
        ends.append(min(end, len(sizes)) if share else start)
    part = np.searchsorted(ends, ranks, side="right")
    return [rows[part == index] for index in range(len(shares))]
