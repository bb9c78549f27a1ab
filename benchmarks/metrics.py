"""Decision rules, ranges and explanations on real tables, and what judging by AUC costs.

python -m benchmarks.metrics [cost | ranges | explain | diagnose] ...
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import dlx
from dlx.api.train import Trained

from . import real_tables
from .common import DLX, interleaved, print_table, run

SPLITS = range(10)
MISS = 8  # false alarms


def configs(name: str) -> tuple[pd.DataFrame, dict[str, object]]:
    """The table, and the configs to try on it. Ten of init's teams on a large table would take too long."""
    frame, _ = real_tables.load(name)
    frame.to_csv("data.csv", index=False)
    plain = {"data": {"path": "data.csv", "target": "target"}}
    team = {"init": dlx.init("data.csv", "target", force=True).config} if len(frame) < 5_000 else {}
    return frame, {"default": plain} | team


def test_rows(frame: pd.DataFrame, trained: Trained) -> pd.DataFrame:
    return frame.iloc[np.load(trained.run / "split.npz")["test"]]


def cost() -> None:
    """Test cost, over that of the best threshold for the same probabilities on the test rows themselves."""
    rows = []
    for name in ("bank-additional", "adult"):
        frame, each = configs(name)
        common, rare = frame.target.value_counts().index
        for kind, config in each.items():
            ratios = []
            for seed in SPLITS:
                settings = {"split.seed": seed, "metric.name": "cost", "metric.costs": {rare: {common: MISS}}}
                test = test_rows(frame, trained := dlx.train(config, settings, out="run", force=True))
                predicted = dlx.predict(trained, test)
                own = (test.target == rare).to_numpy()[
                    np.argsort(-predicted.probabilities[:, predicted.classes.index(rare)])
                ]
                best = (MISS * (own.sum() - np.cumsum(own)) + np.cumsum(~own)).min() / len(own)
                ratios.append(dlx.evaluate(trained).score / best)
            rows.append((name, kind, f"{np.mean(ratios):.3f}"))
    print_table(("table", "config", "cost / best in hindsight"), rows)


def ranges() -> None:
    rows = []
    for name in ("concrete", "california_housing", "employee_salaries"):
        frame, each = configs(name)
        for kind, config in each.items():
            covered = []
            for seed in SPLITS:
                test = test_rows(frame, trained := dlx.train(config, {"split.seed": seed}, out="run", force=True))
                predicted = dlx.predict(trained, test, range=0.9)
                inside = test.target.between(predicted.low, predicted.high).to_numpy()[np.argsort(predicted.prediction)]
                covered.append([inside.mean(), *map(np.mean, np.array_split(inside, 3))])
            rows.append((name, kind, *(f"{share:.1%}" for share in np.mean(covered, axis=0))))
    print_table(("table", "config", "covered", "lowest third", "middle", "highest"), rows)


def explain() -> None:
    """Beside scikit-learn's permutation_importance, on the same network, rows and number of shuffles."""
    from sklearn.inspection import permutation_importance

    rows = []
    for name in ("concrete", "california_housing", "adult", "spambase"):
        frame, each = configs(name)
        trained = dlx.train(each["default"], out="run", force=True)
        model, dev = dlx.load(trained), frame.iloc[np.load("run/split.npz")["dev"]]

        def scoring(model, x, y, classes=trained.task == "classification"):
            return -np.mean(model.predict(x) != y) if classes else -np.sqrt(np.mean((model.predict(x) - y) ** 2))

        def theirs(model=model, dev=dev, scoring=scoring):
            model.fit = scoring  # all that scikit-learn asks of an estimator here
            return permutation_importance(model, dev.iloc[:, :-1], dev.target.to_numpy(), scoring=scoring)

        ours = {own.name: own.importance for own in dlx.explain(trained).columns}
        agreement = np.corrcoef([ours[column.strip()] for column in frame.columns[:-1]], theirs().importances_mean)[
            0, 1
        ]
        times = interleaved({"dlx": lambda trained=trained: dlx.explain(trained), "peer": theirs}, 3)
        rows.append((name, f"{times['dlx']:.2f}", f"{times['peer']:.2f}", f"{agreement:.3f}"))
    print_table(("table", "dlx.explain, with its plots", "scikit-learn", "correlation"), rows)


def diagnose() -> None:
    rows = []
    for name in ("bank-additional", "adult"):
        _, each = configs(name)

        def judged_by(metric: str, config: object = each["default"]) -> float:
            shutil.rmtree("run", ignore_errors=True)
            dlx.train(config, {"metric.name": metric}, out="run")
            return run([*DLX, "diagnose", "run", "--budget", 600], Path())

        times = np.median([[judged_by(metric) for metric in ("error", "auc")] for _ in range(2)], axis=0)
        rows.append((name, *(f"{seconds:.1f}" for seconds in times)))
    print_table(("table", "seconds by error", "by AUC"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or ("cost", "ranges", "explain", "diagnose"):
            globals()[part]()
