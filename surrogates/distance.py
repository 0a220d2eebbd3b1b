"""Weighted distances between rows, and the spread that tree models take from them."""

import numpy as np

from surrogates.contract import Array


def squared_distances(A: Array, B: Array, weights: Array) -> Array:
    """The sum over k of weights[k] (A[i, k] − B[j, k])², as one matrix product."""
    weighted = B * weights
    distances = A @ (-2 * weighted.T)
    distances += ((A * A) @ weights)[:, None]
    distances += (B * weighted).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def novelty(X: Array, seen: Array, importance: Array) -> Array:
    """From near 0 at a seen point towards 1 far from all of them, in the columns that matter."""
    share = importance / importance.sum() if importance.sum() > 0 else importance
    nearest = squared_distances(X, seen, share + 0.3 / len(share)).min(axis=1)
    return np.sqrt(1e-4 - np.expm1(-4 * nearest))
