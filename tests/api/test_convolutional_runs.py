"""Whole runs with convolution and batch norm, and the examples that show them."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import dlx
from dlx.exporters.onnx_file import write_onnx
from dlx.store.run import Run
from tests.api.test_export import onnxruntime, run_onnx
from tests.helpers import read_json
from tests.store.test_run_directory import EAGER, outcome, start
from tests.test_docs import example

pytestmark = pytest.mark.usefixtures("no_plots")
IMAGES = load_digits().images[:40, :, :, None].astype(np.float32)
SETTINGS = [
    "model.conv=[[16],[16,16]]",
    "model.layers=[12]",
    "model.batch_norm=true",
    "regularizer.keep_prob=0.9",
    "training.learning_rate=0.01",
    "early_stopping.patience=null",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = [*SETTINGS, "training.epochs=8", "model.ensemble=2"]
    return dlx.train("builtin:digits", settings, out=tmp_path_factory.mktemp("conv") / "run")


def test_the_saved_model_is_folded_and_scores_as_training_did(run):
    with np.load(run.run / "model.npz") as saved:
        assert saved["W2"].shape == (2, 3, 3, 16, 16) and not any(name.startswith("gamma") for name in saved)
    assert run.dev.error < 0.1 and dlx.evaluate(run).error < 0.1
    inspection = read_json(run.run / "inspection.json")
    assert [layer["units"] for layer in inspection["health"]] == [16, 16, 16, 12, 10]
    assert len(inspection["zero_weights"]) == 5 and not any("layer" in own for own in inspection["findings"])


def test_onnx(run):
    probabilities = run_onnx(run, {"pixels": IMAGES})[1]
    np.testing.assert_allclose(probabilities, dlx.load(run).predict_proba(IMAGES), atol=1e-5)


def test_onnx_of_batch_norm_that_could_not_be_folded(run):
    model = Run(run.run).model()
    network = model.members[0]
    first, *others = network.layout.layers
    layout = replace(network.layout, layers=(replace(first, normalised=True), *others))
    theta = np.zeros(layout.size, np.float32)
    given = network.arrays() | {"gamma1": np.linspace(-1, 1, 16), "mean1": 0.3, "variance1": 2}
    for name, tensor in layout.tensors(theta).items():
        tensor[...] = given[name]
    model = replace(model, members=(replace(network, layout=layout, theta=theta),), weights=(1.0,))
    write_onnx(model, Path("m.onnx"), force=False)
    probabilities = onnxruntime.InferenceSession("m.onnx").run(None, {"pixels": IMAGES})[1]
    np.testing.assert_allclose(probabilities, model.task.probabilities(model.logits(IMAGES)), atol=1e-4)


def test_the_numpy_folder(run):
    dlx.export(run, "numpy", "digits_model")
    np.save("images.npy", IMAGES)
    script = "import sys, numpy as np, digits_model as m; np.save('out.npy', m.predict_proba(np.load('images.npy')))"
    script += "; assert not {'numba', 'dlx'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": "."}, check=True)
    np.testing.assert_allclose(np.load("out.npy"), dlx.load(run).predict_proba(IMAGES), atol=1e-6)


def test_a_warm_start_goes_on_from_the_saved_model(run):
    changes = [f"model.weights={run.run}", "model.ensemble=2", "training.epochs=1", "training.learning_rate=1e-5"]
    warm = dlx.train("builtin:digits", [*SETTINGS, *changes, "early_stopping.restore_best=false"])
    assert warm.dev.loss == pytest.approx(run.dev.loss, rel=0.2)
    with pytest.raises(dlx.InputError, match="W1"):
        dlx.train("builtin:digits", [*SETTINGS, *changes, "model.conv=[[8],[16,16]]"])


def test_a_killed_run_resumes_to_the_same_bits():
    settings = [*SETTINGS, "training.epochs=30", "training.batch_size=32"]
    unbroken = dlx.train("builtin:digits", settings).run
    process = start([*EAGER, "train", "builtin:digits", *settings, "--out", "run"], Path("run/checkpoint.npz").exists)
    process.kill()
    process.communicate()
    assert read_json("run/run.json")["status"] == "running"
    assert outcome(dlx.resume("run").run) == outcome(unbroken)


def test_batch_norm_cures_the_deep_network():
    ailing, cured = example("vanishing"), example("batch_norm")
    assert "model.batch_norm=true" in ailing.diagnosis.findings[0] and ailing.dev.error > 0.3
    assert cured.dev.error < 0.12 and not any("gradients" in finding for finding in cured.diagnosis.findings)


def test_a_convolutional_network_beats_a_dense_one():
    dense = example("convolution", "model.conv=[]", "model.layers=[64,64]")
    assert example("convolution").dev.error < dense.dev.error - 0.01
