"""Data on which a careless split, or a column that knows the future, gives a score that new rows will not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

import dlx
from dlx.store.run import Run
from tests.helpers import customers

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = {"model.ensemble": 1, "training.epochs": 30}


def saved(frame, name="t.csv"):
    frame.to_csv(name, index=False)
    return name


def trained(frame, target="churned", name="t.csv", **settings):
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return dlx.train({"data": {"path": saved(frame, name), "target": target}, "training": {"epochs": 5}}, changes)


def test_near_copies_of_a_picture_stay_together():
    rng = np.random.default_rng(0)
    for number in range(80):
        (folder := Path("pictures", "xy"[number % 2])).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(rng.integers(256, size=(5, 5, 3), dtype=np.uint8)).resize((80, 80))
        picture.save(folder / f"{number}-a.png")
        picture.resize((50, 50)).save(folder / f"{number}-b.jpg", quality=60)
        picture.point(lambda value: 0.8 * value).save(folder / f"{number}-c.webp")
    split = Run(dlx.train({"data": {"path": "pictures"}}, ["training.epochs=1"]).run).split()
    assert list(split.units) == list(np.arange(240) // 3 * 3) and len(split.test) == 48


def test_a_column_filled_for_one_class_is_flagged():
    frame, rng = customers(600), np.random.default_rng(0)
    filled = (frame.churned == "yes") ^ (rng.random(600) < 0.08)
    written = dlx.init(saved(frame.assign(offer=np.where(filled, rng.choice(list("pqrs"), 600), ""))), "churned")
    assert [column.name for column in written.columns if "empty" in column.note] == ["offer"]
    assert "'offer'" in dlx.train(written, QUICK).diagnosis.findings[0]


def test_a_dev_set_of_one_group_is_scored_at_the_kept_network():
    result = trained(customers(1000).assign(site=np.arange(1000) // 200), split__group="site", training__epochs=40)
    assert result.dev.expected_error == pytest.approx(result.dev.error, abs=0.04)
    assert "only one group" in result.warnings[0]


def test_a_warm_start_trains_on_what_it_trained_on_though_rows_repeat_naturally():
    frame = customers(900)[["plan", "region", "member", "churned"]]
    first = trained(frame[:400])
    grown = trained(pd.concat([frame[400:], frame[:400]]), name="more.csv", model__weights=first.run)
    assert set(Run(first.run).split().train + 500) <= set(Run(grown.run).split().train) and grown.dev.rows > 80


def test_compare_pairs_the_dev_rows_that_runs_share():
    frame = customers(1000)
    weak = trained(frame, data__drop=["age"])
    strong = trained(frame[20:].sort_values("spend"), name="edited.csv", training__learning_rate=0.01)
    result = dlx.compare(weak, strong)
    assert 185 < result.runs[1].shared_dev_rows < 200 and not result.runs[1].same_dev_rows
    assert result.runs[1].interval[0] > 0 and "that they share" in result.sentences[0]


def test_a_run_keeps_no_dropped_column_and_a_model_no_level_seen_once():
    frame = customers(200).assign(email=[f"user{n}@example.org" for n in range(200)], secret=np.arange(200) + 0.5)
    run = dlx.train({"data": {"path": frame, "target": "churned", "drop": ["secret"]}}, ["training.epochs=2"])
    dlx.export(run, "onnx", "m.onnx")
    assert all(b"example.org" not in path.read_bytes() for path in (run.run / "model.npz", Path("m.onnx")))
    assert pa.ipc.open_file(run.run / "snapshot/data.arrow").schema.names == list(frame.columns.drop("secret"))
    assert dlx.evaluate(run).rows == 40 and dlx.train(run.run / "config.yaml").dev == run.dev
    whole = dlx.train({"data": {"path": frame, "target": "churned"}}, ["training.epochs=2"])
    assert dlx.compare(whole, run).runs[1].shared_dev_rows == 40
