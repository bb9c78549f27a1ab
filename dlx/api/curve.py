"""dlx curve: error against the number of training rows, or against one setting."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..config.config import Config, keys_with
from ..config.loading import ConfigSource, Overrides, parse_overrides, varied
from ..config.space import Range, SpaceSource, parse_space
from ..config.tags import Stage, Trait
from ..cores import one_blas_thread
from ..curves.extrapolation import Curve, Curves
from ..curves.points import over_rows, over_setting
from ..errors import InputError
from ..experiment.experiment import Experiment, prepare, relocated, reopen, require_unchanged
from ..experiment.repeating import repeating_config
from ..experiment.snapshots import configured
from ..progress import SILENT, Progress
from ..report import preload, refresh
from ..search.runner import Trials, Workers
from ..store.directory import RUNS, Destination, RunSource, newest_run, open_finished, passed_over
from ..store.run import PLOTS, TRIALS, InRun, Run
from .shown import Shown

EXAMPLE = "builtin:digits"
_LEAST_ROWS, _HALVINGS = 10, 5


@dataclass(frozen=True, kw_only=True, repr=False)
class Curved(Shown, InRun, Curves):
    def summary(self) -> list[str]:
        return [str(self.run), *(curve.sentence for curve in self.curves)]

    def picture(self) -> Path | None:
        return self.run / PLOTS / "curve.png"


class Subject(NamedTuple):
    name: str
    experiment: Experiment
    run: Run | None  # if the experiment is exactly that run's


@one_blas_thread()
def curve(
    *sources: ConfigSource,
    sizes: Sequence[float] | None = None,
    repeats: int = 3,
    over: SpaceSource | None = None,
    overrides: Overrides = (),
    data: Any = None,
    out: RunSource = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Curved:
    """One curve for each run or config. A lone run is written into; anything else makes a new directory."""
    if repeats < 1 or (over and sizes):
        raise InputError("--repeats must be at least 1, and --sizes does not go with --over.")
    key, values = _parse_over(over) if over else (None, [])
    count = repeats * len(values or sizes or range(_HALVINGS))
    limits.require_at_most(count, limits.TRIALS, "Trainings in a curve", "Ask for fewer.")
    changes = parse_overrides(overrides) | ({} if data is None else {"data.path": data})
    chosen, warnings = (list(sources), []) if sources else _default(data)

    with Destination(out, force) as destination, ExitStack() as stack:
        subjects = [_subject(source, changes, destination, progress, stack) for source in chosen]
        first = subjects[0]
        for subject in subjects:
            if (other := subject.experiment.metric).name != first.experiment.metric.name:
                raise InputError(
                    f"Curves of {first.experiment.metric.label} and of {other.label} cannot share a plot. "
                    "Draw them apart, or give them one metric.name."
                )
            _sizes(sizes, len(subject.experiment.split.train))
            for value in values:
                subject.experiment.check(varied(subject.experiment.config, {str(key): value}))
        lone_run = first.run if len(subjects) == 1 and out is None else None
        home = lone_run or first.experiment.create_run("curve", destination)
        if not lone_run:
            stack.enter_context(home.in_use())

        curves: list[Curve] = []
        for name, experiment, run in subjects:
            store = run or (home if experiment is first.experiment else None)
            with Trials(
                experiment, Workers(jobs, cluster, progress, preload), store / TRIALS if store else None
            ) as trials:
                name = _unique(name, curves)
                if key:
                    curves.append(over_setting(name, trials, key, values, repeats))
                else:
                    curves.append(over_rows(name, trials, _sizes(sizes, len(experiment.split.train)), repeats))

        lead, metric = curves[0], first.experiment.metric
        fixed = _held_fixed(first.experiment.config, key)
        result = Curves(
            metric.task, metric.name, lead.points, lead.forecast, lead.sentence, fixed, repeats, curves, key, lead.best
        )
        home.write(result)
        refresh(home, "curves")
        if not lone_run:
            home.update(status="finished")
    warnings += [warning for subject in subjects for warning in subject.experiment.dataset.warnings]
    return Curved(**vars(result), run=home.path, warnings=list(dict.fromkeys(warnings)))


def _default(data: Any) -> tuple[list[ConfigSource], list[str]]:
    """The source, and warnings about its choice."""
    if data is not None:
        return [{}], []
    if newest := newest_run():
        return [newest.path], passed_over(None, newest)
    return [EXAMPLE], [f"There is no finished run in {RUNS}/, so this is the curve of {EXAMPLE}."]


def _subject(
    source: ConfigSource, changes: dict[str, Any], destination: Destination, progress: Progress, stack: ExitStack
) -> Subject:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and not path.is_file() and (path.is_dir() or (RUNS / path).is_dir()):
        run = open_finished(path)
        # While the run's own data is in its place, a path override asks for a curve on other data.
        moved = {key: changes[key] for key in run.missing_data() if isinstance(changes.get(key), str | os.PathLike)}
        run, changes = relocated(run, moved), {key: value for key, value in changes.items() if key not in moved}
        destination.check([str(run.path), *run.config().paths])
        if not changes:
            stack.enter_context(run.in_use())
            return Subject(run.path.resolve().name, reopen(run.require_data()), run)
        if lost := run.missing_data().keys() - changes.keys():
            run.require_data(*lost)
        for part in run.record.fingerprints if moved else ():
            require_unchanged(run, part)
        # A run may have a split that only it can give again, unless the overrides ask for another.
        source = (
            run.config()
            if changes.keys() & {*keys_with(Stage.SPLIT), *keys_with(Trait.PATH)}
            else repeating_config(run)
        )
    config = stack.enter_context(configured(source, changes))
    return Subject(str(config.name), prepare(config, destination, progress), None)


def _sizes(sizes: Sequence[float] | None, rows: int) -> list[int]:
    """By default, five halvings. A size under 1 is a share of the rows."""
    if not sizes:
        return sorted({max(min(rows, _LEAST_ROWS), rows // 2**halvings) for halvings in range(_HALVINGS)})
    if not all(0 < size <= rows and (size == 1 or (size * rows if size < 1 else size) >= 2) for size in sizes):
        raise InputError(f"--sizes must be from 2 to the {rows:,} training rows, or shares of them such as 0.5.")
    return sorted({round(size * rows if size <= 1 else size) for size in sizes})


def _parse_over(over: SpaceSource) -> tuple[str, list[Any]]:
    (key, values), *others = parse_space(over).items()
    if others or isinstance(values, Range):
        raise InputError("--over takes one key and a list of values, such as regularizer.l2=0,0.1,1,10")
    return key, values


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
