"""dlx explain: which columns the model leans on, and how."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from .. import limits
from ..config.loading import Overrides
from ..cores import one_blas_thread
from ..data.dataset import sample
from ..errors import InputError
from ..experiment.experiment import Experiment, relocated, reopen
from ..explaining.dev_model import DevModel
from ..explaining.effects import effect_of
from ..explaining.explanation import Explanation
from ..explaining.importance import dominance_note, importances
from ..forecasting.backtests import Backtests
from ..forecasting.importance import explanation_of
from ..forecasting.recording import backtested_members
from ..forecasting.scores import ForecastScores
from ..forecasting.study import Study
from ..model.model import Halves, Model
from ..progress import SILENT, Progress
from ..report import refresh
from ..scoring.scores import Truth
from ..store.directory import RunSource, borrowed_figures, open_finished, passed_over
from ..store.run import MODELS, PLOTS, InRun, Run
from .shown import Shown

_EFFECTS = 4
_LEAST_ROWS, _MOST_ROWS = 1000, 20_000
_WORK = 3e11  # multiplications: several seconds
_ENCODED_VALUES = 2**26
_RARE_ROWS = 1000  # of each class, that a sample keeps if it can


@dataclass(frozen=True, kw_only=True, repr=False)
class Explained(Shown, InRun, Explanation):
    of_forecast: bool = False  # then its `columns` are kinds of input, and its rows are backtests

    def summary(self) -> list[str]:
        show = self.judged_by.show_gain
        leaders = ", ".join(f"{each.name} ({each.remark or show(each.importance)})" for each in self.columns[:5])
        return [f"{self.run}: what shuffling a column costs", leaders, *self.notes]

    def picture(self) -> Path | None:
        return self.run / PLOTS / "importance.png"


@one_blas_thread()
def explain(
    run: RunSource = None, overrides: Overrides = (), *, repeats: int = 5, progress: Progress = SILENT
) -> Explained:
    """Shuffle each column on dev `repeats` times, and write explanation.json. The test set is not touched.

    `overrides` of the run's paths say where its data is now.
    """
    if repeats < 1:
        raise InputError("--repeats must be at least 1.")
    limits.require_at_most(repeats, limits.SHUFFLES, "--repeats", "A few are enough.")
    opened = relocated(open_finished(run, MODELS), overrides)
    warnings = passed_over(run, opened) + ([] if opened.is_forecast else borrowed_figures(opened))
    with opened.in_use():
        explanation = (_of_forecast if opened.is_forecast else _of_model)(opened, repeats, progress)
        try:
            opened.write(explanation)
            refresh(opened, "explanation")
        except OSError as error:
            warnings.append(f"This explanation was not stored in {opened.path}: {error.strerror or error}.")
    return Explained(**vars(explanation), run=opened.path, warnings=warnings, of_forecast=opened.is_forecast)


def _of_forecast(run: Run, repeats: int, progress: Progress) -> Explanation:
    explanation = explanation_of(Backtests(Study.reopened(run), backtested_members(run)), repeats, progress)
    if not (scores := run.read(ForecastScores)).fallback:
        return explanation
    note = f'This is of the model that was backtested. The saved one uses only "{scores.best_rule_name}".'
    return replace(explanation, notes=[note])


def _of_model(run: Run, repeats: int, progress: Progress) -> Explanation:
    if (model := run.dev_model()).inputs.image:
        raise InputError(
            f"explain ranks a table's columns, and {run.path} reads images. Its report shows its mistakes."
        )
    if run.record.status == "diverged":
        raise InputError(f"{run.path} diverged, so its model has nothing to explain. Run dlx diagnose on it.")
    return _explained(reopen(run.require_data()), model, run.dev_halves(), repeats, progress)


def _explained(experiment: Experiment, model: Model, halves: Halves, repeats: int, progress: Progress) -> Explanation:
    dataset, split, metric = experiment.dataset, experiment.split, experiment.metric
    rows, truth = _sampled(experiment, _affordable_rows(model, split.folds, repeats))
    dev = DevModel(model, halves, dataset, split, rows)
    score, columns = importances(dev, metric, truth, repeats, progress)
    names = [column.name for column in dataset.inputs.columns]
    leaders = (names.index(column.name) for column in columns if column.matters)
    effects = filter(None, (effect_of(dev, dataset, index, metric.positive, truth.weights) for index in leaders))
    notes = list(filter(None, [dominance_note(columns)]))
    return Explanation(
        metric.task, metric.name, score, len(rows), repeats, columns, list(islice(effects, _EFFECTS)), notes
    )


def _affordable_rows(model: Model, folds: int, repeats: int) -> int:
    work = model.cost / folds
    in_time = _WORK / (work * repeats * len(model.inputs.columns))
    in_memory = _ENCODED_VALUES / sum(alike[0].encoder.width for alike in model.groups)
    return int(np.clip(min(in_time, in_memory), _LEAST_ROWS, _MOST_ROWS))


def _sampled(experiment: Experiment, most: int) -> tuple[np.ndarray, Truth]:
    """Dev rows in a random order. A sample keeps more than its share of a rare class, with weights to make up."""
    dataset, dev, positive = experiment.dataset, experiment.split.dev, experiment.metric.positive
    rare = dataset.y[dev] == positive if len(dev) > most and positive is not None else np.zeros(len(dev), bool)
    kept = sample(dev[rare], max(min(_RARE_ROWS, most // 10), most * int(rare.sum()) // len(dev)))
    rows = np.random.default_rng(0).permutation(np.concatenate([kept, sample(dev[~rare], most - len(kept))]))
    truth = Truth.of(dataset, rows, experiment.split.units)
    if not rare.any():
        return rows, truth
    stands_for = np.where(truth.y == positive, rare.sum() / len(kept), (~rare).sum() / max(1, len(rows) - len(kept)))
    return rows, truth._replace(weights=stands_for if truth.weights is None else stands_for * truth.weights)
