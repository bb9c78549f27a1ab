"""Under a split by time: the saved model on the test set, beside the model that had not seen dev, and its ranges."""

import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import dlx

from .common import DATA, print_table

SEEDS, DAYS = 10, 1200
REAL = {  # the target, and the time
    "panels/texas_housing": ("median", ["year", "month"]),
    "series/bikes": ("users", "date_time"),
    "series/drugs": ("x", "fecha"),
    "series/home_sales": ("sales", "month"),
    "series/transport": ("trips", "date"),
}


def generated(seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    rng, share = np.random.default_rng(seed), np.linspace(0, 1, DAYS)
    a, b, noise, steps = rng.normal(size=(4, DAYS))
    table = pd.DataFrame({"day": pd.date_range("2018-01-01", periods=DAYS), "a": a, "b": b})
    targets = {
        "A random walk": 3 * a + steps.cumsum() / 2,
        "A steady trend": 3 * a + 20 * share,
        "A slope that turns": 5 * np.cos(3 * share) * a + b,
        "No drift": 3 * a + b**2,
    }
    return ((name, table.assign(y=target + noise)) for name, target in targets.items())


def figures(table: pd.DataFrame, target: str, time: object) -> list[float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        table.to_csv("table.csv", index=False)
        run = dlx.train(dlx.init("table.csv", target, overrides={"split.time": time}))
        saved = dlx.evaluate(run)
        Path(run, "dev_model.npz").replace(Path(run, "model.npz"))
        return [dlx.evaluate(run).score, saved.score, saved.coverage or np.nan]


def main() -> None:
    found: dict[str, list[list[float]]] = {}
    for seed in range(SEEDS):
        for name, table in generated(seed):
            found.setdefault(name, []).append(figures(table, "y", "day"))
    found |= {name: [figures(pd.read_csv(DATA / f"{name}.csv.gz"), *how)] for name, how in REAL.items()}
    means = {name: np.mean(each, axis=0) for name, each in found.items()}
    rows = (
        [name, f"{before:,.4g}", f"{after:,.4g}", f"{covered:.0%}"] for name, (before, after, covered) in means.items()
    )
    print_table(["Table", "Test RMSE without dev", "Of the saved model", "Covered by 90% ranges"], rows)


if __name__ == "__main__":
    main()
