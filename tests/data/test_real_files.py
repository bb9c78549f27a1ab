"""Tables as other programs write them."""

import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dlx
from dlx import InputError
from dlx.data.parsing.dates import read_dates
from dlx.data.parsing.durations import read_durations
from tests.helpers import customers, load_file, load_text

FRAME = customers(80).rename(columns={"churned": "y"})
RNG = np.random.default_rng(0)


def kinds(dataset):
    return {column.name: column.kind for column in dataset.inputs.columns}


def assert_is_the_clean_table(dataset):
    clean = load_text(FRAME.to_csv(index=False), "clean.csv")
    np.testing.assert_array_equal(dataset.values, clean.values)
    assert list(kinds(dataset).values()) == list(kinds(clean).values()) and list(dataset.y) == list(clean.y)


@pytest.mark.parametrize("target", ["y", "age", "flag"])
@pytest.mark.parametrize("spelling", ["{:.2f}", "${:,.2f}"])
def test_a_last_line_of_totals_is_left_out_and_named(target, spelling, no_plots):
    frame = FRAME.assign(flag=np.arange(80) % 2)
    totals = {"joined": "Total", **{name: frame[name].sum() for name in ("age", "spend", "flag")}}
    frame = pd.concat([frame, pd.DataFrame([totals])])
    frame.assign(spend=frame.spend.map(spelling.format, na_action="ignore")).to_csv("t.csv", index=False)
    run = dlx.train({"data": {"path": "t.csv", "target": target}}, ["training.epochs=1"])
    assert "line 82" in run.warnings[0] and "totals" in run.warnings[0] and run.train.rows == 48
    assert dlx.evaluate(run, "t.csv").rows == 80


def test_one_outlier_is_no_total_and_makes_no_leak():
    frame = pd.DataFrame({"x": RNG.normal(size=200), "z": RNG.normal(size=200)})
    frame["y"] = frame.x + RNG.normal(size=200)
    frame.loc[[3, 4, 199]] = [[1e5, 0, 1e6], [0, 0, 0], [400, 0, 4000]]
    result = dlx.init(frame, "y", overrides=["split.ratios=[0.98,0.02]"])
    assert result.rows == 200 and not any(column.note for column in result.columns)


def test_spellings_are_apart_only_where_their_targets_differ():
    gene, answer = RNG.choice(["BB", "Bb", "bb"], 300), RNG.choice(["Yes", "YES", "No"], 300)
    y = np.char.count(gene, "B") + (answer == "No") + RNG.normal(size=300) / 3
    result = dlx.init(frame := pd.DataFrame({"gene": gene, "answer": answer, "y": y}), "y")
    assert [column.distinct for column in result.columns] == [3, 2]
    assert sorted(result.warnings[0].rstrip(".").split(": ")[1].split(" = ")) == ["YES", "Yes"]
    model = dlx.load(dlx.train(result, ["model.ensemble=1", "training.epochs=30"]))
    np.testing.assert_allclose(
        model.predict(frame[:3].assign(gene=["bb", "Bb", "BB"], answer="yes")), [0, 1, 2], atol=0.3
    )


def workbook(hidden=(), **sheets):
    with pd.ExcelWriter("t.xlsx") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
        for name in hidden:
            writer.book[name].sheet_state = "hidden"
    return "t.xlsx"


def test_the_one_visible_sheet_that_holds_the_columns_is_read():
    codebook = pd.DataFrame({"column": FRAME.columns, "meaning": "see the report"})
    assert_is_the_clean_table(load_file(workbook(["draft"], about=codebook, draft=FRAME[:9], final=FRAME)))
    halves = workbook(spring=FRAME[:30], autumn=FRAME[30:][FRAME.columns[::-1]])
    with pytest.raises(InputError, match=r"'spring', 'autumn'.*data\.sheet"):
        load_file(halves)
    assert_is_the_clean_table(load_file(halves, sheet=["spring", "Autumn"]))
    assert len(load_file(halves, sheet="autumn").y) == 50
    with pytest.raises(InputError, match="Did you mean 'spring'"):
        load_file(halves, sheet="sprung")


@pytest.mark.parametrize("target", [FRAME.y[0], "y"])
def test_a_missing_header_is_named(target):
    frame = FRAME[["age", "spend", "y"]].dropna()
    with pytest.raises(InputError, match=r"data\.header"):
        load_text(frame.to_csv(index=False, header=False), target=target)


def test_tables_without_a_header_with_row_names_or_in_parts():
    assert_is_the_clean_table(load_text(FRAME.to_csv(index=False, header=False), header=False, target="x7"))
    FRAME.to_excel("t.xlsx", index=False, header=False)
    assert_is_the_clean_table(load_file("t.xlsx", header=False, target="x7"))
    for separator in " \t,":
        assert_is_the_clean_table(load_text(FRAME.to_csv(sep=separator, index_label=False, na_rep="NA"), "t.txt"))

    Path("spark").mkdir()
    Path("spark/_SUCCESS").touch()
    for number, rows in enumerate((FRAME[:50], FRAME[50:])):
        rows.to_parquet(f"spark/part-{number:05}.snappy.parquet", index=False)
    FRAME.to_parquet("week_idx2.parquet")
    for name in ("spark", "week_idx2.parquet"):
        assert_is_the_clean_table(load_file(name))
    FRAME.to_parquet("hive", partition_cols=["plan"])
    assert kinds(load_file("hive")) == kinds(load_file("spark"))


def test_other_formats_and_pipes_are_named():
    with pytest.raises(InputError, match="ARFF"):
        load_text("@relation r\n@data\n1,a\n", "t.arff")
    os.mkfifo("pipe")
    for name in ("pipe", "-"):
        with pytest.raises(InputError, match="standard input"):
            load_file(name)


def test_times_and_durations_are_seconds_from_every_format():
    seconds = RNG.integers(86400, size=40)
    waited, moments = pd.to_timedelta(3 * seconds, unit="s"), pd.to_datetime(400 * seconds, unit="s")
    frame = pd.DataFrame({"clock": pd.to_datetime(seconds, unit="s").time, "waited": waited, "sold": moments})
    frame["y"] = seconds % 2
    frame.to_csv("t.csv", index=False, date_format="%Y%m%dT%H%M%S")
    frame.to_excel("t.xlsx", index=False)
    for unit in ("s", "us", "ns"):
        frame.assign(waited=waited.as_unit(unit)).to_parquet(f"{unit}.parquet")
    for name in ("t.csv", "s.parquet", "us.parquet", "ns.parquet"):
        np.testing.assert_array_equal(load_file(name).values, seconds[:, None] * [1, 3, 400])
    np.testing.assert_array_equal(load_file("t.xlsx").values[:, ::2], seconds[:, None] * [1, 400])
    spellings = ["14:05", "2:05:00 PM", "0 days 14:05:00", "PT14H5M", "-1 days +38:05:00", "14:05:00.000"]
    assert set(read_durations(spellings).values) == {14 * 3600 + 300}


@pytest.mark.parametrize(
    ("short", "full"), [([55, 99, 3], [1955, 1999, 2003]), ([30, 55], [1930, 1955]), ([25, 31, 40], [2025, 2031, 2040])]
)
def test_two_digit_years_put_no_birth_in_the_future_and_no_due_date_in_the_past(short, full):
    seconds = read_dates([f"15/03/{year:02}" for year in short], this_year=2027).values
    assert list(seconds) == [datetime(year, 3, 15, tzinfo=UTC).timestamp() for year in full]


def test_years_and_a_few_long_levels_are_kept():
    phrases = [f"a rather long answer, number {n}" for n in range(11)]
    frame = pd.DataFrame({"year": range(1980, 2016), "answer": np.resize(phrases, 36), "y": RNG.normal(size=36)})
    assert not any(column.dropped for column in dlx.init(frame, "y").columns)


def test_a_frames_categories_and_index_are_what_they_are_in_memory():
    frame = FRAME.assign(age=(FRAME.age // 20).astype("category")).rename_axis("customer").set_axis(FRAME.index**2)
    frame.rename_axis("customer").to_parquet("t.parquet")
    from_memory = {column.name: column.kind for column in dlx.init(frame, "y").columns}
    assert from_memory == kinds(load_file("t.parquet")) and from_memory["age"] == "category"


def test_unusual_frames_train(no_plots):
    chunks = [pa.table({"plan": pa.array(own.plan).dictionary_encode(), "y": own.y}) for own in (FRAME[:3], FRAME[3:])]
    odd = FRAME.assign(band=pd.cut(FRAME.age, 4), huge=[2**70 + number % 3 * 2**69 for number in range(80)])
    for data in (pa.concat_tables(chunks), (FRAME.drop(columns="y"), FRAME[["y"]]), odd):
        run = dlx.train({"data": {"path": data, "target": "y"}}, ["training.epochs=1"])
        assert dlx.predict(run, data[0] if isinstance(data, tuple) else data).rows == 80


def test_labels_in_a_notation_that_uses_case_stay_apart_and_sloppy_ones_merge():
    vowels, sloppy = (
        ["hid", "hId", "had", "hAd", "hod", "hOd"] * 5,
        ["iPad", "iMac", "iPod"] * 9 + ["ipad", "imac", "ipod"],
    )
    for labels, classes in ((vowels, 6), (sloppy, 3)):
        assert len(load_text("x,y\n" + "".join(f"1,{label}\n" for label in labels)).task.classes) == classes
