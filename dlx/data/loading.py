"""From a config to a Dataset of its train and dev data. A separate test set is not opened here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..config.schema import Config
from ..config.sections import Data
from ..errors import InputError, listing
from ..progress import Progress
from .columns import Column, Inputs
from .dataset import Dataset
from .frozen import OFFLINE, Access, Frozen
from .hashing import image_hashes
from .identity import CellHashes
from .inference import mostly_numbers
from .labels import infer_target, labelled
from .matrix import Matrix
from .numerals import read_numbers
from .readers import images
from .readers.arrays import Arrays
from .readers.builtin import TARGETS
from .readers.columnar import ArrayTable
from .readers.delimited import DelimitedTable
from .readers.excel import ExcelTable
from .readers.opening import Opened, open_source
from .readers.table import NO_HEADER, FirstRows, Table
from .rules import Rules
from .sources import part_sources, unlabelled_folders
from .steering import read_groups, read_times
from .streaming import RowStream, image_labels, label_column
from .table_loading import TableScan
from .target import Target
from .totals import total_note
from .weights import read_weights


class Loaded(NamedTuple):
    dataset: Dataset
    cells: CellHashes | None  # of the own rows, if they were asked for


def load(
    config: Config,
    known: tuple[Inputs, Target] | None,
    rules: Rules,
    hashed: bool,
    access: Access = OFFLINE,
    data: Any = None,
) -> Loaded:
    """With `known`, the data is read as an earlier model's inputs and target.

    `hashed` also gives what a new split is decided by. `data` in memory takes the place of data.path.
    """
    settings, progress = config.data, access.progress
    sources = part_sources(settings, rules.format_1) if data is None else {"train": data}
    opened = open_training_source(settings, sources["train"], rules)
    _check_kind(config, opened, known)
    frozen = Frozen.behind(known[0], settings, access) if known else Frozen.named_in(settings, access)
    matrix = cells = None
    if known:
        dataset, matrix = _empty_dataset(*known, config)
        _append(dataset, matrix, sources["train"], settings, rules, frozen)
        dataset.own_rows = len(dataset.y)
        if isinstance(opened, Table):
            opened = FirstRows(opened, dataset.own_rows) if not isinstance(opened, ArrayTable) else opened
            label = label_column(opened, dataset.target.name)
            if hashed:
                scan = TableScan(opened, [], label, (), exact=True, hashed=True, progress=progress)
                cells = scan.cell_hashes(settings.known_date_order, rules)
    elif isinstance(opened, Table):
        opened, scan = _scanned(opened, config, rules, hashed, progress)
        dataset, matrix = _table_dataset(opened, scan, config, rules, frozen), scan.matrix
        cells = scan.cell_hashes(settings.known_date_order, rules) if hashed else None
    else:
        dataset = _load_images(opened, config, rules)
    if not isinstance(opened, Table):
        originals = opened.x if isinstance(opened, Arrays) else opened.paths
        cells = image_hashes(originals, dataset.target, dataset.y) if hashed else None
        dataset.warnings += [
            f"{folder} has no class folders, so it can only be predicted." for folder in unlabelled_folders(settings)
        ]
    if isinstance(opened, Table) and config.split.group:
        dataset.groups = read_groups(opened, config.split.group)
    if isinstance(opened, Table) and config.split.time:
        dataset.times = read_times(opened, config.split.time, settings.known_date_order, rules)

    if isinstance(opened, Table) and settings.weight:
        dataset.weights = read_weights(opened, settings.weight, dataset.y)
    if "dev" in sources:
        classes = dataset.target.classes
        _append(dataset, matrix, sources["dev"], settings, rules, frozen)
        if new := dataset.target.classes[len(classes) :]:
            dataset.warnings.append(
                f"Dev has classes that train lacks, so their rows can only be wrong: {listing(new)}."
            )
    if matrix:
        dataset.values, dataset.offsets = matrix.finish(), matrix.offsets
    elif frozen:
        dataset.inputs = replace(dataset.inputs, pretrained=frozen.identity)
        parts = [sources[part] for part in ("train", "dev") if part in sources]
        streams = (RowStream(part, settings, dataset.inputs, None, (), rules.format_1, frozen) for part in parts)
        dataset.features = np.concatenate([rows.values for stream in streams for rows in stream])
    if unlabelled := int((~labelled(dataset.y)).sum()):
        dataset.warnings.append(f"Left out {unlabelled:,} row{'s' * (unlabelled > 1)} with a missing label.")
    return Loaded(dataset, cells)


def open_training_source(settings: Data, source: Any, rules: Rules) -> Opened:
    return open_source(source, settings, settings.target or TARGETS.get(settings.path), format_1=rules.format_1)


def _check_kind(config: Config, opened: Opened, known: tuple[Inputs, Target] | None) -> None:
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
    for key in ("split.group", "split.time", "data.drop", "data.categorical", "data.text", "data.weight"):
        if config.get(key):
            raise InputError(f"{key} names a column, and images have none. Remove it.")


def _scanned(table: Table, config: Config, rules: Rules, hashed: bool, progress: Progress) -> tuple[Table, TableScan]:
    """The table less any line of totals, and its scan."""
    settings = config.data
    label = label_column(table, settings.target or TARGETS.get(settings.path))
    group = config.split.group and table.column(config.split.group, "split.group")
    dropped = {table.column(name, "data.drop") for name in settings.drop if name and name != "Unnamed: 0"}
    if (weight := settings.weight and table.column(settings.weight, "data.weight")) == label:
        raise InputError(f"data.weight: {label!r} is the target. Name another column.")
    left_out = {label, group, weight, *dropped, *table.index}
    if not (inputs := [name for name in table.names if name not in left_out]):
        raise InputError(f"{table.label} has no columns left to use as inputs.")
    categorical = {table.column(name, "data.categorical") for name in settings.categorical} | {*table.categories}
    if label in (texts := {table.column(name, "data.text") for name in settings.text}):
        raise InputError(f"data.text: {label!r} is the target. Name the columns of free text that are inputs.")

    def scan(table: Table) -> TableScan:
        exact = config.training.dtype == "float64"
        return TableScan(
            table, inputs, label, categorical & {label, *inputs}, exact, hashed, progress, texts & {*inputs}
        )

    whole = scan(table)
    if rules.format_1 or isinstance(table, ArrayTable) or not whole.ends_in_totals():
        return table, whole
    rows = whole.matrix.rows - 1
    del whole
    return (shorter := FirstRows(table, rows)), scan(shorter)


def _table_dataset(table: Table, scan: TableScan, config: Config, rules: Rules, frozen: Frozen | None) -> Dataset:
    settings, label, categorical = config.data, scan.label, scan.categorical
    task = "classification" if label in categorical and settings.task == "auto" else settings.task
    with table.locating(label):
        numbered = isinstance(table, ArrayTable) and table.y is not None and table.y.dtype.kind in "iu"
        target, y = infer_target(label, scan.labels(), task, table.decimal, rules, numbered)
    columns = scan.columns(settings.known_date_order, y, rules)
    if not rules.format_1 and isinstance(table, DelimitedTable | ExcelTable) and _header_is_data(columns, target):
        raise InputError(f"{table.label}: the first row looks like data, not names. {NO_HEADER}")
    inputs = Inputs(columns, pretrained=frozen.identity if frozen and scan.free_text else None)
    scan.add_texts(inputs, frozen.describe_texts if frozen else None)
    dataset = Dataset(inputs, target, scan.matrix.values, y, len(y))
    dataset.merged = {name: merges for name, merges in scan.merged.items() if merges}
    if isinstance(table, FirstRows):
        dataset.warnings.append(total_note(table.label, table.place(len(y))))
    if coded := [column.name for column in columns if column.name not in categorical and mostly_numbers(column)]:
        dataset.warnings.append(f"Read as categories, since they mix whole numbers with much text: {listing(coded)}.")
    if "" in table.header[:-1]:
        dataset.warnings.append("Left out a column that has no name. To use it, name it in the header.")
    return dataset


def _header_is_data(columns: Sequence[Column], target: Target) -> bool:
    """Whether each name could be a cell of its own column. Columns may really be called 0, 1, 2 or 1990, 2000."""
    names = [column.name for column in columns]
    numbers = read_numbers([*names, target.name]).values
    fits = [
        column.name in column.levels or (column.kind in ("number", "date") and column.name[:1] in "+-.0123456789")
        for column in columns
    ]
    in_order = (np.diff(numbers[:-1]) > 0).all() and not (numbers % 1).any()
    target_fits = target.name in target.classes if np.isnan(numbers[-1]) else not in_order
    return bool(target_fits and np.mean(fits) > 0.7)


def _load_images(source: Arrays | images.ImageFiles, config: Config, rules: Rules) -> Dataset:
    settings, deep, crop = config.data, False, config.data.image_fit == "crop"
    channels = {"grey": 1, "rgb": 3}.get(settings.color)
    if isinstance(source, Arrays):
        cells = image_labels(source, as_text=settings.task != "regression")
        target, y = infer_target("y", cells, settings.task, "", rules, numbered=True)
        pixels = images.conform(
            source.x, settings.image_size or source.x.shape[1:3], channels or source.x.shape[3], crop
        )
        files = []
    else:
        task = "regression" if settings.task == "regression" else "classification"
        target, y = infer_target("class", image_labels(source, as_text=True), task, "", rules, exact=True)
        deep = not rules.format_1 and images.are_deep(source.paths)
        pixels = images.decode(
            source.paths, settings.image_size or images.usual_size(source.paths), channels, deep, crop
        )
        files = source.paths
    limits.require_at_most(max(pixels.shape[1:3]), limits.IMAGE_SIDE, "An image's side", "Set data.image_size.")
    warnings = source.warnings() if isinstance(source, images.ImageFiles) else []
    return Dataset(
        Inputs(image=pixels.shape[1:], deep=deep, cropped=crop),
        target,
        pixels,
        y,
        len(y),
        files=files,
        warnings=warnings,
    )


def _empty_dataset(inputs: Inputs, target: Target, config: Config) -> tuple[Dataset, Matrix | None]:
    y = np.zeros(0, np.intp if target.classes else np.float64)
    target = replace(target, name=config.data.target or target.name, center=0.0, scale=1.0, log_shift=None)
    dataset = Dataset(inputs, target, np.zeros((0, *(inputs.image or ())), np.uint8), y, 0)
    return dataset, None if inputs.image else Matrix(inputs.width, config.training.dtype == "float64")


def _append(
    dataset: Dataset, matrix: Matrix | None, source: str, settings: Data, rules: Rules, frozen: Frozen | None
) -> None:
    """Images are added as pixels. Their features come once all are there."""
    stream = RowStream(source, settings, dataset.inputs, dataset.target, (), rules.format_1, frozen if matrix else None)
    if dataset.weights is not None and not stream.weight:
        raise InputError(f"{source} lacks the column {settings.weight!r}, which data.weight names.")
    pixels, labels, weights = [dataset.values], [dataset.y], [dataset.weights]
    for rows in stream:
        weights.append(rows.weights)
        (matrix.append if matrix else pixels.append)(rows.values)
        labels += [rows.y] if rows.y is not None else []
    if len(labels) == 1:
        raise InputError(f"{source} has no rows.")
    dataset.y, dataset.target = np.concatenate(labels), stream.target or dataset.target
    dataset.warnings += stream.left_out
    if dataset.weights is not None:
        dataset.weights = np.concatenate([own for own in weights if own is not None])
    if not matrix:
        dataset.values = np.concatenate(pixels)
    if isinstance(stream.opened, images.ImageFiles) and len(dataset.files) == len(labels[0]):
        dataset.files += stream.opened.paths
