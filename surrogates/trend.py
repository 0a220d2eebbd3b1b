"""What the built-in models expect before, and beside, their local detail."""

import numpy as np

from surrogates.contract import Array
from surrogates.thinning import thinned

MOST_POINTS = 150
LINEAR, SQUARES, PRODUCTS = 4.5, 4.0, 1.2  # the prior variance of each kind of term, in units of the noise


def edginess(X: Array) -> Array:
    """0 at the centre and 1 in a corner. People choose ranges so that good values seldom lie at their ends."""
    centred = 2 * X - 1
    return np.einsum("ij,ij->i", centred, centred) / X.shape[1]


class QuadraticTrend:
    """A ridge regression on all terms up to the second degree, shrunk towards a bowl of the given depth.

    Trees are flat between and beyond their points. The trend gives them a slope to follow. It is solved
    in kernel form, so its cost does not grow with the number of products.
    """

    def __init__(self, X: Array, y: Array, weights: Array, bowl: float) -> None:
        rows, d = thinned(y, MOST_POINTS), X.shape[1]
        centred, y = 2 * X[rows] - 1, y[rows]
        squares = centred * centred
        squares -= squares.mean(axis=0)
        weighted = centred * weights
        inner = weighted @ centred.T
        kernel = 1 + (LINEAR + PRODUCTS * inner) * inner + (SQUARES * weights * squares) @ squares.T
        # Poor points count as noisier, so that the fit is closest where the search will go.
        kernel.flat[:: len(y) + 1] += np.exp(0.5 * y)
        dual = np.linalg.solve(kernel, y - bowl * squares.mean(axis=1))
        self._linear = LINEAR * dual @ weighted
        self._quadratic = (PRODUCTS * weighted.T * dual) @ weighted
        self._quadratic.flat[:: d + 1] += SQUARES * weights * (dual @ squares) + bowl / d
        self.variance_by_column = (centred * self._linear + squares * self._quadratic.diagonal()).var(axis=0)

    def __call__(self, X: Array) -> Array:
        """Up to a constant."""
        centred = 2 * X - 1
        return np.einsum("ij,ij->i", centred @ self._quadratic + self._linear, centred)
