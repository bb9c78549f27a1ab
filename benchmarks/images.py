"""Whole commands on real images: python -m benchmarks.images [fashion | cifar | photographs | memory] ..."""

import os
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

import dlx

from .common import DATA, DLX, ROOT, print_table, run, run_with_peak

Rows = Iterator[tuple[str, str, str, str]]


def trained(name: str, config: object, *settings: str, on: str | None = None) -> tuple[str, str, str, str]:
    elapsed, peak = run_with_peak([*DLX, "train", config, *settings, "--out", "run", "--force"], Path())
    return name, f"{elapsed:.1f}", f"{peak:.0f}", f"{1 - dlx.evaluate('run', on).error:.1%}"


def unpacked(name: str) -> str:
    with tarfile.open(DATA / f"{name}.tar.gz") as archive:
        archive.extractall(name, filter="data")
    return name


def fashion() -> Rows:
    yield trained("Fashion-MNIST, fashion_mnist_conv.yaml", ROOT / "configs/fashion_mnist_conv.yaml")


def cifar() -> Rows:
    run([*DLX, "init", unpacked("cifar10_sample"), "-o", "cifar.yaml"], Path())
    yield trained("CIFAR-10 sample, from init", "cifar.yaml")


def photographs() -> Rows:
    """The weights are downloaded first if need be, and the features are cached nowhere else."""
    from dlx.pretrained.weights import locate

    locate("dinov2-small", "image", download=True)
    os.environ["DLX_CACHE_DIR"] = str(Path("cache").resolve())
    run([*DLX, "init", unpacked("ants_bees"), "-o", "ants.yaml"], Path())
    val = str(next(Path("ants_bees").rglob("val")))
    yield trained("Ants and bees, from init", "ants.yaml", on=val)
    yield trained("The same, a second time", "ants.yaml", on=val)


def memory() -> Rows:
    rng = np.random.default_rng(0)
    np.savez("noise.npz", X=rng.integers(0, 256, (50_000, 32, 32, 3), np.uint8), y=rng.integers(10, size=50_000))
    run([*DLX, "init", "noise.npz"], Path())
    yield trained("50,000 images of noise, 32×32, one epoch", "noise.yaml", "training.epochs=1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        parts = sys.argv[1:] or ("fashion", "cifar", "photographs", "memory")
        print_table(("job", "train (s)", "peak MB", "accuracy"), (row for part in parts for row in globals()[part]()))
