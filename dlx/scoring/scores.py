"""A trained model's scores on its own rows: metrics.json."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .metric import Z90, Interval, Metric
from .metrics import METRICS


@dataclass(frozen=True)
class Judged:
    """The start of every record that holds scores."""

    task: str
    metric: str  # its name

    @property
    def judged_by(self) -> Metric:
        return METRICS[self.metric]


@dataclass(frozen=True)
class Score:
    error: float
    interval: Interval
    loss: float
    rows: int
    expected_error: float | None = None  # dev only: without the flattery of having chosen the epoch on these rows

    @classmethod
    def of(
        cls, metric: Metric, truth: np.ndarray, predictions: np.ndarray, units: np.ndarray | None, loss: float = 0.0
    ) -> "Score":
        return cls(metric.score(truth, predictions), metric.interval(truth, predictions, units), loss, len(truth))

    @property
    def honest_error(self) -> float:
        return self.error if self.expected_error is None else self.expected_error

    @property
    def standard_error(self) -> float:
        return (self.interval[1] - self.interval[0]) / (2 * Z90)

    def above(self, other: "Score", z: float = Z90) -> bool:
        """Whether this error is higher than another, on other rows, by more than chance."""
        return self.honest_error - other.honest_error > z * math.hypot(self.standard_error, other.standard_error)


@dataclass(frozen=True)
class Baselines:
    """Dev scores to beat."""

    constant: Score  # always the commonest class, or the mean
    linear: Score


@dataclass(frozen=True)
class Scores(Judged):
    FILE: ClassVar[str] = "metrics.json"

    train: Score
    dev: Score
    best_epoch: int
    epochs: int
    stopped_early: bool
    early_stopping: bool  # whether it was on
    baselines: Baselines
    parameters: int
    seconds: float
    train_dev: Score | None = None
    # Train-dev and dev at the last epoch. A shifted dev set can stop training before there is anything to compare.
    at_last_epoch: tuple[Score, Score] | None = None
    dev_shifted: bool = False  # whether any column differs between train and dev
    balanced_accuracy: float | None = None  # on dev

    def parts(self) -> dict[str, Score]:
        parts = {"train": self.train, "train-dev": self.train_dev, "dev": self.dev}
        return {name: score for name, score in parts.items() if score}
