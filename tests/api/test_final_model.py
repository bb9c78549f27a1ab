"""Models that train on more rows than were scored: after a split by time, and by refit."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image

import dlx
from dlx.config.loading import load_config
from dlx.experiment.finishing import Finishing
from dlx.store.run import Run

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = {"model.ensemble": 1, "training.epochs": 40}


def initialised(frame, **settings):
    frame.to_csv("t.csv", index=False)
    return dlx.init("t.csv", "y", overrides={key.replace("__", "."): value for key, value in settings.items()})


def days(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows), "x": rng.normal(size=rows).round(4)})


def stepped():
    """The level jumps within dev, and again within the test set."""
    frame, row = days(), np.arange(800)
    return frame.assign(
        y=frame.x + 10 * (row >= 520) + 100 * (row >= 760) + np.random.default_rng(1).normal(0, 0.1, 800)
    )


def shops(names, rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"shop": rng.choice(list(names), rows), "x": rng.normal(size=rows).round(4)})
    return frame.assign(y=frame.x + frame.shop.map({"a": 0, "b": 2, "c": -6}) + rng.normal(0, 0.1, rows))


def test_the_saved_model_knows_dev_while_the_figures_and_the_test_set_stay_clean():
    frame = stepped()
    run = dlx.train(initialised(frame, split__time="day"), QUICK)
    misses = dlx.predict(run, frame).prediction - frame.y
    assert np.abs(misses[640:760]).mean() < 1.5 and misses[760:].max() < -90
    assert run.dev.expected_error > 7 and run.final_model.rows == 640
    assert dlx.explain(run).score == pytest.approx(run.dev.expected_error, rel=1e-3)
    assert dlx.train(Path(run, "config.yaml"), {"model.weights": run.run, "training.epochs": 1}).dev.error > 7


def test_it_leans_on_recent_rows_only_where_that_helps():
    frame, noise = days(), np.random.default_rng(1).normal(0, 0.3, 800)
    turning = dlx.train(
        initialised(frame.assign(y=frame.x * np.linspace(3, -3, 800) + noise), split__time="day"), QUICK
    )
    steady = dlx.train("t.yaml", QUICK, data=frame.assign(y=3 * frame.x + noise))
    assert turning.final_model.half_life and steady.final_model.half_life is None
    assert dlx.evaluate(turning).score < turning.dev.expected_interval[0]


def test_ranges_allow_for_a_future_that_wanders_the_other_way():
    frame, row = days(), np.arange(800)
    level = np.interp(row, [0, 480, 640, 800], [0, 0, 4, 0])
    run = dlx.train(
        initialised(frame.assign(y=frame.x + level + np.random.default_rng(1).normal(0, 0.3, 800)), split__time="day"),
        QUICK,
    )
    assert dlx.evaluate(run).coverage > 0.8


def test_a_class_that_grew_common_is_not_made_up_for_twice():
    frame, rng = days(3000), np.random.default_rng(1)
    frame["y"] = rng.random(3000) < np.where(np.arange(3000) < 1800, 0.05, 0.3) * 2 / (1 + np.exp(-2 * frame.x))
    run = dlx.train(initialised(frame, split__time="day", metric__name="log_loss"), QUICK)
    before, after = (dlx.predict(run, rows).probabilities[:, 1].mean() for rows in (frame[:1600], frame[1800:2400]))
    assert (before, after) == pytest.approx((frame.y[:1600].mean(), frame.y[1800:2400].mean()), abs=0.03)


def test_resuming_gives_the_same_final_model(monkeypatch):
    frame = stepped()
    whole = dlx.train(config := initialised(frame, split__time="day"), QUICK)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(dlx.Interrupted):
        patch.setattr(Finishing, "model", interrupt)
        dlx.train(config, QUICK, out="broken")
    resumed = dlx.resume("broken")
    assert resumed.dev == whole.dev
    assert np.array_equal(dlx.predict(resumed, frame).prediction, dlx.predict(whole, frame).prediction)


def test_refit_learns_the_test_set_and_never_scores_itself_on_it():
    frame = stepped()
    run = dlx.train(initialised(frame, split__time="day"), QUICK)
    refit = dlx.refit()
    assert (dlx.predict(refit, frame[780:]).prediction - frame.y[780:]).abs().mean() < 15
    assert (refit.dev, refit.refit_of, refit.final_model.rows) == (run.dev, run.run.name, 800)
    assert run.run.name in dlx.explain(refit).warnings[0] and run.run.name in dlx.compare(run, refit).sentences[-1]
    frame[700:].to_csv("some.csv", index=False)
    for seen in (None, "t.csv", "some.csv"):
        with pytest.raises(dlx.InputError, match="was refitted on"):
            dlx.evaluate(refit, seen)
    mixed = dlx.evaluate(refit, pd.concat([frame, days(30, seed=5).assign(y=0.0)]))
    assert mixed.rows == 30 and "Left out 800" in mixed.warnings[0] and not mixed.looks


def test_refit_takes_further_files_with_new_levels_and_keeps_them():
    first, march, new = shops("ab", 400, 0), shops("ac", 200, 1), shops("abc", 300, 2)
    run = dlx.train(initialised(first), {"training.epochs": 30})
    pd.concat([first[:50], march])[["y", "x", "shop"]].to_csv("march.csv", sep=";", decimal=",", index=False)
    refit = dlx.refit(run, "march.csv")
    assert refit.final_model.rows == 600 and "Left out 50" in refit.warnings[-1]
    assert dlx.evaluate(refit, new).score < 0.6 < 3 < dlx.evaluate(run, new).score
    again = dlx.refit(dlx.refit(refit, shops("b", 100, 3)), shops("c", 100, 4))
    assert (again.final_model.rows, again.refit_of) == (800, run.run.name)
    for data, problem in (("t.csv", "already"), (march.drop(columns="x"), "lacks columns")):
        with pytest.raises(dlx.InputError, match=problem):
            dlx.refit(run, data)
    with pytest.raises(dlx.InputError, match="being refitted"):
        dlx.refit(run, out=run.run, force=True)


def test_refit_takes_an_image_folders_test_part_and_refuses_a_new_class():
    rng = np.random.default_rng(0)
    for part, labels in {"pictures/train": "xy", "pictures/test": "xy", "more": "xz"}.items():
        for number in range(20):
            (folder := Path(part, labels[number % 2])).mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(folder / f"{number}.png")
    run = dlx.train({"data": {"path": "pictures"}}, ["training.epochs=2"])
    refit = dlx.refit(run)
    assert refit.final_model.rows == len(Run(refit.run).trained_hashes()) == 40
    with pytest.raises(dlx.InputError, match="no outputs for the classes z"):
        dlx.refit(run, "more")


def test_a_trend_is_carried_on_only_where_trends_have_gone_on():
    frame, later = days().assign(day=np.arange(800.0)), pd.DataFrame({"day": [800.0, 1000.0], "x": 0.0})
    zigzag = np.interp(frame.day, np.arange(0, 801, 100), [0, 8] * 4 + [0])
    turning = dlx.train(initialised(frame.assign(y=frame.x + zigzag), split__time="day"), QUICK)
    rising = dlx.train("t.yaml", QUICK, data=frame.assign(y=frame.x + frame.day / 50))
    held, carried = (dlx.predict(run, later).prediction for run in (turning, rising))
    assert held[1] == held[0] and carried[1] > carried[0] + 0.3
    dlx.export(turning, "onnx", "m.onnx")
    (exported,) = onnxruntime.InferenceSession("m.onnx").run(None, {name: later[name].to_numpy() for name in later})
    np.testing.assert_allclose(exported, held, rtol=1e-4, atol=1e-4)


def test_a_time_in_parts_becomes_one_steady_input():
    days = pd.date_range("2018-01-01", periods=800)
    parts = pd.DataFrame({"year": days.year, "month": days.month, "day": days.day})
    parts.assign(y=np.random.default_rng(0).normal(size=800).cumsum()).to_csv("parts.csv", index=False)
    data = load_config(dlx.init("parts.csv", "y", overrides={"split.time": [*parts]}).config).data
    (clock,) = map(parts.eval, data.derived.values())
    assert data.drop == ["year"] and (clock.diff()[1:] > 0).all() and np.corrcoef(clock, range(800))[0, 1] > 0.9999
