"""A run's data is read again by its schema, whatever would be inferred from it today."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.data.loading.inference import Inference
from dlx.data.loading.totals import ColumnSums
from dlx.data.readers import delimited, excel
from dlx.experiment.experiment import prepare, reopen
from dlx.store.run import Run
from tests.helpers import image_folder, read_json

pytestmark = pytest.mark.usefixtures("no_plots")


def awkward(rows, seed):
    rng = np.random.default_rng(seed)
    gene = rng.choice(["AA", "Aa", "aa"], rows)
    return pd.DataFrame(
        {
            "price": [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in rng.uniform(500, 5000, rows)],
            "sold": pd.to_datetime(rng.integers(10_000, 19_000, rows), unit="D").strftime("%d/%m/%y"),
            "opens": [f"{hour}:{minute:02}" for hour, minute in rng.integers(0, (24, 60), (rows, 2))],
            "gene": gene,
            "who": [f"Person {seed}-{number}" for number in range(rows)],
            "count": rng.integers(1, 9, rows),
            "y": np.where((gene == "AA") ^ (rng.random(rows) < 0.05), "Yes", rng.choice(["no", "No "], rows)),
        }
    )


def save(frame, name):
    frame = pd.concat([frame, pd.DataFrame({"count": [frame["count"].sum()]})])
    if name.endswith(".xlsx"):
        frame.to_excel(name, index=False, startrow=2)
    else:
        Path(name).write_text("Sales, by day\n" + frame.to_csv(index=False, sep=";"))


@pytest.fixture
def no_guessing(monkeypatch):
    def forbid():
        def refuse(*_, **__):
            raise AssertionError("something was inferred")

        for name in (name for name, value in vars(Inference).items() if callable(value)):
            monkeypatch.setattr(Inference, name, refuse)
        monkeypatch.setattr(delimited, "_found_dialect", refuse)
        monkeypatch.setattr(excel, "_the_one", refuse)
        monkeypatch.setattr(ColumnSums, "add", refuse)
        monkeypatch.setattr("dlx.data.loading.cell_reader.read_dates", refuse)
        monkeypatch.setattr("dlx.data.loading.cell_reader.read_numbers", refuse)
        monkeypatch.setattr("dlx.data.readers.images.usual_size", refuse)

    return forbid


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_reopening_a_table_infers_nothing_and_gives_the_same_values(kind, no_guessing):
    save(awkward(300, 0), f"t.{kind}")
    save(awkward(80, 1), f"dev.{kind}")
    config = {"data": {"path": f"t.{kind}", "dev_path": f"dev.{kind}", "target": "y"}, "split": {"time": "sold"}}
    first, run = prepare(load_config(config)).dataset, Run(dlx.train(config, ["training.epochs=1"]).run)
    no_guessing()
    again = reopen(run).dataset
    assert again.inputs == first.inputs and again.task == first.task and len(again.y) == 380
    assert [column.kind for column in again.inputs.columns] == [
        "number",
        "date",
        "number",
        "category",
        "category",
        "number",
    ]
    for name in ("values", "y", "times"):
        np.testing.assert_array_equal(getattr(again, name), getattr(first, name))


def test_the_schema_says_how_each_column_is_spelt_and_names_nobody():
    save(awkward(300, 0), "t.csv")
    run = dlx.train({"data": {"path": "t.csv", "target": "y"}}, ["training.epochs=1"])
    schema = read_json(run.run / "schema.json")
    price, sold, opens, gene, *_ = schema["columns"]
    assert (price["style"], sold["style"], opens["notation"], gene["apart"]) == (
        "comma",
        "dmy",
        "hours",
        ["AA", "Aa", "aa"],
    )
    assert {"separator": ";", "header_lines": 2, "rows": 300}.items() <= schema["dialects"]["train"].items()
    assert "Person" not in (run.run / "schema.json").read_text()


def test_reopening_images_infers_nothing(no_guessing):
    run = dlx.sweep({"data": {"path": image_folder("shapes")}}, ["seed=0,1", "training.epochs=1"], jobs=1)
    no_guessing()
    assert reopen(Run(run.run)).dataset.values.shape == (40, 12, 12, 3)
