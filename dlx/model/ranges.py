"""Ranges around a regression's predictions, by split conformal prediction. All is in the network's units."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Ranges:
    """A row's likely miss is a product of two factors: one by its prediction, and one by a guess from its inputs."""

    knots: np.ndarray  # predictions, in order
    log_scales: np.ndarray  # at each knot
    guess_power: float
    least_guess: float
    misses: np.ndarray  # quantiles of dev's misses, each over its own scale
    rows: int  # that those are of

    def scales(self, outputs: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        by_prediction = np.exp(np.interp(outputs, self.knots, self.log_scales))
        return by_prediction * np.maximum(guesses, self.least_guess) ** self.guess_power

    def around(self, outputs: np.ndarray, guesses: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The ends, between which a new row falls with this probability."""
        self.require_level(level)
        # A new row is as likely to fall in any of the rows + 1 gaps between dev's misses.
        places = np.linspace(1, self.rows, len(self.misses)) / (self.rows + 1)
        below, above = np.interp([(1 - level) / 2, (1 + level) / 2], places, self.misses)
        scales = self.scales(outputs, guesses)
        return outputs + below * scales, outputs + above * scales

    def require_level(self, level: float) -> None:
        if not 0 < level < 1:
            raise InputError(f"--range is a probability between 0 and 1, such as 0.9 for 90%, not {level:g}.")
        if level > self.highest_level + 1e-9:
            raise InputError(
                f"--range {level:g} needs more than this run's {self.rows:,} dev rows, which support at most "
                f"{int(1e4 * self.highest_level) / 1e4:g}. Ask for less, or train with a larger dev set or split.folds."
            )

    @property
    def highest_level(self) -> float:
        return 1 - 2 / (self.rows + 1)
