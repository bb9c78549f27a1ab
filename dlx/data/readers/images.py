"""Folders of images: their parts, their classes, and all their pixels at one size."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ... import limits
from ...cores import may_start_processes
from ...errors import InputError, listing
from ..rules import ReadingRules
from .decoding import decode_batch, fitted, formats_by_suffix, has_over_8_bits, middle, shown_size

_COMMON_TYPES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
_PART_NAMES = {"train": "train|training", "dev": "dev|val|valid|validation", "test": "test|testing"}
_PART_FOLDER = r"(?:[a-z]+[-_ ])?(?:{})(?:[-_ ]?(?:set|data|images|imgs|split|\d+))?"  # training_set, seg_train
_SAMPLED_FILES = 50
DEFAULT_SIDE = 64
_BATCH, _WORTH_PROCESSES = 128, 4096


class ImageFiles(NamedTuple):
    root: Path
    names: list[str]  # relative to the root, in order
    skipped: Sequence[str] = ()  # the type of each other file

    @property
    def paths(self) -> list[str]:
        return [f"{self.root}/{name}" for name in self.names]

    def labels(self) -> list[str]:
        """The folder that each image is in; nothing for one that lies in the root."""
        return [name.partition("/")[0] if "/" in name else "" for name in self.names]

    def warnings(self) -> list[str]:
        kinds = listing(f"{suffix or 'no type'} ({count:,})" for suffix, count in Counter(self.skipped).most_common())
        return [f"Left out {len(self.skipped):,} files that dlx cannot read as images: {kinds}."] if kinds else []


def folder_parts(root: Path, rules: ReadingRules) -> dict[str, Path]:
    """The train, dev and test folders under the root, or else the root itself as train."""
    folders, parts, plain = subfolders(root), {}, rules.part_folders == "plain names"
    for part, names in _PART_NAMES.items():
        forms = [*names.split("|"), *([] if plain else [_PART_FOLDER.format(names)])]
        if found := [folder for form in forms for folder in folders if re.fullmatch(form, folder.name.lower())]:
            inner = [] if plain else subfolders(found[0])
            # Archives often unpack as train/train/.
            parts[part] = inner[0] if [folder.name for folder in inner] == [found[0].name] else found[0]
    # A class may be called "train" too, but then it holds images rather than folders.
    if "train" in parts and subfolders(parts["train"]):
        return parts
    wraps_others = len(folders) == 1 and not any(is_image(entry.name) for entry in folders[0].iterdir())
    return folder_parts(folders[0], rules) if wraps_others else {"train": root}


def subfolders(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if entry.is_dir() and not _is_clutter(entry.name))


def list_images(path: Path, rules: ReadingRules) -> ImageFiles:
    if path.is_file():
        return ImageFiles(path.parent, [path.name])
    names, skipped, visited = [], [], set()
    for folder, inner, files in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            inner.clear()
            continue
        visited.add(real)
        inner[:] = sorted(name for name in inner if not _is_clutter(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(path).parts)
        for name in sorted(name for name in files if not _is_clutter(name)):
            if _suffix(name) in _COMMON_TYPES if rules.image_types == "common" else is_image(name):
                names.append(prefix + name)
            else:
                skipped.append(_suffix(name))
    if not names:
        others = f" It has: {listing(sorted(set(skipped) - {''}))}." if any(skipped) else ""
        raise InputError(f"{path} holds no images that Pillow can read, such as .jpg, .png or .tif.{others}")
    return ImageFiles(path, names, skipped)


def is_image(name: str) -> bool:
    suffix = _suffix(name)
    return suffix in _COMMON_TYPES or (suffix not in (".csv", ".gz", ".parquet") and suffix in formats_by_suffix())


def sample_sizes(paths: Sequence[str]) -> np.ndarray:
    """The (height, width) of some of the images."""
    return np.array([shown_size(path) for path in _some_of(paths)])


def usual_size(paths: Sequence[str], longest: int = DEFAULT_SIDE) -> tuple[int, int]:
    """The median (height, width) of a sample, scaled down to at most `longest` a side."""
    size = np.median(sample_sizes(paths), axis=0)
    height, width = np.maximum(1, np.round(size * min(1, longest / size.max())))
    return int(height), int(width)


def are_deep(paths: Sequence[str]) -> bool:
    """Whether they have over 8 bits. Such measurements may use any part of their range, which bytes would flatten."""
    return all(map(has_over_8_bits, _some_of(paths)))


def decode(
    paths: Sequence[str], size: tuple[int, int], channels: int | None, deep: bool = False, crop: bool = False
) -> np.ndarray:
    """(images, height, width, channels) as bytes, or as float32 if `deep`. With no `channels`, grey if all are."""
    import joblib

    limits.require_memory(
        len(paths) * size[0] * size[1] * (channels or 3) * (4 if deep else 1), "The images", "Lower data.image_size."
    )
    starts = range(0, len(paths), _BATCH)
    # Small images spend their time in Python rather than in the codecs, so threads do not help with many of them.
    backend = "loky" if len(paths) > _WORTH_PROCESSES and may_start_processes() else "threading"
    batches = joblib.Parallel(-1 if len(starts) > 1 else 1, backend=backend, return_as="generator")(
        joblib.delayed(decode_batch)(paths[start : start + _BATCH], size, channels, deep, crop) for start in starts
    )
    pixels = np.empty((len(paths), *size, channels or 1), np.float32 if deep else np.uint8)
    for batch, start in zip(batches, starts, strict=True):
        if batch.shape[3] > pixels.shape[3]:
            pixels = pixels.repeat(3, axis=3)
        pixels[start : start + _BATCH] = batch
    return pixels


def conform(pixels: np.ndarray, size: tuple[int, int], channels: int, crop: bool = False) -> np.ndarray:
    """An array of images at another size or number of channels."""
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(
            f"Image {np.isfinite(pixels).all(axis=(1, 2, 3)).argmin() + 1} has pixels that are not numbers."
        )
    if pixels.shape[1:] == (*size, channels):
        return pixels
    if crop:
        left, top, right, bottom = middle(pixels.shape[2], pixels.shape[1], size)
        pixels = pixels[:, top:bottom, left:right]
    limits.require_memory(len(pixels) * size[0] * size[1] * channels * 4, "The images", "Lower data.image_size.")
    if pixels.dtype == np.uint8:
        images = (Image.fromarray(image if image.shape[2] == 3 else image[..., 0]) for image in pixels)
        return np.stack([fitted(image, size, channels) for image in images])
    if pixels.shape[3] > channels:
        pixels = pixels @ np.array([[0.299], [0.587], [0.114]])  # Pillow's weights for grey
    planes = pixels.astype(np.float32).transpose(0, 3, 1, 2).reshape(-1, *pixels.shape[1:3])
    resized = np.array([Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR) for plane in planes])
    return resized.reshape(len(pixels), -1, *size).transpose(0, 2, 3, 1).repeat(channels // pixels.shape[3], axis=3)


def _some_of(paths: Sequence[str]) -> Sequence[str]:
    return paths[:: max(1, len(paths) // _SAMPLED_FILES)]


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""
