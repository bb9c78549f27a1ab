import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from html import escape, unescape
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dlx

LABELS = ["<script>document.title='run'</script>", "a/b", "=1+1", "[bold]", "$x^$", "_under", "W" * 80]
# Headless windows have a least width, so a frame stands in for the phone.
PHONE = """<iframe style="width: 360px" srcdoc="{}" onload="const page = this.contentDocument;
document.body.textContent = [page.documentElement.scrollWidth, page.scripts.length, page.images.length,
[...page.images].filter(image => image.naturalWidth).length].join(' ')"></iframe>"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng = np.random.default_rng(0)
    y = rng.integers(len(LABELS), size=1500)
    frame = pd.DataFrame({"$a^$": y + rng.normal(0, 0.4, 1500), "<b>": rng.random(1500), "y": np.array(LABELS)[y]})
    settings = ["model.layers=[8]", "training.epochs=5", "regularizer.l1=1", "split.ratios=2:7:1"]
    result = dlx.train(
        {"data": {"path": frame, "target": "y"}}, settings, out=tmp_path_factory.mktemp("report") / "run"
    )
    dlx.diagnose(result, jobs=1)
    dlx.curve(result, repeats=2, jobs=1)
    dlx.evaluate(result)
    return result.run


def test_the_page_is_one_offline_file_with_the_verdict_first(run):
    page = (run / "report.html").read_text(encoding="utf-8")
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert unescape(page).index(dlx.diagnose(run, quick=True).sentence) < page.index("Next step") < page.index("<img")
    plots = {path.stem for path in (run / "plots").iterdir()}
    assert plots == {
        "ladder",
        "remedies",
        "learning_curves",
        "curve",
        "bullseye",
        "layer_health",
        "confusion",
        "calibration",
        "decision_boundary",
    }
    assert page.count("<figcaption>") == len(plots) and "Looks at the test set: 1" in page and "L1 kept" in page
    assert all(np.asarray(Image.open(path)).std() > 5 for path in (run / "plots").iterdir())


def test_users_text_stays_text(run):
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and all(label in unescape(page) for label in LABELS)


def test_the_page_fits_a_phone_in_chromium(run):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    Path("phone.html").write_text(
        PHONE.format(escape((run / "report.html").read_text(encoding="utf-8"))), encoding="utf-8"
    )
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [
        f"user-data-dir={Path('profile').resolve()}",
        *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    shown = subprocess.run(
        [browser, *(f"--{flag}" for flag in flags), Path("phone.html").resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=90,
    )
    width, scripts, images, decoded = map(int, re.search(r"<body>([\d ]+)", shown.stdout)[1].split())
    assert width <= 360 and scripts == 0 and images == decoded == 9


def test_a_hundred_classes_a_regression_and_a_sweep_are_drawn():
    x = np.random.default_rng(0).random((1000, 2))
    assert (
        dlx.train(None, ["training.epochs=2"], data=(x, np.arange(1000) % 100)).run / "plots/confusion.png"
    ).exists()
    assert (dlx.train(None, ["training.epochs=2"], data=(x, x[:, 0])).run / "plots/residuals.png").exists()
    swept = dlx.sweep(
        "builtin:penguins", ["regularizer.l2=log:0.01..100", "model.activation=relu,tanh"], samples=10, jobs=1
    )
    assert (
        len(list((swept.run / "plots").iterdir())) == 2 and "regularizer.l2=" in (swept.run / "report.html").read_text()
    )


def test_thousands_of_classes_give_small_files():
    y = np.arange(6000) % 1000
    x = np.random.default_rng(0).random((6000, 3))
    run = dlx.train(None, ["training.epochs=1", "model.layers=[4]"], data=(x, y)).run
    result, wrong = dlx.evaluate(run, (x, y)), dlx.load(run).predict(x) != y
    assert result.confusion is None and len(result.recall) == 1000 and len(result.commonest_confusions) == 100
    first = result.commonest_confusions[0]
    assert first.label != first.prediction and first.rows <= wrong[y == int(first.label)].sum()
    assert (run / "evaluation.json").stat().st_size < 100_000 and (run / "plots/confusion.png").exists()


def test_calls_from_threads_never_change_matplotlibs_settings():
    def settings():
        return dict(dict.items(matplotlib.rcParams))  # reading the backend by its key would choose one

    with matplotlib.rc_context({"font.size": 7}), ThreadPoolExecutor(3) as threads:
        before = settings()
        calls = [threads.submit(dlx.train, "builtin:penguins", ["training.epochs=1"]) for _ in range(3)]
        while wait(calls, timeout=0.01).not_done:
            assert settings() == before
        assert all(call.result() for call in calls) and settings() == before


def test_warnings_in_the_report_name_files_but_not_their_folders(tmp_path):
    rows = [f"{row},{row % 7},{2 * row}" for row in range(1, 101)]
    (folder := tmp_path / "private").mkdir()
    (folder / "sales.csv").write_text("\n".join(["a,b,y", *rows, "5050,297,10100"]))
    run = dlx.train({"data": {"path": str(folder / "sales.csv"), "target": "y"}}, ["training.epochs=1"])
    page = (run.run / "report.html").read_text()
    assert "Left out sales.csv" in page and "private" not in page
