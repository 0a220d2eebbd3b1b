"""XGBoost as a surrogate."""

import numpy as np
import xgboost

from surrogates.contract import Array
from surrogates.distance import novelty


class BoostedTrees:
    def __init__(self, rng: np.random.Generator | None = None, rounds: int = 16) -> None:
        self._rng, self._rounds = np.random.default_rng(rng), rounds

    def fit(self, X: Array, y: Array) -> None:
        self._seen, self._centre, self._scale = X.copy(), y.mean(), y.std() or 1.0
        data = xgboost.DMatrix(X, (y - self._centre) / self._scale, nthread=1)
        settings = {
            "tree_method": "exact",
            "max_depth": 4,
            "colsample_bylevel": 0.6,
            "base_score": 0,
            "nthread": 1,
        }
        self._booster = xgboost.Booster(settings | {"seed": self._rng.integers(2**31)}, [data])
        for step in range(self._rounds):
            self._booster.update(data, step)
        gains = self._booster.get_score(importance_type="total_gain")
        self._importance = np.array([gains.get(f"f{column}", 0.0) for column in range(X.shape[1])])

    def predict(self, X: Array) -> tuple[Array, Array]:
        mean = self._centre + self._scale * self._booster.inplace_predict(X).astype(np.float64)
        return mean, self._scale * novelty(X, self._seen, self._importance)
