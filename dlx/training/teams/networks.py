"""A team of neural networks."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from ...config.config import Config
from ...cores import available_cores
from ...data.dataset import Dataset
from ...data.splitting.splits import Split
from ...engine.predictor import Predictor
from ...engine.trainee import Plan
from ...model.members.member import Member
from ...model.members.network import NetworkMember
from ..feed import Feed
from ..plans import rough_plans, rough_seconds
from ..stopping import Epoch, Figures
from .learners import build_learners
from .lockstep import train_in_lockstep
from .team import Assignment, DevLogits, Follower, Team, overall_status, saved_under

_LONG_STEP = 3e6  # multiplications: with fewer, threads mostly wait for the interpreter


class NetworkTeam(Team):
    kind = "networks"

    def __init__(self, assignment: Assignment) -> None:
        self.assignment, self.learners = assignment, build_learners(assignment)
        self.history: list[Epoch] = []  # in a brief fit, just the first member's

    @classmethod
    def build(cls, assignment: Assignment) -> Self:
        return cls(assignment)

    @classmethod
    def rough_seconds(cls, config: Config, dataset: Dataset, split: Split, epochs: float | None) -> float:
        words, dev_rows = sum(column.slots for column in dataset.inputs.columns), len(split.dev) / split.folds
        return sum(rough_seconds(plan, config, dev_rows, words, epochs) for plan in rough_plans(config, dataset, split))

    @classmethod
    def train(cls, teams: Sequence[Self], followers: Sequence[Follower]) -> None:
        """Networks that share a plan train as cohorts, which is quicker."""
        in_step: dict[Hashable, list[Self]] = {}
        for team in teams:
            in_step.setdefault((frozenset(learner.plan for learner in team.learners), team.epochs), []).append(team)
        groups = list(in_step.values())
        # A GPU needs all of them at once to be busy. A processor is quickest with one group in its cache.
        for at_once in [groups] if teams[0].plan.device == "cuda" else [[group] for group in groups]:
            train_in_lockstep(at_once, at_once[0][0]._cores(), followers)

    @property
    def plan(self) -> Plan:
        """The first member's."""
        return self.learners[0].plan

    @property
    def feed(self) -> Feed:
        """The first member's."""
        return self.learners[0].source

    @property
    def size(self) -> int:
        return len(self.learners)

    @property
    def parameters(self) -> int:
        return sum(learner.plan.layout.parameters for learner in self.learners)

    @property
    def status(self) -> str:
        return overall_status({learner.record.status for learner in self.learners})

    @property
    def epochs(self) -> int:
        return max(learner.state.epoch for learner in self.learners)

    @property
    def planned_epochs(self) -> int:
        return max(learner.plan.epochs for learner in self.learners)

    @property
    def best_epoch(self) -> int:
        """The middle member's."""
        return sorted(learner.record.kept_epoch for learner in self.learners)[self.size // 2]

    @property
    def progress(self) -> tuple[int, int]:
        return self.history[-1].figures.epoch if self.history else 0, self.planned_epochs

    def progress_note(self) -> str:
        figures, metric = self.history[-1].figures, self.assignment.metric
        train, dev = metric.show(figures.train_score), metric.show(figures.dev_score)
        return f"epoch {figures.epoch}, train {metric.label} {train}, dev {dev}"

    def dev_logits(self) -> list[DevLogits]:
        records = (learner.record for learner in self.learners)
        each = ((record.kept_logits, record.odd_logits, record.even_logits) for record in records)
        return [
            DevLogits(*(np.asarray(logits) * factor for logits in choices))
            for choices, factor in zip(each, self._sharpness, strict=True)
        ]

    def logits(self, members: Sequence[int], rows: np.ndarray, last: bool = False) -> list[np.ndarray]:
        each: list[np.ndarray] = []
        for (feed, plan), alike in groupby(
            members, lambda index: (self.learners[index].source, self.learners[index].plan)
        ):
            predictor = Predictor(plan.layout, np.dtype(plan.dtype), len(rows), feed.device)
            thetas = [feed.device.xp.asarray(self.theta(index, last)) for index in alike]
            each += list(predictor.logits(thetas, rows, feed.fill))
        return each

    def members(self) -> list[Member]:
        return [
            NetworkMember(learner.source.encoder, *learner.plan.layout.folded(self.theta(index)))
            for index, learner in enumerate(self.learners)
        ]

    def theta(self, index: int, last: bool = False) -> np.ndarray:
        learner = self.learners[index]
        theta = np.array(learner.state.predicting if last else learner.record.kept_theta)
        output = learner.plan.layout.by_layer(theta)[-1]
        output["W"] *= self._sharpness[index]
        output["b"] *= self._sharpness[index]
        return theta

    def saved(self) -> dict[str, Any]:
        each = enumerate(learner.saved() for learner in self.learners)
        return {"history": self.history} | {f"{index}/{key}": saved[key] for index, saved in each for key in saved}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.history = [Epoch(Figures(*figures), seconds) for figures, seconds in saved["history"]]
        for index, learner in enumerate(self.learners):
            learner.restore(saved_under(f"{index}/", saved))

    @cached_property
    def _sharpness(self) -> list[float]:
        """What each member's logits are multiplied by. Under folds, that makes unlike ones equally sure of themselves.

        Their rows can then be ranked together, and the surest does not outvote the rest.
        """
        if self.assignment.split.fold is None or self.status == "diverged":
            return [1.0] * self.size
        y = self.feed.dataset.y
        folds = [(np.asarray(learner.record.kept_logits), y[learner.meter.dev_rows]) for learner in self.learners]
        return self.assignment.task.evening_factors(folds)

    def _cores(self) -> int:
        """Large networks train on a core each."""
        long_steps = self.plan.device == "cpu" and max(each.plan.step_work for each in self.learners) > _LONG_STEP
        return min(self.size, available_cores()) if long_steps and not self.assignment.brief else 1
