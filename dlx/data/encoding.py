"""Applying the fitted preprocessing: from a block of values, or pixels, to a network's inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .columns import Inputs

SOFT_CLIP = 3.0
PERIODS = {"year": 365.2425 * 86400, "week": 7 * 86400.0, "day": 86400.0}


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """The inputs, in order: scaled numbers, missing-value flags, bins, waves for dates, one-hot categories.

    `numeric` and `categorical` are positions among the columns. The `_of` arrays are positions within `numeric`.
    """

    inputs: Inputs
    numeric: np.ndarray
    impute: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    soft_clip: bool
    flag_of: np.ndarray
    bin_of: np.ndarray
    bin_low: np.ndarray
    bin_width: np.ndarray
    bin_center: np.ndarray
    wave_of: np.ndarray
    wave_period: np.ndarray
    wave_phase: np.ndarray
    categorical: np.ndarray
    pooled: np.ndarray  # per category column: whether a last input stands for all other levels

    @cached_property
    def level_counts(self) -> np.ndarray:
        return np.array([len(self.inputs.columns[index].levels) for index in self.categorical], np.intp)

    @cached_property
    def _edges(self) -> list[int]:
        sizes = [len(part) for part in (self.numeric, self.flag_of, self.bin_of, self.wave_of)]
        return np.cumsum([*sizes, *(self.level_counts + self.pooled)]).tolist()

    @property
    def width(self) -> int:
        return self._edges[-1]

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """values is float64 (rows, columns); out is (rows, width)."""
        scaled_end, flags_end, bins_end, waves_end = self._edges[:4]
        x = values.take(self.numeric, axis=1) if len(self.categorical) else values
        missing = np.isnan(x)
        if missing.any():
            x = np.where(missing, self.impute, x)

        z = x - self.center
        z /= self.scale
        if self.soft_clip:
            z /= np.sqrt(1 + np.square(z / SOFT_CLIP))
        out[:, :scaled_end] = z
        out[:, scaled_end:flags_end] = missing[:, self.flag_of]
        if len(self.bin_of):
            out[:, flags_end:bins_end] = bin_fill(x, self.bin_of, self.bin_low, self.bin_width) - self.bin_center
        if len(self.wave_of):
            waves = np.sin(2 * np.pi * (x[:, self.wave_of] / self.wave_period + self.wave_phase))
            out[:, bins_end:waves_end] = waves * ~missing[:, self.wave_of]
        if len(self.categorical):
            codes = values.take(self.categorical, axis=1).astype(np.intp)
            known = codes >= 0
            slots = np.where(known, codes, self.level_counts + self.pooled - 1) + np.array(self._edges[3:-1])
            out[:, waves_end:] = 0
            rows, columns = (known | self.pooled).nonzero()
            out[rows, slots[rows, columns]] = 1

    def input_columns(self) -> np.ndarray:
        """The column that each input comes from."""
        numeric = self.numeric[np.concatenate([np.arange(len(self.numeric)), self.flag_of, self.bin_of, self.wave_of])]
        return np.concatenate([numeric, np.repeat(self.categorical, self.level_counts + self.pooled)])


def bin_fill(x: np.ndarray, of: np.ndarray, low: np.ndarray, width: np.ndarray) -> np.ndarray:
    """How far each value reaches into each bin, from 0 to 1 (Gorishniy, Rubachev and Babenko, 2022)."""
    fill = x.take(of, axis=1)
    fill -= low
    fill /= width
    return fill.clip(0, 1, out=fill)


@dataclass(frozen=True, eq=False)
class ImageEncoder:
    """(pixel − center)/scale, with one center and scale per channel."""

    inputs: Inputs
    center: np.ndarray
    scale: np.ndarray

    @cached_property
    def width(self) -> int:
        return int(np.prod(self.inputs.image or 0))

    @cached_property
    def _per_input(self) -> tuple[np.ndarray, np.ndarray]:
        # Broadcasting over three channels would run NumPy's inner loop three values at a time.
        center, factor = (np.tile(values, self.width // len(values)) for values in (self.center, 1 / self.scale))
        return center.astype(np.float32), factor.astype(np.float32)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        """values is (rows, height, width, channels); out is (rows, width)."""
        center, factor = self._per_input
        out[...] = values.reshape(len(values), -1)
        out -= center
        out *= factor


Encoder = TableEncoder | ImageEncoder
