"""The features of many images or texts: each computed once, on every core, and cached as they come."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from ..cores import limit_blas_in_helper, one_blas_thread, usable_threads
from ..progress import SILENT, Progress
from .cache import FeatureCache, cache_folder
from .image_encoder import check_side
from .resizing import Resizing
from .text_encoder import MOST_TOKENS
from .weights import Weights

_VERSION = 1  # raise it when the same weights and item come to give other features
_IMAGES_A_BATCH, _TEXTS_A_BATCH = 4, 32  # each is under a second's work, which is what Ctrl-C waits for


@dataclass(frozen=True)
class _Items:
    noun: str
    keys: Sequence[bytes]  # a hash of each item's content
    inputs: Callable[[Sequence[int]], Any]  # what the encoder takes, for the items at these indices
    preprocessing: str  # what decides the features, besides the content and the weights
    batch_size: int


def text_features(
    weights: Weights, texts: Sequence[str], progress: Progress = SILENT, cached: bool = True
) -> np.ndarray:
    """(texts, width) float32."""

    def inputs(indices: Sequence[int]) -> list[str]:
        return [texts[index] for index in indices]

    keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
    return _features(weights, _Items("texts", keys, inputs, f"{MOST_TOKENS}tokens", _TEXTS_A_BATCH), progress, cached)


def image_features(
    weights: Weights,
    keys: Sequence[bytes],
    load: Callable[[int], Image.Image],
    resizing: Resizing,
    progress: Progress = SILENT,
    cached: bool = True,
) -> np.ndarray:
    """(keys, width) float32. `keys[i]` is a hash of the upright image that `load(i)` gives.

    `load` is called from several threads, and only for the images whose features are not cached.
    """

    def inputs(indices: Sequence[int]) -> list[np.ndarray]:
        return [resizing.pixels(load(index)) for index in indices]

    check_side(resizing.side, weights.patch)
    return _features(weights, _Items("images", keys, inputs, resizing.name, _IMAGES_A_BATCH), progress, cached)


def _features(weights: Weights, items: _Items, progress: Progress, cached: bool) -> np.ndarray:
    first_index: dict[bytes, int] = {}
    originals = np.array([first_index.setdefault(key, index) for index, key in enumerate(items.keys)], np.intp)
    features = np.empty((len(originals), weights.width), np.float32)

    path = cache_folder() / f"{weights.digest}-{items.preprocessing}-v{_VERSION}.sqlite" if cached else None
    with closing(FeatureCache(path)) as cache:
        missing = dict(first_index)
        for key, vector in cache.read(list(first_index)):
            if key in missing:
                features[missing.pop(key)] = vector
        if missing:
            _compute(weights, items, list(missing.values()), features, cache, progress)

    for index in np.flatnonzero(originals != np.arange(len(originals))):
        features[index] = features[originals[index]]
    return features


def _compute(
    weights: Weights, items: _Items, indices: list[int], features: np.ndarray, cache: FeatureCache, progress: Progress
) -> None:
    """Fills these rows of `features`. The batches do not depend on the number of threads, so nor do the results."""
    progress.start(f"Encoding {len(indices):,} {items.noun}", len(indices))
    encoder = weights.encoder
    batches = [indices[start : start + items.batch_size] for start in range(0, len(indices), items.batch_size)]

    def encode(batch: list[int]) -> list[int]:
        features[batch] = encoder.features(items.inputs(batch))
        return batch

    with one_blas_thread(), ThreadPoolExecutor(usable_threads(), initializer=limit_blas_in_helper) as pool:
        try:
            done = 0
            for batch in pool.map(encode, batches):
                cache.write([items.keys[index] for index in batch], features[batch])
                done += len(batch)
                progress.update(done)
        finally:
            pool.shutdown(cancel_futures=True)  # or an error or Ctrl-C would wait for every batch
