"""Judging by the user's own metric, from training to the exports."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import dlx
from dlx.tasks.classification import Classification
from tests.helpers import cli, customers, exported_predictions, houses, read_json, screening

QUICK = {"model.layers": [16], "training.learning_rate": 0.01, "training.epochs": 15}
COSTS = {"metric.name": "cost", "metric.costs": {"cancer": {"clear": 8}}}


def train(frame, settings=None, target="result", **options):
    frame.to_csv("data.csv", index=False)
    return dlx.train({"data": {"path": "data.csv", "target": target}}, QUICK | (settings or {}), **options)


@pytest.mark.parametrize(
    ("settings", "oracle"),
    [
        ({"metric.name": "f1"}, lambda ill, said, p, w: sk.f1_score(ill, said, sample_weight=w)),
        ({"metric.name": "auc"}, lambda ill, said, p, w: sk.roc_auc_score(ill, p, sample_weight=w)),
        ({"metric.name": "log_loss"}, lambda ill, said, p, w: sk.log_loss(ill, p, sample_weight=w)),
        (
            {"metric.name": "average_precision"},
            lambda ill, said, p, w: sk.average_precision_score(ill, p, sample_weight=w),
        ),
        (
            {"metric.name": "balanced_error"},
            lambda ill, said, p, w: 1 - sk.balanced_accuracy_score(ill, said, sample_weight=w),
        ),
        (COSTS, lambda ill, said, p, w: np.average(8 * (ill & ~said) + (said & ~ill), weights=w)),
    ],
)
def test_the_weighted_score_is_that_of_the_predictions_and_the_error_is_not_weighted(settings, oracle, no_plots):
    old, new = (screening(3000, seed).assign(w=lambda frame: 1 + 3 * frame.noise) for seed in (0, 1))
    run = train(old, settings | {"data.weight": "w"})
    evaluated, predicted = dlx.evaluate(run, new), dlx.predict(run, new.drop(columns="w"))
    ill, said = new.result.to_numpy() == "cancer", predicted.prediction == "cancer"
    assert evaluated.score == pytest.approx(oracle(ill, said, predicted.probabilities[:, 0], new.w))
    assert evaluated.error == pytest.approx(np.mean(ill != said)) and run.positive == "cancer"
    assert (said == (predicted.probabilities[:, 0] >= (run.threshold or 0.5))).all()
    assert predicted.probabilities[:, 0].mean() == pytest.approx(ill.mean(), abs=0.02)
    assert run.judged_by.gain(run.baselines.constant.score, run.dev.expected_score) > 0


@pytest.mark.parametrize(
    "settings",
    [
        COSTS,
        {"metric.threshold": 0.2, "model.ensemble": 2},
        {"metric.name": "recall_at_precision", "metric.min_precision": 0.5},
        {"data.target": "band", "metric.name": "cost", "metric.costs": {"old": {"young": 9, "middle": 9}}},
        {"data.target": "band", "metric.name": "balanced_error"},
        {"data.target": "band", "metric.name": "f1", "metric.positive": "old"},
    ],
)
def test_both_exports_follow_the_rule(settings, no_plots):
    frame = screening(2000)
    frame["band"] = pd.cut(frame.age + 30 * frame.noise, [0, 60, 80, 200], labels=["young", "middle", "old"]).astype(
        str
    )
    run = train(frame, settings | {"data.drop": ["noise"]})
    predicted = dlx.predict(run, frame)
    assert (predicted.prediction != np.array(predicted.classes)[predicted.probabilities.argmax(axis=1)]).any()
    for exported in exported_predictions(run, frame):
        assert np.mean(exported == predicted.prediction) > 0.999


def test_the_threshold_keeps_the_required_precision_on_dev(no_plots):
    frame = screening(6000)
    run = train(frame, {"metric.name": "recall_at_precision", "metric.min_precision": 0.6})
    dev = frame.iloc[np.load(run.run / "split.npz")["dev"]]
    ill, predicted = dev.result == "cancer", dlx.predict(run, dev)
    precision, recall, _ = sk.precision_recall_curve(ill, predicted.probabilities[:, 0])
    assert sk.precision_score(ill, predicted.prediction == "cancer") >= 0.6
    assert run.dev.score == pytest.approx(recall[precision >= 0.6].max())


def test_the_metric_chooses_the_epoch(no_plots):
    run = train(screening(2000), {"metric.name": "average_precision", "early_stopping.monitor": "metric"})
    history = pd.read_csv(run.run / "history.csv")
    assert history.dev_score.idxmax() == run.best_epoch and history.dev_score.max() == pytest.approx(run.dev.score)


def test_balanced_class_weights_are_judged_by_balanced_error_throughout(no_plots):
    frame = screening(5000)
    plain, weighted = train(frame), train(frame, {"training.class_weight": "balanced", "training.learning_rate": 1e-4})
    assert weighted.metric == "balanced_error" and weighted.baselines.constant.score == 0.5 and not weighted.threshold
    diagnosed = dlx.diagnose(weighted, budget=30, jobs=1)
    better = dlx.train(diagnosed.next_config)
    assert diagnosed.metric == better.metric == "balanced_error" and diagnosed.next.gain > 0
    assert better.dev_figures["recall"].score > 0.7 > plain.dev_figures["recall"].score
    compared = dlx.compare(plain, better)
    assert compared.runs[1].gain_metric == "balanced_error" and "is better than" in compared.sentences[0]


def test_searches_and_tables_go_in_the_direction_of_auc(no_plots):
    config = {"data": {"path": "builtin:circles?rows=800"}, "metric": {"name": "auc"}}
    swept = dlx.sweep(config, {"model.layers": [[], [32, 32]]}, repeats=2, jobs=1)
    assert swept.best.change == {"model.layers": [32, 32]} and 0.85 < swept.corrected_score <= swept.best.dev_score
    assert swept.best.dev_error < 0.2 and swept.best.interval[0] < swept.best.dev_score < swept.best.interval[1]
    linear, deep = dlx.train(config, {"model.layers": []}), dlx.train(swept.best_config)
    assert [row.run for row in dlx.runs(sort="dev_score").runs[:2]] == [deep.run, linear.run]
    assert dlx.compare(linear, deep).runs[1].interval[0] > 0.2
    assert dlx.curve(deep, over="model.layers=[],[32]", repeats=1, jobs=1).best == [32]
    drawn = dlx.curve(deep, sizes=[20, 40], repeats=2, jobs=1)
    assert drawn.points[-1].dev_score <= drawn.forecast[-1].dev_score <= drawn.forecast[-1].interval[1] <= 1
    diagnosed = dlx.diagnose(linear, budget=30, jobs=1)
    assert diagnosed.verdict == "high_bias" and diagnosed.next.gain > 0.2 and diagnosed.next.train_gain > 0.2


def test_init_chooses_average_precision_for_a_rare_class_and_train_shows_how_it_is_found():
    screening(1500).to_csv("rare.csv", index=False)
    assert "average_precision" in cli("init", "rare.csv", "--target", "result").stderr
    printed = cli("train", "rare.yaml", "training.epochs=8", "--out", "run").stdout
    assert all(word in printed for word in ("average precision", "AUC", "precision", "recall", "likeliest"))
    assert "What other thresholds would give" in Path("run/report.html").read_text()
    assert Path("run/plots/roc.png").exists() and Path("run/plots/precision_recall.png").exists()
    assert "metric:" not in dlx.init(customers(300), "churned").config.read_text().replace("monitor: metric", "")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric.name": "mae"}, "mae is for a regression.*2 classes"),
        ({"metric.name": "auc", "data.target": "age"}, "auc is for classes.*rmse, mae, rmsle"),
        ({"metric.name": "cost"}, "metric.costs is required"),
        ({"metric.min_precision": 0.9}, "only by recall_at_precision"),
        ({"metric.positive": "cancr"}, "Did you mean 'cancer'"),
        ({"metric.name": "cost", "metric.costs": {"cancer": {"well": 2}}}, "no class 'well'"),
        ({"metric.name": "rmsle", "data.target": "marker"}, "0 or more.*data row"),
        ({"data.target_transform": "log"}, "for a regression"),
        ({"data.weight": "marker"}, "column 'marker'.*weight is -"),
        ({"data.weight": "result"}, "is the target"),
    ],
)
def test_what_does_not_suit_is_refused(settings, message):
    with pytest.raises(dlx.InputError, match=message):
        train(screening(200), settings)


def test_the_metric_cannot_be_swept():
    with pytest.raises(dlx.InputError, match="cannot be varied"):
        dlx.sweep("builtin:penguins", ["metric.name=error,auc"])


def test_weights_steer_training_and_are_no_input(no_plots):
    rng = np.random.default_rng(0)
    x, trusted = rng.standard_normal(2000), rng.random(2000) < 0.3
    frame = pd.DataFrame({"x": x, "w": np.where(trusted, 1.0, 1e-9), "y": np.where(trusted, x, -x)})
    run = train(frame, {"data.weight": "w"}, target="y")
    assert run.dev.score < 0.15 < 1.2 < run.dev.error and run.baselines.linear.score < 0.15
    assert dlx.load(run).predict({"x": [1.0]}) == pytest.approx(1, abs=0.15)


def test_each_regression_metric_is_best_served_by_its_own_training(no_plots):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(8000)})
    frame["y"] = 100 * np.exp(frame.x + rng.exponential(0.6, 8000))
    runs = {name: train(frame, {"metric.name": name}, target="y") for name in ("rmse", "mae", "rmsle")}
    scores = {name: dlx.evaluate(run, frame).scores for name, run in runs.items()}
    assert all(min(scores, key=lambda trained: scores[trained][name]) == name for name in runs)
    assert runs["mae"].baselines.constant.score == pytest.approx(np.abs(frame.y - frame.y.median()).mean(), rel=0.15)


def test_a_log_target_predicts_the_mean_in_the_targets_units_by_every_route(no_plots):
    frame = houses(3000)
    run = train(frame, {"data.target_transform": "log"}, target="price")
    predicted = dlx.predict(run, frame).prediction
    assert predicted.min() > 0 and predicted.mean() == pytest.approx(frame.price.mean(), rel=0.02)
    assert read_json(run.run / "metrics.json")["dev"]["error"] < 0.6 * frame.price.std()
    for exported in exported_predictions(run, frame):
        np.testing.assert_allclose(exported, predicted, rtol=1e-4)


def test_a_rare_classs_rows_are_not_suspects_for_being_rare():
    rng = np.random.default_rng(0)
    ill = rng.random(40_000) < 0.02
    odds = np.exp(2.5 * (rng.standard_normal(len(ill)) + 2.5 * ill) - 3.125) / 49
    probabilities, labels = np.column_stack([1 / (1 + odds), odds / (1 + odds)]), 1 * ill
    flipped = np.flatnonzero(~ill)[:50]
    labels[flipped] = 1
    doubted = Classification("y", ("a", "b")).doubts(probabilities, labels) > 0
    assert doubted[ill].mean() < 0.06 and doubted[flipped].mean() > 0.7 and doubted[~ill].mean() < 0.01
