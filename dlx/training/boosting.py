"""Growing boosted trees with LightGBM: how many and how large, and their way into a `Forest`."""

import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.forest import Forest
from ..engine.objectives import LinearOutput, Objective
from ..tasks.task import Weights

ROUNDS_AT_ONCE = 10
_LEAST_ROUNDS, MOST_ROUNDS = 100, 1000
_SECONDS, _USUAL_ROWS = 2.5, 20_000  # that a forest may take on up to so many rows. More rows get more time
_LEARNING = 25.0  # the rate times the rounds that it takes to fit most tables
_SETTINGS: dict[str, Any] = {
    "num_threads": 1,  # its threads stall each other on a busy machine, so the forests get a core each instead
    "force_col_wise": True,  # or it would choose by a clock
    "verbosity": -1,
    "use_missing": False,  # the encoder has filled and flagged them
    "feature_pre_filter": False,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 1.0,
}
_FEW_INPUTS, _FEW_ROWS = 4, 30  # of which a tree needs all
_TREE_FIELDS = re.compile(r"^(?:split_feature|threshold|left_child|leaf_value)=(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Boosting:
    """A plan, made from counts alone. Where rounds are dear there are fewer, and each takes a longer step."""

    rows: int
    inputs: int
    outputs: int

    @property
    def leaves(self) -> int:
        return 31 if self.rows < 10_000 else 63 if self.rows < 200_000 else 127

    @property
    def seconds_a_round(self) -> float:
        leaves = min(self.leaves, 1 + self.rows / 15)
        return self.outputs * (1e-4 + 4e-7 * leaves * min(self.inputs, 8 * self.inputs**0.5) + self._by_rows)

    @property
    def _by_rows(self) -> float:
        return self.rows * (5e-8 + 2e-9 * self.inputs)

    @property
    def most_rounds(self) -> int:
        return ROUNDS_AT_ONCE * round(np.clip(self._rounds_in_time, _LEAST_ROUNDS, MOST_ROUNDS) / ROUNDS_AT_ONCE)

    @property
    def is_affordable(self) -> bool:
        """Each output takes trees of its own, so with very many even the least rounds take too long."""
        return self._rounds_in_time >= _LEAST_ROUNDS / 4

    @property
    def _rounds_in_time(self) -> float:
        return _SECONDS * max(1.0, self.rows / _USUAL_ROWS) ** 0.8 / self.seconds_a_round

    @property
    def learning_rate(self) -> float:
        return float(np.clip(_LEARNING / self.most_rounds, 0.05 if self.rows < 2000 else 0.07, 0.2))

    @property
    def rough_seconds(self) -> float:
        """Most small tables stop after a hundred rounds or so, and large ones later."""
        return 0.02 + self.seconds_a_round * min(self.most_rounds, 130 + self.rows / 50)

    def settings(self, objective: Objective, rising: Sequence[bool] = ()) -> dict[str, Any]:
        """Trees may not fall along a `rising` input, or they would use a code's mean target to memorise its rows."""
        settings = _SETTINGS | _loss_of(objective) | {"num_leaves": self.leaves, "learning_rate": self.learning_rate}
        settings["min_data_in_leaf"] = max(1, min(10, self.rows // 30))
        if self.rows < _FEW_ROWS:
            settings["bagging_freq"] = 0
        if any(rising) and objective.loss != "absolute_error":  # for which LightGBM has no such constraint
            settings["monotone_constraints"] = list(map(int, rising))
        return settings | ({"feature_fraction": 1.0} if self.inputs <= _FEW_INPUTS else {})


def _loss_of(objective: Objective) -> dict[str, Any]:
    if isinstance(objective, LinearOutput):
        return {"objective": "l1" if objective.loss == "absolute_error" else "l2"}
    outputs = objective.outputs
    return {"objective": "multiclass", "num_class": outputs} if outputs > 1 else {"objective": "binary"}


def why_no_lightgbm() -> str:
    """Empty if it loads. Its wheels leave OpenMP to the system."""
    try:
        importlib.import_module("lightgbm")
    except OSError:
        return "LightGBM cannot load without OpenMP (install libgomp1 on Debian, or libomp on macOS)"
    return ""


def quieten_this_thread() -> None:
    """LightGBM keeps its verbosity by thread, and a forest may grow on another than the one that began it."""
    import lightgbm

    lightgbm.Dataset(np.zeros((1, 1)), params=_SETTINGS).construct()


class Booster:
    """One forest while it grows."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, weights: Weights, start: np.ndarray, settings: dict[str, Any]
    ) -> None:
        """`start` holds the logits (outputs,) that the first trees correct."""
        import lightgbm

        scores = np.tile(start, (len(y), 1)) if len(start) > 1 else start.repeat(len(y))
        rows = lightgbm.Dataset(x.astype(np.float32, copy=False), y, weight=weights, init_score=scores, params=settings)
        self._booster = lightgbm.Booster(settings | {"boost_from_average": False}, rows)
        self._outputs, self._splits = len(start), settings["num_leaves"] - 1

    def grow(self, rounds: int) -> Forest:
        """The next rounds' trees. A round that finds nothing to split adds nothing."""
        forest, before = Forest.of_stumps(rounds, self._outputs, self._splits), self._booster.current_iteration()
        for _ in range(rounds):
            self._booster.update()
        if self._booster.current_iteration() > before:
            lines = _TREE_FIELDS.findall(self._booster.model_to_string(start_iteration=before))
            _fill(forest, *(lines[field::4] for field in range(4)))
        return forest


def _fill(forest: Forest, reads: list[str], thresholds: list[str], left: list[str], values: list[str]) -> None:
    """From LightGBM's lines of numbers, one for each tree. It numbers splits and leaves just as a forest does."""
    flat = {name: array.reshape(-1, array.shape[2])[: len(reads)] for name, array in forest.arrays().items()}
    sizes = np.array([line.count(" ") for line in values])[:, None]
    splits = np.arange(flat["reads"].shape[1]) < sizes
    flat["reads"][splits] = _numbers(reads)
    flat["values"][np.arange(flat["values"].shape[1]) <= sizes] = _numbers(values)
    exact = _numbers(thresholds)
    rounded = exact.astype(np.float32)
    flat["thresholds"][splits] = np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded)

    # A left child is a later split, or leaf −1 − child. Rows that keep going left stay in the leaf that was divided.
    child = np.full(splits.shape, -1)
    child[splits] = _numbers(left)
    while (child >= 0).any():
        child = np.where(child >= 0, np.take_along_axis(child, child.clip(0), axis=1), child)
    flat["divides"][splits] = -1 - child[splits]


def _numbers(lines: list[str]) -> np.ndarray:
    return np.fromstring(" ".join(filter(None, lines)), sep=" ")
