import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.scoring.conformal import fit_ranges
from tests.helpers import cli, houses, read_json


@pytest.mark.parametrize("settings", [{}, {"data.target_transform": "log"}, {"split.folds": 3}])
def test_ranges_cover_everywhere_and_are_wider_where_the_noise_is(settings, no_plots):
    run = dlx.train({"data": {"path": houses(5000), "target": "price"}, "training": {"epochs": 25}}, settings)
    new = houses(10_000, seed=1)
    predicted = dlx.predict(run, new, range=0.9)
    new["inside"], new["width"] = new.price.between(predicted.low, predicted.high), predicted.high - predicted.low
    assert 0.875 < new.inside.mean() < 0.925 and dlx.evaluate(run, new).coverage == new.inside.mean()
    assert all(new.groupby(by).inside.mean().min() > 0.84 for by in ("district", pd.qcut(predicted.prediction, 3)))
    assert new.groupby("district").width.mean().pipe(lambda width: width.wild > 3 * width.calm)
    assert (predicted.low <= predicted.prediction).all() and (predicted.prediction <= predicted.high).all()
    np.testing.assert_array_equal(dlx.load(run).predict_range(new)[1], predicted.high)


def test_a_small_dev_set_gives_the_right_coverage_on_average():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        outputs, guesses = rng.standard_normal((2, 1060))
        misses = rng.standard_t(4, 1060) * np.exp(outputs / 2)
        ranges = fit_ranges(outputs[:60], misses[:60], np.exp(guesses[:60]))
        low, high = ranges.around(outputs[60:], np.exp(guesses[60:]), 0.9)
        covered.append(np.mean((low <= (outputs + misses)[60:]) & ((outputs + misses)[60:] <= high)))
    assert 0.885 < np.mean(covered) < 0.915


def test_the_commands(churn_run):
    houses(400).to_csv("houses.csv", index=False)
    dlx.train({"data": {"path": "houses.csv", "target": "price"}, "model": {"min_prediction": 0}}, out="run")
    cli("predict", "run", "houses.csv", "--range", 0.95, "-o", "out.csv")
    assert list(pd.read_csv("out.csv")) == ["prediction", "low", "high"] and pd.read_csv("out.csv").low.min() >= 0
    assert "90% ranges cover" in cli("evaluate", "run").stdout and read_json("run/evaluation.json")["coverage"] > 0.7
    assert "such as 0.9" in cli("predict", "run", "houses.csv", "--range", 90, status=2).stderr
    assert "80 dev rows" in cli("predict", "run", "houses.csv", "--range", 0.999, status=2).stderr
    assert "for a regression" in cli("predict", churn_run, "houses.csv", "--range", 0.9, status=2).stderr
