"""XGBoost as a surrogate."""

import numpy as np
import xgboost

from surrogates.contract import Array
from surrogates.errors import whole_number
from surrogates.rounds import add_rounds
from surrogates.trees import TreeModel

# `exact` cuts between observed values and `hist` at them, which matters with a few dozen points.
_SETTINGS = {"tree_method": "exact", "eta": 0.5, "colsample_bylevel": 0.6, "lambda": 1, "base_score": 0, "nthread": 1}
_SETTINGS |= {"disable_default_eval_metric": True}  # it would only cost time


class BoostedTrees(TreeModel):
    def __init__(self, rng: np.random.Generator | None = None, rounds: int = 7, depth: int = 4) -> None:
        super().__init__(rng)
        self._rounds, self._depth = whole_number("rounds", rounds, 1, 10_000), whole_number("depth", depth, 1, 30)

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        data = xgboost.DMatrix(X, residuals, nthread=1)
        self.booster = xgboost.Booster(_SETTINGS | {"max_depth": self._depth, "seed": self.rng.integers(2**31)}, [data])
        add_rounds(self.booster, data, self._rounds)
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(X.shape[1])])

    def predict_trees(self, X: Array) -> Array:
        return self.booster.inplace_predict(X, validate_features=False)
