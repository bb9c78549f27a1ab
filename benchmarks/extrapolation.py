"""`dlx curve`'s forecast from a quarter of each classification table, against the gain that all of it gives."""

import tempfile
from pathlib import Path

import numpy as np

import dlx

from . import real_tables
from .common import print_table


def main() -> None:
    rows = []
    for name, entry in real_tables.main_tables().items():
        for seed in range(3 * (entry["task"] == "classification")):
            config = {
                "seed": seed,
                "data": {"path": real_tables.load(name)[0], "target": "target"},
                "split": {"ratios": "3:2", "seed": seed},
            }
            with tempfile.TemporaryDirectory() as scratch:
                early = dlx.curve(config, sizes=[1 / 16, 1 / 8, 1 / 4], out=Path(scratch) / "quarter")
                truth = dlx.curve(config, sizes=[1], out=Path(scratch) / "all").points[0].dev_error
            now, ahead = early.points[-1].dev_error, early.forecast[-1]
            rows.append(
                (
                    name,
                    100 * (now - ahead.dev_error),
                    100 * (now - truth),
                    ahead.interval[0] <= truth <= ahead.interval[1],
                )
            )
    print_table(
        ("table", "forecast gain", "true gain", "covered"), [(n, f"{a:.1f}", f"{b:.1f}", c) for n, a, b, c in rows]
    )
    forecast, truth, covered = np.array([row[1:] for row in rows]).T
    miss, without = np.abs(forecast - truth).mean(), np.abs(truth).mean()
    print(f"Mean miss {miss:.2f} points; forecasting no gain {without:.2f}; {covered.mean():.0%} covered")


if __name__ == "__main__":
    main()
