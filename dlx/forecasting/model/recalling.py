"""Gathering the facts of some cases from a history."""

from collections.abc import Iterator

import numpy as np

from ..history.history import History
from .calendar import a_year_before, calendar_of
from .columns import column_facts
from .facts import Fact, Facts
from .plan import Cases, Plan
from .seasonal import divided, mean_of, median_of, without_season
from .smoothing import HALF_LIVES, damped, smoothed

LEVEL, LATEST, TREND, STEP = "the recent level", "the latest values", "the recent trend", "how far ahead it is"
_LATEST, _SEASONS_BACK, _FOR_A_MEDIAN = 3, 3, 7
_WINDOW_CELLS, _BLOCK_CASES = 2**18, 2**16


def blocks_of(cases: Cases, plan: Plan, history: History) -> Iterator[Cases]:
    """Small enough that their windows stay in cache, however many cases there are."""
    return cases.in_blocks(min(_WINDOW_CELLS // plan.window(history.length), _BLOCK_CASES // cases.steps.shape[1]))


def facts_of(history: History, plan: Plan, cases: Cases) -> Facts:
    past = _Past(history, plan, cases)

    def by_case(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values.reshape(len(values), -1), cases.steps.shape).ravel()

    found = [*past.smoothers(), *past.latest(), *past.seasons(), *_calendar(history, cases)]
    found += column_facts(history, plan, cases)
    flat = [fact._replace(values=by_case(fact.values)) for fact in found]
    return Facts(flat, by_case(past.lift), by_case(past.scale), by_case(past.smooth.size))


def _calendar(history: History, cases: Cases) -> Iterator[Fact]:
    moments, places = np.unique(cases.targets, return_inverse=True)
    for meaning, values in calendar_of(history.schema.grid, history.times(moments)).items():
        yield Fact(meaning, meaning, values[places], "number")


class _Past:
    """The target's own. The arrays are (rows,), (rows, 1) or (rows, steps)."""

    def __init__(self, history: History, plan: Plan, cases: Cases) -> None:
        self.history, self.plan, self.cases, self.grid = history, plan, cases, history.schema.grid
        self.windows = self.target(cases.up_to_origin(plan.window(history.length)))
        for row in np.flatnonzero(np.isnan(self.windows).all(axis=1)):  # a gap that is longer than the window
            seen = history.values[cases.series[row], : cases.origins[row] + 1]
            self.windows[row, -1] = plan.encoded(seen[~np.isnan(seen)][-1])
        self.smooth = smooth = smoothed(self.windows, plan.patterned, plan.horizon, plan.log_shift is not None)
        self.steps, self.lift = cases.steps, smooth.lift[:, None]
        self.factor = smooth.factor(self.steps)
        self.level, self.scale = smooth.at(smooth.level, self.steps), smooth.at(smooth.miss, self.steps)

    def target(self, moments: np.ndarray) -> np.ndarray:
        return self.plan.encoded(self.cases.recalled(self.history.values, moments, self.plan.memory))

    def in_season(self, level: np.ndarray) -> np.ndarray:
        """A level (rows,), as a value at each step."""
        return level[:, None] * self.factor - self.lift

    def smoothers(self) -> Iterator[Fact]:
        smooth = self.smooth
        yield Fact(STEP, "step", self.steps, "number")
        yield Fact(LEVEL, "level", self.level, "level")
        yield Fact(TREND, "trend", smooth.trend(self.steps), "trend")
        for season, factor in zip(self.plan.patterned, smooth.factors(self.steps), strict=True):
            yield Fact(self.grid.a_season_ago(season), f"factor {season}", factor, "factor")
        for half_life, level in zip(HALF_LIVES, smooth.levels.T, strict=True):
            yield Fact(LEVEL, f"level {half_life:g}", self.in_season(level), "value")
        for number, slope in enumerate(smooth.slopes.T, 1):
            yield Fact(TREND, f"slope {number}", slope[:, None] * damped(self.steps) * self.factor, "change")

    def latest(self) -> Iterator[Fact]:
        span = min(self.windows.shape[1], max((12, *self.plan.patterned[:1])))
        recent, steps = self.windows[:, -span:], np.arange(1 - span, 1)[None]
        adjusted = without_season(recent + self.lift, self.smooth.factor(steps))
        yield Fact(LATEST, "last value", recent[:, -1], "value")
        for back in range(2, _LATEST + 1):
            yield Fact(LATEST, f"value {back} back", self.in_season(adjusted[:, -min(back, span)]), "value")
        yield Fact(LEVEL, "median of a few", self.in_season(median_of(adjusted[:, -5:])), "value")
        yield Fact(LEVEL, "median of many", self.in_season(median_of(adjusted)), "value")
        yield Fact(LEVEL, "zeros", (recent == 0).mean(axis=1), "number")

    def seasons(self) -> Iterator[Fact]:
        for season in self.plan.seasons:
            meaning, then = self.grid.a_season_ago(season), self.cases.a_season_before(season)
            earlier = self.target(then[..., None] - season * np.arange(_FOR_A_MEDIAN))
            for count in range(_SEASONS_BACK if season in self.plan.patterned else 1):
                yield Fact(meaning, f"{count + 1} × {season} back", earlier[..., count], "value")
            if season in self.plan.patterned:
                yield Fact(meaning, f"median of 3 × {season}", median_of(earlier[..., :3]), "value")
                yield Fact(meaning, f"median of all × {season}", median_of(earlier), "value")
                for name, count in (("a few", 3), ("a season", season)):
                    lately = self.cases.up_to_origin(count)
                    moved = mean_of(self.target(lately) - self.target(lately - season))[:, None]
                    grown = earlier[..., 0] + moved * (self.cases.targets - then) / season
                    yield Fact(meaning, f"{season} back, moved as {name} have", grown, "value")
            if season == self.grid.periods.get("year") and self.grid.unit == "seconds":
                yield from self._last_year(meaning, season, then)

    def _last_year(self, meaning: str, year: int, then: np.ndarray) -> Iterator[Fact]:
        """Some holidays keep to the date and some to the weekday, so both are shown beside the weeks around them."""
        week, expected = self.grid.periods.get("week", 1), self.level * self.factor
        if week == 1:
            days = {"week before": then - 1, "week": then, "week after": then + 1}
        else:
            same_date = self.grid.places(a_year_before(self.history.times(self.cases.targets)))
            days = {"date": same_date - self.history.first_place, "weekday": then}
        for name, moments in days.items():
            around = median_of(self.target(moments[..., None] + week * np.array([-3, -2, -1, 1, 2, 3])))
            unusual = divided(self.target(moments) + self.lift, around + self.lift)
            yield Fact(meaning, f"last year's {name}", expected * (unusual - 1), "change")
        lately = self.cases.a_season_before(week)[..., None] - week * np.arange(3)
        growth = divided(*(median_of(self.target(lately - back)) + self.lift for back in (0, year)))
        for name, weeks in (("alone", [0]), ("with its neighbours", [-1, 0, 1])):
            grown = (mean_of(self.target(then[..., None] + week * np.array(weeks))) + self.lift) * growth - self.lift
            yield Fact(meaning, f"last year's {name}, grown", grown, "value")
