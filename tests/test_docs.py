"""The docs' commands run, and the examples in configs/ show what they say."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import dlx
from dlx.config.config import setting_keys
from dlx.config.loading import load_config
from dlx.config.yaml12 import flow
from tests.helpers import ROOT, read_json

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")], ids=lambda page: page.name
)
def test_commands_run(page):
    for folder in ("configs", "dlx/data/builtin_sets"):
        shutil.copytree(ROOT / folder, folder)
    # Installing and testing are what .ci/run itself does.
    lines = [line for block in blocks(page, "sh") for line in block.replace(" && ", "\n").splitlines()]
    script = "\n".join(line for line in lines if not line.startswith(("pip ", "pytest", "python3 -m venv", ". .venv")))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (["bash", "-ec", script], [sys.executable, "-c", "\n".join(blocks(page, "python"))]):
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_config_reference_has_every_key_and_default():
    listed = dict(
        re.findall(
            r"^\| `([\w.]+)` \| `?(.*?)`? \|", (ROOT / "docs/config.md").read_text(encoding="utf-8"), re.MULTILINE
        )
    )
    defaults = load_config({"data": {"path": "-"}}).changed({"name": None})
    assert listed == {key: "required" if key == "data.path" else flow(defaults.get(key)) for key in setting_keys()}


def example(name, *overrides):
    return dlx.train(ROOT / "configs" / f"{name}.yaml", overrides)


def test_every_example_is_valid():
    assert all(load_config(path).name == path.stem for path in (ROOT / "configs").glob("*.yaml"))


def test_underfitting(no_plots):
    assert (
        example("underfitting").verdict == "high_bias"
        and example("underfitting", "model.layers=[64,64]").dev.error < 0.08
    )


def test_overfitting_and_its_remedies(no_plots):
    overfitted = example("overfitting")
    remedies = {name: example(name) for name in ("l2", "l1", "dropout", "early_stopping")}
    assert overfitted.verdict == "high_variance" and overfitted.train.error < 0.1
    assert [remedy.verdict for remedy in remedies.values()] == ["good_fit"] * 4
    assert all(remedy.dev.error < overfitted.dev.error - 0.02 for remedy in remedies.values())
    assert read_json(remedies["l1"].run / "inspection.json")["zero_weights"][1] > 0.8


def test_the_three_initialisations(no_plots):
    zeros, large, he = (example(f"init_{name}") for name in ("zeros", "large", "he"))
    assert zeros.verdict == "not_learning" and zeros.dev.error > large.dev.error > he.dev.error + 0.03
    assert he.verdict == "good_fit" and "model.initializer=normal" in large.diagnosis.findings[0]


def test_deep_networks_name_their_ailment_and_its_cure(no_plots):
    assert re.match("Vanishing gradients.*initializer=he", example("vanishing").diagnosis.findings[0])
    with pytest.raises(dlx.DivergedError, match=r"exploding gradients.*initializer=he"):
        example("exploding")
    cured = example("exploding", "model.init_gain=1")
    assert cured.dev.error < 0.1 and not any("gradients" in finding for finding in cured.diagnosis.findings)


def test_compare_shows_both_boundaries():
    runs = example("overfitting"), example("l2")
    width, height = Image.open(dlx.compare(*runs).plot).size
    assert width > height and width > 1.5 * Image.open(runs[0].run / "plots/decision_boundary.png").width
