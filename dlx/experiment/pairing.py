"""Two stored runs, set against each other row by row on the dev rows that they share."""

import numpy as np

from ..data.columns import UNSEEN, Column
from ..scoring.bootstrap import Bootstrap, Gain
from ..scoring.metric import Metric
from ..scoring.scores import Scores
from ..store.run import Run
from ..tasks.task import Task
from .shared_dev import shared_dev_rows
from .stored_metric import metric_of

_LEAST_SHARED = 20  # dev rows


class Pairing:
    def __init__(self, first: Run, second: Run) -> None:
        self.first, self.second = _Side(first), _Side(second)
        self.task, base, other = self.first.task, self.first.dev, self.second.dev
        self.same_rows = base.identity == other.identity
        ours, theirs = (np.arange(len(other.y)),) * 2 if self.same_rows else shared_dev_rows(first, second)
        same_label = _renumbered(other.y[theirs], self.second.task, self.task) == base.y[ours]
        agree = same_label & (self.second.task.kind == self.task.kind)
        self.places = ours[agree], theirs[agree]  # in each one's dev
        self.rows = int(agree.sum())

    @property
    def enough_rows(self) -> bool:
        return self.rows >= min(_LEAST_SHARED, len(self.first.dev.y), len(self.second.dev.y))

    def metric(self, judge: Run) -> Metric:
        """That run's, if it has the first's classes."""
        suits = judge.model().task.classes == self.task.classes
        return metric_of(judge if suits else self.first.run, self.task, self.first.dev.y)

    def is_held_out(self, metric: Metric) -> bool:
        """If not, the saved models' figures are compared, which are both a little flattered."""
        return self.first.has_held_out(metric, self.task) and self.second.has_held_out(metric, self.task)

    def gain(self, metric: Metric) -> Gain | None:
        """Of the second over the first. None if the metric cannot score these rows."""
        (ours, theirs), base, held_out = self.places, self.first.dev, self.is_held_out(metric)
        weights = self.second.dev.truth.at(theirs).weights if base.weights is None else base.weights[ours]
        bootstrap = Bootstrap(metric, base.y[ours], base.units[ours], weights)
        before = bootstrap.tally([self.first.predictions(metric, self.task, held_out)[ours]])
        after = bootstrap.tally([self.second.predictions(metric, self.task, held_out)[theirs]])
        return None if np.isnan(before.score) else bootstrap.gains(before, [after])[0]


class _Side:
    def __init__(self, run: Run) -> None:
        self.run, self.dev, self.task = run, run.dev_predictions(), run.dev_model().task

    def has_held_out(self, metric: Metric, wanted: Task) -> bool:
        """Whether the held-out predictions that it stored are of the kind that the metric scores."""
        if metric.scores_decisions:
            return self.run.read(Scores).judged_by.scores_decisions
        return self.task.classes == wanted.classes and metric == metric_of(self.run, wanted, self.dev.y)

    def predictions(self, metric: Metric, wanted: Task, held_out: bool) -> np.ndarray:
        """On dev, as the metric scores them, with the classes numbered as in `wanted`."""
        if metric.scores_decisions:
            decisions = self.dev.held_out_predictions if held_out else self.task.decisions(self.dev.logits)
            return _renumbered(decisions, self.task, wanted)
        if held_out:
            return self.dev.held_out_predictions
        probabilities = np.pad(self.task.probabilities(self.dev.logits), ((0, 0), (0, 1)))
        return metric.of_probabilities(probabilities[:, _renumbered(np.arange(len(wanted.classes)), wanted, self.task)])


def _renumbered(y: np.ndarray, task: Task, other: Task) -> np.ndarray:
    """Each run numbers the classes as its data has them. One that the other lacks comes after its last."""
    if task.classes == other.classes or task.kind != other.kind:
        return y
    numbers = Column.of_target(other).codes_of(task.classes)
    return np.where(numbers == UNSEEN, len(other.classes), numbers)[y]
