"""A row gets one answer, by every route and whatever its neighbours are."""

import importlib
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import dlx

pytestmark = pytest.mark.usefixtures("no_plots")
RNG = np.random.default_rng(0)
X, Z = RNG.uniform(100, 9000, 300), RNG.uniform(0, 9, 300)


def trained(frame, **saving):
    frame.to_csv("t.csv", index=False, **saving)
    return dlx.train({"data": {"path": "t.csv", "target": "y"}, "training": {"epochs": 60, "learning_rate": 0.01}})


def by_every_route(run, text):
    """The predictions for a comma-separated file, once the export has proved to agree."""
    Path("new.csv").write_text(text)
    dlx.export(run, "numpy", "exported", force=True)
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "new.csv"], text=True)
    own = dlx.predict(run, "new.csv").prediction
    np.testing.assert_allclose(pd.read_csv(StringIO(printed)).prediction, own, rtol=1e-5)
    return own


def test_an_empty_row_between_others_gets_a_prediction():
    run = trained(pd.DataFrame({"x": X, "z": Z, "y": X + Z}))
    answers = by_every_route(run, "x,z\n8000,1\n,\n\n200,2\n,\n\n,\n")
    assert len(answers) == 3 and answers[0] > answers[1] > answers[2]
    pd.DataFrame({"x": [8000, None, 200], "z": [1, None, 2]}).to_excel("new.xlsx", index=False)
    np.testing.assert_allclose(dlx.predict(run, "new.xlsx").prediction, answers, rtol=1e-6)
    assert len(by_every_route(trained(pd.DataFrame({"x": X, "y": X})), "x\n5\n\n7\n\n")) == 4


def test_a_mark_that_could_be_either_is_read_as_in_training():
    spelt = [f"{value:_.2f}".replace(".", ",").replace("_", ".") for value in X]
    run = trained(pd.DataFrame({"x": spelt, "z": Z.round(2), "y": 2 * X.round()}), sep=";", decimal=",")
    model = dlx.load(run)
    (wanted,) = model.predict({"x": [5000.0], "z": [2.0]})
    assert wanted == pytest.approx(10_000, rel=0.05)
    assert by_every_route(run, "x,z\n5.000,2\n")[0] == pytest.approx(wanted)
    assert by_every_route(run, 'x,z\n5.000,2\n"1,5",3\n')[0] == pytest.approx(wanted)
    assert model.predict(pd.DataFrame({"x": ["5.000"], "z": [2]}))[0] == pytest.approx(wanted)


def test_codes_amounts_durations_and_constants(monkeypatch):
    code, wait = RNG.choice(["02134", "10001", "00501"], 300), pd.to_timedelta(RNG.integers(10**5, size=300), unit="s")
    y = 3000 * (code == "02134") + X + wait.total_seconds() / 30
    run = trained(pd.DataFrame({"zip": code, "price": X.round(), "wait": wait, "fixed": 7, "land": "NL", "y": y}))
    rows = 'zip,price,wait,fixed,land\n02134,4473,0 days 02:00:00,7,NL\n2134,"$4,473",02:00:00,900,BE\n'
    first, second = by_every_route(run, rows)
    assert first == second == pytest.approx(3000 + 4473 + 240, rel=0.1)

    monkeypatch.syspath_prepend(".")
    frame = pd.DataFrame({"zip": ["2134", None], "price": 4473, "fixed": 7, "land": "NL"}).convert_dtypes()
    for unit in ("s", "us", "ns"):
        frame["wait"] = pd.to_timedelta([2, 2], unit="h").as_unit(unit)
        answers = [model.predict(frame) for model in (dlx.load(run), importlib.import_module("exported"))]
        np.testing.assert_allclose(*answers, rtol=1e-6)
        assert answers[0][0] == pytest.approx(first)


def test_empty_and_far_out_columns_are_named():
    run = trained(pd.DataFrame({"x": X, "z": Z, "kind": RNG.choice(["a", "b"], 300), "y": X + Z}))
    empty, far = dlx.predict(run, {"x": X * 1000, "z": [None] * 300, "kind": [""] * 300}).warnings[:2]
    assert empty.endswith("kind, z.") and "far outside" in far and "x (300)" in far
    assert dlx.predict(run, {"x": X * 1.2, "z": Z, "kind": ["a"] * 300}).warnings == []


def test_inits_config_predicts_no_negative_price_and_nothing_is_clamped_without_it():
    frame = pd.DataFrame({"x": X, "z": Z, "y": np.exp(X / 1000 + RNG.normal(size=300))})
    written, quick = dlx.init(frame, "y"), {"model.layers": [], "model.ensemble": 1, "data.bins": 0}
    run = dlx.train(written, quick)
    assert (
        "min_prediction: 0" in written.config.read_text() and by_every_route(run, frame.to_csv(index=False)).min() == 0
    )
    dlx.export(run, "onnx", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
    assert session.run(None, {"x": X, "z": Z})[0].min() == 0
    assert dlx.load(dlx.train(written, quick | {"model.min_prediction": None})).predict(frame).min() < 0


def test_a_model_of_a_file_with_no_header_takes_rows_with_or_without_the_target():
    frame = pd.DataFrame({"x": X, "y": X + Z, "z": Z})
    for name, own in (("t.csv", frame), ("new.csv", frame[["x", "z"]])):
        own.to_csv(name, index=False, header=False)
    run = dlx.train({"data": {"path": "t.csv", "target": "x2", "header": False}, "training": {"epochs": 3}})
    with_target, without = (dlx.predict(run, name).prediction for name in ("t.csv", "new.csv"))
    assert len(without) == 300 and list(with_target) == list(without)
