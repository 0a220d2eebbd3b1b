"""A model whose predictions are not Gaussian: surrobench run --surrogate examples/quantile_forest.py:QuantileForest"""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor


class QuantileForest:
    def __init__(self, seed, trees=20):
        self.forest = ExtraTreesRegressor(trees, max_features=0.7, bootstrap=True, random_state=seed)

    def fit(self, X, y):
        self.forest.fit(X, y)

    def predict_quantiles(self, X, levels):
        return np.quantile([tree.predict(X) for tree in self.forest.estimators_], levels, axis=0).T
