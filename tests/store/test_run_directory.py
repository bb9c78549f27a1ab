import json
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from tests.helpers import DLX, cli, read_json

LONG = [
    "builtin:digits",
    "training.epochs=400",
    "regularizer.keep_prob=0.8",
    "regularizer.augment.shift=0.1",
    "early_stopping.patience=150",
]
# The same command, with checkpoints close enough together for a short run to have many.
EAGER = [
    sys.executable,
    "-c",
    "import dlx.store.checkpoints as c, dlx.cli.app as a; c.LEAST_SECONDS = 0.05; c._WORK_PER_SAVE = 2; a.main()",
]


def start(command, until):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    deadline = time.monotonic() + 60
    while not until() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.005)
    return process


def outcome(run):
    with np.load(Path(run) / "model.npz") as model:
        return {name: values.tobytes() for name, values in model.items()}, pd.read_csv(Path(run) / "history.csv").drop(
            columns="seconds"
        ).to_csv()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(dlx.train(LONG[0], LONG[1:], out=tmp_path_factory.mktemp("whole") / "run").run)


def test_kills_at_random_moments_change_nothing(unbroken):
    rng, checkpoint = random.Random(0), Path("run/checkpoint.npz")
    process = start([*EAGER, "train", *LONG, "--out", "run"], Path("run").exists)
    for _ in range(4):
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.communicate()
        before = checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0
        process = start(
            [*EAGER, "resume", "run"],
            lambda before=before: checkpoint.exists() and checkpoint.stat().st_mtime_ns > before,
        )
    process.communicate()
    assert process.returncode == 0 and outcome("run") == unbroken
    assert not checkpoint.exists() and not list(Path("run").glob(".*.tmp"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_best_model_and_says_how_to_go_on(unbroken, number):
    process = start([*EAGER, "train", *LONG, "--out", "run"], Path("run/checkpoint.npz").exists)
    process.send_signal(number)
    assert "dlx resume run" in process.communicate()[1] and process.returncode == 128 + number
    assert dlx.load("run").predict(np.zeros((1, 8, 8))).shape == (1,)
    with pytest.raises(dlx.InputError, match="dlx resume"):
        dlx.evaluate("run")
    assert outcome(dlx.resume("run").run) == unbroken


def test_a_full_disk_leaves_the_last_checkpoint_whole(unbroken):
    process = start([*EAGER, "train", *LONG, "--out", "run"], Path("run/checkpoint.npz").exists)
    process.kill()
    process.communicate()
    before = Path("run/checkpoint.npz").read_bytes()
    # Past a file-size limit, writes fail part of the way through, just as on a full disk.
    failed = cli(
        "resume",
        "run",
        "--json",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert json.loads(failed.stdout)["error"] == "disk_error" and Path("run/checkpoint.npz").read_bytes() == before
    assert outcome(dlx.resume("run").run) == unbroken


@pytest.mark.parametrize(
    "command",
    [
        ["sweep", "builtin:digits", f"model.layers={','.join(f'[{size}]' for size in range(20, 36))}"],
        ["tune", "builtin:circles?rows=1700", "split.ratios=2:3", "model.layers=[1]", "training.epochs=20"],
    ],
)
def test_a_killed_search_resumes_without_repeating_trials(command):
    process = start([*DLX, *command, "--out", "run", "--jobs", 2], lambda: any(Path("run/trials").glob("*.npz")))
    process.kill()
    process.communicate(timeout=30)  # returns only once the workers, which share its pipes, have gone too
    finished = {path: path.stat().st_mtime_ns for path in Path("run/trials").glob("*.npz")}
    assert read_json("run/run.json")["status"] == "running"
    cli("resume", "run")
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    cli(*command, "--out", "whole")
    assert Path("run/best.yaml").read_text() == Path("whole/best.yaml").read_text()


def test_runs_started_together_get_their_own_directories():
    processes = [start([*DLX, "train", "builtin:penguins", "--json"], lambda: True) for _ in range(4)]
    assert sorted(json.loads(process.communicate()[0])["run"] for process in processes) == [
        f"runs/penguins-00{n}" for n in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize(
    "name", ["run.json", "config.yaml", "model.npz", "metrics.json", "split.npz", "diagnosis.json", "history.csv"]
)
@pytest.mark.parametrize("damage", [lambda content: content[:20], lambda content: b"[]"])
def test_a_damaged_file_is_named(churn_run, name, damage):
    path = Path(shutil.copytree(churn_run, "run")) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(dlx.InputError, match=re.escape(name)):
        dlx.evaluate("run")
        dlx.diagnose("run", quick=True, bayes_error=0.1)


def test_a_newer_format_is_refused(churn_run):
    path = Path(shutil.copytree(churn_run, "run")) / "run.json"
    path.write_text(json.dumps(read_json(path) | {"format": 5}))
    with pytest.raises(dlx.InputError, match=r"run\.json is format 5"):
        dlx.load("run")


def test_of_two_runs_started_into_one_directory_only_one_is_written():
    processes = [
        start([*DLX, "train", "builtin:penguins", f"seed={seed}", "--out", "run"], lambda: True) for seed in (1, 2)
    ]
    assert sorted((process.communicate(), process.returncode)[1] for process in processes) == [0, 2]
    assert read_json("run/run.json")["status"] == "finished"
