"""Where the trials of a search are trained."""

import multiprocessing

import dlx
from dlx.search import runner

CONFIG = {"data": {"path": "builtin:moons"}, "training": {"epochs": 2}}


def sweep_that_wants_workers():
    runner._WORTH_PROCESSES, runner.available_cores = 0, lambda: 2
    return dlx.sweep(CONFIG, {"model.layers": [[4], [8], [4, 4]]}, jobs=2).best_config


def test_a_daemonic_process_trains_by_itself():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(sweep_that_wants_workers).exists()
