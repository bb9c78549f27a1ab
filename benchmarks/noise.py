"""On tables of pure noise, how often each figure claims a gain. An honest 90% interval does so about once in twenty.

python -m benchmarks.noise [TABLES] [DIAGNOSED]
"""

import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir

import numpy as np
import pandas as pd

import dlx
from dlx.config.loading import load_config

from .common import print_table

ROWS, KINDS = 600, ("numbers", "codes", "text", "groups")
Claims = dict[str, list[bool]]


def noise_table(seed: int) -> tuple[pd.DataFrame, dict[str, object]]:
    """The kinds take turns, and every third table's target is a number. The settings keep `init` from dropping text."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    unit = np.arange(ROWS) // (6 if kind == "groups" else 1)
    table = pd.DataFrame(rng.normal(size=(ROWS, 6))[unit] + rng.normal(0, 0.2, (ROWS, 6))).add_prefix("x").round(3)
    settings: dict[str, object] = {}
    if kind == "codes":
        table = table.assign(
            **{f"code{levels}": rng.integers(levels, size=ROWS).astype(str) + "c" for levels in (5, 40, 120)}
        )
    if kind == "text":
        table["note"] = [" ".join(f"w{word}" for word in rng.zipf(1.3, 12) % 400) for _ in range(ROWS)]
        settings = {"data.text": ["note"]}
    if kind == "groups":
        table["who"] = unit
    target = rng.normal(size=ROWS).round(3) if seed % 3 == 2 else np.where(rng.random(ROWS) < 0.4, "yes", "no")
    return table.assign(y=target[unit]), settings


def claims(seed: int, diagnosed: bool) -> Claims:
    table, settings = noise_table(seed)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        table.to_csv("noise.csv", index=False)
        config = dlx.init("noise.csv", "y", overrides=settings)
        run, split = dlx.train(config), load_config(config).split
        metric, constant, explained = run.judged_by, run.baselines.constant.score, dlx.explain(run)

        def beats_constant(interval: tuple[float, float]) -> list[bool]:
            return [all(metric.gain(constant, end) > 0 for end in interval)]

        other_seed = dlx.compare(run, dlx.train(config, {"seed": 1})).runs[1]
        found = {
            "`init` splits by a group or a time that is not there": [
                bool(split.time or split.group not in (None, "who"))
            ],
            "Dev's interval lies beyond the constant's score": beats_constant(run.dev.honest.interval),
            "So does the linear baseline's": beats_constant(run.baselines.linear.honest.interval),
            "So does the test set's": beats_constant(dlx.evaluate(run).score_interval),
            "AUC's interval lies above 0.5": [run.dev_figures["auc"].interval[0] > 0.5] if run.dev_figures else [],
            "The first reading is not `not_learning`": [run.verdict != "not_learning"],
            "`compare` finds a gain from another seed": [
                other_seed.interval is not None and other_seed.interval[0] > 0
            ],
            "A column's interval in `explain` lies above 0": [column.interval[0] > 0 for column in explained.columns],
            "`explain` says that a column matters": [column.matters for column in explained.columns],
            "`explain` warns of a leak": [bool(explained.notes)],
        }
        if diagnosed:
            diagnosis = dlx.diagnose(run, jobs=1)
            found["`diagnose` does not say `not_learning`"] = [diagnosis.verdict != "not_learning"]
            found["A remedy's interval lies above 0"] = [remedy.interval[0] > 0 for remedy in diagnosis.remedies]
            found["`diagnose` says that a remedy helps"] = [diagnosis.next is not None]
    return found


def main() -> None:
    tables, diagnosed = (*map(int, sys.argv[1:]), 48, 48)[:2]
    totals: Claims = defaultdict(list)
    with ProcessPoolExecutor(os.process_cpu_count()) as processes:
        for found in processes.map(claims, range(tables), [seed < diagnosed for seed in range(tables)]):
            for name, made in found.items():
                totals[name] += made
    rows = [(name, f"{sum(made)} of {len(made)}", f"{np.mean(made):.0%}") for name, made in totals.items() if made]
    print_table(["Claim", "Made", "Share"], rows)


if __name__ == "__main__":
    main()
