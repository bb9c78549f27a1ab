import importlib.util
import shutil
import sys

import numpy as np
import pytest

import dlx
from dlx.engine import devices
from dlx.engine.formulas.activations import ACTIVATIONS
from tests.engine.stand_in import cupy_module
from tests.helpers import array_problem, trained

pytestmark = pytest.mark.usefixtures("no_plots")
HAS_CUPY = importlib.util.find_spec("cupy") is not None


@pytest.fixture(scope="session")
def cupy_in_c(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("The stand-in for a GPU needs a C compiler.")
    return cupy_module(tmp_path_factory.mktemp("kernels"))


@pytest.fixture
def stand_in(monkeypatch, cupy_in_c):
    monkeypatch.setitem(sys.modules, "cupy", cupy_in_c)
    devices.gpu.cache_clear()
    yield cupy_in_c
    devices.gpu.cache_clear()


@pytest.fixture(params=["stand-in", "real"])
def gpu(request):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    try:
        return devices.gpu()
    except dlx.InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (3, {"model__embedding": "cosines", "training__optimizer": "muon", "training__averaging": 2}),
        (2, {"model__embedding": "bins", "data__bins": 4, "model__batch_norm": True}),
        (3, {"model__layers": [7] * len(ACTIVATIONS), "model__activation": list(ACTIVATIONS), "model__ensemble": 3}),
        (3, {"regularizer__keep_prob": 0.7, "regularizer__l1": 0.3, "regularizer__label_smoothing": 0.1}),
        (3, {"model__loss": "squared_error", "regularizer__augment": {"noise": 0.1}, "training__eval_every": 2}),
        (2, {"training__optimizer": "momentum", "training__class_weight": {"0": 3}, "regularizer__weight_decay": 1}),
        (
            0,
            {"training__optimizer": "sgd", "training__clip_norm": 0.5, "regularizer__l2": 2, "model__input_scaling": 3},
        ),
    ],
)
def test_a_gpu_takes_the_same_steps_as_the_processor(gpu, classes, settings):
    settings = {"training__epochs": 4, "training__batch_size": 16, "training__learning_rate": 0.01} | settings
    here, there = (
        trained(*array_problem(49, classes=classes), training__device=name, **settings) for name in ("cpu", "cuda")
    )
    np.testing.assert_allclose(there.state.theta, here.state.theta, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(there.record.history, here.record.history, rtol=1e-7)


def test_the_commands_work_on_a_gpu(gpu):
    settings = ["training.epochs=5", "regularizer.l2=1", "model.ensemble=2", "regularizer.keep_prob=0.8"]
    here, there = (dlx.train("builtin:digits", [*settings, f"training.device={name}"]) for name in ("cpu", "cuda"))
    assert there.dev.loss == pytest.approx(here.dev.loss, rel=1e-3)
    assert dlx.evaluate(there).error == pytest.approx(dlx.evaluate(here).error, abs=0.01)
    swept = dlx.sweep(
        "builtin:digits", ["regularizer.keep_prob=0.05,0.9", "training.device=cuda", "regularizer.augment.shift=0.02"]
    )
    assert swept.best.change == {"regularizer.keep_prob": 0.9} and swept.best.dev_error < 0.05


@pytest.mark.parametrize(("shape", "axis"), [((3, 70, 5), 1), ((2, 5000, 3), 1), ((4, 1, 3001), 2), ((2, 300, 1), 2)])
def test_a_fused_kernel_sums_and_writes_as_numpy_does(gpu, shape, axis):
    def function(x, scale, shift, total, top):
        x *= scale
        np.tanh(x + shift).sum(axis=axis, keepdims=True, out=total)
        x.max(axis=axis, keepdims=True, out=top)

    rng, reduced = np.random.default_rng(0), np.zeros(shape).sum(axis, keepdims=True)
    here = [rng.standard_normal(shape[::-1]), rng.standard_normal(shape[2]), reduced, reduced.copy()]
    there = [gpu.xp.asarray(array) for array in here]
    function(here[0].T[::-1], here[1], 0.5, *here[2:])
    gpu.fused(function, there[0].T[::-1], there[1], 0.5, *there[2:])()
    for found, wanted in zip(there, here, strict=True):
        np.testing.assert_allclose(gpu.to_host(found), wanted, rtol=1e-11)


def test_unlike_trials_share_a_gpu_and_get_the_results_that_they_would_alone(gpu):
    grid = ["model.layers=[8],[16,8]", "training.epochs=3,5", "training.dtype=float64"]
    here, there = (dlx.sweep("builtin:moons", [*grid, f"training.device={name}"], jobs=1) for name in ("cpu", "cuda"))
    assert [entry.change for entry in there.trials] == [entry.change for entry in here.trials]
    assert [entry.dev_score for entry in there.trials] == [entry.dev_score for entry in here.trials]


def test_a_step_that_overflows_is_noticed_between_measurements(gpu):
    settings = {"training__optimizer": "sgd", "training__learning_rate": 1e6, "training__eval_every": 50}
    member = trained(*array_problem(49, classes=0), training__device="cuda", training__batch_size=8, **settings)
    assert member.record.status == "diverged" and member.state.epoch < 50


def test_host_and_device_arrays_do_not_mix(gpu):
    there, here = gpu.xp.ones(3), np.ones(3)
    for mixing in (lambda: there + here, lambda: here * there, lambda: np.asarray(there)):
        with pytest.raises(TypeError):
            mixing()


def test_free_memory_includes_what_the_pool_holds_idle(stand_in):
    assert devices.gpu().free_memory() == 2**33 + 2**32


def test_a_gpu_without_cublas_is_refused_before_the_data_is_read(stand_in, monkeypatch):
    def missing(*_):
        raise ImportError("libcublas.so.12: cannot open shared object file")

    monkeypatch.setattr(stand_in.cuda.device, "get_cublas_handle", missing)
    with pytest.raises(dlx.InputError, match=r"libcublas.*gpu extra"):
        dlx.train("builtin:moons", ["training.device=cuda"])


@pytest.mark.skipif(HAS_CUPY, reason="CuPy is installed")
def test_without_cupy_the_error_names_the_extra():
    with pytest.raises(dlx.InputError, match=r"cupy.*\[gpu\]"):
        dlx.train("builtin:moons", ["training.device=cuda"])
