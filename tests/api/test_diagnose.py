from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.data.readers.builtin import builtin_source
from dlx.diagnosis.budget import Clock
from dlx.diagnosis.contest import fault_mended
from dlx.diagnosis.diagnosis import Diagnosis
from dlx.diagnosis.probing import Probing
from dlx.diagnosis.remedies.probe import Probe, effective
from dlx.report.advice import next_step
from dlx.search import pools
from dlx.search.runner import Trials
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
    assert result.half_data_interval[0] <= result.half_data_loss <= result.half_data_interval[1]
    assert load_config(result.next_config) == load_config(run.run / "config.yaml")
    flipped = np.flatnonzero(generated("moons?rows=1700&noise=0.1").y != generated("moons?rows=1700&noise=0").y) + 1
    assert pd.read_csv(result.mislabelled).row.isin(flipped).mean() > 0.9
    assert dlx.diagnose(run, bayes_error=0.1, jobs=1).verdict == "good_fit"


def test_random_labels_are_not_learnt():
    assert diagnosed("moons?rows=1700&noise=0.5")[1].verdict == "not_learning"


def test_memorising_random_labels_is_not_called_variance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((1700, 20))).add_prefix("x").assign(y=rng.random(1700) < 0.25)
    run = dlx.train(
        {"data": {"path": frame, "target": "y"}}, [*SMALL, "early_stopping={patience: null, restore_best: false}"]
    )
    result = dlx.diagnose(run, jobs=1)
    assert result.next.helps and result.verdict == "not_learning" and "a constant already" in result.sentence


def test_a_linear_model_that_beat_the_run_is_confirmed_whatever_the_screening_says(monkeypatch):
    monkeypatch.setattr(Probing, "_hopeful", lambda self, found: [])
    run, result = diagnosed("gaussians?rows=1400&extra=30", "split.ratios=1:5", "early_stopping.restore_best=false")
    assert run.baselines.linear.error < run.dev.error - 0.02
    assert next(own for own in result.remedies if own.name == "no hidden layer").confirmed


def test_a_run_that_died_on_its_seed_is_mended_though_other_seeds_learn():
    x = np.random.default_rng(0).uniform(1, 2, (2500, 2))
    config = {"data": {"path": {"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1) > 3}, "target": "y"}}
    runs = [dlx.train(config, [*SMALL, "model.layers=[1]", "data.normalize=none", f"seed={seed}"]) for seed in range(8)]
    dead = next(run for run, later in pairwise(runs) if run.verdict == "not_learning" != later.verdict)
    result = dlx.diagnose(dead, jobs=1)
    assert result.verdict in ("high_bias", "undertrained") and dlx.train(result.next_config).dev.error < 0.1


@pytest.mark.parametrize(
    ("loss", "interval", "words", "step"),
    [
        (0.001, (-0.005, 0.01), "unlikely to help", "evaluate"),
        (0.001, (-0.05, 0.05), "could not show", "curve"),
        (0.04, (0.02, 0.06), "worse by 4.0 points (90%: 2.0 to 6.0)", "curve"),
    ],
)
def test_a_plateau_advises_on_more_rows_only_as_far_as_the_interval_allows(loss, interval, words, step):
    found = Diagnosis(
        "classification",
        "error",
        "plateau",
        "",
        [],
        0.01,
        tested=True,
        half_data_loss=loss,
        half_data_interval=interval,
    )
    assert words in found.half_data_sentence and step in next_step(Path("run"), found).command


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


def test_convolution_is_found_for_a_pattern_that_can_lie_anywhere():
    rng = np.random.default_rng(0)
    images, y = rng.integers(0, 200, (500, 12, 12), dtype=np.uint8), np.arange(500) % 2
    for image, upright in zip(images, y, strict=True):  # a short bar, lying or upright
        row, column = rng.integers(8, size=2)
        image[row : row + 1 + 3 * upright, column : column + 4 - 3 * upright] = 255
    result = dlx.diagnose(dlx.train(None, ["model.layers=[8]", "training.epochs=5"], data=(images, y)), jobs=1)
    assert result.next.change["model.conv"] and result.next.helps


@pytest.mark.parametrize(
    ("meant_for", "train_gain", "gap", "fault"),
    [
        ("undertrained", 0.1, 0.0, "undertrained"),
        ("undertrained", -0.1, 0.5, "high_variance"),  # as when it only shortened the training
        ("high_bias", 0.09, 0.0, "high_bias"),
        ("high_bias", 0.0, 0.3, "high_variance"),  # a wider network, at no train error
        ("high_variance", 0.1, 0.3, "high_variance"),  # early stopping had hidden the memorising
        ("high_variance", 0.1, 0.0, "high_bias"),
    ],
)
def test_a_remedy_is_read_by_what_it_did(meant_for, train_gain, gap, fault):
    assert fault_mended(meant_for, 0.1, train_gain, gap) == fault


def test_a_remedy_is_named_for_what_it_changes():
    config = load_config("builtin:moons", ["training.schedule=cosine", "regularizer.l2=1"])
    changes = {
        "fewer epochs (50)": {"training.optimizer": "adam", "training.schedule": "cosine", "training.epochs": 50},
        "wider layers (256-256) and less L2 (0.1)": {"model.layers": [256, 256], "regularizer.l2": 0.1},
    }
    assert [effective(Probe("undertrained", change), config).name for change in changes.values()] == list(changes)


def test_the_figures_agree_with_each_other():
    _, result = diagnosed("circles?rows=1700", "model.layers=[1]")
    for remedy in (result.next, *result.remedies):
        assert remedy.before - remedy.after == pytest.approx(remedy.gain)
        assert remedy.interval[0] <= remedy.gain <= remedy.interval[1] and (remedy.confirmed or not remedy.helps)
    assert all(rung.interval[0] <= rung.score <= rung.interval[1] for rung in result.ladder)
    assert result.verdict == result.next.family and result.next.train_gain > 0
    assert f"{result.next.before:.1%} to {result.next.after:.1%}" in result.sentence


def test_a_training_slower_than_the_budget_is_screened_and_its_gain_is_unconfirmed(monkeypatch):
    run = dlx.train(
        "builtin:circles?rows=20000", ["model.layers=[1]", "training.epochs=20", "early_stopping.patience=null"]
    )
    monkeypatch.setattr(Clock, "left", lambda self, until=1: 0.01)
    result = dlx.diagnose(run, jobs=1)
    assert result.remedies[0].gain > 0.1 and not any(remedy.helps or remedy.confirmed for remedy in result.remedies)
    assert "confirm" in result.sentence and "there was no time" in result.why_untried.values()


def test_a_remedy_that_memory_forbids_says_so(monkeypatch):
    monkeypatch.setattr(Trials, "fits", lambda self, trial: max(trial.config.model.layers, default=0) < 64)
    _, result = diagnosed("moons?rows=1700")
    assert result.why_untried["wider layers (64-64)"] == "it would not fit in memory"
