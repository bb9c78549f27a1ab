"""Which run a verb takes, and runs that have moved, are read-only or share a test set."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import dlx
from dlx.cli.app import app
from dlx.store.run import Run
from tests.helpers import customers, read_json

pytestmark = pytest.mark.usefixtures("no_plots")
CONFIG = {"data": {"path": "t.csv", "target": "churned"}, "training": {"epochs": 2}, "model": {"layers": [4]}}


@pytest.fixture(autouse=True)
def tables(own_folder):
    for seed, name in enumerate(["t.csv", "dev.csv", "test.csv"]):
        customers(150, seed).to_csv(name, index=False)


def printed(command, status=0):
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == status, result.output
    return result.stdout


def move_deeper(run):
    Path("archive/old").mkdir(parents=True)
    return Path(shutil.move(run, "archive/old/moved"))


@pytest.mark.parametrize("status", ["diverged", "interrupted", "running", "unreadable"])
def test_a_bare_verb_names_its_run_and_the_newer_one_that_it_passed_over(status):
    older, good, newer = (dlx.train(CONFIG).run for _ in range(3))
    for run in (older, newer):
        (run / "run.json").write_text(json.dumps(read_json(run / "run.json") | {"status": status}))
    results = [dlx.evaluate(), dlx.export(None, "numpy", "m"), dlx.diagnose(quick=True), dlx.curve(sizes=[20], jobs=1)]
    for result in results:
        assert result.run == good and f"{newer} ({status}" in result.warnings[0]
        assert str(older) not in result.warnings[0]
    assert not dlx.evaluate(good).warnings
    for command in ("evaluate", "export --format numpy -o n", "diagnose --quick", "curve --sizes 20"):
        assert str(good) in printed(command)


def test_a_moved_run_is_told_where_its_data_is():
    run = move_deeper(dlx.train(CONFIG).run)
    config = (run / "config.yaml").read_text()
    for verb in (dlx.diagnose, dlx.curve, dlx.evaluate):
        with pytest.raises(dlx.InputError, match=r"add data\.path=PATH"):
            verb(run)
        with pytest.raises(dlx.DataChangedError):
            verb(run, overrides=["data.path=dev.csv"])
        assert verb(run, overrides={"data.path": Path("t.csv")}).run == run
    with pytest.raises(dlx.DataChangedError):
        dlx.curve(run, overrides=["data.path=dev.csv", "seed=1"])
    assert (run / "config.yaml").read_text() == config and dlx.train(run / "next.yaml")
    for command in ("diagnose", "curve", "evaluate", "resume"):
        printed(f"{command} {run} data.path=t.csv")


def test_every_path_can_move_and_nothing_else_can_change():
    paths = {"data.dev_path": "dev.csv", "data.test_path": "test.csv"}
    paths["model.weights"] = dlx.train(CONFIG, paths).run
    run, paths = move_deeper(dlx.train(CONFIG, paths).run), paths | {"data.path": "t.csv"}
    assert dlx.evaluate(run, None, paths).rows == 150 and dlx.curve(run, overrides=paths, sizes=[20]).run == run
    with pytest.raises(dlx.DataChangedError):
        dlx.diagnose(run, paths | {"data.test_path": "dev.csv"})
    for override, words in [("seed=1", "cannot change"), ("data.dev_path=dev.csv", "without"), ("data.path=", "must")]:
        with pytest.raises(dlx.InputError, match=words):
            dlx.diagnose(paths["model.weights"] if override == "seed=1" else dlx.train(CONFIG), [override])


@pytest.mark.parametrize(
    "begin",
    [
        lambda: dlx.train(CONFIG),
        lambda: dlx.sweep(CONFIG, ["seed=0,1"], jobs=1),
        lambda: dlx.tune(CONFIG, budget=0.01, jobs=1),
    ],
)
def test_a_moved_run_resumes(begin):
    run = move_deeper(begin().run)
    for record in run.glob("**/run.json"):
        Run(record.parent).update(status="interrupted")
    with pytest.raises(dlx.InputError, match=r"add data\.path=PATH"):
        dlx.resume(run)
    assert dlx.resume(run, ["data.path=t.csv"], jobs=1).run == run


def test_a_curve_of_a_run_on_other_data_gets_its_own_directory():
    run = dlx.train(CONFIG).run
    assert dlx.curve(run, overrides=["data.path=dev.csv"], sizes=[20]).run != run


def test_a_read_only_run_scores_other_data_but_not_the_test_set(monkeypatch):
    run = dlx.train(CONFIG).run
    expected = dlx.evaluate(shutil.copytree(run, "copy"), "dev.csv").error

    def refusing(path, flags, *others, opened=os.open, **options):  # modes do not bind root
        if flags & os.O_CREAT and Path(path).resolve().is_relative_to(run.resolve()):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), os.fspath(path))
        return opened(path, flags, *others, **options)

    monkeypatch.setattr(os, "open", refusing)
    result = dlx.evaluate(run, "dev.csv")
    assert result.error == expected and "not stored" in result.warnings[0]
    assert "only once it is recorded" in printed(f"evaluate {run} --json", status=1)
    assert read_json(run / "run.json")["test_looks"] == []


def test_looks_are_counted_across_the_runs_that_share_a_test_set():
    first, second = (dlx.train(CONFIG, [f"seed={seed}"]).run for seed in (1, 2))
    tuned = dlx.tune(CONFIG, budget=0.01, jobs=1).run
    assert [dlx.evaluate(run).looks for run in (first, tuned, second)] == [1, 2, 3]
    shutil.copytree(first, "runs/copy")
    (dlx.train(CONFIG).run / "run.json").write_text("{")
    fourth = dlx.evaluate(first)
    assert fourth.looks == 4 and second.name in fourth.notes[-1] and tuned.name in fourth.notes[-1]
    assert dlx.evaluate(dlx.train(CONFIG, ["split.seed=1"])).looks == 1
    separate = [dlx.train(CONFIG, [f"data.path={name}", "data.test_path=test.csv"]) for name in ("t.csv", "dev.csv")]
    assert [dlx.evaluate(run).looks for run in separate] == [1, 2]
