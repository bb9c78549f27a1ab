import pytest


@pytest.fixture
def undrawn(no_plots, monkeypatch):
    monkeypatch.setattr("dlx.report.forecast_plots.draw_training", lambda *_: None)
