"""The bowl, and a quadratic trend that starts from it.

u       a point, moved to [−1, 1] in each of its d columns
w       the columns' weights, which sum to 1
s       u², less its mean over the trials
bowl    depth × e, where e = mean(s)
kernel  k(a, b) = 1 + LINEAR ⟨a, b⟩ + PRODUCTS ⟨a, b⟩² + SQUARES ⟨s_a, s_b⟩ + DEPTH e_a e_b, where ⟨a, b⟩ = Σ w a b
dual    (K + noise)⁻¹ (y − bowl), so that trend(u) = bowl(u) + Σ dual_i k(u_i, u)

Multiplied out, the trend is uᵀ Q u + lᵀ u plus a constant. Only Q and l are kept.
"""

import numpy as np

from surrogates.contract import Array
from surrogates.thinning import thinned

MOST_POINTS = 150
# The prior variance of each kind of term, in units of the noise. That of the bowl's depth is wide, so that a few good
# trials near the ends of the ranges turn the bowl over.
LINEAR, SQUARES, PRODUCTS, DEPTH = 16.0, 8.0, 6.0, 45.0
# The same for the joint trend, in units of the losses' variance.
JOINT_LEVEL, JOINT_DEPTH, JOINT_LINEAR = 0.5, 12.0, 2.0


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
        edges = squares.mean(axis=1)
        kernel += DEPTH * edges[:, None] * edges
        # Poor points count as noisier, so that the fit is closest where the search will go.
        noise = np.exp(0.5 * y)
        kernel.flat[:: len(y) + 1] += noise
        dual = np.linalg.solve(kernel, y - bowl * edges)
        depth = bowl + DEPTH * dual @ edges
        self._linear = LINEAR * dual @ weighted  # l = LINEAR Σ dual_i w u_i
        self._quadratic = (PRODUCTS * weighted.T * dual) @ weighted  # Q = PRODUCTS Σ dual_i (w u_i)(w u_i)ᵀ
        self._quadratic.flat[:: d + 1] += SQUARES * weights * (dual @ squares) + depth / d  # the squares and the bowl
        each_column_alone = centred * self._linear + squares * self._quadratic.diagonal()
        self.variance_by_column = each_column_alone.var(axis=0)

    def __call__(self, X: Array) -> Array:
        """Up to a constant."""
        centred = 2 * X - 1
        return np.einsum("ij,ij->i", centred @ self._quadratic + self._linear, centred)


class TrendTerms:
    """A level, the bowl's depth and a slope for each column, for a model that fits the trend together with the rest.

    Each term is scaled so that its coefficient is standard normal before the trials are seen.
    """

    def __init__(self, X: Array, weights: Array) -> None:
        self._mean_edginess, self._slopes = edginess(X).mean(), np.sqrt(JOINT_LINEAR * weights)

    def __call__(self, X: Array) -> Array:
        terms = np.empty((len(X), X.shape[1] + 2))
        terms[:, 0] = JOINT_LEVEL**0.5
        terms[:, 1] = JOINT_DEPTH**0.5 * (edginess(X) - self._mean_edginess)
        terms[:, 2:] = (2 * X - 1) * self._slopes
        return terms
