"""Each step of each kind of job, from `init`'s config, at three sizes: python -m benchmarks.jobs [JOB ...]"""

import json
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

import dlx

from .common import DLX, print_table, run, seconds
from .job_data import TABLES, data_for

SIZES = (1_000, 10_000, 100_000)
STEPS = ("init", "train", "explain", "evaluate", "predict", "export")


def timed(job: str, size: int) -> list[str]:
    """Seconds as a command, and as a call in a process that has imported dlx already."""
    data, target, level = data_for(job, size), "y" if job in TABLES else None, 0.9 if job == "prices" else None
    commands = {
        "init": [data, *["--target", target] * bool(target), "-o", "job.yaml", "--force"],
        "train": ["job.yaml", "--out", "a", "--force"],
        "explain": ["a"],
        "evaluate": ["a"],
        "predict": ["a", data, *["--range", level] * bool(level), "-o", "p.csv", "--force"],
        "export": ["a", "--format", "numpy", "-o", "model", "--force"],
    }
    calls = {
        "init": lambda: dlx.init(data, target, output="job.yaml", force=True),
        "train": lambda: dlx.train("job.yaml", out="b", force=True),
        "explain": lambda: dlx.explain("b"),
        "evaluate": lambda: dlx.evaluate("b"),
        "predict": lambda: dlx.predict("b", data, "p.csv", range=level, force=True),
        "export": lambda: dlx.export("b", "numpy", "model", force=True),
    }
    times = {
        step: f"{run([*DLX, step, *commands[step]], Path()):.1f} / {seconds(calls[step]):.2f}"
        for step in STEPS
        if target or step != "explain"
    }
    epochs = json.loads(Path("a/metrics.json").read_text())["seconds"]
    return [job, f"{size if target else size // 10:,}", *(times.get(step, "") for step in STEPS), f"{epochs:.1f}"]


def estimator(size: int) -> list[str]:
    """dlx.Classifier on the rare cases, from a frame."""
    frame, model = pd.read_csv(data_for("rare", size)), dlx.Classifier()
    x = frame.drop(columns="y")
    calls = {"train": lambda: model.fit(x, frame.y), "predict": lambda: model.predict(x)}
    return ["estimator", f"{size:,}", *(f"{seconds(calls[step]):.2f}" if step in calls else "" for step in STEPS), ""]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        timed("rare", SIZES[0])  # imports all that the calls need
        jobs = sys.argv[1:] or [*TABLES, "images", "estimator"]
        rows = (estimator(size) if job == "estimator" else timed(job, size) for job in jobs for size in SIZES)
        print_table(("job", "rows", *STEPS, "train's epochs alone"), rows)
