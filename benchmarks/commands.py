"""Whole commands, beside their peers where there are any: python -m benchmarks.commands [NAME ...]"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from . import synthetic
from .common import DATA, DLX, ROOT, run, run_with_peak
from .peer_commands import EPOCHS, GRID

PEER = [sys.executable, ROOT / "benchmarks" / "peer_commands.py"]
LETTER = DATA / "letter.csv.gz"
FASHION_CONFIG = ROOT / "configs" / "fashion_mnist.yaml"
FIXED = [f"training.epochs={EPOCHS}", "early_stopping.patience=null"]


def compare(folder: Path, label: str, rounds: int = 3, **commands: list) -> None:
    times = [[run(command, folder) for command in commands.values()] for _ in range(rounds)]
    own, *others = map(statistics.median, zip(*times, strict=True))
    peers = "".join(
        f"; {name} {time:.2f} s ({time / own:.1f}×)" for name, time in zip(list(commands)[1:], others, strict=True)
    )
    print(f"{label}: {own:.2f} s{peers}", flush=True)


def config(folder: Path, path: Path, target: str) -> Path:
    (folder / "c.yaml").write_text(json.dumps({"data": {"path": str(path), "target": target}}))
    return folder / "c.yaml"


def basics(folder: Path) -> None:
    compare(folder, "--help", 5, dlx=[*DLX, "--help"])
    for name in ("builtin:spirals", "builtin:digits"):
        compare(folder, f"train {name}", dlx=[*DLX, "train", name])
        compare(folder, "diagnose of that run", 1, dlx=[*DLX, "diagnose"])
    adult = config(folder, DATA / "adult.csv.gz", "income")
    compare(folder, "train adult, 2×256, 20 epochs", dlx=[*DLX, "train", adult, "model.layers=[256,256]", *FIXED])
    redraw = (
        "import pathlib, time, dlx.api.train, dlx.report, dlx.store.run; t = time.perf_counter(); "
        "dlx.report.refresh(dlx.store.run.Run(pathlib.Path('runs/c-001')), 'training', 'diagnosis'); "
        "print(time.perf_counter() - t)"
    )
    run([sys.executable, "-c", redraw], folder)
    print(f"its plots and report, imports included: {float((folder / 'command.log').read_text()):.2f} s")


def fashion(folder: Path) -> None:
    quick = ROOT / "configs" / "fashion_mnist_quick.yaml"
    compare(folder, "gradcheck 784-256-128-10", dlx=[*DLX, "gradcheck", quick])
    for path in (quick, FASHION_CONFIG):
        for seed in range(3):
            elapsed = run([*DLX, "train", path, f"seed={seed}", "--out", "run", "--force"], folder)
            run([*DLX, "evaluate", "run"], folder)
            dev, test = (
                json.loads((folder / "run" / name).read_text()) for name in ("metrics.json", "evaluation.json")
            )
            scores = f"dev {1 - dev['dev']['error']:.2%}, test {test['accuracy']:.2%}"
            print(f"{path.name}, seed {seed}: {elapsed:.1f} s, {scores}", flush=True)


def reading(folder: Path) -> None:
    ready = (
        "import sys, time; t = time.perf_counter(); from dlx.config.loading import load_config; "
        "from dlx.experiment.experiment import prepare; from dlx.training.members import Builder; "
        "e = prepare(load_config(sys.argv[1])); Builder(e.dataset).build(e.config, e.split)"
    )
    compare(
        folder,
        "ten million cells, ready to train",
        dlx=[sys.executable, "-c", ready, config(folder, synthetic.table(200_000, 50), "y")],
    )
    for settings in ([], ["data.bins=16", "data.normalize=robust"]):
        # The first of these compiles the kernels, and the second shows what start-up takes.
        _, (_, start_up), (elapsed, peak) = (
            run_with_peak(
                [*DLX, "train", config(folder, synthetic.table(rows, 50), "y"), "training.epochs=1", *settings], folder
            )
            for rows in (1_000, 1_000, 1_000_000)
        )
        matrices = (peak - start_up) / (2e8 / 2**20)
        print(f"a million rows by 50 {settings}: {elapsed:.1f} s, {matrices:.2f}× the float32 matrix above start-up")


def million(folder: Path) -> None:
    """init's own recipe, and its diagnosis."""
    data = synthetic.table(1_000_000, 50)
    small = [*DLX, "train", config(folder, synthetic.table(1_000, 50), "y"), "training.epochs=1"]
    _, start_up = run_with_peak(small, folder)
    initialising = run([*DLX, "init", data, "--target", "y", "-o", "million.yaml", "--force"], folder)
    training, peak = run_with_peak([*DLX, "train", "million.yaml", "--out", "million", "--force"], folder)
    matrices = (peak - start_up) / (2e8 / 2**20)
    print(f"init {initialising:.0f} s; train {training:.0f} s, {matrices:.2f}× the float32 matrix above start-up")
    diagnosing = run([*DLX, "diagnose", "million"], folder)
    found = json.loads((folder / "million/diagnosis.json").read_text())
    print(f"diagnose {diagnosing:.0f} s, {len(found['untried'])} remedies untried: {found['sentence']}")


def predict(folder: Path) -> None:
    for columns in (10, 50):
        rows = synthetic.table(1_000_000, columns)
        run(
            [
                *DLX,
                "train",
                config(folder, synthetic.table(20_000, columns), "y"),
                "training.epochs=2",
                "--out",
                "run",
                "--force",
            ],
            folder,
        )
        run([*PEER, "fit", rows, "model.joblib"], folder)
        own = [*DLX, "predict", "run", rows, "-o", "own.csv", "--force"]
        peer = [*PEER, "predict", "model.joblib", rows, "peer.csv"]
        compare(folder, f"predict a million rows by {columns}", dlx=own, sklearn=peer)


def curve(folder: Path) -> None:
    own = [*DLX, "curve", config(folder, LETTER, "lettr"), *FIXED, "training.batch_size=32", "--repeats", 5]
    compare(
        folder, "curve on letter", dlx=[*own, "--sizes", "0.1,0.325,0.55,0.775,1"], sklearn=[*PEER, "curve", LETTER]
    )


def sweep(folder: Path) -> None:
    keys = ("regularizer.l2", "regularizer.keep_prob", "training.learning_rate")
    space = [f"{key}={','.join(map(str, values))}" for key, values in zip(keys, GRID.values(), strict=True)]
    for batch in (32, 128):
        own = [*DLX, "sweep", config(folder, LETTER, "lettr"), *space, *FIXED, f"training.batch_size={batch}"]
        peers = {"sklearn": [*PEER, "grid", LETTER, batch], "jax": [*PEER, "grid_with_jax", LETTER, batch]}
        compare(folder, f"48 trials at batch {batch}", 1, dlx=[*own, "--no-early-drop"], dropping=own, **peers)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("basics", "fashion", "reading", "million", "predict", "curve", "sweep"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
