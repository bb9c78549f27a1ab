"""Logits for any number of rows, a block at a time, with dropout off."""

from collections.abc import Callable, Sequence

import numpy as np

from .arrays import Array, empty_logits, zeros
from .device import NUMPY, Device
from .layout import Layout
from .network import Network

Fill = Callable[[np.ndarray, Array], object]  # (rows, out) writes those rows' inputs into out

_HUGE = 1e18  # an overflowed logit is reported as this, so that figures stay finite and plainly bad


class Predictor:
    def __init__(self, layout: Layout, dtype: np.dtype, rows: int, device: Device = NUMPY) -> None:
        """`rows` is how many to expect per call. They are cut into equal blocks that stay in cache."""
        most = max(layout.block_rows, device.block_values // layout.widest)
        self.block = -(-rows // -(-rows // most)) if rows else 1
        self.device, self.outputs = device, layout.outputs
        self.theta = zeros(device.xp, (1, layout.size), dtype)
        self.x = zeros(device.xp, (1, self.block, layout.inputs), dtype)
        self.network = Network(layout, self.theta, self.x, device)
        self.forward = device.in_turn(self.network.forward(training=False))

    def logits(self, thetas: Sequence[Array], rows: np.ndarray, fill: Fill) -> np.ndarray:
        """(networks, rows, outputs) on the host. The inputs are made once, for all the networks."""
        logits = empty_logits(len(thetas), len(rows), self.outputs, self.theta.dtype)
        with np.errstate(all="ignore"):
            for start in range(0, len(rows), self.block):
                count = min(self.block, len(rows) - start)
                fill(rows[start : start + count], self.x[0, :count])
                for index, theta in enumerate(thetas):
                    if start == 0 or len(thetas) > 1:
                        self.theta[0] = theta
                    self.forward()
                    logits[index, start : start + count] = self.device.to_host(self.network.logits[0, :count])
            return logits if np.vdot(flat := logits.ravel("K"), flat) < _HUGE else _made_finite(logits)


def _made_finite(logits: np.ndarray) -> np.ndarray:
    unequal = np.linspace(-_HUGE, -_HUGE / 2, logits.shape[-1], dtype=logits.dtype)  # equal ones would look calm
    return np.where(np.isnan(logits), unequal, logits.clip(-_HUGE, _HUGE))
