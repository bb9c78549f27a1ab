from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings

import dlx
from dlx.engine.kernels import jit
from tests.helpers import customers

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DLX_CACHE_DIR", str(tmp_path.with_name(f"{tmp_path.name}-cache")))


@pytest.fixture
def no_plots(monkeypatch):
    """For tests that train many times and look only at numbers."""
    monkeypatch.setattr("dlx.report.import_module", lambda *_: Mock())


@pytest.fixture
def edit_engine(monkeypatch):
    """Replaces a formula as an edit of its file would, so the loops that use it are compiled again."""

    def forget():
        jit._machine_code.cache_clear()
        jit._compiled.cache_clear()

    def edit(module, name, replacement):
        monkeypatch.setattr(module, name, replacement)
        forget()

    yield edit
    forget()


@pytest.fixture(scope="session")
def churn_run(tmp_path_factory):
    """A finished run on a table with every kind of column. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("churn")
    customers(600).to_csv(folder / "churn.csv", index=False)
    settings = {"data.path": folder / "churn.csv", "data.target": "churned", "data.bins": 4, "data.normalize": "robust"}
    return dlx.train({}, settings | {"model.ensemble": 2, "training.learning_rate": 0.01}, out=folder / "run").run
