"""A team of boosted forests: one for each member of the config, on that member's fold."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ... import limits
from ...config.config import Config
from ...cores import available_cores
from ...data.dataset import Dataset, sample
from ...data.encoding.fitting import inputs_learn_from_targets, rough_shape
from ...data.encoding.transforms.target_statistics import MANY_LEVELS
from ...data.splitting.splits import Split
from ...engine.devices import processor
from ...engine.forest import Forest
from ...errors import InputError
from ...model.arrays import saved_under
from ...model.members.member import Member
from ...model.members.trees import TreesMember
from ..boosting import MOST_ROUNDS, ROUNDS_AT_ONCE, Booster, Boosting, quieten_this_thread, why_no_lightgbm
from ..feed import Feed
from ..meter import Meter
from ..stopping import Epoch, Figures, Measurement
from .team import Assignment, DevLogits, Follower, Team

_MEASURED_ROWS, _MOST_JUDGED_ROWS = 2048, 50_000  # of train, and of a member's dev
_PATIENCE, _LEAST_GAIN = 3, 0.001  # measurements, in which the dev loss must fall by this share
_REMEMBERED = 8  # teams

# Most trials differ only in their networks, and would grow the same trees again.
_recent: dict[str, dict[str, Any]] = {}


def inputs_config(config: Config) -> Config:
    """Trees find their own bins, and do better with a level's mean target than with many rare levels."""
    plain = Config(data=config.data, metric=config.metric)
    return plain.changed(
        {
            "data.normalize": "robust",
            "data.bins": 0,
            "data.max_levels": min(config.data.max_levels, 2 * MANY_LEVELS),
            "data.target_statistics": True,
            "model.min_prediction": config.model.min_prediction,
            "training.dtype": config.training.dtype,
        }
    )


def grow_alike(config: Config, other: Config) -> bool:
    """Whether both have trees, and the same ones on the same rows and seed."""
    first, second = (
        (inputs_config(each), each.members, each.model.loss, each.training.class_weight) for each in (config, other)
    )
    return bool(config.model.trees and other.model.trees) and first == second


class TreeTeam(Team):
    """The forests grow in step and keep one number of rounds, which all the folds together choose better than each."""

    kind = "trees"
    _losses: list[list[float]]  # at each measurement: on dev, and on its odd and even half

    def __init__(self, assignment: Assignment) -> None:
        config, split, task = inputs_config(assignment.config), assignment.split, assignment.task
        super().__init__(assignment)
        if why := why_no_lightgbm():
            raise InputError(f"model.trees: {why}. To do without trees, set model.trees=false.")
        self.turns = [split.turn(at) for at in range(assignment.config.members)]
        if not assignment.brief and inputs_learn_from_targets(assignment.feeds.dataset.inputs, config.data):
            assignment.feeds.prepare([config] * split.folds, split, task)
        self._feeds = [assignment.feeds.of_member(at, config, turn, task) for at, turn in enumerate(self.turns)]
        self.plan = Boosting(len(self.turns[0].train), self.feeds[0].encoder.width, task.objective.outputs)
        size = self.plan.rows * (self.size * (self.plan.inputs + 40 * task.objective.outputs) + 8 * self.plan.inputs)
        limits.require_memory(size, f"model.trees: growing {self.size} forests", "Use fewer members, or no trees.")
        self.starts = [self._start(at) for at in range(self.size)]
        self.given_rounds = next(iter(assignment.feeds.start.rounds.get(self.kind, ())), None)
        self.has_grown = False  # its trees, rather than having been given them
        self._begin()

    @classmethod
    def wanted_by(cls, config: Config) -> bool:
        return bool(config.model.trees)

    @classmethod
    def planned_rounds(cls, config: Config) -> list[int]:
        return [MOST_ROUNDS] * config.members

    @classmethod
    def rough_seconds(cls, config: Config, dataset: Dataset, split: Split, epochs: float | None) -> float:
        rows = len(split.train) * (split.folds - 1) // split.folds if split.folds > 1 else len(split.train)
        width = rough_shape(dataset.inputs, inputs_config(config).data).width
        return config.members * Boosting(rows, width, dataset.task.objective.outputs).rough_seconds

    @classmethod
    def train(cls, teams: Sequence[Self], followers: Sequence[Follower]) -> None:
        for team in teams:
            key = team._digest() if team.assignment.brief else ""
            if saved := _recent.pop(key, None):
                team.restore(saved)
            else:
                team._grow(followers)
            if key and team.status != "running":
                _recent[key] = team.saved()
                for old in list(_recent)[:-_REMEMBERED]:
                    _recent.pop(old, None)

    @property
    def feeds(self) -> list[Feed]:
        return self._feeds

    @property
    def size(self) -> int:
        return len(self.turns)

    @property
    def parameters(self) -> int:
        """Leaves."""
        return sum(int((member.forest.sizes + 1).sum()) for member in self._members(self._choices[0]))

    @property
    def status(self) -> str:
        return self._status

    @property
    def progress(self) -> tuple[int, int]:
        return self.history[-1].figures.epoch if self.history else 0, self.plan.most_rounds

    def progress_note(self) -> str:
        figures, metric = self.history[-1].figures, self.assignment.metric
        return f"trees, round {figures.epoch}, dev {metric.label} {metric.show(figures.dev_score)}"

    @property
    def kept_rounds(self) -> list[int]:
        return [self._choices[0]] * self.size

    def dev_logits(self) -> list[DevLogits]:
        each = []
        for member, feed, turn in zip(self._members(0), self.feeds, self.turns, strict=True):
            by_rounds = {rounds: _logits(replace(member, rounds=rounds), feed, turn.dev) for rounds in {*self._choices}}
            each.append(DevLogits(*(by_rounds[rounds] for rounds in self._choices)))
        return each

    def logits(self, members: Sequence[int], rows: np.ndarray, last: bool = False) -> list[np.ndarray]:
        kept = self._members(self._choices[0])
        return [_logits(kept[at], self.feeds[at].for_new_rows(), rows) for at in members]

    def members(self) -> list[Member]:
        return [*self._members(self._choices[0])]

    def members_by_half(self) -> tuple[list[Member], list[Member]]:
        return [*self._members(self._choices[1])], [*self._members(self._choices[2])]

    def saved(self) -> dict[str, Any]:
        """Nothing until they have all grown, as LightGBM cannot go on from a saved state to the same trees."""
        if self.status == "running":
            return {}
        forests = enumerate(member.grown.arrays() for member in self._members(0))
        arrays = {f"{at}/{name}": array for at, forest in forests for name, array in forest.items()}
        return arrays | {"status": self.status, "history": self.history, "losses": self._losses}

    def restore(self, saved: Mapping[str, Any]) -> None:
        if saved:
            self._status, self._losses = saved["status"], saved["losses"]
            self.history = [Epoch(Figures(*figures), seconds) for figures, seconds in saved["history"]]
            self._grown = [[Forest(**saved_under(f"{at}/", saved))] for at in range(self.size)]

    def _begin(self) -> None:
        nothing = Forest.of_stumps(0, self.plan.outputs, self.plan.leaves - 1)
        self._status, self._grown, self.history = "running", [[nothing] for _ in self.turns], []
        self._losses = []

    def _grow(self, followers: Sequence[Follower]) -> None:
        self._begin()
        self.has_grown = True
        started, cores = time.perf_counter(), 1 if self.assignment.brief else min(self.size, available_cores())
        with ThreadPoolExecutor(cores, initializer=quieten_this_thread) as threads:
            each: Callable[..., Iterable[Any]] = threads.map if cores > 1 else map
            growers = list(each(self._grower, range(self.size)))
            while True:
                self._record([grower.measure() for grower in growers], time.perf_counter() - started)
                for follower in followers:
                    follower.measured(self)
                if any(follower.should_stop(_Growing([self])) for follower in followers) or self.status != "running":
                    return
                for grown, forest in zip(self._grown, each(_Grower.grow, growers), strict=True):
                    grown.append(forest)

    def _record(self, measured: list[Measurement], seconds: float) -> None:
        rounds = measured[0].figures.epoch
        figures = Figures(rounds, *np.mean([each.figures[1:] for each in measured], axis=0).tolist())
        self.history.append(Epoch(figures, seconds))
        self._losses.append(np.mean([[loss for loss, _ in each.watched] for each in measured], axis=0).tolist())
        on_dev = [losses[0] for losses in self._losses]
        if rounds >= (self.plan.most_rounds if self.given_rounds is None else self.given_rounds):
            self._status = "finished"
        elif self.given_rounds is None and (earlier := on_dev[:-_PATIENCE]):
            self._status = "running" if min(on_dev[-_PATIENCE:]) < (1 - _LEAST_GAIN) * min(earlier) else "stopped"

    @property
    def _choices(self) -> list[int]:
        """The rounds to keep, by all of dev, by its odd half and by its even half."""
        if self.given_rounds is not None or not self._losses:
            return [self.progress[0]] * 3
        return (ROUNDS_AT_ONCE * np.argmin(self._losses, axis=0)).tolist()

    def _members(self, rounds: int) -> list[TreesMember]:
        for grown in self._grown:
            grown[:] = grown if len(grown) == 1 else [Forest.joined(grown)]
        each, most = zip(self.feeds, self.starts, self._grown, strict=True), max(self._choices)
        return [TreesMember(feed.encoder, start, forest.first(most), rounds) for feed, start, (forest,) in each]

    def _start(self, member: int) -> np.ndarray:
        task, rows, weights = self.assignment.task, self.turns[member].train, self.assignment.loss_weights
        by = "mae" if task.loss == "absolute_error" else ""
        logits = task.constant_logits(self.feeds[member].y[rows], None if weights is None else weights[rows], by)
        return logits.astype(self.assignment.config.training.dtype)

    def _settings(self, member: int) -> dict[str, Any]:
        seed = np.random.default_rng([self.assignment.config.seed, member]).integers(2**31)
        rising = np.concatenate([transform.rising for transform in self.feeds[member].encoder.transforms])
        planned = self.plan.settings(self.assignment.task.objective, rising.tolist())
        return planned | {**self.assignment.feeds.start.boosting, "seed": int(seed)}

    def _grower(self, member: int) -> _Grower:
        assignment, feed, turn, start = self.assignment, self.feeds[member], self.turns[member], self.starts[member]
        weights = None if assignment.loss_weights is None else assignment.loss_weights[turn.train]
        booster = Booster(feed.inputs(turn.train), feed.y[turn.train], weights, start, self._settings(member))
        train = sample(turn.train, 64 if assignment.brief else max(64, _MEASURED_ROWS // self.size))
        watched = replace(turn, train=train, dev=sample(turn.dev, _MOST_JUDGED_ROWS))
        meter = Meter(
            feed, assignment.task, assignment.metric, assignment.loss_weights, watched, "loss", assignment.brief
        )
        return _Grower(booster, meter, feed.inputs(meter.rows), np.tile(start.astype(np.float64), (len(meter.rows), 1)))

    def _digest(self) -> str:
        """Equal between teams that would grow the same trees."""
        weights, digest = self.assignment.loss_weights, hashlib.sha1(repr((self.plan, self.given_rounds)).encode())
        for feed, turn in dict(zip(self.feeds, self.turns, strict=True)).items():
            rows = np.concatenate([turn.train, turn.dev])
            for array in (
                feed.inputs(rows),
                feed.y[rows],
                turn.halves(),
                rows[:0] if weights is None else weights[rows],
            ):
                digest.update(array)
        digest.update(repr([self._settings(member) for member in range(self.size)]).encode())
        return digest.hexdigest()


@dataclass(eq=False)
class _Grower:
    """A forest as it grows, with its logits on the rows that are measured."""

    booster: Booster
    meter: Meter
    x: np.ndarray
    logits: np.ndarray
    rounds: int = field(default=0, init=False)

    def grow(self) -> Forest:
        forest = self.booster.grow(ROUNDS_AT_ONCE)
        self.logits += processor().forest_logits(forest, self.x)
        self.rounds += ROUNDS_AT_ONCE
        return forest

    def measure(self) -> Measurement:
        return self.meter.measure(self.logits, self.rounds, 0.0)


@dataclass(frozen=True)
class _Growing:
    teams: Sequence[Team]

    def save_states(self) -> None:
        return


def _logits(member: TreesMember, feed: Feed, rows: np.ndarray) -> np.ndarray:
    return member.logits_of([member], len(rows), lambda at, out: feed.fill(rows[at], out), feed.device)[0]
