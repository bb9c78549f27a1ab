"""A trained model's scores on its own rows: metrics.json."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..data.dataset import Dataset
from ..tasks.task import Task, Weights
from .intervals import Z90, Interval, variance_of
from .luck import shared_luck
from .metric import Metric
from .metrics import METRICS, error_metric

_CLEAR_SIGNAL = 2.33  # which chance reaches once in a hundred


@dataclass(frozen=True)
class Judged:
    """The start of every record that holds scores."""

    task: str
    metric: str  # its name

    @property
    def judged_by(self) -> Metric:
        """For comparing and showing scores. It lacks the config's positive class and costs."""
        return METRICS[self.metric]


class Truth(NamedTuple):
    """What some rows are scored against."""

    y: np.ndarray
    weights: Weights = None
    units: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray, units: np.ndarray | None = None) -> Self:
        return cls(dataset.y[rows], dataset.weights_of(rows), None if units is None else units[rows])

    def at(self, places: np.ndarray) -> Truth:
        return Truth(
            self.y[places], *(None if values is None else values[places] for values in (self.weights, self.units))
        )

    def figure(self, metric: Metric, predictions: np.ndarray) -> Figure:
        score = metric.score(self.y, predictions, self.weights)
        return Figure(score, metric.interval(self.y, predictions, self.units, self.weights))

    def out_of_fold_figure(self, metric: Metric, predictions: np.ndarray, by_a_constant: np.ndarray) -> Figure:
        """Its interval allows for the luck that folds share, which lies in how far it is from a constant's score."""
        figure = self.figure(metric, predictions)
        model, constant = (metric.estimate(self.y, each, self.weights) for each in (predictions, by_a_constant))
        if not (variance := variance_of(model.influence, self.units)) > 0:
            return figure
        of_the_gain = variance_of(model.influence - constant.influence, self.units)
        shared = min(of_the_gain, variance) * shared_luck(model.score - constant.score, of_the_gain)
        low, high = (figure.score + (end - figure.score) * math.sqrt(1 + shared / variance) for end in figure.interval)
        return Figure(figure.score, metric.clipped(low, high))


class Predicted(NamedTuple):
    decisions: np.ndarray  # classes or numbers, which `error` is of
    scored: np.ndarray  # what the metric scores, which is often the same

    @classmethod
    def by(cls, metric: Metric, task: Task, logits: np.ndarray) -> Self:
        decisions = task.decisions(logits)
        return cls(decisions, decisions if metric.scores_decisions else metric.decide(task, logits))


@dataclass(frozen=True)
class Figure:
    score: float
    interval: Interval

    @property
    def standard_error(self) -> float:
        return (self.interval[1] - self.interval[0]) / (2 * Z90)

    def worse_than(self, other: Figure, metric: Metric, z: float = Z90) -> bool:
        """By more than chance, where the other is of other rows."""
        return metric.gain(self.score, other.score) > z * math.hypot(self.standard_error, other.standard_error)


@dataclass(frozen=True)
class Score:
    error: float  # the error rate or RMSE, with all rows counting alike
    interval: Interval
    score: float  # by the run's metric and weights
    score_interval: Interval
    loss: float
    rows: int
    # Dev only: without the flattery of having chosen the epoch and the decision rule on these rows.
    expected_error: float | None = None
    expected_score: float | None = None
    expected_interval: Interval | None = None  # of expected_score
    signal: float | None = None  # how clearly the rows are ranked better than by chance, in standard errors

    @classmethod
    def of(cls, metric: Metric, truth: Truth, predicted: Predicted, loss: float = 0.0) -> Self:
        error = truth._replace(weights=None).figure(error_metric(metric.task), predicted.decisions)
        judged = error if is_error(metric, truth.weights) else truth.figure(metric, predicted.scored)
        return cls(error.score, error.interval, judged.score, judged.interval, loss, len(truth.y))

    def expecting(self, held_out: Score) -> Self:
        return replace(
            self,
            expected_error=held_out.error,
            expected_score=held_out.score,
            expected_interval=held_out.score_interval,
        )

    @property
    def beats_chance(self) -> bool:
        return self.signal is not None and self.signal > _CLEAR_SIGNAL

    @property
    def honest_error(self) -> float:
        return self.error if self.expected_error is None else self.expected_error

    @property
    def honest(self) -> Figure:
        """The score to expect on new rows like these."""
        if self.expected_score is None or self.expected_interval is None:
            return Figure(self.score, self.score_interval)
        return Figure(self.expected_score, self.expected_interval)


@dataclass(frozen=True)
class Baselines:
    """Dev scores to beat."""

    constant: Score  # the best prediction that ignores the inputs
    linear: Score
    # Where the table has one row for each series and time.
    last_value: Score | None = None
    seasonal: Score | None = None


@dataclass(frozen=True)
class KindScore(Figure):
    """What one kind of member, such as the trees, would score on new rows alone."""

    weight: float  # in the model's average
    members: int
    rounds: int  # that were kept


@dataclass(frozen=True)
class FinalModel:
    """The model that predicts, where it has trained on more rows than the one that was scored."""

    rows: int
    half_life: float | None = None  # the share of the rows after which a row counts half
    refit_of: str | None = None  # the name of the run whose figures these are
    rows_repeat_naturally: bool = False  # then a row that equals a training row may still be a new one

    @property
    def sentence(self) -> str:
        leaning = f" A row counts half once {self.half_life:.0%} of the rows are newer." if self.half_life else ""
        if self.refit_of:
            return (
                f"The model was refitted on all {self.rows:,} rows, so none is left to score it. The figures are "
                f"those of {self.refit_of}, the run that it came from.{leaning}"
            )
        return (
            "These figures are of a model that had not seen dev. The saved model then trained on train and dev "
            f"together, {self.rows:,} rows, so that it knows the newest.{leaning}"
        )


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
    weighted: bool = False  # by data.weight
    members: int = 1
    kept_rounds: list[int] = field(default_factory=list)  # by member: the epoch at which it was best
    folds: int = 1  # with more, each row is scored only by the members that did not train on it
    positive: str | None = None
    threshold: float | None = None  # on the positive class's probability
    decision: str = ""  # the rule, as a sentence
    dev_figures: dict[str, Figure] = field(default_factory=dict)  # AUC, precision and recall of the positive class
    final_model: FinalModel | None = None
    kinds: dict[str, KindScore] = field(default_factory=dict)  # of a model that has trees

    @property
    def refit_of(self) -> str | None:
        return self.final_model.refit_of if self.final_model else None

    def parts(self) -> dict[str, Score]:
        parts = {"train": self.train, "train-dev": self.train_dev, "dev": self.dev}
        return {name: score for name, score in parts.items() if score}

    @property
    def has_networks(self) -> bool:
        return not self.kinds or "networks" in self.kinds

    @property
    def round_name(self) -> str:
        """What `epochs` counts."""
        return "epoch" if self.has_networks else "round"

    @property
    def members_summary(self) -> str:
        """Such as "8 networks and 8 forests of boosted trees"."""
        forests = self.kinds["trees"].members if self.kinds else 0
        counts = {"network{}": self.members - forests, "forest{} of boosted trees": forests}
        return " and ".join(f"{count} {name.format('s' * (count > 1))}" for name, count in counts.items() if count)

    @property
    def training_summary(self) -> str:
        members = f"{self.members_summary}, " * (self.members > 1 or bool(self.kinds))
        length = f"{self.epochs} {self.round_name}s"
        if self.best_epoch < self.epochs:
            length = f"kept {self.round_name} {self.best_epoch} of {self.epochs}"
            length += " (stopped early)" * self.stopped_early
        return f"{members}{length}, {self.seconds:.1f} s"

    def summary_rows(self) -> list[tuple[str, Score, Figure, str]]:
        """Each line's name, score, figure to show, and note. Dev's figure is the one to expect on new rows."""
        metric, dev = self.judged_by, self.dev
        flattered = metric.show(dev.score) != metric.show(dev.honest.score)
        scored = f"kept {self.round_name}" if self.final_model else "saved model"
        notes = {"dev": f"to expect on new rows; the {scored} scores {metric.show(dev.score)} here" * flattered}
        rows = [(name, score, score.honest, notes.get(name, "")) for name, score in self.parts().items()]
        if len(self.kinds) > 1:
            kinds = self.kinds.items()
            rows += [(f"{name} alone", dev, kind, f"{kind.weight:.0%} of the model") for name, kind in kinds]
        baselines = {name.replace("_", " "): score for name, score in vars(self.baselines).items() if score}
        return rows + [(f"{name} baseline", score, score.honest, "") for name, score in baselines.items()]

    def summary_notes(self) -> list[str]:
        notes = [self.final_model.sentence] if self.final_model else []
        if self.folds > 1:
            judges = self.members // self.folds
            notes.append(
                f"Dev is out-of-fold: each row is scored by the {'one member' if judges == 1 else f'{judges} members'} "
                f"of {self.members} that did not train on it. The average of all, which is what predicts, usually "
                "does better."
            )
        if self.dev_figures:
            figures = []
            for name, figure in self.dev_figures.items():
                metric = METRICS[name]
                figures.append(f"{metric.label} {metric.show(figure.score)} ({metric.show_interval(figure.interval)})")
            notes.append(f"Finding {self.positive!r} on dev: {', '.join(figures)}.")
        return notes + [self.decision] * bool(self.decision)

    @property
    def by_error(self) -> bool:
        """Whether each `score` is just the `error`."""
        return self.metric == error_metric(self.task).name and not self.weighted


def is_error(metric: Metric, weights: Weights) -> bool:
    return weights is None and metric.name == error_metric(metric.task).name
