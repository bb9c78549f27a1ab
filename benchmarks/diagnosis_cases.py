"""Problems with planted faults. Thresholds were set on the FIXING families, and are reported on the others."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dlx.config.loading import load_config
from dlx.data.readers.builtin import builtin_source
from dlx.recipes.tables import TableSize, settings_of, table_recipe
from dlx.tasks.classification import Classification

from . import real_tables

FIXING = ("moons", "spirals", "regression", "letter", "spambase", "checkers", "circles", "gaussians", "waves")
FIXING += ("stripes", "teacher", "california_housing")
REPORTING = ("wedges", "friedman", "adult")
GENERATED = {
    "moons": "builtin:moons?noise=0.08",
    "spirals": "builtin:spirals?noise=0.05",
    "regression": "builtin:regression?noise=2",
    "circles": "builtin:circles?noise=0.1",
    "gaussians": "builtin:gaussians?noise=0.12&extra=3",
}
TRAIN, DEV, TEST = 2000, 1500, 8000
HEALTHY = {"training.learning_rate": 0.003, "training.batch_size": 64}
# Fault: settings, training rows, columns of pure noise.
FAULTS: dict[str, tuple[dict, int, int]] = {
    "healthy": ({}, TRAIN, 0),
    "narrow": ({"model.layers": [1]}, TRAIN, 0),
    "over_regularised": ({"regularizer.l2": 0.25 * TRAIN}, TRAIN, 0),
    "few_epochs": ({"training.epochs": 1, "training.batch_size": 1000}, TRAIN, 0),
    "rate_too_low": ({"training.optimizer": "sgd", "training.learning_rate": 1e-5, "training.epochs": 30}, TRAIN, 0),
    "rate_too_high": ({"training.learning_rate": 1.0}, TRAIN, 0),
    "memorising": (
        {"early_stopping.patience": None, "early_stopping.restore_best": False, "training.epochs": 150},
        600,
        10,
    ),
    "scarce": ({}, 250, 10),
    "shifted": ({}, TRAIN, 0),
    "random_labels": ({}, TRAIN, 0),
}
SOUND = {"training.schedule": "cosine", "training.epochs": 50, "early_stopping.patience": None}
NEARLY_RIGHT: dict[str, tuple[dict, int, int]] = {
    "a_little_narrow": (SOUND | {"model.layers": [5]}, TRAIN, 0),
    "a_little_short": (SOUND | {"training.epochs": 4}, TRAIN, 0),
    "a_little_noisy": (SOUND, TRAIN, 6),
}
# init's own team, of four on folds, with these changes.
TEAMS = {"team": {}, "team_a_little_narrow": {"model.layers": [3]}, "team_a_little_short": {"training.epochs": 3}}
# Families of other kinds of data, with the settings that they need.
OTHER_KINDS = {"alarms": {"metric.name": "average_precision"}, "moods": {"data.text": ["text"]}, "bars": {}}
OTHER_FAULTS = ("healthy", "narrow", "over_regularised", "few_epochs", "rate_too_low")
# Problems that a sound network solves down to their noise, drawn anew for each case.
EASY, EASY_DRAWS = ("slopes", "bowl", "corner"), 13
FOR_CLASSES = Classification("y").suggested_settings(load_config("builtin:moons"), np.zeros(0))


@dataclass(frozen=True)
class Case:
    family: str
    fault: str

    def __str__(self) -> str:
        return f"{self.family}-{self.fault}"

    def config(self, folder: Path) -> dict:
        """Writes the data. A shifted case also gets shifted.parquet: its dev rows, and then shifted test rows."""
        settings, train, noise = (FAULTS | NEARLY_RIGHT).get(self.fault, (SOUND, TRAIN, 0))
        settings = settings | OTHER_KINDS.get(self.family, {})
        rng = np.random.default_rng(list(str(self).encode()))
        frame = _frame(self.family, rng)
        frame = frame.iloc[rng.permutation(len(frame))[: train + DEV + TEST]].reset_index(drop=True)
        for index in range(noise):
            frame.insert(0, f"noise{index}", rng.standard_normal(len(frame)))
        if self.fault == "random_labels":
            frame["target"] = rng.permutation(frame.target.to_numpy())
        dev = min(DEV, (len(frame) - train) // 2)
        if self.fault in TEAMS:
            settings = _team(frame) | TEAMS[self.fault]
        config = HEALTHY | settings | {"data.path": str(folder / "data.parquet"), "data.target": "target"}
        config["split.ratios"] = f"{train}:{dev}:{len(frame) - train - dev}"
        frame.to_parquet(folder / "data.parquet")
        if self.family == "bars":
            np.savez(folder / "data.npz", X=frame.iloc[:, :-1].to_numpy(np.uint8).reshape(-1, 7, 7), y=frame.target)
            config |= {"data.path": str(folder / "data.npz"), "data.target": None}
        if self.fault == "shifted":
            kept = train + (len(frame) - train) // 3
            frame[:kept].to_parquet(folder / "data.parquet")
            shifted = _shifted(frame[kept:], rng)
            shifted.to_parquet(folder / "shifted.parquet")
            shifted[: min(DEV, len(shifted) // 2)].to_parquet(folder / "dev.parquet")
            config |= {"data.dev_path": str(folder / "dev.parquet"), "split.ratios": f"{train}:0:{kept - train}"}
        return config


def cases(families: tuple[str, ...]) -> list[Case]:
    planted = [Case(family, fault) for family in families for fault in FAULTS]
    if families != REPORTING:
        return planted
    return [
        *planted,
        *(Case(family, fault) for family in families for fault in (*NEARLY_RIGHT, *TEAMS)),
        *(Case(family, fault) for family in OTHER_KINDS for fault in OTHER_FAULTS),
        *(Case(family, f"sound_{draw}") for family in EASY for draw in range(EASY_DRAWS)),
    ]


def _team(frame: pd.DataFrame) -> dict:
    numbers = frame.drop(columns="target").select_dtypes("number").shape[1]
    team = settings_of(
        table_recipe(TableSize(TRAIN + DEV, numbers, 0)) | (FOR_CLASSES if frame.target.nunique() < 20 else {})
    )
    unlike = [{key: value for key, value in own.items() if key != "training.epochs"} for own in team["model.variants"]]
    return team | {"model.variants": unlike[:4], "split.folds": 4, "model.trees": False}


def _frame(family: str, rng: np.random.Generator) -> pd.DataFrame:
    rows = TRAIN + DEV + TEST
    if family in GENERATED:
        _, x, y = builtin_source(f"{GENERATED[family]}&rows={rows}")
    elif family == "checkers":  # Bayes error 10%
        x = rng.uniform(-1, 1, (rows, 2))
        y = (x[:, 0] * x[:, 1] > 0) ^ (rng.random(rows) < 0.1)
    elif family == "waves":  # Bayes error 6%
        x = rng.uniform(-3, 3, (rows, 2))
        y = (x[:, 1] > 2 * np.sin(2 * x[:, 0])) ^ (rng.random(rows) < 0.06)
    elif family == "stripes":  # three classes in bands across a slanted direction; Bayes error 15%
        x = rng.standard_normal((rows, 3))
        y = (np.floor(x @ [0.8, 0.5, -0.3]).astype(int) + (rng.random(rows) < 0.15) * rng.integers(1, 3, rows)) % 3
    elif family == "teacher":  # three classes from a small network; Bayes error 10%
        x, teacher = rng.standard_normal((rows, 4)), np.random.default_rng(1)
        scores = np.abs(x @ teacher.standard_normal((4, 5))) @ teacher.standard_normal((5, 3))
        y = ((scores - scores.mean(axis=0)).argmax(axis=1) + (rng.random(rows) < 0.1) * rng.integers(1, 3, rows)) % 3
    elif family == "wedges":  # four classes by the angle in a plane, among five columns; Bayes error 12%
        x = rng.standard_normal((rows, 5))
        angle = np.arctan2(x[:, 0] + 0.5 * x[:, 2], x[:, 1]) / (2 * np.pi)
        y = (np.floor(8 * angle).astype(int) + (rng.random(rows) < 0.12) * rng.integers(1, 4, rows)) % 4
    elif family == "friedman":  # the first regression of Friedman (1991)
        x = rng.random((rows, 5))
        y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]
        y += rng.standard_normal(rows)
    elif family == "alarms":  # a few rows in a hundred, which are far out in two of the columns
        x = rng.standard_normal((rows, 5))
        y = rng.logistic(size=rows) < 4 * np.hypot(x[:, 0], x[:, 1]) + x[:, 2] - 11
    elif family == "moods":  # three classes by the sum of the words' moods, which a number shifts
        words, x = rng.integers(300, size=(rows, 10)), rng.standard_normal(rows)
        mood = np.random.default_rng(1).standard_normal(300)[words].sum(axis=1) + 2 * np.abs(x) - 1.6
        texts = [" ".join(f"w{word}" for word in own) for own in words]
        return pd.DataFrame({"text": texts, "x": x, "target": np.digitize(mood + rng.standard_normal(rows), [-2, 2])})
    elif family == "bars":  # noisy 7×7 images of a line anywhere, across or down, and bright or dark
        y, lines = rng.integers(4, size=rows), np.eye(7)[rng.integers(7, size=rows)]
        images = np.where((y % 2)[:, None, None], lines[:, :, None], lines[:, None, :]).reshape(rows, 49)
        x = (128 + np.where(y < 2, 45, -45)[:, None] * images + rng.normal(0, 30, (rows, 49))).clip(0, 255)
    elif family == "slopes":
        x = rng.standard_normal((rows, 2))
        y = (x @ rng.normal(0, 1.5, (2, 3)) + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    elif family == "bowl":
        x = rng.uniform(-1.5, 1.5, (rows, 3))
        y = x[:, 0] ** 2 + 0.5 * x[:, 1] + rng.normal(0, 1, rows)
    elif family == "corner":
        x = rng.standard_normal((rows, 3))
        y = rng.logistic(size=rows) < 3 * (np.maximum(x[:, 0], x[:, 1]) - rng.uniform(0.2, 0.8))
    else:
        return real_tables.load(family)[0]
    return pd.DataFrame(x).add_prefix("x").assign(target=y)


def _shifted(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """As from another instrument: each number gets an offset and noise of its own."""
    numbers = frame.drop(columns="target").select_dtypes("number")
    moved = numbers + numbers.std().to_numpy() * (
        rng.choice([-0.7, 0.7], numbers.shape[1]) + 0.7 * rng.standard_normal(numbers.shape)
    )
    return frame.assign(**moved)
