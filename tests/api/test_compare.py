"""Comparing runs whose columns, tasks or metrics differ."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import dlx
from dlx.store.run import Run
from tests.helpers import customers, houses


def trained(frame, name, target="churned", **settings):
    frame.to_csv(name, index=False)
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return dlx.train({"data": {"path": name, "target": target}}, {"training.epochs": 8} | changes)


def tables():
    """Only the wider one has the column that tells the label."""
    rng = np.random.default_rng(0)
    narrow = customers(500).assign(churned=rng.choice(["yes", "no"], 500))
    return narrow, narrow.assign(hint=(narrow.churned == "yes") + rng.normal(0, 0.2, 500))


def assert_paired_on_every_dev_row(weak, strong):
    saved = [Run(run.run).dev_predictions() for run in (weak, strong)]
    before, after = (np.mean(dev.held_out_predictions != dev.y) for dev in saved)
    for runs, sign in (((weak, strong), 1), ((strong, weak), -1)):
        row = dlx.compare(*runs).runs[1]
        assert row.shared_dev_rows == weak.dev.rows and row.gain == pytest.approx(sign * (before - after))


@pytest.mark.parametrize("shuffled", [False, True])
def test_an_added_column_is_paired_though_the_file_was_overwritten(shuffled, no_plots):
    narrow, wide = tables()
    weak = trained(narrow, "t.csv")
    strong = trained(wide.sample(frac=1, random_state=0) if shuffled else wide, "t.csv", split__like=weak.run)
    if not shuffled:
        Path("t.csv").unlink()
    assert_paired_on_every_dev_row(weak, strong)


@pytest.mark.parametrize("added", [{}, {"other": np.arange(500) % 7}])
def test_a_removed_column_is_paired(added, no_plots):
    narrow, wide = tables()
    strong = trained(wide, "wide.csv")
    weak = trained(narrow.assign(**added).sample(frac=1, random_state=0), "narrow.csv", split__like=strong.run)
    assert_paired_on_every_dev_row(weak, strong)


def test_dev_files_with_different_columns_are_paired(no_plots):
    narrow, wide = tables()
    narrow[400:].to_csv("narrow_dev.csv", index=False)
    wide[400:][::-1].to_csv("wide_dev.csv", index=False)
    weak = trained(narrow[:400], "narrow.csv", data__dev_path="narrow_dev.csv")
    strong = trained(wide[:400], "wide.csv", data__dev_path="wide_dev.csv", split__like=weak.run)
    assert_paired_on_every_dev_row(weak, strong)


def test_runs_share_an_axis_only_in_the_same_units(no_plots, monkeypatch):
    runs = [
        trained(customers(200), "a.csv"),
        trained(customers(200), "a.csv", metric__name="auc"),
        trained(houses(200), "b.csv", "price"),
    ]
    figures = []
    monkeypatch.setattr(
        "dlx.report.style.FigureCanvasAgg", lambda drawn: figures.append(drawn) or FigureCanvasAgg(drawn)
    )
    result = dlx.compare(*runs)
    error, auc, rmse = (run.run.name for run in runs)
    panels = figures[0].axes
    assert [axes.get_legend_handles_labels()[1] for axes in panels] == [[error, auc], [rmse], [error], [auc], [rmse]]
    assert "%" in panels[2].get_yticklabels()[0].get_text() and "%" not in panels[4].get_yticklabels()[0].get_text()
    assert "cannot be compared" in result.sentences[1]
