"""`dlx tune` from poor configs, beside random search and Optuna's TPE on dlx's engine with twice the time."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import optuna

import dlx
from dlx.config import space
from dlx.config.config import Config
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.search.runner import Trials, Workers
from dlx.search.trial import Trial

from . import real_tables
from .common import print_table, seconds
from .diagnosis import SEARCH_SPACE

SPACE = space.parse_space(SEARCH_SPACE)
POOR = [
    {"model.layers": [4], "training.epochs": 10},
    {"regularizer.l2": 1000, "regularizer.keep_prob": 0.5},
    {"training.optimizer": "sgd", "training.learning_rate": 1e-4, "data.normalize": "none", "training.epochs": 20},
]


def relative(errors: list[float], reference: list[float]) -> float:
    """The shift keeps errors near zero from dominating the geometric mean."""
    return statistics.geometric_mean((a + 0.01) / (b + 0.01) for a, b in zip(errors, reference, strict=True))


def search(config: Config, budget: float, sampler: optuna.samplers.BaseSampler, batch: int) -> dict:
    deadline, experiment, study = time.time() + budget, prepare(config), optuna.create_study(sampler=sampler)
    best = (float("inf"), {})
    truth = experiment.dataset.y[experiment.split.dev]
    with Trials(experiment, Workers()) as trials:
        while time.time() < deadline:
            asked = [study.ask() for _ in range(batch)]
            points = [{key: _suggest(trial, key, values) for key, values in SPACE.items()} for trial in asked]
            outcomes = trials.run(
                [Trial(config.changed(point), experiment.split) for point in points], "", deadline=deadline
            )
            for trial, point, outcome in zip(asked, points, outcomes, strict=True):
                if outcome:
                    study.tell(trial, error := experiment.metric.score(truth, outcome.predictions))
                    best = min(best, (error, point), key=lambda pair: pair[0])
    return best[1]


def _suggest(trial: optuna.Trial, key: str, values: list | space.Range) -> object:
    if isinstance(values, space.Range):
        return trial.suggest_float(key, values.low, values.high, log=values.log)
    return values[trial.suggest_categorical(key, list(range(len(values))))]


def main(budget: float = 20) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = []
    for index, name in enumerate(real_tables.main_tables()):
        folder, task = real_tables.write_split(name)
        data = {
            "path": folder / "train.csv",
            "dev_path": folder / "dev.csv",
            "test_path": folder / "test.csv",
            "target": "target",
        }
        config = load_config({"data": data, "split": {"train_dev": 0}}, POOR[index % len(POOR)])
        unit = real_tables.load(name)[0].target.std() if task == "regression" else 1
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "tune"
            elapsed = seconds(lambda: dlx.tune(config, budget=budget / 2, out=out))  # noqa: B023
            errors = [dlx.evaluate(out / "run").error]
            for sampler, batch in (
                (optuna.samplers.RandomSampler(index), 200),
                (optuna.samplers.TPESampler(seed=index), 4),
            ):
                trained = dlx.train(
                    config, search(config, budget, sampler, batch), out=Path(scratch) / "run", force=True
                )
                errors.append(dlx.evaluate(trained).error)
        rows.append((name, elapsed, *(error / unit for error in errors)))
        print(rows[-1], file=sys.stderr)
    headings = ("table", "tune (s)", "tune", f"random search, {budget:g} s", f"TPE, {budget:g} s")
    print_table(headings, [(name, f"{elapsed:.1f}", *(f"{e:.4f}" for e in errors)) for name, elapsed, *errors in rows])
    _, times, own, random, tpe = map(list, zip(*rows, strict=True))
    print(f"tune / random search: {relative(own, random):.3f}; tune / TPE: {relative(own, tpe):.3f}")
    print(f"tune took {statistics.mean(times):.1f} s on average")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
