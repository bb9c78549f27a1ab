from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

from dlx.scoring.bootstrap import Bootstrap
from dlx.scoring.metrics import METRICS
from dlx.tasks.classification import Classification


def of_class(function):
    """The last class against the rest."""
    return lambda truth, said, **weights: function(truth == truth.max(), said == truth.max(), **weights)


def costs_of(classes):
    return (1 - np.eye(classes)) * np.arange(1, classes + 1)[:, None] ** 3


def mean_cost(truth, said, sample_weight):
    counts = sk.confusion_matrix(truth, said, sample_weight=sample_weight)
    return (counts * costs_of(len(counts))).sum() / counts.sum()


def average_precision(truth, scores, **weights):
    return sk.average_precision_score(truth if scores.ndim == 1 else np.eye(4)[truth], scores, **weights)


ON_LABELS = {
    "error": sk.zero_one_loss,
    "balanced_error": lambda *pair, **weights: 1 - sk.balanced_accuracy_score(*pair, **weights),
    "f1": lambda truth, said, **more: sk.f1_score(
        truth, said, average="macro" if truth.max() > 1 else "binary", **more
    ),
    "precision": of_class(sk.precision_score),
    "recall": of_class(sk.recall_score),
    "recall_at_precision": of_class(sk.recall_score),
    "cost": mean_cost,
}
ON_PROBABILITIES = {
    "auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": average_precision,
    "log_loss": sk.log_loss,
}
ON_NUMBERS = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "rmsle": sk.root_mean_squared_log_error,
    "r2": sk.r2_score,
}


def metric_for(name, classes):
    positive = classes - 1 if classes == 2 or name.startswith(("precision", "recall")) else None
    settings = {"costs": tuple(map(tuple, costs_of(classes)))} if name == "cost" else {}
    return replace(METRICS[name], positive=positive, **settings)


def case(name, classes, weighted):
    """The metric; its truth, predictions and weights; and scikit-learn's form of the predictions."""
    rng, metric = np.random.default_rng(0), metric_for(name, classes)
    truth, weights = rng.integers(classes, size=300), rng.random(300) if weighted else None
    votes = rng.integers(1, 4, (300, classes)) + np.eye(classes)[truth]  # few values, so that scores tie
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    if name in ON_PROBABILITIES:
        theirs = probabilities[:, 1] if classes == 2 else probabilities
        return metric, truth, metric.of_probabilities(probabilities), weights, theirs
    said = probabilities.argmax(axis=1) if name in ON_LABELS else np.abs(truth + rng.standard_normal(300))
    return metric, truth, said, weights, said


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_each_metric_agrees_with_scikit_learn(name, classes, weighted):
    metric, truth, own, weights, theirs = case(name, classes, weighted)
    wanted = (ON_LABELS | ON_PROBABILITIES | ON_NUMBERS)[name](truth, theirs, sample_weight=weights)
    assert metric.score(truth, own, weights) == pytest.approx(wanted)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_the_bootstrap_moves_as_scikit_learn_does_on_reweighted_rows(name, classes):
    metric, truth, own, weights, theirs = case(name, classes, weighted=True)
    bootstrap, oracle = (
        Bootstrap(metric, truth, np.arange(300) // 2, weights),
        (ON_LABELS | ON_PROBABILITIES | ON_NUMBERS)[name],
    )
    counts = bootstrap.resamples.drawn[:20, bootstrap.resamples.bucket]
    wanted = np.array([oracle(truth, theirs, sample_weight=weights * times) for times in counts])
    np.testing.assert_allclose(bootstrap.draws([bootstrap.tally([own])])[0, :20], wanted, atol=0.5 * wanted.std())


def screening(rng, positives):
    """Labels, and their true probabilities, with about one row in ten positive."""
    truth = (rng.random(10 * positives) < 0.1).astype(np.intp)
    p = expit(1.5 * (rng.standard_normal(len(truth)) + 1.5 * truth) - 1.125 + np.log(1 / 9))
    return truth, np.column_stack([1 - p, p])


def sample_of(name, rng, positives, weighted):
    if name in ON_NUMBERS:
        said = rng.lognormal(3, 0.3, 10 * positives)
        truth = said * rng.lognormal(0, 0.2, len(said))
    else:
        truth, p = screening(rng, positives)
        said = metric_for(name, 2).of_probabilities(p) if name in ON_PROBABILITIES else 1 * (p[:, 1] > 0.15)
    return truth, said, rng.uniform(0.2, 2, len(truth)) if weighted else None


@pytest.mark.parametrize(("positives", "weighted"), [(30, False), (30, True), (500, False)])
@pytest.mark.parametrize("name", [name for name in METRICS if name != "r2"])
def test_intervals_cover_nine_times_in_ten(name, positives, weighted):
    rng, metric = np.random.default_rng(1), metric_for(name, 2)
    true_score, covered = metric.score(*sample_of(name, rng, 40_000, weighted)), []
    for _ in range(500):
        truth, said, weights = sample_of(name, rng, positives, weighted)
        low, high = metric.interval(truth, said, None, weights)
        covered.append(low <= true_score <= high)
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize("name", ["balanced_error", "f1", "cost"])
def test_a_rule_fitted_to_miscalibrated_logits_is_about_the_best_threshold_on_new_rows(name):
    rng, metric, raw = np.random.default_rng(0), metric_for(name, 2), Classification("y", ("a", "b"), "cross_entropy")
    (truth, p), (new_truth, new_p) = screening(rng, 300), screening(rng, 5000)
    logits, new_logits = (2.5 * np.log(own[:, 1:] / own[:, :1]) + 1 for own in (p, new_p))
    task = fitted(metric, raw, logits, truth)
    best = min(metric.shortfall(metric.score(new_truth, 1 * (new_p[:, 1] > t))) for t in np.linspace(0.02, 0.6, 30))
    assert metric.shortfall(metric.score(new_truth, task.decisions(new_logits))) < 1.01 * best
    assert np.abs(task.probabilities(new_logits) - new_p).mean() < 0.01


def test_many_classes_get_the_least_expected_cost():
    rng, metric = np.random.default_rng(0), metric_for("cost", 4)
    logits = rng.normal(0, 1.5, (8000, 4))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    task = fitted(metric, Classification("y", tuple("abcd"), "cross_entropy"), 2 * logits + [1, 0, 0, 0], truth)
    best = (softmax(logits, axis=1) @ costs_of(4)).argmin(axis=1)
    assert np.mean(task.decisions(2 * logits + [1, 0, 0, 0]) == best) > 0.97


def fitted(metric, task, logits, truth):
    return metric.with_rule(task.calibrated(logits, truth, None, shifted=True), logits, truth, None)
