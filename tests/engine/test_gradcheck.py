from dataclasses import replace

import numpy as np
import pytest

import dlx
from dlx.engine import gradcheck
from dlx.engine.devices import processor
from dlx.engine.formulas import activations, dropout, updates
from dlx.engine.kernels import loops
from dlx.engine.network import Network
from tests.helpers import array_problem, untrained


def check(seed=0, classes=3, **settings):
    member = untrained(*array_problem(classes=classes, seed=seed), seed=seed, **{"model__layers": [5, 5, 5]} | settings)
    return gradcheck.check_gradients("", member, processor(), np.random.default_rng(seed))


def failing(result):
    return {tensor.name for tensor in result.tensors if tensor.status == "failed"}


def around_backward(monkeypatch, before=lambda layers: None, after=lambda layers: None):
    backward = Network.backward

    def slipping(self, *arguments):
        return [lambda: before(self.workspaces), *backward(self, *arguments), lambda: after(self.workspaces)]

    monkeypatch.setattr(Network, "backward", slipping)


def test_a_doubled_weight_gradient_is_located(monkeypatch):
    around_backward(monkeypatch, after=lambda layers: layers[1].gradients["W"].__imul__(2))
    assert failing(result := check()) == {"W2"} and result.failed_layer == 2


def test_a_bias_that_takes_the_next_layers_delta_is_located(monkeypatch):
    around_backward(monkeypatch, after=lambda layers: np.copyto(layers[0].gradients["b"], layers[1].gradients["b"]))
    assert failing(result := check()) == {"b1"} and result.failed_layer == 1


def test_a_sigmoid_slope_taken_of_z_is_located(monkeypatch):
    slip = replace(activations.ACTIVATIONS["sigmoid"], slope=lambda z, a: z * (1.0 - z))
    monkeypatch.setitem(activations.ACTIVATIONS, "sigmoid", slip)
    assert check(model__activation=["tanh", "sigmoid", "tanh"]).failed_layer == 2


@pytest.mark.parametrize(
    ("key", "name", "left_out"), [("l2", "with_l2", lambda g, w, l2: g), ("l1", "soft_threshold", lambda w, by: w)]
)
def test_a_penalty_that_the_optimizer_leaves_out_shows_in_the_weights_alone(edit_engine, key, name, left_out):
    edit_engine(updates, name, left_out)
    assert failing(check(**{f"regularizer__{key}": 0.1})) == {"W1", "W2", "W3", "W4"}


def test_a_mask_that_is_unscaled_going_back_is_located(monkeypatch):
    around_backward(monkeypatch, before=lambda layers: layers[1].buffer("slope", like=None).__imul__(0.6))
    assert check(regularizer__keep_prob=[1, 0.6, 1]).failed_layer == 2


def test_a_mask_that_is_never_scaled_is_caught(edit_engine):
    mask = dropout.mask
    for module in (loops, gradcheck):
        edit_engine(module, "mask", lambda position, key, cutoff, scale: mask(position, key, cutoff, 1.0))
    assert not check(regularizer__keep_prob=0.6).passed


def test_a_correct_network_never_fails():
    rng = np.random.default_rng(0)
    for seed in range(300):
        depth = int(rng.choice([0, 1, 2, 3, 20], p=[0.1, 0.3, 0.3, 0.25, 0.05]))
        settings = {
            "model__layers": rng.integers(1, 6, depth).tolist(),
            "model__activation": str(rng.choice(list(activations.ACTIVATIONS))),
            "model__initializer": str(rng.choice(["auto", "normal", "zeros", "bengio"])),
            "model__init_gain": float(rng.choice([0.1, 1, 3])),
            "regularizer__l1": float(rng.choice([0, 2])),
            "regularizer__l2": float(rng.choice([0, 2])),
            "regularizer__keep_prob": float(rng.choice([1, 0.6])),
        }
        assert check(seed, int(rng.choice([0, 2, 4])), **settings).passed, (seed, settings)


def test_gradients_that_vanish_are_reported_as_too_small():
    result = check(model__layers=[4] * 20, model__activation="sigmoid")
    assert result.passed and (result.tensors[0].status, result.tensors[-1].status) == ("too_small", "ok")


def test_large_tensors_are_sampled():
    (result,) = dlx.gradcheck("builtin:digits", ["model.layers=[300,200]", "regularizer.l2=1"]).checks
    assert result.passed and 0 < result.tensors[0].checked < result.tensors[0].size


def test_a_planted_fault_is_found_in_its_own_tensor():
    (check,) = dlx.gradcheck(plant="W2").checks
    assert [tensor.name for tensor in check.tensors if tensor.status == "failed"] == ["W2"]
    with pytest.raises(dlx.InputError, match="W1, b1"):
        dlx.gradcheck("builtin:moons", plant="W9")
