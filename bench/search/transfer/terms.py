"""The terms of the regression on the earlier tasks, scaled so that each coefficient has a standard normal prior."""

from typing import NamedTuple

import numpy as np

from bench.search.transfer.predictors import Predictors
from surrogates.contract import Array
from surrogates.gp import matern
from surrogates.trend import edginess

MOST_COMPONENTS = 24
# The prior's standard deviations, in those of an earlier task's losses.
CONSTANT, SLOPES, BOWL = 10.0, 0.3, 1.5
MEAN = 0.7  # of the weight of the tasks' mean, round 1
DIFFERENCES = 3.0  # a new task is expected to lie so much further from that mean than the smooth predictors do
LEAST_RELEVANCE = 3.0  # shared by all columns, because one that never mattered before may matter now


class Points(NamedTuple):
    mean: Array  # the earlier tasks' mean prediction
    learnt: Array  # that mean again, and the leading ways in which the tasks differ from it
    plain: Array  # the terms that owe nothing to the earlier tasks
    places: Array  # the features, as the correlation sees them


class Terms:
    def __init__(self, predictors: Predictors, typical: Array) -> None:
        """`typical` are features of the points at which the tasks' differences matter."""
        self._predictors = predictors
        basis, tasks = predictors.basis(typical), predictors.weights.shape[1]
        mean = predictors.weights.mean(axis=1, keepdims=True)
        differences = (predictors.weights - mean) * (DIFFERENCES / np.sqrt(tasks))
        at_typical = basis @ differences
        components = np.linalg.svd(at_typical - at_typical.mean(axis=0), full_matrices=False)[2][:MOST_COMPONENTS]
        self._weights = np.hstack([MEAN * mean, differences @ components.T]).astype(np.float32)
        self._centre = (basis @ self._weights).mean(axis=0)
        relevance = predictors.geometry.inverse_squared_scales
        self._inverse_squared_scales = relevance + LEAST_RELEVANCE / len(relevance)

    def at(self, X: Array) -> Points:
        learnt = (self._predictors.basis(X) @ self._weights - self._centre).astype(np.float64)
        # Only half bent, because the new task's loss may move fast elsewhere.
        places = (X + self._predictors.geometry.bent(X)) / 2
        return Points(learnt[:, 0] / MEAN, learnt, plain_terms(X, BOWL, SLOPES), places)

    def correlation(self, A: Points, B: Points) -> Array:
        return matern(A.places, B.places, self._inverse_squared_scales)[0]


def plain_terms(X: Array, bowl: float, slopes: float) -> Array:
    """A constant, a bowl, and a slope in each column."""
    return np.column_stack([np.full(len(X), CONSTANT), bowl * edginess(X), (2 * X - 1) * (slopes / X.shape[1] ** 0.5)])
