"""dlx evaluate, for a forecast: beside what then happened."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...forecasting.history.assembly import continued
from ...forecasting.history.history import History
from ...forecasting.model.coming import check_known
from ...forecasting.model.ranges import USUAL_LEVEL, require_level
from ...forecasting.outcomes import Outcomes
from ...forecasting.reading import read_sheet
from ...forecasting.recording import stored_forecaster
from ...forecasting.scores import AgainstRules, ForecastEvaluation, ForecastScore, ForecastScores, SimpleRules
from ...forecasting.study import Study, cases_from
from ...report import refresh
from ...shell import command
from ...store.directory import now
from ...store.run import InRun, Look, Run
from ..forecast import spelling_of
from ..shown import Shown


@dataclass(frozen=True, kw_only=True, repr=False)
class ForecastEvaluated(Shown, InRun, ForecastEvaluation):
    def summary(self) -> list[str]:
        return [self.sentence, *self.notes]


def evaluate_forecast(
    run: Run, data: Any, changes: dict[str, Any], level: float | None, warnings: list[str]
) -> ForecastEvaluated:
    """Actuals that run past the horizon are forecast a horizon at a time, each from all that came before it."""
    require_level(level := USUAL_LEVEL if level is None else level)
    study, forecaster, trained = Study.reopened(run), stored_forecaster(run), run.read(ForecastScores)
    history, known_until = _with_actuals(run, study, data, changes)
    cases = cases_from(history, np.arange(known_until, history.length - 1, study.horizon), study.horizon)
    outcomes = Outcomes(cases, cases.looked_up(history.values, cases.targets), study.metric)
    if not outcomes.known.any():
        raise InputError("None of these rows is of a series that the run forecasts. Check the series' names.")
    warnings += history.warnings + check_known(history, cases, "Add them to the file", outcomes.known)
    predictions, low, high = forecaster.forecast(history, cases, level)
    assert low is not None and high is not None
    rules = SimpleRules.best_of(history, outcomes, [trained.season])
    evaluation = ForecastEvaluation(
        **vars(ForecastScore.of(outcomes, predictions)),
        **AgainstRules.fields_of(history, outcomes, predictions, rules),
        data="test" if data is None else Path(data).name if isinstance(data, str | os.PathLike) else "data in memory",
        level=level,
        coverage=float(((low <= outcomes.truth) & (outcomes.truth <= high))[outcomes.known].mean()),
    )
    if data is None:
        evaluation = _recorded(run, evaluation)
    try:
        run.write(evaluation)
        refresh(run)
    except OSError as error:
        warnings.append(f"This score was not stored in {run.path}: {error.strerror or error}.")
    return ForecastEvaluated(**vars(evaluation), run=run.path, warnings=warnings)


def _with_actuals(run: Run, study: Study, data: Any, changes: dict[str, Any]) -> tuple[History, int]:
    """And the last moment before them."""
    settings, whole, schema = spelling_of(run, changes), study.whole, study.whole.schema
    if data is not None:
        sheet, warnings = read_sheet(data, settings, schema, (*schema.index, schema.target), schema.known + schema.past)
        history = continued(whole, sheet)
        return replace(history, warnings=warnings + history.warnings), whole.length - 1
    if study.history is whole:
        raise InputError(
            f"{run.path} has no test part, as it trained up to the last row. Its backtests are in its report. Once "
            f"later values are known, score it on them: {command('evaluate', run.path, 'ACTUALS')}"
        )
    return replace(whole, warnings=[]), study.history.length - 1


def _recorded(run: Run, evaluation: ForecastEvaluation) -> ForecastEvaluation:
    with run.changing() as record:
        look = Look(now(), evaluation.error, evaluation.rows, evaluation.score)
        run.write(record := replace(record, test_looks=[*record.test_looks, look]))
    looks = len(record.all_looks)
    note = f"This is look {looks} at the test part. Every choice made after a look makes its score less honest."
    return replace(evaluation, looks=looks, notes=[note] * (looks > 1))
