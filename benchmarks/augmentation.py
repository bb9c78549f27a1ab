"""Augmentation: its speed beside Pillow, and what it gains on moved test images."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import dlx
from dlx.config.sections import Augment
from dlx.data.readers.arrays import read_arrays
from dlx.training.augment import Augmenter

from .common import FASHION, interleaved

BATCH, BATCHES = 128, 20


def speed(side: int, channels: int) -> None:
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(BATCH, side, side, channels), dtype=np.uint8)
    augmenter = Augmenter(Augment(flip="horizontal", shift=0.1, rotate=15, zoom=0.1))

    def with_pillow() -> np.ndarray:
        affines = augmenter.draw_affines(BATCH, side, side, rng)
        affines[:, :, 2] += side / 2 * (1 - affines[:, :, :2].sum(axis=2))
        pairs = zip(pixels[..., 0] if channels == 1 else pixels, affines.reshape(-1, 6).tolist(), strict=True)
        moved = (
            Image.fromarray(p).transform((side, side), Image.Transform.AFFINE, a, Image.Resampling.BILINEAR)
            for p, a in pairs
        )
        return np.stack([np.asarray(image) for image in moved])

    contenders = {"dlx": lambda: augmenter.move(pixels, rng), "Pillow": with_pillow}
    times = interleaved(
        {name: lambda work=work: [work().size for _ in range(BATCHES)] for name, work in contenders.items()}
    )
    own, peer = (1e6 * time / (BATCH * BATCHES) for time in times.values())
    print(f"{side}×{side}×{channels}: dlx {own:.1f} µs an image, Pillow {peer:.1f} ({peer / own:.1f}×)")


def gain() -> None:
    """2,000 upright training images. Dev and test are shifted and rotated by SciPy."""
    from scipy import ndimage

    _, x, y = read_arrays(FASHION / "train-images-idx3-ubyte.gz")
    rng = np.random.default_rng(0)
    turned = (ndimage.rotate(image[..., 0], rng.uniform(-15, 15), reshape=False, order=1) for image in x[2000:6000])
    moved = np.stack([ndimage.shift(image, rng.uniform(-3, 3, 2), order=1) for image in turned])
    data = {
        "path": (x[:2000], y[:2000]),
        "dev_path": (moved[:1000], y[2000:3000]),
        "test_path": (moved[1000:], y[3000:6000]),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for augment in ({}, {"shift": 0.1, "rotate": 15}):
            config = {"data": data, "model": {"layers": [256, 128]}, "regularizer": {"augment": augment}}
            trained = dlx.train(config, out=Path(scratch) / "run", force=True)
            print(f"augment {augment}: test error {dlx.evaluate(trained).error:.1%}")


if __name__ == "__main__":
    speed(28, 1)
    speed(64, 3)
    gain()
