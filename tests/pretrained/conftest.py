import pytest

from tests.pretrained.models import tiny_dinov2, tiny_minilm


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("DLX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    return tiny_dinov2(tmp_path_factory.mktemp("dinov2"))


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    return tiny_minilm(tmp_path_factory.mktemp("minilm"))
