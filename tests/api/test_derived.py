"""data.derived and data.missing, against the same columns made by pandas."""

import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

import dlx
from dlx.errors import InputError

pytestmark = pytest.mark.usefixtures("no_plots")

DERIVED = {
    "pace": "km / days",  # before those that it needs
    "km": "distance(lat, lon, to_lat, to_lon)",
    "days": "arrived - `sent on`",
    "route": "pair(depot, van)",
    "crew": "pair(route, shift)",
}
MISSING = {"lat": [0], "load": [-1, 999.9, "refused"], "arrived": ["1900-01-01"], "van": ["unknown"]}
TRAINING = {
    "data.target": "y",
    "data.bins": 4,
    "data.max_levels": 10,
    "data.target_statistics": True,
    "model.embedding": "bins",
    "model.layers": [16],
    "training.epochs": 8,
    "training.learning_rate": 0.02,
    "early_stopping.restore_best": False,
}
SETTINGS = TRAINING | {"data.derived": DERIVED, "data.missing": MISSING, "data.drop": ["sent on", "to_lon", "shift"]}


def deliveries(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform([48, 2], [52, 13], (rows, 2)).round(4), columns=["lat", "lon"])
    frame[["to_lat", "to_lon"]] = (frame.to_numpy() + rng.normal(0, 0.1, (rows, 2))).round(4)
    sent = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    frame["sent on"] = sent.strftime("%Y-%m-%d")
    frame["arrived"] = (sent + pd.to_timedelta(rng.integers(0, 9, rows), "D")).strftime("%Y-%m-%d")
    frame["depot"] = rng.choice([f"depot {number}" for number in range(14)], rows)
    frame["van"] = rng.choice(["big", 'the "small"', "Unknown", ""], rows)
    frame["shift"] = rng.choice(["day", "night"], rows)
    frame["load"] = rng.uniform(1, 50, rows).round(1).astype(str)
    frame["y"] = kilometres(frame) + rng.normal(0, 1, rows)
    frame.loc[::11, "lat"], frame.loc[::13, "arrived"] = 0, "1900-01-01"
    frame.loc[::7, "load"] = np.resize(["-1", "999.9", "Refused"], len(frame.loc[::7]))
    return frame


def kilometres(frame):
    places = (np.radians(frame[names].fillna(0)) for names in (["lat", "lon"], ["to_lat", "to_lon"]))
    return haversine_distances(*places).diagonal() * 6371.0088 + 0 * frame.lat


def by_pandas(frame):
    """What the settings should amount to, with the columns in the same order."""
    made = frame.replace({"lat": {0: np.nan}, "arrived": {"1900-01-01": None}, "van": {"Unknown": ""}})
    made["load"] = pd.to_numeric(made.load, errors="coerce").replace([-1, 999.9], np.nan)
    made["km"] = kilometres(made)
    made["days"] = (pd.to_datetime(made.arrived) - pd.to_datetime(made["sent on"])).dt.days
    made["route"] = made.depot + "/" + made.van
    made["pace"] = (made.km / made.days).replace(np.inf, np.nan)
    made["crew"] = made.route + "/" + made["shift"]
    return made.drop(columns=SETTINGS["data.drop"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("derived")
    deliveries(900).to_csv(folder / "known.csv", index=False)
    deliveries(200, 1).to_csv(folder / "dev.csv", index=False)
    paths = {"data.path": folder / "known.csv", "data.dev_path": folder / "dev.csv", "split.train_dev": 0}
    return dlx.train({}, SETTINGS | paths, out=folder / "run")


@pytest.fixture
def new():
    frame = deliveries(120, 2)
    frame.loc[1, "depot"], frame.loc[2, "van"], frame.loc[3, "van"] = "a new depot", "a new van", "UNKNOWN"
    frame.to_csv("new.csv", index=False)
    return frame


def test_the_model_is_that_of_columns_made_by_hand(trained, new):
    by_pandas(deliveries(900)).to_csv("known.csv", index=False)
    by_pandas(deliveries(200, 1)).to_csv("dev.csv", index=False)
    by_hand = dlx.train({}, TRAINING | {"data.path": "known.csv", "data.dev_path": "dev.csv", "split.train_dev": 0})
    expected = dlx.predict(by_hand.run, by_pandas(new.replace("UNKNOWN", "Unknown"))).prediction
    for source in (new, "new.csv"):
        predicted = dlx.predict(trained.run, source)
        np.testing.assert_allclose(predicted.prediction, expected, atol=0.01)
        assert not any("far outside" in warning for warning in predicted.warnings)
    assert dlx.evaluate(trained.run, "new.csv").score == pytest.approx(np.sqrt(np.mean((expected - new.y) ** 2)), 1e-3)


def test_both_exports_take_the_raw_columns(trained, new):
    import onnxruntime

    expected = dlx.predict(trained.run, new).prediction
    dlx.export(trained.run, "numpy", "exported")
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "new.csv"], text=True)
    np.testing.assert_allclose(pd.read_csv(StringIO(printed)).prediction, expected, atol=1e-3)

    dlx.export(trained.run, "onnx", "model.onnx")
    cells = {name: new[name].to_numpy(object) for name in ("depot", "van", "shift")}
    cells |= {name: new[name].to_numpy("M8[s]").astype(float) for name in ("sent on", "arrived")}
    numbers = ("lat", "lon", "to_lat", "to_lon", "load")
    cells |= {name: pd.to_numeric(new[name], errors="coerce").to_numpy(float) for name in numbers}
    np.testing.assert_allclose(onnxruntime.InferenceSession("model.onnx").run(None, cells)[0], expected, atol=1e-3)


def test_explain_shuffles_the_users_columns(trained):
    dev = deliveries(200, 1)
    found = {column.name: column.importance for column in dlx.explain(trained.run, repeats=1).columns}
    assert found.keys() == set(dev) - {"y"}
    rows = np.random.default_rng(0).permutation(200)  # as explain orders them, and then shuffles them
    dev = dev.iloc[rows].reset_index(drop=True)

    def rmse(frame):
        return np.sqrt(np.mean((dlx.predict(trained.run, frame).prediction - frame.y) ** 2))

    for name in ("to_lon", "lat"):
        assert found[name] == pytest.approx(rmse(dev.assign(**{name: dev[name].to_numpy()[rows]})) - rmse(dev), 1e-3)


def test_refit_and_a_warm_start_keep_the_formulas(trained, new):
    assert np.isfinite(dlx.predict(dlx.refit(trained.run, "new.csv").run, new).prediction).all()
    onward = TRAINING | {"data.path": "new.csv", "model.weights": trained.run, "training.learning_rate": 1e-9}
    for settings in (onward, SETTINGS | onward):
        predicted = dlx.predict(dlx.train({}, settings).run, new).prediction
        assert np.corrcoef(predicted, dlx.predict(trained.run, new).prediction)[0, 1] > 0.9999
    with pytest.raises(InputError, match=r"another data\.derived"):
        dlx.train({}, onward | {"data.derived.other": "lat * 2"})


def test_a_sweep_reads_the_file_once(monkeypatch):
    from dlx.experiment import experiment

    readings, load = [], experiment.load
    monkeypatch.setattr(experiment, "load", lambda *given, **named: readings.append(1) or load(*given, **named))
    space = {"data.derived.new": ["lat * lon", DERIVED["km"]], "data.missing.lat": [[], [0]]}
    frame = deliveries(600)[["lat", "lon", "to_lat", "to_lon", "y"]]
    swept = dlx.sweep({}, space, overrides=TRAINING, data=frame, early_drop=False, jobs=1)
    assert len(readings) == 1 and swept.best.change["data.derived.new"] == DERIVED["km"]


def test_a_large_table_finds_its_stand_ins_in_float32(monkeypatch, new):
    deliveries(600).to_csv("known.csv", index=False)
    settings = SETTINGS | {"data.path": "known.csv", "data.missing.lat": [0.3, 0], "training.epochs": 2}
    exact = dlx.train({}, settings)
    monkeypatch.setattr("dlx.data.loading.matrix._EXACT_CELLS", 100)
    assert dlx.train({}, settings).dev.score == pytest.approx(exact.dev.score, 0.02)


def test_an_estimator_takes_formulas():
    frame = deliveries(600)[["lat", "lon", "to_lat", "to_lon", "y"]].query("lat > 0")
    config = {"data": {"derived": {"km": DERIVED["km"]}}, "training": {"epochs": 30, "learning_rate": 0.02}}
    X, y = frame.drop(columns="y"), frame.y
    assert dlx.Regressor(config=config, recipe=False).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"data.derived.new": "lat - to_lta"}, r"Did you mean 'to_lat'\?\n    lat - to_lta\n {10}\^{6}$"),
        ({"data.derived.new": "other * 2", "data.derived.other": "lat + Y"}, "'y' is the target"),
        ({"data.derived.new": "other", "data.derived.other": "new"}, "circle"),
        ({"data.derived.lon": "lat"}, "called 'lon' already"),
        ({"data.derived.new": "van * 2"}, "'van' is a category"),
        ({"data.derived.new": "arrived + 1"}, "One date less another"),
        ({"data.derived.new": "pair(van, lat)"}, "data.categorical"),
        ({"data.derived.new": "1 + pair(van, depot)"}, "whole formula"),
        ({"data.missing.laod": 0}, "Did you mean 'load'"),
        ({"data.missing.y": 0}, "'y' is the target"),
        ({"data.missing.arrived": -1}, "holds dates"),
    ],
)
def test_settings_that_do_not_suit_the_table(change, problem):
    with pytest.raises(InputError, match=problem):
        dlx.train({}, {"data.target": "y", "data.missing.load": "refused"} | change, data=deliveries(60))


def test_beside_text_and_tags_under_a_split_by_a_dropped_time():
    frame = deliveries(300)[["sent on", "arrived", "depot", "y"]].query("arrived > '2000'")
    rng = np.random.default_rng(0)
    frame["note"] = [" ".join(rng.choice(["late", "fine", "lost", "wet"], 5)) for _ in frame.index]
    frame["extras"] = [";".join(rng.choice(["cold", "heavy", "glass"], 2)) for _ in frame.index]
    frame["by hand"] = (pd.to_datetime(frame.arrived) - pd.to_datetime(frame["sent on"])).dt.days
    settings = TRAINING | {"data.text": "note", "data.tags": "extras", "split.time": "sent on", "data.drop": "sent on"}
    instead = {"data.derived.days": DERIVED["days"], "data.drop": ["sent on", "by hand"]}
    derived = dlx.train({}, settings | instead, data=frame)
    by_hand = dlx.train({}, settings, data=frame)
    expected = dlx.predict(by_hand.run, frame).prediction
    np.testing.assert_allclose(dlx.predict(derived.run, frame).prediction, expected, atol=0.01)
    assert dlx.evaluate(derived.run).score == pytest.approx(dlx.evaluate(by_hand.run).score, 1e-3)
