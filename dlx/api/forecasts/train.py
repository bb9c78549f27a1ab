"""dlx train and dlx resume, for a forecast."""

import time
from dataclasses import dataclass
from pathlib import Path

from ...config.config import Config
from ...diagnosis.diagnosis import Diagnosis, Verdict
from ...errors import DivergedError
from ...forecasting.recording import create_run, recording_the_ending, trained_forecaster
from ...forecasting.remedies import first_reading
from ...forecasting.scores import AgainstRules, ForecastScore, ForecastScores
from ...forecasting.study import Study
from ...progress import Progress
from ...store.directory import Destination
from ...store.run import PLOTS, InRun, Run
from ..shown import Shown


@dataclass(frozen=True, kw_only=True, repr=False)
class ForecastTrained(Shown, InRun, ForecastScores):
    verdict: Verdict
    diagnosis: Diagnosis

    @property
    def headline(self) -> str:
        return f"{self.run}: {self.series:,} series, {self.horizon:,} steps ahead, {self.seconds:.1f} s"

    def summary(self) -> list[str]:
        return [self.sentence, self.headline]

    def picture(self) -> Path | None:
        return self.run / PLOTS / "forecast.png"


def train_forecast(config: Config, destination: Destination, progress: Progress) -> ForecastTrained:
    destination.check(config.paths)
    study = Study.of(config)
    return _complete(create_run(study, destination), study, progress)


def resume_forecast(run: Run, progress: Progress) -> ForecastTrained:
    if run.record.status == "diverged":
        raise DivergedError(f"{run.path} diverged. Train again with a lower training.learning_rate.")
    return _trained(run) if run.record.status == "finished" else _complete(run, Study.reopened(run), progress)


def _complete(run: Run, study: Study, progress: Progress) -> ForecastTrained:
    from ...report import forecast_plots, refresh  # Matplotlib is slow to import

    started, history = time.perf_counter(), study.history
    with recording_the_ending(run):
        backtests, forecaster = trained_forecaster(run, study, progress)
        outcomes, predictions = backtests.outcomes, backtests.predictions
        scores = ForecastScores(
            **AgainstRules.fields_of(history, outcomes, predictions, backtests.rules),
            dev=ForecastScore.of(outcomes, predictions),
            fallback=backtests.rules.better(outcomes)[0] if forecaster.rule else None,
            horizon=study.horizon,
            step=history.schema.grid.step_name,
            seasons=list(study.plan.seasons),
            series=history.count,
            trained_until=history.spelled(history.length - 1),
            trust=forecaster.trust,
            seconds=time.perf_counter() - started,
        )
        run.write(scores)
        run.write(first_reading(scores))
        forecast_plots.draw_training(run, scores, backtests, forecaster)
        refresh(run)
    return _trained(run)


def _trained(run: Run) -> ForecastTrained:
    scores, diagnosis = vars(run.read(ForecastScores)), run.read(Diagnosis)
    return ForecastTrained(
        **scores, run=run.path, warnings=run.record.warnings, verdict=diagnosis.verdict, diagnosis=diagnosis
    )
