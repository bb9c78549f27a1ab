"""The one way to train. Runs, trials and baselines all come through here."""

from collections.abc import Sequence

from ..config.config import Config
from ..cores import one_blas_thread
from ..data.dataset import Dataset
from ..data.splitting.splits import Split
from ..scoring.choice import chosen_metric
from .callbacks import Callback
from .feeds import Feeds
from .fitted import Fit
from .plans import loss_name
from .starts import COLD, WarmStart
from .teams import TEAMS
from .teams.team import Assignment, Team
from .weighting import class_weights, row_weights


def fit(
    config: Config,
    dataset: Dataset,
    split: Split,
    callbacks: Sequence[Callback] = (),
    *,
    start: WarmStart = COLD,
    threads: int = 1,
    brief: bool = False,
) -> Fit:
    """Train on split.train, stop by split.dev, and write nothing.

    Large products are cut among `threads`, whose number is the one thing besides the arguments that can change the
    result's last digits. A `brief` fit measures only what early stopping needs, and stays on one core.
    """
    return fit_many([(config, split)], dataset, callbacks, start=start, threads=threads, brief=brief)[0]


@one_blas_thread()
def fit_many(
    wanted: Sequence[tuple[Config, Split]],
    dataset: Dataset,
    callbacks: Sequence[Callback] = (),
    *,
    start: WarmStart = COLD,
    threads: int = 1,
    brief: bool = False,
) -> list[Fit]:
    """Each result is that of `fit` alone, but together they are quicker."""
    feeds = Feeds(dataset, start, threads)
    fits = [untrained_fit(config, split, feeds, brief) for config, split in wanted]
    for callback in callbacks:
        callback.start(fits)
    for kind in TEAMS:
        teams = [each.teams[kind.kind] for each in fits if kind.kind in each.teams and not each.diverged]
        if teams := [team for team in teams if team.status == "running"]:
            kind.train(teams, callbacks)
    for callback in callbacks:
        callback.finish()
    return fits


def untrained_fit(config: Config, split: Split, feeds: Feeds, brief: bool = False) -> Fit:
    dataset, earlier = feeds.dataset, feeds.start.task
    task = (
        earlier.continued(config)
        if earlier
        else dataset.task.fitted(config, dataset.y[split.train], dataset.counting(split.train))
    )
    by_class = class_weights(config, dataset, split.train)
    assignment = Assignment(
        config=config,
        split=split,
        task=task.learnt_by(loss_name(config, task), by_class),
        metric=chosen_metric(config, dataset.task, *dataset.own_labels),
        loss_weights=row_weights(dataset, split.train, by_class),
        feeds=feeds,
        brief=brief,
    )
    return Fit(assignment, {kind.kind: kind(assignment) for kind in kinds_of(config)})


def kinds_of(config: Config) -> list[type[Team]]:
    return [kind for kind in TEAMS if kind.wanted_by(config)]
