"""Image files and folders, decoded as a viewer shows them."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ... import limits
from ...errors import InputError

SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_PART_NAMES = {
    "train": ("train", "training"),
    "dev": ("dev", "val", "valid", "validation"),
    "test": ("test", "testing"),
}
DEFAULT_SIDE = 64
_BATCH, _WORTH_PROCESSES = 128, 4096
_ORIENTATION = 0x0112


class ImageFiles(NamedTuple):
    root: Path
    names: list[str]  # relative to the root, in order

    @property
    def paths(self) -> list[str]:
        return [f"{self.root}/{name}" for name in self.names]

    def labels(self) -> list[str]:
        """The folder that each image is in; nothing for one that lies in the root."""
        return [name.partition("/")[0] if "/" in name else "" for name in self.names]


def folder_parts(root: Path) -> dict[str, Path]:
    """The train, dev and test folders under the root, or else the root itself as train."""
    folders = {entry.name.lower(): entry for entry in root.iterdir() if entry.is_dir() and not _is_clutter(entry.name)}
    parts = {part: folders[name] for part, names in _PART_NAMES.items() for name in names[::-1] if name in folders}
    # A class may be called "train" too, but then it holds images rather than folders.
    if "train" in parts and any(entry.is_dir() and not _is_clutter(entry.name) for entry in parts["train"].iterdir()):
        return parts
    return (
        folder_parts(*folders.values())
        if len(folders) == 1 and not _holds_images(*folders.values())
        else {"train": root}
    )


def list_images(path: Path) -> ImageFiles:
    if path.is_file():
        return ImageFiles(path.parent, [path.name])
    names, visited = [], set()
    for folder, subfolders, files in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not _is_clutter(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(path).parts)
        names += [prefix + name for name in sorted(files) if _is_image(name)]
    if not names:
        raise InputError(f"{path} holds no images. dlx reads: {', '.join(sorted(SUFFIXES))}.")
    return ImageFiles(path, names)


def usual_size(paths: Sequence[str], longest: int = DEFAULT_SIDE) -> tuple[int, int]:
    """The median (height, width) of a sample, scaled down to at most `longest` a side."""
    sizes = []
    for path in paths[:: max(1, len(paths) // 50)]:
        with _opened(path) as image:
            sizes.append(image.size if image.getexif().get(_ORIENTATION, 1) in (5, 6, 7, 8) else image.size[::-1])
    size = np.median(sizes, axis=0)
    height, width = np.maximum(1, np.round(size * min(1, longest / size.max())))
    return int(height), int(width)


def decode(paths: Sequence[str], size: tuple[int, int], channels: int | None) -> np.ndarray:
    """Bytes (images, height, width, channels), decoded in parallel. With no `channels`, grey if every image is."""
    import joblib

    limits.require_memory(len(paths) * size[0] * size[1] * (channels or 3), "The images", "Lower data.image_size.")
    starts = range(0, len(paths), _BATCH)
    # Small images spend their time in Python rather than in the codecs, so threads do not help with many of them.
    backend = "loky" if len(paths) > _WORTH_PROCESSES else "threading"
    batches = joblib.Parallel(-1 if len(starts) > 1 else 1, backend=backend, return_as="generator")(
        joblib.delayed(_decode_batch)(paths[start : start + _BATCH], size, channels) for start in starts
    )
    pixels = np.empty((len(paths), *size, channels or 1), np.uint8)
    for batch, start in zip(batches, starts, strict=True):
        if batch.shape[3] > pixels.shape[3]:
            pixels = pixels.repeat(3, axis=3)
        pixels[start : start + _BATCH] = batch
    return pixels


def conform(pixels: np.ndarray, size: tuple[int, int], channels: int) -> np.ndarray:
    """An array of images at another size or number of channels."""
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(
            f"Image {np.isfinite(pixels).all(axis=(1, 2, 3)).argmin() + 1} has pixels that are not numbers."
        )
    if pixels.shape[1:] == (*size, channels):
        return pixels
    limits.require_memory(len(pixels) * size[0] * size[1] * channels * 4, "The images", "Lower data.image_size.")
    if pixels.dtype == np.uint8:
        images = (Image.fromarray(image if image.shape[2] == 3 else image[..., 0]) for image in pixels)
        return np.stack([_fitted(image, size, channels) for image in images])
    if pixels.shape[3] > channels:
        pixels = pixels @ np.array([[0.299], [0.587], [0.114]])  # Pillow's weights for grey
    planes = pixels.astype(np.float32).transpose(0, 3, 1, 2).reshape(-1, *pixels.shape[1:3])
    resized = np.array([Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR) for plane in planes])
    return resized.reshape(len(pixels), -1, *size).transpose(0, 2, 3, 1).repeat(channels // pixels.shape[3], axis=3)


def _decode_batch(paths: Sequence[str], size: tuple[int, int], channels: int | None) -> np.ndarray:
    pixels = np.empty((len(paths), *size, channels or 3), np.uint8)
    for index, path in enumerate(paths):
        with _opened(path) as image:
            image.draft(None, (2 * max(size),) * 2)  # a JPEG can be decoded at a fraction of its size
            ImageOps.exif_transpose(image, in_place=True)
            pixels[index] = _fitted(_opaque_bytes(image), size, channels or (1 if image.mode == "L" else 3))
    grey = channels is None and (pixels == pixels[..., :1]).all()
    return pixels[..., :1] if grey else pixels


def _opaque_bytes(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would cut 16-bit values off at 255
        white = 1 if image.mode == "F" else 65535
        return Image.fromarray((np.asarray(image) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _fitted(image: Image.Image, size: tuple[int, int], channels: int) -> np.ndarray:
    image = image.convert("L" if channels == 1 else "RGB").resize(size[::-1], Image.Resampling.BILINEAR)
    return np.asarray(image).reshape(*size, channels)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # the limit below takes its place
    too_large = f"{path} is past the limit of {limits.IMAGE_FILE_PIXELS:,} pixels. Scale it down."
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > limits.IMAGE_FILE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is damaged, or is not an image ({error}). Replace or remove it.") from error


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def _is_image(name: str) -> bool:
    return not _is_clutter(name) and name[name.rfind(".") :].lower() in SUFFIXES


def _holds_images(folder: Path) -> bool:
    return any(_is_image(entry.name) for entry in folder.iterdir())
