import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import dlx
from dlx.data.readers import delimited
from tests.helpers import cli, customers, read_json

NEW = customers(400, seed=9)


@pytest.fixture
def run(churn_run):
    return Path(shutil.copytree(churn_run, "run"))


def test_columns_are_matched_by_name_and_rows_keep_their_order(run, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    frame = customers(3000, seed=3)
    saved = frame.iloc[:, -2::-1].assign(id=[f"{i:05}" for i in range(3000)]).rename(columns=str.upper)
    Path("new.csv").write_text("New customers\n" + saved.to_csv(index=False, sep=";", decimal=","))
    dlx.predict(run, "new.csv", "out.csv", id="id")
    written, model = pd.read_csv("out.csv", dtype={"id": str}), dlx.load(run)
    assert list(written) == ["id", "prediction", "probability_no", "probability_yes"] and list(written.id) == list(
        saved.ID
    )
    assert list(written.prediction) == list(model.predict(frame))
    np.testing.assert_allclose(written.iloc[:, 2:], model.predict_proba(frame), atol=1e-6)


def test_new_categories_are_counted_and_missing_columns_named(run):
    assert "plan (400)" in dlx.predict(run, NEW.assign(plan="Gold")).warnings[0]
    with pytest.raises(dlx.InputError, match="needs: 'spend'"):
        dlx.predict(run, NEW.drop(columns="spend"))


def test_a_bad_cell_leaves_an_earlier_output_as_it_was(run):
    NEW.assign(age=[*NEW.age[:-1], "old"]).to_csv("new.csv", index=False)
    Path("out.csv").write_text("mine")
    with pytest.raises(dlx.InputError, match=r"line 401.*'age'.*'old'"):
        dlx.predict(run, "new.csv", "out.csv", force=True)
    assert Path("out.csv").read_text() == "mine" and not list(Path().glob(".*"))


def test_no_rows_give_just_the_header(run):
    NEW[:0].to_csv("new.csv", index=False)
    assert cli("predict", run, "new.csv").stdout == "prediction,probability_no,probability_yes\n"


@pytest.mark.parametrize("settings", [["regularizer.label_smoothing=0.4"], ["training.class_weight={1: 6}"]])
def test_probabilities_are_calibrated(settings, no_plots):
    model = dlx.load(
        dlx.train(
            "builtin:gaussians?rows=8000&noise=0.1587", [*settings, "model.layers=[]", "training.learning_rate=0.03"]
        )
    )
    along = np.linspace(-1.5, 1.5, 7)
    np.testing.assert_allclose(
        model.predict_proba(np.outer(along, [0.5**0.5] * 2))[:, 1], 1 / (1 + np.exp(-2 * along)), atol=0.06
    )


def test_formulas_stay_text_and_numbers_stay_numbers(no_plots):
    frame = pd.DataFrame({"x": np.arange(90) % 3 + np.linspace(0, 0.1, 90), "y": ["=1+1", "-1", "a/b"] * 30})
    run = dlx.train({"data": {"path": frame, "target": "y"}}, ["training.learning_rate=0.03"])
    dlx.predict(run, frame.assign(id="@x")[:3], "out.csv", id="id")
    assert [row[:2] for row in csv.reader(Path("out.csv").read_text().splitlines())][1:] == [
        ["'@x", "'=1+1"],
        ["'@x", "-1"],
        ["'@x", "a/b"],
    ]


@pytest.mark.parametrize("target", ["churned", "plan"])
def test_class_metrics_agree_with_scikit_learn(target, no_plots):
    run = dlx.train({"data": {"path": customers(500), "target": target}})
    result, model, y = dlx.evaluate(run, NEW), dlx.load(run), NEW[target]
    predicted, p = model.predict(NEW), model.predict_proba(NEW)
    assert result.error == pytest.approx(1 - metrics.accuracy_score(y, predicted))
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, p if p.shape[1] > 2 else p[:, 1], multi_class="ovr"))
    assert result.log_loss == pytest.approx(metrics.log_loss(y, p))
    assert list(result.recall.values()) == pytest.approx(metrics.recall_score(y, predicted, average=None))
    assert result.confusion == metrics.confusion_matrix(y, predicted).tolist()


def test_regression_metrics_agree_with_scikit_learn(no_plots):
    run = dlx.train({"data": {"path": customers(500), "target": "age"}})
    result, predicted = dlx.evaluate(run, NEW), dlx.load(run).predict(NEW)
    oracles = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert [result.rmse, result.mae, result.r2] == pytest.approx([oracle(NEW.age, predicted) for oracle in oracles])
    assert result.r2 > 0.3


def test_each_look_at_the_test_set_is_recorded(run):
    first, other, second = dlx.evaluate(run), dlx.evaluate(run, NEW), dlx.evaluate(run)
    assert (first.notes, other.looks, first.rows) == ([], 0, 120) and "look 2" in second.notes[0]
    assert len(read_json(run / "run.json")["test_looks"]) == 2


def test_a_score_that_is_clearly_worse_than_dev_says_so(run):
    assert not dlx.evaluate(run, NEW).worse_than_dev
    assert dlx.evaluate(run, NEW.assign(age=98 - NEW.age)).worse_than_dev
    unseen = dlx.evaluate(run, NEW.assign(churned="maybe"))
    assert unseen.error == 1 and unseen.classes[-1] == "maybe"


def test_a_loaded_model_logs_what_predict_would_warn_of(run, caplog):
    dlx.load(run).predict(NEW.assign(plan="Gold"))
    assert "plan (400)" in caplog.text


@pytest.mark.parametrize("spelling", ["NA", "None"])
def test_a_frame_that_pandas_has_merged_missing_spellings_in_gets_a_warning(spelling, no_plots):
    cover = np.random.default_rng(0).choice([spelling, "", "full"], 200)
    pd.DataFrame({"cover": cover, "n": np.arange(200) % 7, "y": cover == spelling}).to_csv("t.csv", index=False)
    run = dlx.train({"data": {"path": "t.csv", "target": "y"}}, ["training.epochs=2"])
    (warning,) = dlx.predict(run, pd.read_csv("t.csv")).warnings
    assert f"cover (empty cells and {spelling})" in warning and "keep_default_na=False" in warning
    from_file, as_advised = dlx.predict(run, "t.csv"), dlx.predict(run, pd.read_csv("t.csv", keep_default_na=False))
    assert not from_file.warnings + as_advised.warnings
    np.testing.assert_array_equal(from_file.probabilities, as_advised.probabilities)


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 1)])
def test_an_array_of_single_values_is_a_table(shape, no_plots):
    x = np.random.default_rng(0).normal(size=(200, *shape))
    y = x.reshape(200, -1)[:, 0] > 0
    run = dlx.train(dlx.init((x, y[:, None, None])))
    assert np.mean(dlx.predict(run, x).prediction == y) > 0.9
