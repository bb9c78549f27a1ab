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
from ...model.arrays import saved_under
from ...model.members.member import Member
from ...model.members.network import NetworkMember
from ..feed import Feed
from ..plans import rough_plans, rough_seconds
from ..stopping import Epoch, Figures
from .learners import build_learners
from .lockstep import train_in_lockstep
from .team import Assignment, DevLogits, Follower, Team, overall_status

_LONG_EPOCH = 2e6  # multiplications: with fewer, threads mostly wait for the interpreter


class NetworkTeam(Team):
    kind = "networks"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)  # in a brief fit, its history is just the first member's
        self.learners = build_learners(assignment)

    @classmethod
    def wanted_by(cls, config: Config) -> bool:
        return config.model.trees != "only"

    @classmethod
    def planned_rounds(cls, config: Config) -> list[int]:
        return [member.training.epochs for member in config.member_configs]

    @classmethod
    def rough_seconds(cls, config: Config, dataset: Dataset, split: Split, epochs: float | None) -> float:
        words, dev_rows = sum(column.slots for column in dataset.inputs.columns), len(split.dev) / split.folds
        return sum(rough_seconds(plan, config, dev_rows, words, epochs) for plan in rough_plans(config, dataset, split))

    @classmethod
    def train(cls, teams: Sequence[Self], followers: Sequence[Follower]) -> None:
        """Networks that share a plan train as cohorts, which is quicker."""
        in_step: dict[Hashable, list[Self]] = {}
        for team in teams:
            in_step.setdefault((frozenset(learner.plan for learner in team.learners), team.rounds), []).append(team)
        for together in in_step.values():
            train_in_lockstep(together, together[0]._cores(), followers)

    @property
    def plan(self) -> Plan:
        """The first member's."""
        return self.learners[0].plan

    @property
    def feeds(self) -> list[Feed]:
        return [learner.source for learner in self.learners]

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
    def rounds(self) -> int:
        """Up to the first divergence, if there was one."""
        diverged = [learner.state.epoch for learner in self.learners if learner.record.status == "diverged"]
        return min(diverged, default=max(learner.state.epoch for learner in self.learners))

    @property
    def memory(self) -> int:
        return sum(learner.plan.memory for learner in self.learners) // 2

    @property
    def progress(self) -> tuple[int, int]:
        planned = max(learner.plan.epochs for learner in self.learners)
        return self.history[-1].figures.epoch if self.history else 0, planned

    def progress_note(self) -> str:
        figures, metric = self.history[-1].figures, self.assignment.metric
        train, dev = metric.show(figures.train_score), metric.show(figures.dev_score)
        return f"epoch {figures.epoch}, train {metric.label} {train}, dev {dev}"

    @property
    def kept_rounds(self) -> list[int]:
        return [learner.record.kept_epoch for learner in self.learners]

    def dev_logits(self) -> list[DevLogits]:
        return [
            DevLogits(*(logits * factors[index] for logits, factors in zip(choices, self._sharpness, strict=True)))
            for index, choices in enumerate(self._raw_dev_logits)
        ]

    def logits(self, members: Sequence[int], rows: np.ndarray, last: bool = False) -> list[np.ndarray]:
        each: list[np.ndarray] = []
        for (feed, plan), alike in groupby(
            members, lambda index: (self.learners[index].source, self.learners[index].plan)
        ):
            predictor = Predictor(plan.layout, np.dtype(plan.dtype), len(rows), feed.device)
            thetas = [feed.device.xp.asarray(self.theta(index, last)) for index in alike]
            each += list(predictor.logits(thetas, rows, feed.for_new_rows().fill))
        return each

    def members(self) -> list[Member]:
        return [self._member(index, self.theta(index)) for index in range(self.size)]

    def members_by_half(self) -> tuple[list[Member], list[Member]]:
        _, by_odd, by_even = self._sharpness
        records = [learner.record for learner in self.learners]
        return (
            [self._member(at, self._sharpened(at, each.odd_theta, by_odd[at])) for at, each in enumerate(records)],
            [self._member(at, self._sharpened(at, each.even_theta, by_even[at])) for at, each in enumerate(records)],
        )

    def theta(self, index: int, last: bool = False) -> np.ndarray:
        return self._sharpened(
            index, self.learners[index].state.predicting if last else None, self._sharpness[0][index]
        )

    def _member(self, index: int, theta: np.ndarray) -> Member:
        learner = self.learners[index]
        return NetworkMember(learner.source.encoder, *learner.plan.layout.folded(theta))

    def _sharpened(self, index: int, theta: np.ndarray | None, factor: float) -> np.ndarray:
        """A copy of these weights, or else of the kept ones, with the logits multiplied."""
        learner = self.learners[index]
        theta = np.array(learner.record.kept_theta if theta is None else theta)
        output = learner.plan.layout.by_layer(theta)[-1]
        output["W"] *= factor
        output["b"] *= factor
        return theta

    def saved(self) -> dict[str, Any]:
        each = enumerate(learner.saved() for learner in self.learners)
        return {"history": self.history} | {f"{index}/{key}": saved[key] for index, saved in each for key in saved}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.history = [Epoch(Figures(*figures), seconds) for figures, seconds in saved["history"]]
        for index, learner in enumerate(self.learners):
            learner.restore(saved_under(f"{index}/", saved))

    @property
    def _raw_dev_logits(self) -> list[DevLogits]:
        records = (learner.record for learner in self.learners)
        return [DevLogits(*map(np.asarray, (each.kept_logits, each.odd_logits, each.even_logits))) for each in records]

    @cached_property
    def _sharpness(self) -> list[list[float]]:
        """What each member's logits are multiplied by, as all of dev chose and as each half did.

        Under folds, that makes unlike members equally sure of themselves. Their rows can then be ranked together, and
        the surest does not outvote the rest.
        """
        if self.assignment.split.fold is None or self.status == "diverged":
            return [[1.0] * self.size] * len(DevLogits._fields)
        dataset, by_choice = self.assignment.feeds.dataset, []
        for learner, choices in zip(self.learners, self._raw_dev_logits, strict=True):
            rows, odd = learner.meter.dev_rows, learner.meter.odd
            choosing = (np.ones_like(odd), odd if odd.any() else ~odd, ~odd)
            pairs = zip(choices, choosing, strict=True)
            by_choice.append([(logits[at], dataset.y[rows[at]], dataset.counting(rows[at])) for logits, at in pairs])
        return [self.assignment.task.evening_factors(folds) for folds in zip(*by_choice, strict=True)]

    def _cores(self) -> int:
        """Members train on a core each."""
        long_epochs = max(each.plan.rows * each.plan.layout.cost for each in self.learners) > _LONG_EPOCH
        shared = long_epochs and self.plan.device == "cpu" and not self.assignment.brief
        return min(self.size, available_cores()) if shared else 1
