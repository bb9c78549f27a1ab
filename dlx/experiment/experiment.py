"""A config with its data loaded and split: what every verb that trains starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..config.config import Config
from ..config.loading import Overrides
from ..config.tags import Stage
from ..config.writing import config_text
from ..data.dataset import Dataset
from ..data.deriving.settings import dropped_sources, with_settings
from ..data.loading.datasets import Loaded, hashed_as_by, load
from ..data.loading.frozen import OFFLINE, Access, Frozen
from ..data.loading.schema import Schema
from ..data.loading.sources import fingerprint, part_sources
from ..data.readers.builtin import TARGETS, noise_floor
from ..data.rules import ReadingRules
from ..data.splitting.copies import copy_warnings
from ..data.splitting.identity import CellHashes
from ..data.splitting.matching import RowKeys, matched
from ..data.splitting.splits import Split, group_warnings, resolve_shares, split_rows
from ..engine.devices import gpu
from ..engine.initializers import suited_initializer
from ..errors import DataChangedError, InputError, listing
from ..progress import SILENT, Progress
from ..scoring.choice import chosen_metric
from ..scoring.metric import Metric
from ..shell import command
from ..store import directory, files
from ..store.directory import Destination, open_run
from ..store.migrations import FORMAT
from ..store.run import CONFIG, KINDS, Kind, Run, RunRecord, StoredSplit
from ..tasks import TASKS
from ..tasks.task import labelled
from ..training.plans import check_size, check_suits, loss_name
from ..training.starts import WarmStart
from ..training.weighting import class_weights
from .folding import dealt_into_folds
from .like import like_split
from .repeating import repeating_config
from .scorable import require_scorable
from .shared_columns import matched_on_shared_columns
from .shared_rows import inherited_looks, positions, same_table
from .snapshots import keep_data
from .warm_start import earlier_run, load_start, protect_split, require_same_inputs, weights_file


@dataclass(eq=False)
class Experiment:
    config: Config
    dataset: Dataset
    parts: Split  # as they are stored, with train and dev apart even under folds
    start: WarmStart
    metric: Metric  # that its runs and trials are judged by
    fingerprints: dict[str, str]
    schema: Schema
    row_keys: RowKeys | None
    codes: dict[str, np.ndarray]  # a hash of each cell that could name a subject, by column. Only when first read
    _other_readings: dict[str, Loaded] = field(default_factory=dict)
    _drops_vary: bool = False

    @cached_property
    def split(self) -> Split:
        return self.parts.pooled()

    @property
    def stored_split(self) -> StoredSplit:
        return StoredSplit(self.parts, self.row_keys)

    @property
    def resolved(self) -> Config:
        """The config with what `auto` came to."""
        config, dataset = self.config, self.dataset
        rows = int(labelled(dataset.y[: dataset.own_rows]).sum())
        ratios, train_dev = resolve_shares(config.split, rows, list(self.fingerprints))
        changes: dict[str, Any] = {
            "data.task": dataset.task.kind,
            "data.target": config.data.target or TARGETS.get(config.data.path),
            "split.ratios": ratios,
            "split.train_dev": train_dev,
            "model.loss": loss_name(config, dataset.task),
        }
        if image := dataset.inputs.image:
            changes |= {"data.image_size": image[:2], "data.color": "grey" if image[2] == 1 else "rgb"}
        if (
            config.model.initializer == "auto"
            and not config.model.conv
            and not config.model.variants
            and len(suited := set(map(suited_initializer, config.activations))) < 2
        ):
            changes["model.initializer"] = suited.pop() if suited else "xavier"
        return config.changed(changes)

    def dataset_for(self, config: Config, progress: Progress = SILENT) -> Dataset:
        """The data as a variation of the config reads it."""
        return self._reading_for(config, progress).dataset

    def varied(self, config: Config) -> Experiment:
        """The same rows and split under another config, which may read them differently."""
        dataset, schema, _ = self._reading_for(config)
        return replace(self, config=config, dataset=replace(dataset, warnings=self.dataset.warnings), schema=schema)

    def _reading_for(self, config: Config, progress: Progress = SILENT) -> Loaded:
        config = config.model_copy(update={"split": self.config.split})  # a lone member's has no folds
        if (key := _reading_key(config)) == _reading_key(self.config):
            return Loaded(self.dataset, self.schema, None)
        if key not in self._other_readings:
            schema = self.schema.varied(self.config.data, config.data)
            self._other_readings[key] = _read(config, self.start, schema, False, Access(progress=progress))
            self._drops_vary |= config.data.drop != self.config.data.drop or bool(dropped_sources(config.data))
        return self._other_readings[key]

    def check(self, config: Config) -> None:
        """Refuse a variation that could not train, before any does."""
        dataset = self.dataset_for(config)
        check_size(config)
        require_same_inputs(config, self.start)
        _check_suits(config, dataset)
        class_weights(config, dataset, self.split.train)

    def create_run(
        self,
        kind: Kind,
        destination: Destination,
        threads: int = 1,
        request: dict[str, Any] | None = None,
        suffix: str = "",
    ) -> Run:
        """From here on, `config` is the run's own."""

        def fill(run: Run, place: Path) -> None:
            config = self.resolved if kind == "train" else self.config
            config, rewritten = keep_data(config, run.path, place, prune=not self._drops_vary)
            self.fingerprints |= rewritten
            run.write_split(self.stored_split)
            run.write(self.schema)
            files.write_text(run / CONFIG, config_text(config, place))
            versions, warnings = directory.versions(), self.dataset.warnings
            record = RunRecord(FORMAT, kind, "running", directory.now(), versions, threads, self.fingerprints)
            digest = frozen.digest if (frozen := self.dataset.inputs.pretrained) else None
            run.write(replace(record, warnings=warnings, request=request or {}, pretrained_sha256=digest))
            if looks := inherited_looks(run, destination.earlier_runs()):
                run.write(replace(run.record, earlier_looks=looks))

        suffix = suffix or ("" if kind == "train" else kind)
        run = destination.create(f"{self.config.name}-{suffix}".removesuffix("-"), fill)
        self.config = run.config()
        return run


def prepare(config: Config, destination: Destination | None = None, progress: Progress = SILENT) -> Experiment:
    """The destination is checked first, so that no work is wasted on a run that could not be written."""
    if destination:
        destination.check(config.paths)
    start, schema = _checked_start(config)
    fingerprints = {part: fingerprint(source, schema.rules) for part, source in _sources(config, schema.rules).items()}
    dataset, schema, cells = _checked_reading(config, start, schema, True, Access(download=True, progress=progress))
    assert cells
    split, row_keys = split_rows(dataset, config.split, list(fingerprints), cells), RowKeys.of(cells)
    if config.split.like:
        earlier = open_run(config.split.like, {*KINDS} - {"forecast"})
        stored = earlier.stored_split()
        if (was := _rows_in(earlier, config, schema, fingerprints, cells)) is None:
            raise InputError(
                f"split.like: the rows of {earlier.path} cannot be recognised here. That takes its target, and "
                "either all the other columns that its data had, or some of them and its data as it was."
            )
        split = like_split(split, dataset, list(fingerprints), earlier, stored.split or reopen(earlier).split, was)
        if stored.rows and same_table(earlier, config, fingerprints["train"], schema.rules):
            row_keys = stored.rows  # which may be of more columns than a snapshot keeps
    if origin := earlier_run(config):
        was = _rows_in(origin, config, schema, fingerprints, cells)
        split = protect_split(split, dataset, config, fingerprints, origin, was)
    split = dealt_into_folds(split, dataset, config, fingerprints)
    return _experiment(config, dataset, split, start, fingerprints, schema, row_keys, cells.codes)


def prepare_in_memory(config: Config, data: Any) -> Experiment:
    """For a frame or a pair (X, y), with no file read or written. It can be fitted, but not become a run."""
    (start, schema), fingerprints = _checked_start(config), {"train": ""}
    dataset, schema, cells = _checked_reading(config, start, schema, True, Access(download=True, cached=False), data)
    assert cells
    split = dealt_into_folds(split_rows(dataset, config.split, ["train"], cells), dataset, config, fingerprints)
    return _experiment(config, dataset, split, start, fingerprints, schema, None, cells.codes)


def reopen(run: Run, progress: Progress = SILENT) -> Experiment:
    """A run's experiment, once its train and dev data prove unchanged. A separate test set is not touched."""
    config, recorded, stored = repeating_config(run), run.record.fingerprints, run.stored_split()
    for part in recorded.keys() - {"test"}:
        require_unchanged(run, part)
    if digest := run.record.pretrained_sha256:
        Frozen.named_in(config.data, OFFLINE, run.schema(), digest)  # refuses other weights before they are put to work
    start, _ = _checked_start(config)
    dataset, schema, _ = _checked_reading(config, start, run.schema(), False, Access(progress=progress))
    if not (split := stored.split):
        split = run.split_again(dataset)
        if origin := earlier_run(config):
            split = protect_split(split, dataset, config, recorded, origin, None)
    return _experiment(config, dataset, split, start, recorded, schema, stored.rows, {})


def relocated(run: Run, overrides: Overrides) -> Run:
    """The run, reading its data from where the overrides say that it is now."""
    run = run.relocated(overrides)
    # The other parts are checked when they are read, but this one would pass into next.yaml unread.
    if "data.test_path" in run.moved:
        require_unchanged(run, "test")
    return run


def require_unchanged(run: Run, part: str) -> str:
    """The part's source."""
    rules = run.schema().rules
    source = _sources(run.config(), rules).get(part)
    if source is None or fingerprint(source, rules) != run.record.fingerprints[part]:
        if source in run.moved.values():
            raise DataChangedError(f"{source} is not the data that {run.path} was made with.")
        raise DataChangedError(
            f"{source or part} has changed since {run.path} was made, so the run's figures no longer describe it. "
            f"Restore it, or train again: {command('train', run / CONFIG)}"
        )
    return source


def bayes_error(config: Config, task: str, given: float | None = None) -> float | None:
    """The user's figure, or a generated set's own."""
    floor = next((value for value in (given, config.diagnosis.bayes_error) if value is not None), None)
    if floor is not None and not 0 <= floor < TASKS[task].largest_error:
        raise InputError(f"The Bayes error must be an error rate from 0 to 1 (0.05 for 5%) or an RMSE, not {floor:g}.")
    return noise_floor(config.data.path) if floor is None else floor


def _reading_key(config: Config) -> str:
    """Equal between configs that can share a data set. A formula calls for another only to get a dropped column."""
    return f"{config.decided_by(Stage.READ)} {dropped_sources(config.data)}"


def _checked_start(config: Config) -> tuple[WarmStart, Schema]:
    """With the schema of a first reading. A model that trains on is given its data by its own rules."""
    if config.forecast.horizon:
        raise InputError(
            "forecast.horizon makes this a forecast, which sweep, tune, curve, gradcheck and the estimators do not "
            "apply to. Use dlx train, and then dlx diagnose to backtest other settings. To try your own, train with "
            "KEY=VALUE and use dlx compare."
        )
    check_size(config)
    if config.training.device == "cuda":
        gpu()  # refuses before the data is read
    require_same_inputs(config, start := load_start(config))
    return start, Schema(start.inputs.rules) if start.inputs else Schema()


def _checked_reading(
    config: Config, start: WarmStart, schema: Schema, hashed: bool, access: Access, data: Any = None
) -> Loaded:
    loaded = _read(config, start, schema, hashed, access, data)
    _check_suits(config, loaded.dataset)
    bayes_error(config, loaded.dataset.task.kind)
    return loaded


def _check_suits(config: Config, dataset: Dataset) -> None:
    chosen_metric(config, dataset.task, *dataset.own_labels)
    with_settings(dataset.inputs, config.data, dataset.task.target)
    for member in config.member_configs if config.model.variants else [config]:
        check_suits(member, dataset)


def _experiment(
    config: Config,
    dataset: Dataset,
    split: Split,
    start: WarmStart,
    fingerprints: dict[str, str],
    schema: Schema,
    row_keys: RowKeys | None,
    codes: dict[str, np.ndarray],
) -> Experiment:
    dataset.warnings += dataset.task.split_warnings(dataset.y[: dataset.own_rows], dataset.y[split.train])
    dataset.warnings += group_warnings(dataset, split) + copy_warnings(dataset, split.units, split.rows)
    if dataset.inputs.image and (config.data.bins or config.data.normalize == "robust"):
        dataset.warnings.append("data.bins and robust normalisation are for tables. Images are normalised per channel.")
    metric = chosen_metric(config, dataset.task, *dataset.own_labels)
    require_scorable(config, metric, dataset, split.pooled())
    return Experiment(config, dataset, split, start, metric, fingerprints, schema, row_keys, codes)


def _read(config: Config, start: WarmStart, schema: Schema, hashed: bool, access: Access, data: Any = None) -> Loaded:
    if not (start.inputs and start.task):
        return load(config, schema, hashed=hashed, access=access, data=data)
    loaded = load(config, schema, (start.inputs, start.task), hashed=hashed, access=access, data=data)
    if new := loaded.dataset.task.classes[len(start.task.classes) :]:
        raise InputError(f"model.weights: that run has no outputs for the classes {listing(new)}. Train from scratch.")
    return loaded


def _rows_in(
    earlier: Run, config: Config, schema: Schema, fingerprints: dict[str, str], cells: CellHashes
) -> np.ndarray | None:
    """Each row's number in an earlier run, or −1. None if that cannot be told."""
    stored, count = earlier.stored_split(), len(cells.columns[cells.label])
    if same_table(earlier, config, fingerprints["train"], schema.rules):
        return positions(count, among=len(stored.split.units) if stored.split else count)
    cells = hashed_as_by(earlier.schema().rules, config, schema, cells)
    if stored.rows and (new := stored.rows.alike(cells)):
        return matched(stored.rows, new)
    try:
        require_unchanged(earlier, "train")
    except InputError:
        return None
    old_cells = load(earlier.config(), earlier.schema(), hashed=True).cells
    assert old_cells
    return matched_on_shared_columns(old_cells, cells)


def _sources(config: Config, rules: ReadingRules) -> dict[str, str]:
    return part_sources(config.data, rules) | ({"weights": file} if (file := weights_file(config)) else {})
