"""dlx diagnose: retrain with each remedy, and report what it really gained."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from ..config.loading import Overrides
from ..cores import one_blas_thread
from ..diagnosis.budget import Clock
from ..diagnosis.diagnosis import Diagnosis
from ..diagnosis.first_reading import first_reading
from ..diagnosis.next_config import write_next
from ..diagnosis.retraining import retrained
from ..errors import InputError
from ..experiment.experiment import bayes_error, relocated, reopen
from ..inspection.inspection import Inspection
from ..progress import SILENT, Progress
from ..report import preload, refresh
from ..scoring.scores import Scores
from ..search.runner import Trials, Workers
from ..store.directory import RunSource, borrowed_figures, open_finished, passed_over
from ..store.run import MISLABELLED, MODELS, NEXT, PLOTS, TRIALS, InRun, Run
from .forecasts.diagnose import ForecastDiagnosed, diagnose_forecast
from .shown import Shown

DEFAULT_BUDGET = 120.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Diagnosed(Shown, InRun, Diagnosis):
    next_config: Path | None  # next.yaml
    mislabelled: Path | None

    def summary(self) -> list[str]:
        return [f"{self.run}: {self.verdict}", self.sentence, *filter(None, [self.reason])]

    def picture(self) -> Path | None:
        return self.run / PLOTS / ("remedies.png" if self.remedies else "ladder.png")


@one_blas_thread()
def diagnose(
    run: RunSource = None,
    overrides: Overrides = (),
    *,
    quick: bool = False,
    bayes_error: float | None = None,
    budget: float = DEFAULT_BUDGET,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Diagnosed | ForecastDiagnosed:
    """Say why a run is not better, and write next.yaml. `quick` only reads what is stored.

    `overrides` of the run's paths say where its data is now.
    """
    started, opened = time.time(), relocated(open_finished(run, MODELS), overrides)
    require_budget(budget)
    if opened.is_forecast:
        if bayes_error is not None:
            raise InputError("--bayes-error does not apply to a forecast, which is held against the simple rules.")
        return diagnose_forecast(opened, quick, started + budget, passed_over(run, opened), progress)
    warnings = passed_over(run, opened) + borrowed_figures(opened)
    with nullcontext() if quick and bayes_error is None else opened.in_use():
        diagnosis = stored = opened.read(Diagnosis)
        if not quick:
            reading, experiment = _reading(opened, stored, bayes_error), reopen(opened.require_data(), progress)
            with Trials(experiment, Workers(jobs, cluster, progress, preload), opened / TRIALS) as trials:
                diagnosis = retrained(opened, trials, reading, Clock(started, budget))
            write_next(opened, diagnosis)
            opened.write(diagnosis)
            refresh(opened, "diagnosis")
        elif bayes_error is not None:
            diagnosis = _reading(opened, stored, bayes_error)
            if not stored.tested:  # a tested diagnosis took minutes, and a quick look never replaces it
                opened.write(diagnosis)
                refresh(opened, "diagnosis")
    next_config = opened / NEXT if diagnosis.tested else None
    suspects = opened / MISLABELLED if diagnosis.tested and (opened / MISLABELLED).exists() else None
    return Diagnosed(
        **vars(diagnosis), run=opened.path, warnings=warnings, next_config=next_config, mislabelled=suspects
    )


def require_budget(budget: float) -> None:
    if not budget > 0:
        raise InputError("--budget must be a number of seconds above 0.")


def _reading(run: Run, stored: Diagnosis, given_floor: float | None) -> Diagnosis:
    scores, history = run.read(Scores), [epoch.figures for epoch in run.history()]
    floor = bayes_error(run.config(), scores.task, given_floor)
    reading = first_reading(scores, history, floor, run.record.status == "diverged")
    findings = reading.findings + run.read(Inspection).findings
    return replace(reading, findings=findings, slices=stored.slices, shifts=stored.shifts)
