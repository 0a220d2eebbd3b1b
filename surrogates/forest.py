"""A forest of extremely randomised trees."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from surrogates.contract import Array
from surrogates.distance import novelty


class RandomForest:
    def __init__(self, rng: np.random.Generator | None = None, trees: int = 16) -> None:
        self._random = np.random.RandomState(np.random.default_rng(rng).integers(2**32))
        self._size = trees

    def fit(self, X: Array, y: Array) -> None:
        self._seen, self._scale = X.copy(), y.std() or 1.0
        rows = X.astype(np.float32)
        with config_context(skip_parameter_validation=True):
            self._trees = [
                ExtraTreeRegressor(random_state=self._random).fit(rows, y, check_input=False).tree_
                for _ in range(self._size)
            ]
        self._importance = np.sum([tree.compute_feature_importances() for tree in self._trees], axis=0)

    def predict(self, X: Array) -> tuple[Array, Array]:
        rows = X.astype(np.float32)
        votes = np.array([tree.predict(rows)[:, 0] for tree in self._trees])
        return votes.mean(axis=0), self._scale * novelty(X, self._seen, self._importance)
