"""Learns how losses change from one rung to the next, from the configurations that have reached both.

    after = slope × before + level + shift(X) + noise

The slope, the level and the shift are normal, so the whole is a Gaussian process (Kennedy and O'Hagan, 2000). The shift
is what lets a slow starter, such as a low learning rate, be expected to catch up.

X               features of the configurations, (n, d)
before, after   their heights at the two rungs, (n,): losses on a scale where the best is 0 and the median about 1
"""

import numpy as np

from surrogates.contract import Array
from surrogates.distance import squared_distances

SLOPE, SLOPE_SPREAD, LEVEL_SPREAD = 0.8, 0.3, 0.5  # before there is any evidence
SHIFT_LENGTH = 0.35  # as a root-mean-square share of each range
# The sizes of the shift and of the noise are the likeliest of these pairs, under a log-normal prior round USUAL_SIZES.
SIZES = np.array([(shift, noise) for shift in (0.1, 0.25, 0.6) for noise in (0.04, 0.12, 0.35)])
USUAL_SIZES = 0.3, 0.15


class Step:
    def __init__(self, X: Array, before: Array, after: Array) -> None:
        self._X, self._before = X, before
        shifts, noises = SIZES.T[:, :, None, None]
        covariances = self._of_line(before) + shifts**2 * self._of_shift(X) + noises**2 * np.eye(len(X))
        factors = np.linalg.cholesky(covariances)
        residuals = after - SLOPE * before
        whitened = np.linalg.solve(factors, residuals[None, :, None])[:, :, 0]
        misfit = 0.5 * (whitened**2).sum(axis=1) + np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        likeliest = np.argmin(misfit + 0.5 * (np.log(SIZES / USUAL_SIZES) ** 2).sum(axis=1))

        self._shift, self._noise = SIZES[likeliest]
        self._inverse_factor = np.linalg.inv(factors[likeliest])
        self._alpha = self._inverse_factor.T @ whitened[likeliest]
        self.slope = float(SLOPE + SLOPE_SPREAD**2 * before @ self._alpha)

    def predict(self, X: Array, before: Array) -> tuple[Array, Array]:
        """The mean and the variance of the heights at the next rung."""
        cross = self._of_line(before) + self._shift**2 * self._of_shift(X)
        prior = LEVEL_SPREAD**2 + (SLOPE_SPREAD * before) ** 2 + self._shift**2 + self._noise**2
        explained = ((cross @ self._inverse_factor.T) ** 2).sum(axis=1)
        return SLOPE * before + cross @ self._alpha, np.maximum(prior - explained, self._noise**2)

    def _of_line(self, before: Array) -> Array:
        return LEVEL_SPREAD**2 + SLOPE_SPREAD**2 * np.outer(before, self._before)

    def _of_shift(self, X: Array) -> Array:
        weights = np.full(X.shape[1], 1 / (X.shape[1] * SHIFT_LENGTH**2))
        return np.exp(-0.5 * squared_distances(X, self._X, weights))
