"""Keeps a suggestion away from the trials that are still running.

Two things do that. The model is fitted as if each pending trial had ended a little worse than it was forecast to. That
lowers its spread there, along the columns that it thinks matter. A model whose spread ignores the data would learn
nothing from this, so candidates right beside a pending trial are also discounted.
"""

import numpy as np

from surrogates.contract import Array, Prediction
from surrogates.distance import squared_distances

CAUTION = 0.5  # a pending trial is believed to end so many standard deviations above its mean
CLOSENESS_RATE = 200.0  # the discount is about a third at a root-mean-square distance of 7% of each range


def believed(forecast: Prediction) -> Array:
    return forecast.mean + CAUTION * forecast.std


def discounted(prediction: Prediction, X: Array, pending: Array, best: float) -> Prediction:
    """At a pending row, the prediction has no spread and is no better than `best`. Further away it stays as it is."""
    distances = squared_distances(pending, X, np.full(X.shape[1], 1 / X.shape[1])).min(axis=0)
    closeness = np.exp(-CLOSENESS_RATE * distances)
    mean, shrinkage = prediction.mean + closeness * np.maximum(best - prediction.mean, 0), np.sqrt(1 - closeness)
    if prediction.quantiles is None:
        return Prediction(mean, shrinkage * prediction.std)
    quantiles = mean[:, None] + shrinkage[:, None] * (prediction.quantiles - prediction.mean[:, None])
    return Prediction(mean, shrinkage * prediction.std, quantiles)
