from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

from dlx.engine.cohort import Cohort
from dlx.engine.devices import processor
from dlx.engine.initializers import initial_weights
from dlx.engine.layers import Dense
from dlx.engine.layout import Layout
from dlx.engine.schedules import Schedule
from dlx.store import files
from dlx.training.callbacks import Callback
from dlx.training.fit import fit, fit_many
from dlx.training.stopping import Figures, Measurement, Record, Stopping
from tests.helpers import array_problem, on_arrays, trained, untrained

VARIATIONS = [
    {},
    {"seed": 1, "regularizer__keep_prob": 0.7},
    {"regularizer__l1": 0.5, "regularizer__weight_decay": 0.1, "regularizer__label_smoothing": 0.1},
    {"training__learning_rate": 1e6},
    {"regularizer__l2": 9, "training__clip_norm": 0.05, "training__class_weight": {"1": 3}},
    {"early_stopping__patience": 1, "early_stopping__min_delta": 1, "regularizer__augment": {"noise": 0.3}},
]


@pytest.mark.parametrize(
    ("dtype", "classes", "network"),
    [
        ("float32", 3, {"layers": [6, 5]}),
        ("float64", 3, {"layers": [6, 5]}),
        ("float32", 2, {"layers": [70, 1, 33], "activation": "gelu", "input_scaling": 2}),
    ],
)
def test_members_equal_the_same_networks_trained_alone(dtype, classes, network):
    shared = {"model": network, "training__epochs": 6, "training__batch_size": 16, "training__dtype": dtype}
    tasks = [on_arrays(*array_problem(97, classes=classes), **shared, **own) for own in VARIATIONS]
    together = fit_many([(config, split) for config, _, split in tasks], tasks[0][1])
    for task, companion in zip(tasks, together, strict=True):
        alone = fit(*task)
        np.testing.assert_array_equal(*(own.networks.learners[0].record.kept_theta for own in (alone, companion)))
        assert alone.networks.learners[0].record.history == companion.networks.learners[0].record.history
    assert [own.status for own in together] == ["finished"] * 3 + ["diverged", "finished", "stopped"]


def test_a_fit_writes_nothing_and_its_model_predicts_as_it_was_measured():
    x, y, _ = problem = array_problem(200)
    fitted = fit(*on_arrays(*problem, training__epochs=5, early_stopping__restore_best=False, model__ensemble=2))
    model = fitted.model()
    assert np.mean(model.task.decisions(model.logits(x)) != y) == fitted.networks.history[-1].figures.dev_error
    assert not list(Path().iterdir())


class SaveAt(Callback):
    def __init__(self, looks):
        self.looks = looks

    def should_stop(self, training):
        self.looks -= 1
        return self.looks == 0


class Restore(Callback):
    def start(self, fits):
        fits[0].networks.learners[0].restore(files.read_bundle(Path("state.npz")))


@pytest.mark.parametrize("pause", [1, 4, 9])
def test_a_stored_state_goes_on_as_if_unbroken(pause):
    settings = {"regularizer__keep_prob": 0.8, "regularizer__augment": {"noise": 0.1}, "early_stopping__patience": 5}
    task = on_arrays(*array_problem(3000, 500), training__epochs=8, training__dtype="float32", **settings)
    (whole,), (first,) = fit(*task).networks.learners, fit(*task, [SaveAt(pause)]).networks.learners
    assert first.running and (first.state.position > 0) == (pause == 4)
    files.write_bundle(Path("state.npz"), first.saved())
    (second,) = fit(*task, [Restore()]).networks.learners
    np.testing.assert_array_equal(second.state.theta, whole.state.theta)
    assert second.record.history == whole.record.history


@pytest.mark.parametrize(("optimizer", "rate"), [("sgd", 0.2), ("momentum", 0.03), ("adam", 0.02)])
def test_l1_is_the_lasso_with_exact_zeros(optimizer, rate):
    x, _, _ = problem = array_problem(200, 12, classes=0)
    settings = {"training__optimizer": optimizer, "training__learning_rate": rate, "training__epochs": 1000}
    member = trained(
        *problem,
        model__layers=[],
        regularizer__l1=16,
        training__batch_size="full",
        training__eval_every=1000,
        **settings,
    )
    own = member.plan.layout.weights(member.state.theta)[0][:, 0]
    lasso = Lasso(16 / 200, tol=1e-12).fit(x, member.source.y).coef_
    np.testing.assert_allclose(own, lasso, atol=1e-5)
    assert np.array_equal(own == 0, lasso == 0) and (own == 0).sum() >= 8


def test_l1_spares_weights_that_have_had_no_gradient_yet():
    member = trained(*array_problem(), model__zero_output=True, regularizer__l1=0.01, training__epochs=1)
    assert (member.plan.layout.weights(member.state.theta)[0] != 0).all()


@pytest.mark.parametrize("batch_size", [32, 256])
def test_l2_is_ridge_whatever_the_batch_size(batch_size):
    x, _, _ = problem = array_problem(300, classes=0)
    settings = {
        "training__optimizer": "sgd",
        "training__learning_rate": 0.02,
        "training__schedule": "cosine",
        "training__epochs": 600,
    }
    member = trained(*problem, model__layers=[], regularizer__l2=200, training__batch_size=batch_size, **settings)
    np.testing.assert_allclose(
        member.plan.layout.weights(member.state.theta)[0][:, 0], Ridge(200).fit(x, member.source.y).coef_, atol=0.015
    )


def test_an_epoch_uses_every_row_once(monkeypatch):
    x, _, _ = problem = array_problem(101)
    seen = []
    monkeypatch.setattr(Dense, "forward", lambda layer, work, training: [lambda: seen.append(work.x[0, :, 0].copy())])
    cohort = Cohort([untrained(*problem, model__layers=[], training__batch_size=32)], processor())
    assert cohort.train_chunk() and list(map(len, seen)) == [32, 32, 32, 5]
    assert sorted(np.concatenate(seen)) == sorted(x[:, 0])


@pytest.mark.parametrize("keep_prob", [0.9, 0.5, 0.002])
def test_dropout_keeps_units_independently_and_at_exactly_the_stated_rate(keep_prob):
    settings = {"model__layers": [50, 9], "model__activation": "linear", "regularizer__keep_prob": [keep_prob, 1]}
    cohort, masks = Cohort([untrained(*array_problem(100), **settings)], processor()), []
    first, second, _ = cohort.backprops[100].network.workspaces
    for _ in range(1500):
        cohort.train_chunk()
        masks.append(first.buffer("slope", like=None)[0].copy())  # a linear unit's slope is its mask
        assert (second.buffer("slope", like=None) == 1).all()
    assert set(np.unique(masks)) == {0, 1 / keep_prob}
    kept = np.array(masks) > 0
    assert kept.mean() == pytest.approx(keep_prob, abs=6e-4 if keep_prob > 0.1 else 2e-4)
    for axis in range(3):  # the next step, row and unit
        assert abs(np.corrcoef(kept.ravel(), np.roll(kept, 1, axis).ravel())[0, 1]) < 0.002


def test_long_runs_with_dead_units_leave_no_subnormal_numbers():
    settings = {"training__dtype": "float32", "training__batch_size": 8, "training__betas": [0.9, 0.95]}
    member = untrained(*array_problem(64), regularizer__l2=1, **settings)
    member.plan.layout.tensors(member.state.theta)["b1"][:3] = -50
    cohort = Cohort([member], processor())
    for _ in range(400):
        cohort.train_chunk()
        state = np.abs(np.concatenate([cohort.theta, *cohort.optimizer.moments]))
        assert not ((state > 0) & (state < np.finfo(np.float32).tiny)).any()


@pytest.mark.parametrize(
    ("name", "variance"),
    [
        ("he", 2 / 400),
        ("xavier", 1 / 400),
        ("lecun", 1 / 400),
        ("glorot", 2 / 700),
        ("normal", 1),
        ("zeros", 0),
        ("truncated_normal", 0.7737 / 400),
    ],
)
def test_initializers_have_their_variance(name, variance):
    layout = Layout((Dense(400, 300, "relu"), Dense(300, 1)))
    theta = initial_weights(layout, name, 3, True, np.random.default_rng(0))
    assert layout.weights(theta)[0].var() == pytest.approx(9 * variance, rel=0.02)
    assert not layout.weights(theta)[1].any() and not theta[layout.unpenalised].any()


def test_warm_up_rises_to_the_peak_and_cosine_falls_from_it():
    factors = [Schedule("cosine", warmup=0.2).factor(step, 10, 2) for step in range(20)]
    assert factors[:5] == [0.25, 0.5, 0.75, 1, 1] and factors[12] == pytest.approx(0.5)


def follow(rule, dev_losses, halves=None):
    record = Record()
    for epoch, loss in enumerate(dev_losses):
        own = [[value, 0] for value in (loss, *(halves[epoch] if halves else (loss, loss)))]
        measured = Measurement(Figures(epoch, 1, 1, loss, 0, 0), own, np.full((2, 1), epoch))
        record.add(measured, rule, np.array([True, False]), lambda epoch=epoch: epoch)
        if record.status != "running":
            break
    return record


def test_the_best_epoch_is_kept_even_if_patience_never_runs_out():
    losses = [9, 8, 7, 6, 5, 4, 3, 2, 1, 2, 3]
    assert follow(Stopping(10), losses).kept_theta == 8
    assert follow(Stopping(10, restore_best=False), losses).kept_theta == 10
    assert len(follow(Stopping(2, min_delta=5), losses).history) == 3


def test_each_half_of_dev_is_scored_at_the_epoch_the_other_chose():
    record = follow(Stopping(), [3, 2, 2], [(3, 3), (1, 3), (3, 1)])
    assert (record.odd_logits[0, 0], record.even_logits[0, 0]) == (1, 2)
