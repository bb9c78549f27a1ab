"""The front of an exported forecast: plain Python rows in, forecasts out, with NumPy alone."""

import argparse
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...data.columns import Column, Inputs
from ...data.loading.cell_reader import CellReader
from ...data.parsing.cells import inert, match_name
from ...data.readers.table import Table
from ...errors import printable
from ...model.standalone import by_column, cells_of, records_in, written
from ..history.assembly import history_of, with_future
from ..history.records import Sheet
from .coming import Coming
from .forecaster import Forecaster


class Standalone:
    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as arrays:
            self.forecaster = Forecaster.from_arrays(arrays)

    def forecast(self, history: Any, future: Any = None, range: float | None = None) -> dict[str, np.ndarray]:
        """The columns of `dlx forecast`, by name."""
        return as_arrays(self.coming(history, future, range))

    def coming(self, rows: Any, future: Any, level: float | None) -> Coming:
        schema = self.forecaster.schema
        history = history_of(_sheet("The history", rows, schema.columns), schema)
        if future is not None and schema.known:
            sheet = _sheet("The future", future, schema.of_the_future, schema.keys)
            history = with_future(history, sheet, self.forecaster.plan.horizon)
        return Coming.after(history, self.forecaster, level)


def as_arrays(coming: Coming) -> dict[str, np.ndarray]:
    return {
        name: column if isinstance(column, np.ndarray) else np.array(column[0], object)[column[1]]
        for name, column in coming.columns().items()
    }


def _sheet(label: str, rows: Any, needed: Sequence[Column], optional: Sequence[Column] = ()) -> Sheet:
    block = by_column(rows, [column.name for column in needed])
    table = Table(label, list(block))
    columns = (*needed, *(column for column in optional if match_name(column.name, table.names)))
    found = zip(columns, Inputs(columns).find(table.names, label), strict=True)
    return Sheet(table, {column.name: cells_of(block[name], column.kind, "") for column, name in found}, CellReader())


def _rows_of(path: str) -> list[dict[str, str]]:
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(records_in(file))


def main(path: Path) -> None:
    """Forecast from the comma-separated files named on the command line."""
    parser = argparse.ArgumentParser(description="Forecast the steps that follow a history.")
    parser.add_argument("history", metavar="HISTORY.csv")
    parser.add_argument("--future", metavar="FILE", help="the known columns of the coming steps")
    parser.add_argument("--range", type=float, metavar="P", help="add low and high: 0.9 gives 90%% ranges")
    given = parser.parse_args()
    try:
        coming = Standalone(path).coming(_rows_of(given.history), given.future and _rows_of(given.future), given.range)
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {printable(str(error))}")
    columns, out = coming.columns(), csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(map(inert, columns))
    out.writerows(zip(*map(written, columns.values()), strict=True))
    for warning in coming.warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
