"""One model for one returned value: a score, or the amount by which a limit is exceeded."""

from collections.abc import Callable

import numpy as np

from bench.search.pending import PendingFitter, discounted
from bench.search.transforms import Warp, fit_transform
from surrogates.contract import Array, Model, Prediction, predict


class Learner:
    """After `fit`, `values` and `targets` have a row for each trial, and then one for each pending trial."""

    values: Array  # lower is better, and a failure is infinite
    targets: Array  # the same on the model's scale, where a failure ranks last
    warp: Warp

    def __init__(self, model: Model, transform: Callable[[Array], Warp]) -> None:
        self._model, self._transform, self._fitter = model, transform, PendingFitter(model)

    def fit(self, X: Array, values: Array, pending: Array) -> None:
        """The values must not all be equal. `pending` are the features of the trials that have no result yet."""
        self.values, self._pending = values, pending
        targets, self.warp = fit_transform(self._transform, values)
        self.targets = self._fitter.fit(X, targets, pending)
        if len(pending):
            known = np.sort(values[np.isfinite(values)])
            # A warp has no inverse, so it is read backwards between the values that it has met.
            self.values = np.r_[values, np.interp(self.targets[len(values) :], self.warp(known), known)]

    def predict(self, X: Array) -> Prediction:
        return predict(self._model, X)

    def judged(self, forecast: Prediction, X: Array) -> Prediction:
        """The forecast, but right beside a pending trial no better than a middling result."""
        if not len(self._pending):
            return forecast
        return discounted(forecast, X, self._pending, float(np.median(self.targets)))
