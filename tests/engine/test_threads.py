import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from dlx import cores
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
    task = on_arrays(*array_problem(5000, 64), training__epochs=1, model__layers=[64, 64])
    assert fit(*task, threads=8).networks.rounds == 1


def test_the_callers_blas_setting_is_obeyed_and_given_back():
    before = threadpool_info()
    with threadpool_limits(1):
        assert usable_threads() == 1
    allowed = usable_threads()
    with one_blas_thread():
        assert usable_threads() == allowed
    assert threadpool_info() == before


def overlapping_in_two_threads(look):
    """What each thread sees while the second is still at work, and once both are done. The first leaves first."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        holds = {thread: one_blas_thread() for thread in (first, second)}
        for thread, hold in holds.items():
            thread.submit(hold.__enter__).result()
        seen = []
        for thread, hold in holds.items():
            thread.submit(hold.__exit__, None, None, None).result()
            seen.append([each.submit(look).result() for each in holds])
        return seen


def test_the_blas_limit_comes_back_after_calls_that_overlap():
    shared = cores._blas().libraries.select(threading_layer="pthreads").lib_controllers
    if not shared:
        pytest.skip("This BLAS has no limit for the whole process.")
    with threadpool_limits(3):
        assert overlapping_in_two_threads(shared[0].get_num_threads) == [[1, 1], [3, 3]]


class ThreadLocalBlas(threading.local):
    user_api, internal_api, prefix, filepath, num_threads = "blas", "mkl", "libmkl_rt", "libmkl_rt.so", 4

    def set_num_threads(self, count):
        self.num_threads = count

    def info(self, **_):
        return {"user_api": self.user_api, "internal_api": self.internal_api, "num_threads": self.num_threads}


def pretend_blas_is(libraries, monkeypatch):
    monkeypatch.setattr(cores, "ThreadpoolController", lambda: ThreadpoolController._from_controllers(libraries))
    monkeypatch.setattr(cores, "_blas", cache(cores._Blas))


def test_a_limit_that_is_set_by_thread_comes_back_in_each(monkeypatch):
    pretend_blas_is([mkl := ThreadLocalBlas()], monkeypatch)
    assert overlapping_in_two_threads(lambda: mkl.num_threads) == [[4, 1], [4, 4]]


def test_a_blas_that_cannot_be_limited_is_left_alone(monkeypatch):
    pretend_blas_is([], monkeypatch)
    assert usable_threads() == min(8, cores.available_cores())


def test_helpers_keep_working_under_the_coarse_clock_of_windows(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.perf_counter, clock.process_time = lambda: clock.now, lambda: 2 * int(64 * clock.now) / 64
    monkeypatch.setattr(helpers, "time", clock)
    monkeypatch.setattr(helpers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(helpers.Helpers, "_start_helpers", lambda self: None)
    crew = helpers.Helpers(2)
    crew._helpers[1] = threading.current_thread()
    for step in range(3000):
        clock.now = step / 1000
        assert crew._worth_sharing()
