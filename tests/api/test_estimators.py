import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import dlx
from tests.helpers import customers, houses

QUICK = {"training": {"epochs": 20, "batch_size": 16}, "model.ensemble": 1}


@parametrize_with_checks(
    [dlx.Classifier(QUICK), dlx.Regressor(QUICK)], expected_failed_checks=lambda own: own.expected_failed_checks
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_raw_frames_go_through_a_pipeline_cross_validation_and_pickle_and_no_file_is_written():
    frame = customers(300)
    x, y = frame.drop(columns="churned"), frame.churned.map({"yes": "None", "no": "NA"})
    pipeline = make_pipeline(FunctionTransformer(), dlx.Classifier({"training.epochs": 20}))
    assert cross_val_score(pipeline, x, y, cv=2).mean() > 0.8
    fitted = pipeline.fit(x, y)[-1]
    assert fitted.config_.members == 8 and list(fitted.classes_) == ["NA", "None"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(x), fitted.predict_proba(x))
    assert not list(Path().iterdir())


def test_weights_decide_between_rows_that_disagree():
    x = pd.DataFrame({"x": np.random.default_rng(0).random(400)})
    y, weights = np.arange(400) % 2 * 10.0, np.where(np.arange(400) % 2, 9, 1)
    assert dlx.Regressor(QUICK).fit(x, y, weights).predict(x).mean() == pytest.approx(9, abs=0.5)


def test_settings_can_be_searched_and_name_the_users_own_classes():
    frame = houses(300)
    grid = {"config": [QUICK | {"training.learning_rate": rate} for rate in (1e-7, 0.01)]}
    search = GridSearchCV(dlx.Regressor(), grid, cv=2).fit(frame.drop(columns="price"), frame.price)
    assert search.best_index_ == 1

    frame = customers(300)
    costly = QUICK | {"metric": {"name": "cost", "costs": {"no": {"yes": 1000}}}}
    predicted = dlx.Classifier(costly).fit(frame[["age"]], frame.churned).predict(frame[["age"]])
    assert np.mean(predicted == "no") > 0.75


def test_a_column_that_gives_the_target_exactly_is_used():
    x = np.column_stack([np.arange(200), np.random.default_rng(0).random(200)])
    assert dlx.Regressor(QUICK).fit(x, 2.0 * x[:, 0]).score(x, 2.0 * x[:, 0]) > 0.95
