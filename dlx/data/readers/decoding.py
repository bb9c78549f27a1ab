"""An image file's pixels, as a viewer shows them. The NumPy export carries this module, to read files as dlx does."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from ... import limits
from ...errors import InputError

# Pillow knows these, but would run another program for them or has no decoder.
_NOT_DECODED = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG", "IPTC"}
_ORIENTATION = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def shown_size(path: str) -> tuple[int, int]:
    """(height, width)."""
    with _opened(path) as image:
        return image.size if _orientation(image) in (5, 6, 7, 8) else image.size[::-1]


def has_over_8_bits(path: str) -> bool:
    with _opened(path) as image:
        return _is_deep(image)


def upright(path: str, side: int) -> Image.Image:
    """In bytes, and perhaps shrunk, though not below twice this side."""
    with _opened(path) as image:
        return _opaque_bytes(_loaded(image, side)).copy()


def decode_batch(
    paths: Sequence[str], size: tuple[int, int], channels: int | None, deep: bool, crop: bool
) -> np.ndarray:
    """(images, height, width, channels). With no `channels`, grey if all are."""
    pixels = np.empty((len(paths), *size, channels or 3), np.float32 if deep else np.uint8)
    for index, path in enumerate(paths):
        with _opened(path) as image:
            shown = _loaded(image, max(size))
            shown = shown.crop(middle(*shown.size, size)) if crop else shown
            if deep:
                pixels[index] = _measurements(shown, size)
            else:
                pixels[index] = fitted(_opaque_bytes(shown), size, channels or (1 if image.mode == "L" else 3))
    grey = channels is None and (pixels == pixels[..., :1]).all()
    return pixels[..., :1] if grey else pixels


def _loaded(image: Image.Image, side: int) -> Image.Image:
    image.draft(None, (2 * side, 2 * side))  # a JPEG can be decoded at a fraction of its size
    image.load()
    turn = _TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def middle(width: int, height: int, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the largest box with the proportions of `size`."""
    scale = min(height / size[0], width / size[1])
    rows, columns = (max(1, round(scale * side)) for side in size)
    left, top = (width - columns) // 2, (height - rows) // 2
    return left, top, left + columns, top + rows


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF itself. A damaged tag says nothing about the pixels."""
    with suppress(Exception):
        return 1 if image.format == "TIFF" else int(image.getexif().get(_ORIENTATION, 1))
    return 1


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _measurements(image: Image.Image, size: tuple[int, int]) -> np.ndarray:
    values = np.asarray(image, np.float32) if _is_deep(image) else 257 * np.asarray(image.convert("F"))
    if not np.isfinite(values).all():
        raise ValueError("it has pixels that are not numbers")
    return np.asarray(Image.fromarray(values).resize(size[::-1], Image.Resampling.BILINEAR))[..., None]


def _opaque_bytes(image: Image.Image) -> Image.Image:
    if _is_deep(image):  # Pillow's own conversion would cut 16-bit values off at 255
        white = 1 if image.mode == "F" else 65535
        return Image.fromarray((np.asarray(image) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def fitted(image: Image.Image, size: tuple[int, int], channels: int) -> np.ndarray:
    image = image.convert("L" if channels == 1 else "RGB").resize(size[::-1], Image.Resampling.BILINEAR)
    return np.asarray(image).reshape(*size, channels)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # the limit below takes its place
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # about tags, and with no file's name
    too_large = f"{path} is past the limit of {limits.IMAGE_FILE_PIXELS:,} pixels. Scale it down."
    try:
        with (
            Path(path).open("rb") as file,
            Image.open(file, formats=_format_names()) as image,
        ):  # a mapped TIFF is misread
            if image.width * image.height > limits.IMAGE_FILE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except MemoryError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise InputError(f"{path} is damaged, or is not an image ({error}). Replace or remove it.") from error


@cache
def formats_by_suffix() -> dict[str, str]:
    """By file type, all that Pillow can open."""
    return {
        suffix: name
        for suffix, name in Image.registered_extensions().items()
        if name in Image.OPEN and name not in _NOT_DECODED
    }


@cache
def _format_names() -> list[str]:
    return list(dict.fromkeys(["JPEG", "PNG", *formats_by_suffix().values()]))
