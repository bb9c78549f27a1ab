"""Training one job, in this process or in any other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cores import one_blas_thread
from ..data.dataset import Dataset, sample
from ..scoring.metrics import error_metric
from ..scoring.scores import Truth
from ..training.baselines import constant_baseline
from ..training.callbacks import Callback, Deadline, Pause
from ..training.fit import fit_many
from ..training.fitted import Fit
from ..training.starts import WarmStart
from ..training.teams.trees import TreeTeam
from .trial import Outcome, Paused, Trial

_SCORED_ROWS = 8192  # of train, at the end


@dataclass(frozen=True)
class Job:
    """Trials that train together, with all that a worker needs besides the data."""

    number: int
    trials: list[Trial]
    paused: list[Paused | None]  # for each trial
    start: WarmStart
    until: float  # share of the epochs
    deadline: float  # as time.time()


@one_blas_thread()
def train_job(dataset: Dataset, job: Job) -> tuple[int, list[Outcome | None]]:
    """The job's number and its outcomes, with None for a trial that the deadline cut short."""
    if time.time() > job.deadline:
        return job.number, [None] * len(job.trials)
    pause, started = Pause(job.until), time.perf_counter()
    callbacks = [_GoOn(job.paused), pause, Deadline(job.deadline)]
    fits = fit_many([(t.config, t.split) for t in job.trials], dataset, callbacks, start=job.start, brief=True)
    pairs = zip(fits, job.trials, strict=True)
    outcomes = [_outcome(fit, trial) if _has_arrived(fit, pause) else None for fit, trial in pairs]
    for outcome in filter(None, outcomes):
        outcome.seconds = (time.perf_counter() - started) / len(outcomes)
    return job.number, outcomes


def _has_arrived(fit: Fit, pause: Pause) -> bool:
    return fit.diverged or all(team.status != "running" or pause.reached(team) for team in fit.teams.values())


@dataclass(frozen=True)
class _GoOn(Callback):
    paused: list[Paused | None]

    def start(self, fits: Sequence[Fit]) -> None:
        for fit, saved in zip(fits, self.paused, strict=True):
            if saved:
                fit.restore(saved)


def _outcome(fit: Fit, trial: Trial) -> Outcome:
    metric, error = fit.metric, error_metric(fit.metric.task)
    train_rows, dev_rows = sample(trial.split.train, _SCORED_ROWS), trial.split.dev
    if fit.diverged:
        (on_train, _), (on_dev, _) = (constant_baseline(fit, rows) for rows in (train_rows, dev_rows))
    else:
        (on_train, _), on_dev = fit.predict(train_rows), fit.held_out()
    train, dev = Truth.of(fit.dataset, train_rows), Truth.of(fit.dataset, dev_rows)
    paused, went_on = fit.status == "running", fit.went_past_its_best
    at_last_epoch = fit.predict(train_rows, last=True)[0] if went_on else on_train
    return Outcome(
        status=fit.status,
        predictions=on_dev.scored.astype(np.int16)
        if on_dev.scored.dtype.kind == "i"
        else on_dev.scored,  # thousands are kept
        train_score=metric.score(train.y, on_train.scored, train.weights),
        train_error=error.score(train.y, on_train.decisions),
        dev_error=error.score(dev.y, on_dev.decisions),
        epochs=fit.first_team.rounds,
        last_train_score=metric.score(train.y, at_last_epoch.scored, train.weights),
        recent_gain=_recent_gain(fit, metric.score(dev.y, on_dev.scored, dev.weights)) if paused else 0.0,
        beliefs=None if trial.belief_rows is None else fit.calibrated_task.beliefs(fit.logits(trial.belief_rows)),
        paused=fit.saved() if paused else None,
        grew_trees=any(isinstance(team, TreeTeam) and team.has_grown for team in fit.teams.values()),
    )


def _recent_gain(fit: Fit, score: float) -> float:
    """Where the score was not followed, it is taken to have gained in proportion to the loss."""
    history = [epoch.figures for epoch in fit.first_team.history]
    shortfalls = [fit.metric.shortfall(figures.dev_score) for figures in history]
    followed = not np.isnan(shortfalls).any()
    curve = shortfalls if followed else [figures.dev_loss for figures in history]
    gain = min(curve[: (len(curve) + 1) // 2]) - min(curve)
    return gain if followed else fit.metric.shortfall(score) * gain / (min(curve) or 1)
