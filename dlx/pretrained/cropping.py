"""A picture of any shape as an image model's square input."""

import numpy as np
from PIL import Image, ImageOps


def centre_square(image: Image.Image, side: int) -> np.ndarray:
    """(side, side, 3) bytes: the short side is resized to `side`, and the ends of the long one are cut off."""
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return np.asarray(ImageOps.fit(rgb, (side, side), Image.Resampling.BICUBIC))
