"""What the two tree models share: a trend beneath the trees, and a spread from the distance to the data."""

import numpy as np

from surrogates.contract import Array
from surrogates.distance import column_weights, novelty
from surrogates.trend import QuadraticTrend


class TreeModel:
    """Amounts are in standard deviations of the losses."""

    bowl = 3.5  # how much worse a corner is expected to be than the centre
    pessimism = 0.7  # how much worse an unexplored place is expected to be
    spread = 1.4  # far from all points; trees' disagreement alone vanishes there, and the search gets stuck

    def __init__(self, rng: np.random.Generator | None = None) -> None:
        self.rng = np.random.default_rng(rng)
        self._weights = np.empty(0)

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        """Fits the trees, and returns each column's importance to them."""
        raise NotImplementedError

    def predict_trees(self, X: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Array, y: Array) -> None:
        self._seen, self._centre, self._scale = X.copy(), y.mean(), y.std() or 1.0
        y = (y - self._centre) / self._scale
        warm = len(self._weights) == X.shape[1]
        earlier = self._weights if warm else column_weights(np.zeros(X.shape[1]))
        self._trend = trend = QuadraticTrend(X, y, earlier, self.bowl)
        residuals = y - trend(X)
        self._level = residuals.mean()
        importance = self.fit_trees(X, residuals - self._level)
        explained = importance * (residuals.var() / (importance.sum() or 1.0)) + trend.variance_by_column
        # One fit's importances are noisy, so they are averaged with those before.
        self._weights = (earlier + column_weights(explained)) / 2 if warm else column_weights(explained)

    def predict(self, X: Array) -> tuple[Array, Array]:
        unknown = novelty(X, self._seen, self._weights)
        mean = self._level + self._trend(X) + self.predict_trees(X) + self.pessimism * unknown
        return self._centre + self._scale * mean, self._scale * self.spread * np.sqrt(unknown)
