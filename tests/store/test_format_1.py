"""Runs that the first release wrote. Never rewrite them: they stand for those that users have kept."""

import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare, reopen
from dlx.store.migrations import FORMAT
from dlx.store.run import Run
from tests.helpers import ROOT, assert_predicts_as_it_did, read_json

KINDS = [("images", "pixels.npz"), ("ensemble", "customers.csv")]


@pytest.fixture(autouse=True)
def kept_runs(own_folder):
    shutil.copytree(ROOT / "tests/store/format_1_kinds", ".", dirs_exist_ok=True)


def test_a_format_1_run_opens_whole():
    folder = Path(shutil.copytree(ROOT / "tests/store/format_1", "kept"))
    run, expected = folder / "run", pd.read_csv(folder / "predictions.csv")
    predicted = dlx.predict(run, folder / "run/customers.csv")
    assert list(predicted.prediction) == list(expected.prediction)
    np.testing.assert_allclose(predicted.probabilities, expected.iloc[:, 1:], atol=1e-5)
    assert dlx.diagnose(run, quick=True).verdict == read_json(run / "diagnosis.json")["verdict"]
    assert dlx.evaluate(run).error == read_json(run / "run.json")["test_looks"][0]["error"]
    assert dlx.compare(run, dlx.train(run / "config.yaml")).runs[1].same_dev_rows
    assert dlx.curve(run, sizes=[20, 40], repeats=1).points and dlx.export(run, "onnx", "m.onnx").classes == [
        "no",
        "yes",
    ]


@pytest.mark.parametrize(("run", "data"), KINDS)
def test_other_kinds_predict_evaluate_compare_and_diagnose(run, data):
    before = {path: path.read_bytes() for path in Path(run).glob("*.npz")}
    assert_predicts_as_it_did(run, data, f"{run}.csv")
    assert dlx.evaluate(run).rows == len(Run(Path(run)).split().test)

    again = dlx.train(Path(run, "config.yaml"), ["seed=1"])
    old_error = read_json(f"{run}/metrics.json")["dev"]["expected_error"]
    assert dlx.compare(run, again).runs[1].gain == pytest.approx(old_error - again.dev.expected_error, abs=1e-5)
    diagnosed = dlx.diagnose(run, budget=20, jobs=1)
    assert (
        diagnosed.remedies and Run(dlx.train(diagnosed.next_config).run).split().digest == Run(Path(run)).split().digest
    )
    assert dlx.train(Path(run, "config.yaml"), {"model.weights": run}).dev.rows == again.dev.rows
    assert all(path.read_bytes() == content for path, content in before.items())


def test_both_exports_give_the_old_predictions():
    dlx.export("ensemble", "numpy", "model")
    printed = subprocess.check_output([sys.executable, "model/predict.py", "customers.csv"], text=True)
    np.testing.assert_allclose(pd.read_csv(StringIO(printed)), pd.read_csv("ensemble.csv"), rtol=1e-6)

    dlx.export("images", "onnx", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
    _, probabilities = session.run(None, {"pixels": np.load("pixels.npz")["X"].astype(np.float32)})
    np.testing.assert_allclose(probabilities, pd.read_csv("images.csv").iloc[:, 1:], atol=1e-5)


def test_an_interrupted_run_ends_where_the_first_release_would_have():
    first_lines = pd.read_csv("interrupted/history.csv")
    assert dlx.resume("interrupted").epochs == 12 and read_json("interrupted/run.json")["format"] == FORMAT
    assert pd.read_csv("interrupted/history.csv").head(len(first_lines)).equals(first_lines)
    assert_predicts_as_it_did("interrupted", "customers.csv", "unbroken.csv")


def test_an_interrupted_sweep_finishes():
    swept = dlx.resume("sweep")
    assert [entry.status for entry in swept.trials] == ["finished"] * 3
    assert dlx.train(swept.best_config).dev.expected_error == swept.best.dev_error


def test_the_configs_of_an_old_run_keep_its_split_and_a_copy_needs_split_like():
    kept = Run(Path("ensemble")).split().digest
    settings = load_config("ensemble/config.yaml")
    assert Run(dlx.train("ensemble/config.yaml").run).split().digest == kept
    assert Run(dlx.train(settings).run).split().digest != kept
    assert Run(dlx.train(settings, ["split.like=ensemble"]).run).split().digest == kept

    pd.read_csv("customers.csv")[::-1].to_csv("reversed.csv", index=False)
    turned = Run(dlx.train(settings, ["split.like=ensemble", "data.path=reversed.csv"]).run).split()
    assert sorted(149 - turned.test) == list(Run(Path("ensemble")).split().test)


def test_a_curve_with_overrides_keeps_an_old_runs_split():
    drawn = dlx.curve("ensemble", overrides=["training.epochs=1"], sizes=[0.5, 1], repeats=1, jobs=1)
    assert Run(drawn.run).split().digest == Run(Path("ensemble")).split().digest


def test_an_old_run_reads_its_data_as_it_did():
    assert_predicts_as_it_did("readings", "readings.csv", "readings-predictions.csv")
    old = reopen(Run(Path("readings"))).dataset
    assert [column.kind for column in old.inputs.columns] == ["category"] * 3 + ["date", "number"]
    assert len(old.inputs.columns[0].levels) == 1 and len(old.y) == 61
    assert dlx.evaluate("readings").error == pytest.approx(read_json("readings/run.json")["test_looks"][0]["error"])

    new = prepare(load_config("readings/config.yaml")).dataset
    assert [column.kind for column in new.inputs.columns] == ["category", "number", "date", "date", "number"]
    assert len(new.inputs.columns[0].levels) == 2 and len(new.y) == 60
