"""Keeps a search out of the places where trials fail."""

import numpy as np

from surrogates.contract import Array, Prediction
from surrogates.distance import squared_distances


def doubted(prediction: Prediction, X: Array, seen: Array, failed: Array, worst: float) -> Prediction:
    """A row whose nearest trial failed is taken to fail too.

    A model alone is unsure between the failures, and would go on probing the gaps.
    """
    nearest = squared_distances(seen, X, np.ones(X.shape[1])).argmin(axis=0)
    fails = failed[nearest]
    quantiles = None if prediction.quantiles is None else np.where(fails[:, None], worst, prediction.quantiles)
    return Prediction(np.where(fails, worst, prediction.mean), np.where(fails, 0.0, prediction.std), quantiles)
