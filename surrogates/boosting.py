"""XGBoost as a surrogate."""

import copy

import numpy as np
import xgboost

from surrogates.contract import Array
from surrogates.errors import whole_number
from surrogates.rounds import add_rounds
from surrogates.trees import TreeModel

# `exact` cuts between observed values and `hist` at them, which matters with a few dozen points.
_SETTINGS = {"tree_method": "exact", "eta": 0.5, "colsample_bylevel": 0.6, "lambda": 1, "base_score": 0, "nthread": 1}
_SETTINGS |= {"disable_default_eval_metric": True}  # it would only cost time
MEMBER_SUBSAMPLE = 0.7


class BoostedTrees(TreeModel):
    """One booster. For a spread of its own it is an ensemble of them, whose rounds each see a sample of the rows."""

    members = 5
    _subsample = 1.0

    def __init__(self, rng: np.random.Generator | None = None, rounds: int = 7, depth: int = 4) -> None:
        super().__init__(rng)
        self._rounds, self._depth = whole_number("rounds", rounds, 1, 10_000), whole_number("depth", depth, 1, 30)

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        data = xgboost.DMatrix(X, residuals, nthread=1)
        own = {"max_depth": self._depth, "subsample": self._subsample, "seed": self.rng.integers(2**31)}
        self.booster = xgboost.Booster(_SETTINGS | own, [data])
        add_rounds(self.booster, data, self._rounds)
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(X.shape[1])])

    def predict_trees(self, X: Array) -> Array:
        return self.booster.inplace_predict(X, validate_features=False)

    def fit_members(self, X: Array, residuals: Array) -> Array:
        self._members: list[BoostedTrees] = []  # first, so that the copies do not keep the last fit's alive
        self._members = [copy.copy(self) for _ in range(self.members)]  # they share `rng`, so their seeds differ
        for member in self._members:
            member._subsample = MEMBER_SUBSAMPLE
        return np.sum([member.fit_trees(X, residuals) for member in self._members], axis=0)

    def predict_members(self, X: Array) -> Array:
        return np.array([member.predict_trees(X) for member in self._members], dtype=np.float64)
