from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression

import dlx
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.model.arrays import to_arrays
from dlx.store.run import Run
from dlx.training.fit import fit
from tests.helpers import cli, customers, image_folder, read_json

pytestmark = pytest.mark.usefixtures("no_plots")
SHORT = {"data.target": "churned", "training.epochs": 8}


def on_table(frame, name="t.csv", **settings):
    frame.to_csv(name, index=False)
    return dlx.train(
        {"data": {"path": name}}, SHORT | {key.replace("__", "."): value for key, value in settings.items()}
    )


def arrays(result):
    with np.load(result.run / "model.npz") as model:
        return {name: values.tobytes() for name, values in model.items() if name != "description"}


def test_the_published_initialisation_result_through_the_cli():
    for name, rows, seed in (("train", 300, 1), ("dev", 100, 2)):
        x, y = make_circles(rows, noise=0.05, random_state=seed)
        np.savez(name, X=x, y=y)
    rng, weights = np.random.RandomState(3), {}
    for layer, (fan_in, fan_out) in enumerate(pairwise([2, 10, 5, 1]), 1):
        weights |= {f"W{layer}": rng.randn(fan_out, fan_in).T * np.sqrt(2 / fan_in), f"b{layer}": np.zeros(fan_out)}
    np.savez("start", **weights)
    Path("c.yaml").write_text(
        "data: {path: train.npz, dev_path: dev.npz, normalize: none}\nsplit: {train_dev: 0}\n"
        "model: {layers: [10, 5], weights: start.npz}\nearly_stopping: {patience: null, restore_best: false}\n"
        "training: {optimizer: sgd, learning_rate: 0.01, epochs: 15000, batch_size: full,"
        " dtype: float64, eval_every: 1000}\n"
    )
    cli("train", "c.yaml", "--out", "run")
    cost, metrics = pd.read_csv("run/history.csv", index_col="epoch").cost, read_json("run/metrics.json")
    assert list(cost[[0, 1000, 14000]]) == pytest.approx([0.8830537463, 0.6879825920, 0.0735789596], abs=1e-9)
    assert (1 - metrics["train"]["error"], 1 - metrics["dev"]["error"]) == pytest.approx((0.9933, 0.96), abs=5e-5)


def test_the_saved_config_repeats_the_run_and_another_seed_does_not():
    first = on_table(customers(200), regularizer__keep_prob=0.8)
    again, other = dlx.train(first.run / "config.yaml"), dlx.train(first.run / "config.yaml", ["seed=1"])
    assert arrays(first) == arrays(again) != arrays(other)
    assert [run.run.name for run in (first, again, other)] == ["t-001", "t-002", "t-003"]
    assert read_json(first.run / "run.json")["test_looks"] == [] and "test" not in read_json(first.run / "metrics.json")


@pytest.mark.parametrize("target", ["churned", "age"])
def test_dev_and_test_rows_change_nothing_that_is_fitted_on_train(target):
    settings = {"data.target": target, "data.bins": 4, "early_stopping": {"patience": None, "restore_best": False}}
    (frame := customers(300)).to_csv("t.csv", index=False)
    first = prepare(config := load_config({"data": {"path": "t.csv"}}, SHORT | settings))
    held = np.concatenate([first.split.dev, first.split.test])
    frame.loc[held, ["age", "spend", "plan", "joined"]] = [
        [900 + i, np.nan, "New", "1999-01-01"] for i in range(len(held))
    ]
    frame.to_csv("t.csv", index=False)
    before, after = (to_arrays(fit(config, own.dataset, first.split).model()) for own in (first, prepare(config)))
    assert all(np.array_equal(before[name], after[name]) for name in before.keys() - {"description"})


def test_train_and_dev_are_measured_alike():
    root = image_folder("pets")
    regularizer = {"keep_prob": 0.6, "l2": 2, "augment": {"rotate": 20, "noise": 0.3}}
    result = dlx.train(
        {"data": {"path": root, "dev_path": root}, "split": {"train_dev": 0}, "regularizer": regularizer},
        ["training.epochs=3"],
    )
    history = pd.read_csv(result.run / "history.csv")
    assert (result.train.loss, result.train.error) == pytest.approx((result.dev.loss, result.dev.error))
    np.testing.assert_allclose(history.train_loss, history.dev_loss, rtol=1e-6)
    assert (history.cost > history.train_loss).all() and "share rows: 40 of 40" in result.warnings[0]


def test_figures_describe_the_saved_model_and_an_ensembles_average():
    result = on_table(
        frame := customers(400),
        model={"ensemble": 3, "input_scaling": 20},
        early_stopping={"patience": None, "restore_best": False},
    )
    dev = frame.iloc[Run(result.run).split().dev]
    assert np.mean(dlx.load(result).predict(dev) != dev.churned) == result.dev.error
    assert pd.read_csv(result.run / "history.csv").dev_loss.iloc[-1] == pytest.approx(result.dev.loss, rel=1e-5)


def test_an_ensemble_in_threads_equals_one_in_a_single_cohort(monkeypatch):
    settings = ["model={layers: [128, 128], ensemble: 3}", "training.learning_rate=0.01", "early_stopping.patience=2"]
    threaded = dlx.train("builtin:digits", settings)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    single = dlx.train("builtin:digits", settings)
    assert read_json(threaded.run / "run.json")["threads"] == 1 and arrays(threaded) == arrays(single)
    assert [epoch.figures for epoch in Run(threaded.run).history()] == [
        epoch.figures for epoch in Run(single.run).history()
    ]


def test_expected_error_is_not_flattered_by_choosing_the_epoch():
    settings = [
        "data.path=builtin:moons?noise=0.5&rows=300",
        "early_stopping={monitor: error, patience: null}",
        "training.epochs=30",
    ]
    results = [
        dlx.train({}, [*settings, f"seed={seed}", f"split.seed={seed}", "training.learning_rate=0.03"])
        for seed in range(12)
    ]
    assert np.mean([r.dev.error for r in results]) < 0.45 < np.mean([r.dev.expected_error for r in results])


def test_the_linear_baseline_is_about_logistic_regression():
    result, (x, y) = dlx.train("builtin:digits", ["training.epochs=1"]), load_digits(return_X_y=True)
    split, x = Run(result.run).split(), (x - x.mean()) / x.std()
    reference = 1 - LogisticRegression(max_iter=1000).fit(x[split.train], y[split.train]).score(
        x[split.dev], y[split.dev]
    )
    assert result.baselines.linear.error == pytest.approx(reference, abs=0.012)


def test_a_diverged_run_stops_at_once_and_names_the_cause():
    with pytest.raises(dlx.DivergedError, match="learning rate"):
        dlx.train("builtin:regression", ["training.optimizer=sgd", "training.learning_rate=50"], out="run")
    assert read_json("run/run.json")["status"] == "diverged" and read_json("run/metrics.json")["epochs"] == 1


def test_weights_that_turn_to_nan_are_divergence_too():
    with pytest.raises(dlx.DivergedError):
        dlx.train("builtin:digits", ["training.optimizer=sgd", "training.learning_rate=1e30"])


def test_starting_from_a_run_keeps_its_preprocessing_and_its_training_rows():
    first = on_table(frame := customers(300))
    trained = set(Run(first.run).split().train)
    same = on_table(frame, model__weights=first.run, split__seed=5)
    assert pd.read_csv(same.run / "history.csv").dev_loss[0] == pytest.approx(first.dev.loss, rel=1e-5)
    grown = on_table(pd.concat([customers(200, 1), frame]), "more.csv", model__weights=first.run)
    assert {row + 200 for row in trained} <= set(Run(grown.run).split().train)
    assert arrays(grown)["numbers.center"] == arrays(first)["numbers.center"]


def test_supplied_parts_are_checked_for_shifts():
    customers(300, 1).to_csv("dev.csv", index=False)
    customers(300, 2).assign(age=lambda frame: frame.age + 40).to_csv("test.csv", index=False)
    assert on_table(customers(300), data__dev_path="dev.csv").warnings == []
    (warning,) = on_table(customers(300), data__dev_path="dev.csv", data__test_path="test.csv").warnings
    assert "dev and test differ in distribution (age)" in warning


def test_a_low_error_from_the_majority_class_is_called_out():
    frame = customers(1000).assign(churned=np.where(np.random.default_rng(5).random(1000) < 0.04, "yes", "no"))
    assert any("majority class" in finding for finding in on_table(frame).diagnosis.findings)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_data_frames_train_as_their_file_does_and_silently(convert, capsys):
    result = dlx.train({"data": {"path": convert(frame := customers(200))}}, SHORT)
    assert arrays(result) == arrays(on_table(frame))
    assert dlx.evaluate(result).rows == 40
    assert capsys.readouterr() == ("", "")


def test_arrays_train_and_keep_their_label_type():
    x, y = load_digits(return_X_y=True)
    predicted = dlx.load(dlx.train(data=(x, y + 10))).predict(x)
    assert predicted.dtype.kind == "i" and np.mean(predicted == y + 10) > 0.95


def test_nothing_of_the_users_is_overwritten():
    first = on_table(customers(100))
    (first.run / "notes.txt").write_text("mine")
    with pytest.raises(dlx.InputError, match="--force"):
        dlx.train(first.run / "config.yaml", out=first.run)
    with pytest.raises(dlx.InputError, match="no column"):
        dlx.train(first.run / "config.yaml", ["data.target=nope"], out=first.run, force=True)
    with pytest.raises(dlx.InputError, match="which this run reads"):
        dlx.train(first.run / "config.yaml", {"model.weights": first.run}, out=first.run, force=True)
    before = arrays(first)
    assert arrays(dlx.train(first.run / "config.yaml", ["seed=4"], out=first.run, force=True)) != before
    assert (first.run / "notes.txt").read_text() == "mine"
