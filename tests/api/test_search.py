import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import dlx
from dlx.search import runner
from dlx.store.run import Run

pytestmark = pytest.mark.usefixtures("no_plots")
SPACE = [
    "training.learning_rate=1e-5,1e-3,1e-2,1e7",
    "regularizer.keep_prob=1,0.8",
    "model.layers=[8],[16,16]",
    "training.epochs=15",
]


def test_a_sweep_ranks_drops_and_survives_divergence():
    result = dlx.sweep("builtin:digits", SPACE, jobs=1)
    statuses = {
        rate: {e.status for e in result.trials if e.change["training.learning_rate"] == rate}
        for rate in (1e-5, 1e-2, 1e7)
    }
    assert statuses == {1e-5: {"dropped"}, 1e-2: {"finished"}, 1e7: {"diverged"}}
    assert result.corrected_error >= result.best.dev_error == dlx.train(result.best_config).dev.expected_error
    assert dlx.sweep("builtin:digits", SPACE, early_drop=False, jobs=1).best == result.best


def test_results_do_not_depend_on_the_number_of_jobs(monkeypatch):
    monkeypatch.setattr(runner, "_WORTH_PROCESSES", 0)
    alone, shared = (dlx.sweep("builtin:digits", SPACE, repeats=2, jobs=jobs) for jobs in (1, 2))
    assert alone.trials == shared.trials


def test_folds_cover_train_and_dev_and_the_split_is_never_swept():
    assert (
        "5-fold cross-validation over 275" in dlx.sweep("builtin:penguins", ["data.drop=[],[island]"], folds=5).method
    )
    with pytest.raises(dlx.InputError, match="test rows would train"):
        dlx.sweep("builtin:penguins", ["split.seed=0,1"])
    with pytest.raises(dlx.InputError, match="keep_prob"):
        dlx.sweep("builtin:penguins", ["regularizer.keep_prob=1,0"])
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize("idle", [False, True])
def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, idle):
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    space = [f"model.layers={','.join(f'[{size}]' for size in range(20, 32))}", "training.epochs=60"]
    options = {
        "n_workers": 0,
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
        "protocol": "tcp://",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
        ]
        workers = [
            subprocess.Popen([*command, "--no-nanny", "--no-dashboard"], cwd=elsewhere, stderr=subprocess.DEVNULL)
            for _ in range(2)
        ]

        class Saboteur(dlx.Progress):
            stages = 0

            def start(self, label, total):
                self.stages += 1
                if idle and self.stages == 2:  # between the stages, Dask thins the data down to one copy
                    while len(holders := [worker for worker, keys in client.has_what().items() if keys]) > 1:
                        time.sleep(0.1)
                    pid = client.run(os.getpid)[holders[0]]
                    workers.sort(key=lambda worker: worker.pid != pid)
                    workers[0].kill()

            def update(self, done, note=""):
                if not idle:
                    workers[0].kill()

        try:
            client.wait_for_workers(2, timeout=60)
            remote = dlx.sweep("builtin:digits", space, cluster=cluster.scheduler_address, progress=Saboteur())
            assert workers[0].wait(5) < 0
        finally:
            for worker in workers:
                worker.kill()
    assert remote.trials == dlx.sweep("builtin:digits", space, jobs=1).trials


def test_tune_rescues_a_config_with_two_faults():
    settings = ["model.layers=[1]", "training.learning_rate=1e-5", "training.epochs=20", "split.ratios=2:3"]
    result = dlx.tune("builtin:circles?rows=1700", settings, budget=60, jobs=1)
    assert result.steps and result.trained.dev.error < 0.08 and result.stopped.startswith("No further remedy helps.")
    assert result.unproven["model.ensemble"] == result.trained.members == 8
    assert dlx.train(result.best_config).dev.error == result.trained.dev.error


def test_compare_pairs_runs_on_the_dev_rows_that_they_share():
    weak, strong, other = (
        dlx.train("builtin:circles", [setting]) for setting in ("model.layers=[1]", "seed=1", "split.seed=1")
    )
    result = dlx.compare(weak, strong, other)
    assert result.settings == {"seed": [0, 1, 0], "split.seed": [0, 0, 1], "model.layers": [[1], [64, 64], [64, 64]]}
    assert (
        result.runs[1].gain == pytest.approx(weak.dev.expected_error - strong.dev.expected_error)
        and result.runs[1].interval[0] > 0
    )
    shared = np.intersect1d(*(Run(run.run).split().dev for run in (weak, other)))
    assert result.runs[2].shared_dev_rows == len(shared) < weak.dev.rows and result.plot.exists()
    assert f"{len(shared)} dev rows that they share" in result.sentences[1]

    (other.run / "metrics.json").write_text("{")
    table = dlx.runs(sort="dev_error")
    assert [(row.run, row.dev_error) for row in table.runs] == [
        (strong.run, strong.dev.error),
        (weak.run, weak.dev.error),
        (other.run, None),
    ]
    assert "metrics.json" in table.warnings[0]
