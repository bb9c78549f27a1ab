"""Test error of `dlx init` + `dlx train`, beside CatBoost at its defaults.

python -m benchmarks.accuracy [main | further] [SPLIT_SEED ...]
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from . import real_tables
from .common import DATA, DLX, print_table, run, seconds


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


def with_dlx(folder: Path, task: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run([*DLX, "init", folder / "train.csv", "--target", "target", "-o", "c.yaml"], scratch)
        settings = [f"data.dev_path={folder / 'dev.csv'}", "split.train_dev=0"]
        elapsed = run([*DLX, "train", "c.yaml", *settings, "--out", "run"], scratch)
        run([*DLX, "predict", "run", folder / "test.csv", "-o", "p.csv"], scratch)
        return error(task, pd.read_csv(folder / "test.csv").target, pd.read_csv(scratch / "p.csv").prediction), elapsed


def with_catboost(folder: Path, task: str) -> tuple[float, float]:
    import catboost

    frames = [pd.read_csv(folder / f"{part}.csv") for part in ("train", "dev", "test")]
    text = [name for name in frames[0].columns[:-1] if not pd.api.types.is_numeric_dtype(frames[0][name])]
    train, dev, test = ((frame.iloc[:, :-1].fillna(dict.fromkeys(text, "")), frame.target) for frame in frames)
    kind = catboost.CatBoostClassifier if task == "classification" else catboost.CatBoostRegressor
    model = kind(verbose=0, cat_features=text, allow_writing_files=False)
    elapsed = seconds(lambda: model.fit(*train, eval_set=dev))
    return error(task, test[1], model.predict(test[0])), elapsed


def main(group: str = "main", *seeds: str) -> None:
    names = list(real_tables.main_tables() if group == "main" else real_tables.FURTHER)
    results = {}
    for name in names:
        for seed in map(int, seeds or "0"):
            split = real_tables.write_split(name, seed)
            results[name, seed] = (*with_dlx(*split), *with_catboost(*split))
    rows = [(*key, *(f"{value:.4g}" for value in values)) for key, values in results.items()]
    print_table(("table", "split", "dlx", "seconds", "CatBoost", "seconds"), rows)
    own, own_seconds, peer, peer_seconds = map(list, zip(*results.values(), strict=True))
    print(f"dlx / CatBoost: {relative(own, peer):.3f}, in {sum(own_seconds):.1f} s against {sum(peer_seconds):.1f} s")

    recorded = DATA.parent / "bench" / "peer_accuracy.json"
    if group == "main" and recorded.exists() and (names[0], 0) in results:
        for peer_name, figures in json.loads(recorded.read_text()).items():
            both = [name for name in names if name in figures]
            ratio = relative([results[name, 0][0] for name in both], [figures[name]["error"] for name in both])
            taken = sum(figures[name]["seconds"] for name in both)
            print(f"dlx / recorded {peer_name}: {ratio:.3f} on {len(both)} tables; it took {taken:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
