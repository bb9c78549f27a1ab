"""What training on parts of the data shows: bias and variance, how much data matters, and doubtful labels."""

from dataclasses import replace

import numpy as np

from ..config.schema import Config
from ..data import splits
from ..data.cells import Text
from ..data.dataset import sample
from ..experiment.experiment import Experiment
from ..search.runner import Trials
from ..search.trial import Trial
from ..store import files
from ..store.run import SUSPECTS, Run
from ..store.tables import TableWriter
from .decomposition import decompose
from .diagnosis import Diagnosis

_NETWORKS = 4
_LEAST_ROWS = 5  # to a network
_PREDICTED_VALUES = 2**21
_MOST_SUSPECTS = 200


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
            on_half, on_all = (metric.score(dev.y, own) for own in (halved.predictions, dev.held_out_predictions))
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
    _write_suspects(run, experiment, rows, beliefs)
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


def _write_suspects(run: Run, experiment: Experiment, rows: np.ndarray, beliefs: np.ndarray) -> None:
    """`beliefs` are (rows, classes) probabilities, or (rows, 1) numbers."""
    dataset, classes = experiment.dataset, experiment.dataset.target.classes
    y = dataset.y[rows]
    if classes:
        own, predicted = beliefs[np.arange(len(y)), y], beliefs.argmax(axis=1)
        doubt = beliefs.max(axis=1) - own
    else:
        misses = np.abs(beliefs[:, 0] - y)
        doubt = misses * (misses > 3 * np.sqrt(np.mean(misses**2)))
    worst = np.argsort(-doubt, kind="stable")[: min(_MOST_SUSPECTS + len(rows) // 20, np.count_nonzero(doubt))]
    columns: dict[str, Text | np.ndarray] = {
        "row": Text.of(dataset.row_name(row).removeprefix("dev ") for row in rows[worst]),
        "part": Text(("train", "dev"), (worst < len(experiment.split.dev)).astype(np.intp)),
        "label": Text(classes, y[worst]) if classes else y[worst],
        "prediction": Text(classes, predicted[worst]) if classes else beliefs[worst, 0],
    }
    with files.atomic(run / SUSPECTS) as file:
        writer = TableWriter(file)
        writer.write(columns | ({"label_probability": own[worst].round(6)} if classes else {"miss": doubt[worst]}))
        writer.close()
