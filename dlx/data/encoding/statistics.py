"""What the training rows show, which is all that preprocessing may be fitted on."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...engine.arrays import usable_scale
from ...tasks.task import Task
from ..dataset import Dataset

_QUANTILE_ROWS = 100_000
_INNER_FOLDS, _MANY_ROWS = 8, 20_000


class Moments(NamedTuple):
    """Per column, over the values that are not missing."""

    present: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray


class TrainingRows:
    """Each figure is worked out once, when the first transform asks for it."""

    def __init__(
        self,
        dataset: Dataset,
        rows: np.ndarray,
        units: np.ndarray | None = None,
        task: Task | None = None,
    ) -> None:
        """`units` are the split's, and `task` is fitted to these rows."""
        self.dataset, self.rows, self.inputs, self.task = dataset, rows, dataset.inputs, task or dataset.task
        self._units = rows if units is None else units[rows]
        self._targets: dict[int, np.ndarray] = {}
        self._learnt: dict[Hashable, Any] = {}

    def once[T](self, key: Hashable, learn: Callable[[], T]) -> T:
        """For what is slow to fit, and is the same for every encoder of these rows."""
        if key not in self._learnt:
            self._learnt[key] = learn()
        return self._learnt[key]

    def of_table(self, table: Dataset) -> TrainingRows:
        """The same rows, of a data set that was derived from this one."""
        if table is self.dataset:
            return self
        derived = TrainingRows(table, self.rows, task=self.task)
        derived._units = self._units
        return derived

    @cached_property
    def weights(self) -> np.ndarray:
        """They average 1."""
        weights = self.dataset.weights_of(self.rows)
        return np.ones(len(self.rows)) if weights is None else weights / (weights.mean() or 1)

    @cached_property
    def folds(self) -> list[np.ndarray]:
        """Masks that cut the rows into parts with units whole, for what must be fitted without a row's own target."""
        distinct, unit = np.unique(self._units, return_inverse=True)
        count = min(len(distinct), _INNER_FOLDS if len(unit) < _MANY_ROWS else _INNER_FOLDS // 2)
        fold = np.random.default_rng(0).permutation(len(distinct))[unit] % count
        return [fold == number for number in range(count)]

    def targets(self, most: int) -> np.ndarray:
        """(rows, up to `most`), the labels as standardised columns."""
        if most not in self._targets:
            self._targets[most] = self._standardised_targets(most)
        return self._targets[most]

    def _standardised_targets(self, most: int) -> np.ndarray:
        y = self.dataset.y[self.rows]
        targets = self.task.as_columns(y, most)
        targets = targets - self.weights @ targets / len(y)
        return targets / (np.sqrt(np.mean(self.weights @ targets**2 / len(y))) or 1)

    @cached_property
    def moments(self) -> Moments:
        moments = _column_moments(self.dataset, self.rows)
        if self.dataset.counting(self.rows) is None:
            return moments
        counted = _column_moments(self.dataset, self._sample)
        varies = counted.deviation > 0  # a column that only light rows fill, or vary in, keeps their figures
        mean, deviation = np.where(varies, (counted.mean, counted.deviation), (moments.mean, moments.deviation))
        return moments._replace(mean=mean, deviation=deviation)

    def codes(self, column: int) -> np.ndarray:
        return self.dataset.values[self.rows, column].astype(np.intp)

    def sorted_values(self, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each column that has values in a sample of the rows, with those values in order."""
        for column in columns.tolist():
            values = np.sort(self.dataset.read(self._sample, np.array([column]))[:, 0])
            if known := np.count_nonzero(~np.isnan(values)):
                yield column, values[:known]

    def center_and_scale(self, robust: bool) -> tuple[np.ndarray, np.ndarray]:
        """Per column: the median and the interquartile range, or else the mean and the standard deviation."""
        moments = self.moments
        return self._robust if robust else (moments.mean, usable_scale(moments.deviation, moments.mean))

    def channel_center_and_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of the images' channels."""
        dataset, channels = self.dataset, self.dataset.values.shape[3]
        shift = dataset.values[self.rows[0]].mean(axis=(0, 1), dtype=np.float64)
        sums = np.zeros((2, channels))
        for block in dataset.in_blocks(self.rows):
            planes = np.subtract(dataset.read(block).reshape(-1, channels).T, shift[:, None], order="C")
            sums += planes.sum(axis=1), np.vecdot(planes, planes)
        mean, square = sums / (len(self.rows) * dataset.values[0].size // channels)
        return shift + mean, usable_scale(np.sqrt(np.maximum(0, square - mean**2)), shift)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self.dataset.sample_as_counted(self.rows, _QUANTILE_ROWS)

    @cached_property
    def _robust(self) -> tuple[np.ndarray, np.ndarray]:
        center, scale = (figure.copy() for figure in self.center_and_scale(robust=False))
        half_range = (self.moments.high - self.moments.low) / 2
        for column, ordered in self.sorted_values(self.inputs.positions("number", "date")):
            _, lower, center[column], upper, _ = quantiles(ordered, 4)
            scale[column] = usable_scale(upper - lower or half_range[column], center[column])
        return center, scale


def quantiles(ordered: np.ndarray, parts: int) -> np.ndarray:
    """The edges of this many equally full parts of sorted values."""
    position = np.linspace(0, len(ordered) - 1, parts + 1)
    below, above = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    return below + (above - below) * (position % 1)


def _column_moments(dataset: Dataset, rows: np.ndarray) -> Moments:
    """In one pass, merging the blocks' moments (Chan, Golub and LeVeque), so large offsets cost no precision."""
    count, mean, squares = np.zeros((3, len(dataset.inputs.columns)))
    low, high = np.full((2, len(count)), np.nan)
    for block in dataset.in_blocks(rows):
        values = dataset.read(block)[:, : len(count)]
        low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
        missing, ones = np.isnan(values), np.ones(len(block))
        added = len(block) - missing.sum(axis=0) if missing.any() else np.full(len(count), len(block))
        values[missing] = 0
        block_mean = ones @ values / np.maximum(1, added)
        values -= block_mean
        values[missing] = 0
        share = added / np.maximum(1, count + added)
        squares += ones @ np.square(values, out=values) + (block_mean - mean) ** 2 * count * share
        mean += (block_mean - mean) * share
        count += added
    low, high = np.nan_to_num(low), np.nan_to_num(high)
    return Moments(count, mean.clip(low, high), np.sqrt(squares / np.maximum(1, count)) * (high > low), low, high)
