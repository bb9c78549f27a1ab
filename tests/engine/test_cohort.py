from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

from dlx.engine.cohort import Cohort, Stack
from dlx.engine.initializers import initial_weights
from dlx.engine.layout import Layout
from dlx.engine.member import State
from dlx.engine.schedules import Schedule
from dlx.engine.stopping import Figures, Measurement, Record, Stopping
from dlx.store import files
from tests.helpers import array_problem, members

VARIATIONS = [
    {},
    {"seed": 1, "regularizer__keep_prob": 0.7},
    {"regularizer__l1": 0.5, "regularizer__weight_decay": 0.1, "regularizer__label_smoothing": 0.1},
    {"training__learning_rate": 1e6},
    {"regularizer__l2": 9, "training__clip_norm": 0.05, "training__class_weight": {"1": 3}},
    {"early_stopping__patience": 1, "early_stopping__min_delta": 1, "regularizer__augment": {"noise": 0.3}},
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_members_equal_the_same_networks_trained_alone(dtype):
    def build():
        shared = {"training__epochs": 6, "training__batch_size": 16, "training__dtype": dtype}
        return [members(*array_problem(100), **shared, **own)[0] for own in VARIATIONS]

    Cohort(together := build()).train()
    for alone, companion in zip(build(), together, strict=True):
        Cohort([alone]).train()
        np.testing.assert_array_equal(alone.state.record.kept_theta, companion.state.record.kept_theta)
        assert alone.state.record.history == companion.state.record.history
    assert [m.state.record.status for m in together] == ["finished"] * 3 + ["diverged", "finished", "stopped"]


@pytest.mark.parametrize("pause", [1, 4, 9])
def test_a_stored_state_goes_on_as_if_unbroken(pause):
    def build():
        settings = {
            "regularizer__keep_prob": 0.8,
            "regularizer__augment": {"noise": 0.1},
            "early_stopping__patience": 3,
        }
        return members(*array_problem(3000, 90), training__epochs=8, training__dtype="float32", **settings)

    Cohort(whole := build()).train()
    cohort = Cohort(first := build())
    for _ in range(pause):
        cohort.advance()
    cohort.save_states()
    files.write_bundle(Path("state.npz"), first[0].state.to_dict())
    second = build()
    second[0].state = State.from_dict(files.read_bundle(Path("state.npz")))
    Cohort(second).train()
    np.testing.assert_array_equal(second[0].state.theta, whole[0].state.theta)
    np.testing.assert_array_equal(second[0].state.record.history, whole[0].state.record.history)


@pytest.mark.parametrize(("optimizer", "rate"), [("sgd", 0.2), ("momentum", 0.03), ("adam", 0.02)])
def test_l1_is_the_lasso_with_exact_zeros(optimizer, rate):
    x, _, _ = problem = array_problem(200, 12, classes=0)
    settings = {"training__optimizer": optimizer, "training__learning_rate": rate, "training__epochs": 1000}
    (member,) = members(
        *problem,
        model__layers=[],
        regularizer__l1=16,
        training__batch_size="full",
        training__eval_every=1000,
        **settings,
    )
    Cohort([member]).train()
    own = member.plan.layout.weights(member.state.theta)[0][:, 0]
    lasso = Lasso(16 / 200, tol=1e-12).fit(x, member.source.y).coef_
    np.testing.assert_allclose(own, lasso, atol=1e-5)
    assert np.array_equal(own == 0, lasso == 0) and (own == 0).sum() >= 8


def test_l1_spares_weights_that_have_had_no_gradient_yet():
    (member,) = members(*array_problem(), model__zero_output=True, regularizer__l1=0.01, training__epochs=1)
    Cohort([member]).train()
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
    (member,) = members(*problem, model__layers=[], regularizer__l2=200, training__batch_size=batch_size, **settings)
    Cohort([member]).train()
    np.testing.assert_allclose(
        member.plan.layout.weights(member.state.theta)[0][:, 0], Ridge(200).fit(x, member.source.y).coef_, atol=0.015
    )


def test_an_epoch_uses_every_row_once():
    x, y, classes = array_problem(101)
    batches = list(Stack(members(x, y, classes, training__batch_size=32)).batches.chunk(0))
    assert [batch.x.shape[1] for batch in batches] == [32, 32, 32, 5]
    assert sorted(np.concatenate([batch.x[0, :, 0] for batch in batches])) == sorted(x[:, 0])


@pytest.mark.parametrize("keep_prob", [0.9, 0.5, 0.002])
def test_dropout_keeps_units_at_exactly_the_stated_rate(keep_prob):
    batches = Stack(members(*array_problem(100), model__layers=[50, 9], regularizer__keep_prob=[keep_prob, 1])).batches
    masks = [[mask.copy() for mask in next(batches.chunk(0)).dropout] for _ in range(1500)]
    first = np.array([pair[0] for pair in masks])
    assert set(np.unique(first)) == {0, 1 / keep_prob}
    assert (first > 0).mean() == pytest.approx(keep_prob, abs=6e-4 if keep_prob > 0.1 else 2e-4)
    assert all((pair[1] == 1).all() for pair in masks)


def test_long_runs_with_dead_units_leave_no_subnormal_numbers():
    (member,) = members(
        *array_problem(64),
        training__dtype="float32",
        training__batch_size=8,
        training__epochs=400,
        regularizer__l2=1,
        training__betas=[0.9, 0.95],
    )
    member.plan.layout.biases(member.state.theta)[0][:3] = -50
    cohort = Cohort([member])
    while cohort.running:
        cohort.advance()
        state = np.abs(np.concatenate([cohort.stack.theta, *cohort.stack.optimizer.moments]))
        subnormal = (state > 0) & (state < np.finfo(np.float32).tiny)
    assert not subnormal.any()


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
    layout = Layout((400, 300, 1), ("relu",))
    theta = initial_weights(layout, name, 3, True, np.random.default_rng(0))
    assert layout.weights(theta)[0].var() == pytest.approx(9 * variance, rel=0.02)
    assert not layout.weights(theta)[1].any() and not theta[layout.weights_end :].any()


def test_warm_up_rises_to_the_peak_and_cosine_falls_from_it():
    factors = [Schedule("cosine", warmup=0.2).factor(step, 10, 2) for step in range(20)]
    assert factors[:5] == [0.25, 0.5, 0.75, 1, 1] and factors[12] == pytest.approx(0.5)


def follow(rule, dev_losses, halves=None):
    record = Record()
    for epoch, loss in enumerate(dev_losses):
        own = [[value, 0] for value in (halves[epoch] if halves else (loss, loss))]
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
    assert follow(Stopping(), [3, 2, 2], [(3, 3), (1, 3), (3, 1)]).held_out_logits[:, 0].tolist() == [2, 1]
