"""Forecasts from `init`'s config, against "the same as a season ago".

    python -m benchmarks.forecast accuracy [main | unseen | NAME,NAME]
    python -m benchmarks.forecast commands [main | unseen | NAME,NAME]
    python -m benchmarks.forecast scale

Each of a table's last three horizons is forecast by a run that was trained on all that came before it. The error is
the mean absolute one, with each series divided by its own mean size, over that of the rule.
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import dlx

from .common import DATA, DLX, print_table, run_with_peak
from .real_tables import from_r

ORIGINS = 3
pd.set_option("future.infer_freq_returns_offset", True)


class Case(NamedTuple):
    rows: pd.DataFrame
    target: str
    time: str
    series: list[str]
    horizon: int
    season: int


def _texas(target: str) -> Case:
    rows = pd.read_csv(DATA / "panels/texas_housing.csv.gz")
    rows.insert(0, "date", pd.to_datetime(rows[["year", "month"]].assign(day=1)))
    return Case(rows.drop(columns=["year", "month"]), target, "date", ["city"], 12, 12)


def _stations(step: str, horizon: int, season: int, last: int) -> Case:
    """Riders at 20 stations of Chicago's elevated railway."""
    table = from_r("modeldata", "Chicago")
    table = table.iloc[:, 1:21].set_index(pd.to_datetime(table["date"].to_numpy(), unit="D").rename("date"))
    table = table.resample(step).sum().iloc[:-1].tail(last)
    return Case(
        table.melt(var_name="station", ignore_index=False).reset_index(), "value", "date", ["station"], horizon, season
    )


def _drinks() -> Case:
    table = from_r("modeldata", "drinks")
    rows = pd.DataFrame(
        {"date": pd.to_datetime(table["date"].to_numpy(), unit="D"), "sales": table.iloc[:, 1].to_numpy()}
    )
    return Case(rows, "sales", "date", [], 12, 12)


def _page_visits() -> Case:
    return Case(pd.read_csv(DATA / "series/page_visits.csv.gz", parse_dates=["date"]), "visits", "date", [], 28, 7)


# No setting was chosen on these, but for the log target that page_visits led to.
UNSEEN: dict[str, Callable[[], Case]] = {
    "page_visits": _page_visits,
    "texas_prices": lambda: _texas("median"),
    "texas_listings": lambda: _texas("listings"),
    "stations_daily": lambda: _stations("D", 14, 7, 1100),
    "stations_weekly": lambda: _stations("W", 13, 52, 150),
    "drinks": _drinks,
}


def cases(group: str) -> dict[str, Case]:
    entries = json.loads((DATA / "series/index.json").read_text(encoding="utf-8"))
    main = {entry["file"].split(".")[0]: entry for entry in entries}

    def load(name: str) -> Case:
        if name in UNSEEN:
            return UNSEEN[name]()
        rows = pd.read_csv(DATA / "series" / main[name]["file"], parse_dates=[main[name]["time"]])
        return Case(rows, *(main[name][key] for key in Case._fields[1:]))

    return {name: load(name) for name in {"main": main, "unseen": UNSEEN}.get(group) or group.split(",")}


def forecasts(case: Case, past: pd.DataFrame, future: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The future's rows, with dlx's forecast, the rule's, and the size of the series."""
    past.to_csv(folder / "past.csv", index=False)
    config = dlx.init(folder / "past.csv", case.target, folder / "past.yaml", horizon=case.horizon, force=True)
    run = dlx.train(config, out=folder / "run", force=True)
    made = pd.DataFrame(dlx.forecast(run, range=0.9).columns)
    made[case.time] = pd.to_datetime(made[case.time])
    rows = future.dropna(subset=case.target).merge(made, "left", on=[case.time, *case.series], validate="1:1")
    assert rows["prediction"].notna().all()

    def keys(table: pd.DataFrame) -> pd.Series:
        return table[case.series].astype(str).agg("|".join, axis=1) if case.series else pd.Series("", table.index)

    wide = past.assign(key=keys(past)).pivot(index=case.time, columns="key", values=case.target)
    times = pd.date_range(wide.index[0], rows[case.time].max(), freq=pd.infer_freq(wide.index[-4:]) or "D")
    rule = wide.reindex(times).groupby(np.arange(len(times)) % case.season).ffill().stack()
    at = list(zip(rows[case.time], keys(rows), strict=True))
    return rows.assign(rule=rule[at].to_numpy(), size=keys(rows).map(wide.abs().mean()), fell_back=bool(run.fallback))


def accuracy(group: str = "main") -> None:
    figures = []

    def lines():
        for name, case in cases(group).items():
            times, windows, started = np.sort(case.rows[case.time].unique()), [], time.process_time()
            for back in range(ORIGINS, 0, -1):
                ahead = times[len(times) - back * case.horizon :][: case.horizon]
                past, future = case.rows[case.rows[case.time] < ahead[0]], case.rows[case.rows[case.time].isin(ahead)]
                future = future[future[case.time] <= _end_of_horizon(past[case.time], case)]
                with tempfile.TemporaryDirectory() as folder:
                    windows.append(forecasts(case, past, future, Path(folder)))
            ours, rule = (
                sum(((rows[case.target] - rows[by]).abs() / rows["size"]).mean() for rows in windows)
                for by in ("prediction", "rule")
            )
            rows = pd.concat(windows)
            figures.append((ours / rule, rows[case.target].between(rows["low"], rows["high"]).mean()))
            fallbacks, cpu = sum(rows["fell_back"].any() for rows in windows), (time.process_time() - started) / ORIGINS
            yield name, f"{figures[-1][0]:.3f}", f"{figures[-1][1]:.1%}", fallbacks, f"{cpu:.1f}"
        errors, covered = np.transpose(figures)
        yield "all", f"{np.exp(np.log(errors).mean()):.3f}", f"{covered.mean():.1%}", "", ""

    print_table(("table", "error", "90% ranges cover", "fell back", "CPU seconds a run"), lines())


def _end_of_horizon(past: pd.Series, case: Case) -> pd.Timestamp:
    """Where a series has gaps, its next rows can reach further than that."""
    times = pd.DatetimeIndex(np.sort(past.unique()))
    return pd.date_range(times[-1], periods=case.horizon + 1, freq=pd.infer_freq(times[-4:]) or "D")[-1]


def _timed(name: str, case: Case) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, before = Path(scratch), resource.getrusage(resource.RUSAGE_CHILDREN)
        case.rows.to_csv(folder / "data.csv", index=False)
        steps = (
            ["init", "data.csv", "--target", case.target, "--horizon", case.horizon],
            ["train", "data.yaml"],
            ["forecast", "--range", 0.9, "-o", "next.csv"],
        )
        seconds, peaks = zip(*(run_with_peak([*DLX, *step], folder) for step in steps), strict=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return [name, *(f"{each:.1f}" for each in (*seconds, sum(seconds), cpu)), f"{max(peaks):.0f}"]


_TIMINGS = ("table", "init", "train", "forecast", "seconds in all", "CPU seconds", "peak MB")


def commands(group: str = "main") -> None:
    print_table(_TIMINGS, (_timed(name, case) for name, case in cases(group).items()))


def scale() -> None:
    count, length, rng = 10_000, 500, np.random.default_rng(0)
    weekly = rng.normal(0, 0.2, (count, 7))[:, np.arange(length) % 7]
    levels = rng.normal(3, 1, (count, 1)) + rng.normal(0, 0.02, (count, length)).cumsum(axis=1)
    rows = pd.DataFrame(
        {
            "day": np.tile(pd.date_range("2024-01-01", periods=length).strftime("%Y-%m-%d"), count),
            "item": np.repeat([f"item{number}" for number in range(count)], length),
            "sold": rng.poisson(np.exp(levels + weekly)).ravel(),
        }
    )
    print_table(_TIMINGS, [_timed("10,000 series of 500 days", Case(rows, "sold", "day", ["item"], 28, 7))])


if __name__ == "__main__":
    {"accuracy": accuracy, "commands": commands, "scale": scale}[sys.argv[1]](*sys.argv[2:])
