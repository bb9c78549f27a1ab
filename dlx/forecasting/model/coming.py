"""The forecast of the steps that follow a history, as the columns of a table."""

from dataclasses import dataclass

import numpy as np

from ... import limits
from ...data.parsing.cells import Text
from ...errors import InputError, listing
from ...tasks.task import OutputColumn
from ..history.history import History
from ..history.times import time_columns
from .forecaster import Forecaster, Forecasts
from .plan import Cases
from .ranges import require_level


@dataclass(frozen=True, eq=False)
class Coming:
    history: History
    cases: Cases
    forecasts: Forecasts
    warnings: list[str]

    @classmethod
    def after(cls, history: History, forecaster: Forecaster, level: float | None) -> Coming:
        if level is not None:
            require_level(level)
        origin, horizon = history.length - 1, forecaster.plan.horizon
        cases = Cases.of_every_step(history.running(origin, horizon), origin, horizon)
        limits.require_at_most(cases.steps.size, limits.FORECAST_ROWS, "Series × horizon", "Give fewer series.")
        warnings = [*history.warnings, *_ended(history, cases), *_young(history, cases, forecaster)]
        warnings += check_known(history, cases, "Give them in a file with --future")
        return cls(history, cases, forecaster.forecast(history, cases, level), warnings)

    def columns(self) -> dict[str, OutputColumn]:
        """A row for each series and step."""
        history, schema = self.history, self.history.schema
        series = np.repeat(self.cases.series, self.cases.steps.shape[1])
        zones = None if history.zones is None else history.zones[series]
        columns = time_columns(schema.time_parts, schema.grid, history.first_place + self.cases.targets.ravel(), zones)
        columns |= {name: Text(text.values, text.codes[series]) for name, text in history.keys.items()}
        return columns | {
            name: values.ravel() for name, values in self.forecasts._asdict().items() if values is not None
        }


def check_known(history: History, cases: Cases, fix: str, wanted: np.ndarray | bool = True) -> list[str]:
    """Refuses if the future lacks a known column where the history has it, and warns of a few empty cells."""
    warnings = []
    for column in history.schema.known:
        values = history.varying[column.name]
        lacking = np.isnan(cases.looked_up(values, cases.targets)) & wanted
        has_rows = not (lacking & (cases.targets >= values.shape[1])).any()
        often_empty = np.isnan(values[:, : history.length][history.observed]).mean() > 0.1  # as a discount may be
        if not lacking.any() or (has_rows and often_empty):
            continue
        row, step = np.argwhere(lacking)[0]
        first = f"{history.name(int(cases.series[row]))} on {history.spelled(int(cases.targets[row, step]))}"
        if lacking.all(axis=0).any() or lacking.sum() > np.broadcast_to(wanted, lacking.shape).sum() / 2:
            raise InputError(
                f"forecast.known lists {column.name!r}, so its values are needed for each of the "
                f"{history.schema.grid.counted(cases.steps.shape[1])} that are forecast. The first that is missing "
                f"is for {first}. {fix}, or train without forecast.known."
            )
        warnings.append(f"{column.name!r} is missing for {lacking.sum():,} of the forecasts, first for {first}.")
    return warnings


def _ended(history: History, cases: Cases) -> list[str]:
    if not len(ended := np.setdiff1d(np.arange(history.count), cases.series)):
        return []
    return [
        f"No forecast is made for {len(ended):,} series with no recent value: {listing(map(history.name, ended), 5)}."
    ]


def _young(history: History, cases: Cases, forecaster: Forecaster) -> list[str]:
    least = min(max((4, *forecaster.plan.seasons[:1])), 2 * forecaster.plan.horizon + 2)
    if not len(young := cases.series[history.observed.sum(axis=1)[cases.series] < least]):
        return []
    names = listing(map(history.name, young), 5)
    return [f"The forecasts are rough for {len(young):,} series with fewer than {least:,} values: {names}."]
