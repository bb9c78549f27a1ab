"""dlx forecast: the steps that follow a history."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..config.config import keys_with
from ..config.loading import Overrides, load_config, parse_overrides
from ..config.sections import Data
from ..config.tags import Trait
from ..cores import one_blas_thread
from ..data.loading.sources import fingerprint
from ..errors import InputError
from ..forecasting.history.assembly import history_of, with_future
from ..forecasting.history.history import History
from ..forecasting.history.schema import SeriesSchema
from ..forecasting.model.coming import Coming
from ..forecasting.model.standalone import as_arrays
from ..forecasting.reading import read_sheet
from ..forecasting.recording import stored_forecaster
from ..forecasting.scores import ForecastScores
from ..shell import command
from ..store.directory import RunSource, newest_run, open_finished, passed_over
from ..store.run import MODELS, Run
from ..store.tables import Output, check_output, table_writer
from .shown import Shown


@dataclass(frozen=True, repr=False)
class Forecasted(Shown):
    """A row for each series and step. If they went to a file, there are no `columns`."""

    run: Path
    rows: int
    series: int
    first: str  # the times that are forecast
    last: str
    warnings: list[str]
    output: Path | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # as in the file, and ready for a data frame
    prediction: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    def summary(self) -> list[str]:
        return [f"{self.rows:,} forecasts for {self.series:,} series, from {self.first} to {self.last}, by {self.run}"]


@one_blas_thread()
def forecast(
    run: RunSource = None,
    history: Any = None,
    output: str | os.PathLike[str] | IO[bytes] | None = None,
    overrides: Overrides = (),
    *,
    future: Any = None,
    range: float | None = None,
    force: bool = False,
) -> Forecasted:
    """Forecast the run's horizon after `history`, which is by default the run's own data as it is now.

    `future` gives the coming values of the columns in forecast.known. With `range`, such as 0.9, each forecast gets
    a `low` and a `high` end. `overrides` say how these files were saved, or where the run's data is now.
    """
    opened, changes = _open_forecast(run), parse_overrides(overrides)
    opened = opened.relocated({key: changes.pop(key) for key in keys_with(Trait.PATH) if key in changes})
    settings, forecaster = spelling_of(opened, changes), stored_forecaster(opened)
    path = check_output(output, force, [history, future, settings.path])
    warnings = passed_over(run, opened)
    if (scores := opened.read(ForecastScores)).fallback:
        warnings.append(f'These forecasts are by the simple rule "{scores.best_rule_name}", which backtested best.')
    past = _read_history(opened, forecaster.schema, history, settings)
    if future is not None and not forecaster.schema.known:
        warnings.append("The future's file was not used, since the run has no forecast.known.")
    elif future is not None:
        sheet, _ = read_sheet(future, settings, past.schema, past.schema.of_the_future, past.schema.keys)
        past = with_future(past, sheet, forecaster.plan.horizon)

    coming = Coming.after(past, forecaster, range)
    first, last = (past.spelled(past.length + step) for step in (0, forecaster.plan.horizon - 1))
    rows, series = coming.cases.steps.size, len(coming.cases.series)
    result = Forecasted(opened.path, rows, series, first, last, warnings + coming.warnings, path)
    return _delivered(result, coming, output)


def spelling_of(run: Run, changes: dict[str, Any]) -> Data:
    """The run's settings for data, with those changed that say how a file was saved."""
    if others := [key for key in changes if key not in keys_with(Trait.SPELLING)]:
        raise InputError(
            f"{others[0]} cannot change once a forecast is trained. Only these can: data.path, "
            f"{', '.join(keys_with(Trait.SPELLING))}."
        )
    return load_config(run.config(), changes).data


def _open_forecast(source: RunSource) -> Run:
    newest = newest_run(("forecast",)) if source is None else None
    run = open_finished(newest.path if newest else source, MODELS)
    if not run.is_forecast:
        raise InputError(
            f"{run.path} is not a forecast. To apply it to new rows: {command('predict', run.path, 'DATA')}. To make a "
            "forecast, start with: dlx init DATA --target COLUMN --horizon N"
        )
    return run


def _read_history(run: Run, schema: SeriesSchema, source: Any, settings: Data) -> History:
    dialect = None
    if source is None:
        source = run.require_data().config().data.path
        if fingerprint(source, schema.rules) == run.record.fingerprints["train"]:
            dialect = run.read(SeriesSchema).dialects["train"]
    sheet, warnings = read_sheet(source, settings, schema, schema.columns, dialect=dialect)
    history = history_of(sheet, schema)
    return replace(history, warnings=warnings + history.warnings)


def _delivered(result: Forecasted, coming: Coming, output: Output) -> Forecasted:
    if output is None:
        columns = as_arrays(coming)
        return replace(
            result, columns=columns, prediction=columns["prediction"], low=columns.get("low"), high=columns.get("high")
        )
    with table_writer(output) as writer:
        writer.write(coming.columns())
    return result
