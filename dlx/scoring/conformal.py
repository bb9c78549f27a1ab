"""Fitting a regression's ranges to its misses on rows that it did not train on."""

import numpy as np

from ..model.ranges import Ranges
from ..tasks.task import Weights
from .intervals import effective_rows

_KNOTS = (0.02, 0.25, 0.5, 0.75, 0.98)  # as quantiles of the predictions
_SHRINKAGE = 6.0  # in rows: pulls neighbouring knots together, and the guess's power to zero
_KEPT_QUANTILES = 4001


def fit_ranges(outputs: np.ndarray, misses: np.ndarray, guesses: np.ndarray, weights: Weights = None) -> Ranges:
    """`misses` are truth − output. `guesses` at their sizes were each made without that row."""
    sizes = np.abs(misses)
    usual = float(np.mean(sizes.clip(max=np.quantile(sizes, 0.98)))) or float(sizes.mean()) or 1.0
    knots, least_guess = np.unique(np.quantile(outputs, _KNOTS)), 0.1 * float(np.abs(guesses).mean()) or 1.0
    log_guesses = np.log(np.maximum(guesses, least_guess))
    hats = [np.interp(outputs, knots, unit) for unit in np.eye(len(knots))]
    x = np.column_stack([*hats, log_guesses - log_guesses.mean()])
    found, left_out = _gamma_regression(x, sizes / usual + 0.05, weights)

    log_scales = found[:-1] + np.log(usual) - found[-1] * log_guesses.mean()
    scaled = misses / (usual * np.exp(left_out))
    if weights is None:
        rows, kept = len(scaled), np.quantile(scaled, np.linspace(0, 1, min(len(scaled), _KEPT_QUANTILES)))
    else:
        rows = max(2, round(effective_rows(scaled, weights)))
        shares = (np.arange(count := min(rows, _KEPT_QUANTILES)) + 0.5) / count
        kept = np.quantile(scaled, shares, weights=weights, method="inverted_cdf")
    return Ranges(knots, log_scales, float(found[-1]), least_guess, kept, rows)


def _gamma_regression(x: np.ndarray, sizes: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of log E[size], and each row's fitted log as if that row had been left out."""
    steps = np.diff(np.eye(x.shape[1]), axis=0)
    steps[-1, -2] = 0  # the last coefficient is no knot, and is pulled to zero
    penalty = _SHRINKAGE * steps.T @ steps
    counted = x.T if weights is None else x.T * weights * (weights.sum() / (weights @ weights))
    solver = np.linalg.solve(counted @ x + penalty, counted)
    found = np.zeros(x.shape[1])
    for _ in range(25):
        fitted = x @ found
        working = fitted + np.minimum(sizes * np.exp(-fitted), 5.0) - 1  # so that one wild row moves little
        found = solver @ working
    leverage = np.minimum(np.vecdot(x, solver.T), 0.9)
    return found, (x @ found - leverage * working) / (1 - leverage)
