"""AutoGluon's `best_quality`, with bagging and no stacking, for `benchmarks.accuracy`. It writes predicted.npy.

python autogluon_peer.py FOLDER TASK SECONDS
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {"regression": "rmse", "binary": "roc_auc", "multiclass": "log_loss"}


def main(folder: str, task: str, seconds: str) -> None:
    known, test = (pd.read_csv(Path(folder) / f"{part}.csv") for part in ("known", "test"))
    if task != "regression":
        task = "binary" if known.target.nunique() == 2 else "multiclass"
    predictor = TabularPredictor("target", task, METRICS[task], path="models", verbosity=0).fit(
        known,
        presets="best_quality",
        time_limit=float(seconds),
        dynamic_stacking=False,
        num_stack_levels=0,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    predicted = predictor.predict(test) if task == "regression" else predictor.predict_proba(test).sort_index(axis=1)
    np.save("predicted.npy", predicted.to_numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
