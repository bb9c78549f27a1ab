"""What training on parts of the data shows: bias and variance, how much data matters, and doubtful labels."""

from dataclasses import replace

import numpy as np

from ..config.schema import Config
from ..data import splits
from ..data.dataset import sample
from ..search.runner import Trials
from ..search.trial import Trial
from ..store.run import Run
from .decomposition import decompose
from .diagnosis import Diagnosis
from .suspects import write_suspects

_NETWORKS = 4
_LEAST_ROWS = 5  # to a network
_PREDICTED_VALUES = 2**21


def with_subsets(run: Run, trials: Trials, diagnosis: Diagnosis, deadline: float) -> Diagnosis:
    """The diagnosis with as much of this as there is time for. Also writes mislabelled.csv."""
    experiment = trials.experiment
    config = experiment.config
    dataset = experiment.dataset
    split = experiment.split
    metric = experiment.metric
    model, dev = run.model(), run.dev_predictions()
    rows = split.dev
    beliefs = model.head.beliefs(dev.logits)

    parts = splits.disjoint_subsets(dataset, split, _NETWORKS, config.seed)
    if min(len(part.train) for part in parts) >= _LEAST_ROWS:
        doubted = sample(split.train, _PREDICTED_VALUES // beliefs.shape[1])
        half = splits.subset(dataset, split, len(split.train) // 2, config.seed)
        wanted = [
            Trial(_same_updates(config, _NETWORKS, seed), part, np.concatenate([split.dev, doubted]))
            for seed, part in enumerate(parts)
        ]
        *outcomes, halved = trials.run(
            [*wanted, Trial(_same_updates(config, 2, 0), half)], "Measuring bias and variance", deadline=deadline
        )
        if halved:
            on_half, on_all = (
                metric.score(dev.y, own, dev.weights) for own in (halved.predictions, dev.held_out_predictions)
            )
            diagnosis = replace(diagnosis, half_data_loss=metric.gain(on_half, on_all))
        each = np.array([o.beliefs for o in outcomes if o and o.status != "diverged"])
        if len(each) == _NETWORKS:
            diagnosis = replace(diagnosis, decomposition=decompose(each[:, : len(rows)], dev.y, len(parts[0].train)))
            # A training row is judged by the networks that did not train on it.
            unseen = np.array([~np.isin(doubted, part.train) for part in parts])[..., None]
            beliefs = np.concatenate([beliefs, (each[:, len(rows) :] * unseen).sum(axis=0) / unseen.sum(axis=0)])
            rows = np.concatenate([rows, doubted])
        elif None in outcomes:
            diagnosis = replace(diagnosis, untried=[*diagnosis.untried, "the bias-variance decomposition"])
    write_suspects(run, experiment, rows, beliefs)
    return diagnosis


def _same_updates(config: Config, factor: int, seed: int) -> Config:
    """For 1/factor of the rows: as many steps, and the same penalty per row."""
    changes = {
        "seed": config.seed + seed,
        "regularizer.l1": config.regularizer.l1 / factor,
        "regularizer.l2": config.regularizer.l2 / factor,
    }
    if config.training.batch_size != "full":
        changes |= {
            f"training.{key}": min(10**9, factor * getattr(config.training, key))
            for key in ("epochs", "eval_every", "step_every")
        }
    return config.changed(changes)
