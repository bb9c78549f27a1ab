"""dlx sweep: a grid or a random search."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import limits
from ..config import space as spaces
from ..config.config import setting_is_whole
from ..config.loading import ConfigSource, Overrides, parse_overrides, varied
from ..config.writing import as_overrides, config_text
from ..cores import one_blas_thread
from ..errors import DivergedError, InputError
from ..experiment.experiment import prepare
from ..experiment.snapshots import configured
from ..progress import SILENT, Progress
from ..report import preload, refresh
from ..search.judge import Judge, require_folds
from ..search.racing import race
from ..search.ranking import Ranking
from ..search.resuming import resumable
from ..search.runner import Trials, Workers
from ..store import files
from ..store.directory import Destination, RunSource
from ..store.run import BEST, PLOTS, TRIALS, InRun, Run
from .shown import Shown


@dataclass(frozen=True, kw_only=True, repr=False)
class Swept(Shown, InRun, Ranking):
    best_config: Path

    def summary(self) -> list[str]:
        expected = f"expect dev {self.judged_by.label} {self.judged_by.show(self.corrected_score)}"
        return [f"{self.run}: {len(self.trials)} settings", f"Best: {as_overrides(self.best.change)}; {expected}."]

    def picture(self) -> Path | None:
        return min((self.run / PLOTS).glob("*.png"), default=None)


@one_blas_thread()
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
    with (
        Destination(out, force) as destination,
        configured(config, parse_overrides(overrides) | fixed, data) as settings,
    ):
        points = spaces.points(varying, samples, settings.seed, filter(setting_is_whole, varying))
        limits.require_at_most(
            len(points) * repeats * (folds or 1), limits.TRIALS, "Trainings in a sweep", "Ask for fewer."
        )
        configs = [varied(settings, point) for point in points]
        experiment = prepare(settings, destination, progress)
        for other in configs:
            experiment.check(other)
        if folds is not None:
            require_folds(experiment, folds)
        with Trials(experiment, Workers(jobs, cluster, progress, preload)) as trials:
            request = {"points": points, "repeats": repeats, "folds": folds, "early_drop": early_drop}
            return complete_sweep(experiment.create_run("sweep", destination, request=request), trials)


def complete_sweep(run: Run, trials: Trials) -> Swept:
    with resumable(run, trials.experiment):
        request, config = run.record.request, trials.experiment.config
        trials.folder, points = run / TRIALS, request["points"]
        judge = Judge(trials, request.get("folds"))
        ranking = race(judge, points, request["repeats"], request["early_drop"])
        if ranking.best.status == "diverged":
            raise DivergedError("Every trial diverged. Sweep lower learning rates, or normalise the inputs.")
        expected = judge.metric.show(ranking.corrected_score)
        heading = f"The best of {len(points)} settings. Expect dev {judge.metric.label} {expected}."
        comments = dict.fromkeys(ranking.keys, "swept")
        files.write_text(run / BEST, config_text(varied(config, ranking.best.change), run.path, heading, comments))
        run.write(ranking)
        refresh(run, "sweep")
    return swept(run)


def swept(run: Run) -> Swept:
    return Swept(**vars(run.read(Ranking)), run=run.path, warnings=run.record.warnings, best_config=run / BEST)
