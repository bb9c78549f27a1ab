"""Predicting a number."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..engine.arrays import Graph, Value, usable_scale
from ..engine.objectives import LinearOutput
from ..errors import InputError
from .lookups import Lookup
from .task import OutputColumn, Task, Weights

if TYPE_CHECKING:
    from ..config.config import Config

_LARGEST_LOG = 100.0  # keeps a diverged network's figures finite
_SKEWED = 1.0
_WILD_MISS = 3.0  # times the RMSE
_ENCODING = ("center", "scale", "least", "log_shift", "log_floor")


@dataclass(frozen=True)
class Regression(Task):
    """Members learn (y − center)/scale, or the same of y's logarithm."""

    kind, noun, label_kind = "regression", "a regression", "number"
    error_name, largest_error, squared_loss_name = "rmse", math.inf, "mean squared error"
    has_ranges = True

    center: float = 0.0
    scale: float = 1.0
    least: float | None = None  # that is ever predicted
    log_shift: float | None = None  # if set, members learn log(y + log_shift)
    log_floor: float = 1.0  # the least that training took the logarithm of
    factor: float = 1.0  # from the median, which a logarithm aims at, to the mean

    # Labels

    @property
    def summary(self) -> str:
        return "a number"

    def spelled(self, y: np.ndarray) -> OutputColumn:
        return y

    def show(self, label: Any) -> str:
        return f"{label:.6g}"

    def strata(self, y: np.ndarray) -> np.ndarray:
        """All alike, or the split would depend on the targets of dev and test."""
        return np.zeros(len(y), np.intp)

    def as_columns(self, y: np.ndarray, most: int) -> np.ndarray:
        values = self._transformed(y)[:, None]
        return values.clip(*np.quantile(values, [0.002, 0.998]))

    def from_columns(self, columns: np.ndarray, y: np.ndarray) -> tuple[str, np.ndarray]:
        return "rmse", columns[:, 0]

    def as_number(self, y: np.ndarray) -> np.ndarray:
        return np.clip(y, *np.quantile(y, [0.01, 0.99]))

    # Settings

    def default_metric(self, config: Config) -> str:
        return "rmse"

    def default_loss(self, config: Config) -> str:
        return "absolute_error" if config.metric.name == "mae" else "squared_error"

    @classmethod
    def settings_in_use(cls, config: Config) -> list[str]:
        used = {
            "model.loss": config.model.loss == "absolute_error",
            "model.min_prediction": config.model.min_prediction is not None,
            "data.target_transform": config.data.target_transform != "none",
        }
        return [key for key in used if used[key]]

    def suggested_settings(self, config: Config, y: np.ndarray) -> dict[str, tuple[Any, str]]:
        floor = 0.0, "no training row is below 0; remove this if a new one could be"
        return {"model.min_prediction": floor} if y.min() >= 0 else {}

    def remedies(self, config: Config, metric: str, y: np.ndarray) -> Iterator[tuple[dict[str, Any], float]]:
        if config.model.weights or metric == "rmsle":
            return
        if config.data.target_transform == "log":
            yield {"data.target_transform": "none"}, 0.7
        elif y.min() >= 0 and np.mean((y - y.mean()) ** 3) > _SKEWED * y.std() ** 3:
            yield {"data.target_transform": "log"}, 1.0

    def require_learnable(self, config: Config, y: np.ndarray, row_name: Callable[[int], str]) -> None:
        if _learns_logarithm(config) and y.min() < 0:
            key = "metric.name: rmsle" if config.metric.name == "rmsle" else "data.target_transform: log"
            found = f"{self.target!r} is {y.min():g} in data row {row_name(int(y.argmin()))}"
            raise InputError(f"{key} needs a target of 0 or more, and {found}.")

    # Training

    def fitted(self, config: Config, y: np.ndarray, weights: Weights = None) -> Self:
        task = self
        if _learns_logarithm(config):
            shift = 1.0 if config.metric.name == "rmsle" or y.min() <= 0 else 0.0
            task = replace(task, log_shift=shift, log_floor=shift or float(y.min()) / 100)
        y = task._transformed(y)
        center = np.average(y, weights=weights)
        spread = np.sqrt(np.average((y - center) ** 2, weights=weights))
        if config.metric.name == "mae":  # chosen where there are outliers, which would dwarf all other rows
            sizes = np.abs(y - (center := _quantile(y, 0.5, weights)))
            spread = np.average(sizes.clip(max=_quantile(sizes, 0.95, weights) or None), weights=weights)
        return replace(task, center=float(center), scale=float(usable_scale(spread, center))).continued(config)

    def continued(self, config: Config) -> Self:
        least, never_negative = config.model.min_prediction, self.log_shift or config.metric.name == "rmsle"
        return replace(self, loss="", factor=1.0, least=max(0.0, least or 0.0) if never_negative else least)

    @cached_property
    def objective(self) -> LinearOutput:
        return LinearOutput(self.loss)

    def encode(self, y: np.ndarray, dtype: str = "float64") -> np.ndarray:
        return ((self._transformed(y) - self.center) / self.scale).astype(dtype, copy=False)

    @property
    def unit(self) -> float:
        return self.scale

    def constant_logits(self, encoded: np.ndarray, weights: Weights, metric: str) -> np.ndarray:
        if metric == "mae":
            return np.quantile(encoded, [0.5], weights=weights, method="inverted_cdf")
        return np.array([np.average(encoded, weights=weights)], np.float64)

    def _transformed(self, y: np.ndarray) -> np.ndarray:
        return y if self.log_shift is None else np.log(np.maximum(y + self.log_shift, self.log_floor))

    # Calibrating

    def aimed_at_mean(self, logits: np.ndarray, y: np.ndarray, weights: Weights) -> Self:
        if self.log_shift is None:
            return self
        medians = self.uncalibrated._decoded(logits[:, 0].astype(np.float64))
        wanted, predicted = (np.average(values + self.log_shift, weights=weights) for values in (y, medians))
        return replace(self, factor=float(np.clip(wanted / predicted if predicted else 0.0, 0.5, 10.0)))

    def recentred(self, logits: np.ndarray, y: np.ndarray, weights: Weights, shifted: bool) -> Self:
        return self if self.factor == 1 else self.aimed_at_mean(logits, y, weights)

    @property
    def uncalibrated(self) -> Self:
        return replace(self, factor=1.0)

    # Predicting

    def decisions(self, logits: np.ndarray) -> np.ndarray:
        return self._predicted(logits[:, 0].astype(np.float64))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        raise InputError("A regression has no probabilities. Use predict.")

    def beliefs(self, logits: np.ndarray) -> np.ndarray:
        return self.decisions(logits)[:, None]

    def labels(self, logits: np.ndarray) -> np.ndarray:
        return self.decisions(logits)

    def results(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": self.decisions(logits)}

    def columns(self, logits: np.ndarray) -> dict[str, OutputColumn]:
        return {"prediction": self.decisions(logits)}

    def to_onnx(self, graph: Graph, members: Sequence[Value], weights: np.ndarray) -> None:
        weighted = graph.stack(members) * (weights / weights.mean())[:, None, None]
        graph.output("prediction", self._predicted(graph("ReduceMean", weighted, axes=[0, 2], keepdims=0)))

    def _predicted(self, outputs: Value) -> Value:
        """As a formula, it is also traced into ONNX."""
        values = self._decoded(outputs)
        return values if self.least is None else np.maximum(values, self.least)

    def _decoded(self, outputs: Value) -> Value:
        values = outputs * self.scale + self.center
        if self.log_shift is None:
            return values
        return self.factor * np.exp(np.minimum(values, _LARGEST_LOG)) - self.log_shift

    # Explaining

    def belief_name(self, column: int) -> str:
        return f"predicted {self.target}"

    def show_belief(self, belief: float) -> str:
        return four_digits(belief)

    def misses(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return beliefs - y[:, None]

    def mistake_sizes(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(self.decisions(logits) - y)

    def doubts(self, beliefs: np.ndarray, y: np.ndarray) -> np.ndarray:
        sizes = np.abs(beliefs[:, 0] - y)
        return sizes * (sizes > _WILD_MISS * np.sqrt(np.mean(sizes**2)))

    def doubt_columns(self, beliefs: np.ndarray, y: np.ndarray) -> dict[str, OutputColumn]:
        return {"prediction": beliefs[:, 0], "miss": np.abs(beliefs[:, 0] - y)}

    def error_left(self, cells: np.ndarray, ordered: bool, y: np.ndarray) -> float:
        """By a straight line if that leaves next to nothing, and otherwise by a lookup table."""
        y = _reined_in(y)  # or one wild row, which is wild in every column, would make up the whole error
        if ordered and not np.isnan(cells).any():
            cells = _reined_in(cells)
            if cells.std() and y.std() and (left := math.sqrt(max(0, 1 - np.corrcoef(cells, y)[0, 1] ** 2))) < 0.01:
                return left
        entries, fitting, fitting_y, judged, y = Lookup.of(cells, ordered, y)
        seen = np.bincount(fitting, minlength=entries)
        means = np.where(seen, np.bincount(fitting, fitting_y, entries) / np.maximum(1, seen), fitting_y.mean())
        return float(np.sqrt(np.square(y - means[judged]).mean()) / y.std()) if y.std() else 1.0

    # Saving

    def described(self) -> dict[str, Any]:
        target = {"name": self.target, "classes": ()} | {name: getattr(self, name) for name in _ENCODING}
        return {"target": target, "loss": self.loss, "calibration": {"factor": self.factor}, "rule": None}

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self:
        target, encoding = described["target"]["name"], {name: described["target"][name] for name in _ENCODING}
        return cls(target, (), described["loss"], factor=described["calibration"]["factor"], **encoding)


def four_digits(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e9 else f"{number:#.4g}".removesuffix(".")


def _quantile(values: np.ndarray, share: float, weights: Weights) -> Any:
    return np.quantile(values, share, weights=weights, method="linear" if weights is None else "inverted_cdf")


def _learns_logarithm(config: Config) -> bool:
    return config.data.target_transform == "log" or config.metric.name == "rmsle"


def _reined_in(values: np.ndarray) -> np.ndarray:
    ordered, outliers = np.sort(values), 1 + len(values) // 200
    return values.clip(ordered[outliers], ordered[-1 - outliers])
