"""Keeps a suggestion away from the trials that are still running.

Two things do that. The model is fitted as if each pending trial had ended a little worse than it was forecast to. That
lowers its spread there, along the columns that it thinks matter. A model whose spread ignores the data would learn
nothing from this, so candidates right beside a pending trial are also discounted.
"""

import numpy as np

from surrogates.contract import Array, Model, Prediction, predict
from surrogates.distance import squared_distances

CAUTION = 0.5  # a pending trial is believed to end so many standard deviations above its mean
CLOSENESS_RATE = 200.0  # the discount is about a third at a root-mean-square distance of 7% of each range


class PendingFitter:
    """Fits a model to the results so far, and to what it believes of the pending trials."""

    def __init__(self, model: Model) -> None:
        self._model, self._is_fitted = model, False

    def fit(self, X: Array, targets: Array, pending: Array) -> Array:
        """Returns the targets that it used: those given, and then one for each pending row."""
        if len(pending):
            if not self._is_fitted:
                self._model.fit(X, targets)
            forecast = predict(self._model, pending)  # by the last fit, so that a suggestion still costs one fit
            X, targets = np.vstack([X, pending]), np.r_[targets, forecast.mean + CAUTION * forecast.std]
        # A copy, since further models may get the same rows. It keeps their layout, on which rounding depends.
        self._model.fit(X.copy(order="K"), targets)
        self._is_fitted = True
        return targets


def discounted(prediction: Prediction, X: Array, pending: Array, best: float) -> Prediction:
    """At a pending row, the prediction has no spread and is no better than `best`. Further away it stays as it is."""
    distances = squared_distances(pending, X, np.full(X.shape[1], 1 / X.shape[1])).min(axis=0)
    closeness = np.exp(-CLOSENESS_RATE * distances)
    mean, shrinkage = prediction.mean + closeness * np.maximum(best - prediction.mean, 0), np.sqrt(1 - closeness)
    if prediction.quantiles is None:
        return Prediction(mean, shrinkage * prediction.std)
    quantiles = mean[:, None] + shrinkage[:, None] * (prediction.quantiles - prediction.mean[:, None])
    return Prediction(mean, shrinkage * prediction.std, quantiles)
