"""What every metric offers. The metrics themselves are in `metrics`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..tasks.decision_rule import DecisionRule
from ..tasks.regression import four_digits
from ..tasks.task import Task, Weights
from .intervals import Interval, effective_rows, skewed_interval, variance_of, wilson_interval


class Estimate(NamedTuple):
    """A score, and how far each row moves it: drawing row i c times, in place of once, adds (c − 1)·influence[i]."""

    score: float  # NaN if these rows cannot be scored
    influence: np.ndarray


@dataclass(frozen=True)
class Metric(ABC):
    """`truth` is each row's class number or value, and `predictions` are what `decide` gives."""

    name: ClassVar[str]  # in files
    label: ClassVar[str]  # in sentences
    task: ClassVar[str]  # classification | regression
    higher_is_better: ClassVar[bool] = False  # then the best score is 1
    is_rate: ClassVar[bool] = False  # a share of rows, shown as a percentage
    scores_decisions: ClassVar[bool] = True  # rather than probabilities
    needs: ClassVar[str] = "rows both of its positive class and of others"  # where it cannot score some
    lowest: ClassVar[float] = 0.0
    watches_one_class: ClassVar[bool] = False  # and so depends on how many rows that class has

    positive: int | None = None  # the class that matters
    threshold: float | None = None  # the user's own, for that class's probability

    @abstractmethod
    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate: ...

    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> float:
        return self.estimate(truth, predictions, weights).score

    def interval(
        self, truth: np.ndarray, predictions: np.ndarray, units: np.ndarray | None = None, weights: Weights = None
    ) -> Interval:
        """90%. Rows that share a unit count as fewer than their number."""
        score, influence = self.estimate(truth, predictions, weights)
        if self.is_rate or self.higher_is_better:
            rows = effective_rows(truth, weights, self.counted(truth, predictions))
            return wilson_interval(score, variance_of(influence, units), rows)
        return skewed_interval(score, variance_of(influence, units))

    def counted(self, truth: np.ndarray, predictions: np.ndarray) -> Any:
        """An index of the rows that the score is a share of."""
        return truth == self.positive if self.watches_one_class and self.positive is not None else ...

    # Deciding

    def decide(self, task: Task, logits: np.ndarray) -> np.ndarray:
        """The predictions that it scores, and all that a trial need keep."""
        return task.decisions(logits) if self.scores_decisions else self.of_probabilities(task.probabilities(logits))

    def of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """What it needs of them, if they are what it scores."""
        return probabilities

    @property
    def reads_probabilities(self) -> bool:
        """If not, the prediction is the network's own: the class with the top logit, or its number."""
        return True

    def with_rule(self, task: Task, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> Task:
        """A calibrated task, deciding as is best for this metric on these rows."""
        if not self.reads_probabilities:
            return task
        if self.threshold is not None:
            return task.deciding_by(DecisionRule(self.positive, self.threshold))
        return task.deciding_by(self.best_rule(task.probabilities(logits), truth, weights))

    def best_rule(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> DecisionRule:
        return DecisionRule()

    def watched(self, task: Task, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> float:
        """The score of a network that is still training, and so is not calibrated yet."""
        return self.score(truth, self.decide(self.with_rule(task, logits, truth, weights), logits), weights)

    # Comparing

    def gain(self, before: Any, after: Any) -> Any:
        """Positive is better."""
        return after - before if self.higher_is_better else before - after

    def shortfall(self, score: Any) -> Any:
        """How far a score is from a perfect one. Lower is better, whatever the metric."""
        return 1 - score if self.higher_is_better else score

    def from_shortfall(self, shortfall: Any) -> Any:
        return self.shortfall(shortfall)

    def worthwhile(self, score: float) -> float:
        """δ: the least gain worth acting on."""
        room = self.shortfall(score)
        if self.is_rate:
            return max(0.005, 0.05 * room)
        # With a rare class a score may be near 0, and a share of what it lacks would then be most of it.
        return max(0.002, min(0.03 * room, 0.05 * score)) if self.higher_is_better else 0.025 * room

    def clipped(self, low: float, high: float) -> Interval:
        return max(self.lowest, low), min(1.0, high) if self.is_rate or self.higher_is_better else high

    # Showing

    @property
    def title(self) -> str:
        return self.label[0].upper() + self.label[1:]

    @property
    def gain_unit(self) -> str:
        return "points" if self.is_rate else self.label

    def show(self, score: float) -> str:
        if self.is_rate:
            return f"{score:.2%}" if 0 < score < 0.01 else f"{score:.1%}"
        if self.higher_is_better:
            return f"{score:.4f}" if 0.999 < score < 1 else f"{score:.3f}"
        return four_digits(score)

    def show_gain(self, gain: float, beside: float | None = None) -> str:
        return self.show_size(gain, beside) + " points" * self.is_rate

    def show_size(self, gain: float, beside: float | None = None) -> str:
        return self.show_signed(gain, beside).removeprefix("+")

    def show_interval(self, interval: Interval) -> str:
        return f"{self.show(interval[0])} to {self.show(interval[1])}"

    def show_signed(self, gain: float, beside: float | None = None) -> str:
        """For tables, whose heading gives the unit. It has as many decimals as the score that it stands `beside`."""
        if self.is_rate:
            return f"{100 * gain:+z.1f}"
        if self.higher_is_better:
            return f"{gain:+z.3f}"
        if beside and 1e-4 <= beside < 1e9 and abs(gain) < 1e9:
            return f"{gain:+z,.{max(0, 3 - math.floor(math.log10(beside)))}f}"
        return f"{gain:+,.0f}" if 100 <= abs(gain) < 1e9 else f"{gain:+.3g}"


class MeanMetric(Metric):
    """The mean of each row's error, or a root of that mean."""

    root: ClassVar[int] = 1

    @abstractmethod
    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """As float64."""

    def from_mean(self, mean: Any) -> Any:
        return mean if self.root == 1 else mean ** (1 / self.root)

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        mean, influence = ratio(self.row_errors(truth, predictions), np.ones(len(truth)), weights)
        score = float(self.from_mean(mean))
        return Estimate(score, influence * (score / (self.root * mean) if mean else 0.0))


def ratio(above: np.ndarray, below: np.ndarray, weights: Weights) -> Estimate:
    """Σ above / Σ below over the rows, or 0 if there is nothing below."""
    if weights is not None:
        above, below = above * weights, below * weights
    if not (total := float(below.sum())):
        return Estimate(0.0, np.zeros(len(above)))
    score = float(above.sum()) / total
    return Estimate(score, (above - score * below) / total)
