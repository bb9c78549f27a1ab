"""From a config to a Dataset of its train and dev data. A separate test set is not opened here."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..config.schema import Config, Data
from ..errors import InputError, listing
from .builtin import TARGETS
from .cells import Text, merge_spellings, missing_levels
from .columns import Inputs
from .dataset import Dataset
from .inference import mostly_numbers
from .labels import infer_target, labelled
from .matrix import Matrix
from .readers import images
from .readers.arrays import Arrays
from .readers.columnar import ArrayTable
from .readers.opening import Opened, open_source
from .readers.table import Table
from .sources import part_sources
from .streaming import RowStream, image_labels, label_column
from .table_loading import TableScan
from .target import Target


def load_dataset(config: Config, known: tuple[Inputs, Target] | None = None) -> Dataset:
    """With `known`, the data is read as an earlier model's inputs and target."""
    settings, sources = config.data, part_sources(config.data)
    opened = open_training_source(settings, sources["train"])
    matrix = None
    if known:
        dataset, matrix = _empty_dataset(*known, config)
        _append(dataset, matrix, sources["train"], settings)
        dataset.own_rows = len(dataset.y)
        if isinstance(opened, Table) and (steering := _steering_columns(opened, config)):
            scan = TableScan(opened, [], [*steering.values()], [*steering.values()][: "group" in steering], True)
            dataset.groups, dataset.times = _groups_and_times(scan, steering, settings)
    elif isinstance(opened, Table):
        dataset, matrix = _load_table(opened, config)
    else:
        dataset = _load_images(opened, config)

    if "dev" in sources:
        classes = dataset.target.classes
        _append(dataset, matrix, sources["dev"], settings)
        if new := dataset.target.classes[len(classes) :]:
            dataset.warnings.append(
                f"Dev has classes that train lacks, so their rows can only be wrong: {listing(new)}."
            )
    if matrix:
        dataset.values, dataset.offsets = matrix.finish(), matrix.offsets
    if unlabelled := int((~labelled(dataset.y)).sum()):
        dataset.warnings.append(f"Left out {unlabelled:,} row{'s' * (unlabelled > 1)} with a missing label.")
    return dataset


def open_training_source(settings: Data, source: str) -> Opened:
    opened = open_source(source, settings.encoding, settings.target or TARGETS.get(source))
    if isinstance(opened, Table) and settings.decimal != "auto":
        opened.decimal = settings.decimal
    return opened


def _load_table(table: Table, config: Config) -> tuple[Dataset, Matrix]:
    settings = config.data
    label = label_column(table, settings.target or TARGETS.get(settings.path))
    steering = _steering_columns(table, config)
    dropped = {table.column(name, "data.drop") for name in settings.drop if name and name != "Unnamed: 0"}
    categorical = {table.column(name, "data.categorical") for name in settings.categorical}
    inputs = [name for name in table.names if name not in {label, steering.get("group"), *dropped}]
    if not inputs:
        raise InputError(f"{table.label} has no columns left to use as inputs.")

    task = "classification" if label in categorical and settings.task == "auto" else settings.task
    categorical = (categorical & {label, *inputs}) | {name for role, name in steering.items() if role == "group"}
    scan = TableScan(table, inputs, [label, *steering.values()], categorical, config.training.dtype == "float64")
    with table.locating(label):
        numbered = isinstance(table, ArrayTable) and table.y is not None and table.y.dtype.kind in "iu"
        target, y = infer_target(label, scan.cells(label), task, table.decimal, numbered)
    columns = scan.columns(settings.date_order.removeprefix("auto"))
    dataset = Dataset(Inputs(columns), target, scan.matrix.values, y, len(y))
    dataset.groups, dataset.times = _groups_and_times(scan, steering, settings)
    if coded := [column.name for column in columns if column.name not in categorical and mostly_numbers(column)]:
        dataset.warnings.append(f"Read as categories, since they mix whole numbers with much text: {listing(coded)}.")
    if "" in table.header[:-1]:
        dataset.warnings.append("Left out a column that has no name. To use it, name it in the header.")
    return dataset, scan.matrix


def _steering_columns(table: Table, config: Config) -> dict[str, str]:
    names = {"group": config.split.group, "time": config.split.time}
    return {role: table.column(name, f"split.{role}") for role, name in names.items() if name}


def _groups_and_times(scan: TableScan, steering: dict[str, str], settings: Data) -> tuple[np.ndarray | None, ...]:
    groups = times = None
    if name := steering.get("group"):
        text = scan.cells(name)
        assert isinstance(text, Text)
        levels, groups = merge_spellings(text)
        # Rows with no group have nothing in common, so each is its own.
        alone = missing_levels(levels)[groups]
        groups = np.where(alone, len(levels) + np.arange(len(groups)), groups)
    if name := steering.get("time"):
        cells = scan.cells(name)
        column, times = (
            scan.infer(name, cells, settings.date_order.removeprefix("auto"))
            if isinstance(cells, Text)
            else (None, cells)
        )
        if column and column.kind == "category":
            raise InputError(
                f"split.time: {name!r} must hold dates or numbers, but has values such as {column.levels[0]!r}."
            )
        if (missing := np.isnan(times)).any():
            place = scan.table.place(int(missing.argmax()))
            raise InputError(
                f"split.time: {scan.table.label}, {place}, has no {name!r}. Fill it in, or remove the row."
            )
    return groups, times


def _load_images(source: Arrays | images.ImageFiles, config: Config) -> Dataset:
    settings = config.data
    for key in ("split.group", "split.time", "data.drop", "data.categorical"):
        if config.get(key):
            raise InputError(f"{key} names a column, and images have none. Remove it.")
    channels = {"grey": 1, "rgb": 3}.get(settings.color)
    if isinstance(source, Arrays):
        cells = image_labels(source, as_text=settings.task != "regression")
        target, y = infer_target("y", cells, settings.task, "", numbered=True)
        pixels, files = (
            images.conform(source.x, settings.image_size or source.x.shape[1:3], channels or source.x.shape[3]),
            [],
        )
    else:
        task = "regression" if settings.task == "regression" else "classification"
        target, y = infer_target("class", image_labels(source, as_text=True), task, "")
        pixels = images.decode(source.paths, settings.image_size or images.usual_size(source.paths), channels)
        files = source.paths
    limits.require_at_most(max(pixels.shape[1:3]), limits.IMAGE_SIDE, "An image's side", "Set data.image_size.")
    return Dataset(Inputs(image=pixels.shape[1:]), target, pixels, y, len(y), files=files)


def _empty_dataset(inputs: Inputs, target: Target, config: Config) -> tuple[Dataset, Matrix | None]:
    y = np.zeros(0, np.intp if target.classes else np.float64)
    target = replace(target, name=config.data.target or target.name, center=0.0, scale=1.0)
    dataset = Dataset(inputs, target, np.zeros((0, *(inputs.image or ())), np.uint8), y, 0)
    return dataset, None if inputs.image else Matrix(len(inputs.columns), config.training.dtype == "float64")


def _append(dataset: Dataset, matrix: Matrix | None, source: str, settings: Data) -> None:
    stream = RowStream(source, settings, dataset.inputs, dataset.target)
    pixels, labels = [dataset.values], [dataset.y]
    for rows in stream:
        (matrix.append if matrix else pixels.append)(rows.values)
        labels += [rows.y] if rows.y is not None else []
    if len(labels) == 1:
        raise InputError(f"{source} has no rows.")
    dataset.y, dataset.target = np.concatenate(labels), stream.target or dataset.target
    if not matrix:
        dataset.values = np.concatenate(pixels)
    if isinstance(stream.opened, images.ImageFiles) and len(dataset.files) == len(labels[0]):
        dataset.files += stream.opened.paths
