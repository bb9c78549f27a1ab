"""Training one job, in this process or in any other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cores import one_blas_thread
from ..data.dataset import Dataset, sample
from ..scoring.metric import Metric
from ..training.baselines import constant_baseline
from ..training.callbacks import Callback, Deadline, Pause
from ..training.fit import fit_many
from ..training.fitted import Fit
from ..training.members import WarmStart
from .trial import Outcome, Paused, Trial

_SCORED_ROWS = 8192  # of train, at the end


@dataclass(frozen=True)
class Job:
    """Trials that train together, with all that a worker needs besides the data."""

    number: int
    trials: list[Trial]
    paused: list[Paused | None]  # for each trial
    start: WarmStart
    metric: Metric
    until: float  # share of the epochs
    deadline: float  # as time.time()


@one_blas_thread()
def train_job(dataset: Dataset, job: Job) -> tuple[int, list[Outcome | None]]:
    """The job's number and its outcomes, with None for a trial that the deadline cut short."""
    if time.time() > job.deadline:
        return job.number, [None] * len(job.trials)
    pause = Pause(job.until)
    callbacks = [_GoOn(job.paused), pause, Deadline(job.deadline)]
    fits = fit_many([(t.config, t.split) for t in job.trials], dataset, callbacks, start=job.start, brief=True)
    return job.number, [
        _outcome(fit, trial, dataset.y, job.metric) if fit.status != "running" or pause.reached(fit) else None
        for fit, trial in zip(fits, job.trials, strict=True)
    ]


@dataclass(frozen=True)
class _GoOn(Callback):
    paused: list[Paused | None]

    def start(self, fits: Sequence[Fit]) -> None:
        for fit, saved in zip(fits, self.paused, strict=True):
            for learner, own in zip(fit.learners, saved or (), strict=False):
                learner.restore(own)


def _outcome(fit: Fit, trial: Trial, truth: np.ndarray, metric: Metric) -> Outcome:
    train_rows = sample(trial.split.train, _SCORED_ROWS)
    if fit.diverged:
        on_train, on_dev = (constant_baseline(fit, rows, metric).predictions for rows in (train_rows, trial.split.dev))
    else:
        on_train, on_dev = fit.predict(train_rows, metric).predictions, metric.decide(fit.head, fit.held_out_logits())
    curve = [figures.dev_error for figures in fit.learners[0].record.history]
    return Outcome(
        status=fit.status,
        predictions=on_dev.astype(np.int16) if on_dev.dtype.kind == "i" else on_dev,  # a sweep keeps thousands
        train_error=metric.score(truth[train_rows], on_train),
        epochs=fit.epochs,
        recent_gain=(min(curve[: (len(curve) + 1) // 2]) - min(curve)) * fit.feed.target.scale,
        beliefs=None if trial.belief_rows is None else fit.head.beliefs(fit.logits(trial.belief_rows)),
        paused=[learner.saved() for learner in fit.learners] if fit.status == "running" else None,
    )
