"""Logits for any number of rows, a block at a time, with dropout off."""

from collections.abc import Callable, Sequence

import numpy as np

from .arrays import Array, output_zeros, zeros
from .devices import CPU, Device
from .layout import Layout
from .network import Network

Fill = Callable[[np.ndarray, Array], object]  # (rows, out) writes those rows' inputs into out

_HUGE = 1e18  # an overflowed logit is reported as this, so that figures stay finite and plainly bad


class Predictor:
    def __init__(self, layout: Layout, dtype: np.dtype, rows: int, device: Device = CPU) -> None:
        """`rows` is how many to expect per call. They are cut into equal blocks that stay in cache."""
        most = max(256, device.block_values // max(layout.sizes[1:]))
        block = -(-rows // -(-rows // most)) if rows else 1
        self.device, self.outputs = device, layout.sizes[-1]
        self.theta = zeros(device.xp, (1, layout.size), dtype)
        self.x = zeros(device.xp, (1, block, layout.sizes[0]), dtype)
        self.network = Network(layout, self.theta, block, xp=device.xp)

    def logits(self, thetas: Sequence[Array], rows: np.ndarray, fill: Fill) -> np.ndarray:
        """(networks, rows, outputs) on the host. The inputs are made once, for all the networks."""
        xp, block = self.device.xp, self.network.rows
        logits = output_zeros(xp, len(thetas), len(rows), self.outputs, self.theta.dtype)
        with np.errstate(all="ignore"):
            for start in range(0, len(rows), block):
                count = min(block, len(rows) - start)
                fill(rows[start : start + count], self.x[0, :count])
                for index, theta in enumerate(thetas):
                    if start == 0 or len(thetas) > 1:
                        self.theta[0] = theta
                    logits[index, start : start + count] = self.network.forward(self.x)[0, :count]
            logits = self.device.to_host(logits)
            if not np.vdot(flat := logits.ravel("K"), flat) < _HUGE:
                unequal = np.linspace(
                    -_HUGE, -_HUGE / 2, self.outputs, dtype=logits.dtype
                )  # equal ones would look calm
                logits = np.where(np.isnan(logits), unequal, logits.clip(-_HUGE, _HUGE))
        return logits
