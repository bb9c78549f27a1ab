"""When the user supplies the parts: rows that they share, and columns in which they differ."""

from itertools import combinations

import numpy as np

from ..data.columns import UNSEEN, Column
from ..data.dataset import Dataset, sample
from ..data.loading.frozen import OFFLINE, Frozen
from ..data.loading.sources import part_sources
from ..data.loading.streaming import RowStream
from ..data.splitting.copies import repeats_are_natural
from ..data.splitting.identity import hashes_of, row_hashes
from ..errors import listing
from ..experiment.experiment import Experiment
from ..tasks.task import labelled
from .shifts import Shift, image_summaries, shifted_columns

_SAMPLE_VALUES = 2**21


def check_parts(experiment: Experiment) -> list[str]:
    """Warnings. A separate test set is read for this, and not scored."""
    dataset, split, sources = (
        experiment.dataset,
        experiment.parts,
        part_sources(experiment.config.data, experiment.schema.rules),
    )
    if sources.keys() == {"train"}:
        return []
    parts = {"train": np.concatenate([split.train, split.train_dev]), "dev": split.dev, "test": split.test}
    hashes = {name: hashes_of(dataset, rows) for name, rows in parts.items()}
    test = described(dataset, split.test)[1]
    if "test" in sources:
        hashes["test"], test = _scan_test(experiment, sources["test"])

    warnings = []
    for first, second in combinations(parts, 2):
        supplied = second in sources or (first != "train" and first in sources)
        if supplied and (shared := int(np.isin(hashes[second], hashes[first]).sum())):
            natural = repeats_are_natural(dataset, split.train, shared / len(hashes[second]))
            effect = (
                "With so few distinct values that may be natural." if natural else f"That flatters the {second} error."
            )
            warnings.append(
                f"{first} and {second} share rows: {shared:,} of {len(hashes[second]):,} {second} rows "
                f"are identical to one in {first}. {effect}"
            )
    if shifts := shifted_columns(*described(dataset, split.dev), test):
        names = listing(shift.column for shift in shifts)
        warnings.append(f"dev and test differ in distribution ({names}), so what wins on dev may not win on test.")
    return warnings


def train_dev_shifts(experiment: Experiment) -> list[Shift]:
    """Nothing, unless dev may differ from train: a random cut cannot shift."""
    if "dev" not in experiment.fingerprints and experiment.dataset.times is None:
        return []
    columns, train = described(experiment.dataset, experiment.split.train)
    shifts = shifted_columns(columns, train, described(experiment.dataset, experiment.split.dev)[1])
    return [shift for shift in shifts if shift.column not in experiment.config.split.time_columns]


def described(dataset: Dataset, rows: np.ndarray) -> tuple[list[Column], np.ndarray]:
    """The rows, or a sample of them, as columns that mean something to a person, the target last."""
    rows = sample(rows, described_rows(dataset))
    blocks = [_describe(dataset, dataset.read(block), dataset.y[block]) for block in dataset.in_blocks(rows) or [rows]]
    return blocks[0][0], np.concatenate([values for _, values in blocks])


def _describe(dataset: Dataset, values: np.ndarray, y: np.ndarray) -> tuple[list[Column], np.ndarray]:
    columns = [
        Column(f"{'tags' if column.kind == 'tags' else 'words'} in {column.name}", "number") if column.slots else column
        for column in dataset.inputs.columns
    ]
    columns, values = image_summaries(values) if dataset.inputs.image else (columns, values[:, : len(columns)])
    label = Column.of_target(dataset.task)
    known = np.where(y < len(label.levels), y, UNSEEN) if label.kind == "category" else y
    return [*columns, label], np.column_stack([values, known])


def _scan_test(experiment: Experiment, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Every row's hash, and a description of a random sample."""
    dataset, rng = experiment.dataset, np.random.default_rng(0)
    hashes = [np.zeros(0, np.uint64)]
    kept = described(dataset, experiment.split.dev[:0])[1]
    keys = np.zeros(0)
    settings = experiment.config.data
    frozen = None if dataset.inputs.image else Frozen.behind(dataset.inputs, settings, OFFLINE)
    for values, y, *_ in RowStream(source, settings, dataset.inputs, dataset.task, frozen=frozen):
        assert y is not None
        values, y = values[labelled(y)], y[labelled(y)]
        hashes += [row_hashes(values)] if len(y) else []
        keys = np.concatenate([keys, rng.random(len(y))])
        chosen = np.argsort(keys)[: described_rows(dataset)]
        kept, keys = np.concatenate([kept, _describe(dataset, values, y)[1]])[chosen], keys[chosen]
    return np.concatenate(hashes), kept


def described_rows(dataset: Dataset) -> int:
    return int(np.clip(_SAMPLE_VALUES // dataset.values[0].size, 2000, 20_000))
