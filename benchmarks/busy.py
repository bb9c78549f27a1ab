"""Training on a busy machine: dlx's default threads beside one thread, with four other processes spinning."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import synthetic
from .commands import config
from .common import DLX, interleaved, print_table, run

BUSY_PROCESSES = 4
FIXED = "early_stopping.patience=null"


def main(folder: Path) -> None:
    table = config(folder, synthetic.table(1000, 20), "y")
    large = ["builtin:regression?rows=20000", "training.batch_size=256", FIXED]
    cases = {
        "A table of 1,000 rows": [table],
        "`builtin:digits`": ["builtin:digits"],
        "256-256, 40 epochs of 12,000 rows": [*large, "model.layers=[256,256]", "training.epochs=40"],
        "1024-1024, 5 epochs of 12,000 rows": [*large, "model.layers=[1024,1024]", "training.epochs=5"],
    }

    def timed(arguments: list) -> list[float]:
        commands = {"default": [], "one": ["env", "OPENBLAS_NUM_THREADS=1"]}
        train = [*DLX, "train", *arguments]
        contenders = {name: lambda start=start: run([*start, *train], folder) for name, start in commands.items()}
        return list(interleaved(contenders, 3, warm_up=False).values())

    idle = [timed(arguments) for arguments in cases.values()]
    with ExitStack() as stack:
        for _ in range(BUSY_PROCESSES):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        busy = [timed(arguments) for arguments in cases.values()]
    rows = [
        [name, *(f"{seconds:.1f}" for seconds in (*alone, *loaded)), f"{loaded[0] / loaded[1]:.2f}×"]
        for name, alone, loaded in zip(cases, idle, busy, strict=True)
    ]
    print_table(["`train` (s)", "Idle", "Idle, one thread", "Busy", "Busy, one thread", "Ratio when busy"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
