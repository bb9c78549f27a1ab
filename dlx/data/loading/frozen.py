"""A config's pretrained model, applied to texts and to images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ...config.sections import Data
from ...errors import InputError
from ...pretrained.features import image_features, text_features
from ...pretrained.image_encoder import check_side
from ...pretrained.resizing import Resizing
from ...pretrained.weights import Weights, locate
from ...progress import SILENT, Progress
from ..columns import Inputs, Pretrained
from ..readers import images
from ..readers.arrays import Arrays
from ..readers.decoding import upright
from .schema import Schema


@dataclass(frozen=True)
class Access:
    """What a command may do to get features."""

    download: bool = False
    cached: bool = True  # whether they are kept on disk for next time
    progress: Progress = SILENT


OFFLINE = Access()


@dataclass(frozen=True)
class Frozen:
    weights: Weights
    resizing: Resizing | None  # for images
    access: Access

    @classmethod
    def named_in(cls, settings: Data, access: Access, schema: Schema, digest: str | None = None) -> Frozen | None:
        """At the schema's revision, and used by its rules. With a `digest`, any other weights are refused."""
        rules, revision = schema.rules, schema.pretrained_revision
        if settings.pretrained:
            weights = locate(settings.pretrained, "image", access.download, digest, revision)
            try:
                check_side(settings.pretrained_side, weights.patch)
            except InputError as error:
                raise InputError(f"data.pretrained_side: {error}") from None
            return cls(weights, Resizing(settings.pretrained_side, weights.patch, rules.photograph_fit), access)
        if settings.text and settings.text_encoder != "words":
            weights = locate(settings.text_encoder, "text", access.download, digest, revision, rules.heeds_pooling)
            return cls(weights, None, access)
        return None

    @classmethod
    def behind(cls, inputs: Inputs, settings: Data, access: Access) -> Frozen | None:
        """The model that these inputs were made with."""
        if not (known := inputs.pretrained):
            return None
        schema = Schema(inputs.rules, pretrained_revision=known.revision)
        if not (frozen := cls.named_in(settings, access, schema, known.digest)):
            keys = "data.pretrained" if inputs.image else "data.text and data.text_encoder"
            raise InputError(f"That model reads a pretrained model's features. Set {keys} as its run did.")
        return cls(frozen.weights, frozen.resizing and frozen.resizing._replace(side=known.side), access)

    @property
    def identity(self) -> Pretrained:
        side = self.resizing.side if self.resizing else 0
        return Pretrained(self.weights.digest, self.weights.width, side, self.weights.revision)

    def describe_texts(self, texts: Sequence[str]) -> np.ndarray:
        return text_features(self.weights, texts, self.access.progress, self.access.cached)

    def describe_images(self, source: Arrays | images.ImageFiles, at: slice) -> np.ndarray:
        """From the originals, whatever data.image_size and data.image_fit are."""
        resizing = self.resizing
        assert resizing
        if isinstance(source, Arrays):
            pixels = _as_bytes(source.x[at])
            keys = [hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest() for image in pixels]

            def load(index: int) -> Image.Image:
                return Image.fromarray(np.broadcast_to(pixels[index], (*pixels.shape[1:3], 3)))
        else:
            paths = source.paths[at]
            keys = [hashlib.sha256(Path(path).read_bytes()).digest() for path in paths]

            def load(index: int) -> Image.Image:
                return upright(paths[index], resizing.side)

        return image_features(self.weights, keys, load, resizing, self.access.progress, self.access.cached)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype != np.uint8 and not np.array_equal(pixels, np.round(pixels).clip(0, 255)):
        raise InputError("data.pretrained needs pixels that are whole numbers from 0 to 255. Rescale the array.")
    return pixels.astype(np.uint8, copy=False)
