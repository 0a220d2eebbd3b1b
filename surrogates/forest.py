"""A forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from surrogates.contract import Array
from surrogates.errors import whole_number
from surrogates.trees import TreeModel


class RandomForest(TreeModel):
    def __init__(self, rng: np.random.Generator | None = None, trees: int = 8, depth: int = 10) -> None:
        super().__init__(rng)
        self._count, self._depth = whole_number("trees", trees, 1, 10_000), whole_number("depth", depth, 1, 1000)
        self._tree = ExtraTreeRegressor(
            max_depth=self._depth, random_state=np.random.RandomState(self.rng.integers(2**32))
        )

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        # Equally good splits are told apart by the residuals' last bits, which depend on the processor's BLAS kernel.
        rows, targets = X.astype(np.float32), residuals.astype(np.float32).astype(float)
        # The inputs are known to be sound, and checking them would cost more than growing a small tree.
        with config_context(skip_parameter_validation=True):
            self.trees = [self._tree.fit(rows, targets, check_input=False).tree_ for _ in range(self._count)]
        return np.sum([tree.compute_feature_importances(normalize=False) for tree in self.trees], axis=0)

    def predict_trees(self, X: Array) -> Array:
        return self.predict_members(X).sum(axis=0) / len(self.trees)

    def fit_members(self, X: Array, residuals: Array) -> Array:
        """The trees are an ensemble already."""
        return self.fit_trees(X, residuals)

    def predict_members(self, X: Array) -> Array:
        rows = X.astype(np.float32)
        return np.array([tree.value.take(tree.apply(rows)) for tree in self.trees])
