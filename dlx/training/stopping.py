"""Early stopping: which epoch to keep, and when to give up."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

EXPLODED = 1000  # times the first loss


@dataclass(frozen=True)
class Stopping:
    patience: int | None = None
    min_delta: float = 0.0
    restore_best: bool = True
    keeps_halves: bool = False  # the weights that each half of dev chose, besides their logits
    last_epoch: int | None = None  # where it is known beforehand


class Figures(NamedTuple):
    """One line of a learning curve. Scores are by the run's metric, and NaN where they were not taken."""

    epoch: int
    cost: float
    train_loss: float
    dev_loss: float
    train_error: float
    dev_error: float
    train_score: float = math.nan
    dev_score: float = math.nan


class Epoch(NamedTuple):
    """A line of history.csv."""

    figures: Figures
    seconds: float


class Measurement(NamedTuple):
    figures: Figures
    watched: list[list[float]]  # what early stopping compares, on dev and on its odd and even half
    logits: np.ndarray  # on the sample of train, and then on dev


@dataclass
class Record:
    """A member's measurements so far, and the weights to keep."""

    status: str = "running"  # finished | stopped | diverged
    history: list[Figures] = field(default_factory=list)
    kept_theta: np.ndarray | None = None
    kept_epoch: int = 0
    kept_logits: np.ndarray | None = None  # on dev
    # Choosing an epoch on dev flatters dev. So each half chooses one too, for the other half to be scored at.
    odd_logits: np.ndarray | None = None  # on all of dev, at the epoch that its odd half chose
    even_logits: np.ndarray | None = None
    odd_theta: np.ndarray | None = None
    even_theta: np.ndarray | None = None
    best: list[list[float]] = field(default_factory=lambda: [[math.inf]] * 3)  # on all of dev, and on each half
    to_beat: float = math.inf
    waited: int = 0

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Record:
        record = cls(**{name: saved[name] for name in vars(cls()) if name in saved})
        record.history = [Figures(*line) for line in record.history]
        return record

    def add(self, measured: Measurement, rule: Stopping, half: np.ndarray, theta: Callable[[], np.ndarray]) -> None:
        figures, logits = measured.figures, measured.logits[-len(half) :]
        exploded = bool(self.history) and not figures.train_loss < EXPLODED * max(1, self.history[0].train_loss)
        self.history.append(figures)
        if exploded:
            self.status = "diverged"
            return

        scores = measured.watched
        improved = [score < best or not rule.restore_best for score, best in zip(scores, self.best, strict=True)]
        self.best = [min(pair) for pair in zip(scores, self.best, strict=True)]
        if not half.any():  # a single dev row has no other half
            improved[1] = improved[2] = improved[0]
        weights = cache(theta)  # one copy serves all that choose this epoch
        if improved[0] or self.kept_theta is None:
            self.kept_theta, self.kept_epoch, self.kept_logits = weights(), figures.epoch, logits
        if improved[1] or self.odd_logits is None:
            self.odd_logits, self.odd_theta = logits, weights() if rule.keeps_halves else None
        if improved[2] or self.even_logits is None:
            self.even_logits, self.even_theta = logits, weights() if rule.keeps_halves else None

        if rule.last_epoch is not None and figures.epoch >= rule.last_epoch:
            self.status = "stopped"
        if scores[0][0] < self.to_beat - rule.min_delta:
            self.to_beat, self.waited = scores[0][0], 0
        else:
            self.waited += 1
            if rule.patience is not None and self.waited >= rule.patience:
                self.status = "stopped"
