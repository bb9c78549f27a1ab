import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import dlx
from dlx.engine.formulas.activations import ACTIVATIONS
from dlx.store.run import Run
from tests.helpers import customers

pytestmark = pytest.mark.usefixtures("no_plots")
NEW = customers(50, seed=4).replace({"plan": {"Plus": "Gold", "Basic": "BASIC"}})


def onnx_feed():
    feed = {name: NEW[name].astype(str).to_numpy(object) for name in NEW}
    return feed | {
        "age": NEW.age.to_numpy(float),
        "spend": NEW.spend.to_numpy(),
        "joined": feed["joined"].astype("datetime64[s]").astype(float),
    }


def run_onnx(run, feed):
    dlx.export(run, "onnx", "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
    return session.run(None, {entry.name: feed[entry.name] for entry in session.get_inputs()})


@pytest.mark.parametrize(
    "settings",
    [
        {
            "data.target": "churned",
            "data.bins": 5,
            "data.normalize": "robust",
            "model.ensemble": 3,
            "training.class_weight": "balanced",
        },
        {
            "data.target": "region",
            "model.layers": [9] * len(ACTIVATIONS),
            "model.activation": list(ACTIVATIONS),
            "data.max_levels": 2,
        },
        {"data.target": "age", "model.ensemble": 2, "model.layers": []},
    ],
)
def test_onnx_predicts_as_dlx_does(settings):
    run = dlx.train(
        {"data": {"path": customers(400)}}, settings | {"training.epochs": 5, "early_stopping.restore_best": False}
    )
    outputs, model = run_onnx(run, onnx_feed()), dlx.load(run)
    if run.task == "regression":
        np.testing.assert_allclose(outputs[0], model.predict(NEW), rtol=1e-5)
    else:
        assert list(outputs[0]) == list(model.predict(NEW))
        np.testing.assert_allclose(outputs[1], model.predict_proba(NEW), atol=1e-5)


def test_onnx_takes_raw_pixels():
    run, images = dlx.train("builtin:digits", ["training.epochs=3"]), load_digits().images[:20]
    outputs = run_onnx(run, {"pixels": images[..., None].astype(np.float32)})
    np.testing.assert_allclose(outputs[1], dlx.load(run).predict_proba(images), atol=1e-5)


def test_the_numpy_folder_needs_nothing_else(churn_run):
    dlx.export(churn_run, "numpy", "churn_model")
    NEW.to_csv("new.csv", index=False)
    Path("site").mkdir()
    for entry in Path(np.__file__).parent.parent.glob("numpy*"):
        Path("site", entry.name).symlink_to(entry)

    def bare_python(*arguments):
        return subprocess.run(
            [sys.executable, "-S", *arguments],
            env=os.environ | {"PYTHONPATH": "site"},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    Path("out.csv").write_text(bare_python("churn_model/predict.py", "new.csv"))
    model = dlx.load(churn_run)
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 1:], model.predict_proba(NEW), atol=1e-9)
    script = "import csv, churn_model; print(*churn_model.predict(list(csv.DictReader(open('new.csv')))))"
    assert bare_python("-c", script).split() == list(model.predict(NEW))
    with pytest.raises(dlx.InputError, match="--force"):
        dlx.export(churn_run, "numpy", "churn_model")


def test_a_model_of_unlike_networks_is_their_weighted_average_when_saved_and_exported():
    frame, settings = customers(400), {"data.target": "age", "training.epochs": 3}
    run = Run(dlx.train({"data": {"path": frame}}, settings | {"data.max_levels": 1}).run)
    first, first_answers = run.model(), dlx.load(run.path).predict(NEW)
    other = dlx.load(dlx.train({"data": {"path": frame}}, settings | {"data.bins": 4, "model.layers": [5]}))
    run.write_model(replace(first, members=first.members + other.model.members, weights=(0.25, 0.75)))

    average = 0.25 * first_answers + 0.75 * other.predict(NEW)
    np.testing.assert_allclose(dlx.load(run.path).predict(NEW), average, rtol=1e-6)
    np.testing.assert_allclose(run_onnx(run.path, onnx_feed())[0], average, rtol=1e-5)
