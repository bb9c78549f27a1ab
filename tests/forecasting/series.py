"""Small tables of series, and ways to read them."""

import numpy as np
import pandas as pd

import dlx
from dlx.config.loading import load_config
from dlx.forecasting.study import Study

QUICK = {"model.layers": [8], "model.zero_output": True, "training.epochs": 1, "training.batch_size": 512}


def panel(times, names=("north", "south"), season=7, seed=0):
    rng, steps = np.random.default_rng(seed), np.arange(len(times))
    wave = 1 + 0.3 * np.sin(2 * np.pi * steps / season)
    return pd.concat(
        [
            pd.DataFrame({"when": times, "shop": name, "sales": 100 * size * wave + rng.normal(0, 3, len(times))})
            for size, name in enumerate(names, 1)
        ],
        ignore_index=True,
    )


def daily(days=120, **options):
    return panel(pd.date_range("2024-01-01", periods=days), **options)


def settings(rows, horizon=7, **changes):
    rows.to_csv("series.csv", index=False)
    given = {"data.path": "series.csv", "data.target": "sales", "split.time": "when", "forecast.horizon": horizon}
    return QUICK | given | {"forecast.series": ["shop"]} | {key.replace("__", "."): v for key, v in changes.items()}


def study_of(rows, horizon=7, **changes):
    return Study.of(load_config({}, settings(rows, horizon, **changes)))


def trained(rows, horizon=7, **changes):
    return dlx.train({}, settings(rows, horizon, **changes))


def forecast_frame(*arguments, **options):
    return pd.DataFrame(dlx.forecast(*arguments, **options).columns)
