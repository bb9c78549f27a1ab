import gzip
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dlx import InputError
from dlx.data.loading import matrix
from dlx.data.parsing.dates import read_dates
from dlx.data.parsing.numerals import read_numbers
from dlx.data.readers import delimited
from tests.helpers import customers, load_file, load_text

FRAME = customers(60).rename(columns={"churned": "y"})
CLEAN = FRAME.to_csv(index=False)


def contents(dataset):
    columns = [
        (column.name, column.kind, [level.lower() for level in column.levels]) for column in dataset.inputs.columns
    ]
    return columns, np.nan_to_num(dataset.values).tolist(), dataset.y.tolist()


def redated(form):
    return FRAME.assign(joined=pd.to_datetime(FRAME.joined).dt.strftime(form)).to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_csv(index=False, sep=separator) for separator in ";\t|"),
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, decimal=",", quoting=1),
        FRAME.to_csv(),
        FRAME.to_csv(index=False, na_rep=" ?"),
        FRAME.assign(spend=FRAME.spend.map("${:,.2f}".format, na_action="ignore")).to_csv(index=False),
        FRAME.assign(plan=[f"{plan.upper()} " if i % 3 else plan for i, plan in enumerate(FRAME.plan)]).to_csv(
            index=False
        ),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,,,\n  \n", 5),
        CLEAN.replace(",y\n", ", Y \n", 1),
        "Customers, by y\ny\n\nExported today;;;\n" + CLEAN,
        "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
        *map(redated, ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z"]),
    ],
    ids=lambda text: "",
)
def test_files_as_people_save_them_give_the_clean_result(text):
    assert contents(load_text(text)) == contents(load_text(CLEAN))


def test_the_clean_result_is_what_pandas_wrote():
    dataset = load_text(CLEAN)
    assert [column.kind for column in dataset.inputs.columns] == [
        "number",
        "number",
        "category",
        "category",
        "category",
        "date",
    ]
    np.testing.assert_array_equal(dataset.values[:, :2], FRAME[["age", "spend"]])
    assert [dataset.inputs.columns[3].levels[int(code)] for code in dataset.values[:, 3]] == list(FRAME.region)
    assert list(dataset.values[:, 5]) == [pd.Timestamp(day).timestamp() for day in FRAME.joined]
    assert [dataset.task.classes[label] for label in dataset.y] == list(FRAME.y)


def test_other_formats_give_the_clean_result():
    typed = FRAME.assign(joined=pd.to_datetime(FRAME.joined), plan=FRAME.plan.astype("category"))
    clean = contents(load_text(CLEAN))
    typed.set_axis(typed.index[::-1] ** 2).to_parquet("t.parquet")
    typed.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
    Path("t.CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("t.parquet", "t.xlsx", "t.CSV.gz"):
        assert contents(load_file(name)) == clean
    assert contents(load_text(CLEAN.encode("utf-16"), encoding="utf-16")) == clean


def column(*cells):
    return "x,y\n" + "".join(f"{cell},{index % 2}\n" for index, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + column(1, 2, "12O", 4), "line 6 (data row 3), column 'x': '12O' is not a number"),
        (column(1.5, '"1,234"', 7), "line 3 (data row 2), column 'x': '1,234' is ambiguous"),
        (column(*np.arange(9) / 4, *(f"<{i}" for i in range(5))), "'<0' is not a number"),
        ("x;y\n1.234;a\n999;b\n", "'1.234' is ambiguous"),
        (column("01/02/2024", "03/04/2024"), "data.date_order"),
        (column("13/02/2024", "14/02/2024", "02/15/2024"), "'02/15/2024' is not a date"),
        (column(1, "inf", 3), "line 3 (data row 2), column 'x': inf is past the limit"),
        (column(1, "2,3", 4), "line 3: the row has 3 cells and the header 2"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b\n', "a quote is not closed"),
        (column("café", "thé").encode("cp1252"), "data.encoding"),
        (column(1, 2).encode("utf-16"), "data.encoding"),
        ("x,x,y\n1,2,3\n", "more than once"),
        ("x,yy\n1,2\n", "Did you mean 'yy'?"),
        ("x,y\n", "no rows"),
        ("\n\n", "is empty"),
        ("x,y\n1,a\n2,a\n", "at least two classes"),
    ],
)
def test_bad_tables_get_a_message_that_names_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_text(text)


def test_settings_settle_what_is_ambiguous():
    assert load_text(column(7, '"1,234"'), decimal="point").values[1, 0] == 1234
    assert load_text(column(7, '"1,234"'), decimal="comma").values[1, 0] == 1.234
    assert load_text(column("01/02/1970", ""), date_order="mdy").values[0, 0] == 86400
    assert list(load_text("x;z;y\n1.234;0,5;a\n999;1,25;b\n").values[:, 0]) == [1234, 999]


def test_surprises_deep_in_a_file_are_kept_as_meant(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    rows = [f"{i},{i % 9},{i},{i % 2}\n" for i in range(5000)] + ['0.5,007,"1,234.5",1\n']
    dataset = load_text("a,code,b,y\n" + "".join(rows))
    assert list(dataset.values[-2:, [0, 2]].ravel()) == [4999, 4999, 0.5, 1234.5]
    assert {"7", "007"} <= set(dataset.inputs.columns[1].levels)


def test_a_large_table_keeps_the_digits_that_float32_would_lose(monkeypatch):
    monkeypatch.setattr(matrix, "_EXACT_CELLS", 10)
    times = 1.7e9 + np.arange(50) / 4
    dataset = load_text(column(*times))
    assert dataset.values.dtype == np.float32
    np.testing.assert_array_equal(dataset.read(np.arange(50))[:, 0], times)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (list(range(30)) * 3, ()),
        ([1, 2, "", 2], ("1", "2")),
        ([10, 9, 10, 9, 2, 2], ("2", "9", "10")),
        (["1.0", "0.0", "1.0"], ("0.0", "1.0")),
        (["Yes", "yes ", "Yes", "no", "NA"], ("no", "Yes")),
        (["EU", "NA", "APAC"], ("APAC", "EU", "NA")),
        ([0.5, 1.5, 2.5] * 9, ()),
    ],
)
def test_the_task_follows_the_target(labels, classes):
    assert load_text("x,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))).task.classes == classes


def test_rows_without_a_label_are_counted():
    assert load_text("x,y\n1,a\n2,\n3,b\n4,?\n").warnings == ["Left out 2 rows with a missing label."]


def test_spellings_of_numbers_and_times():
    assert list(read_numbers(["1 234,5", "−2,5 €", "(3,0)", "4,5-", "12,5%", "1.000,25"]).values) == [
        1234.5,
        -2.5,
        -3,
        -4.5,
        0.125,
        1000.25,
    ]
    spellings = ["2024-03-05 15:30", "Tue, 5 Mar 2024 3:30 PM", "2024-03-05T17:30:00+02:00", "March 5th, 2024 15:30:00"]
    assert set(read_dates(spellings).values) == {datetime(2024, 3, 5, 15, 30, tzinfo=UTC).timestamp()}


def test_arrays_are_never_unpickled():
    np.savez("t.npz", X=np.array([[object()]]), y=[1])
    with pytest.raises(InputError, match="never unpickles"):
        load_file("t.npz")
