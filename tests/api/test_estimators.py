import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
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


FORMS = {
    "frame": lambda frame: frame,
    "records": lambda frame: frame.to_dict("records"),
    "columns": lambda frame: frame.to_dict("list"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("fitted_on", FORMS)
def test_columns_go_by_name_in_every_form(fitted_on):
    x = pd.DataFrame(np.random.default_rng(0).random((100, 3)), columns=["a", " b", "c"])
    model = dlx.Regressor(QUICK).fit(FORMS[fitted_on](x), x.a - 3 * x.c)
    assert list(model.feature_names_in_) == ["a", " b", "c"]
    for form in FORMS.values():
        np.testing.assert_array_equal(model.predict(form(x[["c", "a", " b"]])), model.predict(x))
        with pytest.raises(ValueError, match="- other"):
            model.predict(form(x.rename(columns={"a": "other"})))


def test_numbered_columns_are_found_in_any_order():
    x = pd.DataFrame(np.random.default_rng(0).random((100, 3)))
    model = dlx.Regressor(QUICK).fit(x, x[0])
    np.testing.assert_array_equal(model.predict(x[[2, 0, 1]]), model.predict(x.to_numpy()))


def test_one_setting_is_a_nested_parameter():
    model = dlx.Regressor(QUICK).set_params(config__training__epochs=7, config__regularizer__l2=0.5)
    assert QUICK["training"]["epochs"] == 20
    assert clone(model).get_params().items() >= {"config__training__epochs": 7, "config__model__ensemble": 1}.items()
    assert dlx.Regressor().set_params(**model.get_params()).get_params() == model.get_params()

    frame, grid = houses(300), {"regressor__config__training__learning_rate": [1e-7, 0.01]}
    search = GridSearchCV(make_pipeline(model), grid, cv=2).fit(frame.drop(columns="price"), frame.price)
    used = search.best_estimator_[-1].config_
    assert (used.training.learning_rate, used.training.epochs, used.training.batch_size) == (0.01, 7, 16)


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("dtype", "positive"),
    [
        ("Int64", 0),
        ("UInt8", "0"),
        ("Float64", 0),
        ("int64[pyarrow]", 0),
        ("category", 0),
        ("string", 0),
        ("boolean", False),
        ("bool", "false"),
        ("bool", 0),
        ("float64", 0),
    ],
)
def test_the_positive_class_is_found_in_any_type_of_target(dtype, positive, as_frame):
    x = np.random.default_rng(0).random((60, 1))
    y = pd.Series(x[:, 0] > 0.6).astype(int).astype(dtype)
    model = dlx.Classifier(QUICK | {"metric": {"name": "f1", "positive": positive}}, recipe=False)
    with pytest.warns(DataConversionWarning) if as_frame else nullcontext():
        model.fit(x, y.to_frame() if as_frame else y)
    assert model.config_.metric.positive == "0"
    assert repr(model.classes_.tolist()) == repr(sorted(set(y.tolist())))


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "string", "category"])
def test_a_missing_label_is_refused(dtype):
    with pytest.raises(ValueError, match=r"missing|NaN"):
        dlx.Classifier(QUICK).fit(np.eye(4), pd.Series([0, 1, None, 1], dtype="Int64").astype(dtype))
