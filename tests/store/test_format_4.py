"""Runs that 0.4.0 and 0.5.0 wrote. Never rewrite them: they stand for those that users have kept."""

import shutil

import numpy as np
import pandas as pd
import pytest

import dlx
from tests.helpers import ROOT, assert_predicts_as_it_did, read_json


@pytest.fixture(autouse=True)
def kept_runs(own_folder):
    shutil.copytree(ROOT / "tests/store/format_4", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("run", ["team", "prices"])
def test_a_run_opens_whole(run):
    assert_predicts_as_it_did(run, "later.csv", f"{run}.csv")
    assert dlx.resume(run).dev.honest.score == read_json(f"{run}/metrics.json")["dev"]["expected_score"]
    assert dlx.diagnose(run, quick=True).verdict == read_json(f"{run}/diagnosis.json")["verdict"]
    score, columns = read_json(f"{run}/evaluation.json")["score"], read_json(f"{run}/explanation.json")["columns"]
    assert dlx.evaluate(run).score == pytest.approx(score, rel=1e-5)
    found = {column.name: column.importance for column in dlx.explain(run).columns}
    assert found == pytest.approx({column["name"]: column["importance"] for column in columns}, abs=1e-3)


def test_a_refit_keeps_its_ranges_its_origin_and_its_further_rows(no_plots):
    predicted, expected = dlx.predict("refit", "later.csv", range=0.8), pd.read_csv("refit.csv")
    np.testing.assert_allclose(np.transpose([predicted.prediction, predicted.low, predicted.high]), expected, rtol=1e-5)
    with pytest.raises(dlx.InputError, match="that of prices"):
        dlx.evaluate("refit", "later.csv")
    assert dlx.refit("refit").final_model.rows == 280


def test_an_interrupted_team_ends_where_it_would_have():
    dlx.resume("interrupted")
    expected = pd.read_csv("team.csv").iloc[:, 1:]
    np.testing.assert_allclose(dlx.predict("interrupted", "later.csv").probabilities, expected, atol=0.01)


def test_trees_derived_inputs_and_pairs_of_codes_predict_as_they_did():
    assert_predicts_as_it_did("trees", "requests.csv", "trees.csv")
    assert dlx.resume("trees").kinds["trees"].weight == read_json("trees/metrics.json")["kinds"]["trees"]["weight"]


def test_a_forecast_opens_whole():
    dlx.forecast("forecast", output="again.csv", range=0.8)
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("forecast.csv"), rtol=1e-4)
    assert dlx.resume("forecast").dev.score == read_json("forecast/metrics.json")["dev"]["score"]
    assert dlx.diagnose("forecast", quick=True).verdict == read_json("forecast/diagnosis.json")["verdict"]
