"""One model for one returned value: a score, or the amount by which a limit is exceeded."""

from collections.abc import Callable

import numpy as np

from bench.search.transforms import Warp, fit_transform
from surrogates.contract import Array, Model, Prediction, predict


class Learner:
    """After `fit`, `values` and `targets` have a row for each trial, and then one for each pending trial."""

    values: Array  # lower is better, and a failure is infinite
    targets: Array  # the same on the model's scale, where a failure ranks last
    warp: Warp

    def __init__(self, model: Model, transform: Callable[[Array], Warp]) -> None:
        self._model, self._transform = model, transform

    def fit(self, X: Array, values: Array, pending: Array) -> None:
        """The values must not all be equal. A pending trial is believed to turn out as the model expects."""
        self.values = values
        self.targets, self.warp = fit_transform(self._transform, values)
        self._model.fit(X, self.targets)
        if len(pending):
            self._believe(X, pending)

    def predict(self, X: Array) -> Prediction:
        return predict(self._model, X)

    def _believe(self, X: Array, pending: Array) -> None:
        known = np.sort(self.values[np.isfinite(self.values)])
        expected = self.predict(pending).mean
        # A warp has no inverse, so it is read backwards between the values that it has met.
        self.values = np.r_[self.values, np.interp(expected, self.warp(known), known)]
        self.targets = np.r_[self.targets, expected]
        self._model.fit(np.vstack([X, pending]), self.targets)
