"""The screen for derived inputs: how often it has a lead in pure noise, what it finds, and how long it takes.

python -m benchmarks.screening

The columns are those of real tables. The targets are made up, and the model is a constant, so nothing is trained.
"""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from dlx.config.loading import load_config
from dlx.config.sections import Data
from dlx.data.columns import Column, Inputs
from dlx.data.dataset import Dataset
from dlx.diagnosis.screening.screen import Lead, screen
from dlx.experiment.experiment import prepare_in_memory
from dlx.tasks.classification import Classification
from dlx.tasks.regression import Regression

from . import real_tables
from .common import print_table

ROWS, DRAWS = 3000, 2
NOISES = ("a number", "a skewed number", "two classes", "a rare class", "six classes", "uneven weights", "groups of 10")


def leads_for(dataset: Dataset, rows: np.ndarray, y: np.ndarray, units: np.ndarray | None = None) -> list[Lead]:
    if y.dtype.kind == "f":
        task, constant = Regression("y"), [y[rows].mean()]
    else:
        task, constant = Classification("y", tuple("abcdef"[: y.max() + 1])), np.bincount(y) / len(y)
    beliefs, units = np.tile(constant, (len(rows), 1)), np.arange(len(y)) if units is None else units
    return screen(replace(dataset, task=task, y=y), rows, beliefs, units, Data(path="-"), [])


def leads_in_noise(dataset: Dataset, rows: np.ndarray, noise: str, rng: np.random.Generator) -> list[Lead]:
    count = len(dataset.y)
    y = {
        "a skewed number": rng.lognormal(0, 1.5, count),
        "two classes": rng.integers(0, 2, count),
        "a rare class": 1 * (rng.random(count) < 0.02),
        "six classes": rng.choice(6, count, p=[0.4, 0.3, 0.15, 0.1, 0.04, 0.01]),
    }.get(noise, rng.standard_normal(count))
    if noise == "groups of 10":  # whose rows share their inputs, and most of their noise
        units = np.arange(count) // 10
        return leads_for(replace(dataset, values=dataset.values[10 * units]), rows, y[10 * units] + 0.3 * y, units)
    return leads_for(replace(dataset, weights=rng.lognormal(0, 1, count) if "weights" in noise else None), rows, y)


def planted_found(dataset: Dataset, rows: np.ndarray, operation: np.ufunc, rng: np.random.Generator) -> bool | None:
    """The target is high where the result is in its middle third, which is a tenth of the target's variance."""
    values = dataset.read(np.arange(len(dataset.y)))
    usable = [
        i for i in dataset.inputs.positions("number") if len(np.unique(values[:, i])) > 20 and values[:, i].min() > 0
    ]
    if len(usable) < 2:
        return None
    for _ in range(20):
        pair = rng.choice(usable, 2, replace=False)
        result = operation(*values[:, pair].T)
        if all(abs(spearmanr(result, values[:, index]).statistic) < 0.85 for index in pair):
            break
    else:
        return None  # each result is much the same as one of its columns
    low, high = np.quantile(result, [1 / 3, 2 / 3])
    y = ((low < result) & (result < high)) + rng.normal(0, 2**0.5, len(result))
    names = {dataset.inputs.columns[index].name for index in pair}
    return any(set(lead.columns) == names for lead in leads_for(dataset, rows, y))


def seconds_for(rows: int, columns: int, rng: np.random.Generator) -> float:
    inputs = Inputs(tuple(Column(f"x{number}", "number") for number in range(columns)))
    y = rng.standard_normal(rows)
    dataset = Dataset(inputs, Regression("y"), rng.random((rows, columns), np.float32), y, rows, np.zeros(columns))
    started = time.process_time()
    leads_for(dataset, np.arange(rows), y)
    return time.process_time() - started


def main() -> None:
    rng, tried, hits = np.random.default_rng(0), Counter(), Counter()
    for name in real_tables.names("all"):
        frame, task = real_tables.load(name)
        config = load_config({"data": {"path": "-", "target": "target", "task": task}})
        dataset = prepare_in_memory(config, frame.sample(min(ROWS, len(frame)), random_state=0)).dataset
        rows = np.arange(len(dataset.y))
        for noise in NOISES * DRAWS:
            tried[noise] += 1
            hits[noise] += bool(leads_in_noise(dataset, rows, noise, rng))
        for operation in (np.subtract, np.divide, np.multiply):
            if (found := planted_found(dataset, rows, operation, rng)) is not None:
                tried[operation.__name__] += 1
                hits[operation.__name__] += found
    print_table(["pure noise", "had a lead"], [(noise, f"{hits[noise]} of {tried[noise]}") for noise in NOISES])
    print_table(["planted", "found"], [(key, f"{hits[key]} of {tried[key]}") for key in tried if key not in NOISES])
    sizes = (1_000_000, 30), (20_000, 2000)
    print_table(["rows", "columns", "seconds"], [(*size, f"{seconds_for(*size, rng):.2f}") for size in sizes])


if __name__ == "__main__":
    main()
