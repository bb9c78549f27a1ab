"""Whether mirroring or cropping the images would hide their classes.

A quick model is fitted to some training images with the change and without it, and each image is predicted from all
the others. The change does harm if it turns clearly more right answers wrong than wrong ones right.
"""

import math
from statistics import NormalDist

import numpy as np

from ..cores import one_blas_thread
from .descriptors import Descriptors

_PENALTY = 0.1
_LEAST_HARM = 0.02  # share of the images that are judged
_NEARLY_BEST = 0.03  # in the share that a view gets right
_FALSE_ALARMS = 0.01


@one_blas_thread()
def mirroring_does_harm(pixels: np.ndarray, labels: np.ndarray) -> bool:
    """True of arrows, or of b and d. That a mirror image merely looks unusual is no harm."""
    descriptors, kernels = Descriptors(pixels), []
    for plain, mirrored in zip(descriptors.of(pixels), descriptors.of(pixels[:, :, ::-1]), strict=True):
        kernel = _Kernel(plain, mirrored)
        alike, across = kernel(plain, plain), kernel(plain, mirrored)
        either_way_round = (alike + across + across.T + kernel(mirrored, mirrored)) / 4
        kernels.append((alike, either_way_round))
    return _is_worse(kernels, labels)


@one_blas_thread()
def cropping_does_harm(whole: np.ndarray, cropped: np.ndarray, labels: np.ndarray) -> bool:
    """True where the subjects lie at the ends."""
    descriptors = Descriptors(whole)
    views = zip(descriptors.of(whole), descriptors.of(cropped), strict=True)
    return _is_worse([(_Kernel(old)(old, old), _Kernel(new)(new, new)) for old, new in views], labels)


class _Kernel:
    """How alike two descriptions are: a Gaussian of their distance, on the scale of these examples."""

    def __init__(self, *examples: np.ndarray) -> None:
        together = np.concatenate(examples)
        self._centre, self._spread = together.mean(axis=0), 2 * together.var(axis=0).sum() or 1.0

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = left - self._centre, right - self._centre
        squared_distances = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * left @ right.T
        return np.exp(-squared_distances / self._spread)


def _is_worse(kernels: list[tuple[np.ndarray, np.ndarray]], labels: np.ndarray) -> bool:
    """Each pair is one view's kernel before the change and after it."""
    classes, y = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return False
    scores = np.array([[_left_out_scores(kernel, np.eye(len(classes))[y]) for kernel in pair] for pair in kernels])
    contests = _contests(scores[:, 1], y)
    least_z = -NormalDist().inv_cdf(_FALSE_ALARMS / (len(kernels) * len(contests)))
    for rivals in map(np.array, contests):
        rows = np.isin(y, rivals)
        right = rivals[scores[:, :, rows][..., rivals].argmax(axis=3)] == y[rows]  # (views, before and after, rows)
        accuracy = right[:, 0].mean(axis=1)
        # What a poor view loses says little, since a network would not depend on it.
        for before, after in right[accuracy >= accuracy.max() - _NEARLY_BEST]:
            lost, changed = before.sum() - after.sum(), (before != after).sum()
            if lost > max(_LEAST_HARM * rows.sum(), least_z * math.sqrt(changed)):  # McNemar's test
                return True
    return False


def _contests(scores: np.ndarray, y: np.ndarray) -> set[tuple[int, ...]]:
    """All classes at once, and each against its nearest, since two among many may be all that suffer.

    `scores` is (views, images, classes).
    """
    classes = range(scores.shape[2])
    contests = {tuple(classes)}
    for label in classes:
        nearness = scores[:, y == label].mean(axis=1)
        nearness[:, label] = -np.inf
        contests |= {tuple(sorted((label, rival))) for rival in nearness.argmax(axis=1).tolist()}
    return contests


def _left_out_scores(kernel: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(images, classes): what kernel ridge regression on all the other images gives for each, in closed form."""
    inverse = np.linalg.inv(kernel.astype(np.float64) + _PENALTY * np.eye(len(kernel)))
    return targets - inverse @ targets / np.diag(inverse)[:, None]
