"""How long `dlx diagnose` takes on init's config: python -m benchmarks.diagnosis_time [TABLE ...]"""

import json
import sys
import tempfile
from pathlib import Path

from . import real_tables
from .common import DLX, print_table, run


def timed(name: str) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        real_tables.load(name)[0].to_csv(scratch / "data.csv", index=False)
        run([*DLX, "init", "data.csv", "--target", "target"], scratch)
        training = run([*DLX, "train", "data.yaml", "--out", "run"], scratch)
        diagnosing = run([*DLX, "diagnose", "run"], scratch)
        found = json.loads((scratch / "run/diagnosis.json").read_text())
    times = f"{training:.1f}", f"{diagnosing:.1f}", f"{diagnosing / training:.1f}×"
    return (
        name,
        *times,
        len(found["remedies"]),
        len(found["untried"]),
        found["verdict"],
        found.get("next", {}).get("name", ""),
    )


if __name__ == "__main__":
    rows = map(timed, sys.argv[1:] or real_tables.names("all"))
    print_table(("table", "train (s)", "diagnose (s)", "ratio", "remedies", "untried", "verdict", "next.yaml"), rows)
