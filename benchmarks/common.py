"""Timing, and where the data is."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "benchmarks" / ".cache"
DATA = Path(os.environ.get("DLX_BENCH_DATA", ROOT.parent / "shared" / "data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")
DLX = [sys.executable, "-m", "dlx"]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(contenders: dict[str, Callable[[], object]], rounds: int = 5, warm_up: bool = True) -> dict[str, float]:
    """Median seconds. Taking turns spreads any drift in the machine's speed evenly."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, work in contenders.items():
            time.sleep(0.2)  # the last one's threads spin for a while after their work
            times[name].append(seconds(work))
    return {name: statistics.median(values[warm_up:]) for name, values in times.items()}


def run(command: Iterable[object], folder: Path) -> float:
    """A whole command's seconds. Its output is left in command.log."""
    log = folder / "command.log"
    with log.open("w") as output:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=folder, stdout=output, stderr=output)
    if done.returncode:
        raise SystemExit(f"{done.args} failed:\n{log.read_text()[-2000:]}")
    return time.perf_counter() - started


def run_with_peak(command: Iterable[object], folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. A small parent starts it, since a child's peak begins at its parent's size."""
    parent = "import os, resource, sys; status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:]); "
    parent += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    elapsed = run([sys.executable, "-S", "-c", parent, *command], folder)
    return elapsed, int((folder / "command.log").read_text().split()[-1]) / 1024


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    headings = list(headings)
    for row in chain([headings, ["---"] * len(headings)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
