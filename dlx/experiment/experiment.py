"""A config with its data loaded and split: what every verb that trains starts from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..config.schema import Config
from ..config.tags import Stage
from ..config.writing import config_text
from ..data.dataset import Dataset
from ..data.labels import labelled
from ..data.loading import load_dataset
from ..data.readers.builtin import TARGETS, noise_floor
from ..data.sources import fingerprint, part_sources
from ..data.splits import Split, class_warnings, resolve_shares, split_rows
from ..engine.devices import gpu
from ..engine.initializers import suited_initializer
from ..errors import DataChangedError, InputError, listing
from ..scoring.metric import Metric
from ..scoring.metrics import error_metric
from ..store import directory, files
from ..store.directory import Destination
from ..store.run import CONFIG, FORMAT, Run, RunRecord
from ..training.members import WarmStart, class_weights
from ..training.plans import check_size, check_suits, loss_name
from .snapshots import keep_data
from .warm_start import earlier_run, load_start, protect_split, weights_file


@dataclass(eq=False)
class Experiment:
    config: Config
    dataset: Dataset
    split: Split
    start: WarmStart
    metric: Metric  # that its runs and trials are judged by
    fingerprints: dict[str, str]
    _other_readings: dict[str, Dataset] = field(default_factory=dict)

    @property
    def majority(self) -> float | None:
        """The largest class's share of the training rows."""
        y = self.dataset.y[self.split.train]
        return float(np.bincount(y).max() / len(y)) if self.dataset.target.classes else None

    @property
    def resolved(self) -> Config:
        """The config with what `auto` came to."""
        config, dataset = self.config, self.dataset
        rows = int(labelled(dataset.y[: dataset.own_rows]).sum())
        ratios, train_dev = resolve_shares(config.split, rows, list(self.fingerprints))
        changes: dict[str, Any] = {
            "data.task": dataset.target.task,
            "data.target": config.data.target or TARGETS.get(config.data.path),
            "split.ratios": ratios,
            "split.train_dev": train_dev,
            "model.loss": loss_name(config, dataset.target),
        }
        if image := dataset.inputs.image:
            changes |= {"data.image_size": image[:2], "data.color": "grey" if image[2] == 1 else "rgb"}
        if config.model.initializer == "auto" and len(suited := set(map(suited_initializer, config.activations))) < 2:
            changes["model.initializer"] = suited.pop() if suited else "xavier"
        return config.changed(changes)

    def dataset_for(self, config: Config) -> Dataset:
        """The data as a variation of the config reads it."""
        if (key := config.decided_by(Stage.READ)) == self.config.decided_by(Stage.READ):
            return self.dataset
        if key not in self._other_readings:
            self._other_readings[key] = _read(config, self.start)
        return self._other_readings[key]

    def check(self, config: Config) -> None:
        """Refuse a variation that could not train, before any does."""
        dataset = self.dataset_for(config)
        check_size(config)
        check_suits(config, dataset)
        class_weights(config, dataset.target, dataset.y[self.split.train])

    def create_run(
        self, kind: Any, destination: Destination, threads: int = 1, request: dict[str, Any] | None = None
    ) -> Run:
        """From here on, `config` is the run's own."""

        def fill(run: Run, place: Path) -> None:
            config = keep_data(self.resolved if kind == "train" else self.config, run.path, place)
            files.write_text(run / CONFIG, config_text(config, place))
            versions, warnings = directory.versions(), self.dataset.warnings
            record = RunRecord(FORMAT, kind, "running", directory.now(), versions, threads, self.fingerprints)
            run.write(replace(record, warnings=warnings, request=request or {}))

        run = destination.create(f"{self.config.name}{'' if kind == 'train' else f'-{kind}'}", fill)
        self.config = run.config()
        return run


def prepare(config: Config, destination: Destination | None = None) -> Experiment:
    """The destination is checked first, so that no work is wasted on a run that could not be written."""
    if destination:
        destination.check(config.paths)
    return _load(config, {part: fingerprint(source) for part, source in _sources(config).items()})


def reopen(run: Run) -> Experiment:
    """A run's experiment, once its train and dev data prove unchanged. A separate test set is not touched."""
    config, recorded = run.config(), run.record.fingerprints
    for part in recorded.keys() - {"test"}:
        require_unchanged(run, part)
    return _load(config, recorded)


def require_unchanged(run: Run, part: str) -> str:
    """The part's source."""
    source = _sources(run.config()).get(part)
    if source is None or fingerprint(source) != run.record.fingerprints[part]:
        raise DataChangedError(
            f"{source or part} has changed since {run.path} was made, so the run's figures no longer describe it. "
            f"Restore it, or train again: dlx train {run / CONFIG}"
        )
    return source


def bayes_error(config: Config, task: str, given: float | None = None) -> float | None:
    """The user's figure, or a generated set's own."""
    floor = next((value for value in (given, config.diagnosis.bayes_error) if value is not None), None)
    if floor is not None and not 0 <= floor < (1 if task == "classification" else float("inf")):
        raise InputError(f"The Bayes error must be an error rate from 0 to 1 (0.05 for 5%) or an RMSE, not {floor:g}.")
    return noise_floor(config.data.path) if floor is None else floor


def _load(config: Config, fingerprints: dict[str, str]) -> Experiment:
    check_size(config)
    if config.training.device == "cuda":
        gpu()  # refuses before the data is read
    start = load_start(config)
    dataset = _read(config, start)
    check_suits(config, dataset)
    split = split_rows(dataset, config.split, list(fingerprints))
    if earlier := earlier_run(config):
        split = protect_split(split, dataset, config, fingerprints, earlier)
    dataset.warnings += class_warnings(dataset, split)
    if dataset.inputs.image and (config.data.bins or config.data.normalize == "robust"):
        dataset.warnings.append("data.bins and robust normalisation are for tables. Images are normalised per channel.")
    bayes_error(config, dataset.target.task)
    return Experiment(config, dataset, split, start, error_metric(dataset.target.task), fingerprints)


def _read(config: Config, start: WarmStart) -> Dataset:
    if not (start.encoder and start.target):
        return load_dataset(config)
    dataset = load_dataset(config, (start.encoder.inputs, start.target))
    if new := dataset.target.classes[len(start.target.classes) :]:
        raise InputError(f"model.weights: that run has no outputs for the classes {listing(new)}. Train from scratch.")
    return dataset


def _sources(config: Config) -> dict[str, str]:
    return part_sources(config.data) | ({"weights": file} if (file := weights_file(config)) else {})
