"""What other thresholds would give on dev."""

from typing import NamedTuple

import numpy as np

from ..model.model import Model
from ..scoring.ranked import Ranked
from ..scoring.scores import Scores
from ..store.run import DevPredictions

_USUAL = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


class Choice(NamedTuple):
    threshold: float | None  # none for the model's own decisions, if they follow no threshold
    flagged: float  # share of the rows
    precision: float | None
    recall: float
    false_alarms: float  # share of the other rows
    f1: float
    in_use: bool


def ranked_dev(scores: Scores, model: Model, dev: DevPredictions) -> Ranked | None:
    """None unless there is a positive class, with rows of it and of others."""
    if scores.positive is None or not scores.dev_figures:
        return None
    positive = model.task.classes.index(scores.positive)
    return Ranked.of(dev.y == positive, model.task.probabilities(dev.logits)[:, positive], dev.weights)


def own_choice(scores: Scores, model: Model, dev: DevPredictions) -> Choice:
    positive = model.task.classes.index(str(scores.positive))
    ranked = Ranked.of(dev.y == positive, 1.0 * (model.task.decisions(dev.logits) == positive), dev.weights)
    return _choice(ranked, 0.5)._replace(threshold=scores.threshold, in_use=True)


def choices(scores: Scores, model: Model, dev: DevPredictions) -> list[Choice]:
    """From the most rows flagged to the fewest, with the one in use among them."""
    if not (ranked := ranked_dev(scores, model, dev)):
        return []
    chosen = own_choice(scores, model, dev)
    others = {choice.flagged: choice for choice in (_choice(ranked, threshold) for threshold in _USUAL)}
    kept = [choice for flagged, choice in others.items() if 0 < flagged < 1 and choice.threshold != chosen.threshold]
    return sorted([chosen, *kept], key=lambda choice: -choice.flagged)


def _choice(ranked: Ranked, threshold: float) -> Choice:
    if (entry := int(np.count_nonzero(ranked.scores >= threshold)) - 1) < 0:
        return Choice(threshold, 0.0, None, 0.0, 0.0, 0.0, False)
    flagged = (ranked.hits + ranked.alarms)[entry] / (ranked.hits[-1] + ranked.alarms[-1])
    precision, recall = ranked.precision[entry], ranked.recall[entry]
    return Choice(threshold, flagged, precision, recall, ranked.false_alarm_rate[entry], ranked.f1[entry], False)
