from dataclasses import replace

import numpy as np
import pytest

import dlx
from dlx.engine.cohort import Cohort
from dlx.engine.convolution import Grid
from dlx.engine.device import NUMPY
from dlx.engine.devices import processor
from dlx.engine.gradcheck import check_gradients
from dlx.engine.health import layer_health
from dlx.engine.initializers import initial_weights
from dlx.engine.kernels import helpers, tiles
from dlx.engine.layers import Conv, Dense, ScaledDense
from dlx.engine.layout import Layout
from dlx.engine.predictor import Predictor
from dlx.training.feeds import Feeds
from dlx.training.fit import fit, fit_many, untrained_fit
from dlx.training.starts import WarmStart
from tests.engine.images import CONV, on_images, unsettled
from tests.engine.test_devices import cupy_in_c, gpu, stand_in  # noqa: F401 (fixtures)
from tests.helpers import array_problem, backpropagated, last_thetas, untrained

BRIEFLY = CONV | {"training__epochs": 3, "training__batch_size": 8, "regularizer__keep_prob": 0.8}


def logits_of(member, layout, theta):
    rows = member.train_rows
    return Predictor(layout, theta.dtype, len(rows)).logits([theta], rows, member.source.fill)[0]


def convolved(device, grid, channels_in, channels_out):
    """z, the winners, dW and dx for two members, in float32."""
    rng, outputs = np.random.default_rng(0), len(grid.centres()) // (4 if grid.pooled else 1) * channels_out
    # Whole numbers make every sum exact in any order, and give the pools ties.
    shapes = (2, 7, grid.height * grid.width * channels_in), (2, 3, 3, channels_in, channels_out), (2, 7, outputs)
    x, W, dz = (device.xp.asarray(rng.integers(-3, 4, shape).astype(np.float32)) for shape in shapes)
    z, dW, dx = (device.xp.full_like(like, np.nan) for like in (dz, W, x))
    winners = device.xp.zeros(z.shape, np.uint8) if grid.pooled else None
    device.convolve(grid, x, W, z, winners)()
    device.convolve_back(grid, x, W, dz, winners, dW, dx)()
    return [device.to_host(found) for found in (z, winners, dW, dx) if found is not None]


@pytest.mark.parametrize("registers", [(32, 64), (16, 32), (32, 16)], ids=["AVX-512", "AVX2", "NEON"])
def test_tiles_cover_any_number_of_channels_on_any_processor(monkeypatch, registers):
    monkeypatch.setattr(tiles, "registers", lambda: tiles.Registers(*registers))
    for grid in (Grid(7, 5, pooled=True), Grid(1, 1), Grid(17, 18), Grid(18, 19, pooled=True)):
        for channels in ((16, 16), (17, 24), (33, 48), (64, 49), (20, 100)):
            np.testing.assert_equal(convolved(processor(2), grid, *channels), convolved(NUMPY, grid, *channels))


def test_a_lone_channel():
    np.testing.assert_equal(*(convolved(device, Grid(5, 4, True), 1, 1) for device in (processor(), NUMPY)))


@pytest.mark.parametrize(
    ("settings", "least_gamma", "kept"),
    [
        (CONV, 0.1, []),
        (CONV, -1, ["gamma1", "gamma2"]),  # those before a pool
        ({"model__batch_norm": True, "model__input_scaling": 2}, -1, []),
    ],
)
def test_folding_is_exact(settings, least_gamma, kept):
    member = unsettled(least_gamma=least_gamma, **settings)
    layout, theta = member.plan.layout, member.state.theta
    plain, folded = layout.folded(theta)
    assert [slot.name for slot in plain.slots if slot.parameter.name in ("gamma", "s")] == kept
    np.testing.assert_allclose(logits_of(member, plain, folded), logits_of(member, layout, theta), atol=1e-12)


@pytest.mark.parametrize("least_gamma", [0.1, -1])
def test_a_warm_start_predicts_and_trains_as_the_saved_model_predicted(least_gamma):
    member = unsettled(least_gamma=least_gamma, **CONV)
    saved, theta = member.plan.layout.folded(member.state.theta)
    config, dataset, split = on_images(**CONV, training__batch_size="full")
    warm = untrained_fit(config, split, Feeds(dataset, WarmStart([saved.tensors(theta)]))).networks.learners[0]
    wanted = logits_of(member, saved, theta)
    np.testing.assert_allclose(logits_of(warm, warm.plan.layout, warm.state.theta), wanted, atol=1e-3)
    np.testing.assert_allclose(backpropagated(warm).backprops[12].network.logits[0], wanted, atol=1e-3)


def test_batch_norm_that_was_not_folded_cannot_start_a_network_without_it():
    member = unsettled(**CONV)
    start = WarmStart([member.plan.layout.tensors(member.state.theta)])
    with pytest.raises(dlx.InputError, match="batch_norm"):
        fit(*on_images(**CONV | {"model__batch_norm": False}), start=start)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_member_does_not_depend_on_its_companions(dtype):
    config, dataset, split = on_images(17, **BRIEFLY, training__dtype=dtype)  # the last batch is one row
    changes = [{}, {"seed": 1, "regularizer.keep_prob": 1}, {"regularizer.l1": 1, "training.learning_rate": 0.1}]
    wanted = [(config.changed(change), split) for change in changes]
    for together, (own, _) in zip(fit_many(wanted, dataset), wanted, strict=True):
        assert together.status == "finished"
        np.testing.assert_array_equal(last_thetas(together), last_thetas(fit(own, dataset, split)))


def test_the_result_is_the_same_whoever_does_the_pieces(monkeypatch):
    task = on_images(90, (28, 28, 2), **BRIEFLY | {"model__conv": [[16], [16, 16]], "training__batch_size": 45})
    monkeypatch.setattr(helpers, "_ENOUGH_CORES", 0)
    shared = last_thetas(fit(*task, threads=3))
    monkeypatch.setattr(helpers.Helpers, "_worth_sharing", lambda self: False)
    np.testing.assert_array_equal(last_thetas(fit(*task, threads=3)), shared)
    np.testing.assert_allclose(last_thetas(fit(*task, threads=1)), shared, atol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"regularizer__augment": {"flip": "both", "rotate": 20, "distort": 0.1, "rgb_shift": 0.3}},
        {"model__batch_norm": False, "training__optimizer": "muon", "training__clip_norm": 0.5},
    ],
)
def test_a_gpu_takes_the_same_steps_as_the_processor(gpu, settings):  # noqa: F811
    settings = BRIEFLY | {"model__ensemble": 2} | settings
    here, there = (fit(*on_images(17, **settings, training__device=name)) for name in ("cpu", "cuda"))
    moved = "regularizer__augment" in settings  # the processor moves images in float32
    np.testing.assert_allclose(last_thetas(there), last_thetas(here), rtol=1e-6, atol=1e-5 if moved else 1e-8)


@pytest.mark.parametrize("block_values", [2**23, 3000])
def test_a_gpu_convolves_exactly(gpu, monkeypatch, block_values):  # noqa: F811
    monkeypatch.setattr(gpu, "block_values", block_values)
    for grid, channels in ((Grid(7, 5, pooled=True), (17, 24)), (Grid(1, 1), (3, 5)), (Grid(17, 18), (1, 2))):
        np.testing.assert_equal(convolved(gpu, grid, *channels), convolved(processor(), grid, *channels))


def test_penalties_reach_the_kernels_and_spare_batch_norm():
    member = unsettled(**CONV, regularizer__l1=1e4, training__optimizer="sgd", training__learning_rate=0.1)
    cohort = Cohort([member], processor())
    cohort.train_chunk()
    tensors = member.plan.layout.tensors(cohort.theta[0])
    assert not tensors["W1"].any() and tensors["gamma1"].all() and tensors["variance1"].all()


def test_convolutions_follow_the_first_hidden_layer():
    settings = {"model__layers": [4, 4], "model__activation": ["elu", "tanh"], "regularizer__keep_prob": [0.5, 0.9]}
    member = unsettled(**CONV | settings, model__input_scaling=2)
    assert [type(layer) for layer in member.plan.layout.folded(member.state.theta)[0].layers] == [Conv] * 3 + [
        Dense
    ] * 3
    assert [layer.activation for layer in member.plan.layout.layers] == ["elu"] * 4 + ["tanh", "linear"]
    assert member.hyperparameters.keep_probs == (1, 1, 0.5, 0.5, 0.9, 1)
    alone = unsettled(model__conv=[[2, 2]], model__layers=[], regularizer__keep_prob=0.7)
    assert alone.hyperparameters.keep_probs == (1, 0.7, 1)


def test_a_side_that_runs_out_is_refused():
    unsettled(model__conv=[[1]] * 3)
    with pytest.raises(dlx.InputError, match="9×8 have room for 3, not 4"):
        unsettled(model__conv=[[1]] * 4)


def test_health_counts_channels():
    member = unsettled(**CONV, least_gamma=0.5)
    member.plan.layout.tensors(member.state.theta)["b3"][...] = -100, 1, 1, 1
    health = layer_health(member, member.state.theta, member.train_rows)
    assert [layer.units for layer in health] == [3, 5, 4, 6, 3] and health[2].dead == 0.25


def test_large_images_are_predicted_a_few_at_a_time():
    layout = Layout((Conv(224 * 224 * 3, 112 * 112 * 32, 224, 224, pooled=True), Dense(112 * 112 * 32, 1)))
    assert Predictor(layout, np.dtype(np.float32), 10_000).block <= 8


def test_input_scaling_passes_a_gradient_back():
    member, layout = untrained(*array_problem()), Layout((Dense(4, 6, "tanh"), ScaledDense(6, 3, speed=3.0)))
    member.plan = replace(member.plan, layout=layout)
    member.hyperparameters = replace(member.hyperparameters, keep_probs=(1, 1))
    member.state.theta = initial_weights(layout, "auto", 1, False, np.random.default_rng(0))
    assert check_gradients("", member, processor(), np.random.default_rng(0)).passed
