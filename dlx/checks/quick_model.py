"""A model that sizes a leak in a few hundredths of a second: kernel ridge regression on a sample of the rows.

Like a network, it learns trends and remembers rows, and it does not extrapolate in time. With A = (K + λI)⁻¹, the
misses on any rows B, had they been held out, are (A_BB)⁻¹ (A·y)_B. So one inverse scores every way to split them.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.columns import UNSEEN
from ..data.dataset import Dataset, sample
from ..data.encoding.fitting import encoded_rows, fit_encoder, unseasonal_inputs
from ..data.encoding.statistics import TrainingRows
from ..experiment.experiment import Experiment
from ..scoring.intervals import variance_of
from ..scoring.metrics import METRICS

ROWS = 1000
_MOST_OUTPUTS = 32
_NOISE = 0.15  # λ, as a share of the target's variance
_LEAST_EVIDENCE, _GLARING = 3.0, 1.5  # standard errors; and a ratio that needs only half as many
_MEMORY = 0.15  # of the whole span of time


class Comparison(NamedTuple):
    """The same rows, scored as a random split would score them and with the leak closed."""

    label: str  # the metric's
    at_random: str
    closed: str
    ratio: float  # of the root mean squared misses
    evidence: float  # that the difference is not luck, in standard errors

    def is_clear(self, least_ratio: float) -> bool:
        least_evidence = _LEAST_EVIDENCE / 2 if self.ratio > _GLARING else _LEAST_EVIDENCE
        return self.ratio > least_ratio and self.evidence > least_evidence and self.at_random != self.closed


class QuickModel:
    def __init__(
        self, experiment: Experiment, rows: np.ndarray, without: Collection[str], times: np.ndarray | None = None
    ) -> None:
        """It has no use of the columns in `without` and data.drop. It knows which rows are close in their `times`."""
        whole = experiment.dataset
        self.task, self.y, self.weights = whole.task, whole.y[rows], whole.weights_of(rows)
        training = TrainingRows(_only(whole, rows), np.arange(len(rows)))
        labels = self.task.as_columns(self.y, _MOST_OUTPUTS)
        self._mean, self.targets = labels.mean(axis=0), labels - labels.mean(axis=0)
        kernel = _kernel(self._inputs(experiment, training, without), times)
        self._inverse = np.linalg.inv(kernel + _NOISE * np.eye(len(rows)))
        self._coefficients = self._inverse @ self.targets

    def held_out(self, held: np.ndarray) -> np.ndarray:
        """Its predictions (held rows, outputs) for the rows of this mask, when it is fitted to all the others."""
        return self.targets[held] - np.linalg.solve(self._inverse[np.ix_(held, held)], self._coefficients[held])

    def out_of_fold(self, units: np.ndarray, folds: int = 5) -> np.ndarray:
        """Its predictions for every row, with the units dealt into folds."""
        distinct, unit = np.unique(units, return_inverse=True)
        fold = np.random.default_rng(0).permutation(len(distinct))[unit] % folds
        predictions = np.empty(self.targets.shape)
        for number in np.unique(fold):
            predictions[fold == number] = self.held_out(fold == number)
        return predictions

    def tempered(self, predictions: np.ndarray, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Shrunk as far as is best for these rows, much as early stopping would."""
        slope = np.vdot(predictions, self.targets[places]) / (np.vdot(predictions, predictions) or 1)
        return predictions * np.clip(slope, 0, 1)

    def losses(self, predictions: np.ndarray, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.square(predictions - self.targets[places]).sum(axis=1)

    def comparison(
        self, at_random: np.ndarray, closed: np.ndarray, units: np.ndarray, places: np.ndarray | slice = slice(None)
    ) -> Comparison:
        """The predictions and the units are of the rows at these places."""
        y, weights = self.y[places], None if self.weights is None else self.weights[places]
        figures = []
        for predictions in (at_random, closed):
            name, scored = self.task.from_columns(predictions + self._mean, self.y)
            metric = replace(METRICS[name], positive=self.task.default_positive(self.y))
            figures.append(metric.show(metric.score(y, scored, weights)))
        before, after = (self.losses(each, places) for each in (at_random, closed))
        ratio = np.sqrt(np.average(after, weights=weights) / (np.average(before, weights=weights) or 1e-300))
        excess = (after - before) / (after + before + 1e-300)  # so that a few rows with large targets do not decide
        evidence = excess.sum() / (np.sqrt(variance_of(excess - excess.mean(), units)) or 1)
        return Comparison(metric.label, figures[0], figures[1], float(ratio), float(evidence))

    def _inputs(self, experiment: Experiment, training: TrainingRows, without: Collection[str]) -> np.ndarray:
        """Each is scaled by how much it says alone, so that many idle ones do not drown a few that matter."""
        plain = {"normalize": "robust", "bins": 0, "max_levels": 30, "target_statistics": False}
        encoder = fit_encoder(training, experiment.config.data.model_copy(update=plain))
        unused = {*without, *experiment.config.data.drop}
        left_out = [index for index, column in enumerate(training.inputs.columns) if column.name in unused]
        x = encoded_rows(training, encoder)[:, ~unseasonal_inputs(encoder, left_out)]
        x -= x.mean(axis=0)
        covariances = np.linalg.norm(x.T @ self.targets, axis=1) / len(x)
        correlations = covariances / (x.std(axis=0) * np.sqrt(self.targets.var(axis=0).sum()) + 1e-12)
        return x * np.sqrt(correlations + 0.05).astype(np.float32)


def whole_levels(codes: np.ndarray, rows_each: float) -> np.ndarray:
    """The places of so few levels that a sample of ROWS of them holds about `rows_each` of each, or all."""
    levels = np.flatnonzero(np.bincount(codes))
    wanted = int(ROWS / min(len(codes) / len(levels), rows_each))
    return np.flatnonzero(np.isin(codes, sample(levels, wanted)))


def _only(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """These rows, and just their levels: a column of IDs has far more, which would all be looked up."""
    values, columns = dataset.read(rows), list(dataset.inputs.columns)
    for index in dataset.inputs.positions("category"):
        known, levels = values[:, index] != UNSEEN, columns[index].levels
        used, values[known, index] = np.unique(values[known, index].astype(np.intp), return_inverse=True)
        columns[index] = replace(columns[index], levels=tuple(levels[code] for code in used))
    inputs = replace(dataset.inputs, columns=tuple(columns))
    return replace(dataset, inputs=inputs, values=values, y=dataset.y[rows], offsets=None, weights=None)


def _kernel(x: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    products = x @ x.T
    products /= products.diagonal().mean() or 1
    lengths = products.diagonal()
    likeness = np.exp(-np.sqrt(np.maximum(0, lengths[:, None] + lengths - 2 * products)))
    kernel = 1 + products / 2 + likeness / 2
    if times is None:
        return kernel
    ages = (np.searchsorted(np.sort(times), times) / len(times)).astype(np.float32)
    return kernel + np.exp(-np.abs(ages[:, None] - ages) / _MEMORY) * (0.2 + likeness / 2)
