"""From an assignment to networks that are ready to train."""

from dataclasses import replace

from ...config.config import Config
from ...data.dataset import sample
from ...data.splitting.splits import Split
from ...engine.unfolding import adopt_statistics
from ..feed import Feed
from ..learner import Learner
from ..meter import Meter
from ..monitoring import monitor_of, stopping_of
from ..plans import make_hyperparameters, make_plan, require_memory
from ..starts import initial_state
from ..stopping import Stopping
from .team import Assignment

_MEASURED_ROWS = 2048  # of train, each epoch
_WATCHED_ROWS = 64  # in a brief fit: enough to notice divergence


def build_learners(assignment: Assignment) -> list[Learner]:
    config, split, task, feeds = assignment.config, assignment.split, assignment.task, assignment.feeds
    configs, start = config.member_configs, feeds.start
    if not assignment.brief:
        feeds.prepare(configs, split, task)

    learners: list[Learner] = []
    memory = 0
    for index, settings in enumerate(configs):
        turn, like_the_first = split.turn(index), index > 0 and settings is config
        feed = feeds.of_member(index, settings, turn, task).augmented(settings.regularizer.augment, turn.train)
        plan = make_plan(settings, feed.encoder.shape, task, len(turn.train))
        if not like_the_first:
            require_memory(memory + (len(configs) - index) * plan.memory, len(configs) * plan.layout.parameters)
        memory += plan.memory
        shares_meter = like_the_first and turn is split and feed.encoder is learners[0].source.encoder
        learner = Learner(
            plan=plan,
            hyperparameters=make_hyperparameters(settings, plan.layout),
            state=initial_state(settings, plan, start, index),
            source=feed,
            train_rows=turn.train,
            weights=assignment.loss_weights,
            meter=learners[0].meter if shares_meter else _meter(assignment, settings, feed, turn),
            stopping=_stopping(assignment, settings, index),
        )
        if start.tensors:
            adopt_statistics(learner)
        learners.append(learner)
    return learners


def _stopping(assignment: Assignment, settings: Config, index: int) -> Stopping:
    if rounds := assignment.feeds.start.rounds.get("networks"):
        return Stopping(restore_best=False, last_epoch=rounds[index % len(rounds)])
    stopping = stopping_of(settings)
    return replace(stopping, keeps_halves=stopping.restore_best and not assignment.brief)


def _meter(assignment: Assignment, settings: Config, feed: Feed, turn: Split) -> Meter:
    split, metric, brief = assignment.split, assignment.metric, assignment.brief
    measured = _WATCHED_ROWS if brief else max(_WATCHED_ROWS, _MEASURED_ROWS // split.folds)
    watched, monitor = (
        replace(turn, train=sample(turn.train, measured)),
        monitor_of(settings, metric, feed.dataset, split),
    )
    return Meter(feed, assignment.task, metric, assignment.loss_weights, watched, monitor, brief)
