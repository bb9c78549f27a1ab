from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.data.readers.builtin import builtin_source
from dlx.search import pools
from tests.helpers import customers

pytestmark = pytest.mark.usefixtures("no_plots")
SMALL = ["split.ratios=2:3", "model.layers=[16,16]", "training.learning_rate=0.01", "training.epochs=40"]


def generated(name):
    _, x, y = builtin_source(f"builtin:{name}")
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def diagnosed(name, *settings, **options):
    run = dlx.train({"data": {"path": generated(name), "target": "y"}}, [*SMALL, *settings])
    return run, dlx.diagnose(run, jobs=1, **options)


@pytest.mark.parametrize(
    ("name", "settings", "verdict"),
    [
        ("circles?rows=1700", ["model.layers=[1]"], "high_bias"),
        ("circles?rows=1700", ["regularizer.l2=500"], "high_bias"),
        ("circles?rows=1700", ["training.learning_rate=1e-6"], "undertrained"),
        (
            "gaussians?rows=1400&extra=30",
            ["split.ratios=1:5", "early_stopping={patience: null, restore_best: false}"],
            "high_variance",
        ),
    ],
)
def test_a_planted_fault_is_named_and_next_yaml_mends_it(name, settings, verdict):
    run, result = diagnosed(name, *settings)
    assert result.verdict == verdict and result.tested and result.remedies[0].helps
    gained = run.dev.expected_error - dlx.train(result.next_config).dev.expected_error
    assert gained == pytest.approx(result.next.gain, abs=0.06) and gained > 0.02


def test_at_the_noise_floor_nothing_helps_and_the_flipped_labels_are_found():
    run, result = diagnosed("moons?rows=1700&noise=0.1")
    assert result.verdict == "plateau" and result.next is None
    assert load_config(result.next_config) == load_config(run.run / "config.yaml")
    flipped = np.flatnonzero(generated("moons?rows=1700&noise=0.1").y != generated("moons?rows=1700&noise=0").y) + 1
    assert pd.read_csv(result.mislabelled).row.isin(flipped).mean() > 0.9
    assert dlx.diagnose(run, bayes_error=0.1, jobs=1).verdict == "good_fit"


def test_random_labels_are_not_learnt():
    assert diagnosed("moons?rows=1700&noise=0.5")[1].verdict == "not_learning"


def test_a_shifted_dev_set_is_mismatch_and_the_column_is_named():
    dev = generated("moons?rows=600&seed=1").assign(x1=lambda frame: frame.x1 + 0.8)
    run = dlx.train({"data": {"path": generated("moons?rows=900"), "dev_path": dev, "target": "y"}}, SMALL[1:])
    result = dlx.diagnose(run, jobs=1)
    assert [shift.column for shift in result.shifts] == ["x1"] and "cross-validation" not in result.method
    assert run.verdict == "data_mismatch" and "data_mismatch" in (result.verdict, *result.also)


def test_a_diverged_run_is_rescued():
    with pytest.raises(dlx.DivergedError):
        dlx.train(
            "builtin:regression?rows=1700", [*SMALL, "training.optimizer=sgd", "training.learning_rate=50"], out="run"
        )
    assert dlx.diagnose("run", jobs=1).verdict == "undertrained"


def test_quick_needs_no_data_the_test_set_is_never_read_and_changes_are_noticed():
    for name, seed in (("t", 0), ("test", 1)):
        customers(200, seed).to_csv(f"{name}.csv", index=False)
    run = dlx.train({"data": {"path": "t.csv", "test_path": "test.csv", "target": "churned"}})
    Path("test.csv").write_text("spoilt")
    hurried = dlx.diagnose(budget=0.3, jobs=1)
    assert hurried.untried and "cross-validation" in hurried.method
    with pytest.raises(dlx.DataChangedError, match=r"test\.csv"):
        dlx.evaluate(run)
    customers(201).to_csv("t.csv", index=False)
    with pytest.raises(dlx.DataChangedError, match=r"t\.csv"):
        dlx.diagnose(run)
    Path("t.csv").unlink()
    assert dlx.diagnose(run, quick=True).verdict == hurried.verdict


def test_finished_trials_are_reused_and_an_edited_next_yaml_is_kept(monkeypatch):
    run, first = diagnosed("circles?rows=1700", "model.layers=[1]", "training.epochs=5")
    first.next_config.write_text("# mine")
    monkeypatch.setattr(pools, "train_job", None)
    assert dlx.diagnose(run, jobs=1) == first
    assert (run.run / "next-edited-1.yaml").read_text() == "# mine"


def test_curves_say_whether_more_data_is_worth_it():
    hungry = dlx.curve("builtin:digits", sizes=[50, 100, 200], jobs=1)
    errors = [point.dev_error for point in (*hungry.points, *hungry.forecast)]
    assert errors == sorted(errors, reverse=True) and [point.rows for point in hungry.forecast] == [400, 800]
    assert "is worth" in hungry.sentence
    assert (
        "not worth"
        in dlx.curve("builtin:gaussians", overrides=["model.layers=[]", "training.learning_rate=0.03"], jobs=1).sentence
    )
    with pytest.raises(dlx.InputError, match="1,078 training rows"):
        dlx.curve("builtin:digits", sizes=[5000])


def test_a_curve_over_a_setting_marks_the_best():
    result = dlx.curve("builtin:circles", "builtin:moons", over="regularizer.l2=1e3,0.1", repeats=2, jobs=1)
    assert [(curve.name, curve.best) for curve in result.curves] == [("circles", 0.1), ("moons", 0.1)]


def test_a_dense_network_is_named_as_the_limit_on_photographs():
    rng = np.random.default_rng(0)
    images, y = rng.integers(0, 200, (200, 16, 16), dtype=np.uint8), np.arange(200) % 2
    for image, upright in zip(images, y, strict=True):  # a short bar, lying or upright, anywhere
        row, column = rng.integers(12, size=2)
        image[row : row + 1 + 3 * upright, column : column + 4 - 3 * upright] = 255
    result = dlx.diagnose(
        dlx.train(None, ["model.layers=[8]", "training.epochs=5"], data=(images, y)), budget=2, jobs=1
    )
    assert any("convolutional" in finding for finding in result.findings)
