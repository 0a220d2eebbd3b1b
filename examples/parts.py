"""One part of each kind: surrobench run --vary acquisition=log-ei,examples/parts.py:optimist"""

import numpy as np


def near_the_ends(count, dimensions, rng):
    """A design: points of the unit cube."""
    return rng.beta(0.5, 0.5, (count, dimensions))


def root_of_the_gap(losses):
    """A transform: the new value of each loss."""
    return np.sqrt(losses - losses.min())


def low_is_good(X):
    """A prior: the expected loss of each row."""
    return 2 * X.mean(axis=1)


def nearest_trial(X, seen):
    """A spread: the standard deviation at each row."""
    return 3 * np.linalg.norm(X[:, None] - seen, axis=2).min(axis=1)


def round_the_best(count, leaders, rng):
    """Candidates: the points that the model will score."""
    return leaders[0] + 0.2 * rng.standard_normal((count, leaders.shape[1]))


def optimist(mean, std):
    """An acquisition: the highest value is chosen."""
    return 2 * std - mean
