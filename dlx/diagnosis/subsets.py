"""What training on parts of the data shows: bias and variance, how much data matters, and doubtful labels."""

from dataclasses import replace

import numpy as np

from ..config.config import Config
from ..data.dataset import sample
from ..data.splitting import splits
from ..scoring.bootstrap import Bootstrap
from ..scoring.scores import Truth
from ..search.runner import Trials
from ..search.trial import Trial
from ..store.run import Run
from .budget import Clock, Until
from .decomposition import decompose
from .diagnosis import Diagnosis
from .mislabelled import write_mislabelled

_NETWORKS = 4
_LEAST_ROWS = 5  # to a network
_PREDICTED_VALUES = 2**21
_EFFORT = 0.2  # as a share of what the remedies were given
_MOST_DEV = 20_000
_NOT_DECOMPOSED = "There was no time to split the error into bias and variance. The verdict does not rest on that."


def with_subsets(
    run: Run, trials: Trials, diagnosis: Diagnosis, dev_beliefs: np.ndarray, clock: Clock, effort: float, epochs: int
) -> Diagnosis:
    """The diagnosis with as much of this as there is time for, from one member. Also writes mislabelled.csv."""
    experiment, dataset = trials.experiment, trials.experiment.dataset
    rows, beliefs = experiment.split.dev, dev_beliefs
    config, parts = experiment.config.alone(0), experiment.parts
    split = replace(parts, dev=sample(parts.dev, _MOST_DEV), fold=None)
    quarters = splits.disjoint_subsets(dataset, split, _NETWORKS, config.seed)
    if min(len(part.train) for part in quarters) < _LEAST_ROWS:
        write_mislabelled(run, experiment, rows, beliefs)
        return diagnosis

    # Under folds, every row has been judged by a network that did not train on it.
    doubted = sample(split.train, _PREDICTED_VALUES // beliefs.shape[1] * (parts.fold is None))
    whole = Trial(config, split)
    seconds = trials.seconds(whole, epochs)
    longer = int(np.clip(_EFFORT * effort / seconds - 1, 1, _NETWORKS))
    wanted = [
        Trial(_on_a_share(config, _NETWORKS, longer, seed), part, np.concatenate([split.dev, doubted]))
        for seed, part in enumerate(quarters)
    ]
    half = splits.subset(dataset, split, len(split.train) // 2, config.seed)
    wanted += [Trial(_on_a_share(config, 2, min(2, longer), 0), half), whole]
    work = sum(trials.seconds(trial, longer * epochs) for trial in wanted if not trials.has(trial))
    in_time = not work or work / trials.pool.workers < clock.left(Until.LAST_TRIALS)
    outcomes = (
        trials.run(wanted, "Measuring bias and variance", deadline=clock.deadline(Until.LAST_TRIALS)) if in_time else []
    )
    *networks, on_half, on_all = outcomes or [None] * len(wanted)

    truth, metric = Truth.of(dataset, split.dev), experiment.metric
    if on_half and on_all:
        bootstrap = Bootstrap(metric, truth.y, split.units[split.dev], truth.weights)
        before, after = (bootstrap.tally([outcome.predictions]) for outcome in (on_half, on_all))
        if not np.isnan(before.score):
            (gain,) = bootstrap.gains(before, [after], retrained=True)
            diagnosis = replace(diagnosis, half_data_loss=gain.gain, half_data_interval=gain.interval)
    each = np.array([outcome.beliefs for outcome in networks if outcome and outcome.status != "diverged"])
    if len(each) == _NETWORKS:
        on_dev, on_train = np.split(each, [len(split.dev)], axis=1)
        decomposition = decompose(dataset.task, on_dev, truth.y, len(quarters[0].train), truth.weights)
        diagnosis = replace(diagnosis, decomposition=decomposition)
        # A training row is judged by the networks that did not train on it.
        unseen = np.array([~np.isin(doubted, part.train) for part in quarters])[..., None]
        beliefs = np.concatenate([beliefs, (on_train * unseen).sum(axis=0) / unseen.sum(axis=0)])
        rows = np.concatenate([rows, doubted])
    elif None in networks:
        diagnosis = replace(diagnosis, findings=[*diagnosis.findings, _NOT_DECOMPOSED])
    write_mislabelled(run, experiment, rows, beliefs)
    return diagnosis


def _on_a_share(config: Config, parts: int, longer: int, seed: int) -> Config:
    """For one of this many parts of the rows: the same penalty per row, and `longer` times the epochs."""
    changes = config.penalties_for(1 / parts)
    if config.training.batch_size != "full":
        for key in ("epochs", "eval_every", "step_every"):
            changes[f"training.{key}"] = min(10**9, longer * getattr(config.training, key))
    return config.changed(changes | {"seed": config.seed + seed})
