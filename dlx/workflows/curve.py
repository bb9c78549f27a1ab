"""dlx curve: error against the number of training rows, or against one setting."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..analysis.forecast import Curve, Curves, Point, data_advice, forecast
from ..config.loading import ConfigSource, Overrides, parse_overrides
from ..config.schema import Config
from ..config.space import Range, SpaceSource, parse_space
from ..config.yaml12 import flow
from ..data import splits
from ..errors import InputError
from ..report import refresh
from ..store.directory import RUNS, check_destination, newest_run, open_finished
from ..store.run import TRIALS, Run
from .configuring import configured
from .experiment import prepare, reopen
from .judging import Judge, Scored
from .progress import SILENT, Progress
from .searching import varied
from .train import Destination, InRun
from .trials.runner import Trials, Workers
from .trials.trial import Trial

EXAMPLE = "builtin:digits"
_LEAST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class Curved(InRun, Curves):
    pass


def curve(
    *sources: ConfigSource,
    sizes: Sequence[float] | None = None,
    repeats: int = 3,
    over: SpaceSource | None = None,
    overrides: Overrides = (),
    data: Any = None,
    out: Destination = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Curved:
    """One curve for each run or config. A lone run is written into; anything else makes a new directory."""
    if repeats < 1 or (over and sizes):
        raise InputError("--repeats must be at least 1, and --sizes does not go with --over.")
    key, values = _parse_over(over) if over else (None, [])
    limits.require_at_most(
        repeats * len(values or sizes or range(5)), limits.TRIALS, "Trainings in a curve", "Ask for fewer."
    )
    sources = sources or ({} if data is not None else newest.path if (newest := newest_run()) else EXAMPLE,)
    place, changes, workers = (
        None if out is None else Path(out),
        parse_overrides(overrides),
        Workers(jobs, cluster, progress),
    )

    curves: list[Curve] = []
    home, first, warnings = None, None, []
    runs = [_as_run(source) for source in sources]
    for source, run in zip(sources, runs, strict=True):
        with configured(run.config() if run else source, changes, data) as config:
            check_destination(
                place if first is None else None, force, [config.data.path, *(str(r.path) for r in runs if r)]
            )
            experiment = reopen(run) if run and not changes and data is None else prepare(config)
            first = first or experiment
            if experiment.measure != first.measure:
                raise InputError(
                    "Curves for classes and for a regression cannot share a plot. Draw them one at a time."
                )
            with Trials(experiment, workers) as trials:
                rows = [] if key else _sizes(sizes, len(experiment.split.train))
                for value in values:
                    trials.check(Trial(varied(experiment.config, {str(key): value}), experiment.split))
                if home is None:
                    lone = len(sources) == 1 and place is None and not changes and data is None
                    home = run if run and lone else experiment.create_run("curve", place)
                trials.folder = (run or home) / TRIALS if experiment is first and (home is run or not run) else None
                name = _unique(run.path.name if run else str(config.name), curves)
                curves.append(
                    _over_setting(name, trials, key, values, repeats)
                    if key
                    else _over_rows(name, trials, rows, repeats)
                )
            warnings += experiment.dataset.warnings

    assert home and first
    lead = curves[0]
    result = Curves(
        first.measure.task,
        lead.points,
        lead.forecast,
        lead.sentence,
        _held_fixed(first.config, key),
        repeats,
        curves,
        key,
        lead.best,
    )
    home.write(result)
    refresh(home, "curves")
    if home.record.kind == "curve":
        home.update(status="finished")
    return Curved(**vars(result), run=home.path, warnings=list(dict.fromkeys(warnings)))


def _over_rows(name: str, trials: Trials, sizes: list[int], repeats: int) -> Curve:
    experiment, judge = trials.experiment, Judge(trials)
    whole = judge.trials_for(experiment.config, repeats)
    wanted = [
        Trial(t.config, splits.subset(experiment.dataset, t.split, size, t.config.seed))
        for size in sizes
        for t in whole
    ]
    outcomes = trials.run_all(wanted, f"Training {name} on subsets")
    by_size = [outcomes[start : start + repeats] for start in range(0, len(outcomes), repeats)]
    scores = [Scored(np.array([outcome.row_errors for outcome in own]), own) for own in by_size]
    points = [_point(judge, size, scored) for size, scored in zip(sizes, scores, strict=True)]
    sound = [(point, scored) for point, scored in zip(points, scores, strict=True) if not scored.diverged]
    ahead = forecast(
        [point for point, _ in sound], np.array([judge.bootstrap.errors(scored.errors) for _, scored in sound])
    )
    return Curve(name, points, ahead, data_advice([point for point, _ in sound], ahead, judge.measure))


def _over_setting(name: str, trials: Trials, key: str, values: list[Any], repeats: int) -> Curve:
    experiment, judge = trials.experiment, Judge(trials)
    scores = judge.score_all(
        [varied(experiment.config, {key: value}) for value in values], repeats, f"Training {name} over {key}"
    )
    points = [_point(judge, len(experiment.split.train), *pair) for pair in zip(scores, values, strict=True)]
    best, measure = min(points, key=lambda point: (point.diverged, point.dev_error)), judge.measure
    gains = judge.bootstrap.gains(scores[points.index(best)].errors, [scored.errors for scored in scores])
    level = [
        flow(point.value)
        for point, gain in zip(points, gains, strict=True)
        if point is not best and gain.interval[1] >= 0
    ]
    tie = f" It is not clearly better than {', '.join(level)}." if level else ""
    sentence = f"The best {key} is {flow(best.value)}, with dev {measure.name} {measure.show(best.dev_error)}.{tie}"
    return Curve(name, points, [], "Every value diverged." if best.diverged else sentence, best.value)


def _point(judge: Judge, rows: int, scored: Scored, value: Any = None) -> Point:
    train, dev = [outcome.train_error for outcome in scored.outcomes], list(map(judge.measure.error, scored.errors))
    figures = scored.train_error, judge.measure.error(scored.errors), judge.bootstrap.interval(scored.errors)
    return Point(rows, *figures, (min(train), max(train)), (min(dev), max(dev)), value, scored.diverged)


def _sizes(sizes: Sequence[float] | None, rows: int) -> list[int]:
    """By default, five halvings. A size under 1 is a share of the rows."""
    if not sizes:
        return sorted({max(min(rows, _LEAST_ROWS), rows // 2**halvings) for halvings in range(5)})
    if not all(0 < size <= rows and (size == 1 or (size * rows if size < 1 else size) >= 2) for size in sizes):
        raise InputError(f"--sizes must be from 2 to the {rows:,} training rows, or shares of them such as 0.5.")
    return sorted({round(size * rows if size <= 1 else size) for size in sizes})


def _parse_over(over: SpaceSource) -> tuple[str, list[Any]]:
    (key, values), *others = parse_space(over).items()
    if others or isinstance(values, Range):
        raise InputError("--over takes one key and a list of values, such as regularizer.l2=0,0.1,1,10")
    return key, values


def _as_run(source: ConfigSource) -> Run | None:
    if (
        isinstance(source, str | os.PathLike)
        and not Path(source).is_file()
        and (Path(source).is_dir() or (RUNS / source).is_dir())
    ):
        return open_finished(source)
    return None


def _unique(name: str, curves: list[Curve]) -> str:
    return f"{name} ({len(curves) + 1})" if any(curve.name == name for curve in curves) else name


def _held_fixed(config: Config, key: str | None) -> str:
    if key:
        return "Every other setting, the rows and the seeds are held fixed."
    penalty = (
        " The penalty's λ is fixed too, so λ/m is stronger on fewer rows."
        if config.regularizer.l1 or config.regularizer.l2
        else ""
    )
    return f"The dev rows and every setting are held fixed, epochs included, so fewer rows get fewer updates.{penalty}"
