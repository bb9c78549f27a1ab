"""Figures that the choices made on dev must not flatter, and verdicts that must not mislead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import dlx
from dlx.explaining.dev_model import _Group
from dlx.model.members.network import NetworkMember
from dlx.scoring.luck import signal
from dlx.tasks.classification import Classification

pytestmark = pytest.mark.usefixtures("no_plots")
FOLDED = {"split.folds": 4, "model.layers": [32], "training.epochs": 25, "training.learning_rate": 0.02}


def trained(frame, **settings):
    return dlx.train({"data": {"path": frame, "target": "y"}}, {k.replace("__", "."): v for k, v in settings.items()})


def numbers(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def test_on_noise_auc_and_importances_centre_on_chance():
    aucs, importances, verdicts = [], [], []
    for seed in range(12):
        frame, rng = numbers(200, 6, seed)
        run = trained(frame.assign(y=rng.integers(2, size=200)), **FOLDED)
        aucs.append(run.dev_figures["auc"].score)
        importances += dlx.explain(run).columns
        verdicts.append(run.verdict)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03) and verdicts.count("not_learning") >= 11
    assert np.mean([column.matters for column in importances]) < 0.1
    assert np.mean([column.importance for column in importances]) == pytest.approx(0, abs=0.008)


def test_the_signal_is_the_standard_score_of_auc():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    logits = 0.1 * y + rng.normal(size=4000)
    mann_whitney = (roc_auc_score(y, logits) - 0.5) / np.sqrt(4001 / (12 * y.sum() * (1 - y).sum()))
    task = Classification("y", ("no", "yes"), "cross_entropy")
    assert signal(task, logits[:, None], y, None, None) == pytest.approx(mann_whitney, rel=0.02)


def test_train_is_scored_as_the_saved_model_scores_it():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(300, size=10)) for _ in range(500)]
    frame = pd.DataFrame({"text": texts, "y": [("w1" in text) ^ (rng.random() < 0.2) for text in texts]})
    run = trained(frame, data__text=["text"], split__ratios=[0.8, 0.2], training__epochs=60)
    wrong = dlx.evaluate(run, frame).error * 500
    assert wrong == pytest.approx(run.train.error * run.train.rows + run.dev.error * run.dev.rows, abs=0.5)


def test_a_network_that_memorises_a_faint_signal_has_high_variance():
    frame, rng = numbers(1500, 30)
    frame["y"] = rng.random(1500) < 0.25 / (1 + np.exp(-1.5 * frame.x0))
    run = trained(
        frame,
        model__layers=[128, 128],
        training__epochs=60,
        training__learning_rate=0.005,
        early_stopping__restore_best=False,
    )
    assert run.train.error < 0.01 and run.dev.error >= run.baselines.constant.error
    assert run.verdict == dlx.diagnose(run, budget=8, jobs=1).verdict == "high_variance"


def test_a_column_that_moves_only_the_probabilities_matters():
    frame, rng = numbers(6000, 3)
    run = trained(frame.assign(y=rng.random(6000) < 0.25 / (1 + np.exp(4 - 3 * frame.x1))), **FOLDED)
    explained = dlx.explain(run)
    first = explained.columns[0]
    assert (first.name, first.importance, first.matters) == ("x1", pytest.approx(0, abs=0.001), True)
    assert first.movement > 0.02 and explained.effects[0].name == "x1"


def test_a_wide_table_is_explained_alike_without_its_whole_first_product(monkeypatch):
    frame, rng = numbers(300, 40)
    run = trained(frame.assign(y=frame.x3 + rng.normal(0, 0.3, 300)), model__layers=[8], model__ensemble=2)
    shortcuts, logits = [], _Group.logits
    monkeypatch.setattr(_Group, "logits", lambda self, *rest: shortcuts.append(self.factored) or logits(self, *rest))
    quick = {column.name: column.importance for column in dlx.explain(run).columns}
    assert all(shortcuts)
    monkeypatch.setattr(NetworkMember, "factored", lambda self: None)
    assert quick == pytest.approx({column.name: column.importance for column in dlx.explain(run).columns}, abs=1e-5)


def test_a_mismatch_says_why_its_figures_are_not_the_tables():
    frame, rng = numbers(2500, 2)
    frame["y"] = frame.x0 + rng.normal(0, 0.3, 2500) > 0
    run = trained(frame[:2000], data__dev_path=frame[2000:].assign(y=rng.random(500) < 0.5), training__epochs=30)
    assert run.verdict == "data_mismatch"
    assert run.judged_by.show(run.train_dev.score) in run.diagnosis.sentence or "last epoch" in run.diagnosis.sentence
