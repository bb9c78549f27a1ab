"""Looking for broken cells in every column, on the rows outside the test part."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from ...config.config import Config
from ...data.columns import Column
from ...data.dataset import Dataset, sample
from ...data.deriving.arithmetic import DAY
from ...data.deriving.settings import with_settings
from ...experiment.experiment import Experiment
from .ends import capped, off_scale
from .fault import Fault
from .fills import filled_in
from .sighting import Sighting
from .signs_and_units import flipped_signs, mixed_units
from .stand_ins import stand_in_dates, stand_ins, zeros_alongside
from .tally import Tally

_LEAST_ROWS, _MOST_ROWS = 40, 50_000
_CELLS = 2**20  # that are tested. A fault that is found is then counted in every row
_MOST_COLUMNS = 1000
_MOST_FAULTS = 12
_SAME_ROWS = 0.9  # the share that two faults must have in common


def find_faults(experiment: Experiment, config: Config | None = None, ignored: Collection[str] = ()) -> list[Fault]:
    """Those that the config's data.missing has not dealt with, the widest first."""
    config, split = config or experiment.config, experiment.split
    rows = np.unique(np.concatenate([split.train, split.train_dev, split.dev]))
    dataset = experiment.dataset_for(config)
    if dataset.inputs.image or len(rows) < _LEAST_ROWS:
        return []
    columns = with_settings(dataset.inputs, config.data).columns
    places = dataset.inputs.positions("number", "date")[:_MOST_COLUMNS].tolist()
    looked_at = {place: columns[place] for place in places if columns[place].name not in ignored}
    faults = [*_in_the_target(dataset, rows), *_in_inputs(dataset, rows, looked_at)]
    return sorted(faults, key=lambda fault: (not fault.in_target, -fault.marked.sum()))[:_MOST_FAULTS]


def sightings(column: Column, tally: Tally) -> Iterator[Sighting]:
    """Each test sees the column without the cells that those before it have found."""
    if column.kind == "date":
        return _in_turn(tally, stand_in_dates)
    return _in_turn(tally, partial(stand_ins, column.name), flipped_signs, mixed_units, filled_in, off_scale)


def _in_turn(tally: Tally, *tests: Callable[[Tally], Sighting | None]) -> Iterator[Sighting]:
    for test in tests:
        if sighting := test(tally):
            yield sighting
            tally = tally.where(~sighting.marks(tally.values))


def _in_the_target(dataset: Dataset, rows: np.ndarray) -> Iterator[Fault]:
    if (column := Column.of_target(dataset.task)).kind == "number":
        tally = Tally.of(dataset.y[sample(rows, _MOST_ROWS)])
        for sighting in _in_turn(tally, partial(stand_ins, column.name), flipped_signs, mixed_units, capped):
            yield Fault([(column, sighting)], sighting.marks(dataset.y[rows]), in_target=True)


def _in_inputs(dataset: Dataset, rows: np.ndarray, columns: dict[int, Column]) -> list[Fault]:
    some = sample(rows, int(np.clip(_CELLS // max(1, len(columns)), 2000, _MOST_ROWS)))
    faults: list[Fault] = []
    with_zeros: dict[int, Sighting] = {}
    for place, column in columns.items():
        found = list(sightings(column, tally := Tally.of(_cells(dataset, some, place, column))))
        for sighting in found if len(faults) < 4 * _MOST_FAULTS else ():
            marked = sighting.marks(_cells(dataset, rows, place, column))
            if not _joined_to_one_of(faults, column, sighting, marked):
                faults.append(Fault([(column, sighting)], marked))
        if not any(0 in sighting.unknowns for sighting in found) and (zeros := zeros_alongside(tally)):
            with_zeros[place] = zeros
    if of_zeros := [fault for fault in faults if fault.seen[0][1].unknowns == (0,)]:
        for place, zeros in with_zeros.items():
            _joined_to_one_of(of_zeros, columns[place], zeros, _cells(dataset, rows, place, columns[place]) == 0)
    return faults


def _joined_to_one_of(faults: list[Fault], column: Column, sighting: Sighting, marked: np.ndarray) -> bool:
    for fault in faults:
        if fault.kind == sighting.kind and (fault.marked & marked).sum() >= _SAME_ROWS * (fault.marked | marked).sum():
            fault.seen.append((column, sighting))
            fault.marked[marked] = True
            return True
    return False


def _cells(dataset: Dataset, rows: np.ndarray, place: int, column: Column) -> np.ndarray:
    """As they were written. A large table keeps only seven digits of a cell's distance from its column's offset."""
    cells = dataset.column(rows, place, column.stand_ins)
    if dataset.values.dtype == np.float64 or dataset.offsets is None:
        return cells
    slack, restored = 2.0**-23 * np.abs(cells - dataset.offsets[place]), cells
    days = [(cells / DAY).round() * DAY]
    for rounded in days if column.kind == "date" else (cells.round(places) for places in range(4, -1, -1)):
        restored = np.where(np.abs(rounded - cells) <= slack, rounded, restored)
    return restored
