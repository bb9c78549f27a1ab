"""Dates, periods and durations, in the spellings that people keep them in."""

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.data.loading.cell_reader import CellReader
from dlx.data.loading.inference import Inference
from dlx.data.parsing.cells import Text
from dlx.data.parsing.dates import MONTH_NAMES

MONTHS = pd.date_range("1995-01-01", periods=300, freq="MS")
DAYS = pd.date_range("2019-12-01", periods=90)
QUARTERS, HALVES, YEARS = MONTHS[::3], MONTHS[::6], MONTHS[::12]
WEEKS = pd.date_range("2019-12-02", periods=120, freq="7D")


def inferred(cells):
    return Inference().column("when", Text.of(cells), "", "", 2027)


def seconds(times):
    return [time.timestamp() for time in times]


def spelt(time, form):
    ordinal = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}.get(time.day, "th")
    parts = {"q": time.quarter, "h": 1 + time.month // 7, "d": time.day, "m": time.month, "th": ordinal}
    return time.strftime(form.format(next=time.year + 1, nx=f"{(time.year + 1) % 100:02}", **parts))


SPELLINGS = [
    (MONTHS, "%b %Y|%B %Y|%Y-%b|%Y %B|%b-%y|%b %y|%b '%y|%b%Y|%b. %Y|%B, %Y|%b/%Y|%Y%b"),
    (MONTHS, "%Y-%m|%Y-{m}|%m/%Y|{m}/%Y|%m-%Y|%YM%m|%Ym{m}|%Y M%m|%Y-M%m|%Y年{m}月"),
    (DAYS, "{d} %B %Y|%B {d}{th}, %Y|{d}{th} of %B, %Y|%Y %B {d}|%b/%d/%Y|%b {d},%Y|%a %b %d %H:%M:%S %Y"),
    (DAYS, "%a %b %d %H:%M:%S +0000 %Y|%B {d}, %Y at %I:%M %p|%d%b%Y:%H:%M:%S|%G-W%V-%u|%Y年{m}月{d}日"),
    (QUARTERS, "%YQ{q}|%Y-Q{q}|Q{q} %Y|%Y q{q}|{q}Q%y|{q}Q %Y|Q{q}-%y|Q{q}'%y|Q{q}/%Y|%yQ{q}|Q{q}%Y|FY%y Q{q}"),
    (QUARTERS, "Q{q} FY%y|Quarter {q}, %Y|%Y Qtr {q}"),
    (HALVES, "%YH{h}|%Y-S{h}|H{h} %Y|{h}H%y|H{h}'%y"),
    (WEEKS, "%G-W%V|%GW%V|W%V %G|Week %V, %G|%G week %V"),
    (YEARS, "%Y-{nx}|%Y/{next}|%Y/{nx}|%Y–{next}|FY%Y-{nx}|FY%y/{nx}|FY%Y|FY %y"),
]


@pytest.mark.parametrize(("times", "form"), [(times, form) for times, forms in SPELLINGS for form in forms.split("|")])
def test_a_date_or_a_period_is_read_as_its_first_day(times, form):
    for case in (str, str.upper, str.lower, lambda cell: cell.replace(" ", "\N{NO-BREAK SPACE}")):
        cells = [case(spelt(time, form)) for time in times]
        column, values = inferred(cells)
        assert column.kind == "date" and list(values) == seconds(times)
        assert list(column.parsed(Text.of(cells))) == seconds(times)


@pytest.mark.parametrize(
    "cells",
    [
        ["Jan", "Feb", "May"],
        ["Q1", "Q2", "Q3"],
        ["1990-1999", "2000-2009", "2010-2019"],
        ["18-19", "20-21", "22-23"],
        ["Q101", "Q215", "Q1_12", "Q2_10"],
        ["Market 20", "Junior 12", "Decade 10"],
        ["S1 10", "S2 11", "H110", "W1 20"],
        list(DAYS.strftime("%b-%d")),
    ],
)
def test_what_only_looks_like_a_period_stays_a_category(cells):
    assert inferred(cells) is None


def test_a_fiscal_year_that_could_be_a_month_is_read_as_its_column_was():
    fiscal, _ = inferred([spelt(year, "%Y-{nx}") for year in YEARS])
    monthly, _ = inferred(MONTHS.strftime("%Y-%m"))
    found = [CellReader().values(column, Text.of(["2011-12"]))[0] for column in (fiscal, monthly)]
    assert found == seconds(pd.to_datetime(["2011-01-01", "2011-12-01"]))


def test_month_names():
    assert all(MONTH_NAMES[month.strftime(form).lower()] == month.month for month in MONTHS for form in ("%b", "%B"))


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d/%m/%Y", "%Y-%m-%d"])
@pytest.mark.parametrize(("first", "new"), [(2024, 2028), (2024, 2060), (2024, 1999), (1950, 1925), (1950, 1999)])
def test_a_year_of_two_digits_is_in_the_century_nearest_to_the_training_dates(form, first, new):
    column, _ = inferred(pd.date_range(f"{first}-01-01", periods=700).strftime(form))
    assert CellReader().values(column, Text.of([f"15/03/{new % 100:02}"])) == pd.Timestamp(new, 3, 15).timestamp()


@pytest.mark.parametrize("years", [range(1990, 2035), range(1928, 2028), range(1930, 2010)])
def test_a_column_of_short_years_is_not_cut_in_two(years):
    assert list(inferred([f"15/03/{year % 100:02}" for year in years])[1]) == seconds(
        pd.Timestamp(year, 3, 15) for year in years
    )


def stopwatch(total):
    return (
        f"{total // 3600}:{total % 3600 // 60:02}:{total % 60:02}"
        if total >= 3600
        else f"{total // 60}:{total % 60:02}"
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["58:10", "1:02:10", ""], [3490, 3730, np.nan]),
        (["3:45", "4:10", "1:02:10"], [225, 250, 3730]),
        (["35:10", "59:59", "4:30:00", "9:00:00"], [2110, 3599, 16200, 32400]),
        (["1:02.5", "1:10"], [62.5, 70]),
        (["58:11", "41:03"], [3491, 2463]),
        (["14:05", "09:30", "14:05:33"], [50700, 34200, 50733]),
        (["37:30", "40:00", "38:15"], [135000, 144000, 137700]),
        (["37:30", "40:00", "38:15:20"], [135000, 144000, 137720]),
    ],
)
def test_a_column_of_durations_has_one_reading(cells, expected):
    np.testing.assert_array_equal(inferred(cells)[1], expected)


@pytest.mark.parametrize("task", ["auto", "regression"])
def test_a_new_file_of_short_times_is_read_as_the_training_file_was(task, no_plots):
    totals = np.random.default_rng(0).integers(3000, 4200, 300)
    frame = pd.DataFrame({"first": map(stopwatch, totals), "y": map(stopwatch, totals + 20)})
    settings = {"data.target": "y", "data.task": task, "model.layers": [], "training.learning_rate": 0.05}
    run, short = dlx.train(None, settings, data=frame), totals < 3500
    np.testing.assert_allclose(dlx.predict(run, frame[short]).prediction, totals[short] + 20, atol=30)
    assert dlx.evaluate(run, frame[short]).error < 30
