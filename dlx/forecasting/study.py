"""A forecast's config with its history read, its backtests laid out and its plan made: what each verb starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..config.config import Config
from ..data.dataset import sample
from ..data.loading.sources import fingerprint
from ..errors import InputError
from ..experiment.experiment import require_unchanged
from ..scoring.metric import Metric
from ..scoring.metrics import METRICS
from ..store.run import Run
from .cycles import leading_columns, strongest_cycle
from .history.assembly import history_of
from .history.history import History
from .history.schema import SeriesSchema
from .model.forecaster import Forecasts
from .model.plan import Cases, Plan
from .reading import FirstReading, read_sheet

_LEAST_TO_LEARN = 6  # moments before the first backtest
_ORIGINS = (3, 24)
_USUAL_CASES, _MOST_CASES, _WINDOW_CELLS = 30_000, 1_500_000, 2_000_000
_MOST_LEVELS, _SERIES_IN_A_LEVEL = 24, 3


@dataclass(frozen=True, eq=False)
class Study:
    config: Config
    whole: History  # with any test part
    fingerprint: str

    @classmethod
    def of(cls, config: Config, reading: FirstReading | None = None) -> Study:
        if not config.split.time:
            raise InputError(
                "A forecast needs split.time, the column that holds each row's time. To have it found, write the "
                f"config with: dlx init DATA --target COLUMN --horizon {config.forecast.horizon}"
            )
        reading = reading or FirstReading(config)
        study = cls(config, reading.history(config), fingerprint(config.data.path, reading.rules))
        study._check()
        return study

    @classmethod
    def reopened(cls, run: Run) -> Study:
        """Once the run's data proves unchanged."""
        source, config, schema = require_unchanged(run.require_data(), "train"), run.config(), run.read(SeriesSchema)
        sheet, _ = read_sheet(source, config.data, schema, schema.columns, dialect=schema.dialects["train"])
        return cls(config, history_of(sheet, schema), run.record.fingerprints["train"])

    def varied(self, changes: Mapping[str, Any]) -> Study:
        return replace(self, config=self.config.changed(changes))

    @property
    def horizon(self) -> int:
        return self.config.forecast.horizon or 1

    @property
    def metric(self) -> Metric:
        return METRICS["mae" if self.config.metric.name == "auto" else self.config.metric.name]

    @cached_property
    def history(self) -> History:
        """Less the test part, if split.ratios asks for one."""
        ratios = self.config.split.ratios
        share = 0 if ratios == "auto" or len(ratios) < 3 else ratios[2]
        return self.whole.until(self.whole.length - max(1, round(share * self.whole.length))) if share else self.whole

    @cached_property
    def before_backtests(self) -> History:
        """All that the backtests' members, and the plan, may learn from."""
        length, horizon, ratios = self.history.length, self.horizon, self.config.split.ratios
        span = min(max(3 * horizon, min(length // 5, max(8 * horizon, 48))), length // 3)
        span = span if ratios == "auto" else round(ratios[1] * self.whole.length)
        return self.history.until(max(length - max(span, horizon), _LEAST_TO_LEARN))

    @cached_property
    def backtest_cases(self) -> Cases:
        """From origins that are spread evenly, of which the last forecasts the history's last steps."""
        history, horizon = self.history, self.horizon
        affordable = min(_USUAL_CASES // horizon, _WINDOW_CELLS // min(history.length, 1000)) // history.count
        ends = self.before_backtests.length - 1, history.length - 1 - horizon
        origins = np.unique(np.linspace(*ends, int(np.clip(affordable, *_ORIGINS))).round().astype(np.intp))
        tested = sample(np.arange(history.count), max(1, _MOST_CASES // (horizon * len(origins))))
        return cases_from(history, origins, horizon, tested)

    @cached_property
    def plan(self) -> Plan:
        config, early = self.config, self.before_backtests
        plan = Plan(self.horizon, self._seasons(), config.forecast.history, least=config.model.min_prediction)
        if config.metric.name == "rmsle":
            plan = replace(plan, log_shift=1.0)
        elif config.data.target_transform == "log":
            smallest = float(np.min(early.values, where=early.values > 0, initial=np.nanmax(early.values)) or 1)
            plan = replace(plan, log_shift=smallest if (early.values == 0).any() else smallest / 100)
        return replace(plan, describing=_describing(early), leads=leading_columns(early, plan.seasons, self.horizon))

    def _seasons(self) -> tuple[int, ...]:
        if (given := self.config.forecast.season) != "auto":
            return tuple(sorted({given} - {1} if isinstance(given, int) else {*given} - {1}))
        if periods := self.history.schema.grid.periods:
            return tuple(season for season in periods.values() if season + 2 <= self.history.length)
        return tuple(filter(None, [strongest_cycle(self.before_backtests)]))

    def _check(self) -> None:
        history, horizon, grid = self.history, self.horizon, self.history.schema.grid
        limits.require_at_most(
            history.count * horizon, limits.FORECAST_ROWS, "Series × horizon", "Shorten the horizon."
        )
        lives = history.length - history.observed.argmax(axis=1) - history.observed[:, ::-1].argmax(axis=1)
        lives *= history.observed.any(axis=1)
        if (life := int(lives.max())) < (needed := horizon + max(horizon, _LEAST_TO_LEARN)):
            which = f"The {'longest ' * (history.count > 1)}series, {history.name(int(lives.argmax()))!r},"
            most = min(life // 2, life - _LEAST_TO_LEARN)
            raise InputError(
                f"{which} has {grid.counted(life)} of history{' before the test part' * (history is not self.whole)}. "
                f"To learn and backtest a horizon of {horizon:,}, it needs {needed:,}. "
                f"Give more history{f', or a horizon of {most:,} or less' * (most > 0)}."
            )
        cases = self.backtest_cases
        if np.count_nonzero(~np.isnan(cases.looked_up(history.values, cases.targets))) < min(horizon, 2):
            raise InputError(
                f"No series runs on from {history.spelled(self.before_backtests.length - 1)} into the latest steps, "
                f"up to {history.spelled(history.length - 1)}, so nothing can be backtested. Check the latest times."
            )
        if too_long := [season for season in self.plan.seasons if season >= history.length]:
            raise InputError(
                f"forecast.season: {too_long[0]:,} does not fit in the history, which has "
                f"{grid.counted(history.length)}. Give a shorter season, or auto."
            )
        if self.plan.log_shift is not None and (lowest := np.nanmin(self.whole.values)) < 0:
            key = "metric.name: rmsle" if self.metric.name == "rmsle" else "data.target_transform: log"
            series = int(np.nanargmin(self.whole.values)) // self.whole.length
            raise InputError(f"{key} needs a target of 0 or more, and {history.name(series)!r} falls to {lowest:g}.")
        if clash := [column.name for column in history.schema.index if column.name in Forecasts._fields]:
            raise InputError(f"{clash[0]!r} is also the name of a column of the forecast. Rename it in the data.")


def cases_from(history: History, origins: np.ndarray, horizon: int, among: np.ndarray | None = None) -> Cases:
    """Every step of the series that are running at each origin."""
    running = [history.running(origin, horizon) for origin in origins.tolist()]
    running = running if among is None else [np.intersect1d(series, among) for series in running]
    return Cases.of_every_step(np.concatenate(running), np.repeat(origins, list(map(len, running))), horizon)


def _describing(history: History) -> tuple[str, ...]:
    """What several series share. With a value for each series, the members would learn each one's luck by heart."""
    by_series = {name: text.codes for name, text in history.keys.items()} | history.descriptors
    numbers = {column.name for column in history.schema.descriptors if column.kind != "category"}
    most = min(_MOST_LEVELS, history.count // _SERIES_IN_A_LEVEL)
    return tuple(
        name
        for name, values in by_series.items()
        if 1 < len(np.unique(values)) <= (history.count if name in numbers and most == _MOST_LEVELS else most)
    )
