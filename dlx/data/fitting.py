"""Fitting the preprocessing, on the training rows alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..config.schema import Data
from .columns import Column, Inputs
from .dataset import Dataset, sample
from .encoding import PERIODS, Encoder, ImageEncoder, TableEncoder
from .target import Target

_QUANTILE_ROWS = 100_000


class Moments(NamedTuple):
    """Per column, over the values that are not missing."""

    present: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray


def fit_target(dataset: Dataset, rows: np.ndarray) -> Target:
    if dataset.target.classes:
        return dataset.target
    y = dataset.y[rows]
    return replace(dataset.target, center=float(y.mean()), scale=float(_usable_scale(y.std(), y.mean())))


def fit_encoder(dataset: Dataset, rows: np.ndarray, settings: Data) -> Encoder:
    return _fit_images(dataset, rows, settings) if dataset.inputs.image else _fit_table(dataset, rows, settings)


def _fit_images(dataset: Dataset, rows: np.ndarray, settings: Data) -> ImageEncoder:
    channels = dataset.values.shape[3]
    if settings.normalize == "none":
        return ImageEncoder(dataset.inputs, np.zeros(channels), np.ones(channels))
    shift = dataset.values[rows[0]].mean(axis=(0, 1), dtype=np.float64)
    sums = np.zeros((2, channels))
    for block in dataset.in_blocks(rows):
        planes = np.subtract(dataset.read(block).reshape(-1, channels).T, shift[:, None], order="C")
        sums += planes.sum(axis=1), np.vecdot(planes, planes)
    mean, square = sums / (len(rows) * dataset.values[0].size // channels)
    return ImageEncoder(dataset.inputs, shift + mean, _usable_scale(np.sqrt(np.maximum(0, square - mean**2)), shift))


def _fit_table(dataset: Dataset, rows: np.ndarray, settings: Data) -> TableEncoder:
    columns = list(dataset.inputs.columns)
    is_category = np.array([column.kind == "category" for column in columns])
    numeric, categorical = np.flatnonzero(~is_category), np.flatnonzero(is_category)
    pooled = np.zeros(len(categorical), bool)
    for slot, index in enumerate(categorical):
        columns[index], pooled[slot] = _fit_levels(columns[index], dataset.values[rows, index], settings.max_levels)

    moments = Moments(*(figure[numeric] for figure in column_moments(dataset, rows)))
    center, scale = moments.mean.copy(), _usable_scale(moments.deviation, moments.mean)
    quantile_rows, bins = sample(rows, _QUANTILE_ROWS), [np.zeros((4, 0))]
    for slot, index in enumerate(numeric if settings.normalize == "robust" or settings.bins else ()):
        values = np.sort(dataset.read(quantile_rows, np.array([index]))[:, 0])
        known = values[: np.count_nonzero(~np.isnan(values))]
        if settings.normalize == "robust" and len(known):
            lower, center[slot], upper = _quantiles(known, 4)[1:4]
            scale[slot] = _usable_scale(upper - lower or (moments.high[slot] - moments.low[slot]) / 2, center[slot])
        if settings.bins and len(known):
            bins.append(_fit_bins(slot, known, settings.bins))
    bin_of, *bin_shapes = np.hstack(bins)

    spans = moments.high - moments.low
    dates = [slot for slot, index in enumerate(numeric) if columns[index].kind == "date"]
    waves = [
        (slot, period, phase)
        for slot in dates
        for period in PERIODS.values()
        if spans[slot] >= 0.9 * period and np.nanstd(dataset.read(quantile_rows, numeric[[slot]]) % period) > 300
        for phase in (0, 0.25)
    ]
    wave_of, *wave_shapes = np.array(waves).reshape(-1, 3).T

    impute = center
    if settings.normalize == "none":
        as_is = ~np.isin(np.arange(len(numeric)), dates)  # seconds since 1970 are never what a user means by raw
        center, scale = np.where(as_is, 0, center), np.where(as_is, 1, scale)
    return TableEncoder(
        Inputs(tuple(columns)),
        numeric,
        impute,
        center,
        scale,
        settings.normalize == "robust",
        np.flatnonzero(moments.present < len(rows)),
        bin_of.astype(np.intp),
        bin_shapes[0],
        bin_shapes[1],
        bin_shapes[2],
        wave_of.astype(np.intp),
        wave_shapes[0],
        wave_shapes[1],
        categorical,
        pooled,
    )


def column_moments(dataset: Dataset, rows: np.ndarray) -> Moments:
    """In one pass, merging the blocks' moments (Chan, Golub and LeVeque), so large offsets cost no precision."""
    count, mean, squares = np.zeros((3, dataset.values.shape[1]))
    low, high = np.full((2, len(count)), np.nan)
    for block in dataset.in_blocks(rows):
        values = dataset.read(block)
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


def _usable_scale(scale: np.ndarray | float, center: np.ndarray | float) -> np.ndarray:
    """A constant, or one that differs only by rounding, keeps scale 1."""
    return np.where(scale > 1e-14 * np.abs(center), scale, 1.0)


def _fit_levels(column: Column, codes: np.ndarray, most: int) -> tuple[Column, bool]:
    """The commonest levels, ties going to the one that train shows first; and whether any others are pooled."""
    seen, first, counts = np.unique(codes[codes >= 0].astype(np.intp), return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))
    if len(order) > most:
        order = order[counts[order] > 1][:most]
    return replace(column, levels=tuple(column.levels[code] for code in seen[order])), len(order) < len(seen)


def _quantiles(ordered: np.ndarray, parts: int) -> np.ndarray:
    position = np.linspace(0, len(ordered) - 1, parts + 1)
    below, above = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    return below + (above - below) * (position % 1)


def _fit_bins(slot: int, ordered: np.ndarray, count: int) -> np.ndarray:
    """Rows of: the column's slot, and each bin's low edge, width and mean fill."""
    edges = np.unique(_quantiles(ordered, count))
    if len(edges) <= count // 2:  # mostly one value, often zero
        distinct = np.unique(ordered)
        edges = distinct if len(distinct) <= count else np.unique(_quantiles(distinct, count))
    if len(edges) <= 2:
        return np.zeros((4, 0))
    low, width = edges[:-1], np.diff(edges)
    evenly = ordered[:: max(1, len(ordered) // 2000), None]
    return np.stack([np.full(len(low), slot), low, width, ((evenly - low) / width).clip(0, 1).mean(axis=0)])
