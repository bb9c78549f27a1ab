"""How often `dlx diagnose` is right: python -m benchmarks.diagnosis [fixing | reporting] [--again]

The truth of a case is each family's best gain on test rows, with fresh seeds and a wider grid than the probes.
Random search is run on about half of the cases that have something to gain. Truths and results are cached.
--again diagnoses afresh.
"""

import contextlib
import json
import math
import os
import shutil
import sys
import time
import zlib
from dataclasses import replace

import numpy as np

import dlx
from dlx.config import space
from dlx.config.config import Config
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.scoring.scores import Scores
from dlx.search.runner import Trials, Workers
from dlx.search.trial import Trial
from dlx.store.run import Run

from .common import CACHE, print_table
from .diagnosis_cases import FIXING, REPORTING, Case, cases

FRESH_SEEDS = (1000, 2000, 3000, 4000)
FAMILIES = ("undertrained", "high_bias", "high_variance")
NOTHING_TO_GAIN = {"plateau", "good_fit", "not_learning", "inconclusive"}
SEARCH_SPACE = {
    "model.layers": [[16], [64], [64, 64], [128, 128], [256, 256], [64, 64, 64]],
    "training.optimizer": ["adam"],
    "training.learning_rate": "log:1e-4..3e-2",
    "training.schedule": ["constant", "cosine"],
    "training.epochs": [30, 100],
    "training.batch_size": [32, 64, 128],
    "regularizer.l1": [0, 0, 0.3, 3],
    "regularizer.l2": [0, 0, 0.3, 3, 30],
    "regularizer.keep_prob": [1, 0.9, 0.8, 0.5],
    "data.normalize": ["standard", "robust"],
    "regularizer.weight_decay": [0, 0.02],
    "model.input_scaling": [0, 10],
    "data.bins": [0, 16],
    "early_stopping.patience": [10],
    "early_stopping.restore_best": [True],
}


def wide_grid(config: Config, rows: int, images: bool) -> dict[str, list[dict]]:
    adam = {"training.optimizer": "adam", "training.epochs": max(60, config.training.epochs), "training.batch_size": 64}
    cosine = adam | {"training.schedule": "cosine", "early_stopping.patience": None}
    undertrained = [adam | {"training.learning_rate": rate} for rate in (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)]
    undertrained += [cosine | {"training.learning_rate": rate} for rate in (1e-3, 3e-3, 1e-2)]
    undertrained += [
        {"training.epochs": 3 * config.training.epochs, "early_stopping.patience": 40},
        {"data.normalize": "robust"},
    ]
    bias = [{"model.layers": layers} for layers in ([64, 64], [128, 128], [256, 256], [64] * 3, [64] * 4)]
    bias += [{"data.bins": bins} for bins in (8, 24)] + [
        {"regularizer.l2": config.regularizer.l2 * share} for share in (0, 0.003, 0.03)
    ]
    variance = [{"regularizer.l2": config.regularizer.l2 + rows * dose} for dose in (3e-4, 2e-3, 6e-3, 2e-2, 6e-2)]
    variance += [{"regularizer.l1": rows * dose} for dose in (1e-4, 5e-4, 1.5e-3, 4e-3, 1e-2)]
    variance += [{"regularizer.keep_prob": keep_prob} for keep_prob in (0.9, 0.7, 0.4)]
    variance += [{"regularizer.weight_decay": 1.0}, {"early_stopping.restore_best": True}]
    variance += [{"training.averaging": 3}, {"model.input_scaling": 20}, {"model.layers": []}]
    variance += [] if config.model.variants else [{"model.ensemble": 5}]
    bias += [] if images else [{"model.embedding": "cosines"}, {"model.embedding": "bins", "data.bins": 24}]
    return {"undertrained": undertrained, "high_bias": bias, "high_variance": variance}


class Bench:
    """Scores changes to a case's config on its test rows."""

    def __init__(self, case: Case) -> None:
        self.folder = CACHE / "diagnosis" / str(case)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = case.config(self.folder)
        shifted = {"data.dev_path": str(self.folder / "shifted.parquet")} if case.fault == "shifted" else {}
        # Under folds there would be no one split to train on. The team is scored as a whole, as it predicts.
        self.experiment = prepare(load_config({}, self.settings | shifted | {"split.folds": 1}))
        self.split, self.config = self.experiment.split, self.experiment.config
        self.test = self.unshifted = self.split.test
        if shifted:
            dev, self.test = np.split(self.split.dev, [min(1500, len(self.split.dev) // 2)])
            self.split = replace(self.split, dev=dev)
        self.trials = Trials(self.experiment, Workers())
        self.file = self.folder / "shortfalls.json"
        self.known = json.loads(self.file.read_text()) if self.file.exists() else {}

    def errors(
        self, changes: list[dict], seeds: tuple[int, ...] = FRESH_SEEDS, shifted: bool = True, on_train: bool = False
    ) -> list[float]:
        """How far each falls short of a perfect score, on test or on train."""
        rows = self.test if shifted else self.unshifted
        wanted = [self.config.changed(change | {"seed": seed}) for change in changes for seed in seeds]
        keys = [f"{self.config.differences(config)} {shifted}" for config in wanted]
        configs = dict(zip(keys, wanted, strict=True))
        new = [key for key in configs if key not in self.known]
        y, metric = self.experiment.dataset.y, self.experiment.metric
        for key, outcome in zip(
            new, self.trials.run_all([Trial(configs[key], self.split, rows) for key in new], ""), strict=True
        ):
            if outcome.status == "diverged":
                score = metric.score(y[self.split.dev], outcome.predictions)
            elif not metric.scores_decisions:
                score = metric.score(y[rows], metric.of_probabilities(outcome.beliefs))
            else:
                beliefs = outcome.beliefs
                score = metric.score(y[rows], beliefs[:, 0] if beliefs.shape[1] == 1 else beliefs.argmax(axis=1))
            self.known[key] = metric.shortfall(score), metric.shortfall(outcome.train_score)
        self.file.write_text(json.dumps(self.known))
        found = [self.known[key][on_train] for key in keys]
        return np.reshape(found, (len(changes), len(seeds))).mean(axis=1).tolist()

    def truth(self) -> tuple[float, dict[str, float]]:
        """The unchanged config's error, and each family's gain: its best on one seed, measured on the others."""
        grid = wide_grid(self.config, len(self.split.train), bool(self.experiment.dataset.inputs.image))
        first = iter(self.errors([change for changes in grid.values() for change in changes], FRESH_SEEDS[:1]))
        finalists = {
            family: [changes[i] for i in np.argsort([next(first) for _ in changes])[:2]]
            for family, changes in grid.items()
        }
        base, *errors = self.errors(
            [{}, *(change for changes in finalists.values() for change in changes)], FRESH_SEEDS[1:]
        )
        gains = dict(zip(grid, (base - np.reshape(errors, (-1, 2)).min(axis=1)).tolist(), strict=True))
        shift = base - self.errors([{}], FRESH_SEEDS[1:], shifted=False)[0] if self.test is not self.unshifted else 0.0
        return base, gains | {"data_mismatch": shift}

    def random_search(self, seconds: float) -> dict:
        points = space.points(space.parse_space(SEARCH_SPACE), math.ceil(30 * seconds), seed=0)
        outcomes = self.trials.run(
            [Trial(self.config.changed(point), self.split) for point in points], "", deadline=time.time() + seconds
        )
        metric, y = self.experiment.metric, self.experiment.dataset.y[self.split.dev]
        scored = [(metric.shortfall(metric.score(y, own.predictions)), at) for at, own in enumerate(outcomes) if own]
        return points[min(scored)[1]] if scored else {}


def examine(case: Case, again: bool) -> dict:
    saved = CACHE / "diagnosis" / str(case) / "result.json"
    if saved.exists() and not again:
        return json.loads(saved.read_text())
    bench = Bench(case)
    with bench.trials:
        base, gains = bench.truth()
        run = bench.folder / "run"
        shutil.rmtree(run, ignore_errors=True)
        with contextlib.suppress(dlx.DivergedError):
            dlx.train({}, bench.settings, out=run)
        started = time.perf_counter()
        found = dlx.diagnose(run)
        elapsed = time.perf_counter() - started
        metrics, metric = Run(run).read(Scores), bench.experiment.metric
        before, after = bench.errors([{}, found.next.change if found.next else {}], FRESH_SEEDS[1:], on_train=True)
        result = {
            "case": str(case),
            "verdict": found.verdict,
            "least": metric.worthwhile(metric.from_shortfall(base)),
            "train_gain": before - after,
            "gains": gains,
            "seconds": elapsed,
            "next": base - bench.errors([found.next.change if found.next else {}], FRESH_SEEDS[1:])[0],
            "rules": rules(metrics),
        }
        if max(gains[family] for family in FAMILIES) > result["least"] and zlib.crc32(str(case).encode()) % 2:
            result["search"] = base - bench.errors([bench.random_search(2 * elapsed)], FRESH_SEEDS[1:])[0]
        sound = [remedy for remedy in found.remedies if remedy.confirmed and not remedy.diverged][::3]
        errors = bench.errors([remedy.change for remedy in sound], FRESH_SEEDS[1:])
        result["intervals"] = [[*r.interval, base - error, r.seeds] for r, error in zip(sound, errors, strict=True)]
    saved.write_text(json.dumps(result))
    return result


def rules(metrics: Scores) -> dict[str, str]:
    """The two rules of thumb. An RMSE is taken as a share of the constant's."""
    unit = metrics.baselines.constant.error if metrics.task == "regression" else 1
    train, dev = metrics.train.error / unit, metrics.dev.error / unit
    unseen = metrics.train_dev.error / unit if metrics.train_dev else dev
    steps = {"good_fit": 0.01, "high_bias": train, "high_variance": unseen - train, "data_mismatch": dev - unseen}
    gap = "high_variance" if dev - train > 0.02 else "high_bias" if train > 0.02 else "good_fit"
    return {"course": max(steps, key=steps.__getitem__), "gap": gap}


def expected(result: dict) -> set[str] | None:
    """The right verdicts, or None if the case is not clear."""
    (family, best), (_, second), *_ = sorted(result["gains"].items(), key=lambda item: -item[1])
    if best < result["least"] / 2:  # unless next.yaml proves that the grid missed something
        return NOTHING_TO_GAIN if result["next"] < result["least"] / 2 else None
    return {family} if best > 2 * result["least"] and second < best / 2 else None


def summarise(results: list[dict]) -> None:
    clear = [(result, right) for result in results if (right := expected(result))]
    mistakes = {"dlx diagnose": sum(result["verdict"] not in right for result, right in clear)}
    for rule, name in (("course", "the course's rule, floor 0"), ("gap", "gap over 2 points")):
        # The rules have no word for undertrained, so their high_bias counts for it.
        mistakes[name] = sum(
            r["rules"][rule] not in (right | {"high_bias"} if "undertrained" in right else right) for r, right in clear
        )
    median = np.median([result["seconds"] for result in results])
    print(f"{len(clear)} of {len(results)} cases are clear. The median diagnosis took {median:.1f} s")
    print_table(
        ("method", "mistakes", "right"),
        [(name, count, f"{1 - count / len(clear):.0%}") for name, count in mistakes.items()],
    )

    offers = [(r, offer) for r in results if (offer := max(r["gains"][family] for family in FAMILIES)) > r["least"]]
    searched = [(r, offer) for r, offer in offers if "search" in r]
    for key, among in (("next", offers), ("next", searched), ("search", searched)):
        shares = [min(1, r[key] / offer) for r, offer in among]
        print(f"{key}: recovers {np.mean(shares):.0%} of the gain in {len(shares)} cases")
    print(f"next.yaml is clearly worse in {sum(r['next'] < -r['least'] for r in results)}")
    contradicted = [r["case"] for r in results if r["verdict"] in FAMILIES[:2] and r["train_gain"] < 0]
    print(f"Bias or undertrained, yet next.yaml makes train worse: {contradicted or 'none'}")
    settled = [result["verdict"] for result, right in clear if right is NOTHING_TO_GAIN]
    alarms = sum(verdict not in NOTHING_TO_GAIN for verdict in settled)
    print(f"Nothing to gain in {len(settled)}: {alarms} false alarms, {settled.count('inconclusive')} inconclusive")
    covered = [low <= truth <= high for result in results for low, high, truth, _ in result["intervals"]]
    print(f"{np.mean(covered):.1%} of {len(covered)} single 90% intervals cover the test gain")


def main() -> None:
    os.environ["HF_HUB_CACHE"] = str(CACHE / "no models")  # so that no remedy depends on what was downloaded
    results = []
    print("Each case's true gains in δ: undertrained, bias, variance, mismatch; then next.yaml's", file=sys.stderr)
    for case in cases(FIXING if "fixing" in sys.argv else REPORTING):
        results.append(result := examine(case, "--again" in sys.argv))
        right = expected(result)
        mark = "unclear" if right is None else "right" if result["verdict"] in right else "WRONG"
        gains = " ".join(f"{gain / result['least']:+6.1f}" for gain in (*result["gains"].values(), result["next"]))
        print(f"{case!s:36} {result['verdict']:14} {mark:8} {gains} {result['seconds']:5.1f} s", file=sys.stderr)
    summarise(results)


if __name__ == "__main__":
    main()
