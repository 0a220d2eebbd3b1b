"""A forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.tree import ExtraTreeRegressor

# scikit-learn's tree builder, without the estimator round it, whose checks cost more than a small tree.
# It is not public, so pyproject.toml admits only tested versions, and a test holds it to ExtraTreeRegressor.
from sklearn.tree._criterion import MSE
from sklearn.tree._splitter import RandomSplitter
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

from surrogates.contract import Array
from surrogates.errors import whole_number
from surrogates.trees import TreeModel


class RandomForest(TreeModel):
    def __init__(self, rng: np.random.Generator | None = None, trees: int = 8, depth: int = 10) -> None:
        super().__init__(rng)
        self._count, self._depth = whole_number("trees", trees, 1, 10_000), whole_number("depth", depth, 1, 1000)
        self._random = np.random.RandomState(self.rng.integers(2**32))

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        # Equally good splits are told apart by the residuals' last bits, which depend on the processor's BLAS kernel.
        rows, targets = X.astype(np.float32), residuals.astype(np.float32).astype(float).reshape(-1, 1)
        self.trees = [grow_tree(rows, targets, self._depth, self._random) for _ in range(self._count)]
        return np.sum([tree.compute_feature_importances(normalize=False) for tree in self.trees], axis=0)

    def predict_trees(self, X: Array) -> Array:
        rows = X.astype(np.float32)
        return np.sum([tree.value.take(tree.apply(rows)) for tree in self.trees], axis=0) / len(self.trees)


@cache
def _tree_arguments(columns: int) -> tuple[Any, ...]:
    """They differ between versions of scikit-learn, so they are taken from a tree that it made."""
    return ExtraTreeRegressor(random_state=0).fit(np.zeros((1, columns)), [0.0]).tree_.__reduce__()[1]


def grow_tree(rows: np.ndarray, targets: Array, depth: int, random: np.random.RandomState) -> Tree:
    tree = Tree(*_tree_arguments(rows.shape[1]))
    splitter = RandomSplitter(MSE(1, len(rows)), rows.shape[1], 1, 0.0, random, None)
    DepthFirstTreeBuilder(splitter, 2, 1, 0.0, depth, 0.0).build(tree, rows, targets, None, None)
    return tree
