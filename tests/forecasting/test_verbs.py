"""Each verb works on a forecast, or says what to use instead."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.forecasting import recording
from tests.forecasting.series import QUICK, daily, forecast_frame, panel, settings, trained
from tests.helpers import read_json

HOSTILE = "=1+1<script>$x$"


def with_offers(days):
    rows = daily(days, names=[HOSTILE, "south"])
    rows["offer"] = np.random.default_rng(0).choice(["none", "half price"], len(rows), p=[0.7, 0.3])
    return rows.assign(sales=rows.sales + 60 * (rows.offer != "none"))


def test_from_a_frame_to_an_export_with_known_columns():
    rows = with_offers(127)
    past, future = rows[rows.when < "2024-04-30"], rows[rows.when >= "2024-04-30"]
    run = dlx.train(dlx.init(past, "sales", horizon=7, overrides={"forecast.known": ["offer"]}))
    with pytest.raises(dlx.InputError, match=r"lists 'offer'.*2024-04-30.*--future"):
        dlx.forecast()
    with pytest.raises(dlx.InputError, match="no row from 2024-04-30 to 2024-05-06"):
        dlx.forecast(future=past)
    made = forecast_frame(run, future=future.assign(sales=-1), range=0.8)
    assert list(made) == ["when", "shop", "prediction", "low", "high"]
    misses = np.abs(made.prediction.to_numpy() - future.sales.to_numpy())
    assert misses.mean() < 12  # without the offers it would be about 25
    assert made.equals(forecast_frame(run, rows.assign(sales=past.sales), range=0.8))

    assert dlx.evaluate(run, future).score == pytest.approx(misses.mean())
    leaders = [column.name for column in dlx.explain(run, repeats=1).columns[:2]]
    assert sorted(leaders) == ["offer", "the same day last week"]
    page = (run.run / "report.html").read_text()
    assert "<script>" not in page and page.count("<img") == 3 and "What then happened" in page

    dlx.export(run, "numpy", "exported")
    past.to_csv("past.csv", index=False), future.to_csv("future.csv", index=False)
    alone = "import runpy, sys; sys.path.insert(0, 'exported'); "
    alone += "sys.modules.update(dict.fromkeys(['dlx', 'scipy', 'pyarrow', 'pydantic', 'numba', 'lightgbm'])); "
    alone += "runpy.run_path('exported/predict.py', run_name='__main__')"
    arguments = ["past.csv", "--future", "future.csv", "--range", "0.8"]
    outputs = [
        subprocess.run([sys.executable, *start, *arguments], capture_output=True, text=True, check=True).stdout
        for start in (["-c", alone], ["-m", "dlx", "forecast"])
    ]
    for output in outputs:
        pd.testing.assert_frame_equal(
            pd.read_csv(io.StringIO(output)), made.replace(HOSTILE, f"'{HOSTILE}"), check_dtype=False
        )


def test_newer_history_needs_no_retraining(undrawn):
    run, newer = trained(daily()), daily(150, names=["South", "opened since"])
    made = forecast_frame(run, newer)
    assert made.when.min() == "2024-05-30" and made.groupby("shop").prediction.mean().tolist() == pytest.approx(
        [100, 200], abs=4
    )
    evaluated = dlx.evaluate(run, daily(150))
    assert evaluated.rows == 60 and len(evaluated.origins) == 5 and "within the run's own" in evaluated.warnings[0]


def test_diagnose_finds_another_season(undrawn):
    run = trained(daily(150, season=10), 5)
    diagnosis = dlx.diagnose(run)
    assert diagnosis.next.helps and 10 in diagnosis.next.change["forecast.season"]
    assert {"a log target"} < {remedy.name for remedy in diagnosis.remedies}
    better = dlx.train(diagnosis.next_config)
    assert better.dev.score == pytest.approx(diagnosis.next.after)
    assert dlx.compare(run, better).runs[1].gain == pytest.approx(diagnosis.next.gain)
    assert [row.run for row in dlx.runs(sort="dev_score").runs] == [better.run, run.run]


def test_a_test_part_is_cut_only_if_asked_for(undrawn):
    with pytest.raises(dlx.InputError, match=r"no test part.*ACTUALS"):
        dlx.evaluate(trained(daily()))
    run = trained(daily(), split__ratios=[0.7, 0.2, 0.1])
    assert run.trained_until == "2024-04-17" and dlx.forecast(run).first == "2024-04-30"
    assert [(each.rows, each.looks) for each in (dlx.evaluate(run), dlx.evaluate(run))] == [(24, 1), (24, 2)]


@pytest.mark.parametrize("fits_done", [0, 1])
def test_resume_gives_the_same_forecast(undrawn, monkeypatch, fits_done):
    whole, learn, calls = trained(daily()), recording.learnt_members, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == fits_done + 1:
            raise KeyboardInterrupt
        return learn(*arguments)

    monkeypatch.setattr(recording, "learnt_members", interrupted)
    with pytest.raises(dlx.Interrupted, match="dlx resume"):
        trained(daily())
    resumed = dlx.resume()
    assert len(calls) == 3 and forecast_frame(resumed, range=0.9).equals(forecast_frame(whole, range=0.9))


def test_what_cannot_apply_says_what_to_use(undrawn):
    run, config = trained(daily()), settings(daily())
    refusals = {
        "dlx forecast": [lambda: dlx.predict(run, daily()), lambda: dlx.load(run), dlx.refit, dlx.curve],
        "dlx diagnose": [
            lambda: dlx.sweep({}, ["seed=1,2"], overrides=config),
            lambda: dlx.tune({}, config),
            lambda: dlx.gradcheck({}, config),
            lambda: dlx.Regressor({"forecast.horizon": 3}).fit(np.eye(20), np.arange(20.0)),
        ],
        "--format numpy": [lambda: dlx.export(run, "onnx", "model.onnx")],
        "forecast.series": [lambda: dlx.train({}, config | {"split.group": "shop"})],
        "forecast.horizon too": [lambda: dlx.train({}, config | {"forecast.horizon": None})],
        "--range must be": [lambda: dlx.forecast(run, range=90)],
    }
    for advice, calls in refusals.items():
        for call in calls:
            with pytest.raises(dlx.InputError, match=advice):
                call()
    assert [path.name for path in Path("runs").iterdir()] == [run.run.name]


def test_an_ordinary_run_on_series_shows_the_rules(no_plots):
    rows = panel(pd.date_range("2021-01-01", periods=150, freq="W"), season=52)
    rows.to_csv("series.csv", index=False)
    assert "--horizon" in dlx.init("series.csv", "sales").advice[0]
    run = dlx.train({}, QUICK | {"data.path": "series.csv", "data.target": "sales", "split.time": "when"})
    split = np.load(run.run / "split.npz")
    known = rows.sales.where(rows.index.isin(split["train"]))
    for name, season in (("last_value", 1), ("seasonal", 52)):
        rule = known.groupby([rows.shop, rows.index % season]).ffill().fillna(known.groupby(rows.shop).ffill())
        misses = (rows.sales - rule)[split["dev"]]
        assert read_json(run.run / "metrics.json")["baselines"][name]["score"] == pytest.approx(
            (misses**2).mean() ** 0.5
        )
    assert any("the same week last year" in finding for finding in run.diagnosis.findings)
    with pytest.raises(dlx.InputError, match="dlx predict"):
        dlx.forecast()
