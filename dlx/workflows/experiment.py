"""A config with its data loaded and split: what every workflow that trains starts from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.measure import Measure
from ..config.schema import PATH_KEYS, Config
from ..config.writing import config_text
from ..data.builtin import TARGETS, noise_floor
from ..data.dataset import Dataset
from ..data.labels import labelled
from ..data.loading import load_dataset
from ..data.sources import fingerprint, part_sources
from ..data.splits import Split, class_warnings, resolve_shares, split_rows
from ..engine.devices import device_named
from ..engine.initializers import suited_initializer
from ..errors import DataChangedError, InputError, listing
from ..store import directory, files
from ..store.directory import Destination
from ..store.run import CONFIG, FORMAT, Run, RunRecord
from .configuring import keep_data
from .starting import earlier_run, load_start, protect_split, weights_file
from .trials.members import Material, check_fit, check_size, loss_name

# Changing one of these means reading the data again; changing one of those, other rows or labels.
_READING_KEYS = ("drop", "categorical", "encoding", "decimal", "date_order", "image_size", "color")
SPLIT_KEYS = (*PATH_KEYS, "data.target", "data.task", "split")


@dataclass(eq=False)
class Experiment:
    config: Config
    material: Material
    split: Split
    fingerprints: dict[str, str]
    _materials: dict[str, Material] = field(default_factory=dict)

    @property
    def dataset(self) -> Dataset:
        return self.material.dataset

    @property
    def measure(self) -> Measure:
        return Measure(self.dataset.target.task)

    @property
    def majority(self) -> float | None:
        """The largest class's share of the training rows."""
        y = self.dataset.y[self.split.train]
        return None if self.measure.regression else float(np.bincount(y).max() / len(y))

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

    def material_for(self, config: Config) -> Material:
        """The data as a variation of the config reads it."""
        if (key := _reading_key(config)) == _reading_key(self.config):
            return self.material
        if key not in self._materials:
            self._materials[key] = _load_material(config)
        return self._materials[key]

    def check(self, config: Config) -> None:
        """Refuse a variation that could not train, before any does."""
        check_size(config)
        check_fit(config, self.material_for(config).dataset)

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
    device_named(config.training.device)
    material = _load_material(config)
    dataset = material.dataset
    check_fit(config, dataset)
    split = split_rows(dataset, config.split, list(fingerprints))
    if earlier := earlier_run(config):
        split = protect_split(split, dataset, config, fingerprints, earlier)
    dataset.warnings += class_warnings(dataset, split)
    if dataset.inputs.image and (config.data.bins or config.data.normalize == "robust"):
        dataset.warnings.append("data.bins and robust normalisation are for tables. Images are normalised per channel.")
    bayes_error(config, dataset.target.task)
    return Experiment(config, material, split, fingerprints)


def _load_material(config: Config) -> Material:
    start = load_start(config)
    if not (start and start.encoder and start.target):
        return Material(load_dataset(config), start)
    dataset = load_dataset(config, (start.encoder.inputs, start.target))
    if new := dataset.target.classes[len(start.target.classes) :]:
        raise InputError(f"model.weights: that run has no outputs for the classes {listing(new)}. Train from scratch.")
    return Material(dataset, start)


def _sources(config: Config) -> dict[str, str]:
    return part_sources(config.data) | ({"weights": file} if (file := weights_file(config)) else {})


def _reading_key(config: Config) -> str:
    return config.data.model_dump_json(include=set(_READING_KEYS))
