"""mislabelled.csv: the rows whose labels are most in doubt."""

import numpy as np

from ..data.cells import Text
from ..experiment.experiment import Experiment
from ..store import files
from ..store.run import SUSPECTS, Run
from ..store.tables import TableWriter

_MOST_SUSPECTS = 200
_CLEAR_ODDS = 3.0
_WILD_MISS = 3.0  # times the RMSE


def write_suspects(run: Run, experiment: Experiment, rows: np.ndarray, beliefs: np.ndarray) -> None:
    """`beliefs` are (rows, classes) probabilities, or (rows, 1) numbers, from networks that did not see the row."""
    dataset, classes = experiment.dataset, experiment.dataset.target.classes
    y = dataset.y[rows]
    doubt = label_doubts(beliefs, y) if classes else _misses(beliefs[:, 0], y)
    worst = np.argsort(-doubt, kind="stable")[: min(_MOST_SUSPECTS + len(rows) // 20, np.count_nonzero(doubt))]
    columns: dict[str, Text | np.ndarray] = {
        "row": Text.of(dataset.row_name(row).removeprefix("dev ") for row in rows[worst]),
        "part": Text(("train", "dev"), np.isin(rows[worst], experiment.parts.dev).astype(np.intp)),
        "label": Text(classes, y[worst]) if classes else y[worst],
        "prediction": Text(classes, beliefs[worst].argmax(axis=1)) if classes else beliefs[worst, 0],
    }
    columns |= {"label_probability": beliefs[worst, y[worst]].round(6)} if classes else {"miss": doubt[worst]}
    with files.atomic(run / SUSPECTS) as file:
        writer = TableWriter(file)
        writer.write(columns)
        writer.close()


def label_doubts(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much more a row looks like another class than like its own, or 0 if it is no suspect.

    A rare class is unlikely even for most of its own rows, so each probability is set against its class's share.
    """
    rows, likeliest = np.arange(len(y)), probabilities.argmax(axis=1)
    own, other = probabilities[rows, y], probabilities[rows, likeliest]
    counts = np.maximum(1, np.bincount(y, minlength=probabilities.shape[1]))
    odds = (other / counts[likeliest]) / np.maximum(own / counts[y], 1e-300)
    # Wrong labels blur the probabilities themselves, so it is enough to look as the other class's rows typically do.
    typical = np.ones(len(counts))
    for label in np.unique(likeliest[np.isin(likeliest, y)]):
        typical[label] = np.median(probabilities[y == label, label])
    suspect = (likeliest != y) & ((odds > _CLEAR_ODDS) | ((odds > 1) & (other >= typical[likeliest])))
    return odds * suspect


def _misses(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    misses = np.abs(predictions - y)
    return misses * (misses > _WILD_MISS * np.sqrt(np.mean(misses**2)))
