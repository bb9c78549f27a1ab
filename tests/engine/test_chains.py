import gc

import numpy as np
import pytest

from dlx.engine.cohort import Cohort
from dlx.engine.devices import processor
from dlx.engine.kernels import recording, ufuncs
from dlx.engine.kernels.native import Native
from dlx.training import feed
from tests.helpers import array_problem, trained, untrained

RECIPES = [
    {"model__embedding": "bins", "data__bins": 4, "training__optimizer": "muon", "model__input_scaling": 3},
    {"model__embedding": "cosines", "regularizer__keep_prob": 0.8, "training__averaging": 1, "training__clip_norm": 1},
    {"model__batch_norm": True},
]
SHORT = {"training__batch_size": 16, "training__epochs": 3}


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize(
    ("function", "operands"),
    [
        (np.subtract, (normal(3, 4, 5), normal(3, 1, 5))),
        (np.subtract, (normal(5, 4, 3).T, normal(8, 5)[::-2])),
        (np.subtract, (normal(1), normal(1, 1))),
        (np.subtract, (normal(0, 3), normal(3))),
        (np.subtract, (normal(3, 0), normal(3, 1))),
        (np.cos, (normal(2, 3, 40, dtype=np.float64)[:, :, 5:],)),
        (np.matmul, (normal(2, 3, 7, 5), normal(3, 6, 5).swapaxes(1, 2))),
        (np.matmul, (normal(4, 2, 9, 8)[..., ::2], normal(4, 1))),
        (np.vecdot, (normal(2, 3, 50), normal(3, 50))),
    ],
)
def test_a_bound_ufunc_gives_what_numpy_does_at_every_call(function, operands):
    wanted = function(*operands)
    framed = np.full((*wanted.shape[:-1], wanted.shape[-1] + 2), np.nan, wanted.dtype)
    operation = ufuncs.bound_ufunc(function, *operands, framed[..., 1:-1])
    assert isinstance(operation, Native)
    for _ in range(2):
        framed[...] = np.nan
        operation()
        np.testing.assert_array_equal(framed[..., 1:-1], wanted)
        assert np.isnan(framed[..., [0, -1]]).all()


def clipped_decay(x, rate, out):
    x *= np.exp(-0.5 * rate)
    out[...] = np.where(abs(x) < 0.3, 0.0, x) + np.where(rate > 0, x, rate)


def total(x, rate, out):
    (x * rate).sum(axis=0, keepdims=True, out=out[:1])


@pytest.mark.parametrize(
    ("function", "room", "native"), [(clipped_decay, 2**20, True), (clipped_decay, 99, False), (total, 2**20, False)]
)
def test_a_function_of_arrays_is_replayed_on_their_present_values(monkeypatch, function, room, native):
    monkeypatch.setattr(recording, "_MOST_TEMPORARY_BYTES", room)
    wanted, found = ([normal(6, 7).T, normal(6), normal(7, 6)] for _ in range(2))
    operation = processor().fused(function, *found)
    assert isinstance(operation, Native) == native
    for _ in range(3):
        function(*wanted)
        operation()
    np.testing.assert_equal(found, wanted)


def test_a_chain_keeps_its_order_around_python_and_keeps_its_arrays_alive():
    device, x, seen = processor(), np.ones(500), []

    def times(factor):
        return device.fused(np.multiply, x, np.full(500, factor), x)

    chain = device.in_turn([times(2.0), times(3.0), lambda: seen.append(x[0]), times(5.0), times(7.0)])
    gc.collect()
    litter = [np.full(500, np.nan) for _ in range(50)]  # it would take the place of any array that was freed
    chain()
    assert seen == [6] and (x == 210).all() and litter


@pytest.mark.parametrize("settings", RECIPES)
def test_a_chunk_of_steps_is_one_call_and_gives_what_calls_from_python_do(monkeypatch, settings):
    problem = array_problem(70)
    cohort = Cohort([untrained(*problem, **settings, **SHORT)], processor())
    assert cohort.train_chunk() and [type(chunk) for chunk in cohort._chunks.values()] == [Native]

    chained = trained(*problem, **settings, **SHORT)
    monkeypatch.setattr(ufuncs, "_CAPSULE", b"of a later NumPy")
    monkeypatch.setattr(ufuncs, "_loop", ufuncs._loop.__wrapped__)
    np.testing.assert_array_equal(trained(*problem, **settings, **SHORT).state.theta, chained.state.theta)


def test_rows_that_each_step_fetches_are_those_that_would_be_encoded_for_it(monkeypatch):
    fetched = trained(*array_problem(70), **RECIPES[1], **SHORT)
    monkeypatch.setattr(feed, "KEPT_BYTES", 0)
    encoded = trained(*array_problem(70), **RECIPES[1], **SHORT)
    assert fetched.source.kept is not None and encoded.source.kept is None
    np.testing.assert_array_equal(fetched.state.theta, encoded.state.theta)
