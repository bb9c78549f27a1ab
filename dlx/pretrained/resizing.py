"""A picture of any shape as an image model's input."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps


class Resizing(NamedTuple):
    side: int  # of a square picture
    patch: int  # the model's, which each side must be a multiple of
    fit: str = "whole"  # or crop, which keeps the middle square

    @property
    def name(self) -> str:
        """Tells apart the features that one model gives of one picture."""
        return f"{self.side}px" if self.fit == "crop" else f"{self.side}px-{self.fit}"

    def pixels(self, image: Image.Image) -> np.ndarray:
        """(height, width, 3) bytes."""
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        if self.fit == "crop":
            return np.asarray(ImageOps.fit(rgb, (self.side, self.side), Image.Resampling.BICUBIC))
        return np.asarray(rgb.resize(self._whole_size(*rgb.size), Image.Resampling.BICUBIC))

    def _whole_size(self, width: int, height: int) -> tuple[int, int]:
        """In about these proportions, with about as many patches as the square has, so that it takes as long."""
        across, elongation = self.side // self.patch, max(width, height) / min(width, height)
        short = max(1, round(across / math.sqrt(elongation)))
        long = round(across * across / short)
        return (long * self.patch, short * self.patch) if width > height else (short * self.patch, long * self.patch)
