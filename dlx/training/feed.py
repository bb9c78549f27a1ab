"""The engine's batch source: from row numbers to normalised, binned and augmented inputs."""

import copy

import numpy as np
from numpy.typing import DTypeLike

from ..config.sections import Augment
from ..data.dataset import sample
from ..data.encoding.encoder import Encoder
from ..data.encoding.fitting import compiled_passes, held_out_inputs
from ..data.encoding.statistics import TrainingRows
from ..data.encoding.transforms import Transform
from ..engine.arrays import Array
from ..engine.device import Device
from ..engine.gpu.cuda import Cuda
from .augment import Augmenter, color_axes

KEPT_BYTES = 2**26
_ENCODED_AT_ONCE = 2**18  # values


class Feed:
    """Encodes rows of the shared data set as they are asked for, or all at once if the result is small."""

    def __init__(self, training: TrainingRows, encoder: Encoder, dtype: str, device: Device) -> None:
        dataset = training.dataset
        self.dataset, self.encoder, self.device = dataset, encoder, device
        self.passes = compiled_passes(device)  # on the host, whichever device trains
        self.read = dataset.reader(encoder.inputs)
        self.y = training.task.encode(dataset.y, dtype)
        self.augmenter: Augmenter | None = None
        self.kept: Array = None
        self._training_rows = training.rows
        self._held_out = held_out_inputs(training, encoder)
        size = len(dataset.y) * encoder.width * np.dtype(dtype).itemsize
        if size <= (device.free_memory() // 4 if isinstance(device, Cuda) else KEPT_BYTES):
            encoded = np.empty((len(dataset.y), encoder.width), dtype)
            self._encode(np.arange(len(dataset.y)), encoded)
            self.kept = device.xp.asarray(encoded)

    @property
    def augments(self) -> bool:
        return self.augmenter is not None

    def augmented(self, settings: Augment, train_rows: np.ndarray) -> Feed:
        """A feed that shares this one's memory, and augments the training batches."""
        if not settings.active and not self.augmenter:
            return self
        feed, axes = copy.copy(self), None
        if settings.pca_color:
            axes = color_axes(self.inputs(sample(train_rows, 200)), self._channels)
        feed.augmenter = Augmenter(settings, axes) if settings.active else None
        return feed

    def for_new_rows(self) -> Feed:
        """A feed that encodes training rows as a saved model would, with their own targets among what it has learnt."""
        if all(inputs is None for inputs in self._held_out.values()):
            return self
        feed = copy.copy(self)
        feed.kept, feed._held_out = None, dict.fromkeys(self._held_out)
        return feed

    def fill(self, rows: np.ndarray, out: Array, rng: np.random.Generator | None = None) -> None:
        kept_there = self.kept is not None and type(out) is type(self.kept)
        if not kept_there and not isinstance(out, np.ndarray):
            out[...] = self.device.xp.asarray(self.inputs(rows, rng, out.dtype))
        elif self.augmenter and rng:
            self._augment(self.augmenter, rows, out, rng)
        elif kept_there:
            self.device.take(self.kept, rows, out)
        else:
            self._encode(rows, out)

    def inputs(
        self, rows: np.ndarray, rng: np.random.Generator | None = None, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """The same, as a new array on the host."""
        out = np.empty((len(rows), self.encoder.width), dtype)
        self.fill(rows, out, rng)
        return out

    @property
    def _channels(self) -> int:
        return (self.encoder.inputs.pixels or (1,))[-1]

    def _augment(self, augmenter: Augmenter, rows: np.ndarray, out: Array, rng: np.random.Generator) -> None:
        on_host = isinstance(out, np.ndarray)
        if not augmenter.moves:
            self.fill(rows, out)
        elif on_host:
            self.encoder.encode(augmenter.move(self.read(rows), rng), out, self.passes)
        else:  # normalising and moving can come in either order
            augmenter.move_on(self.device, self.kept.reshape(-1, *self.encoder.inputs.pixels or ()), rows, out, rng)
        augmenter.recolor(out, self._channels, rng, np if on_host else self.device.xp)

    def _encode(self, rows: np.ndarray, out: np.ndarray) -> None:
        start = 0
        for block in self.dataset.in_blocks(rows, self.encoder.width, _ENCODED_AT_ONCE):
            values, of_block = self.encoder.table_of(self.read(block)), out[start : start + len(block)]
            for transform, span in self.encoder.spans:
                self._apply(transform, block, values, of_block[:, span])
            start += len(block)

    def _apply(self, transform: Transform, rows: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
        """Training rows get their held-out inputs, if it has any."""
        if (held_out := self._held_out[transform]) is None:
            transform.apply(values, out, self.passes)
            return
        places = np.searchsorted(self._training_rows, rows).clip(max=len(self._training_rows) - 1)
        out[...] = held_out[places]
        if len(others := np.flatnonzero(self._training_rows[places] != rows)):
            transform.apply(values[others], inputs := out[others], self.passes)
            out[others] = inputs
