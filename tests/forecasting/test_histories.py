"""Real series: their times, their keys and their faults."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter as easter_by_dateutil

import dlx
from dlx.config.loading import load_config
from dlx.forecasting.backtests import Backtests
from dlx.forecasting.history.grid import dates_of, seconds_of
from dlx.forecasting.model.calendar import easter
from dlx.forecasting.model.coming import Coming
from dlx.forecasting.model.standalone import as_arrays
from dlx.forecasting.study import Study
from tests.forecasting.series import daily, panel, study_of


def initialised(rows, horizon=5):
    rows.to_csv("series.csv", index=False)
    return dlx.init("series.csv", "sales", horizon=horizon, force=True)


def first_guess(study):
    """The forecast with no members, which takes no training."""
    coming = Coming.after(study.history, Backtests(study, None).forecaster(None), 0.9)
    return pd.DataFrame(as_arrays(coming)), coming.warnings


@pytest.mark.parametrize(
    ("frequency", "step", "seasons"),
    [
        ("15min", "15 minutes", [96]),
        ("h", "hour", [24, 168]),
        ("bh", "hour", [8, 40]),
        ("D", "day", [7]),
        ("B", "working day", [5]),
        ("W-FRI", "week", [52]),
        ("2W", "2 weeks", [26]),
        ("MS", "month", [12]),
        ("ME", "month", [12]),
        ("BME", "month", [12]),
        ("QE", "quarter", [4]),
        ("YS", "year", [7]),
    ],
)
def test_the_coming_times_are_those_of_pandas(frequency, step, seasons):
    times = pd.date_range("1901-01-07", periods=205, freq=frequency)
    found = initialised(panel(times[:200]).sample(frac=1, random_state=0))
    assert (found.time, found.series, found.step, found.seasons) == (["when"], ["shop"], step, seasons)
    made, _ = first_guess(Study.of(load_config(found.config)))
    assert list(pd.to_datetime(made[made.shop == "north"].when)) == list(times[200:])


def test_times_in_parts_and_plain_numbers():
    rows = panel(pd.date_range("2019-01-01", periods=47, freq="MS"), season=12)
    in_parts = rows.assign(year=rows.when.dt.year, month=rows.when.dt.strftime("%b")).drop(columns="when")
    made, _ = first_guess(Study.of(load_config(initialised(in_parts, 2).config)))
    assert made[["year", "month"]].head(2).to_numpy().tolist() == [[2022, 12], [2023, 1]]

    found = initialised(panel(np.arange(100), season=9).rename(columns={"when": "step"}))
    assert found.seasons == [9] and first_guess(Study.of(load_config(found.config)))[0].step[0] == 100


@pytest.mark.parametrize("with_offsets", [True, False])
@pytest.mark.parametrize("start", ["2024-03-15", "2024-10-10"])
def test_clock_changes(start, with_offsets):
    times = pd.date_range(start, periods=503, freq="h", tz="Europe/Berlin")
    written = times if with_offsets else times.tz_localize(None)
    rows = pd.DataFrame({"when": written[:500], "shop": "a", "sales": 10.0 + times.hour[:500]})
    made, _ = first_guess(study_of(rows, 3))
    assert [pd.Timestamp(time) for time in made.when] == list(written[500:])
    assert made.prediction.to_numpy() == pytest.approx(10 + times.hour[500:], rel=0.01)


def test_init_tells_keys_from_descriptors_and_measurements():
    rng, rows = np.random.default_rng(0), daily(names=range(1, 7))
    rows = pd.concat([rows.assign(kind=kind) for kind in ("food", "drink")], ignore_index=True)
    rows.insert(0, "visitors", rng.integers(40, size=len(rows)))
    rows["region"], rows["offer"] = np.where(rows.shop > 3, "east", "west"), rng.integers(2, size=len(rows))
    rows["sales"] *= 1 + 0.3 * rows.offer
    found = initialised(rows)
    assert sorted(found.series) == ["kind", "shop"] and found.series_count == 12
    assert (found.descriptors, found.past, found.worth_giving) == (["region"], ["visitors", "offer"], ["offer"])


def test_gaps_late_starts_ended_series_zeros_and_negatives():
    rows = daily(names=["gappy", "late", "ended", "new", "zeros", "negative", "flat"])
    day = (rows.when - rows.when.min()).dt.days
    rows.loc[rows.shop == "zeros", "sales"] = 1.0 * (day % 11 == 0)
    rows.loc[rows.shop == "negative", "sales"] -= 700
    rows.loc[rows.shop == "flat", "sales"] = 0
    absent = {"gappy": day % 5 == 4, "late": day < 70, "ended": day > 60, "new": day < 119}
    rows = rows[~np.any([(rows.shop == name) & days for name, days in absent.items()], axis=0)]
    made, warnings = first_guess(study_of(rows))
    assert set(made.shop) == set(rows.shop) - {"ended"} and np.isfinite(made[["low", "high"]]).all(axis=None)
    means = made.groupby("shop").prediction.mean()
    assert means[["gappy", "late", "negative", "flat"]].tolist() == pytest.approx([100, 200, -100, 0], abs=6)
    assert "ended" in warnings[0] and "new" in warnings[1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: pd.concat([rows, rows.tail(1)]), r"shop 'south' has two rows for 2024-04-29.*Add them up"),
        (lambda rows: rows[rows.when < "2024-01-10"], r"'north', has 9 days of history.*needs 11.*horizon of 3 or"),
        (lambda rows: rows.replace(rows.when[0], pd.Timestamp("1024-01-01")), "runs from 1024-01-01"),
        (lambda rows: rows.drop(columns="when"), "looks like a time. Name it with split.time"),
        (lambda rows: rows.assign(sales="many"), "does not hold numbers"),
        (lambda rows: rows.assign(sales=np.nan), "no value in 'sales'"),
        (
            lambda rows: rows.assign(when=rows.when + pd.to_timedelta(np.arange(len(rows)) ** 2 % 1000, "min")),
            "evenly spaced",
        ),
    ],
)
def test_faults_are_named(spoil, message):
    with pytest.raises(dlx.InputError, match=message):
        initialised(spoil(daily()))


def test_a_spreadsheets_spelling_reads_alike():
    rows = daily().round({"sales": 2})
    plain = study_of(rows).history
    text = rows.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    Path("series.csv").write_text(f"Sales report\n\n{text}Total;;{rows.sales.sum():.0f}\n")
    spelt = Study.of(load_config(dlx.init("series.csv", "sales", horizon=7).config)).history
    assert spelt.first_place == plain.first_place and np.array_equal(spelt.values, plain.values)


def test_a_season_is_found_through_many_gaps():
    study = study_of(daily(names=list("abcdef")).sample(frac=0.4, random_state=0))
    backtests = Backtests(study, None)
    assert backtests.outcomes.score(backtests.predictions) < 10  # the noise alone is 2.4, and with no season it is 70


def test_init_takes_logarithms_only_of_spiky_series():
    rows = daily(300)
    spiky = rows.assign(sales=rows.sales * np.where(np.random.default_rng(0).random(len(rows)) < 0.04, 20, 1))
    assert [load_config(initialised(each).config).data.target_transform for each in (rows, spiky)] == ["none", "log"]


def test_easter():
    years = np.arange(1900, 2200)
    found = dates_of(easter(seconds_of((years - 1970).astype("M8[Y]"))))
    assert found.tolist() == [easter_by_dateutil(year) for year in years.tolist()]
