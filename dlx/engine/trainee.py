"""What the networks of a cohort share, and what each has for itself."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

import numpy as np

from .arrays import Array
from .formulas.updates import UPDATE_RULES
from .layout import Layout
from .objectives import Objective
from .schedules import Schedule


@dataclass(frozen=True)
class Plan:
    """Members with equal plans can train as one cohort."""

    layout: Layout
    objective: Objective
    rows: int  # m
    batch_size: int
    epochs: int
    optimizer: str = "adam"
    betas: tuple[float, float] = (0.9, 0.999)
    schedule: Schedule = field(default_factory=Schedule)
    eval_every: int = 1
    dtype: str = "float32"
    device: str = "cpu"
    averaging: float = 0.0  # epochs over which the weights that predict are averaged

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.rows // self.batch_size)

    @property
    def step_work(self) -> int:
        """Multiplications in one step's forward pass."""
        return self.batch_size * self.layout.cost

    @property
    def memory(self) -> int:
        """About how many bytes one member takes to train."""
        # θ, its moments and its average, each stacked and saved; the gradient; the best θ
        copies = 2 * (1 + UPDATE_RULES[self.optimizer].moments + bool(self.averaging)) + 2
        values = copies * self.layout.size + 4 * (self.batch_size + self.layout.block_rows) * self.layout.units
        return values * np.dtype(self.dtype).itemsize + 8 * self.layout.size


@dataclass(frozen=True)
class Hyperparameters:
    """Those that may differ within a cohort."""

    learning_rate: float
    keep_probs: tuple[float, ...]  # one for each layer, the last included
    l1: float = 0.0
    l2: float = 0.0
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    clip_norm: float | None = None


class Source(Protocol):
    """Turns row numbers into a network's inputs."""

    y: np.ndarray  # each row's class number, or standardised target
    kept: Array  # every row's inputs, on the device. None if they are too many to keep

    @property
    def augments(self) -> bool:
        """Whether the same rows give other inputs each time."""

    def fill(self, rows: np.ndarray, out: Array, rng: np.random.Generator | None = None) -> None:
        """Write inputs (rows, features) into `out`. They are augmented only if `rng` is given."""


@dataclass
class State:
    """All that changes as a network trains. Training goes on from a restored State as if it had never stopped."""

    theta: np.ndarray
    streams: dict[str, np.random.Generator]
    moments: np.ndarray | None = None  # the optimizer's (count, P)
    order: np.ndarray | None = None  # this epoch's shuffle of the training rows
    epoch: int = 0  # finished ones
    position: int = 0  # rows done in this epoch
    average: np.ndarray | None = None  # of θ, under weight averaging

    @property
    def predicting(self) -> np.ndarray:
        return self.theta if self.average is None else self.average

    def to_dict(self) -> dict[str, Any]:
        """Arrays and JSON values only."""
        return vars(self) | {"streams": {name: _state_of(rng) for name, rng in self.streams.items()}}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> State:
        streams = {name: _stream_at(state) for name, state in saved["streams"].items()}
        return replace(cls(**{each.name: saved[each.name] for each in fields(cls)}), streams=streams)


@dataclass(eq=False)
class Trainee:
    plan: Plan
    hyperparameters: Hyperparameters
    state: State
    source: Source
    train_rows: np.ndarray
    weights: np.ndarray | None  # for each row of the source; they average 1 over the training rows

    def row_weights(self, rows: np.ndarray) -> np.ndarray | None:
        """How much each row counts in the loss, unless all count alike."""
        return None if self.weights is None else self.weights[rows]


def random_streams(seed: int, index: int = 0) -> dict[str, np.random.Generator]:
    """A stream per purpose, so that turning dropout on, say, leaves the weights and the order as they were."""
    purposes = enumerate(("weights", "order", "dropout", "augment"))
    seeds = {name: np.random.SeedSequence(seed, spawn_key=(index, number)) for number, name in purposes}
    return {name: np.random.Generator(np.random.SFC64(sequence)) for name, sequence in seeds.items()}


def _state_of(rng: np.random.Generator) -> dict[str, Any]:
    state: Any = rng.bit_generator.state
    return state | {"state": {"state": state["state"]["state"].tolist()}}


def _stream_at(state: Any) -> np.random.Generator:
    bits = np.random.SFC64()
    bits.state = state | {"state": {"state": np.array(state["state"]["state"], np.uint64)}}
    return np.random.Generator(bits)
