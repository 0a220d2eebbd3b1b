"""scikit-optimize's models, as its own optimisers set them up, behind the plain contract."""

import warnings

from skopt.utils import cook_estimator

from surrogates.contract import Array


class _SkoptModel:
    estimator: str

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed % 2**32

    def fit(self, X: Array, y: Array) -> None:
        self._model = cook_estimator(self.estimator, space=[(0.0, 1.0)] * X.shape[1], random_state=self._seed)
        # It warns whenever a length scale reaches a bound, which is routine on a few dozen points.
        with warnings.catch_warnings(action="ignore"):
            self._model.fit(X, y)

    def predict(self, X: Array) -> tuple[Array, Array]:
        with warnings.catch_warnings(action="ignore"):
            mean, std = self._model.predict(X, return_std=True)
        return mean, std.clip(1e-6)  # its GP sets variances that rounding made negative to zero


class SkoptGPModel(_SkoptModel):
    estimator = "GP"


class SkoptForestModel(_SkoptModel):
    estimator = "ET"
