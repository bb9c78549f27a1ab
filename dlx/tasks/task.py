"""What every task offers: all that depends on whether classes or a number are predicted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..engine.arrays import Graph, Value
from ..engine.objectives import Objective
from .decision_rule import DecisionRule

if TYPE_CHECKING:  # an exported model is already fitted, and does without the config
    from ..config.config import Config

NO_LABEL = -1  # among classes; NaN among numbers

Weights = np.ndarray | None  # of rows
OutputColumn = np.ndarray | tuple[Sequence[str], np.ndarray]  # numbers, or some names and each row's place among them


def labelled(y: np.ndarray) -> np.ndarray:
    return ~np.isnan(y) if y.dtype.kind == "f" else y != NO_LABEL


@dataclass(frozen=True)
class Task(ABC):
    """A task is made as the data is read, `fitted` to the training rows, and `calibrated` on dev.

    `y` holds each row's label: its class's number, or its value in the target's units. Logits are (rows, outputs).
    """

    kind: ClassVar[str]  # in configs and files
    noun: ClassVar[str]  # in sentences
    label_kind: ClassVar[str]  # the kind of column that the target is read as
    error_name: ClassVar[str]  # of the metric that `error` means in every file
    largest_error: ClassVar[float]
    squared_loss_name: ClassVar[str]
    has_ranges: ClassVar[bool] = False
    # Whether a row is wrong or right. If not, errors grow with the label, and are always largest at its extremes.
    counts_mistakes: ClassVar[bool] = False

    target: str  # the column's name
    classes: tuple[str, ...] = ()  # sorted, as the data spells them
    loss: str = ""

    # Labels

    @property
    @abstractmethod
    def summary(self) -> str:
        """Such as "3 classes"."""

    @abstractmethod
    def spelled(self, y: np.ndarray) -> OutputColumn:
        """Labels as the data spells them."""

    @abstractmethod
    def show(self, label: Any) -> str: ...

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's number among the kinds of row that every part should have in proportion."""

    @abstractmethod
    def as_columns(self, y: np.ndarray, most: int) -> np.ndarray:
        """(rows, up to `most`) numbers, for a linear model of the labels."""

    @abstractmethod
    def from_columns(self, columns: np.ndarray, y: np.ndarray) -> tuple[str, np.ndarray]:
        """For predictions of `as_columns`: a metric that suits these labels, and what it scores."""

    @abstractmethod
    def as_number(self, y: np.ndarray) -> np.ndarray:
        """One number for each row."""

    def counts(self, y: np.ndarray, weights: Weights = None) -> dict[str, float]:
        """Rows of each class, or their weight."""
        return {}

    def share_of(self, label: int, y: np.ndarray, weights: Weights) -> float:
        return float(np.average(y == label, weights=labelled(y) * (1.0 if weights is None else weights)))

    # Settings

    @abstractmethod
    def default_metric(self, config: Config) -> str: ...

    @abstractmethod
    def default_loss(self, config: Config) -> str: ...

    def default_positive(self, y: np.ndarray, weights: Weights = None) -> int | None:
        """The class that matters, if the user names none."""
        return None

    @classmethod
    @abstractmethod
    def settings_in_use(cls, config: Config) -> list[str]:
        """Those of this config that no other task has a use for."""

    @abstractmethod
    def suggested_settings(self, config: Config, y: np.ndarray) -> dict[str, tuple[Any, str]]:
        """What `init` writes for these training labels, each with its reason."""

    @abstractmethod
    def remedies(self, config: Config, metric: str, y: np.ndarray) -> Iterator[tuple[dict[str, Any], float]]:
        """Other ways to learn these labels, each with how often it wins beside other remedies."""

    def require_learnable(self, config: Config, y: np.ndarray, row_name: Callable[[int], str]) -> None:
        return

    def split_warnings(self, y: np.ndarray, trained: np.ndarray) -> list[str]:
        """From all the labels, and those of the training rows."""
        return []

    # Training

    def fitted(self, config: Config, y: np.ndarray, weights: Weights = None) -> Self:
        """With the encoding that suits these training labels."""
        return self

    def continued(self, config: Config) -> Self:
        """For further training: with the encoding that it has, and nothing that was fitted on dev."""
        return type(self)(self.target, self.classes)

    def learnt_by(self, loss: str, class_weights: np.ndarray | None) -> Self:
        return replace(self, loss=loss)

    @property
    @abstractmethod
    def objective(self) -> Objective: ...

    @abstractmethod
    def encode(self, y: np.ndarray, dtype: str = "float64") -> np.ndarray:
        """Labels as members learn them."""

    @property
    def unit(self) -> float:
        """The error that a miss of 1 in the encoded labels makes."""
        return 1.0

    @abstractmethod
    def constant_logits(self, encoded: np.ndarray, weights: Weights, metric: str) -> np.ndarray:
        """(outputs,) of the best prediction that ignores the inputs."""

    def scarcest_rows(self, y: np.ndarray, positive: int | None) -> float:
        """How many of these rows are of the rarest kind that a score depends on."""
        return math.inf

    # Calibrating

    @property
    def sharpenings(self) -> tuple[float, ...]:
        """Factors to try on the logits, for the loss that calibration would leave."""
        return (1.0,)

    def sharpening(self, logits: np.ndarray, y: np.ndarray, weights: Weights) -> float:
        """The factor on these logits that leaves the least loss."""
        return 1.0

    def evening_factors(self, folds: Sequence[tuple[np.ndarray, np.ndarray, Weights]]) -> list[float]:
        """For members with their own dev logits, labels and weights: what makes them equally sure of themselves."""
        return [1.0] * len(folds)

    def calibrated(self, logits: np.ndarray, y: np.ndarray, weights: Weights, shifted: bool) -> Self:
        """With probabilities that mean what they say. Unless `shifted`, they still agree with the top logit."""
        return self

    def recentred(self, logits: np.ndarray, y: np.ndarray, weights: Weights, shifted: bool) -> Self:
        """For another model: whatever calibration did to the mean prediction is done afresh, on these rows."""
        return self

    def no_surer_than(self, other: Self) -> Self:
        return self

    def aimed_at_mean(self, logits: np.ndarray, y: np.ndarray, weights: Weights) -> Self:
        return self

    def deciding_by(self, rule: DecisionRule) -> Self:
        return self

    @property
    @abstractmethod
    def uncalibrated(self) -> Self: ...

    # Predicting

    @abstractmethod
    def decisions(self, logits: np.ndarray) -> np.ndarray:
        """Each row's predicted label."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """(rows, classes), calibrated."""

    @abstractmethod
    def beliefs(self, logits: np.ndarray) -> np.ndarray:
        """(rows, columns) that can be averaged over models: the probabilities, or the number."""

    @property
    def class_labels(self) -> np.ndarray:
        """The classes, as Python's callers are given them."""
        return np.array([])

    @abstractmethod
    def labels(self, logits: np.ndarray) -> np.ndarray:
        """The decisions, as Python's callers are given them."""

    @abstractmethod
    def results(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        """The arrays of `dlx.predict`, by name."""

    @abstractmethod
    def columns(self, logits: np.ndarray) -> dict[str, OutputColumn]:
        """What `dlx predict` writes."""

    @abstractmethod
    def to_onnx(self, graph: Graph, members: Sequence[Value], weights: np.ndarray) -> None:
        """Adds the graph's outputs, from each member's logits."""

    # Explaining

    @abstractmethod
    def belief_name(self, column: int) -> str: ...

    @abstractmethod
    def show_belief(self, belief: float) -> str: ...

    @abstractmethod
    def misses(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(..., rows, columns), whose squares add up to the squared loss."""

    @abstractmethod
    def mistake_sizes(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How bad each row's prediction is. It is 0 for a right one."""

    @abstractmethod
    def doubts(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far each row's label is in doubt, or 0. The beliefs are of models that did not train on the row."""

    @abstractmethod
    def doubt_columns(self, beliefs: np.ndarray, y: np.ndarray) -> dict[str, OutputColumn]:
        """What is shown of those rows."""

    @abstractmethod
    def error_left(self, cells: np.ndarray, ordered: bool, y: np.ndarray) -> float:
        """The share of a constant's error that one column leaves, on rows that it was not fitted to."""

    # Saving

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """As JSON values, in the keys of a saved model."""

    @classmethod
    @abstractmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self: ...
