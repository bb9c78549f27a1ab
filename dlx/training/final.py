"""Training a recipe again with no rows held back, once dev has settled how long it trains and how it is calibrated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset, sample
from ..data.splitting.splits import Split
from ..errors import DivergedError
from ..model.model import Model
from ..scoring.metric import Metric
from .callbacks import Callback
from .fit import fit, kinds_of
from .fitted import Fit
from .recency import Recency, places_in_time
from .starts import WarmStart
from .teams.team import Team

_WATCHED_ROWS = 64
_NEARLY_ALL = 0.8  # of the planned epochs
_HELD_BACK = 10  # one row in this many, for the pilot
_NEWEST, _MOST_NEWEST = 0.25, 20_000  # a share of the rows, and a number of them


@dataclass(frozen=True)
class Settled:
    """What dev decided."""

    model: Model  # that has not seen it
    rounds: Sequence[int]  # how far each of its members trained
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
    task, kinds = settled.model.task, [kind.kind for kind in kinds_of(config)]
    rounds = _by_kind(settled.rounds, kinds)
    shares = {kind: sum(weights) for kind, weights in _by_kind(settled.model.weights, kinds).items()}
    dataset, start = recency.weighed(dataset, rows), replace(start, task=task)
    if dataset.times is not None and (pilot := _pilot(rows, config, dataset, settled.units, start, rounds)):
        rounds = {kind: _at_least_as_far(kept, pilot.teams[kind], config) for kind, kept in rounds.items()}
        task = task.no_surer_than(pilot.calibrated_task)  # what sharpened a faint model would overdo a trained one

    start = replace(start, rounds=rounds, shares=shares)
    split = _split(rows, sample(rows, _WATCHED_ROWS), settled.units)
    fitted = fit(config, dataset, split, callbacks, start=start, threads=threads)
    if fitted.diverged:
        raise DivergedError("Training diverged once it had the rows that were held back. Lower training.learning_rate.")
    if dataset.times is not None:
        # Calibration made up for how dev differed from train, which this model has now learnt for itself.
        newest = sample(rows[places_in_time(dataset, rows) > 1 - _NEWEST], _MOST_NEWEST)
        labels = dataset.y[newest], dataset.weights_of(newest)
        task = task.recentred(fitted.logits(newest), *labels, shifted=settled.metric.reads_probabilities)
    return recency.applied_to(replace(fitted.model(task), misses=settled.model.misses))


def _by_kind[T](of_members: Sequence[T], kinds: Sequence[str]) -> dict[str, Sequence[T]]:
    return dict(zip(kinds, batched(of_members, len(of_members) // len(kinds), strict=True), strict=True))


def _at_least_as_far(kept: Sequence[int], pilot: Team, config: Config) -> Sequence[int]:
    planned, best = pilot.planned_rounds(config), pilot.kept_rounds[0]
    return [max(rounds, math.ceil(best * most / planned[0])) for rounds, most in zip(kept, planned, strict=True)]


def _pilot(
    rows: np.ndarray,
    config: Config,
    dataset: Dataset,
    units: np.ndarray,
    start: WarmStart,
    kept: Mapping[str, Sequence[int]],
) -> Fit | None:
    """One member, judged on rows of all times, since a later dev set can stop training before the past is learnt."""
    ran_their_course = (
        sum(kept[kind.kind]) >= _NEARLY_ALL * sum(kind.planned_rounds(config)) for kind in kinds_of(config)
    )
    if all(ran_their_course) or len(distinct := np.unique(units[rows])) < 2 * _HELD_BACK:
        return None
    is_judged = np.isin(units[rows], sample(distinct, len(distinct) // _HELD_BACK))
    split = _split(rows[~is_judged], rows[is_judged], units)
    pilot = fit(config.alone(0), dataset, split, start=start.of_member(0), brief=True)
    return None if pilot.diverged else pilot


def _split(train: np.ndarray, judged: np.ndarray, units: np.ndarray) -> Split:
    return Split(train, train[:0], judged, train[:0], units)
