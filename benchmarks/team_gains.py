"""Whether a remedy's 90% interval covers what init's whole model gains: python -m benchmarks.team_gains [SAMPLES]

Each sample has 2,000 rows of a large real table to learn from, and the rest of it to measure the true gain on.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dlx
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.scoring.scores import Predicted, Truth
from dlx.search.judge import Judge
from dlx.search.runner import Trials, Workers
from dlx.search.whole_model import WholeModelJudge
from dlx.training.fit import fit

from . import real_tables
from .common import print_table

KNOWN_ROWS = 2000
TABLES = {"california_housing": "rmse", "adult": "auc", "Chicago": "mae"}
CHANGES = [
    {"model.trees": True},
    {"model.layers": [8]},
    {"training.learning_rate": 0.001},
    {"regularizer.weight_decay": 0.0, "regularizer.keep_prob": 1.0},
]


def covered(table: str, seed: int, scratch: Path) -> Iterator[tuple[bool, bool]]:
    """For each change: by the intervals of whole teams, and by those of the out-of-fold scores."""
    frame, _ = real_tables.load(table)
    frame.to_csv(scratch / "data.csv", index=False)
    share = KNOWN_ROWS / len(frame)
    given = {"split.ratios": [0.75 * share, 0.25 * share, 1 - share], "split.seed": seed, "metric.name": TABLES[table]}
    given |= {"split.time": None, "split.group": None, "model.trees": False}
    written = dlx.init(scratch / "data.csv", target="target", output=scratch / "c.yaml", overrides=given, force=True)
    experiment = prepare(config := load_config(written.config))
    configs, metric = [config, *map(config.changed, CHANGES)], experiment.metric
    test = Truth.of(experiment.dataset, experiment.split.test)

    on_test, out_of_fold = [], []
    for each in configs:
        model = (fitted := fit(each, experiment.dataset, experiment.split)).model()
        logits = model.logits(experiment.dataset.reader(model.inputs)(experiment.split.test))
        on_test.append(metric.score(test.y, Predicted.by(metric, model.task, logits).scored))
        out_of_fold.append(fitted.held_out().scored)
    with Trials(experiment, Workers()) as trials:
        whole, lone = WholeModelJudge(trials), Judge(trials)
        by_judge = {whole: [scored.tally for scored in whole.score_all(configs, 1, "")]}
    by_judge[lone] = [lone.bootstrap.tally([predictions]) for predictions in out_of_fold]
    gains = [judge.bootstrap.gains(base, others, retrained=True) for judge, (base, *others) in by_judge.items()]
    for after, *found in zip(on_test[1:], *gains, strict=True):
        true_gain = metric.gain(on_test[0], after)
        print(
            table,
            f"{true_gain:.4g}",
            *(f"{low:.4g} to {high:.4g}" for low, high in (g.interval for g in found)),
            file=sys.stderr,
        )
        yield tuple(gain.interval[0] <= true_gain <= gain.interval[1] for gain in found)


def main(samples: int = 2) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cases = [case for table in TABLES for seed in range(samples) for case in covered(table, seed, Path(scratch))]
    counts = (f"{sum(column)} of {len(cases)}" for column in zip(*cases, strict=True))
    print_table(("intervals of whole teams", "of out-of-fold scores"), [counts])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
