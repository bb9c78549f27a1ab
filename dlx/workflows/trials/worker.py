"""Training one job, in this process or in any other."""

import math
import time
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ...analysis.measure import Measure
from ...data.dataset import sample
from ...engine.cohort import Cohort
from ...engine.member import Member, State
from .ensemble import Ensemble
from .members import Builder, Material
from .packing import capacity
from .trial import Outcome, Trial

_WATCHED_ROWS = 64  # of train, each epoch: enough to notice divergence
_SCORED_ROWS = 8192  # of train, at the end


@dataclass(frozen=True)
class Order:
    number: int
    trials: list[Trial]
    states: list[list[State] | None]  # of the trials that go on from a pause
    until: float  # share of the epochs
    deadline: float  # as time.time()


def train_order(material: Material, order: Order) -> tuple[int, list[Outcome | None]]:
    """The order's number and its outcomes, with None for a trial that the deadline cut short."""
    if time.time() > order.deadline:
        return order.number, [None] * len(order.trials)
    builder = Builder(material)
    ensembles = [builder.ensemble(trial.config, trial.split, _WATCHED_ROWS) for trial in order.trials]
    alike: dict[Hashable, list[Member]] = {}
    for ensemble, states in zip(ensembles, order.states, strict=True):
        for index, member in enumerate(ensemble.members):
            member.state = states[index] if states else member.state
            if member.state.record.status == "running":
                alike.setdefault((member.plan, member.state.epoch), []).append(member)

    for members in alike.values():
        count = math.ceil(len(members) / capacity(members[0].plan))
        for part in range(count):
            cohort = Cohort(members[part::count])
            while cohort.running and not _paused(cohort.stack.members[0], order.until) and time.time() < order.deadline:
                cohort.advance()
            cohort.save_states()
    return order.number, [_outcome(*pair, order.until) for pair in zip(ensembles, order.trials, strict=True)]


def _paused(member: Member, until: float) -> bool:
    history = member.state.record.history
    return bool(history) and history[-1][0] >= until * member.plan.epochs


def _outcome(ensemble: Ensemble, trial: Trial, until: float) -> Outcome | None:
    if any(member.state.record.status == "running" and not _paused(member, until) for member in ensemble.members):
        return None
    target, statuses = ensemble.feed.target, {record.status for record in ensemble.records}
    status = next(status for status in ("diverged", "running", "finished", "stopped") if status in statuses)
    train_rows = sample(trial.split.train, _SCORED_ROWS)
    if status == "diverged":
        train_errors = ensemble.constant_score(train_rows)[1]
        row_errors = ensemble.constant_score(trial.split.dev)[1]
    else:
        train_errors, row_errors = ensemble.score(train_rows)[1], ensemble.held_out_errors()
    curve = [figures[-1] for figures in ensemble.records[0].history]
    outcome = Outcome(status, row_errors, Measure(target.task).error(train_errors), ensemble.epochs)
    outcome.recent_gain = (min(curve[: (len(curve) + 1) // 2]) - min(curve)) * target.scale
    if status == "running":
        outcome.states = [member.state for member in ensemble.members]
    if trial.predict_rows is not None:
        logits = ensemble.logits(trial.predict_rows)
        outcome.predictions = (
            np.exp(ensemble.plan.objective.log_probabilities(logits)) if target.classes else target.restore(logits)
        )
    return outcome
