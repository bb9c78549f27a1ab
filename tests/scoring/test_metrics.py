from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.scoring.bootstrap import Bootstrap
from dlx.scoring.metric import Metric
from dlx.scoring.metrics import METRICS
from dlx.search.judge import Judge
from dlx.search.racing import race
from dlx.search.runner import Trials, Workers

ON_LABELS = {
    "error": sk.zero_one_loss,
    "balanced_error": lambda *pair, **weights: 1 - sk.balanced_accuracy_score(*pair, **weights),
}
ON_PROBABILITIES = {"auc": partial(sk.roc_auc_score, multi_class="ovr"), "log_loss": sk.log_loss}
ON_NUMBERS = {"rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error, "r2": sk.r2_score}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_each_metric_agrees_with_scikit_learn(name, classes, weighted):
    rng = np.random.default_rng(0)
    truth, weights = rng.integers(classes, size=300), rng.random(300) if weighted else None
    votes = rng.integers(1, 4, (300, classes)) + np.eye(classes)[truth]  # few values, so that scores tie
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    if name in ON_PROBABILITIES:
        own, theirs = probabilities, probabilities[:, 1] if classes == 2 else probabilities
    else:
        own = theirs = probabilities.argmax(axis=1) if name in ON_LABELS else truth + rng.standard_normal(300)
    wanted = (ON_LABELS | ON_PROBABILITIES | ON_NUMBERS)[name](truth, theirs, sample_weight=weights)
    assert METRICS[name].score(truth, own, weights) == pytest.approx(wanted)


def test_the_shortcut_for_means_resamples_as_reweighting_does():
    rng, rmse = np.random.default_rng(0), METRICS["rmse"]
    truth, predictions = rng.standard_normal(90), rng.standard_normal((1, 90))
    resamples = Bootstrap(rmse, truth, np.arange(90) // 3).resamples
    arguments = truth, predictions, resamples.bucket, resamples.drawn
    np.testing.assert_allclose(rmse.resampled(*arguments), Metric.resampled(rmse, *arguments))


def test_an_aucs_interval_is_about_hanley_and_mcneils():
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    scores = 1 / (1 + np.exp(-truth - rng.standard_normal(600)))
    auc, predictions = METRICS["auc"], np.column_stack([1 - scores, scores])
    area, (low, high) = auc.score(truth, predictions), auc.interval(truth, predictions)
    variance = (area * (1 - area) + 299 * (area / (2 - area) + 2 * area**2 / (1 + area) - 2 * area**2)) / 300**2
    assert low < area < high and high - low == pytest.approx(2 * 1.645 * variance**0.5, rel=0.15)


def test_trials_are_ranked_and_paired_by_any_metric_in_its_own_direction():
    experiment = replace(prepare(load_config("builtin:circles?rows=800")), metric=METRICS["auc"])
    with Trials(experiment, Workers(jobs=1)) as trials:
        judge = Judge(trials)
        ranking = race(judge, [{"model.layers": []}, {"model.layers": [32, 32]}], repeats=2, early_drop=False)
        configs = [experiment.config.changed(entry.change) for entry in ranking.trials]
        best, worst = judge.score_all(configs, 2, "")
    assert ranking.metric == "auc" and ranking.best.change == {"model.layers": [32, 32]}
    assert ranking.best.dev_error > 0.85 and ranking.corrected_error <= ranking.best.dev_error
    assert judge.bootstrap.gains(worst.predictions, [best.predictions])[0].interval[0] > 0.2
