"""Making probabilities mean what they say, on dev."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.objectives import ClassOutputs
from .task import Weights

_MOST_LOGITS = 2**20
_LEAST_SLOPE, _MOST_SLOPE = 1 / 100, 20  # of log p, which is 1/temperature
_MOST_SHIFTED_CLASSES = 100
_DOUBTED_MISTAKES = 10
_SHIFT_PRIOR = 0.1  # in rows: keeps the offset of a class that dev lacks finite


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(log p / temperature + offsets). The offsets also undo class weights."""

    temperature: float = 1.0
    offsets: tuple[float, ...] = ()


def fit_calibration(
    objective: ClassOutputs,
    logits: np.ndarray,
    y: np.ndarray,
    weights: Weights = None,
    offsets: tuple[float, ...] = (),
    shifted: bool = False,
) -> Calibration:
    """One temperature, by least log loss. If `shifted`, the offsets are fitted too, starting from those given."""
    step = max(1, len(y) * objective.classes // _MOST_LOGITS)
    log_p, y = objective.log_probabilities(logits[::step].astype(np.float64)).clip(-1e4), y[::step]
    weights = np.ones(len(y)) if weights is None or not weights[::step].any() else weights[::step]
    # As in Platt's method, labels are doubted by one row's worth, so that a perfect dev set does not give certainty.
    doubt = 1 / (len(y) + 2)
    targets = (1 - doubt) * (y[:, None] == np.arange(objective.classes)) + doubt / objective.classes
    loss = _LogLoss(log_p, targets, weights / weights.mean(), np.zeros(objective.classes) + (offsets or 0))
    if shifted and objective.classes <= _MOST_SHIFTED_CLASSES:
        slope, shifts = loss.best_slope_and_shifts()
        return Calibration(1 / slope, tuple((loss.offsets + shifts).tolist()))
    return Calibration(1 / loss.best_slope(), offsets)


def evening_factors(
    objective: ClassOutputs, offsets: tuple[float, ...], folds: Sequence[tuple[np.ndarray, np.ndarray, Weights]]
) -> list[float]:
    """For networks with their own dev logits and classes: factors, averaging 1, after which one temperature suits all.

    A fold with few mistakes says little about its network, whose factor then stays near 1.
    """
    slopes = -np.log([fit_calibration(objective, *fold, offsets).temperature for fold in folds])
    mistakes = np.array([np.sum(objective.decide(logits) != y) for logits, y, _ in folds])
    trust = mistakes / (mistakes + _DOUBTED_MISTAKES)
    return np.exp(trust * (slopes - trust @ slopes / (trust.sum() or 1))).tolist()


class _LogLoss:
    """Of softmax(slope·log p + offsets + shifts). It is convex in the slope and the shifts."""

    def __init__(self, log_p: np.ndarray, targets: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> None:
        self.log_p = np.ascontiguousarray(log_p.T)  # (classes, rows), as NumPy is slow along short rows
        self.weights, self.offsets = weights, offsets
        self.wanted = np.append(np.vecdot(targets, log_p) @ weights, weights @ targets)

    def best_slope(self) -> float:
        """By bisection: the loss falls while the expected log p is under the labels' own."""
        low, high = np.log([_LEAST_SLOPE, _MOST_SLOPE])
        for _ in range(16):
            middle = (low + high) / 2
            _, p = self._at(np.append(np.exp(middle), np.zeros(len(self.offsets))))
            too_steep = (p * self.log_p).sum(axis=0) @ self.weights > self.wanted[0]
            low, high = (low, middle) if too_steep else (middle, high)
        return float(np.exp((low + high) / 2))

    def best_slope_and_shifts(self) -> tuple[float, np.ndarray]:
        """By Newton's method, halving any step that does not help."""
        values = np.append(1.0, np.zeros(len(self.offsets)))
        loss, p = self._at(values)
        for _ in range(20):
            step = self._newton_step(values, p)
            for share in 0.5 ** np.arange(12):
                tried = values - share * step
                tried[0] = np.clip(tried[0], _LEAST_SLOPE, _MOST_SLOPE)
                if (found := self._at(tried))[0] < loss:
                    break
            gained = loss - found[0]
            if gained > 0:
                values, (loss, p) = tried, found
            if not gained > 1e-3:
                break
        return float(values[0]), values[1:]

    def _at(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, less a constant, and the probabilities (classes, rows)."""
        z = values[0] * self.log_p + (self.offsets + values[1:])[:, None]
        top = z.max(axis=0)
        odds = np.exp(z - top)
        total = odds.sum(axis=0)
        loss = (top + np.log(total)) @ self.weights - self.wanted @ values + _SHIFT_PRIOR * values[1:] @ values[1:] / 2
        return float(loss), odds / total

    def _newton_step(self, values: np.ndarray, p: np.ndarray) -> np.ndarray:
        weighted, mean = p * self.weights, (p * self.log_p).sum(axis=0)
        centred = self.log_p - mean
        gradient = np.append(mean @ self.weights, weighted.sum(axis=1) + _SHIFT_PRIOR * values[1:]) - self.wanted
        curvature = np.empty((len(values), len(values)))
        curvature[0, 0] = (weighted * centred**2).sum() + 1e-6
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=1)
        curvature[1:, 1:] = np.diag(weighted.sum(axis=1) + _SHIFT_PRIOR) - weighted @ p.T
        return np.linalg.lstsq(curvature, gradient)[0]
