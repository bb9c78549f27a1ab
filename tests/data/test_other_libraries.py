"""Data as other libraries hand it over."""

import numpy as np
import openpyxl
import polars as pl
import pytest

import dlx
from tests.helpers import customers, load_file

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_polars_frame_gives_the_same_model_as_a_pandas_one(kind):
    frame = customers(100)
    in_polars = pl.from_pandas(frame).with_columns(pl.col("plan", "churned").cast(kind))
    by_pandas, by_polars = (
        dlx.load(dlx.train({"data": {"path": data, "target": "churned"}}, ["training.epochs=3"])).predict_proba(data)
        for data in (frame, in_polars)
    )
    np.testing.assert_allclose(by_polars, by_pandas, atol=1e-6)


def test_a_number_formatted_as_a_date_past_the_year_9999_is_read_as_that_number():
    frame = customers(100)
    frame.to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["B3"], book.active["B3"].number_format = 3_000_000, "yyyy-mm-dd"
    book.save("t.xlsx")
    frame.loc[1, "spend"] = 3_000_000
    np.testing.assert_allclose(load_file("t.xlsx", target="churned").values[:, 1], frame.spend)
