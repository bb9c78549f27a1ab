"""Training a recipe again with no rows held back, once dev has settled how long it trains and how it is calibrated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset, sample
from ..data.splitting.splits import Split
from ..errors import DivergedError
from ..model.model import Model
from ..scoring.metric import Metric
from .callbacks import Callback
from .fit import fit
from .fitted import Fit
from .recency import Recency, places_in_time
from .starts import WarmStart

_WATCHED_ROWS = 64
_NEARLY_ALL = 0.8  # of the planned epochs
_HELD_BACK = 10  # one row in this many, for the pilot
_NEWEST, _MOST_NEWEST = 0.25, 20_000  # a share of the rows, and a number of them


@dataclass(frozen=True)
class Settled:
    """What dev decided."""

    model: Model  # that has not seen it
    rounds: Sequence[int]  # how far each member trained
    metric: Metric
    units: np.ndarray  # as in a split


def retrained_on(
    rows: np.ndarray,
    config: Config,
    dataset: Dataset,
    settled: Settled,
    recency: Recency,
    start: WarmStart,
    callbacks: Sequence[Callback] = (),
    threads: int = 1,
) -> Model:
    """Every member trains on all these rows. The decision rule and the ranges stay as dev set them."""
    task, rounds, start = settled.model.task, settled.rounds, replace(start, task=settled.model.task)
    dataset = recency.weighed(dataset, rows)
    planned = [member.training.epochs for member in config.member_configs]
    stopped_short = dataset.times is not None and sum(rounds) < _NEARLY_ALL * sum(planned)
    if stopped_short and (pilot := _pilot(rows, config, dataset, settled.units, start)):
        share = pilot.kept_rounds[0] / planned[0]
        rounds = [max(kept, math.ceil(share * most)) for kept, most in zip(rounds, planned, strict=True)]
        task = task.no_surer_than(pilot.calibrated_task)  # what sharpened a faint model would overdo a trained one

    split = _split(rows, sample(rows, _WATCHED_ROWS), settled.units)
    fitted = fit(config, dataset, split, callbacks, start=replace(start, rounds=rounds), threads=threads)
    if fitted.diverged:
        raise DivergedError("Training diverged once it had the rows that were held back. Lower training.learning_rate.")
    if dataset.times is not None:
        # Calibration made up for how dev differed from train, which this model has now learnt for itself.
        newest = sample(rows[places_in_time(dataset, rows) > 1 - _NEWEST], _MOST_NEWEST)
        labels = dataset.y[newest], dataset.weights_of(newest)
        task = task.recentred(fitted.logits(newest), *labels, shifted=settled.metric.reads_probabilities)
    return recency.applied_to(replace(fitted.model(task), misses=settled.model.misses))


def _pilot(rows: np.ndarray, config: Config, dataset: Dataset, units: np.ndarray, start: WarmStart) -> Fit | None:
    """One member, judged on rows of all times, since a later dev set can stop training before the past is learnt."""
    if len(distinct := np.unique(units[rows])) < 2 * _HELD_BACK:
        return None
    is_judged = np.isin(units[rows], sample(distinct, len(distinct) // _HELD_BACK))
    split = _split(rows[~is_judged], rows[is_judged], units)
    pilot = fit(config.alone(0), dataset, split, start=start.of_member(0), brief=True)
    return None if pilot.diverged else pilot


def _split(train: np.ndarray, judged: np.ndarray, units: np.ndarray) -> Split:
    return Split(train, train[:0], judged, train[:0], units)
