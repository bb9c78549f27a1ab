from types import SimpleNamespace

import pytest

from dlx import shell


@pytest.mark.parametrize(
    ("platform", "path", "written"),
    [
        ("linux", "runs/a-001", "runs/a-001"),
        ("linux", "my runs/a", "'my runs/a'"),
        ("win32", r"runs\a-001", r"runs\a-001"),
        ("win32", r"C:\my runs\a", r'"C:\my runs\a"'),
        ("win32", r"R&D\a", r'"R&D\a"'),
    ],
)
def test_hints_are_quoted_for_the_platforms_shell(monkeypatch, platform, path, written):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform=platform))
    assert shell.command("resume", path) == f"dlx resume {written}"
