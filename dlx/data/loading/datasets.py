"""From a config to a Dataset of its train and dev data. A separate test set is not opened here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...config.config import Config
from ...config.sections import Data
from ...errors import InputError, listing
from ...progress import SILENT, Progress
from ...tasks import TASKS
from ...tasks.classification import Classification
from ...tasks.task import Task, labelled
from ..columns import Column, Inputs
from ..dataset import Dataset
from ..deriving.settings import check_names, dropped_sources
from ..parsing.numerals import read_numbers
from ..parsing.stand_ins import wordy_markers
from ..readers import images
from ..readers.arrays import Arrays
from ..readers.builtin import TARGETS
from ..readers.columnar import ArrayTable
from ..readers.delimited import DelimitedTable
from ..readers.excel import ExcelTable
from ..readers.opening import Opened, open_source
from ..readers.table import NO_HEADER, Dialect, FirstRows, Table
from ..rules import ReadingRules
from ..splitting.identity import CellHashes
from .frozen import OFFLINE, Access, Frozen
from .hashing import image_hashes
from .inference import mostly_numbers
from .labels import infer_target, task_of
from .matrix import Matrix
from .new_levels import with_new_levels
from .schema import Schema
from .sources import part_sources, unlabelled_folders
from .steering import read_groups, read_times
from .streaming import RowStream, image_labels, label_column
from .table_scan import TableScan
from .totals import total_note
from .weights import read_weights, usable_weights, without_weightless


class Loaded(NamedTuple):
    dataset: Dataset
    schema: Schema  # with nothing left open
    cells: CellHashes | None  # of the own rows, if they were asked for


def load(
    config: Config,
    schema: Schema,
    known: tuple[Inputs, Task] | None = None,
    *,
    hashed: bool = False,
    access: Access = OFFLINE,
    data: Any = None,
    further: Sequence[str] = (),
) -> Loaded:
    """With `known`, the data is read as an earlier model's inputs and target.

    `hashed` also gives what a new split is decided by. `data` in memory takes the place of data.path. The
    rows of `further` files come last.
    """
    sources = part_sources(config.data, schema.rules) if data is None else {"train": data}
    opened = open_training_source(config.data, sources["train"], schema)
    _check_kind(config, opened, known)
    frozen = Frozen.behind(known[0], config.data, access) if known else Frozen.named_in(config.data, access, schema)
    loading = _Loading(config, schema, frozen, hashed, access.progress)
    if known:
        opened = loading.read_as_known(opened, sources["train"], *known)
    elif isinstance(opened, Table):
        opened = loading.read_table(opened)
    else:
        loading.read_images(opened)
    if isinstance(opened, Table):
        loading.read_steering_columns(opened)
    else:
        loading.note_images(opened)
    if "dev" in sources:
        loading.read_dev(sources["dev"])
    for source in further:
        loading.read_further(source, may_add_levels=not known)
    if further and config.split.time:
        loading.read_all_times()
    return loading.finished([*(sources[part] for part in ("train", "dev") if part in sources), *further])


def open_training_source(settings: Data, source: Any, schema: Schema) -> Opened:
    target = settings.target or TARGETS.get(settings.path)
    return open_source(source, settings, schema.rules, target, dialect=schema.dialects.get("train"))


def hashed_as_by(other: ReadingRules, config: Config, schema: Schema, cells: CellHashes) -> CellHashes:
    """The same rows' hashes, with times read as another run read them, so that it recognises its rows."""
    if other.time_spellings == schema.rules.time_spellings:
        return cells
    table = open_training_source(config.data, part_sources(config.data, schema.rules)["train"], schema)
    if not isinstance(table, Table):
        return cells
    return _hashed(table, cells.label, config.data, other, SILENT)


def _hashed(table: Table, label: str, settings: Data, rules: ReadingRules, progress: Progress) -> CellHashes:
    scan = TableScan(table, [], label, (), True, hashed=True, progress=progress)
    return scan.cell_hashes(settings.known_date_order, rules)


class _Loading:
    """One of the first three methods makes the dataset, and the others add to it."""

    dataset: Dataset

    def __init__(self, config: Config, given: Schema, frozen: Frozen | None, hashed: bool, progress: Progress) -> None:
        self.config, self.settings, self.given, self.rules = config, config.data, given, given.rules
        self.frozen, self.hashed, self.progress = frozen, hashed, progress
        self.exact = config.training.dtype == "float64"
        self.settled: dict[str, Any] = {}  # fields of the schema
        self.dialects: dict[str, Dialect] = {}
        self.matrix: Matrix | None = None  # for a table
        self.cells: CellHashes | None = None
        self.weights: np.ndarray | None = None  # as they are written, if the labels needed them
        self.tables: list[Table] = []  # each less any line of totals

    def read_table(self, table: Table) -> Table:
        """Returns it less any line of totals."""
        settings, scan = self.settings, self._scanned(table)
        may_have_totals = self.rules.leaves_out_totals and not self.given.dialects and not isinstance(table, ArrayTable)
        if may_have_totals and scan.ends_in_totals():
            table = FirstRows(table, scan.matrix.rows - 1)
            del scan
            scan = self._scanned(table)

        kind = Classification.kind if scan.label in scan.categorical and settings.task == "auto" else settings.task
        numbered = isinstance(table, ArrayTable) and table.y is not None and table.y.dtype.kind in "iu"
        labels = scan.labels()
        if settings.weight and self.rules.heeds_weights:
            self.weights = read_weights(table, settings.weight)
            if not self.weights.any():
                raise InputError("data.weight is 0 in every row. Give some of them a weight.")
            labels = without_weightless(labels, self.weights)
        with table.locating(scan.label):
            target, y = infer_target(scan.label, labels, kind, table.decimal, self.given, numbered)
        sources = {table.column(name, "data.drop") for name in dropped_sources(settings)}
        columns = scan.columns(settings.known_date_order, y, self.given)
        columns = tuple(replace(column, formulas_only=column.name in sources) for column in columns)
        has_guessed_header = isinstance(table, DelimitedTable | ExcelTable) and not self.given.dialects
        if has_guessed_header and self.given.inference.checks_header and _header_is_data(columns, target):
            raise InputError(f"{table.label}: the first row looks like data, not names. {NO_HEADER}")
        pretrained = self.frozen.identity if self.frozen and scan.free_text else None
        inputs = Inputs(columns, pretrained=pretrained, rules=self.rules, target_notation=target.notation)
        overflows = scan.add_hashes(inputs, self.frozen.describe_texts if self.frozen else None)

        self.matrix, self.dataset = scan.matrix, Dataset(inputs, task_of(target), scan.matrix.values, y, len(y))
        self.dataset.overflows = overflows
        self.dataset.merged = {name: merges for name, merges in scan.merged.items() if merges}
        self.dataset.warnings += _table_warnings(table, [each for each in columns if each.name not in scan.categorical])
        self.cells = scan.cell_hashes(settings.known_date_order, self.rules) if self.hashed else None
        self.settled |= {"target": target, "columns": tuple(replace(column, levels=(), tags=()) for column in columns)}
        self.dialects["train"] = table.dialect
        return table

    def read_images(self, source: Arrays | images.ImageFiles) -> None:
        settings, given, crop = self.settings, self.given, self.settings.image_fit == "crop"
        size = settings.image_size or (given.image and given.image[:2])
        channels = {"grey": 1, "rgb": 3}.get(settings.color) or (given.image and given.image[2])
        task = TASKS.get(settings.task, Classification)
        if isinstance(source, Arrays):
            target, y = infer_target(
                "y", image_labels(source, task.label_kind), settings.task, "", given, numbered=True
            )
            pixels = images.conform(source.x, size or source.x.shape[1:3], channels or source.x.shape[3], crop)
            deep, files, warnings = False, [], []
        else:
            target, y = infer_target("class", image_labels(source, "category"), task.kind, "", given, from_folders=True)
            deep = given.deep if given.target else given.inference.are_deep(source.paths)
            pixels = images.decode(source.paths, size or images.usual_size(source.paths), channels, deep, crop)
            files, warnings = source.paths, source.warnings()
        limits.require_at_most(max(pixels.shape[1:3]), limits.IMAGE_SIDE, "An image's side", "Set data.image_size.")
        inputs = Inputs(image=pixels.shape[1:], deep=deep, cropped=crop, rules=self.rules)
        self.dataset = Dataset(inputs, task_of(target), pixels, y, len(y), files=files, warnings=warnings)
        self.settled |= {"target": target, "image": inputs.image, "deep": deep}

    def read_as_known(self, opened: Opened, source: Any, inputs: Inputs, task: Task) -> Opened:
        """Returns it less any line of totals."""
        task = type(task)(self.settings.target or task.target, task.classes)
        no_pixels, no_labels = np.zeros((0, *(inputs.image or ())), np.uint8), np.zeros(0, np.intp)
        self.dataset = dataset = Dataset(inputs, task, no_pixels, no_labels, 0)
        self.matrix = None if inputs.image else Matrix(inputs.width, self.exact)
        self._append("train", source)
        dataset.own_rows = len(dataset.y)
        if not isinstance(opened, Table):
            return opened
        table = opened if isinstance(opened, ArrayTable) else FirstRows(opened, dataset.own_rows)
        if self.hashed:
            self.cells = _hashed(table, label_column(table, task.target), self.settings, self.rules, self.progress)
        return table

    def read_steering_columns(self, table: Table) -> None:
        dataset, split, self.tables = self.dataset, self.config.split, [table]
        if split.group:
            dataset.groups = read_groups(table, split.group, split.group_trim)
        if split.time:
            self.settled["times"], dataset.times = read_times([table], self.config, self.given)
        if weight := self.settings.weight:
            weights = read_weights(table, weight) if self.weights is None else self.weights
            with table.locating(table.column(weight, "data.weight")):
                dataset.weights = usable_weights(weights, dataset.y)

    def note_images(self, source: Arrays | images.ImageFiles) -> None:
        dataset, originals = self.dataset, source.x if isinstance(source, Arrays) else source.paths
        self.cells = image_hashes(originals, dataset.task, dataset.y) if self.hashed else None
        for folder in unlabelled_folders(self.settings, self.rules):
            dataset.warnings.append(f"{folder} has no class folders, so it can only be predicted.")

    def read_dev(self, source: str) -> None:
        in_train = len(self.dataset.task.classes)
        self._append("dev", source)
        if new := self.dataset.task.classes[in_train:]:
            self.dataset.warnings.append(
                f"Dev has classes that train lacks, so their rows can only be wrong: {listing(new)}."
            )

    def read_further(self, source: str, may_add_levels: bool) -> None:
        inputs, task = self.dataset.inputs, self.dataset.task
        if may_add_levels and isinstance(table := RowStream(source, self.settings, inputs, task).opened, Table):
            self.dataset.inputs = with_new_levels(inputs, table)
        self._append("further", source)

    def read_all_times(self) -> None:
        _, self.dataset.times = read_times(self.tables, self.config, self.given)

    def finished(self, sources: Sequence[Any]) -> Loaded:
        dataset = self.dataset
        if self.matrix:
            dataset.values, dataset.offsets = self.matrix.finish(), self.matrix.offsets
        elif self.frozen:
            dataset.inputs = replace(dataset.inputs, pretrained=self.frozen.identity)
            streams = (RowStream(source, self.settings, dataset.inputs, frozen=self.frozen) for source in sources)
            dataset.features = np.concatenate([rows.values for stream in streams for rows in stream])
        if unlabelled := int((~labelled(dataset.y)).sum()):
            lacking = "a missing label" + " or a weight of 0" * (dataset.weights is not None)
            dataset.warnings.append(f"Left out {unlabelled:,} row{'s' * (unlabelled > 1)} with {lacking}.")
        self.settled["pretrained_revision"] = self.frozen.weights.revision if self.frozen else ""
        return Loaded(dataset, Schema(self.rules, self.dialects, **self.settled), self.cells)

    def _scanned(self, table: Table) -> TableScan:
        settings, split = self.settings, self.config.split
        label = label_column(table, settings.target or TARGETS.get(settings.path))
        group = split.group and table.column(split.group, "split.group")
        dropped = {table.column(name, "data.drop") for name in settings.drop if name and name != "Unnamed: 0"}
        if (weight := settings.weight and table.column(settings.weight, "data.weight")) == label:
            raise InputError(f"data.weight: {label!r} is the target. Name another column.")
        barred = {weight or label: "data.weight's column", group or label: "split.group's column", label: "the target"}
        check_names(settings, table.names, barred)
        dropped -= {table.column(name, "data.drop") for name in dropped_sources(settings)}
        left_out = {label, group, weight, *dropped, *table.index}
        if not (inputs := [name for name in table.names if name not in left_out]):
            raise InputError(f"{table.label} has no columns left to use as inputs.")
        categorical = {table.column(name, "data.categorical") for name in settings.categorical} | {*table.categories}
        categorical |= {column.name for column in self.given.columns if column.kind == "category"}
        if label in (texts := {table.column(name, "data.text") for name in settings.text}):
            raise InputError(f"data.text: {label!r} is the target. Name the columns of free text that are inputs.")
        if label in (tags := {table.column(name, "data.tags") for name in settings.tags}):
            raise InputError(f"data.tags: {label!r} is the target. Name the columns of tags that are inputs.")
        if both := sorted(tags & texts):
            raise InputError(f"data.tags and data.text both name {both[0]!r}. Remove it from one of them.")
        tags |= {*table.lists} - texts - categorical
        categorical &= {label, *inputs}
        return TableScan(
            table,
            inputs,
            label,
            categorical,
            self.exact,
            self.hashed,
            self.progress,
            texts & {*inputs},
            tags & {*inputs},
            {table.column(name, "data.missing"): wordy_markers(listed) for name, listed in settings.missing.items()},
        )

    def _append(self, part: str, source: Any) -> None:
        """Images are added as pixels. Their features come once all are there."""
        dataset, matrix, dialect = self.dataset, self.matrix, self.given.dialects.get(part)
        frozen = self.frozen if matrix else None
        stream = RowStream(
            source, self.settings, dataset.inputs, dataset.task, frozen=frozen, dialect=dialect, for_training=True
        )
        if dataset.weights is not None and not stream.weight:
            raise InputError(f"{source} lacks the column {self.settings.weight!r}, which data.weight names.")
        pixels, labels, weights = [dataset.values], [dataset.y], [dataset.weights]
        for rows in stream:
            weights.append(rows.weights)
            (matrix.append if matrix else pixels.append)(rows.values)
            labels += [rows.y] if rows.y is not None else []
        if len(labels) == 1:
            raise InputError(f"{source} has no rows.")
        dataset.y, dataset.task = np.concatenate(labels), stream.task or dataset.task
        dataset.warnings += stream.left_out
        dataset.overflows += stream.reader.overflows
        if dataset.weights is not None:
            dataset.weights = np.concatenate([block for block in weights if block is not None])
        if not matrix:
            dataset.values = np.concatenate(pixels)
        if isinstance(stream.opened, images.ImageFiles) and len(dataset.files) == len(labels[0]):
            dataset.files += stream.opened.paths
        if isinstance(stream.opened, Table):
            self.tables.append(FirstRows(stream.opened, len(dataset.y) - len(labels[0])))
        self.dialects[part] = stream.dialect


def _table_warnings(table: Table, inferred: Sequence[Column]) -> list[str]:
    warnings = [total_note(table.label, table.place(table.rough_rows))] if isinstance(table, FirstRows) else []
    if coded := [column.name for column in inferred if mostly_numbers(column)]:
        warnings.append(f"Read as categories, since they mix whole numbers with much text: {listing(coded)}.")
    if "" in table.header[:-1]:
        warnings.append("Left out a column that has no name. To use it, name it in the header.")
    return warnings


def _header_is_data(columns: Sequence[Column], target: Column) -> bool:
    """Whether each name could be a cell of its own column. Columns may really be called 0, 1, 2 or 1990, 2000."""
    names = [column.name for column in columns]
    numbers = read_numbers([*names, target.name]).values
    fits = [
        column.name in column.levels or (column.kind in ("number", "date") and column.name[:1] in "+-.0123456789")
        for column in columns
    ]
    in_order = (np.diff(numbers[:-1]) > 0).all() and not (numbers % 1).any()
    target_fits = target.name in target.levels if np.isnan(numbers[-1]) else not in_order
    return bool(target_fits and np.mean(fits) > 0.7)


def _check_kind(config: Config, opened: Opened, known: tuple[Inputs, Task] | None) -> None:
    """Before anything is downloaded."""
    settings = config.data
    if known and not known[0].pretrained and (settings.pretrained or settings.text_encoder != "words"):
        raise InputError("model.weights: that run used no pretrained model, so this one cannot. Train from scratch.")
    if isinstance(opened, Table):
        if settings.pretrained:
            raise InputError("data.pretrained is for images, and this is a table. For text, set data.text_encoder.")
        if settings.text_encoder != "words" and not settings.text:
            raise InputError("data.text_encoder has nothing to encode. Name the columns of free text in data.text.")
        return
    of_columns = ("drop", "categorical", "text", "tags", "weight", "missing", "derived")
    for key in ("split.group", "split.time", *(f"data.{name}" for name in of_columns)):
        if config.get(key):
            raise InputError(f"{key} names a column, and images have none. Remove it.")
