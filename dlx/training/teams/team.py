"""What every team offers. A team is a model's members of one kind, while they are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ...config.config import Config
from ...data.dataset import Dataset
from ...data.splitting.splits import Split
from ...model.members.member import Member
from ...scoring.metric import Metric
from ...tasks.task import Task, Weights
from ..feed import Feed
from ..feeds import Feeds
from ..stopping import Epoch


@dataclass(frozen=True, eq=False)
class Assignment:
    """What all the teams of one fit are given."""

    config: Config
    split: Split
    task: Task  # fitted to the training rows, and not yet calibrated
    metric: Metric
    loss_weights: Weights  # for every row of the data set
    feeds: Feeds
    brief: bool  # measure only what is needed to choose the result, and stay on one core


class DevLogits(NamedTuple):
    """One member's, on its dev rows. A choice made on dev, such as of an epoch, flatters the rows that made it."""

    kept: np.ndarray  # as all those rows chose
    by_odd_half: np.ndarray
    by_even_half: np.ndarray


class Training(Protocol):
    """Teams that are being trained together."""

    @property
    def teams(self) -> Sequence[Team]: ...

    def save_states(self) -> None:
        """Bring what each team's `saved` gives up to date."""


class Follower(Protocol):
    def measured(self, team: Team) -> None: ...

    def should_stop(self, training: Training) -> bool: ...


class Team(ABC):
    """Member i trains on `split.turn(i)`, so under folds a team has the same number for each fold."""

    kind: ClassVar[str]

    def __init__(self, assignment: Assignment) -> None:
        """Ready to train."""
        self.assignment = assignment
        self.history: list[Epoch] = []  # of its rounds, which for networks are epochs

    @classmethod
    @abstractmethod
    def wanted_by(cls, config: Config) -> bool: ...

    @classmethod
    @abstractmethod
    def planned_rounds(cls, config: Config) -> list[int]:
        """The most that each member may train."""

    @classmethod
    @abstractmethod
    def rough_seconds(cls, config: Config, dataset: Dataset, split: Split, epochs: float | None) -> float:
        """On one modern core, from counts alone. `epochs` are those after which networks are expected to stop."""

    @classmethod
    @abstractmethod
    def train(cls, teams: Sequence[Self], followers: Sequence[Follower]) -> None:
        """Until each has ended, or a follower stops it. A team's result must not depend on the others."""

    @property
    @abstractmethod
    def feeds(self) -> Sequence[Feed]:
        """Each member's."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many its members learn."""

    @property
    @abstractmethod
    def status(self) -> str:
        """running | finished | stopped | diverged"""

    @property
    @abstractmethod
    def progress(self) -> tuple[int, int]:
        """The rounds that have been measured, and those that are planned."""

    @abstractmethod
    def progress_note(self) -> str: ...

    @abstractmethod
    def dev_logits(self) -> list[DevLogits]: ...

    @abstractmethod
    def logits(self, members: Sequence[int], rows: np.ndarray, last: bool = False) -> list[np.ndarray]:
        """Of each of these members, as it is kept or as it `last` stood. Training rows are encoded as new ones."""

    @abstractmethod
    def members(self) -> list[Member]:
        """The best so far."""

    def members_by_half(self) -> tuple[list[Member], list[Member]]:
        """As the odd half of dev chose them, and as the even half did."""
        return self.members(), self.members()

    @property
    def kept_rounds(self) -> list[int]:
        """How far each member had trained when it was best."""
        return [self.progress[0]] * self.size

    @property
    def best_round(self) -> int:
        """The middle member's, unless another had diverged before that."""
        return min(sorted(self.kept_rounds)[self.size // 2], self.rounds)

    @property
    def rounds(self) -> int:
        """That it has trained."""
        return self.progress[0]

    @property
    def memory(self) -> int:
        """Roughly, the bytes that `saved` gives while it trains."""
        return 0

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """All that training needs to go on, as arrays and JSON values."""

    @abstractmethod
    def restore(self, saved: Mapping[str, Any]) -> None: ...


def overall_status(statuses: Collection[str]) -> str:
    return next(status for status in ("diverged", "running", "finished", "stopped") if status in statuses)
