from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.diagnosis.remedies import derived
from dlx.diagnosis.remedies.probe import Situation, effective
from dlx.experiment.experiment import prepare_in_memory
from tests.helpers import read_json

ROWS = 1500


def columns(rng, rows=ROWS):
    """The places' names say nothing, and their longitudes come first."""
    frame = pd.DataFrame(rng.uniform([2, 48], [13, 54], (rows, 2)), columns=["a", "b"])
    frame[["c", "d"]] = frame.to_numpy() + rng.normal(0, 0.05, (rows, 2))
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, rows), "D")
    return frame.round(5).assign(
        start=start,
        end=start + pd.to_timedelta(rng.integers(0, 30, rows), "D"),
        debt=rng.lognormal(8, 1, rows).round(),
        **{"yearly pay": rng.lognormal(7, 1, rows).round()},
        shop=rng.choice(list("abcdefgh"), rows),
        item=rng.choice(list("stuvwxyz"), rows),
    )


def km(frame):
    return 111.2 * np.hypot(frame.b - frame.d, np.cos(np.radians(frame.b)) * (frame.a - frame.c))


def situation_of(frame, **data):
    """Of a model that has learnt nothing."""
    experiment = prepare_in_memory(load_config({"data": {"path": "-", "target": "y", **data}}), frame)
    y, rows = experiment.dataset.y, np.union1d(experiment.split.train, experiment.split.dev)
    constant = np.bincount(y) / len(y) if experiment.dataset.task.classes else [y.mean()]
    return Situation(experiment, experiment.config, 1, False, held_out=(rows, np.tile(constant, (len(rows), 1))))


def changes(situation):
    found = [effective(probe, situation.config).change for probe in derived.probes(situation)]
    for change in found:
        situation.experiment.check(situation.config.changed(change))
    return found


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (km, {"km": "distance(b, a, d, c)"}),
        (lambda f: (f.end - f.start).dt.days, {"days_from_start_to_end": "end - start"}),
        (lambda f: np.abs(np.log(f.debt / f["yearly pay"]) - 1), {"debt_per_yearly_pay": "debt / `yearly pay`"}),
        (lambda f: (f.shop.map(ord) + f.item.map(ord)) % 2, {"shop_with_item": "pair(shop, item)"}),
    ],
)
def test_what_the_target_was_made_from_comes_first(signal, expected, classes):
    frame = columns(rng := np.random.default_rng(0))
    y = signal(frame) / signal(frame).std() + rng.normal(0, 0.5, ROWS)
    frame["y"] = pd.qcut(y, classes, labels=False) if classes else y
    assert changes(situation_of(frame))[0] == {"data.derived": expected}


def test_noise_and_columns_that_act_alone_give_no_lead():
    alarms = 0
    for seed in range(10):
        frame = columns(rng := np.random.default_rng(seed), 600)
        alone = np.log(frame.debt) + np.sin(frame.a) + (frame.shop == "a")
        alarms += sum(bool(changes(situation_of(frame.assign(y=rng.normal(y, 1, 600))))) for y in (0, alone))
    assert alarms <= 1


def test_rows_count_by_their_weights():
    frame = columns(rng := np.random.default_rng(0)).assign(w=np.resize([1, 1e-4], ROWS))
    frame["y"] = rng.normal(np.where(frame.w < 1, km(frame), km(frame).mean()), 2)
    assert changes(situation_of(frame, drop="w")) and not changes(situation_of(frame, weight="w"))


def test_a_wide_table_still_shows_a_product():
    frame = pd.DataFrame((rng := np.random.default_rng(0)).normal(size=(ROWS, 150))).add_prefix("x")
    frame["y"] = rng.normal(frame.x77 * frame.x140, 1)
    assert changes(situation_of(frame)) == [{"data.derived": {"x77_times_x140": "x77 * x140"}}]


def test_leads_come_singly_and_together_and_keep_what_the_config_has():
    frame = columns(rng := np.random.default_rng(0))
    frame["y"] = rng.normal(km(frame) + 0.3 * (frame.end - frame.start).dt.days, 1)
    frame.loc[::12, ["a", "b"]] = 0
    frame.loc[1::30, "d"] *= -1
    situation = situation_of(frame, derived={"km": "debt * 2"}, missing={"debt": [1]})
    first, second, together = changes(situation)[:3]
    assert first["data.derived"] == {"km": "debt * 2", "km_2": "distance(b, a, abs(d), c)"}
    assert first["data.missing"] == {"debt": [1], "a": [0], "b": [0]} and "data.missing" not in second
    assert together["data.derived"] == first["data.derived"] | second["data.derived"]
    assert changes(replace(situation, held_out=None)) == [{"data.missing": first["data.missing"]}]


def test_diagnose_rescues_a_run_that_is_not_learning(no_plots, monkeypatch):
    monkeypatch.setattr("dlx.diagnosis.remedies._KINDS", [derived])
    monkeypatch.setattr("dlx.diagnosis.probing.fresh_starts", lambda situation: [])
    frame = columns(rng := np.random.default_rng(0))[["a", "b", "c", "d"]]
    frame["y"] = rng.normal(km(frame), 1)
    frame.loc[::12, ["a", "b"]] = 0
    settings = {"data.target": "y", "model.layers": [16], "training.epochs": 15, "training.learning_rate": 0.01}
    trained = dlx.train({}, settings, data=frame.rename(columns={"a": "<i>a"}))
    diagnosed = dlx.diagnose(trained.run, jobs=1)
    assert trained.verdict == "not_learning" and "look like two places" in diagnosed.reason
    (fault,) = read_json(trained.run / "diagnosis.json")["data_faults"]
    assert fault.keys() == {"columns", "rows", "sentence"} and set(fault["columns"]) == {"<i>a", "b"}
    assert dlx.train(diagnosed.next_config).dev.score < trained.dev.score / 2
