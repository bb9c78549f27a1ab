"""Test error of `dlx init` + `dlx train`, beside CatBoost at its defaults.

python -m benchmarks.accuracy [all | main | further | unseen] [SPLIT_SEED ...]

dlx is given train and dev as one file. CatBoost runs twice: stopping early on dev, and fitted to all the known rows.
Its figures are kept in .cache/catboost; delete that folder to measure it again.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import real_tables
from .common import CACHE, DLX, print_table, run, seconds


class Result(NamedTuple):
    error: float
    seconds: float


def error(task: str, truth: pd.Series, predicted: np.ndarray) -> float:
    """Error rate, or RMSE over the standard deviation of the truth."""
    truth, predicted = np.ravel(truth), np.ravel(predicted)
    if task == "classification":
        return float(np.mean(truth.astype(str) != predicted.astype(str)))
    return float(np.sqrt(np.mean((truth - predicted) ** 2)) / np.std(truth))


def relative(errors: list[float], reference: list[float]) -> float:
    """The shift keeps errors near zero from dominating the geometric mean."""
    return statistics.geometric_mean(
        (own + 0.01) / (other + 0.01) for own, other in zip(errors, reference, strict=True)
    )


def with_dlx(folder: Path, task: str) -> Result:
    """The seconds are those of the whole `init` and `train` commands."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        elapsed = run([*DLX, "init", folder / "known.csv", "--target", "target", "-o", "c.yaml"], scratch)
        elapsed += run([*DLX, "train", "c.yaml", "split.ratios=[0.75,0.25]", "--out", "run"], scratch)
        run([*DLX, "predict", "run", folder / "test.csv", "-o", "p.csv"], scratch)
        predicted = pd.read_csv(scratch / "p.csv").prediction
        return Result(error(task, pd.read_csv(folder / "test.csv").target, predicted), elapsed)


def with_catboost(folder: Path, task: str, stops_early: bool) -> Result:
    """The seconds are those of `fit` alone."""
    import catboost

    kept = CACHE / "catboost" / f"{folder.name}-{'dev' if stops_early else 'known'}.json"
    if kept.exists():
        return Result(*json.loads(kept.read_text()))
    frames = [pd.read_csv(folder / f"{part}.csv") for part in ("known", "train", "dev", "test")]
    text = [name for name in frames[0].columns[:-1] if not pd.api.types.is_numeric_dtype(frames[0][name])]
    known, train, dev, test = ((frame.iloc[:, :-1].fillna(dict.fromkeys(text, "")), frame.target) for frame in frames)
    kind = catboost.CatBoostClassifier if task == "classification" else catboost.CatBoostRegressor
    model = kind(verbose=0, cat_features=text, allow_writing_files=False)
    elapsed = seconds(lambda: model.fit(*train, eval_set=dev) if stops_early else model.fit(*known))
    result = Result(error(task, test[1], model.predict(test[0])), elapsed)
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps(result))
    return result


def main(group: str = "all", *seeds: str) -> None:
    contenders = {
        "dlx": with_dlx,
        "CatBoost, early stopping": lambda *split: with_catboost(*split, stops_early=True),
        "CatBoost, all rows": lambda *split: with_catboost(*split, stops_early=False),
    }
    means: dict[str, dict[str, Result]] = {contender: {} for contender in contenders}
    tables = real_tables.names(group)
    for name in tables:
        splits = [real_tables.write_split(name, int(seed)) for seed in seeds or "012"]
        for contender, measure in contenders.items():
            means[contender][name] = Result(*np.mean([measure(*split) for split in splits], axis=0))
    rows = [(name, *(f"{value:.4g}" for each in means.values() for value in each[name])) for name in tables]
    print_table(("table", *(heading for contender in contenders for heading in (contender, "seconds"))), rows)

    own = means.pop("dlx")
    for contender, peer in means.items():
        ratios = {name: relative([own[name].error], [peer[name].error]) for name in tables}
        worst = max(ratios, key=ratios.get)
        own_seconds, peer_seconds = (sum(result.seconds for result in each.values()) for each in (own, peer))
        slower = sum(own[name].seconds > peer[name].seconds for name in tables)
        print(
            f"dlx / {contender}: {statistics.geometric_mean(ratios.values()):.3f}, "
            f"worst {ratios[worst]:.3f} on {worst}; "
            f"{own_seconds:.0f} s against {peer_seconds:.0f} s, slower on {slower} of {len(tables)} tables"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
