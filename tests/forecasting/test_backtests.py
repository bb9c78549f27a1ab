"""No input comes from after its origin, and the scores are what they claim."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.forecasting.backtests import Backtests
from dlx.forecasting.cycles import strongest_cycle
from dlx.forecasting.examples import examples_of
from dlx.forecasting.learning import learnt_members
from dlx.forecasting.model.plan import Cases
from dlx.forecasting.model.recalling import facts_of
from dlx.forecasting.model.rules import a_season_ago
from dlx.forecasting.outcomes import Outcomes
from dlx.scoring.metrics import METRICS
from tests.forecasting.series import daily, forecast_frame, panel, study_of, trained
from tests.helpers import read_json


def with_a_leader(rows, lead=3):
    rng = np.random.default_rng(1)
    rows = rows.assign(searches=rng.normal(size=len(rows)), price=rng.normal(size=len(rows)))
    return rows.assign(sales=rows.sales + 20 * rows.groupby("shop").searches.shift(lead).fillna(0))


@pytest.mark.parametrize(("frequency", "horizon"), [("D", 10), ("D", 380), ("W", 60), ("h", 30)])
def test_changing_the_future_changes_no_input(frequency, horizon):
    rows = with_a_leader(panel(pd.date_range("2020-01-01", periods=900, freq=frequency)))
    study, origin = study_of(rows, horizon, forecast__known=["price"]), 500
    history, cases = study.history, Cases.of_every_step(np.arange(2), origin, horizon)
    assert study.plan.leads == (("searches", 3),)

    def spoilt(values):
        return np.where(np.arange(values.shape[1]) > origin, 1e6, values)

    varying = history.varying | {"searches": spoilt(history.varying["searches"])}
    other = replace(history, values=spoilt(history.values), varying=varying)
    before, after = (facts_of(each, study.plan, cases) for each in (history, other))
    assert np.array_equal(before.table(), after.table(), equal_nan=True) and np.array_equal(before.guess, after.guess)


def test_changing_the_future_changes_no_earlier_backtest():
    rows, predictions = daily(), []
    for factor in (1, 5):
        study = study_of(rows.assign(sales=rows.sales * np.where(rows.when > "2024-04-15", factor, 1)))
        backtests = Backtests(study, learnt_members(study.config, study.before_backtests, study.plan))
        predictions.append(backtests.predictions)
    earlier = study.backtest_cases.origins <= (pd.Timestamp("2024-04-15") - rows.when.min()).days
    assert earlier.sum() > 10 and np.array_equal(predictions[0][earlier], predictions[1][earlier])
    assert not np.allclose(predictions[0][~earlier], predictions[1][~earlier])


def test_the_rules_are_pandas_shifts():
    values = pd.Series(np.random.default_rng(0).normal(size=60)).mask(np.arange(60) % 11 == 5)
    cases = Cases.of_every_step(np.zeros(1, int), 38, 16)
    seen = values.where(values.index <= 38)
    for season in (1, 7):
        expected = seen.groupby(seen.index % season).ffill()[39:55]
        assert a_season_ago(values.to_numpy()[None], cases, season)[0].tolist() == expected.tolist()


def test_the_stored_baselines_are_those_of_the_stored_origins(undrawn):
    rows = daily()
    scores = read_json(trained(rows).run / "metrics.json")
    wide = rows.pivot(index="when", columns="shop", values="sales")
    for name, season in (("last_value", 1), ("seasonal", 7)):
        misses = np.array(
            [
                [(wide.shift(-step) - wide.shift(-step % season)).abs().loc[origin] for step in range(1, 8)]
                for origin in scores["origins"]
            ]
        )
        assert scores["baselines"][name]["score"] == pytest.approx(misses.mean())
        assert [step[name] for step in scores["by_step"]] == pytest.approx(misses.mean(axis=(0, 2)))
        assert [series[name] for series in scores["by_series"]] == pytest.approx(misses.mean(axis=(0, 1)))
    assert scores["metric"] == "mae" and scores["dev"]["score"] < 0.9 * scores["baselines"]["seasonal"]["score"]


def test_intervals_cover_when_errors_are_alike_across_steps_and_series():
    rng, covered = np.random.default_rng(0), []
    origins = np.repeat(np.arange(0, 50, 2), 20)
    cases = Cases.of_every_step(np.tile(np.arange(20), 25), origins, 10)
    for _ in range(200):
        shared = np.convolve(rng.normal(size=80), np.ones(6) / np.sqrt(6), "valid")
        truth = (shared[cases.targets] + rng.normal(size=cases.steps.shape)) / np.sqrt(2)
        low, high = Outcomes(cases, truth, METRICS["mae"]).interval(np.zeros_like(truth))
        covered.append(low < np.sqrt(2 / np.pi) < high)
    assert np.mean(covered) > 0.8  # counting the rows as independent covers under 15%


def test_it_falls_back_to_a_rule_that_it_cannot_beat(undrawn):
    rows = daily()
    rows["sales"] = np.tile([3.0, 9, 4, 4, 0, 7, 1], 40)[(rows.when - rows.when.min()).dt.days]
    run = trained(rows)
    assert run.fallback == "seasonal" and repr(run).startswith(
        'dlx does not beat the simple rule "the same day last week"'
    )
    assert forecast_frame(run).prediction.tolist() == rows.groupby("shop").tail(7).sales.tolist()
    assert "simple rule" in dlx.forecast(run).warnings[0]


def test_ranges_widen_and_cover(undrawn):
    walks = 500 + np.random.default_rng(0).normal(size=(300, 50)).cumsum(axis=1)
    rows = panel(np.arange(50), range(300)).assign(sales=walks.ravel())
    run = trained(rows[rows.when < 44], 6)
    made = forecast_frame(run, range=0.9).astype({"shop": int}).merge(rows)
    assert 0.85 < made.sales.between(made.low, made.high).mean() < 0.95
    assert (np.diff((made.high - made.low).to_numpy().reshape(300, 6)) > 0).all()
    assert dlx.evaluate(run, rows).coverage == made.sales.between(made.low, made.high).mean()


def test_examples_do_not_grow_with_the_horizon():
    study = study_of(daily(700, names=range(3)), 300)
    assert len(examples_of(study.history, study.plan, 0).y) <= 20_000


def test_a_wandering_level_is_no_cycle():
    history = study_of(daily(300)).history
    walks = [np.random.default_rng(seed).normal(size=(2, 300)).cumsum(axis=1) for seed in range(10)]
    assert sum(bool(strongest_cycle(replace(history, values=walk))) for walk in walks) <= 1
    assert strongest_cycle(history) == 7 and strongest_cycle(history, beside=[7]) is None
