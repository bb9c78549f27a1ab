"""`dlx diagnose` on init's config for real tables: how long it takes, and what its next.yaml does on test rows.

python -m benchmarks.diagnosis_time [GROUP | TABLE,TABLE,...] [SETTING=VALUE ...]
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from . import accuracy, real_tables
from .common import DLX, print_table, run


def diagnosed(name: str, settings: tuple[str, ...]) -> tuple[object, ...]:
    folder, task = real_tables.write_split(name)

    def test_loss(run_folder: Path) -> float:
        truth, predicted = pd.read_csv(folder / "test.csv").target, accuracy.predicted_by(run_folder, folder, task)
        return accuracy.loss(task, truth, predicted, accuracy.classes_of(folder))

    with tempfile.TemporaryDirectory() as temporary:
        accuracy.init(folder, task, scratch := Path(temporary))
        training = run([*DLX, "train", "c.yaml", *settings, "--out", "run"], scratch)
        diagnosing = run([*DLX, "diagnose", "run"], scratch)
        found, change = json.loads((scratch / "run/diagnosis.json").read_text()), ""
        if best := found.get("next"):
            run([*DLX, "train", "run/next.yaml", "--out", "next"], scratch)
            change = f"{best['name']}: {test_loss(scratch / 'next') / test_loss(scratch / 'run'):.3f} of the test loss"
    times = f"{training:.1f}", f"{diagnosing:.1f}", f"{diagnosing / training:.1f}×"
    return name, *times, len(found["remedies"]), len(found["untried"]), found["verdict"], change


def main(group: str = "all", *settings: str) -> None:
    rows = (diagnosed(name, settings) for name in real_tables.names(group))
    print_table(("table", "train (s)", "diagnose (s)", "ratio", "remedies", "untried", "verdict", "next.yaml"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
