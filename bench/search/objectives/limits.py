"""Learns where a limit holds. A violation is the amount by which it is exceeded, so it holds at 0 and below."""

import numpy as np
from scipy.special import log_ndtr

from bench.search.objectives.improvement import GAUSSIAN_SHARE
from bench.search.objectives.learners import Learner
from bench.search.transforms import Warp
from surrogates.contract import Array, Model


def round_the_limit(violations: Array) -> Warp:
    """Nearly linear close to the limit, and logarithmic far from it on both sides."""
    scale = np.median(np.abs(violations[violations != 0])) if violations.any() else 1.0

    def warp(values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.arcsinh(np.nan_to_num(values / scale))

    return warp


class Limit(Learner):
    def __init__(self, model: Model) -> None:
        super().__init__(model, round_the_limit)

    def fit(self, X: Array, values: Array, pending: Array) -> None:
        super().fit(X, values, pending)
        self._threshold = self.warp(np.zeros(1))[0]

    def excess(self) -> Array:
        """How far each trial is from keeping the limit, on the model's scale, which has no units."""
        return np.maximum(self.targets - self._threshold, 0)

    def log_probability(self, X: Array) -> Array:
        """Of keeping the limit. It stays ordered where the probability itself underflows."""
        prediction = self.judged(self.predict(X), X)
        gaussian = log_ndtr((self._threshold - prediction.mean) / np.maximum(prediction.std, 1e-9))
        if prediction.quantiles is None:
            return gaussian
        with np.errstate(divide="ignore"):
            own = np.log((1 - GAUSSIAN_SHARE) * prediction.percentiles(np.full(len(X), self._threshold)))
        return np.logaddexp(own, np.log(GAUSSIAN_SHARE) + gaussian)
