"""One steady input for a time that is given in parts, such as a year and a month."""

import numpy as np

from ..config.formulas import spelt
from ..data.parsing.cells import match_name
from ..experiment.experiment import Experiment
from .tables import Recipe

_NAME = "elapsed_time"


def clock_settings(experiment: Experiment, dropped: list[str]) -> Recipe:
    """From the parts alone, a model takes one year's wander for a season, and plays it again the next year."""
    config, dataset = experiment.config, experiment.dataset
    numbers = {column.name: at for at, column in enumerate(dataset.inputs.columns) if column.kind == "number"}
    parts = [name for part in config.split.time_columns if (name := match_name(part, list(numbers)))]
    is_taken = match_name(_NAME, [column.name for column in dataset.inputs.columns] + [dataset.task.target, *dropped])
    if len(parts) < max(2, len(config.split.time_columns)) or is_taken or config.data.derived or config.model.weights:
        return {}
    terms, ticks = [spelt(parts[0])], 1.0
    for name in parts[1:]:
        values = dataset.read(experiment.split.train, np.array([numbers[name]]))
        if np.isnan(values).all():
            return {}
        ticks *= np.nanmax(values) - np.nanmin(values) + 1
        terms.append(f"{spelt(name)} / {ticks:.10g}")
    return {
        "data.derived": ({_NAME: " + ".join(terms)}, f"the time as one number, in place of {parts[0]}"),
        "data.drop": ([*dropped, parts[0]], "columns that are not inputs"),
    }
