"""From a config to a Dataset of its train and dev data. A separate test set is not opened here."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..config.schema import Config, Data
from ..errors import InputError, listing
from .columns import Inputs
from .dataset import Dataset
from .inference import mostly_numbers
from .labels import infer_target, labelled
from .matrix import Matrix
from .readers import images
from .readers.arrays import Arrays
from .readers.builtin import TARGETS
from .readers.columnar import ArrayTable
from .readers.opening import Opened, open_source
from .readers.table import Table
from .sources import part_sources
from .steering import read_groups, read_times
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
    elif isinstance(opened, Table):
        dataset, matrix = _load_table(opened, config)
    else:
        dataset = _load_images(opened, config)
    if isinstance(opened, Table) and config.split.group:
        dataset.groups = read_groups(opened, config.split.group)
    if isinstance(opened, Table) and config.split.time:
        dataset.times = read_times(opened, config.split.time, settings.known_date_order)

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
    return open_source(source, settings, settings.target or TARGETS.get(source))


def _load_table(table: Table, config: Config) -> tuple[Dataset, Matrix]:
    settings = config.data
    label = label_column(table, settings.target or TARGETS.get(settings.path))
    group = config.split.group and table.column(config.split.group, "split.group")
    dropped = {table.column(name, "data.drop") for name in settings.drop if name and name != "Unnamed: 0"}
    categorical = {table.column(name, "data.categorical") for name in settings.categorical}
    inputs = [name for name in table.names if name not in {label, group, *dropped}]
    if not inputs:
        raise InputError(f"{table.label} has no columns left to use as inputs.")

    task = "classification" if label in categorical and settings.task == "auto" else settings.task
    scan = TableScan(table, inputs, label, categorical & {label, *inputs}, config.training.dtype == "float64")
    with table.locating(label):
        numbered = isinstance(table, ArrayTable) and table.y is not None and table.y.dtype.kind in "iu"
        target, y = infer_target(label, scan.labels(), task, table.decimal, numbered)
    columns = scan.columns(settings.known_date_order)
    dataset = Dataset(Inputs(columns), target, scan.matrix.values, y, len(y))
    if coded := [column.name for column in columns if column.name not in categorical and mostly_numbers(column)]:
        dataset.warnings.append(f"Read as categories, since they mix whole numbers with much text: {listing(coded)}.")
    if "" in table.header[:-1]:
        dataset.warnings.append("Left out a column that has no name. To use it, name it in the header.")
    return dataset, scan.matrix


def _load_images(source: Arrays | images.ImageFiles, config: Config) -> Dataset:
    settings = config.data
    for key in ("split.group", "split.time", "data.drop", "data.categorical"):
        if config.get(key):
            raise InputError(f"{key} names a column, and images have none. Remove it.")
    channels = {"grey": 1, "rgb": 3}.get(settings.color)
    if isinstance(source, Arrays):
        cells = image_labels(source, as_text=settings.task != "regression")
        target, y = infer_target("y", cells, settings.task, "", numbered=True)
        pixels = images.conform(source.x, settings.image_size or source.x.shape[1:3], channels or source.x.shape[3])
        files = []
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
