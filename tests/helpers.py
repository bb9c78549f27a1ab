import json
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import dlx
from dlx.config.loading import load_config
from dlx.data.columns import Column, Inputs
from dlx.data.dataset import Dataset
from dlx.data.loading.datasets import load
from dlx.data.loading.schema import Schema
from dlx.data.splitting.splits import Split
from dlx.engine.cohort import Cohort
from dlx.engine.devices import processor
from dlx.tasks.classification import Classification
from dlx.tasks.regression import Regression
from dlx.training.feeds import Feeds
from dlx.training.fit import fit, untrained_fit

ROOT = Path(__file__).parent.parent
DLX = [sys.executable, "-m", "dlx"]


def cli(*arguments, status=0, **options):
    done = subprocess.run([*DLX, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def read_json(path):
    return json.loads(Path(path).read_text())


def assert_predicts_as_it_did(run, data, answers):
    predicted, expected = dlx.predict(run, data), pd.read_csv(answers)
    if predicted.classes:
        assert list(predicted.prediction) == list(expected.prediction)
        np.testing.assert_allclose(predicted.probabilities, expected.iloc[:, 1:], atol=1e-5)
    else:
        np.testing.assert_allclose(predicted.prediction, expected.prediction, rtol=1e-6)


def screening(rows, seed=0, rare=0.06):
    """A rare class that `marker` mostly finds, and `age` a little."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < rare
    inputs = {
        "marker": rng.standard_normal(rows) + 1.8 * ill,
        "age": rng.normal(50 + 5 * ill, 10),
        "noise": rng.random(rows),
    }
    return pd.DataFrame(inputs).assign(result=np.where(ill, "cancer", "clear"))


def houses(rows, seed=0):
    """Prices whose noise is far larger in one district."""
    rng = np.random.default_rng(seed)
    area, district = rng.uniform(40, 200, rows), rng.choice(["calm", "wild"], rows)
    price = 2000 * area * rng.lognormal(0, np.where(district == "wild", 0.3, 0.05))
    return pd.DataFrame({"area": area, "district": district, "noise": rng.random(rows), "price": price})


def exported_predictions(run, frame):
    """What the NumPy export and the ONNX file each predict."""
    import onnxruntime

    dlx.export(run, "numpy", "exported", force=True)
    frame.to_csv("rows.csv", index=False)
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "rows.csv"], text=True)
    dlx.export(run, "onnx", "exported.onnx", force=True)
    session = onnxruntime.InferenceSession("exported.onnx", providers=["CPUExecutionProvider"])
    cells = {
        own.name: frame[own.name].to_numpy(float if "double" in own.type else object) for own in session.get_inputs()
    }
    return pd.read_csv(StringIO(printed)).prediction.to_numpy(), session.run(None, cells)[0]


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "spend": rng.lognormal(6, 1, rows).round(2),
            "plan": rng.choice(["Basic", "Plus", "Pro-X"], rows),
            "region": rng.choice(["NA", "EU", "APAC"], rows),
            "member": rng.random(rows) < 0.5,
            "joined": (np.datetime64("2020-01-01") + rng.integers(0, 1400, rows)).astype(str),
        }
    )
    risk = (frame.age - 50) / 10 + 2 * (frame.plan == "Basic") - frame.member + rng.normal(0, 0.7, rows)
    frame.loc[rng.random(rows) < 0.05, "spend"] = np.nan
    return frame.assign(churned=np.where(risk > 0, "yes", "no"))


def load_text(text, name="t.csv", **data):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_file(name, **data)


def load_file(path, **data):
    config = load_config({"data": {"path": path, "target": "y", **data}})
    return load(config, Schema()).dataset


def array_problem(rows=40, inputs=4, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, inputs))
    y = np.arange(rows) % classes if classes else x[:, 0] - 2 * x[:, 1] + rng.standard_normal(rows)
    return x, y, classes


def on_arrays(x, y, classes, **settings):
    """A config, data set and split that train on every row, and judge on them too. Settings use __ for the dots."""
    columns = tuple(Column(f"x{i}", "number") for i in range(x.shape[1]))
    dataset = Dataset(Inputs(columns), task_of(classes), x, y, len(y), np.zeros(len(columns)))
    usual = {
        "data.normalize": "none",
        "model.layers": [6, 5],
        "training.dtype": "float64",
        "early_stopping.patience": None,
    }
    config = load_config(
        {"data": {"path": "-"}}, usual | {key.replace("__", "."): value for key, value in settings.items()}
    )
    rows = np.arange(len(y))
    return config, dataset, Split(rows, rows[:0], rows, rows[:0], rows)


def untrained(*problem, **settings):
    config, dataset, split = on_arrays(*problem, **settings)
    return untrained_fit(config, split, Feeds(dataset)).networks.learners[0]


def trained(*problem, **settings):
    return fit(*on_arrays(*problem, **settings)).networks.learners[0]


def backpropagated(member, device=None):
    """A cohort of one, after the forward and backward pass on its first batch."""
    cohort = Cohort([member], device or processor())
    cohort.batches.draw(0)
    cohort.backprops[member.plan.batch_size].run(0)
    return cohort


def image_folder(root, classes=("bar", "dot"), count=20, side=12, seed=0):
    rng = np.random.default_rng(seed)
    for label, name in enumerate(classes):
        (Path(root) / name).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels = rng.integers(0, 80, (side, side, 3), dtype=np.uint8)
            pixels[3 * label : 3 * label + 3, :, label % 3] = 250
            Image.fromarray(pixels).save(Path(root) / name / f"{index}.png")
    return Path(root)


def task_of(classes):
    return Classification("y", tuple(map(str, range(classes)))) if classes else Regression("y")


def last_thetas(fitted):
    return np.array([fitted.networks.theta(index, last=True) for index in range(fitted.size)])
