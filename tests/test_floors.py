"""Inputs that versions below the declared floors get wrong."""

import contextlib

import openpyxl
import polars as pl
import pytest

import dlx
from tests.helpers import customers


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_polars_text_is_read(kind, no_plots):
    frame = pl.from_pandas(customers(100)).with_columns(pl.col("plan", "churned").cast(kind))
    run = dlx.train({"data": {"path": frame, "target": "churned"}}, ["training.epochs=1"])
    assert set(dlx.load(run).predict(frame)) <= {"no", "yes"}


def test_a_number_formatted_as_a_date_past_the_year_9999_does_not_panic():
    customers(100).to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["B3"], book.active["B3"].number_format = 3_000_000, "yyyy-mm-dd"
    book.save("t.xlsx")
    with contextlib.suppress(dlx.InputError):
        dlx.init("t.xlsx", "churned")
