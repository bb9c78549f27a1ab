import errno
import shutil
from pathlib import Path

import pytest

import dlx
from dlx.store import directory
from dlx.store.run import Run

pytestmark = pytest.mark.usefixtures("no_plots")


def train(out, **options):
    return dlx.train("builtin:penguins", ["training.epochs=2", "model.layers=[4]"], out=out, **options)


@pytest.mark.parametrize("name", ["model.npz", "history.csv", "config.yaml", "run.json", "plots/mine.png"])
def test_force_spares_a_folder_that_is_not_a_run(name):
    (path := Path("mine", name)).parent.mkdir(parents=True)
    path.write_text('{"format": 1}')
    with pytest.raises(dlx.InputError, match=f"not a run.*{Path(name).parts[0]}"):
        train("mine", force=True)
    assert path.read_text() == '{"format": 1}' and len(list(Path("mine").iterdir())) == 1


def test_force_uses_a_folder_of_other_files_and_replaces_a_damaged_run():
    Path("mine").mkdir()
    for name in ("notes.txt", ".notes.tmp"):
        Path("mine", name).touch()
    (train("mine", force=True).run / "run.json").write_text("{")
    train("mine", force=True)
    assert Path("mine/notes.txt").exists() and Path("mine/.notes.tmp").exists()


def test_a_replacement_that_was_cut_short_can_be_repeated(monkeypatch):
    def move_one(*paths, move=shutil.move):
        move(*paths)
        raise KeyboardInterrupt

    train("run")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(directory.shutil, "move", move_one)
        train("run", force=True)
    assert train("run", force=True).epochs == 2


@pytest.mark.parametrize("verb", [dlx.diagnose, dlx.curve])
@pytest.mark.parametrize("tuned", [False, True])
def test_a_run_in_use_is_not_replaced(verb, tuned):
    refusals = []

    class Intruder(dlx.Progress):
        def start(self, label, total):
            if not refusals:
                with pytest.raises(dlx.InputError, match="in use") as refusal:
                    train("out", force=True)
                refusals.append(refusal)
                dlx.evaluate("out")  # other uses may go on beside it

    if tuned:
        dlx.tune("builtin:penguins", ["training.epochs=2"], budget=0.01, out="out", jobs=1)
    else:
        train("out")
    verb("out", jobs=1, progress=Intruder())
    assert refusals and train("out", force=True)


def test_a_finished_run_stays_until_its_replacement_is_safe(no_plots, monkeypatch):
    settings = {"training.epochs": 2}
    dlx.train("builtin:moons", settings, out="run")
    before = {path.name: path.read_bytes() for path in Path("run").glob("[!.]*") if path.is_file()}

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Run, "write_model", full_disk)
        dlx.train("builtin:moons", settings | {"seed": 1}, out="run", force=True)
    assert before == {path.name: path.read_bytes() for path in Path("run").glob("[!.]*") if path.is_file()}
    dlx.train("builtin:moons", settings | {"seed": 1}, out="run", force=True)
    assert Path("run/model.npz").read_bytes() != before["model.npz"] and not Path("run/.replaced").exists()


def test_a_look_at_the_test_set_outlives_its_run(no_plots):
    for looks in (1, 2, 3):
        run = dlx.train("builtin:moons", {"training.epochs": 1, "seed": looks}, out="run", force=True)
        assert dlx.evaluate(run).looks == looks
    assert dlx.evaluate(dlx.train("builtin:spirals", {"training.epochs": 1}, out="run", force=True)).looks == 1
