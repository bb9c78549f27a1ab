"""Images of the data itself, enlarged without smoothing so that one sees the pixels that the network sees."""

import numpy as np
from PIL import Image

_SIDE, _GAP = 84, 4


def thumbnails(pixels: np.ndarray) -> list[Image.Image]:
    """From (images, height, width, channels) of any range."""
    low, high = min(0.0, float(pixels.min(initial=0))), float(pixels.max(initial=0))
    scaled = ((pixels.astype(np.float32) - low) * (255 / (high - low or 1))).astype(np.uint8)
    size = [max(1, round(side * _SIDE / max(pixels.shape[1:3]))) for side in (pixels.shape[2], pixels.shape[1])]
    images = (Image.fromarray(image.repeat(3 // image.shape[2], axis=2)) for image in scaled)
    return [image.resize((size[0], size[1]), Image.Resampling.NEAREST) for image in images]


def contact_sheet(pixels: np.ndarray) -> Image.Image:
    """From (rows, columns, height, width, channels). The first column stands apart."""
    rows, columns = pixels.shape[:2]
    images = thumbnails(pixels.reshape(-1, *pixels.shape[2:]))
    width, height = images[0].width + _GAP, images[0].height + _GAP
    sheet = Image.new("RGB", (columns * width + 4 * _GAP, rows * height + _GAP), "#d9dce1")
    for index, image in enumerate(images):
        row, column = divmod(index, columns)
        sheet.paste(image, (_GAP + column * width + 3 * _GAP * (column > 0), _GAP + row * height))
    return sheet
