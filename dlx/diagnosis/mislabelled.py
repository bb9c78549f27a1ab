"""mislabelled.csv: the rows whose labels are most in doubt."""

import numpy as np

from ..data.parsing.cells import Text
from ..experiment.experiment import Experiment
from ..store import files
from ..store.run import MISLABELLED, Run
from ..store.tables import TableWriter
from ..tasks.task import OutputColumn

_MOST_ROWS = 200


def write_mislabelled(run: Run, experiment: Experiment, rows: np.ndarray, beliefs: np.ndarray) -> None:
    """`beliefs` are (rows, classes) probabilities, or (rows, 1) numbers, from networks that did not see the row."""
    dataset, task = experiment.dataset, experiment.dataset.task
    y = dataset.y[rows]
    doubt = task.doubts(beliefs, y)
    worst = np.argsort(-doubt, kind="stable")[: min(_MOST_ROWS + len(rows) // 20, np.count_nonzero(doubt))]
    columns: dict[str, OutputColumn] = {
        "row": Text.of(dataset.row_name(row).removeprefix("dev ") for row in rows[worst]),
        "part": Text(("train", "dev"), np.isin(rows[worst], experiment.parts.dev).astype(np.intp)),
        "label": task.spelled(y[worst]),
        **task.doubt_columns(beliefs[worst], y[worst]),
    }
    with files.atomic(run / MISLABELLED) as file:
        writer = TableWriter(file)
        writer.write(columns)
        writer.close()
