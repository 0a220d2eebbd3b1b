"""Intervals and paired tests for values in blocks, where every task weighs the same however many seeds it has."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from surrogates.contract import Array

ALPHA = 0.05
_MOST_EXACT, _FLIPS, _MOST_FLIPPED = 14, 20_000, 1000


class Estimate(NamedTuple):
    mean: Any
    error: Any  # the standard error; NaN with a single seed
    freedom: Any

    def margin(self, confidence: float = 0.95) -> Any:
        """Half the width of the two-sided t interval."""
        return self.error * stdtrit(self.freedom, (1 + confidence) / 2)


def weights(task_of: Any) -> Array:
    counts = np.bincount(task_of)
    return 1 / (counts[task_of] * np.count_nonzero(counts))


def overall_mean(values: Any, task_of: Any) -> Array:
    return np.tensordot(weights(task_of), values, axes=1)


def estimate(values: Array, task_of: Any) -> Estimate:
    """The mean over these tasks, with seeds as the only source of noise (Welch and Satterthwaite)."""
    # A task with one seed so far borrows no certainty from the others: the error is then unknown.
    groups = [values[task_of == task] for task in np.unique(task_of)]
    mean = overall_mean(values, task_of)
    if min(map(len, groups)) < 2:
        return Estimate(mean, np.full_like(mean, np.nan), np.ones_like(mean))
    shares = np.array([group.var(axis=0, ddof=1) / len(group) for group in groups]) / len(groups) ** 2
    variance = shares.sum(axis=0)
    fractions = shares / np.where(variance > 0, variance, 1)
    spread = sum(fraction**2 / (len(group) - 1) for fraction, group in zip(fractions, groups, strict=True))
    return Estimate(mean, np.sqrt(variance), 1 / np.where(spread > 0, spread, 1))


def sign_flip_test(differences: Array, task_of: Any) -> Array:
    """Two-sided p values for the columns of (blocks, comparisons): could each pair's order be a coin toss?"""
    terms = differences * weights(task_of)[:, None]
    count, observed = len(terms), np.abs(terms.sum(axis=0))
    if count > _MOST_FLIPPED:
        return 2 * ndtr(-observed / np.maximum(np.sqrt(np.square(terms).sum(axis=0)), 1e-300))
    exact = count <= _MOST_EXACT
    if exact:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(_FLIPS, count), dtype=np.int8)
        flips[0] = 0  # the observed order is one of the draws, which keeps the test valid
    return (np.abs((1.0 - 2 * flips) @ terms) >= observed * (1 - 1e-9)).mean(axis=0)


def holm(p: Array) -> Array:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def fewest_pairs(tests: int) -> int:
    """With fewer, no two-sided test of signs can be significant after correction."""
    return int(np.ceil(np.log2(2 * max(tests, 1) / ALPHA)))


def seeds_to_resolve(gap: float, error: float, seeds: float, level: float, power: float = 0.8) -> float:
    """The seeds at which a true gap of this size would be found, one-sided at this level. NaN if unknown."""
    if not gap > 0 or np.isnan(error):
        return np.nan
    return float(np.ceil(seeds * (error * (ndtri(power) - ndtri(level)) / gap) ** 2))
