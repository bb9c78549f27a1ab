"""Metrics of probabilities. They have no decision of their own, so the prediction stays the likeliest class."""

import math
from abc import abstractmethod

import numpy as np

from ...tasks.task import Task, Weights
from ..metric import Estimate, MeanMetric, Metric
from ..ranked import Ranked

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class LogLoss(MeanMetric):
    name, label, task = "log_loss", "log loss", "classification"
    scores_decisions = False

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        known = truth < predictions.shape[1]
        of_label = known * predictions[np.arange(len(truth)), truth * known]
        return -np.log(np.maximum(of_label, _LEAST_PROBABILITY))


class RankingMetric(Metric):
    """How well the positive class's rows are ranked above the rest. With no such class, the mean over all classes."""

    task = "classification"
    higher_is_better = watches_one_class = True
    scores_decisions = False

    @abstractmethod
    def of_class(self, in_class: np.ndarray, ranked: Ranked) -> Estimate:
        """With each row's influence per unit of its weight."""

    def of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities if self.positive is None else probabilities[:, self.positive].copy()

    def watched(self, task: Task, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> float:
        if logits.shape[1] == 1 and self.positive is not None:  # one logit ranks the rows as its probability does
            return self.score(truth, logits[:, 0] if self.positive else -logits[:, 0], weights)
        return self.score(truth, self.decide(task, logits), weights)

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        columns = {self.positive: predictions} if predictions.ndim == 1 else dict(enumerate(predictions.T))
        totals = np.bincount(truth, weights)
        judged = [label for label in np.flatnonzero(totals).tolist() if label in columns]
        if not judged or np.count_nonzero(totals) < 2:
            return Estimate(math.nan, np.zeros(len(truth)))
        score, influence = 0.0, np.zeros(len(truth))
        for label in judged:
            in_class = truth == label
            part = self.of_class(in_class, Ranked.of(in_class, columns[label], weights))
            score, influence = score + part.score, influence + part.influence
        return Estimate(min(1.0, score / len(judged)), influence * (1.0 if weights is None else weights) / len(judged))


class Auc(RankingMetric):
    """The area under the ROC curve: the chance that a row of the class scores above another, with a tie as half."""

    name, label = "auc", "AUC"

    def of_class(self, in_class: np.ndarray, ranked: Ranked) -> Estimate:
        recall, false_alarms = (np.concatenate([[0], rate]) for rate in (ranked.recall, ranked.false_alarm_rate))
        beaten_by = (recall[:-1] + recall[1:]) / 2  # the share of the class that is above another row
        beats = 1 - (false_alarms[:-1] + false_alarms[1:]) / 2
        area = float(np.diff(false_alarms) @ beaten_by)
        of_own, of_other = (beats - area) / ranked.hits[-1], (beaten_by - area) / ranked.alarms[-1]
        return Estimate(area, np.where(in_class, of_own[ranked.place], of_other[ranked.place]))


class AveragePrecision(RankingMetric):
    """The mean, over the rows of the class, of the precision among the rows that score at least as high."""

    name, label = "average_precision", "average precision"

    def of_class(self, in_class: np.ndarray, ranked: Ranked) -> Estimate:
        precision, shares = ranked.precision, np.diff(ranked.recall, prepend=0)
        mean = float(shares @ precision)
        # A row also raises, or lowers, the precision at each score below its own.
        pull = np.divide(shares, ranked.hits + ranked.alarms, out=np.zeros(len(shares)), where=shares > 0)
        raised, lowered = (np.cumsum((pull * room)[::-1])[::-1] for room in (1 - precision, precision))
        of_own = (precision - mean) / ranked.hits[-1] + raised
        return Estimate(mean, np.where(in_class, of_own[ranked.place], -lowered[ranked.place]))
