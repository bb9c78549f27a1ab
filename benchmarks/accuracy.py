"""Test loss on real tables, as TabArena scores it: 1 − AUC for two classes, log loss for more, and RMSE for numbers.

python -m benchmarks.accuracy [GROUP | TABLE,TABLE,...] [CONTENDER ...]

GROUP is all, main, further or unseen. The contenders are catboost, which is the reference, train (`dlx init` and
`dlx train`), tune (`dlx init` and `dlx tune --budget 60`) and autogluon. Each is given the same 80% of the rows, and
its seconds include predicting the rest. The peers' figures are kept in .cache/peers; delete that to measure again.
AutoGluon runs in an environment of its own, whose Python is named by DLX_BENCH_AUTOGLUON.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

from . import real_tables
from .common import CACHE, DLX, ROOT, print_table, run

MINUTE = 60


class Result(NamedTuple):
    loss: float
    seconds: float


def loss(task: str, truth: pd.Series, predicted: np.ndarray, classes: list) -> float:
    """For classes, `predicted` has a column of probabilities for each."""
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted)
    if len(classes) == 2:
        return 1 - metrics.roc_auc_score(truth == classes[1], predicted[:, 1])
    return metrics.log_loss(truth, predicted / predicted.sum(axis=1, keepdims=True), labels=classes)


def classes_of(folder: Path) -> list:
    return sorted(pd.read_csv(folder / "known.csv").target.unique())


def predicted_by(run_folder: Path, folder: Path, task: str) -> np.ndarray:
    run([*DLX, "predict", run_folder, folder / "test.csv", "-o", "p.csv", "--force"], run_folder.parent)
    found = pd.read_csv(run_folder.parent / "p.csv")
    wanted = "prediction" if task == "regression" else [f"probability_{label}" for label in classes_of(folder)]
    return found[wanted].to_numpy()


def init(folder: Path, task: str, scratch: Path) -> None:
    settings = [f"data.task={task}", "split.ratios=[0.75,0.25]"]
    run([*DLX, "init", folder / "known.csv", "--target", "target", "-o", "c.yaml", *settings], scratch)


def with_dlx(verb: list, folder: Path, task: str, scratch: Path) -> np.ndarray:
    init(folder, task, scratch)
    run([*DLX, *verb, "c.yaml", "--out", "run"], scratch)
    return predicted_by(scratch / "run", folder, task)


def with_catboost(folder: Path, task: str, scratch: Path) -> np.ndarray:
    import catboost

    known, test = (pd.read_csv(folder / f"{part}.csv") for part in ("known", "test"))
    text = [name for name in known.columns[:-1] if not pd.api.types.is_numeric_dtype(known[name])]
    x, new = (rows.iloc[:, :-1].astype(dict.fromkeys(text, object)) for rows in (known, test))
    x, new = (rows.fillna(dict.fromkeys(text, "")) for rows in (x, new))
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    model = kind(verbose=0, cat_features=text, allow_writing_files=False).fit(x, known.target)
    return model.predict(new) if task == "regression" else model.predict_proba(new)


def with_autogluon(folder: Path, task: str, scratch: Path) -> np.ndarray:
    run([os.environ["DLX_BENCH_AUTOGLUON"], ROOT / "benchmarks" / "autogluon_peer.py", folder, task, MINUTE], scratch)
    return np.load(scratch / "predicted.npy")


PEERS = {"catboost": with_catboost, "autogluon": with_autogluon}
CONTENDERS = PEERS | {"train": partial(with_dlx, ["train"]), "tune": partial(with_dlx, ["tune", "--budget", MINUTE])}


def measured(contender: str, table: str) -> Result:
    kept = CACHE / "peers" / f"{contender}-{table}.json"
    if kept.exists():
        return Result(*json.loads(kept.read_text()))
    folder, task = real_tables.write_split(table)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        predicted = CONTENDERS[contender](folder, task, Path(scratch))
        seconds = time.perf_counter() - started
    result = Result(loss(task, pd.read_csv(folder / "test.csv").target, predicted, classes_of(folder)), seconds)
    if contender in PEERS:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(result))
    return result


def main(group: str = "all", *contenders: str) -> None:
    tables = real_tables.names(group)
    results: dict[str, dict[str, Result]] = {name: {} for name in ("catboost", *(contenders or ["train"]))}

    def row(table: str) -> list[str]:
        for contender, by_table in results.items():
            by_table[table] = measured(contender, table)
        return [table, *(f"{figure:.4g}" for by_table in results.values() for figure in by_table[table])]

    print_table(["table", *(heading for name in results for heading in (name, "seconds"))], map(row, tables))
    for contender, by_table in results.items():
        ratios = {table: by_table[table].loss / results["catboost"][table].loss for table in tables}
        worst = max(ratios, key=ratios.get)
        print(
            f"{contender}: {statistics.geometric_mean(ratios.values()):.3f} of CatBoost's loss, at worst "
            f"{ratios[worst]:.3f} on {worst}, in {sum(result.seconds for result in by_table.values()):.0f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
