import importlib.util
import sys
import types

import numpy as np
import pytest

import dlx
from dlx.engine import devices

SETTINGS = ["training.epochs=5", "regularizer.l2=1", "model.ensemble=2"]
HAS_CUPY = importlib.util.find_spec("cupy") is not None


@pytest.fixture
def stand_in(monkeypatch):
    """NumPy under CuPy's name. It runs dlx's GPU code, and says nothing about CuPy itself."""
    cupy = types.ModuleType("cupy")
    vars(cupy).update({name: getattr(np, name) for name in np.__all__ if not name.startswith("_")}, asnumpy=np.asarray)
    cupy.cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(memGetInfo=lambda: (2**33, 2**33)))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    devices.device_named.cache_clear()
    yield
    devices.device_named.cache_clear()


def assert_agrees_with_the_processor():
    here, there = (dlx.train("builtin:digits", [*SETTINGS, f"training.device={name}"]) for name in ("cpu", "cuda"))
    assert there.dev.loss == pytest.approx(here.dev.loss, rel=1e-3)
    assert dlx.evaluate(there).error == pytest.approx(dlx.evaluate(here).error, abs=0.01)
    swept = dlx.sweep(
        "builtin:digits", ["regularizer.keep_prob=0.05,0.9", "training.device=cuda", "regularizer.augment.shift=0.02"]
    )
    assert swept.best.change == {"regularizer.keep_prob": 0.9} and swept.best.dev_error < 0.05


def test_the_gpu_code_path_agrees_with_the_processor(stand_in, no_plots):
    assert_agrees_with_the_processor()


def test_the_gpu_generator_gives_even_and_unrelated_bytes(stand_in):
    noise = devices.Cuda().random_bytes([np.random.default_rng(seed) for seed in (0, 1)], 256_000)
    assert np.abs(np.bincount(noise[0]) - 1000).max() < 140
    assert abs(np.corrcoef(noise)[0, 1]) < 0.01


@pytest.mark.skipif(not HAS_CUPY, reason="needs CuPy and a GPU")
def test_a_real_gpu_agrees_with_the_processor():
    try:
        devices.Cuda()
    except dlx.InputError as error:
        pytest.skip(str(error))
    assert_agrees_with_the_processor()


@pytest.mark.skipif(HAS_CUPY, reason="CuPy is installed")
def test_without_cupy_the_error_names_the_extra():
    with pytest.raises(dlx.InputError, match=r"cupy.*\[gpu\]"):
        dlx.train("builtin:moons", ["training.device=cuda"])
