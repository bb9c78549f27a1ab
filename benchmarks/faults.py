"""Broken cells: what is named in real tables as they come, and how many planted faults are found.

python -m benchmarks.faults [GROUP ...]      main, further or unseen. By default, all three
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dlx.checks.faults.search import find_faults, sightings
from dlx.checks.faults.tally import Tally
from dlx.config.loading import load_config
from dlx.data.columns import Column
from dlx.experiment.experiment import prepare_in_memory

from . import real_tables
from .common import print_table

SHARE, COLUMNS = 0.04, 6  # of a column's rows that are broken; and of each table's columns that are tried


def planted(cells: np.ndarray, rows: np.ndarray) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each fault that makes sense in this column: its name, its kind, and what those rows get."""
    low, high, decimals = cells.min(), cells.max(), Tally.of(cells).decimals.max()
    nines = max(99, 10 ** np.ceil(np.log10(abs(high) + 2) + 0.2) - 1)
    yield "99, 999, ...", "stand-in", nines
    yield "the mean, in full", "fill", cells[~rows].mean()
    yield "the mean, rounded like the rest", "fill", cells[~rows].mean().round(decimals)
    yield "the median", "fill", np.quantile(cells[~rows], 0.5, method="lower")
    if low >= 0:
        yield "−1", "stand-in", -1
    if low > 0:
        yield "0", "stand-in", 0
        yield "flipped signs", "sign", -cells[rows]
        yield "units, by 1,000", "units", 1000 * cells[rows]
        yield "units, by 2.54", "units", 2.54 * cells[rows]


def main(groups: list[str]) -> None:
    rng, tried, found, named, columns, slowest = np.random.default_rng(0), Counter(), Counter(), [], 0, 0.0
    for name in (name for group in groups for name in real_tables.names(group)):
        frame, task = real_tables.load(name)
        experiment = prepare_in_memory(load_config({"data": {"path": "-", "target": "target", "task": task}}), frame)
        started = time.perf_counter()
        named += [(name, fault.sentence) for fault in find_faults(experiment)]
        slowest = max(slowest, time.perf_counter() - started)
        columns += len(experiment.dataset.inputs.positions("number", "date")) + (task == "regression")

        numbers = frame.drop(columns="target").select_dtypes("number")
        for heading in rng.permutation([heading for heading in numbers if numbers[heading].nunique() >= 15])[:COLUMNS]:
            cells, column = pd.Series(numbers[heading]).dropna().to_numpy(float), Column(str(heading), "number")
            if any(sightings(column, Tally.of(cells))):
                continue
            for fault, kind, values in planted(cells, rows := rng.random(len(cells)) < SHARE):
                broken = cells.copy()
                broken[rows] = values
                tried[fault] += 1
                hits = (each.marks(broken)[rows] for each in sightings(column, Tally.of(broken)) if each.kind == kind)
                found[fault] += any(marked.mean() > 0.8 for marked in hits)
    print_table(["table", "named as it comes"], named)
    print(f"\n{len(named)} faults in {columns:,} columns of numbers or dates. At most {slowest:.2f} s.\n")
    print_table([f"planted in {SHARE:.0%} of a column", "found"], [(f, f"{found[f]} of {tried[f]}") for f in tried])


if __name__ == "__main__":
    main(sys.argv[1:] or ["main", "further", "unseen"])
