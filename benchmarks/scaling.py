"""Each command and its API call on small, usual and large inputs, and training on awkward ones."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import dlx

from . import synthetic
from .common import DLX, print_table, run, run_with_peak, seconds

SIZES = (1_000, 20_000, 200_000)
SHORT = ["training.epochs=5"]


def write_config(name: str, path: Path) -> str:
    Path(name).write_text(
        json.dumps({"data": {"path": str(path), "target": None if path.is_dir() else "y"}, "training": {"epochs": 5}})
    )
    return name


def verbs(rows: int) -> dict[str, str]:
    """Seconds as a command, and as a call in a process that has imported dlx already."""
    data = synthetic.table(rows, 20, classes=3, levels=10)
    config, grid = write_config("c.yaml", data), ["regularizer.l2=0,1,10", "regularizer.keep_prob=1,0.8"]
    calls = {
        "init": (["init", data, "--target", "y", "--force"], lambda: dlx.init(data, "y", force=True)),
        "train": (["train", config, "--out", "a", "--force"], lambda: dlx.train(config, out="b", force=True)),
        "gradcheck": (["gradcheck", config], lambda: dlx.gradcheck(config)),
        "evaluate": (["evaluate", "a"], lambda: dlx.evaluate("b")),
        "predict": (
            ["predict", "a", data, "-o", "p.csv", "--force"],
            lambda: dlx.predict("b", data, "p.csv", force=True),
        ),
        "compare": (["compare", "a", "b"], lambda: dlx.compare("a", "b")),
        "export": (
            ["export", "a", "--format", "onnx", "-o", "m", "--force"],
            lambda: dlx.export("b", "onnx", "m", force=True),
        ),
        "curve": (["curve", "a"], lambda: dlx.curve("b")),
        "sweep": (["sweep", config, *grid], lambda: dlx.sweep(config, grid)),
    }
    return {
        name: f"{run([*DLX, *words], Path.cwd()):.2f} / {seconds(call):.2f}" for name, (words, call) in calls.items()
    }


def awkward() -> list[list[str]]:
    usual = synthetic.table(20_000, 20)
    cases = {
        "usual: 20,000 × 20": (usual, []),
        "500 columns × 2,000 rows": (synthetic.table(2_000, 500), []),
        "5,000 columns × 2,000 rows": (synthetic.table(2_000, 5_000), []),
        "100 classes": (synthetic.table(20_000, 20, classes=100), []),
        "1,000 classes": (synthetic.table(20_000, 20, classes=1_000), []),
        "5 columns of 10,000 levels": (synthetic.table(20_000, 20, levels=10_000), []),
        "50 layers": (usual, [f"model.layers={[64] * 50}"]),
        "batch size 1": (usual, ["training.batch_size=1"]),
        "tanh": (usual, ["model.activation=tanh"]),
        "GELU": (usual, ["model.activation=gelu"]),
        "L1": (usual, ["regularizer.l1=1"]),
        "30,000 full-batch epochs, 500 rows": (
            synthetic.table(500, 3),
            [
                "training.epochs=30000",
                "training.batch_size=full",
                "early_stopping.patience=null",
                "model.layers=[20,3]",
            ],
        ),
        "1,000 JPEGs": (synthetic.image_folder(1_000), ["data.image_size=[32,32]"]),
        "10,000 JPEGs": (synthetic.image_folder(10_000), ["data.image_size=[32,32]"]),
    }
    rows = []
    for name, (path, settings) in cases.items():
        elapsed, peak = run_with_peak(
            [*DLX, "train", write_config("c.yaml", path), *settings, "--out", "a", "--force"], Path.cwd()
        )
        training = json.loads(Path("a/metrics.json").read_text())["seconds"]
        rows.append([name, f"{elapsed:.2f}", f"{training:.2f}", f"{peak:.0f}"])
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        print_table(("train, 5 epochs", "command (s)", "of which training", "peak MB"), awkward())
        if "awkward" not in sys.argv:
            verbs(SIZES[0])
            results = [verbs(rows) for rows in SIZES]
            rows = [[name, *(result[name] for result in results)] for name in results[0]]
            print_table(("command / API (s)", *(f"{size:,} rows" for size in SIZES)), rows)


if __name__ == "__main__":
    main()
