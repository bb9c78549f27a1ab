"""A convolutional training step beside channels-last PyTorch: python -m benchmarks.convolution [THREADS]"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from dlx.config.loading import load_config
from dlx.cores import one_blas_thread
from dlx.data.columns import Inputs
from dlx.data.dataset import Dataset
from dlx.data.splitting.splits import Split
from dlx.engine.cohort import Cohort
from dlx.tasks.classification import Classification
from dlx.training.feeds import Feeds
from dlx.training.fit import untrained_fit

from .common import interleaved, print_table

NETWORKS = [
    ((28, 28, 1), [[16], [32, 32]]),
    ((28, 28, 1), [[24], [48, 48]]),
    ((32, 32, 3), [[32], [64, 64], [128, 128]]),
]
BATCH, STEPS, CLASSES, KEEP_PROB = 128, 10, 10, 0.8


def dlx_epoch(pixels: np.ndarray, y: np.ndarray, stages: list[list[int]], threads: int) -> Callable[[], None]:
    settings = {
        "data": {"path": "noise"},
        "model": {"conv": stages, "layers": [], "batch_norm": True},
        "regularizer": {"keep_prob": KEEP_PROB, "weight_decay": 0.01},
        "training": {"batch_size": BATCH},
    }
    target, rows = Classification("y", tuple(map(str, range(CLASSES)))), np.arange(len(y))
    dataset = Dataset(Inputs((), pixels.shape[1:]), target, pixels, y, len(y), np.zeros(0))
    split = Split(rows, rows[:0], rows[:BATCH], rows[:0], rows)
    built = untrained_fit(load_config(settings), split, Feeds(dataset, threads=threads))
    cohort = Cohort(built.networks.learners, built.networks.feeds[0].device)

    @one_blas_thread()
    def epoch() -> None:
        while not cohort.train_chunk():
            pass

    return epoch


def torch_epoch(pixels: np.ndarray, y: np.ndarray, stages: list[list[int]]) -> Callable[[], None]:
    layers: list[nn.Module] = []
    side, _, channels = pixels.shape[1:]
    for stage in stages:
        for number, channels_out in enumerate(stage):
            layers.append(nn.Conv2d(channels, channels_out, 3, padding=1, bias=False))
            layers += [nn.MaxPool2d(2)] if number == 0 else []
            layers += [nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True)]
            channels = channels_out
        side //= 2
    layers += [nn.Flatten(), nn.Dropout(1 - KEEP_PROB), nn.Linear(side * side * channels, CLASSES)]
    network = nn.Sequential(*layers).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    images = torch.tensor(pixels / 128 - 1, dtype=torch.float32).permute(0, 3, 1, 2)  # the channels stay last in memory

    def epoch() -> None:
        for x, labels in zip(images.split(BATCH), torch.tensor(y).split(BATCH), strict=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x), labels).backward()
            optimizer.step()

    return epoch


def main(threads: int = 2) -> None:
    torch.set_num_threads(threads)
    rng, rows = np.random.default_rng(0), []
    for image, stages in NETWORKS:
        pixels, y = rng.integers(0, 256, (STEPS * BATCH, *image), np.uint8), rng.integers(0, CLASSES, STEPS * BATCH)
        times = interleaved({"dlx": dlx_epoch(pixels, y, stages, threads), "torch": torch_epoch(pixels, y, stages)})
        steps = [f"{1000 * own / STEPS:.1f}" for own in times.values()]
        rows.append(["×".join(map(str, image)), stages, *steps, f"{times['torch'] / times['dlx']:.2f}×"])
    print_table(["Images", "Stages", "dlx, ms a step", "PyTorch", "dlx's speed"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
