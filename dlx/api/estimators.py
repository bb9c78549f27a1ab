"""dlx.Classifier and dlx.Regressor: init's recipe and `fit`, as scikit-learn estimators. They write no files."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..config.config import Config
from ..config.loading import load_config
from ..cores import one_blas_thread
from ..data.loading.frozen import Access, Frozen
from ..data.loading.streaming import RowStream
from ..data.parsing.cells import category_key, cell_text
from ..data.readers.columnar import frame_to_arrow, is_frame
from ..data.readers.conversion import number_array, strings
from ..errors import DivergedError, InputError, import_extra, listing
from ..experiment.experiment import Experiment, prepare_in_memory
from ..experiment.finishing import Finishing
from ..recipes.suggestion import column_profiles, suggested_config
from ..training.fit import fit

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn", "dlx.Classifier and dlx.Regressor")
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

_TARGET, _WEIGHT = "(target)", "(weight)"
_NESTED = "config__"
_DEV_SHARE = 0.2  # if there are no folds. The test set is the caller's to hold back


class _Estimator(BaseEstimator):
    """`config` holds any settings to put over init's recipe, by section or by dotted key.

    With `recipe=False` they go over dlx's plain defaults instead. After `fit`, `config_` is all that was used.
    """

    # For check_estimator. Rows are dealt into folds and batches, so two copies of one are not a weight of 2.
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": "repeating a row changes the folds and the batches"
    }

    _labels: list[str]  # of the columns at `fit`, as the caller spelt them. A matrix has none

    def __init__(self, config: Mapping[str, Any] | None = None, recipe: bool = True, random_state: Any = 0) -> None:
        self.config, self.recipe, self.random_state = config, recipe, random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, each setting in `config` too, named as in config__training__epochs."""
        settings = _dotted(self.config) if deep and isinstance(self.config, Mapping) else {}
        return super().get_params(deep) | {_NESTED + key.replace(".", "__"): value for key, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        """Any setting can be named as in config__training__epochs. The mapping that was given is never changed."""
        nested = [name for name in params if name.startswith(_NESTED)]
        settings = _dotted({name.removeprefix(_NESTED).replace("__", "."): params.pop(name) for name in nested})
        super().set_params(**params)
        if settings:
            # Later keys overrule earlier ones that they overlap.
            kept = {key: value for key, value in _dotted(self.config or {}).items() if key not in settings}
            self.config = kept | settings
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @one_blas_thread()
    def _fit(self, X: Any, y: np.ndarray, sample_weight: Any, task: str, task_settings: dict[str, Any]) -> Self:
        table = self._table(X, reset=True)
        if len(table) != len(y):
            raise InputError(f"X and y have inconsistent numbers of samples: {len(table):,} and {len(y):,}.")
        table = table.append_column(_TARGET, number_array(y) if y.dtype.kind == "f" else strings(y))
        given = {"split.ratios": [1 - _DEV_SHARE, _DEV_SHARE], "seed": self._seed()} | _dotted(self.config or {})
        given |= task_settings | {"data.path": "memory", "data.target": _TARGET, "data.task": task}
        if sample_weight is not None:
            weights = _checked_weights(sample_weight, y)
            table = table.append_column(_WEIGHT, number_array(weights)).take(number_array(np.flatnonzero(weights)))
            given["data.weight"] = _WEIGHT
        if len(table) < 2:
            raise InputError("dlx needs a row to train on and another to judge by, and X has 1 sample.")

        experiment = self._prepared(load_config({}, given), table, given)
        for warning in experiment.dataset.warnings:
            logging.getLogger(__name__).warning(warning)
        fitted = fit(experiment.config, experiment.dataset, experiment.split, start=experiment.start)
        if fitted.diverged:
            raise DivergedError("Training diverged. Lower training.learning_rate.")
        finishing = Finishing(experiment, fitted)
        self.config_, self.model_ = experiment.config, finishing.model() if finishing.trains_again else fitted.model()
        return self

    def _prepared(self, config: Config, table: Any, given: dict[str, Any]) -> Experiment:
        experiment = prepare_in_memory(config, table)
        if not self.recipe:
            return experiment
        # Nobody is there to read why a column was dropped, and the caller has a score of their own.
        profiles = [replace(profile, dropped=False) for profile in column_profiles(experiment)]
        suggested, _ = suggested_config(experiment, profiles, given, choose_metric=False)
        return prepare_in_memory(suggested, table)

    @one_blas_thread()
    def _logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        settings, inputs = self.config_.data, self.model_.inputs
        frozen = Frozen.behind(inputs, settings, Access(download=True, cached=False))
        stream = RowStream(self._table(X, reset=False), settings, inputs, frozen=frozen)
        # In float64, or a row's last digits would depend on the rows beside it.
        model = replace(self.model_, members=tuple(member.in_float64() for member in self.model_.members))
        return np.concatenate([model.logits(rows.values) for rows in stream])

    def _table(self, X: Any, reset: bool) -> Any:
        """As Arrow, with the columns named as they were at `fit`. A frame's cells stay raw."""
        if not is_frame(X) or issparse(X):
            matrix = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
            table = frame_to_arrow({f"x{number}": column for number, column in enumerate(matrix.T, 1)})
            labels, named = [], False
        else:
            table = frame_to_arrow(X)
            if not min(table.shape):
                raise InputError(f"X has {len(table)} samples and {table.num_columns} features. Both must be above 0.")
            labels, named = table.column_names, all(isinstance(label, str) for label in _column_labels(X))
            if not reset and sorted(labels) == sorted(set(self._labels)):
                table = table.select(self._labels)
            validate_data(self, table if named else np.empty(table.shape), reset=reset, skip_check_array=True)
        if reset:
            self._labels = labels
            self._names = [
                (named and name.strip()) or f"x{number}" for number, name in enumerate(table.column_names, 1)
            ]
        return table.rename_columns(self._names)

    def _seed(self) -> int:
        state = self.random_state
        return int(state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31))


class Classifier(ClassifierMixin, _Estimator):
    """Predicts classes from raw columns: numbers, categories, dates and text, with any of their cells missing."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = _checked_target(self, y, dtype=None)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, so there is nothing to tell apart.")
        # dlx reads labels as people write them, and would take None for no label. So it is given their numbers.
        self._fit(X, numbers, sample_weight, "classification", self._numbered_settings())
        self._known = np.array(self.model_.task.classes, np.intp)
        return self

    def predict(self, X: Any) -> np.ndarray:
        logits = self._logits(X)
        return self.classes_[self._known[self.model_.task.decisions(logits)]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated, with a column for each of `classes_`."""
        logits = self._logits(X)
        probabilities = np.zeros((len(logits), len(self.classes_)))
        probabilities[:, self._known] = self.model_.task.probabilities(logits)
        return probabilities

    def _numbered_settings(self) -> dict[str, Any]:
        """The settings that name classes, with each class as its number."""
        numbers = {str(name): str(number) for number, name in enumerate(self.classes_.tolist())}
        by_meaning = {_meaning(name): number for name, number in numbers.items()}

        def number_of(name: Any) -> str:
            if (number := numbers.get(str(name), by_meaning.get(_meaning(str(name))))) is None:
                raise InputError(f"The config names the class {name!r}, which is not in y. It has: {listing(numbers)}.")
            return number

        def numbered(value: Any) -> Any:
            if not isinstance(value, Mapping):
                return value
            return {number_of(name): numbered(inner) for name, inner in value.items()}

        given = _dotted(self.config or {})
        settings: dict[str, Any] = {
            key: numbered(given[key]) for key in ("metric.costs", "training.class_weight") if key in given
        }
        positive = given.get("metric.positive")
        return settings if positive is None else settings | {"metric.positive": number_of(positive)}


class Regressor(RegressorMixin, _Estimator):
    """Predicts a number from raw columns: numbers, categories, dates and text, with any of their cells missing."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, _checked_target(self, y, np.float64), sample_weight, "regression", {})

    def predict(self, X: Any) -> np.ndarray:
        logits = self._logits(X)
        return self.model_.task.decisions(logits)


def _checked_target(estimator: _Estimator, y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    if hasattr(y, "to_numpy"):  # scikit-learn would turn pandas' nullable integers and booleans into floats
        y = np.asarray(y)
        if y.dtype == object:
            if any(not isinstance(label, str) and not cell_text(label) for label in y.flat):
                raise InputError("y has missing values. Leave those rows out.")
            y = y if any(isinstance(label, str) for label in y.flat) else np.array(y.tolist())
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


def _meaning(label: str) -> str:
    """The same for 1, 1.0 and True, as they are equal in Python."""
    key = category_key(label)
    return {"true": "1", "false": "0"}.get(key, key)


def _column_labels(frame: Any) -> Iterable[Any]:
    if isinstance(frame, list):
        return frame[0]
    return frame if isinstance(frame, Mapping) else getattr(frame, "column_names", frame.columns)


def _checked_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    check_consistent_length(weights, y)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must hold one weight for each row: none negative, and not all zero.")
    return weights


def _dotted(config: Mapping[str, Any]) -> dict[str, Any]:
    """Sections are opened, so that their other settings still come from the recipe."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        is_section = isinstance(value, Mapping) and key in Config.model_fields
        flat |= {f"{key}.{name}": setting for name, setting in value.items()} if is_section else {key: value}
    return flat
