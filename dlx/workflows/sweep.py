"""dlx sweep: a grid or a random search."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..analysis.ranking import Entry, Ranking, clear_losers
from ..config import space as spaces
from ..config.loading import ConfigSource, Overrides, parse_overrides
from ..config.schema import setting_is_whole
from ..config.writing import config_text
from ..errors import DivergedError, InputError
from ..report import refresh
from ..store import files
from ..store.directory import Destination, RunSource
from ..store.run import BEST, TRIALS, Run
from .configuring import configured
from .experiment import prepare
from .judging import Judge, Scored, require_folds
from .progress import SILENT, Progress
from .searching import resumable, varied
from .train import InRun
from .trials.runner import Trials, Workers

_FIRST_LOOK = 1 / 3  # of the epochs
_LEAST_TO_DROP, _LEAST_EPOCHS = 6, 9


@dataclass(frozen=True, kw_only=True)
class Swept(InRun, Ranking):
    best_config: Path


def sweep(
    config: ConfigSource | None,
    space: spaces.SpaceSource,
    *,
    samples: int | None = None,
    repeats: int = 1,
    folds: int | None = None,
    early_drop: bool = True,
    overrides: Overrides = (),
    data: Any = None,
    out: RunSource = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Swept:
    """Try every combination in `space`, or `samples` random ones, and write the winner as best.yaml."""
    parsed = spaces.parse_space(space)
    if not parsed or repeats < 1 or (samples is not None and samples < 1):
        raise InputError(
            "Name what to sweep, such as regularizer.l2=0,0.1,1. --samples and --repeats must be at least 1."
        )
    fixed = {key: values[0] for key, values in parsed.items() if isinstance(values, list) and len(values) == 1}
    varying = {key: values for key, values in parsed.items() if key not in fixed}
    destination = Destination(out, force)
    with configured(config, parse_overrides(overrides) | fixed, data) as settings:
        points = spaces.points(varying, samples, settings.seed, filter(setting_is_whole, varying))
        limits.require_at_most(
            len(points) * repeats * (folds or 1), limits.TRIALS, "Trainings in a sweep", "Ask for fewer."
        )
        configs = [varied(settings, point) for point in points]
        experiment = prepare(settings, destination)
        for other in configs:
            experiment.check(other)
        if folds is not None:
            require_folds(experiment, folds)
        with Trials(experiment, Workers(jobs, cluster, progress)) as trials:
            request = {"points": points, "repeats": repeats, "folds": folds, "early_drop": early_drop}
            return complete_sweep(experiment.create_run("sweep", destination, request=request), trials)


def complete_sweep(run: Run, trials: Trials) -> Swept:
    with resumable(run):
        request, config = run.record.request, trials.experiment.config
        trials.folder, points = run / TRIALS, request["points"]
        judge = Judge(trials, request.get("folds"))
        ranking = _ranking(judge, points, _race(judge, points, request["repeats"], request["early_drop"]))
        if ranking.best.status == "diverged":
            raise DivergedError("Every trial diverged. Sweep lower learning rates, or normalise the inputs.")
        expected = judge.measure.show(ranking.corrected_error)
        heading = f"The best of {len(points)} settings. Expect dev {judge.measure.name} {expected}."
        comments = dict.fromkeys(ranking.keys, "swept")
        files.write_text(run / BEST, config_text(varied(config, ranking.best.change), run.path, heading, comments))
        run.write(ranking)
        refresh(run, "sweep")
    return swept(run)


def swept(run: Run) -> Swept:
    return Swept(**vars(run.read(Ranking)), run=run.path, warnings=run.record.warnings, best_config=run / BEST)


def _race(judge: Judge, points: list[dict[str, Any]], repeats: int, early_drop: bool) -> list[Scored]:
    """Each point's score: at the end, or at the first look if it was clearly losing by then."""
    configs = [varied(judge.trials.experiment.config, point) for point in points]
    if not early_drop or len(configs) < _LEAST_TO_DROP or min(c.training.epochs for c in configs) < _LEAST_EPOCHS:
        return judge.score_all(configs, repeats, "Sweeping")
    scores = judge.score_all(configs, repeats, "Sweeping the first third", _FIRST_LOOK)
    improving = [float(np.mean([outcome.recent_gain for outcome in scored.outcomes])) for scored in scores]
    going_on = [
        i for i, loses in enumerate(clear_losers(judge.bootstrap, [s.errors for s in scores], improving)) if not loses
    ]
    for index, scored in zip(
        going_on, judge.score_all([configs[i] for i in going_on], repeats, "Sweeping the rest"), strict=True
    ):
        scores[index] = scored
    return scores


def _ranking(judge: Judge, points: list[dict[str, Any]], scores: list[Scored]) -> Ranking:
    entries = []
    for point, scored in zip(points, scores, strict=True):
        dropped = any(outcome.status == "running" for outcome in scored.outcomes)
        status = "diverged" if scored.diverged else "dropped" if dropped else "finished"
        figures = judge.measure.error(scored.errors), judge.bootstrap.interval(scored.errors), scored.train_error
        entries.append(Entry(point, status, *figures))
    finished = [scored.errors for scored, entry in zip(scores, entries, strict=True) if entry.status == "finished"]
    entries.sort(key=lambda entry: (["finished", "dropped", "diverged"].index(entry.status), entry.dev_error))
    corrected = entries[0].dev_error + (judge.bootstrap.luck(finished) if finished else 0)
    return Ranking(judge.measure.task, list(points[0]), entries, entries[0], corrected, judge.method)
