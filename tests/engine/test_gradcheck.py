import numpy as np
import pytest

import dlx
from dlx.engine import activations, batches, gradcheck, network, optimizers
from tests.helpers import array_problem, members


def check(seed=0, classes=3, **settings):
    (member,) = members(
        *array_problem(classes=classes, seed=seed), seed=seed, **{"model__layers": [5, 5, 5]} | settings
    )
    return gradcheck.check_gradients("", member, np.random.default_rng(seed))


def failing(result):
    return {tensor.name for tensor in result.tensors if tensor.status == "failed"}


def after_backward(monkeypatch, slip):
    backward = network.Network.backward
    monkeypatch.setattr(network.Network, "backward", lambda self, *arguments: (backward(self, *arguments), slip(self)))


def test_a_doubled_weight_gradient_is_located(monkeypatch):
    after_backward(monkeypatch, lambda net: net.dW[1].__imul__(2))
    assert failing(result := check()) == {"W2"} and result.failed_layer == 2


def test_a_bias_that_takes_the_next_layers_delta_is_located(monkeypatch):
    after_backward(monkeypatch, lambda net: np.copyto(net.db[0], net.db[1]))
    assert failing(result := check()) == {"b1"} and result.failed_layer == 1


def test_a_sigmoid_slope_taken_of_z_is_located(monkeypatch):
    def slip(xp, z, slope):
        slope[...] = z * (1 - z)
        activations.logistic(xp, z)

    monkeypatch.setitem(activations.ACTIVATIONS, "sigmoid", slip)
    assert check(model__activation=["tanh", "sigmoid", "tanh"]).failed_layer == 2


@pytest.mark.parametrize(
    ("module", "name", "key"), [(optimizers, "add_l2_gradient", "l2"), (gradcheck, "soft_threshold", "l1")]
)
def test_a_missing_penalty_term_shows_in_the_weights_alone(monkeypatch, module, name, key):
    monkeypatch.setattr(module, name, lambda *_: None)
    assert failing(check(**{f"regularizer__{key}": 0.1})) == {"W1", "W2", "W3", "W4"}


def test_a_mask_that_is_unscaled_going_back_is_located(monkeypatch):
    backward = network.Network.backward
    monkeypatch.setattr(
        network.Network, "backward", lambda self, *rest: (self.slope[1].__imul__(0.6), backward(self, *rest))
    )
    assert check(regularizer__keep_prob=[1, 0.6, 1]).failed_layer == 2


def test_a_mask_that_is_never_scaled_is_caught(monkeypatch):
    monkeypatch.setattr(batches, "dropout_mask", lambda kept, scale, out: 1.0 * kept)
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
