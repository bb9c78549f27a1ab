import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from dlx.cores import one_blas_thread, usable_threads
from dlx.engine.devices import processor
from dlx.engine.kernels import helpers
from dlx.training.fit import fit
from tests.helpers import array_problem, last_thetas, on_arrays

LARGE = {"model__layers": [300, 250], "training__batch_size": 200, "training__epochs": 4, "regularizer__keep_prob": 0.9}


@pytest.mark.parametrize("threads", [2, 3])
def test_the_result_is_the_same_whoever_does_the_pieces(monkeypatch, threads):
    task = on_arrays(*array_problem(900, 500), **LARGE)
    monkeypatch.setattr(helpers, "_ENOUGH_CORES", 0)
    shared = last_thetas(fit(*task, threads=threads))
    monkeypatch.setattr(helpers.Helpers, "_worth_sharing", lambda self: False)
    np.testing.assert_array_equal(last_thetas(fit(*task, threads=threads)), shared)
    np.testing.assert_allclose(last_thetas(fit(*task, threads=1)), shared, atol=1e-9)


@pytest.mark.parametrize(("rows", "inner", "columns"), [(700, 90, 333), (33, 600, 700), (5, 3000, 900), (9, 1, 7)])
def test_a_product_in_pieces_is_the_whole_product(rows, inner, columns):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((2, inner, rows)).swapaxes(1, 2), rng.standard_normal((2, inner, columns))
    out = np.full((2, rows, columns), np.nan)
    processor(4).product(left, right, out)()
    np.testing.assert_allclose(out, left @ right, atol=1e-10)


def test_helpers_stand_down_when_they_get_too_little_of_the_cores(monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 0.0)
    monkeypatch.setattr(helpers, "_WINDOW", 0)
    monkeypatch.setattr(helpers, "_LEAST_REST", 60)
    crew, workers = helpers.Helpers(2), []
    for _ in range(50):
        crew.run([lambda: time.sleep(0.001), lambda: workers.append(threading.current_thread())])
    assert len(workers) == 50 and set(workers[25:]) == {threading.current_thread()}


def test_a_failure_in_a_helper_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        helpers.Helpers(2).run([lambda: time.sleep(0.01), lambda: 1 / 0])


def test_small_networks_start_no_thread(monkeypatch):
    monkeypatch.setattr(helpers.Helpers, "_start_helpers", None)
    assert fit(*on_arrays(*array_problem(5000, 64), training__epochs=1, model__layers=[64, 64]), threads=8).epochs == 1


def test_the_callers_blas_setting_is_obeyed_and_given_back():
    before = threadpool_info()
    with threadpool_limits(1):
        assert usable_threads() == 1
    allowed = usable_threads()
    with one_blas_thread():
        assert usable_threads() == allowed
    assert threadpool_info() == before
