"""dlx diagnose, for a forecast."""

from dataclasses import dataclass
from pathlib import Path

from ...diagnosis.diagnosis import Diagnosis
from ...diagnosis.next_config import write_next
from ...forecasting.recording import stored_backtests
from ...forecasting.remedies import tested
from ...forecasting.scores import ForecastScores
from ...forecasting.study import Study
from ...progress import Progress
from ...report import refresh
from ...store.run import NEXT, PLOTS, InRun, Run
from ..shown import Shown


@dataclass(frozen=True, kw_only=True, repr=False)
class ForecastDiagnosed(Shown, InRun, Diagnosis):
    next_config: Path | None  # next.yaml

    def summary(self) -> list[str]:
        return [f"{self.run}: {self.verdict}", self.sentence, *filter(None, [self.reason])]

    def picture(self) -> Path | None:
        return self.run / PLOTS / ("remedies.png" if self.remedies else "by_step.png")


def diagnose_forecast(
    run: Run, quick: bool, deadline: float, warnings: list[str], progress: Progress
) -> ForecastDiagnosed:
    if not quick:
        with run.in_use():
            study, scores = Study.reopened(run), run.read(ForecastScores)
            diagnosis = tested(study, scores, *stored_backtests(run, study.metric), deadline, progress)
            write_next(run, diagnosis)
            run.write(diagnosis)
            refresh(run, "diagnosis")
    diagnosis = run.read(Diagnosis)
    next_config = run / NEXT if diagnosis.tested else None
    return ForecastDiagnosed(**vars(diagnosis), run=run.path, warnings=warnings, next_config=next_config)
