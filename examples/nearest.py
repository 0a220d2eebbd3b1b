"""A surrogate in a few lines: surrobench run --surrogate examples/nearest.py:Nearest"""

import numpy as np


class Nearest:
    """Predicts a weighted mean of the nearest losses, and is less sure the further away they are."""

    def fit(self, X, y):
        self.X, self.y = X, y

    def predict(self, X):
        distances = np.linalg.norm(X[:, None] - self.X, axis=2) + 1e-9
        weights = distances**-6
        return weights @ self.y / weights.sum(axis=1), 3 * distances.min(axis=1)
