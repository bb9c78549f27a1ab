"""`train` from `init`'s config on one core, on two, and on all: python -m benchmarks.cores [KEY=VALUE ...]

It needs Linux's `taskset`.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from . import synthetic
from .common import DATA, DLX, print_table, run

ROUNDS = 3


def timed_train(folder: Path, cores: list[int], *settings: str) -> tuple[float, float]:
    """Seconds for the whole command, and for its training alone."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *DLX]
    whole = run([*pinned, "train", "c.yaml", *sys.argv[1:], *settings, "--out", "run", "--force"], folder)
    return whole, json.loads((folder / "run" / "metrics.json").read_text())["seconds"]


def compared(folder: Path, name: str, path: Path, target: str) -> list[list[str]]:
    cores = sorted(os.sched_getaffinity(0))
    run([*DLX, "init", path, "--target", target, "-o", "c.yaml", "--force"], folder)
    timed_train(folder, cores, "training.epochs=1")  # compiles the kernels
    counts = sorted({1, min(2, len(cores)), len(cores)})
    rounds = [[timed_train(folder, cores[:count]) for count in counts] for _ in range(ROUNDS)]
    by_count = zip(counts, zip(*rounds, strict=True), strict=True)
    return [
        [name, str(count), *(f"{statistics.median(part):.1f}" for part in zip(*times, strict=True))]
        for count, times in by_count
    ]


def main(folder: Path) -> None:
    tables = {"10,000 rows by 20": (synthetic.table(10_000, 20), "y"), "Adult": (DATA / "adult.csv.gz", "income")}
    rows = (row for name, table in tables.items() for row in compared(folder, name, *table))
    print_table(["Table", "Cores", "Whole command (s)", "Training (s)"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
