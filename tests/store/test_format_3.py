"""Runs that 0.3.0 wrote. Never rewrite them: they stand for those that users have kept."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.data.loading.datasets import load
from dlx.store.migrations.old_readings import open_schema
from tests.helpers import ROOT, assert_predicts_as_it_did, read_json


@pytest.fixture(autouse=True)
def kept_runs(own_folder):
    shutil.copytree(ROOT / "tests/store/format_3", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(("run", "data"), [("team", "orders.csv"), ("prices", "orders.csv"), ("images", "pixels.npz")])
def test_a_run_opens_whole(run, data):
    assert_predicts_as_it_did(run, data, f"{run}.csv")
    assert dlx.resume(run).dev.honest.score == read_json(f"{run}/metrics.json")["dev"]["expected_score"]
    assert dlx.diagnose(run, quick=True).verdict == read_json(f"{run}/diagnosis.json")["verdict"]
    score = read_json(f"{run}/evaluation.json")["score"]
    assert dlx.evaluate(run).score == pytest.approx(score, rel=1e-5)


def test_ranges_and_importances_are_as_they_were():
    predicted, expected = dlx.predict("prices", "orders.csv", range=0.8), pd.read_csv("prices.csv")
    np.testing.assert_allclose([predicted.low, predicted.high], [expected.low, expected.high], rtol=1e-5)
    stored = {own["name"]: own["importance"] for own in read_json("prices/explanation.json")["columns"]}
    assert {own.name: own.importance for own in dlx.explain("prices").columns} == pytest.approx(stored, abs=1e-3)


def test_an_interrupted_team_ends_where_it_would_have():
    dlx.resume("interrupted")
    expected = pd.read_csv("team.csv").iloc[:, 1:]
    np.testing.assert_allclose(dlx.predict("interrupted", "orders.csv").probabilities, expected, atol=0.01)


def test_a_sweep_and_a_tune_are_read():
    swept, tuned = dlx.resume("sweep"), dlx.resume("tune")
    assert swept.best.dev_score == read_json("sweep/sweep.json")["best"]["dev_score"]
    assert [step.name for step in tuned.steps] == [step["name"] for step in read_json("tune/tune.json")["steps"]]
    assert all(row.status != "unreadable" for row in dlx.runs(".", sort="dev_score").runs)


def test_its_data_is_read_again_by_the_rules_of_its_time():
    for number in range(12):
        Path(f"parts/zip=0{number % 2}134").mkdir(parents=True, exist_ok=True)
        cells = {"part": number, "month": f"Jan {2000 + number}", "sold": "15/03/24", "y": number % 2}
        cells |= {"took": ["58:10", "1:02:10"][number % 2], "note": "word " * (5000 if number == 0 else 1)}
        pd.DataFrame([cells]).to_parquet(f"parts/zip=0{number % 2}134/part.{number}.parquet")
    config = load_config({"data": {"path": "parts", "target": "y", "text": ["note"]}})
    dataset = load(config, open_schema({"year": 2026, "format_2": False})).dataset
    _, month, sold, _, note, code = dataset.inputs.columns
    assert list(dataset.values[:3, 0]) == [0, 10, 2] and dataset.values[0, 3] == 58 * 3600 + 600
    assert (month.kind, sold.last_year, code.kind, dataset.values[0, 4]) == ("category", 2026, "number", note.slots)
