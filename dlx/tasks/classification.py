"""Predicting one of several classes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..engine.arrays import Graph, Value
from ..engine.objectives import ClassOutputs, SigmoidOutput, SoftmaxOutputs
from ..errors import listing
from .calibration import Calibration, evening_factors, fit_calibration
from .decision_rule import DecisionRule
from .lookups import Lookup
from .task import OutputColumn, Task, Weights

if TYPE_CHECKING:
    from ..config.config import Config

_UNSEEN_COUNT = 1e-3  # for a class that train lacks
_BLOCK_LOGITS = 2**17
_CLEAR_ODDS = 3.0
_RECENTRING_STEPS = 20
_UNCOMMON = 0.25  # share of the rows
_LARGEST_LOOKUP = 10**7


@dataclass(frozen=True)
class Classification(Task):
    kind, noun, label_kind = "classification", "classes", "category"
    error_name, largest_error, squared_loss_name = "error", 1.0, "Brier score"
    counts_mistakes = True

    calibration: Calibration = field(default_factory=Calibration)
    rule: DecisionRule | None = None  # with none, the top logit decides

    # Labels

    @property
    def summary(self) -> str:
        return f"{len(self.classes)} classes"

    def spelled(self, y: np.ndarray) -> OutputColumn:
        return self.classes, y

    def show(self, label: Any) -> str:
        return self.classes[label]

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def as_columns(self, y: np.ndarray, most: int) -> np.ndarray:
        """A column for each class, or for the second of two. Too many get a random code each."""
        if (count := len(self.classes)) <= most:
            return np.eye(count)[y, int(count == 2) :]
        return np.random.default_rng(0).choice([-1.0, 1.0], (count, most))[y]

    def from_columns(self, columns: np.ndarray, y: np.ndarray) -> tuple[str, np.ndarray]:
        """A rare class's error rate would be a constant's."""
        codes = self.as_columns(np.arange(len(self.classes)), max(2, columns.shape[1]))
        if (positive := self.default_positive(y)) is not None and np.mean(y == positive) < _UNCOMMON:
            return "auc", columns[:, 0] * (1 if positive else -1)
        return "error", (columns @ codes.T - np.square(codes).sum(axis=1) / 2).argmax(axis=1)

    def as_number(self, y: np.ndarray) -> np.ndarray:
        return 1.0 * (y == np.bincount(y).argmax())

    def counts(self, y: np.ndarray, weights: Weights = None) -> dict[str, float]:
        return dict(zip(self.classes, self._counts(y, weights).tolist(), strict=True))

    def _counts(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return np.bincount(y + 1, weights, len(self.classes) + 1)[1:]  # less the rows with no label

    # Settings

    def default_metric(self, config: Config) -> str:
        return "balanced_error" if config.training.class_weight == "balanced" else "error"

    def default_loss(self, config: Config) -> str:
        return "cross_entropy"

    def default_positive(self, y: np.ndarray, weights: Weights = None) -> int | None:
        """The rarer of two."""
        if len(self.classes) != 2:
            return None
        first, second = np.bincount(y + 1, weights, 3)[1:3]
        return int(second <= first)

    @classmethod
    def settings_in_use(cls, config: Config) -> list[str]:
        used = {
            "metric.positive": config.metric.positive is not None,
            "metric.threshold": config.metric.threshold != "auto",
            "model.loss": config.model.loss == "cross_entropy",
            "training.class_weight": config.training.class_weight is not None,
            "regularizer.label_smoothing": config.regularizer.label_smoothing > 0,
        }
        return [key for key in used if used[key]]

    def suggested_settings(self, config: Config, y: np.ndarray) -> dict[str, tuple[Any, str]]:
        by_error = config.metric.name in ("auto", "error")
        return {
            "regularizer.label_smoothing": (0.05, "probabilities are calibrated on dev afterwards"),
            "early_stopping.monitor": ("calibrated_loss" if by_error else "auto", ""),
        }

    def remedies(self, config: Config, metric: str, y: np.ndarray) -> Iterator[tuple[dict[str, Any], float]]:
        counts = np.bincount(y)
        if config.training.class_weight:
            yield {"training.class_weight": None, "metric.name": metric}, 0.7
        elif metric != "error" and counts.max() > 3 * counts[counts > 0].min():
            yield {"training.class_weight": "balanced", "metric.name": metric}, 0.7

    def split_warnings(self, y: np.ndarray, trained: np.ndarray) -> list[str]:
        in_all, in_train = self._counts(y), self._counts(trained)
        cases = {
            "Classes with only one row train on it, and cannot be checked": (in_all == 1) & (in_train == 1),
            "Classes with no training rows cannot be learnt": (in_all > 0) & (in_train == 0),
        }
        return [f"{text}: {listing(map(self.show, np.flatnonzero(hit)))}." for text, hit in cases.items() if hit.any()]

    # Training

    def learnt_by(self, loss: str, class_weights: np.ndarray | None) -> Self:
        offsets = () if class_weights is None else tuple((-np.log(class_weights)).tolist())
        return replace(self, loss=loss, calibration=Calibration(offsets=offsets))

    @cached_property
    def objective(self) -> ClassOutputs:
        return (SigmoidOutput if len(self.classes) == 2 else SoftmaxOutputs)(self.loss, len(self.classes))

    def encode(self, y: np.ndarray, dtype: str = "float64") -> np.ndarray:
        return y.astype(np.intp)

    def constant_logits(self, encoded: np.ndarray, weights: Weights, metric: str) -> np.ndarray:
        counts = self._counts(encoded, None if weights is None else weights / weights.mean()) + _UNSEEN_COUNT
        return self.objective.logits_of(np.log(counts))

    def scarcest_rows(self, y: np.ndarray, positive: int | None) -> float:
        counts = self._counts(y)
        return counts[counts > 0].min() if positive is None else min(counts[positive], len(y) - counts[positive])

    # Calibrating

    @property
    def sharpenings(self) -> tuple[float, ...]:
        return 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8

    def sharpening(self, logits: np.ndarray, y: np.ndarray, weights: Weights) -> float:
        return 1 / fit_calibration(self.objective, logits, y, weights).temperature

    def evening_factors(self, folds: Sequence[tuple[np.ndarray, np.ndarray, Weights]]) -> list[float]:
        return evening_factors(self.objective, self.calibration.offsets, folds)

    def calibrated(self, logits: np.ndarray, y: np.ndarray, weights: Weights, shifted: bool) -> Self:
        calibration = fit_calibration(self.objective, logits, y, weights, self.calibration.offsets, shifted)
        return replace(self, calibration=calibration)

    def recentred(self, logits: np.ndarray, y: np.ndarray, weights: Weights, shifted: bool) -> Self:
        if not shifted:
            return self
        counts = self._counts(y, None if weights is None else weights / weights.mean()) + 0.5
        task = self
        for _ in range(_RECENTRING_STEPS):
            means = np.average(task.probabilities(logits), axis=0, weights=weights)
            offsets = np.log(counts / counts.sum() / np.maximum(means, 1e-12)) + (task.calibration.offsets or 0)
            task = replace(task, calibration=replace(task.calibration, offsets=tuple(offsets.tolist())))
        return task

    def no_surer_than(self, other: Self) -> Self:
        temperature = max(self.calibration.temperature, other.calibration.temperature)
        return replace(self, calibration=replace(self.calibration, temperature=temperature))

    def deciding_by(self, rule: DecisionRule) -> Self:
        return replace(self, rule=rule)

    @property
    def uncalibrated(self) -> Self:
        return replace(self, calibration=Calibration())

    # Predicting

    def decisions(self, logits: np.ndarray) -> np.ndarray:
        if self.rule:
            return self.rule.merits(self.probabilities(logits), len(self.classes)).argmax(axis=1)
        return self.objective.decide(logits)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        objective = self.objective
        scores = objective.log_probabilities(logits.astype(np.float64)) / self.calibration.temperature
        scores += self.calibration.offsets or 0
        return np.exp(objective.log_probabilities(objective.logits_of(scores)))

    def beliefs(self, logits: np.ndarray) -> np.ndarray:
        return self.probabilities(logits)

    @cached_property
    def class_labels(self) -> np.ndarray:
        """Integers, floats or booleans if that is exactly what they spell, and otherwise text."""
        if set(self.classes) == {"False", "True"}:
            return np.array([name == "True" for name in self.classes])
        for number in (int, float):
            with suppress(ValueError):
                if all(str(number(name)) == name for name in self.classes):
                    return np.array([number(name) for name in self.classes])
        return np.array(self.classes, object)

    def labels(self, logits: np.ndarray) -> np.ndarray:
        return self.class_labels[self.decisions(logits)]

    def results(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": self.labels(logits), "probabilities": self.probabilities(logits)}

    def columns(self, logits: np.ndarray) -> dict[str, OutputColumn]:
        by_class = zip(self.classes, self.probabilities(logits).astype(logits.dtype).T, strict=True)
        return {"prediction": self.spelled(self.decisions(logits))} | {f"probability_{name}": p for name, p in by_class}

    def to_onnx(self, graph: Graph, members: Sequence[Value], weights: np.ndarray) -> None:
        count, calibration = len(self.classes), self.calibration
        each = [graph("LogSoftmax", z * [0, 1] if count == 2 else z, axis=1) for z in members]
        log_p = graph("ReduceLogSumExp", graph.stack(each) + np.log(weights)[:, None, None], axes=[0], keepdims=0)
        probabilities = graph("Softmax", log_p / calibration.temperature + (calibration.offsets or 0.0), axis=1)
        decided = graph("ArgMax", self.rule.merits(probabilities, count) if self.rule else log_p, axis=1, keepdims=0)
        graph.output("prediction", graph("Gather", np.array(self.classes, object), decided, dtype=object))
        graph.output("probabilities", probabilities, count)

    # Explaining

    def belief_name(self, column: int) -> str:
        return f"probability of {self.classes[column]!r}"

    def show_belief(self, belief: float) -> str:
        return f"{belief:.1%}"

    def misses(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Two classes are scored on one of their probabilities, as is usual."""
        misses = beliefs - (y[:, None] == np.arange(len(self.classes)))
        return misses[..., 1:] if len(self.classes) == 2 else misses

    def mistake_sizes(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The probability that it gave to the wrong class."""
        sizes, decided = np.zeros(len(y)), self.decisions(logits)
        wrong = np.flatnonzero(decided != y)
        for rows in np.array_split(wrong, 1 + len(wrong) * len(self.classes) // _BLOCK_LOGITS):
            sizes[rows] = self.probabilities(logits[rows])[np.arange(len(rows)), decided[rows]]
        return sizes

    def doubts(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How much more a row looks like another class than like its own.

        A rare class is unlikely even for most of its own rows, so each probability is set against its class's share.
        """
        rows, likeliest = np.arange(len(y)), beliefs.argmax(axis=1)
        of_label, of_likeliest, counts = beliefs[rows, y], beliefs[rows, likeliest], np.maximum(1, self._counts(y))
        odds = (of_likeliest / counts[likeliest]) / np.maximum(of_label / counts[y], 1e-300)
        # Wrong labels blur the probabilities themselves, so it is enough to look as that class's rows typically do.
        typical = np.ones(len(counts))
        for label in np.unique(likeliest[np.isin(likeliest, y)]):
            typical[label] = np.median(beliefs[y == label, label])
        return odds * ((likeliest != y) & ((odds > _CLEAR_ODDS) | ((odds > 1) & (of_likeliest >= typical[likeliest]))))

    def doubt_columns(self, beliefs: np.ndarray, y: np.ndarray) -> dict[str, OutputColumn]:
        of_label = beliefs[np.arange(len(y)), y].round(6)
        return {"prediction": self.spelled(beliefs.argmax(axis=1)), "label_probability": of_label}

    def error_left(self, cells: np.ndarray, ordered: bool, y: np.ndarray) -> float:
        lookup, count = Lookup.of(cells, ordered, y), len(self.classes)
        if lookup.entries * count > _LARGEST_LOOKUP:
            return 1.0
        prior = self._counts(lookup.fitting_y) / (len(lookup.fitting_y) + 1)
        table = np.bincount(lookup.fitting * count + lookup.fitting_y, minlength=lookup.entries * count)
        guesses = (table.reshape(-1, count) + prior).argmax(axis=1)[lookup.judged]
        by_constant = np.sum(lookup.judged_y != prior.argmax())
        return float(np.sum(lookup.judged_y != guesses) / by_constant) if by_constant >= 5 else 1.0

    # Saving

    def described(self) -> dict[str, Any]:
        target = {"name": self.target, "classes": self.classes}
        rule = asdict(self.rule) if self.rule else None
        return {"target": target, "loss": self.loss, "calibration": asdict(self.calibration), "rule": rule}

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self:
        target, rule = described["target"], DecisionRule(**described["rule"]) if described["rule"] else None
        return cls(target["name"], target["classes"], described["loss"], Calibration(**described["calibration"]), rule)
