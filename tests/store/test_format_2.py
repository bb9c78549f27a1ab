"""Runs that 0.2.0 wrote. Never rewrite them: they stand for those that users have kept."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from tests.helpers import ROOT, assert_predicts_as_it_did, read_json


@pytest.fixture(autouse=True)
def kept_runs(own_folder):
    shutil.copytree(ROOT / "tests/store/format_2", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("run", ["balanced", "ages"])
def test_a_run_opens_whole_and_is_still_judged_by_its_error(run):
    stored, look = read_json(f"{run}/metrics.json"), read_json(f"{run}/run.json")["test_looks"][0]
    assert_predicts_as_it_did(run, "customers.csv", f"{run}.csv")
    assert dlx.resume(run).dev.honest.score == stored["dev"]["expected_error"]
    evaluated = dlx.evaluate(run)
    assert evaluated.metric == stored["metric"] and evaluated.score == pytest.approx(look["error"])
    assert dlx.diagnose(run, quick=True).verdict == read_json(f"{run}/diagnosis.json")["verdict"]
    assert dlx.explain(run).columns and dlx.curve(run, sizes=[30], repeats=1, jobs=1).metric == stored["metric"]
    diagnosed = dlx.diagnose(run, budget=20, jobs=1)
    assert diagnosed.remedies and dlx.train(diagnosed.next_config).metric == diagnosed.metric == stored["metric"]
    assert dlx.compare(run, dlx.train(Path(run, "config.yaml"))).runs[1].gain == pytest.approx(0, abs=1e-4)


def test_a_regression_gives_ranges_from_its_dev_predictions():
    predicted, ages = dlx.predict("ages", "customers.csv", range=0.8), pd.read_csv("customers.csv").age
    assert 0.65 < np.mean((predicted.low <= ages) & (ages <= predicted.high)) < 0.97


def test_an_interrupted_run_ends_where_it_would_have():
    resumed, unbroken = dlx.resume("interrupted"), read_json("ages/metrics.json")
    assert resumed.best_epoch == unbroken["best_epoch"]
    assert resumed.dev.expected_error == pytest.approx(unbroken["dev"]["expected_error"], rel=1e-5)
    assert_predicts_as_it_did("interrupted", "customers.csv", "ages.csv")


def test_a_sweep_and_a_tune_are_read():
    swept, tuned = dlx.resume("sweep"), dlx.resume("tune")
    assert swept.best.dev_score == read_json("sweep/sweep.json")["best"]["dev_error"]
    assert [step.name for step in tuned.steps] == [step["name"] for step in read_json("tune/tune.json")["steps"]]
    assert all(row.status != "unreadable" for row in dlx.runs(".", sort="dev_score").runs)
